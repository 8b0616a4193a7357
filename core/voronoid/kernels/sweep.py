"""Lower bounds for one row, straight from the vectors, for when so many move that an index would not pay."""

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.bounds import EMPTY, UNDERFLOW
from voronoid.kernels.codebook import Codebook
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import inline
from voronoid.kernels.simd import (
    Vector,
    add_neighbours,
    load,
    maximum,
    minimum,
    multiply_add,
    narrow,
    or_else,
    splat,
    square_root,
    starts,
    store,
)

_POINT, _STRETCH = 0, 1  # rows of the index's scratch
_LARGEST = float(np.finfo(np.float32).max)
# A unit point moves by under 1e-7 on its way to float32, and 2 d 1e-7 <= 2e-4 d^2 + 5e-11.
_ROUNDING_SHARE, _ROUNDING_OF_UNIT = 2e-4, 5e-11


@inline
def _add_square(book: Codebook, slot: int, j: int, point: Vector, stretch: Vector, sums: Vector) -> Vector:
    gap = (point - load(book.vectors, (slot, j))) * stretch
    return multiply_add(gap, gap, sums)


@inline
def _four_slots(book: Codebook, slot: int) -> Vector:
    """Four partial sums for each."""
    a = b = c = d = splat(np.float32(0))
    for j in starts(book.vectors.shape[1]):
        point, stretch = load(book.lookup.framed, (_POINT, j)), load(book.lookup.framed, (_STRETCH, j))
        a, b = _add_square(book, slot, j, point, stretch, a), _add_square(book, slot + 1, j, point, stretch, b)
        c, d = _add_square(book, slot + 2, j, point, stretch, c), _add_square(book, slot + 3, j, point, stretch, d)
    return add_neighbours(add_neighbours(a, b), add_neighbours(c, d))


@inline
def sweep(book: Codebook, points: Doubles, row: int, unit: bool) -> None:
    """Fill the row's bounds. No slot below the span may be empty."""
    status, index = book.status[0], book.lookup
    for j in starts(points.shape[1]):
        point = narrow(load(points, (row, j)))
        weights = maximum(narrow(load(book.metric, j) * status.gain) - np.float32(UNDERFLOW), 0.0)
        store(index.framed, (_POINT, j), or_else(point, 0.0))
        store(index.framed, (_STRETCH, j), or_else(point * 0 + square_root(minimum(weights, _LARGEST)), 0.0))
    kept = np.float32(1 - _ROUNDING_SHARE - (points.shape[1] + 32) * 2.0**-24)
    lost = np.float32(UNDERFLOW + unit * _ROUNDING_OF_UNIT * status.gain)
    for slot in starts(status.span):
        low = add_neighbours(_four_slots(book, slot), _four_slots(book, slot + 4))
        sums = add_neighbours(low, add_neighbours(_four_slots(book, slot + 8), _four_slots(book, slot + 12)))
        # A sum that overflowed proves nothing, and infinity times 0 is NaN.
        store(index.bounds, (row, slot), or_else(minimum(sums * kept, np.float32(EMPTY / 2)) + sums * 0, 0.0) - lost)
    for slot in range(status.span, -(-status.span // LANES) * LANES):
        index.bounds[row, slot] = EMPTY
    index.query_norms[row] = 0
