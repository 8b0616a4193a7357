"""How far the sums of a window of traffic lie from those of the reference, signal by signal."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Floats
from voronoid.kernels.cells import CELLS, REGIONS
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import entry, inline, inner
from voronoid.kernels.simd import Vector, load, maximum, smallest, splat, square_root, starts, total

NAMES = ("winners", "cell", "activation", "correlation", "features", "accuracy")
WINNERS, CELL, ACTIVATION, CORRELATION, FEATURES, ACCURACY = range(len(NAMES))

# The channels of a row of sums. It begins with the rows in each cell.
FAR_ROWS = CELLS  # by cell: those far from its neuron
ODD_ROWS = 2 * CELLS  # by cell: those far from every neuron of the model
ODD_REGIONS, ODDEST_REGIONS = 3 * CELLS, 3 * CELLS + REGIONS  # the same by region, and those further still
COUNTS_END = ODDEST_REGIONS + REGIONS
# A row adds d / (d + its usual value) to the first two, so that no one row counts for much. Here d is the squared
# distance to its cell's neuron, and the squared length along the quiet directions.
REMOTENESS, NOISE, JUDGED, WRONG = range(COUNTS_END, COUNTS_END + 4)
RESIDUALS = COUNTS_END + LANES  # by feature: clipped differences from the cell's neuron. The plain values follow.

WINDOWS = (2, 5, 15)
"""In blocks. The short one is quick to see a large change, and the long one sees a small one."""

MAIN = 1
LEAST_JUDGED = 20


class Usual(NamedTuple):
    """(window, channel), up to the plain values. WRONG has figures per judged row, and a variance of 0 if unknown."""

    mean: Floats
    variance: Floats
    skew: Floats  # a count above its mean varies more: by this much for each unit of the excess


@inline
def _deviations(usual: Usual, window: int, sums: Floats, at: int) -> Vector:
    excess = load(sums, at) - load(usual.mean, (window, at))
    variance = load(usual.variance, (window, at)) + load(usual.skew, (window, at)) * maximum(excess, 0.0)
    return excess / square_root(variance)


@inline
def _accuracy(usual: Usual, window: int, sums: Floats) -> float:
    judged, excess = sums[JUDGED], max(sums[WRONG] - sums[JUDGED] * usual.mean[window, WRONG], 0.0)
    if judged < LEAST_JUDGED or usual.variance[window, WRONG] == 0:
        return -1.0
    # The reference's own error rate is uncertain too, the more so the fewer labels it had.
    variance = judged * usual.variance[window, WRONG] * (1 + judged / usual.mean[window, JUDGED])
    return excess / np.sqrt(variance + usual.skew[window, WRONG] * excess)


@inner
def measure(usual: Usual, window: int, sums: Floats, cells: int, intact: bool, statistics: Doubles) -> None:
    """WINNERS is a sum of squared deviations; the others are deviations. One that cannot be judged is negative."""
    squares = rise = shift = splat(np.float32(0))
    for cell in starts(cells):
        deviations = _deviations(usual, window, sums, cell)
        squares += deviations * deviations
        rise = maximum(maximum(rise, deviations), _deviations(usual, window, sums, FAR_ROWS + cell))
    if intact:
        for at in starts(COUNTS_END - ODD_ROWS):
            rise = maximum(rise, _deviations(usual, window, sums, ODD_ROWS + at))
    for j in starts(usual.mean.shape[1] - RESIDUALS):
        deviations = _deviations(usual, window, sums, RESIDUALS + j)
        shift = maximum(shift, deviations * deviations)
    statistics[WINNERS], statistics[CELL] = total(squares), abs(smallest(rise * -1))
    statistics[FEATURES] = np.sqrt(abs(smallest(shift * -1)))
    for signal, channel in ((ACTIVATION, REMOTENESS), (CORRELATION, NOISE)):
        statistics[signal] = abs(sums[channel] - usual.mean[window, channel]) / np.sqrt(usual.variance[window, channel])
    statistics[ACCURACY] = _accuracy(usual, window, sums)


@entry
def measure_all(usual: Usual, window: int, sums: Floats, cells: int, intact: bool, statistics: Doubles) -> None:
    for row in range(len(sums)):
        measure(usual, window, sums[row], cells, intact, statistics[row])
