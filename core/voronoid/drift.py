"""The life of a drift baseline: the model settles, neurons are frozen, a reference is recorded, thresholds are set."""

import sys
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Longs, one_record
from voronoid.kernels.codebook import NONE, new_codebook, new_metric, span, used_slots
from voronoid.kernels.drift import CELLS, RECORDING, SETTLING, STATUS, TESTS_PER_WINDOW, WATCHING, Watch, g_statistic
from voronoid.kernels.layer import Layer
from voronoid.results import Drift, Shift
from voronoid.settings import Settings

_FALSE_ALARM_CHANCE = 1e-5  # of one test, were the fitted distribution exact
_CALM_CHANCE = 0.01
_MOST_TRIAL_WINDOWS = 400
_MOST_SHIFTS = 5


def new_watch(settings: Settings) -> Watch:
    watch = Watch(
        book=new_codebook(CELLS, settings.dim, new_metric(settings.dim)),
        labels=np.full(CELLS, NONE, np.int32),
        reference=np.zeros(settings.baseline_size, np.uint8),
        window=np.zeros(settings.drift_window, np.uint8),
        reference_counts=np.zeros(CELLS, np.int64),
        window_counts=np.zeros(CELLS, np.int64),
        status=one_record(STATUS),
    )
    restart(watch, settled=False)
    return watch


def restart(watch: Watch, settled: bool) -> None:
    wait = 0 if settled else len(watch.reference) // 4
    watch.status[:] = one_record(STATUS, phase=SETTLING, left=wait, events=watch.status["events"][0])


def rows_until_review(watch: Watch) -> int:
    return sys.maxsize if watch.status["phase"][0] == WATCHING else int(watch.status["left"][0])


def review(watch: Watch, layer: Layer, wins: Longs, seed: int) -> None:
    """End the phase."""
    if watch.status["phase"][0] == SETTLING:
        _freeze(watch, layer, wins, seed)
    else:
        _calibrate(watch)


def _freeze(watch: Watch, layer: Layer, wins: Longs, seed: int) -> None:
    slots = used_slots(layer.book)
    if len(slots) > CELLS:  # drawn by their wins, the cells get similar shares of the traffic
        weights = wins[slots] + 1.0
        slots = np.sort(np.random.default_rng(seed).choice(slots, CELLS, replace=False, p=weights / weights.sum()))
    book, count = watch.book, len(slots)
    book.ids[:] = NONE
    book.ids[:count], book.vectors[:count] = layer.book.ids[slots], layer.book.vectors[slots]
    book.metric[:] = layer.book.metric
    book.status["span"], book.status["indexed"] = count, 0
    watch.labels[:count] = layer.neurons["label"][slots]
    watch.status["phase"], watch.status["left"] = RECORDING, len(watch.reference)


def _counts(cells: NDArray[np.uint8]) -> Longs:
    return np.bincount(cells, minlength=CELLS)


def _calibrate(watch: Watch) -> None:
    status, size = watch.status[0], len(watch.window)
    watch.reference_counts[:] = _counts(watch.reference)
    watch.window[:] = watch.reference[-size:]
    watch.window_counts[:] = _counts(watch.window)
    mean, variance = _usual_statistic(watch)
    status["alarm_level"] = _gamma_quantile(mean, variance, _FALSE_ALARM_CHANCE)
    status["calm_level"] = _gamma_quantile(mean, variance, _CALM_CHANCE)
    status["statistic"] = g_statistic(watch.window_counts, watch.reference_counts)
    status["phase"], status["left"] = WATCHING, size // TESTS_PER_WINDOW


def _usual_statistic(watch: Watch) -> tuple[float, float]:
    """Mean and variance of G without drift: those of independent rows, or more if the reference came in bursts."""
    freedom = max(1, int(np.count_nonzero(watch.reference_counts)) - 1)
    mean, variance = float(freedom), 2.0 * freedom
    size, spare = len(watch.window), len(watch.reference) - len(watch.window)
    if spare >= size:
        starts = range(0, spare + 1, max(size // TESTS_PER_WINDOW, spare // _MOST_TRIAL_WINDOWS))
        windows = (_counts(watch.reference[start : start + size]) for start in starts)
        trials = np.array([g_statistic(counts, watch.reference_counts - counts) for counts in windows])
        mean = max(mean, float(trials.mean()))
        # Few independent windows fit in a reference, so its variance is taken one standard error high.
        variance = max(2 * mean**2 / freedom, float(trials.var()) * (1 + (2 * size / spare) ** 0.5))
    return mean, variance


def _gamma_quantile(mean: float, variance: float, chance_above: float) -> float:
    """By the Wilson-Hilferty approximation."""
    spread = variance / (9 * mean**2)
    return mean * float(max(1.0, 1 - spread - NormalDist().inv_cdf(chance_above) * spread**0.5)) ** 3


def report(watch: Watch, moved: tuple[Shift, ...] = ()) -> Drift:
    status = watch.status.copy()[0]
    ready, drifting = bool(status["phase"] == WATCHING), bool(status["drifting"])
    scores = {"winners": float(status["statistic"] / status["alarm_level"])} if ready else {}
    return Drift(ready, drifting, int(status["events"]), scores, int(status["since"]) if drifting else None, moved)


def largest_shifts(watch: Watch, label_table: NDArray[np.object_]) -> tuple[Shift, ...]:
    if watch.status["phase"][0] != WATCHING:
        return ()
    cells = span(watch.book)
    before = watch.reference_counts[:cells] / len(watch.reference)
    now = watch.window_counts[:cells] / len(watch.window)
    return tuple(
        Shift(int(watch.book.ids[cell]), label_table[watch.labels[cell]], float(before[cell]), float(now[cell]))
        for cell in np.argsort(-abs(now - before), kind="stable")[:_MOST_SHIFTS]
        if now[cell] != before[cell]
    )
