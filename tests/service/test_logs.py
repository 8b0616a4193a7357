"""The log's two formats, and its ration of refusals."""

import json
import logging
import sys

import pytest

from voronoid_service.logs import Refusals, formatter

NAME = 'a"\n\x1b[31m\u2028 caller=%s {0}'


def formatted(readable, **fields):
    return formatter(readable).format(logging.makeLogRecord({"msg": "audit", "levelname": "INFO"} | fields))


def test_a_name_stays_one_value_on_one_line():
    line = formatted(False, model=NAME)
    assert line.isprintable()
    assert json.loads(line) | {"timestamp": ""} == {"level": "INFO", "event": "audit", "model": NAME, "timestamp": ""}
    assert formatted(True, model=NAME).endswith(f" model={NAME!r}")


def test_private_fields_of_other_libraries_are_left_out():
    assert list(json.loads(formatted(False, _stamp=1, model="m"))) == ["level", "event", "timestamp", "model"]


@pytest.mark.parametrize("readable", [False, True])
def test_a_traceback_shows_no_variables(readable):
    def learn(vector):
        raise RuntimeError("the cause")

    try:
        learn([1 / 8])
    except RuntimeError:
        line = formatted(readable, exc_info=sys.exc_info())
    assert ("the cause" in line, "in learn" in line, "0.125" in line) == (True, True, False)


def test_refusals_are_rationed_and_the_rest_are_counted(caplog):
    now = 0
    refusals = Refusals(lambda: now)
    for now in (*[0] * 1000, 9, 10, 10):  # noqa: B007
        refusals.log("Learn", "peer", "cause")
    assert [line.skipped for line in caplog.records] == [*[0] * 20, 981, 0]
