"""Changes to the vectors of a codebook. The caller brings the index up to date afterwards."""

import numpy as np

from voronoid.kernels.arrays import Doubles, Longs
from voronoid.kernels.codebook import Codebook
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import inline
from voronoid.kernels.simd import (
    Vector,
    lanes_at_most,
    load,
    maximum,
    minimum,
    narrow,
    or_else,
    splat,
    starts,
    store,
    total,
    widen,
)

_LARGEST = float(np.finfo(np.float32).max)
_ALL_LANES = 2**LANES - 1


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
def can_drag(book: Codebook, points: Doubles, row: int) -> bool:
    """Take a row in hand for `drag`, which cannot cope with a missing component, or with one that might overflow."""
    tame = _ALL_LANES
    for j in starts(points.shape[1]):
        values = narrow(load(points, (row, j)))
        store(book.lookup.point, (0, j), values)
        tame &= lanes_at_most(values * values, _LARGEST)
    return bool(tame == _ALL_LANES)


@inline
def drag(book: Codebook, slots: Longs, shares: Doubles, steps: int, rate: float, unit: bool) -> None:
    """`move` for the many units of a map that one row pulls. It works in float32, at a fraction of the cost."""
    point, squared_lengths = book.lookup.point, book.lookup.listed_bounds  # both are scratch
    for step in range(steps):
        slot, pull, squares = slots[step], np.float32(rate * shares[step]), splat(np.float32(0))
        for j in starts(point.shape[1]):
            weights = load(book.vectors, (slot, j))
            weights += (load(point, (0, j)) - weights) * pull
            store(book.vectors, (slot, j), weights)
            if unit:
                squares += weights * weights
        if unit:
            squared_lengths[step] = total(squares)
    for step in range(steps if unit else 0):
        slot, squared = slots[step], squared_lengths[step]
        factor = np.float32(1) / np.sqrt(squared)
        for j in starts(point.shape[1]):
            # Halfway to its exact opposite, a unit has no direction but the row's.
            values = load(book.vectors, (slot, j)) * factor if squared > 1e-30 else load(point, (0, j))
            store(book.vectors, (slot, j), values)
