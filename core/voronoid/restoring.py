"""Fills a new model from stored arrays. Kernels check no bounds, so all that they index by is checked here."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid import events
from voronoid.drift import reference_blocks
from voronoid.engine import Engine
from voronoid.errors import InvalidInput
from voronoid.freezing import LEAST_STRETCH
from voronoid.kernels import candidates, drift
from voronoid.kernels.cells import CELLS, REGIONS, index_cells
from voronoid.kernels.codebook import NONE, span
from voronoid.kernels.layer import GROWN, PLACED
from voronoid.kernels.products import REACH
from voronoid.kernels.signals import RESIDUALS, WRONG
from voronoid.kernels.ticket import CHOICES
from voronoid.novelty import STRETCH
from voronoid.settings import Settings
from voronoid.stored import Arrays, named_arrays
from voronoid.vectors import check_rows

Ranges = dict[str, tuple[float, float]]

_INPUTS = ("pending.vectors", "drift.samples")  # they may have gaps


def restore(engine: Engine, read: Callable[[str], NDArray[Any]]) -> None:
    arrays: Arrays = {}
    for name, view in named_arrays(engine):
        array = read(name)
        if array.shape != view.shape or array.dtype != view.dtype:
            raise InvalidInput(
                f"{name} is {array.dtype} of shape {array.shape}, not {view.dtype} of shape {view.shape}"
            )
        view[...], arrays[name] = array, view
    ranges = _learning_ranges(engine, arrays) | _monitoring_ranges(engine, arrays)
    for name, array in arrays.items():
        low, high = ranges.get(name) or _usual_range(array)
        values = array[~np.isnan(array)] if engine.settings.allow_missing and name in _INPUTS else array
        if not np.all((low <= values) & (values <= high)):
            raise InvalidInput(f"{name} is out of range")
    _check_consistency(arrays, engine.settings)
    _check_drift(engine, arrays)
    index_cells(engine.state.watch.cells)
    carried, labels = arrays["neurons.label"], len(engine.labels)
    engine.state.layer.population[:labels] = np.bincount(carried[carried != NONE], minlength=labels)


def _usual_range(array: NDArray[Any]) -> tuple[float, float]:
    if array.dtype.kind == "f":
        return float(np.finfo(array.dtype).min), float(np.finfo(array.dtype).max)
    return 0, 2**62 if array.dtype.kind == "i" else np.inf


def _learning_ranges(engine: Engine, arrays: Arrays) -> Ranges:
    settings, lessons = engine.settings, arrays["layer.lessons"][0]
    neurons, label = span(engine.state.layer.book), (NONE, len(engine.labels) - 1)
    return {
        "verdicts.sum": (0, 2**62),
        "verdicts.outcomes": label,
        "errors.sum": (0, 1e300),
        "layer.metric": (1e-125, 1e125),
        "neurons.span": (min(1, arrays["layer.born"][0]), settings.max_neurons),
        "neurons.ids": (NONE, arrays["layer.next_id"][0] - 1),
        "neurons.label": label,
        "neurons.tallied": label,
        "neurons.origin": (GROWN, PLACED),
        "neurons.rate": (settings.min_learning_rate, settings.learning_rate),
        "neurons.rival": (0, neurons - 1),
        "neurons.merit": (0, 2**62),
        "neurons.load": (0, 2**62),
        "neurons.error": (0, 1e300),
        "neurons.judged": (0, 2**62),
        "neurons.accuracy": (0, 1),
        "neurons.last_right": (0, lessons),
        "scaler.mean": (-1e39, 1e39),
        "scaler.variance": (0, 1e80),
        "scaler.present": (0, 2**62),
        "scaler.low": (-np.inf, 1e39),
        "scaler.high": (-1e39, np.inf),
        "scaler.unit": (0, 1e61),
        "scaler.relevance": (1e-3, 1e5),
        "map.heat": (0, 1),
        "upkeep.worst": (0, 1e300),
        "upkeep.worst_winner": (0, max(0, neurons - 1)),
        "upkeep.worst_input": (-1e39, 1e39),
        "deferral.shares": (0, 2**62),
        "deferral.sums": (-1e60, 1e60),
        "adaptive.recent": (NONE, neurons - 1),
        "mixer.weights": (-1e18, 1e18),
        "mixer.energy": (0, 1e18),
        "mixer.reliability": (0, 1),
        "mixer.evidence": (1, 1e18),
        "profiles.count": (0, 2**62),
        "profiles.frequency": (0, 2**62),
        "profiles.last_seen": (0, lessons),
        "profiles.bias": (-1e18, 1e18),
        "profiles.energy": (0, 1e18),
        "profiles.mean": (-1e39, 1e39),
        "profiles.variance": (0, 1e80),
        "profiles.slopes": (-1e18, 1e18),
        "pending.answer": label,
        "pending.label": label,
        "pending.labels": (0, max(0, label[1])),
        "pending.born_slot": (NONE, neurons - 1),
        "pending.choices": (0, CHOICES),
        "pending.scores": (-1e6, 1e6),
    }


def _monitoring_ranges(engine: Engine, arrays: Arrays) -> Ranges:
    settings, calibration, watch = engine.settings, engine.state.calibration, engine.state.watch
    label, phase = (NONE, len(engine.labels) - 1), arrays["drift.phase"][0]
    return {
        "novelty.review_at": (1, len(calibration.recent)),
        "novelty.waiting": (0, arrays["novelty.review_at"][0]),
        "novelty.ranked": (0, len(calibration.ranking)),
        "novelty.threshold": (0, np.inf),
        "novelty.ceiling": (0, np.inf),
        "novelty.recent": (0, np.inf),
        "candidates.span": (0, candidates.SLOTS),
        "candidates.ids": (NONE, arrays["candidates.next_id"][0] - 1),
        "candidates.stage": (candidates.FREE, candidates.DISMISSED),
        "candidates.example_times": (0, arrays["counts.observed"][0]),
        "candidates.last_seen": (0, arrays["counts.observed"][0]),
        "candidates.hand": (0, candidates.SLOTS - 1),
        "candidates.label": label,
        "candidates.support": (1, 2**62),
        "candidates.excess": (0, candidates.READY_SUPPORT),
        "candidates.tail_rows": (0, 1e18),
        "candidates.fresh_rows": (0, 1e18),
        "candidates.steepness": (candidates.LEAST_STEEPNESS, candidates.MOST_STEEPNESS),
        "neurons.tail": (0, 1e18),
        "neurons.fresh_tail": (0, 1e18),
        "candidates.gap": (0, 1e300),
        "candidates.spread": (0, 1e300),
        "novelty.suspect": (0, np.inf),
        "drift.phase": (drift.SETTLING, drift.WATCHING),
        "drift.left": (phase != drift.WATCHING, 2 * settings.baseline_size),
        "drift.filled": (0, watch.sizes["block"][0] - 1),
        "drift.typical": (phase != drift.SETTLING, 1e38),
        "drift.typical_noise": (phase != drift.SETTLING, 1e38),
        "drift.quiet_centre": (-1e18, 1e18),
        "cells.regions": (0, REGIONS - 1),
        "cells.quiet": (-1, 1),
        "drift.clip": (0.05 * (phase != drift.SETTLING), 1e19),
        "drift.samples": (-1e39, 1e39),
        "drift.block": (-1e30, 1e30),
        "drift.ring": (-1e30, 1e30),
        "drift.kept": (-1e30, 1e30),
        "drift.reference": (-1e30, 1e30),
        "drift.mean": (-1e30, 1e30),
        "drift.variance": (0, 1e38),
        "drift.skew": (0, 1e38),
        "drift.thresholds": (1, np.inf),
        "cells.count": (1, CELLS),
        "cells.vectors": (-2 * REACH, 2 * REACH),
        "cells.stretch": (LEAST_STRETCH, float(np.finfo(np.float32).max)),
        "cells.labels": label,
        "events.kind": (0, len(events.KINDS) - 1),
        "events.cause": (0, len(events.CAUSES) - 1),
        "events.label": (NONE, max(0, label[1])),
        "events.subject": (NONE, 2**62),
    }


def _check_consistency(arrays: Arrays, settings: Settings) -> None:
    empty = arrays["neurons.ids"] == NONE
    ids = arrays["neurons.ids"][~empty]
    if len(np.unique(ids)) != len(ids):
        raise InvalidInput("two neurons have the same id")
    if len(ids) != arrays["layer.neurons"][0] or np.any(arrays["neurons.label"][empty] != NONE):
        raise InvalidInput("neurons.ids does not match layer.neurons or neurons.label")
    if empty.any() and (empty.all() or settings.kind == "som"):
        raise InvalidInput("neurons.ids lacks a neuron that cannot be removed")
    if np.count_nonzero(arrays["candidates.stage"] > candidates.GATHERING) > candidates.MOST_KEPT:
        raise InvalidInput("candidates.stage has too many groups past gathering")
    if settings.kind == "som" and len(arrays["neurons.ids"]) != min(arrays["layer.born"][0], settings.max_neurons):
        raise InvalidInput("neurons.span does not match layer.born")
    for name in arrays.keys() & _INPUTS:
        check_rows(arrays[name], settings.cosine, settings.allow_missing, name)
    if np.any((arrays["candidates.ids"] == NONE) != (arrays["candidates.stage"] == candidates.FREE)):
        raise InvalidInput("candidates.ids does not match candidates.stage")
    if arrays["candidates.support"][arrays["candidates.ids"] != NONE].sum(dtype=float) > arrays["counts.observed"][0]:
        raise InvalidInput("candidates.support counts more rows than were observed")
    if settings.cosine and not arrays["candidates.vectors"].any(axis=1).all():
        raise InvalidInput("candidates.vectors holds a zero vector")
    if arrays["novelty.review_at"][0] % STRETCH:
        raise InvalidInput("novelty.review_at is not a whole number of stretches")


def _check_drift(engine: Engine, arrays: Arrays) -> None:
    status, rows = engine.state.watch.status[0], int(engine.state.watch.sizes["block"][0])
    total, done = reference_blocks(engine.settings) * rows, int(status["blocks"]) * rows + int(status["filled"])
    expected = {
        drift.SETTLING: done == 0,
        drift.RECORDING: done + status["left"] == total,
        drift.WATCHING: done >= total,
    }
    if not expected[status["phase"]] or (status["phase"] != drift.SETTLING and engine.neuron_count() == 0):
        raise InvalidInput("drift.phase does not match the rows that were counted")
    recorded = min(int(status["blocks"]) * rows, total)
    counted = {"drift.block": status["filled"], "drift.ring": rows, "drift.kept": rows, "drift.reference": recorded}
    for name in counted.keys() & arrays.keys():
        if np.any(arrays[name][..., :RESIDUALS] < 0):
            raise InvalidInput(f"{name} has a negative count")
        if np.any(arrays[name][..., : arrays["cells.count"][0]].sum(axis=-1) != counted[name]):
            raise InvalidInput(f"{name} does not match the rows that were counted")
    if status["phase"] == drift.WATCHING and not np.delete(arrays["drift.variance"], WRONG, axis=1).all():
        raise InvalidInput("drift.variance holds a zero")
