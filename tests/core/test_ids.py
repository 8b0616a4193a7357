"""The ids that a caller gives to rows."""

import enum
import tracemalloc

import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.snapshots import reloaded
from tests.core.watched import watched
from voronoid import Model
from voronoid.limits import MAX_TEXT_LENGTH

Ticket = enum.Enum("Ticket", {f"T{number}": f"ticket {number}" for number in range(12)}, type=str)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (list("aäb🙂cdefghij"), list("aäb🙂cdefghij")),
        (np.array(list("abcdefghijkl")), list("abcdefghijkl")),
        (np.arange(-1, 11), [str(number) for number in range(-1, 11)]),
        (["a", 2**70] * 6, ["a", str(2**70)] * 6),
        (list(Ticket), [ticket.value for ticket in Ticket]),
        (None, []),
    ],
)
def test_ids_come_back_as_text_in_a_candidates_examples(ids, expected):
    model, blobs = watched()
    model.classify(blobs.around(50, 12, spread=0.1), ids=ids)
    assert model.candidates()[0].example_ids == reloaded(model).candidates()[0].example_ids == expected


def test_rows_without_an_id_are_left_out_of_the_examples():
    model, blobs = watched()
    model.classify(blobs.around(50, 2, spread=0.1), ids=["a", "b"])
    model.classify(blobs.around(50, 10, spread=0.1))
    assert model.candidates()[0].example_ids == ["a", "b"]


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        (["a"], "ids has 1 entries for 2 rows"),
        ("ab", "flat sequence"),
        (["a", None], "row 1 is None; an id is text or a whole number"),
        ([1, 2.0], "row 1 is 2.0"),
        ([1, True], "row 1 is True"),
        ([1, 10**5000], "row 1 has more than 256 digits"),
        (["a", "x" * (MAX_TEXT_LENGTH + 1)], "row 1 is 257 characters long"),
        (["a", "\ud800"], "row 1 is not valid Unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_ids_are_refused_with_the_cause(ids, cause):
    model = Model("kohonen", dim=1)
    with refused(model, cause):
        model.learn([[1], [2]], ids=ids)


def test_the_ids_of_an_endless_run_of_strays_are_not_kept():
    model, blobs = watched(max_pending=1000)
    tracemalloc.start()
    try:
        for batch in range(300):
            model.classify(blobs.around(0, 200, spread=1000), ids=[f"{batch:0200}-{row}" for row in range(200)])
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert model.info().flagged >= 60_000
    assert kept < 60_000 * 200 / 3
