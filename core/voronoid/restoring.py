"""Fills a new model from stored arrays. Kernels check no bounds, so all that they index by is checked here."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid.engine import Engine
from voronoid.errors import InvalidInput
from voronoid.kernels import candidates, drift
from voronoid.kernels.codebook import NONE, span
from voronoid.kernels.layer import GROWN, PROMOTED
from voronoid.kernels.ticket import CHOICES
from voronoid.novelty import STRETCH
from voronoid.settings import Settings
from voronoid.stored import Arrays, named_arrays
from voronoid.vectors import check_rows

Ranges = dict[str, tuple[float, float]]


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
        if name != "pending.vectors" and not np.all((low <= array) & (array <= high)):
            raise InvalidInput(f"{name} is out of range")
    _check_consistency(arrays, engine.settings)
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
        "errors.sum": (0, 1e300),
        "layer.metric": (1e-125, 1e125),
        "neurons.span": (min(1, arrays["layer.next_id"][0]), settings.max_neurons),
        "neurons.ids": (0, arrays["layer.next_id"][0] - 1),
        "neurons.label": label,
        "neurons.tallied": label,
        "neurons.origin": (GROWN, PROMOTED),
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
    neurons, labels, phase = span(engine.state.layer.book), len(engine.labels), arrays["drift.phase"][0]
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
        "drift.phase": (drift.SETTLING, drift.WATCHING),
        "drift.left": (0 if neurons and phase != drift.WATCHING else 1, settings.baseline_size),
        "drift.oldest": (0, settings.drift_window - 1),
        "drift.alarm_level": (phase == drift.WATCHING, 1e300),
        "drift.span": (phase != drift.SETTLING, drift.CELLS),
        "drift.metric": (1e-125, 1e125),
        "drift.labels": (NONE, labels - 1),
        "drift.reference": (0, span(watch.book) - 1),
        "drift.window": (0, span(watch.book) - 1),
    }


def _check_consistency(arrays: Arrays, settings: Settings) -> None:
    if len(np.unique(arrays["neurons.ids"])) != len(arrays["neurons.ids"]):
        raise InvalidInput("two neurons have the same id")
    if settings.kind == "som" and len(arrays["neurons.ids"]) != min(arrays["layer.next_id"][0], settings.max_neurons):
        raise InvalidInput("neurons.span does not match layer.next_id")
    check_rows(arrays["pending.vectors"], settings.cosine, settings.allow_missing, "pending.vectors")
    if np.any((arrays["candidates.ids"] == NONE) != (arrays["candidates.stage"] == candidates.FREE)):
        raise InvalidInput("candidates.ids does not match candidates.stage")
    if settings.cosine and not arrays["candidates.vectors"].any(axis=1).all():
        raise InvalidInput("candidates.vectors holds a zero vector")
    if arrays["novelty.review_at"][0] % STRETCH:
        raise InvalidInput("novelty.review_at is not a whole number of stretches")
    if arrays["drift.phase"][0] == drift.WATCHING:
        if np.any(arrays["drift.window_counts"] != np.bincount(arrays["drift.window"], minlength=drift.CELLS)):
            raise InvalidInput("drift.window_counts does not match drift.window")
        if sum(arrays["drift.reference_counts"].tolist()) != settings.baseline_size:
            raise InvalidInput("drift.reference_counts does not add up to baseline_size")
