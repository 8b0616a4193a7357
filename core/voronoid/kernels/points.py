"""Inputs as the kernels see them: float64 rows, padded with zeros, of length one under the cosine metric."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Floats, Ints
from voronoid.kernels.codebook import NONE
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import entry, inline
from voronoid.kernels.simd import Vector, load, load_first, splat, starts, store, total, widen


class Batch(NamedTuple):
    x: Floats  # always read-only, or Numba would compile twice
    factors: Doubles  # what each row is multiplied by to make its point
    labels: Ints


@inline
def _read(x: Floats, row: int, j: int) -> Vector:
    left = x.shape[1] - j
    return widen(load(x, (row, j)) if left >= LANES else load_first(x, (row, j), left))


@entry
def measure_rows(x: Floats, cosine: bool, factors: Doubles) -> int:
    """Fill in each row's factor. Return the first row that is unusable, or NONE."""
    for row in range(len(x)):
        sums = splat(0.0)
        for j in starts(x.shape[1]):
            values = _read(x, row, j)
            sums += values * values
        squared = total(sums)
        if not squared < np.inf or (cosine and squared == 0):
            return row
        factors[row] = 1 / np.sqrt(squared) if cosine else 1.0
    return NONE


@inline
def load_points(points: Doubles, batch: Batch, start: int, rows: int) -> None:
    for row in range(rows):
        for j in starts(points.shape[1]):
            store(points, (row, j), _read(batch.x, start + row, j) * batch.factors[start + row])
