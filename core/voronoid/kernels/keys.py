"""A key is a bound with its place in the low bits, so that minima find places too."""

import numpy as np

from voronoid.kernels.codebook import Codebook
from voronoid.kernels.jit import inline
from voronoid.kernels.simd import Vector, bits_of, exchange, first_lane, maximum, minimum, splat

LAST_KEY = np.iinfo(np.int32).max

Lowest = tuple[Vector, Vector]
"""The lowest key of each lane, and the second lowest."""


@inline
def no_keys() -> Lowest:
    return splat(np.int32(LAST_KEY)), splat(np.int32(LAST_KEY))


@inline
def keep_lowest(kept: Lowest, bounds: Vector, places: Vector, mask: int) -> Lowest:
    keys = bits_of(bounds) & ~mask | places
    return minimum(kept[0], keys), minimum(kept[1], maximum(kept[0], keys))


@inline
def _merge(a1: Vector, a2: Vector, a3: Vector, b1: Vector, b2: Vector, b3: Vector) -> tuple[Vector, Vector, Vector]:
    """The lowest three of two sorted threes."""
    third = minimum(minimum(a3, b3), minimum(maximum(a1, b2), maximum(a2, b1)))
    return minimum(a1, b1), minimum(maximum(a1, b1), minimum(a2, b2)), third


@inline
def guess(book: Codebook, row: int, kept: Lowest) -> None:
    """Note the row's two lowest bounds, and a floor under all others. That is low if the two share a lane."""
    query, mask, order, (a, b) = book.lookup.queries[row], book.status[0].place_mask, book.lookup.order, kept
    a, b, c = _merge(a, b, b, exchange(a, 8), exchange(b, 8), exchange(b, 8))
    a, b, c = _merge(a, b, c, exchange(a, 4), exchange(b, 4), exchange(c, 4))
    a, b, c = _merge(a, b, c, exchange(a, 2), exchange(b, 2), exchange(c, 2))
    a, b, c = _merge(a, b, c, exchange(a, 1), exchange(b, 1), exchange(c, 1))
    query.guess, query.second_guess = order[first_lane(a) & mask], order[first_lane(b) & mask]
    floor = np.int32(first_lane(c) & ~mask).view(np.float32)
    query.floor = floor if floor > 0 else -np.inf  # negative keys are out of order
