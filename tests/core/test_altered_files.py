"""Kernels check no bounds, so whatever a file holds must be refused, or be safe to work with."""

import functools
import zlib

import numpy as np
import pytest

from tests.core.snapshots import load_arrays, reloaded, saved_arrays
from tests.core.story import BUSY, IDS, LABELS, X, new_model, play
from tests.core.variants import VARIANTS, name_of
from voronoid import EventKind, InvalidInput
from voronoid.events import CAUSES
from voronoid.kernels.candidates import SLOTS
from voronoid.kernels.cells import REGIONS

SETTLING, YOUNG = 130, 300  # samples for drift are being taken; its reference is being recorded

# Every stored value that a kernel indexes by: the array that it points into or its length, and the least value allowed.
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
    "candidates.label": ("layer.seeds_owed", -1),
    "cells.labels": ("layer.seeds_owed", -1),
    "events.label": ("layer.seeds_owed", -1),
    "candidates.hand": (SLOTS, 0),
    "cells.regions": (REGIONS, 0),
    "events.kind": (len(EventKind), 0),
    "events.cause": (len(CAUSES), 0),
}


@functools.cache
def arrays_of(number, until):
    kind, settings = VARIANTS[number]
    return saved_arrays(play(new_model(kind, settings | {"max_pending": 70}), until=until).model)


def is_turn_of(name, number):
    """Variants take turns at the arrays, since each load is slow. The fewer that have an array, the more often."""
    part = name.split(".")[0]
    shared = part in ("counts", "verdicts", "errors", "novelty", "candidates", "drift", "cells", "events")
    return (zlib.crc32(name.encode()) + number) % (11 if shared else 1 if part in ("upkeep", "deferral") else 4) == 0


def extremes(dtype):
    if dtype.kind == "f":
        return [np.nan, np.inf, -1, 0, np.finfo(dtype).max]
    if dtype.kind == "i":
        return sorted({min(value, np.iinfo(dtype).max) for value in (-1, 0, 1000, 2**61)})
    return [0, 1] if dtype.kind == "b" else [0, 255]


def use(model, until):
    model.drift(), model.candidates(), model.events(limit=1000)
    model.feedback(IDS[until - 50 : until], ["class 1", "a new class"] * 25)
    model.classify(X[1500:1700], ids=range(200))
    model.learn(X[:400], LABELS[:400])
    for candidate in model.candidates():
        model.promote(candidate.id)
    added = model.add_neuron(X[0], "added")
    if model.info().settings.kind != "som":
        model.remove_neuron(added.neuron_id)
    assert np.isfinite(model.weights).all()
    assert np.isfinite(list(model.drift().scores.values())).all()
    assert np.isfinite(model.evaluate(X[:20], LABELS[:20]).mean_error)
    assert reloaded(model).info() == model.info()


def alter_each(arrays, names, until):
    refusals = 0
    for name in names:
        for value in extremes(arrays[name].dtype) if arrays[name].size else ():
            try:
                altered = load_arrays(arrays | {name: np.full_like(arrays[name], value)})
            except InvalidInput:
                refusals += 1
                continue
            try:
                use(altered, until)
            except Exception as error:
                error.add_note(f"after loading a file with {name} set to {value}")
                raise
    assert refusals > 0


@pytest.mark.parametrize("number", range(len(VARIANTS)), ids=lambda number: name_of(VARIANTS[number]))
def test_an_altered_array_is_refused_or_gives_a_working_model(number):
    until = YOUNG if number % 3 == 0 else BUSY
    arrays = arrays_of(number, until)
    alter_each(arrays, [name for name in arrays if is_turn_of(name, number)], until)


@pytest.mark.parametrize(
    ("until", "names"), [(SETTLING, ["samples"]), (YOUNG, ["kept", "clip"])], ids=["settling", "recording"]
)
def test_so_is_an_array_that_matters_in_one_phase_of_drift(until, names):
    number = VARIANTS.index(("lvq", {"metric": "cosine", "allow_missing": True}))
    alter_each(arrays_of(number, until), [f"drift.{name}" for name in (*names, "phase", "left", "blocks")], until)


@pytest.mark.parametrize("name", ["drift.block", "drift.ring", "drift.kept", "drift.reference"])
def test_counts_that_do_not_add_up_are_refused(name):
    arrays = arrays_of(0, YOUNG)
    with pytest.raises(InvalidInput, match=f"{name} does not match"):
        load_arrays(arrays | {name: np.zeros_like(arrays[name])})


@pytest.mark.parametrize("name", INDICES)
def test_an_index_just_outside_its_array_is_refused(name):
    target, least = INDICES[name]
    arrays = next(arrays for number in range(len(VARIANTS)) if name in (arrays := arrays_of(number, BUSY)))
    for value in (least - 1, len(arrays[target]) if isinstance(target, str) else target):
        altered = arrays[name].copy()
        altered.flat[-1] = np.array(value).astype(altered.dtype)
        with pytest.raises(InvalidInput, match=f"{name} is out of range"):
            load_arrays(arrays | {name: altered})
