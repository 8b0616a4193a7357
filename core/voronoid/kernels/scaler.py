"""Running mean and variance of each feature. They weight the distance; weights stay in the input's units."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Records, aligned_zeros, one_record, record_type
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.simd import Vector, load, maximum, minimum, or_else, splat, starts, store

CLIP = 10.0
"""Standard deviations from the mean at which an input is cut off, so that one wild row cannot mute a feature."""

TRIAL_ROWS = 16
"""The first rows cannot be clipped. They give the first limits, and then the estimate starts again without them."""

_LEAST_VARIANCE = 1e-120  # below anything that float32 inputs can differ by; keeps the metric finite

_STATUS = record_type(
    seen="i8",
    refresh_at="i8",
    spread="f8",  # mean squared distance of the inputs from their mean, in the model's metric
)


class Scaler(NamedTuple):
    mean: Doubles
    variance: Doubles
    present: Doubles  # rows that had the feature; counted only where values may be missing
    low: Doubles
    high: Doubles
    unit: Doubles  # one over the standard deviation at the last refresh; 0 for a constant feature
    relevance: Doubles
    applied_relevance: Doubles  # as it was at the last refresh
    status: Records


def new_scaler(width: int) -> Scaler:
    mean, variance, present, low, high, unit, relevance, applied = aligned_zeros((8, width), np.float64)
    low[:], high[:], relevance[:], applied[:] = -np.inf, np.inf, 1, 1
    return Scaler(mean, variance, present, low, high, unit, relevance, applied, one_record(_STATUS, refresh_at=2))


@inline
def clipped(scaler: Scaler, values: Vector, j: int) -> Vector:
    """NaN stays."""
    return maximum(load(scaler.low, j), minimum(load(scaler.high, j), values))


@inline
def welford_step(mean: Vector, variance: Vector, gap: Vector, share: Vector) -> tuple[Vector, Vector]:
    """Take in a value that is `gap` from the mean."""
    return mean + gap * share, (variance + gap * gap * share) * (splat(1.0) - share)


@inline
def track(scaler: Scaler, points: Doubles, row: int, allow_missing: bool) -> bool:
    """Take in one row. Return whether `refresh` is due."""
    status = scaler.status[0]
    status.seen += 1
    share = splat(1 / (status.seen - TRIAL_ROWS if status.seen > TRIAL_ROWS else status.seen))
    for j in starts(points.shape[1]):
        mean = load(scaler.mean, j)
        gap = clipped(scaler, load(points, (row, j)), j) - mean
        if allow_missing:
            present = or_else(gap * 0.0 + 1.0, 0.0)
            store(scaler.present, j, load(scaler.present, j) + present)
            gap, share = or_else(gap, 0.0), present / maximum(load(scaler.present, j), 1.0)
        mean, variance = welford_step(mean, load(scaler.variance, j), gap, share)
        store(scaler.mean, j, mean)
        store(scaler.variance, j, variance)
    return bool(status.seen >= status.refresh_at)


@inner
def refresh(scaler: Scaler, metric: Doubles, dim: int, standardise: bool, longest_gap: int) -> None:
    """Renew the limits and the metric. A feature that has never varied is not scaled."""
    status = scaler.status[0]
    status.spread = 0.0
    for j in range(dim):
        varies = scaler.variance[j] > _LEAST_VARIANCE
        settled = status.seen >= TRIAL_ROWS and not 0 < scaler.present[j] < TRIAL_ROWS / 2
        reach = CLIP * np.sqrt(scaler.variance[j]) if varies and settled else np.inf
        scaler.low[j], scaler.high[j] = scaler.mean[j] - reach, scaler.mean[j] + reach
        scaler.unit[j] = 1 / np.sqrt(scaler.variance[j]) if varies else 0.0
        scaler.applied_relevance[j] = scaler.relevance[j]
        metric[j] = scaler.relevance[j] / scaler.variance[j] if varies and standardise else scaler.relevance[j]
        status.spread += metric[j] * scaler.variance[j]
        if status.seen == TRIAL_ROWS:
            scaler.mean[j] = scaler.variance[j] = scaler.present[j] = 0.0
    # The estimate settles as it grows, and each refresh rebuilds the index, so they get rarer.
    gap = status.seen if status.seen <= TRIAL_ROWS else min(status.seen // 4, longest_gap)
    status.refresh_at = status.seen + gap
