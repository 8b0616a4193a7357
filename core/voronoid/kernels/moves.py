"""Changes to the vectors of a codebook. The caller brings the index up to date afterwards."""

import numpy as np

from voronoid.kernels.arrays import Doubles, Longs
from voronoid.kernels.codebook import Codebook
from voronoid.kernels.jit import inline
from voronoid.kernels.simd import Vector, load, maximum, minimum, narrow, or_else, splat, starts, store, total, widen

_LARGEST = float(np.finfo(np.float32).max)


@inline
def place(book: Codebook, slot: int, new_id: int, points: Doubles, row: int) -> None:
    """Put a point in a slot: one used before, or the first that never was."""
    status = book.status[0]
    for j in starts(points.shape[1]):
        store(book.vectors, (slot, j), narrow(load(points, (row, j))))
    book.ids[slot] = new_id
    status.span = max(status.span, slot + 1)


@inline
def correction(weights: Vector, values: Vector, decay: float) -> Vector:
    """x - decay w, or nothing where x is missing."""
    return or_else(values - weights * decay, 0.0)


@inline
def _stepped(book: Codebook, slot: int, points: Doubles, row: int, j: int, rate: float, decay: float) -> Vector:
    weights = widen(load(book.vectors, (slot, j)))
    return weights + correction(weights, load(points, (row, j)), decay) * rate


@inline
def move(book: Codebook, slot: int, points: Doubles, row: int, rate: float, decay: float, unit: bool) -> None:
    """w <- w + rate (x - decay w), then back to length one if `unit`. A negative rate pushes."""
    factor = 1.0
    if unit:
        sums = splat(0.0)
        for j in starts(points.shape[1]):
            values = _stepped(book, slot, points, row, j, rate, decay)
            sums += values * values
        squared = total(sums)
        if squared == 0:  # exactly opposite: there is no direction to take
            return
        factor = np.sqrt(squared) * (1 / squared)  # the root and the division run side by side
    for j in starts(points.shape[1]):
        values = narrow(_stepped(book, slot, points, row, j, rate, decay) * factor)
        store(book.vectors, (slot, j), maximum(minimum(values, _LARGEST), -_LARGEST))


@inline
def drag(
    book: Codebook, slots: Longs, shares: Doubles, steps: int, rate: float, points: Doubles, row: int, unit: bool
) -> None:
    """`move` for the many units of a map that one row pulls. It works in float32, at a third of the cost."""
    halves = book.lookup.framed  # scratch. The difference of two halves cannot overflow.
    for j in starts(points.shape[1]):
        store(halves, (0, j), narrow(load(points, (row, j))) * 0.5)
    for step in range(steps):
        slot, pull = slots[step], np.float32(rate * shares[step])
        for j in starts(points.shape[1]):
            weights = load(book.vectors, (slot, j))
            half_step = or_else(load(halves, (0, j)) - weights * 0.5, 0.0) * pull
            store(book.vectors, (slot, j), maximum(minimum(weights + (half_step + half_step), _LARGEST), -_LARGEST))
    for step in range(steps if unit else 0):
        _make_unit(book, slots[step], points, row)


@inline
def _make_unit(book: Codebook, slot: int, points: Doubles, row: int) -> None:
    squares = splat(np.float32(0))
    for j in starts(points.shape[1]):
        squares += load(book.vectors, (slot, j)) * load(book.vectors, (slot, j))
    squared = total(squares)
    factor = np.float32(1) / np.sqrt(squared)
    for j in starts(points.shape[1]):
        if squared > 1e-30:
            store(book.vectors, (slot, j), load(book.vectors, (slot, j)) * factor)
        else:  # halfway to its exact opposite, it has no direction but the row's
            store(book.vectors, (slot, j), or_else(narrow(load(points, (row, j))), 0.0))
