import enum

import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.snapshots import differences, reloaded, snapshot
from voronoid import Model
from voronoid.limits import MAX_LABELS, MAX_TEXT_LENGTH


class Colour(enum.StrEnum):
    RED = "red"


def rows(count):
    return np.arange(count, dtype=np.float32)[:, None]


def taught(labels):
    model = Model("lvq", dim=1, rule="lvq1")
    model.learn(rows(len(labels)), labels)
    return model


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["NA", "None", "007", "7", "", " ", "a", "a\0", "größe", "🙂", "x" * MAX_TEXT_LENGTH], None),
        ([0, -1, 7, 2**63 - 1, -(2**63)], None),
        (("a", "b"), ["a", "b"]),
        (range(3), [0, 1, 2]),
        ([np.str_("a"), Colour.RED], ["a", "red"]),
        ([np.int8(1), np.uint64(2)], [1, 2]),
        (np.array(["b", "a long one", ""]), ["b", "a long one", ""]),
        (np.array(["b", "a"], object), ["b", "a"]),
        (np.array(["b", "a"], np.dtypes.StringDType()), ["b", "a"]),
        (np.int8([-1, 5, -128]), [-1, 5, -128]),
        (np.array([2**40, 0, 2**41], ">u8"), [2**40, 0, 2**41]),
        (np.arange(6)[::-2], [5, 3, 1]),
    ],
)
def test_labels_come_back_as_plain_text_or_numbers_also_from_a_file(given, expected):
    expected = expected or given
    model = taught(given)
    for source in (model, reloaded(model)):
        labels = source.classify(rows(len(expected))).label.tolist()
        assert labels == expected
        assert list(map(type, labels)) == list(map(type, expected))
    assert model.info().labels == len(expected)


@pytest.mark.parametrize("dtype", [np.int16, np.int64, str])
def test_an_array_of_labels_teaches_what_a_list_does(dtype):
    labels = np.random.default_rng(0).integers(-500, 500, 3000).astype(dtype)
    assert differences(snapshot(taught(labels)), snapshot(taught(labels.tolist()))) == []


@pytest.mark.parametrize("labels", [[None, 5, None], np.ma.array([1, 5, 1], mask=[1, 0, 1])], ids=["None", "masked"])
def test_a_row_can_go_without_a_label(labels):
    model = taught(labels)
    assert (model.weights.tolist(), model.info().labels) == ([[1]], 1)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["a"], "labels has 1 entries for 2 rows"),
        (np.arange(3), "labels has 3 entries for 2 rows"),
        ("ab", "flat sequence"),
        ({"a", "b"}, "flat sequence"),
        ({0: "a", 1: "b"}, "flat sequence"),
        (5, "flat sequence"),
        (np.zeros((2, 1), int), r"flat sequence.*shape \(2, 1\)"),
        (["a", 1], "row 1 is 1; labels are all text or all whole numbers"),
        ([1, 1.0], "row 1 is 1.0"),
        ([1, True], "row 1 is True"),
        (["a", np.nan], "row 1 is nan"),
        (np.array([1.0, 2.0]), "row 0 is 1.0"),
        ([b"a", b"b"], "row 0 is b'a'"),
        (["a", ["b"]], r"row 1 is \['b'\]"),
        (["a", 10**5000], "row 1 is a number of 16,610 bits"),
        ([1, 2**63], "row 1 exceeds int64"),
        (np.uint64([1, 2**63]), "row 1 exceeds int64"),
        (["a", "x" * (MAX_TEXT_LENGTH + 1)], "row 1 is 257 characters long"),
        (np.array(["a", "x" * (MAX_TEXT_LENGTH + 1)]), "row 1 is 257 characters long"),
        (["a", "\ud800"], "row 1 is not valid Unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_labels_are_refused_with_the_cause(labels, cause):
    model = Model("lvq", dim=1)
    with refused(model, cause):
        model.learn(rows(2), labels)


@pytest.mark.parametrize(("first", "later", "kind"), [("7", 7, "text"), (7, "7", "whole numbers")])
def test_the_first_label_settles_the_type_of_all(first, later, kind):
    model = reloaded(taught([first]))
    with refused(model, f"row 1 is .*, but the model's labels are {kind}"):
        model.learn(rows(2), [None, later])


def test_the_number_of_labels_is_limited():
    model = Model("kohonen", weights=[[0]])
    with refused(model, "65,537 different labels"):
        model.learn(rows(MAX_LABELS + 1), np.arange(MAX_LABELS + 1))
    model.learn(rows(MAX_LABELS), np.arange(MAX_LABELS))
    with refused(model, "past the limit of 65,536"):
        model.learn(rows(2), [0, -1])
    assert reloaded(model).info().labels == MAX_LABELS
