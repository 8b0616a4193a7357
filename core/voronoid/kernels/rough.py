"""Lower bounds for one row in float32, straight from the vectors. They are tight, and need no panels."""

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.bounds import EMPTY
from voronoid.kernels.codebook import Codebook
from voronoid.kernels.jit import inline
from voronoid.kernels.rounding import UNDERFLOW
from voronoid.kernels.simd import (
    Vector,
    add_fours,
    add_neighbours,
    load,
    minimum,
    multiply_add,
    narrow,
    or_else,
    splat,
    starts,
    store,
)

Allowance = tuple[np.float32, np.float32]
"""The share of a sum that is sure, and what comes off it besides."""

POINT, STRETCH = 0, 1  # the rows of the index's `point`
# A unit point moves by under 1e-7 on its way to float32, and 2 d 1e-7 <= 2e-4 d^2 + 5e-11.
_ROUNDING_SHARE, _ROUNDING_OF_UNIT = 2e-4, 5e-11


@inline
def shorten_stretch(book: Codebook) -> None:
    """Take the index's stretch to float32, where a smaller one only lowers the bounds."""
    status, index, most = book.status[0], book.lookup, 0.0
    for j in range(len(index.stretch)):
        index.short_stretch[j] = min(index.stretch[j], 1e30) if index.stretch[j] > 1e-30 else 0.0
        most = max(most, index.stretch[j])
    status.lost = UNDERFLOW + (_ROUNDING_OF_UNIT * most * most if status.unit else 0.0)


@inline
def take_point(book: Codebook, points: Doubles, row: int) -> Allowance:
    """Make a row the one in hand. Return the allowance for rounding that `lowered` takes."""
    status, index = book.status[0], book.lookup
    for j in starts(points.shape[1]):
        point = narrow(load(points, (row, j)))
        store(index.point, (POINT, j), or_else(point, 0.0))
        store(index.point, (STRETCH, j), or_else(point * 0 + load(index.short_stretch, j), 0.0))
    return np.float32(1 - _ROUNDING_SHARE - (points.shape[1] + 32) * 2.0**-24), status.lost


@inline
def lowered(sums: Vector, allowance: Allowance) -> Vector:
    """A sum that overflowed proves nothing, and infinity times 0 is NaN."""
    kept, lost = allowance
    return or_else(minimum(sums * kept, np.float32(EMPTY / 2)) + sums * 0, 0.0) - lost


@inline
def add_square(point: Vector, values: Vector, stretch: Vector, sums: Vector) -> Vector:
    gap = (point - values) * stretch
    return multiply_add(gap, gap, sums)


@inline
def _four_slots(book: Codebook, first: int, second: int, third: int, fourth: int) -> Vector:
    """Every four lanes hold a partial sum for each."""
    a = b = c = d = splat(np.float32(0))
    for j in starts(book.vectors.shape[1]):
        point, stretch = load(book.lookup.point, (POINT, j)), load(book.lookup.point, (STRETCH, j))
        a = add_square(point, load(book.vectors, (first, j)), stretch, a)
        b = add_square(point, load(book.vectors, (second, j)), stretch, b)
        c = add_square(point, load(book.vectors, (third, j)), stretch, c)
        d = add_square(point, load(book.vectors, (fourth, j)), stretch, d)
    return add_neighbours(add_neighbours(a, b), add_neighbours(c, d))


@inline
def _eight_slots(book: Codebook, slot: int) -> Vector:
    low = _four_slots(book, slot, slot + 1, slot + 2, slot + 3)
    return add_fours(low, _four_slots(book, slot + 4, slot + 5, slot + 6, slot + 7))


@inline
def sweep(book: Codebook, points: Doubles, row: int) -> None:
    """Fill all the row's bounds. No slot below the span may be empty."""
    status, bounds, allowance = book.status[0], book.lookup.bounds, take_point(book, points, row)
    for slot in starts(status.span):
        sums = add_fours(_eight_slots(book, slot), _eight_slots(book, slot + 8))
        store(bounds, (row, slot), lowered(sums, allowance))
    for slot in range(status.span, status.indexed):
        bounds[row, slot] = EMPTY


@inline
def bound_listed(book: Codebook, count: int, points: Doubles, row: int) -> None:
    """Fill `listed_bounds`. Past `count`, the list holds older slots, which do no harm."""
    listed, allowance = book.lookup.listed, take_point(book, points, row)
    for at in range(0, count, 4):
        sums = _four_slots(book, listed[at], listed[at + 1], listed[at + 2], listed[at + 3])
        sums = add_fours(sums, sums)
        store(book.lookup.listed_bounds, at, lowered(add_fours(sums, sums), allowance))
