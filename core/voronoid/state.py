"""Builds a model's state, and turns it into named arrays and back."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid.candidates import new_groups
from voronoid.drift import new_watch
from voronoid.errors import InvalidInput
from voronoid.kernels import candidates, drift
from voronoid.kernels.arrays import Records, aligned_zeros, one_record
from voronoid.kernels.codebook import MAX_BLOCK, NONE, Codebook, new_codebook, new_metric, span
from voronoid.kernels.layer import CONFIG, NEURON, RULES, STATUS, Layer
from voronoid.kernels.loop import COUNTS, State
from voronoid.kernels.scaler import new_scaler
from voronoid.limits import MAX_LABELS
from voronoid.novelty import STRETCH, new_calibration
from voronoid.settings import Settings

Arrays = dict[str, NDArray[Any]]

# A class of measurements needs several neurons to trace its shape. A class of embeddings is close to a ball.
_SEEDS_PER_LABEL = {"euclidean": 32, "cosine": 4}


def new_state(settings: Settings, from_stream: bool) -> State:
    metric = new_metric(settings.dim)
    config = one_record(
        CONFIG,
        rule=RULES[settings.rule],
        supervised=settings.kind == "lvq",
        cosine=settings.cosine,
        standardise=settings.scale == "standard",
        learn_novel=settings.learn_novel,
        starting_neurons=settings.neurons or 0,
        max_neurons=settings.max_neurons,
        seeds_per_label=_SEEDS_PER_LABEL[settings.metric],
        rate=settings.learning_rate,
        least_rate=settings.min_learning_rate,
    )
    layer = Layer(
        book=new_codebook(settings.max_neurons, settings.dim, metric),
        neurons=np.zeros(settings.max_neurons, NEURON),
        population=np.zeros(MAX_LABELS, np.int32),
        seeds_owed=np.zeros(MAX_LABELS, np.uint8),
        config=config,
        status=one_record(STATUS, from_stream=from_stream),
    )
    layer.neurons["label"] = NONE
    return State(
        layer=layer,
        scaler=new_scaler(len(metric)),
        calibration=new_calibration(settings.flag_rate),
        groups=new_groups(settings, metric),
        watch=new_watch(settings),
        wins=np.zeros(settings.max_neurons, np.int64),
        counts=one_record(COUNTS),
        points=aligned_zeros((MAX_BLOCK, len(metric)), np.float64),
    )


def named_arrays(state: State, dim: int, labels: int) -> Arrays:
    """Views of all that must be stored, cut to the parts in use. The same history gives the same arrays."""
    return dict(_stored(state, dim, labels))


def _fields(prefix: str, records: Records, *names: str) -> Iterator[tuple[str, NDArray[Any]]]:
    for name in names or records.dtype.names or ():
        yield f"{prefix}.{name}", records[name]


def _book(prefix: str, book: Codebook, dim: int) -> Iterator[tuple[str, NDArray[Any]]]:
    yield f"{prefix}.span", book.status["span"]
    yield f"{prefix}.vectors", book.vectors[: span(book), :dim]
    yield f"{prefix}.ids", book.ids[: span(book)]


def _stored(state: State, dim: int, labels: int) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each count comes before the arrays that it cuts, so `restore` can fill the views as they come."""
    layer, scaler, calibration, groups, watch = state[:5]
    yield from _fields("counts", state.counts)
    yield from _fields("layer", layer.status)
    yield "layer.metric", layer.book.metric[:dim]
    yield "layer.seeds_owed", layer.seeds_owed[:labels]
    yield from _book("neurons", layer.book, dim)
    yield from _fields("neurons", layer.neurons[: span(layer.book)])
    yield "neurons.wins", state.wins[: span(layer.book)]

    yield from _fields("scaler", scaler.status)
    for name in ("mean", "variance", "low", "high"):
        yield f"scaler.{name}", getattr(scaler, name)[:dim]

    yield from _fields("novelty", calibration.status)
    status = calibration.status[0]
    yield "novelty.recent", calibration.recent[: status["waiting"]]
    yield "novelty.vouched", calibration.vouched[: status["waiting"]]
    yield "novelty.ordinary", calibration.ordinary[: status["admitted"]]
    yield "novelty.ranking", calibration.ranking[: status["ranked"]]

    yield from _fields("candidates", groups.status, "next_id")
    yield from _book("candidates", groups.book, dim)
    yield from _fields("candidates", groups.groups[: span(groups.book)])
    yield "candidates.example_times", groups.example_times[: span(groups.book)]
    yield "candidates.example_digests", groups.example_digests[: span(groups.book)]

    yield from _fields("drift", watch.status)
    yield from _book("drift", watch.book, dim)
    yield "drift.metric", watch.book.metric[:dim]
    yield "drift.labels", watch.labels[: span(watch.book)]
    phase, left = watch.status[0]["phase"], watch.status[0]["left"]
    recorded = {drift.RECORDING: len(watch.reference) - left}.get(phase, 0)
    yield "drift.reference", watch.reference[:recorded]
    for name in ("window", "reference_counts", "window_counts"):
        yield f"drift.{name}", getattr(watch, name)[: None if phase == drift.WATCHING else 0]


def restore(settings: Settings, labels: int, read: Callable[[str], NDArray[Any]]) -> State:
    """Build a state from stored arrays. Kernels check no bounds, so all that they index by is checked here."""
    state = new_state(settings, from_stream=False)
    for name, view in _stored(state, settings.dim, labels):
        array = read(name)
        if array.shape != view.shape or array.dtype != view.dtype:
            raise InvalidInput(
                f"{name} is {array.dtype} of shape {array.shape}, not {view.dtype} of shape {view.shape}"
            )
        view[...] = array
    arrays = named_arrays(state, settings.dim, labels)
    for name, (low, high) in _ranges(state, settings, labels, arrays).items():
        if not np.all((low <= arrays[name]) & (arrays[name] <= high)):
            raise InvalidInput(f"{name} is out of range")
    _check_consistency(arrays, settings)
    carried = arrays["neurons.label"]
    state.layer.population[:labels] = np.bincount(carried[carried != NONE], minlength=labels)
    return state


def _ranges(state: State, settings: Settings, labels: int, arrays: Arrays) -> dict[str, tuple[float, float]]:
    ranges: dict[str, tuple[float, float]] = {}
    for name, array in arrays.items():
        if array.dtype.kind == "f":
            ranges[name] = float(np.finfo(array.dtype).min), float(np.finfo(array.dtype).max)
        elif array.dtype.kind == "i":
            ranges[name] = 0, 2**62
    calibration, watch = state.calibration, state.watch
    neurons = min(int(arrays["layer.next_id"][0]), settings.max_neurons)
    phase = arrays["drift.phase"][0]
    return ranges | {
        "layer.metric": (1e-121, 1e121),
        "neurons.span": (neurons, neurons),
        "neurons.ids": (0, arrays["layer.next_id"][0] - 1),
        "neurons.label": (NONE, labels - 1),
        "neurons.rate": (settings.min_learning_rate, settings.learning_rate),
        "scaler.mean": (-1e39, 1e39),
        "scaler.variance": (0, 1e80),
        "scaler.low": (-np.inf, 1e39),
        "scaler.high": (-1e39, np.inf),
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
        "drift.metric": (1e-121, 1e121),
        "drift.labels": (NONE, labels - 1),
        "drift.reference": (0, span(watch.book) - 1),
        "drift.window": (0, span(watch.book) - 1),
    }


def _check_consistency(arrays: Arrays, settings: Settings) -> None:
    if len(np.unique(arrays["neurons.ids"])) != len(arrays["neurons.ids"]):
        raise InvalidInput("two neurons have the same id")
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
