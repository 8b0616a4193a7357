"""Kernels check no bounds, so whatever a file holds must be refused, or be safe to work with."""

import functools
import zlib

import numpy as np
import pytest

from tests.core.snapshots import load_arrays, reloaded, saved_arrays
from tests.core.story import BUSY, IDS, LABELS, X, new_model, play
from tests.core.variants import VARIANTS, name_of
from voronoid import InvalidInput

YOUNG = 300  # the drift reference is being recorded

# Every stored value that a kernel indexes by: the array that it points into, and the least value allowed.
INDICES = {
    "neurons.label": ("layer.seeds_owed", -1),
    "neurons.tallied": ("layer.seeds_owed", -1),
    "neurons.rival": ("neurons.ids", 0),
    "upkeep.worst_winner": ("neurons.ids", 0),
    "adaptive.recent": ("neurons.ids", -1),
    "pending.answer": ("layer.seeds_owed", -1),
    "pending.label": ("layer.seeds_owed", -1),
    "pending.labels": ("layer.seeds_owed", 0),
    "pending.born_slot": ("neurons.ids", -1),
    "drift.labels": ("layer.seeds_owed", -1),
    "drift.reference": ("drift.ids", 0),
    "drift.window": ("drift.ids", 0),
    "drift.oldest": ("drift.window", 0),
}


@functools.cache
def arrays_of(number, until):
    kind, settings = VARIANTS[number]
    return saved_arrays(play(new_model(kind, settings | {"max_pending": 70}), until=until).model)


def is_turn_of(name, number):
    """Variants take turns at the arrays, since each load is slow. The fewer that have an array, the more often."""
    part = name.split(".")[0]
    shared = part in ("counts", "verdicts", "errors", "novelty", "candidates", "drift")
    return (zlib.crc32(name.encode()) + number) % (11 if shared else 1 if part in ("upkeep", "deferral") else 4) == 0


def extremes(dtype):
    if dtype.kind == "f":
        return [np.nan, np.inf, -1, 0, np.finfo(dtype).max]
    if dtype.kind == "i":
        return [-1, 0, 1000, min(2**61, np.iinfo(dtype).max)]
    return [0, 1] if dtype.kind == "b" else [0, 255]


def use(model, until):
    model.feedback(IDS[until - 50 : until], ["class 1", "a new class"] * 25)
    model.classify(X[1500:1700], ids=range(200))
    model.learn(X[:400], LABELS[:400])
    for candidate in model.candidates():
        model.promote(candidate.id)
    assert np.isfinite(model.weights).all()
    assert np.isfinite(list(model.drift().scores.values())).all()
    assert np.isfinite(model.evaluate(X[:20], LABELS[:20]).mean_error)
    assert reloaded(model).info() == model.info()


@pytest.mark.parametrize("number", range(len(VARIANTS)), ids=lambda number: name_of(VARIANTS[number]))
def test_an_altered_array_is_refused_or_gives_a_working_model(number):
    until, refusals = YOUNG if number % 3 == 0 else BUSY, 0
    arrays = arrays_of(number, until)
    for name, array in arrays.items():
        if array.size == 0 or not is_turn_of(name, number):
            continue
        for value in extremes(array.dtype):
            try:
                altered = load_arrays(arrays | {name: np.full_like(array, value)})
            except InvalidInput:
                refusals += 1
                continue
            try:
                use(altered, until)
            except Exception as error:
                error.add_note(f"after loading a file with {name} set to {value}")
                raise
    assert refusals > 0


@pytest.mark.parametrize("name", INDICES)
def test_an_index_just_outside_its_array_is_refused(name):
    target, least = INDICES[name]
    until = YOUNG if name == "drift.reference" else BUSY
    arrays = next(arrays for number in range(len(VARIANTS)) if name in (arrays := arrays_of(number, until)))
    for value in (least - 1, len(arrays[target])):
        altered = arrays[name].copy()
        altered.flat[-1] = np.array(value).astype(altered.dtype)
        with pytest.raises(InvalidInput, match=f"{name} is out of range"):
            load_arrays(arrays | {name: altered})
