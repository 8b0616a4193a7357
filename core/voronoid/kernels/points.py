"""Inputs as the kernels see them: float64 rows, padded with zeros, of length one under the cosine metric.

A missing component stays NaN.
"""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Floats, Ints
from voronoid.kernels.codebook import NONE
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import fixed_entry, inline
from voronoid.kernels.simd import (
    Vector,
    bits_of,
    largest,
    load,
    load_first,
    maximum,
    or_else,
    prefetch,
    splat,
    starts,
    store,
    total,
    widen,
)

_MAGNITUDE, _INFINITY = 0x7FFF_FFFF, 0x7F80_0000  # as bits of a float32


class Batch(NamedTuple):
    x: Floats  # always read-only, or Numba would compile twice
    factors: Doubles  # what each row is multiplied by to make its point
    labels: Ints


@inline
def read_floats(x: Floats, row: int, j: int) -> Vector:
    left = x.shape[1] - j
    return load(x, (row, j)) if left >= LANES else load_first(x, (row, j), left)


@inline
def _squared_length(x: Floats, row: int, allow_missing: bool) -> float:
    sums = splat(0.0)
    for j in starts(x.shape[1]):
        values = widen(read_floats(x, row, j))
        sums += or_else(values * values, 0.0) if allow_missing else values * values
    return total(sums)


@inline
def _is_blank(x: Floats, row: int) -> bool:
    for j in range(x.shape[1]):  # noqa: SIM110 - Numba has no generator expressions
        if not np.isnan(x[row, j]):
            return False
    return True


@inline
def _is_finite(x: Floats) -> bool:
    """In one pass over all rows, end to end. Infinity and NaN have the highest bits."""
    whole = x.size - x.size % LANES
    highest = bits_of(load_first(x, (0, whole), x.size - whole)) & _MAGNITUDE
    for at in starts(whole):
        highest = maximum(highest, bits_of(load(x, (0, at))) & _MAGNITUDE)
    return bool(largest(highest) < _INFINITY)


@fixed_entry
def measure_rows(x: Floats, cosine: bool, allow_missing: bool, factors: Doubles) -> int:
    """Fill in each row's factor. Return the first row that is unusable, or NONE."""
    if not cosine and _is_finite(x):
        for row in range(len(x)):
            factors[row] = 1.0
        return NONE
    for row in range(len(x)):
        squared = _squared_length(x, row, allow_missing)
        if not squared < np.inf or (squared == 0 and (cosine or _is_blank(x, row))):
            return row
        factors[row] = squared if cosine else 1.0
    for row in range(len(x)):  # a loop of its own is vectorised
        factors[row] = 1 / np.sqrt(factors[row])
    return NONE


@inline
def load_points(points: Doubles, batch: Batch, start: int, rows: int) -> None:
    for row in range(rows):
        for j in starts(points.shape[1]):
            store(points, (row, j), widen(read_floats(batch.x, start + row, j)) * batch.factors[start + row])


@inline
def fetch_ahead(batch: Batch, row: int) -> None:
    """A wide batch does not fit the cache, and a block would otherwise begin by waiting for its rows."""
    for j in starts(batch.x.shape[1]):
        prefetch(batch.x, (row, j))
