"""A key is a bound with its place in the low bits, so that minima find places too."""

import numpy as np

from voronoid.kernels.codebook import Codebook
from voronoid.kernels.jit import inline
from voronoid.kernels.simd import Vector, bits_of, maximum, minimum, replace, smallest, splat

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
def guess(book: Codebook, row: int, kept: Lowest) -> None:
    """Note the row's two lowest bounds, and a floor under all others. That is low if the two share a lane."""
    query, mask, (lowest, second) = book.lookup.queries[row], book.status[0].place_mask, kept
    best = smallest(lowest)
    lowest = replace(lowest, best, second)
    runner_up = smallest(lowest)
    query.guess, query.second_guess = book.lookup.order[best & mask], book.lookup.order[runner_up & mask]
    floor = np.int32(smallest(replace(lowest, runner_up, second)) & ~mask).view(np.float32)
    query.floor = floor if floor > 0 else -np.inf  # negative keys are out of order
