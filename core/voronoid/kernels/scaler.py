"""Running mean and variance of each feature. They weight the distance; weights stay in the input's units."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Records, aligned_zeros, one_record, record_type
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.simd import load, maximum, minimum, starts, store

CLIP = 10.0
"""Standard deviations from the mean at which an input is cut off, so that one wild row cannot mute a feature."""

TRIAL_ROWS = 16
"""The first rows cannot be clipped. They give the first limits, and then the estimate starts again without them."""

_LONGEST_GAP = 4096
_LEAST_VARIANCE = 1e-120  # below anything that float32 inputs can differ by; keeps the metric finite

_STATUS = record_type(
    seen="i8",
    refresh_at="i8",
    spread="f8",  # mean squared distance of the inputs from their mean, in the model's metric
)


class Scaler(NamedTuple):
    mean: Doubles
    variance: Doubles
    low: Doubles
    high: Doubles
    status: Records


def new_scaler(width: int) -> Scaler:
    mean, variance, low, high = aligned_zeros((4, width), np.float64)
    low[:], high[:] = -np.inf, np.inf
    return Scaler(mean, variance, low, high, one_record(_STATUS, refresh_at=2))


@inline
def track(scaler: Scaler, points: Doubles, row: int) -> bool:
    """Take in one row, by Welford's method. Return whether `refresh` is due."""
    status = scaler.status[0]
    status.seen += 1
    share = 1 / (status.seen - TRIAL_ROWS if status.seen > TRIAL_ROWS else status.seen)
    for j in starts(points.shape[1]):
        mean = load(scaler.mean, j)
        gap = maximum(minimum(load(points, (row, j)), load(scaler.high, j)), load(scaler.low, j)) - mean
        store(scaler.mean, j, mean + gap * share)
        store(scaler.variance, j, (load(scaler.variance, j) + gap * gap * share) * (1 - share))
    return bool(status.seen >= status.refresh_at)


@inner
def refresh(scaler: Scaler, metric: Doubles, dim: int, standardise: bool) -> None:
    """Renew the limits and, if asked, the metric. A feature that has never varied keeps weight 1."""
    status = scaler.status[0]
    status.spread = 0.0
    for j in range(dim):
        varies = scaler.variance[j] > _LEAST_VARIANCE
        reach = CLIP * np.sqrt(scaler.variance[j]) if varies and status.seen >= TRIAL_ROWS else np.inf
        scaler.low[j], scaler.high[j] = scaler.mean[j] - reach, scaler.mean[j] + reach
        if standardise:
            metric[j] = 1 / scaler.variance[j] if varies else 1.0
        status.spread += metric[j] * scaler.variance[j]
        if status.seen == TRIAL_ROWS:
            scaler.mean[j] = scaler.variance[j] = 0.0
    # The estimate settles as it grows, and each refresh rebuilds the index, so they get rarer.
    gap = status.seen if status.seen <= TRIAL_ROWS else min(status.seen // 4, _LONGEST_GAP)
    status.refresh_at = status.seen + gap
