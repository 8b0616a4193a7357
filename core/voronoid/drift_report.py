"""Describes the latest window of traffic beside the reference."""

import numpy as np
from numpy.typing import NDArray

from voronoid.divergences import jensen_shannon, stability_index
from voronoid.kernels.arrays import Doubles
from voronoid.kernels.codebook import NONE
from voronoid.kernels.drift import RING, WATCHING, Watch
from voronoid.kernels.signals import FEATURES, JUDGED, LEAST_JUDGED, MAIN, NAMES, REMOTENESS, RESIDUALS, WINDOWS, WRONG
from voronoid.results import Change, Drift, FeatureShift, LabelShift, Shift
from voronoid.settings import Settings

_MOST_LISTED = 5
_NOTICEABLE = 4.0  # standard errors


def report(watch: Watch, settings: Settings, label_table: NDArray[np.object_] | None = None) -> Drift:
    """Without the labels, what moved most is left out."""
    status, cells = watch.status.copy()[0], int(watch.cells.status["count"][0])
    if status["phase"] != WATCHING or cells == 0:
        return Drift(ready=False, drifting=False, events=int(status["events"]), scores={})
    places = (status["blocks"] - 1 - np.arange(min(WINDOWS[MAIN], status["blocks"]))) % RING
    before, now = watch.reference.copy(), watch.ring[places].sum(axis=0, dtype=np.float64)
    rows = max(before[:cells].sum(), 1), max(now[:cells].sum(), 1)
    details = {}
    if label_table is not None:
        # Without an alarm, what ordinary bursts explain is no news. With one, the largest changes are wanted anyway.
        usual = watch.usual.variance[MAIN, :cells].sum() / np.maximum(watch.usual.mean[MAIN, :cells].sum(), 1)
        burst = 1.0 if status["drifting"] else max(1.0, usual)
        counts = np.array([before[:cells], now[:cells]]) / burst
        details = {
            "moved": _neuron_shifts(watch, counts, label_table),
            "labels": _label_shifts(watch, counts, label_table),
            "features": _feature_shifts(watch, settings, before / rows[0], now / rows[1], rows[1], burst),
        }
    judged = min(before[JUDGED], now[JUDGED]) >= LEAST_JUDGED
    return Drift(
        ready=True,
        drifting=bool(status["drifting"]),
        events=int(status["events"]),
        scores={name: score for name, score in zip(NAMES, watch.scores.tolist(), strict=True) if score >= 0},
        since=int(status["since"]) if status["drifting"] else None,
        jensen_shannon=jensen_shannon(before[:cells], now[:cells]),
        psi=stability_index(before[:cells], now[:cells]),
        distance_ratio=_distance(now[REMOTENESS] / rows[1]) / _distance(before[REMOTENESS] / rows[0]),
        accuracy=Change(*(float(1 - sums[WRONG] / sums[JUDGED]) for sums in (before, now))) if judged else None,
        **details,  # type: ignore[arg-type]
    )


def _distance(remoteness: float) -> float:
    """The distance, in any fixed unit, of a row that has the mean remoteness."""
    remoteness = min(max(remoteness, 1e-6), 1 - 1e-6)
    return float(np.sqrt(remoteness / (1 - remoteness)))


def _largest_changes(counts: Doubles) -> list[tuple[int, float, float]]:
    """Of the columns whose share changed by more than chance: the column and its two shares."""
    rows = counts.sum(axis=1, keepdims=True)
    before, now = counts / rows
    errors = abs(np.sqrt(now) - np.sqrt(before)) * 2 / np.sqrt((1 / rows).sum())
    order = np.argsort(-abs(now - before), kind="stable")
    return [(at, float(before[at]), float(now[at])) for at in order[errors[order] > _NOTICEABLE - 1][:_MOST_LISTED]]


def _neuron_shifts(watch: Watch, counts: Doubles, label_table: NDArray[np.object_]) -> tuple[Shift, ...]:
    cells = watch.cells
    return tuple(
        Shift(int(cells.ids[cell]), label_table[cells.labels[cell]], *shares)
        for cell, *shares in _largest_changes(counts)
    )


def _label_shifts(watch: Watch, counts: Doubles, label_table: NDArray[np.object_]) -> tuple[LabelShift, ...]:
    codes, places = np.unique(watch.cells.labels[: counts.shape[1]], return_inverse=True)
    changes = _largest_changes(np.array([np.bincount(places, row) for row in counts]))
    return tuple(LabelShift(label_table[codes[at]], *shares) for at, *shares in changes if codes[at] != NONE)


def _feature_shifts(
    watch: Watch, settings: Settings, before: Doubles, now: Doubles, rows: float, burst: float
) -> tuple[FeatureShift, ...]:
    """`before` and `now` are means. A shift counts in units of how much the feature varied in the reference."""
    cells, dim, count = watch.cells, settings.dim, int(watch.cells.status["count"][0])
    plain = RESIDUALS + len(cells.centre)
    means = np.array([sums[plain : plain + dim] for sums in (before, now)])
    between = burst * before[:count] @ (cells.vectors[:count, :dim] - means[0]) ** 2
    sizes = abs(means[1] - means[0]) / np.sqrt(between + watch.usual.variance[MAIN, RESIDUALS : RESIDUALS + dim] / rows)
    order = np.argsort(-sizes, kind="stable")
    listed = order[sizes[order] * np.sqrt(rows) > _NOTICEABLE][:_MOST_LISTED]
    if len(listed) == 0 and watch.scores[FEATURES] > 1:
        # The signal measures from each row's own neuron, so it sees a shift that the mix of neurons hides in a mean.
        shifts = (now - before)[RESIDUALS : RESIDUALS + dim]
        listed = np.argmax(shifts**2 / watch.usual.variance[MAIN, RESIDUALS : RESIDUALS + dim], keepdims=True)
        means[1] = means[0] + shifts
    values = means[:, listed] / cells.stretch[listed] + cells.centre[listed]
    return tuple(
        FeatureShift(settings.feature(int(j)), *pair.tolist()) for j, pair in zip(listed, values.T, strict=True)
    )
