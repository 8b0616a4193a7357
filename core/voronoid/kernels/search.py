"""The exact search: bounds only shorten the list, and `distance` decides."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.bounds import UNBOUNDED, multiply_block, settle_bounds
from voronoid.kernels.codebook import NONE, Codebook, distance
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.simd import (
    Vector,
    bits_of,
    count_at_most,
    lane_numbers,
    load,
    maximum,
    minimum,
    replace,
    smallest,
    splat,
    starts,
)
from voronoid.kernels.sweep import sweep

LAST_KEY = np.iinfo(np.int32).max


class Nearest(NamedTuple):
    """The two nearest slots and their squared distances; NONE and infinity where there is none."""

    slot: int
    distance: float
    second_slot: int
    second_distance: float


@inline
def keep_lowest(lowest: Vector, second: Vector, bounds: Vector, slot: int, mask: int) -> tuple[Vector, Vector]:
    """The two lowest keys of each lane. A key is a bound with its slot in the low bits, so minima find slots too."""
    keys = bits_of(bounds) & ~mask | (lane_numbers() | slot)
    return minimum(lowest, keys), minimum(second, maximum(lowest, keys))


@inline
def begin_block(book: Codebook, points: Doubles, first_row: int, rows: int) -> None:
    """Prepare `nearest` for one row of `points` or for several from row 0.

    Each row's best two are guessed here, ahead of the moves within the block, so that no row waits for the last.
    """
    multiply_block(book, points, first_row, rows)
    index, slots, mask = book.lookup, book.status[0].indexed, book.status[0].slot_mask
    for row in range(first_row, first_row + rows):
        lowest = second = splat(np.int32(LAST_KEY))
        for slot in starts(max(slots, 1)):
            lowest, second = keep_lowest(lowest, second, settle_bounds(index, row, slot), slot, mask)
        _guess(book, row, lowest, second)


@inline
def begin_row(book: Codebook, points: Doubles, row: int, unit: bool) -> None:
    """Like `begin_block`, without the index."""
    sweep(book, points, row, unit)
    lowest = second = splat(np.int32(LAST_KEY))
    for slot in starts(max(book.status[0].span, 1)):
        bounds = load(book.lookup.bounds, (row, slot))
        lowest, second = keep_lowest(lowest, second, bounds, slot, book.status[0].slot_mask)
    _guess(book, row, lowest, second)


@inline
def _guess(book: Codebook, row: int, lowest: Vector, second: Vector) -> None:
    best, mask = smallest(lowest), book.status[0].slot_mask
    book.lookup.guesses[row, 0] = best & mask
    book.lookup.guesses[row, 1] = smallest(replace(lowest, best, second)) & mask


@inline
def beats(book: Codebook, slot: int, gap: float, rival: int, rival_gap: float) -> bool:
    return gap < rival_gap or (gap == rival_gap and rival != NONE and book.ids[slot] < book.ids[rival])


@inline
def _admit(book: Codebook, best: Nearest, slot: int, points: Doubles, row: int) -> Nearest:
    gap = distance(book, slot, points, row)
    if beats(book, slot, gap, best.slot, best.distance):
        return Nearest(slot, gap, best.slot, best.distance)
    if beats(book, slot, gap, best.second_slot, best.second_distance):
        return Nearest(best.slot, best.distance, slot, gap)
    return best


@inner
def _check_the_rest(book: Codebook, guess: Nearest, points: Doubles, row: int) -> Nearest:
    """Give the exact distance to every other slot that its bound does not rule out."""
    status, best = book.status[0], guess
    for start in starts(status.span):
        limit = np.float32(best.second_distance * status.gain)
        if count_at_most(load(book.lookup.bounds, (row, start)), limit) == 0:
            continue
        for slot in range(start, start + LANES):
            is_guess = slot == guess.slot or slot == guess.second_slot
            if book.lookup.bounds[row, slot] <= limit and book.ids[slot] != NONE and not is_guess:
                best = _admit(book, best, slot, points, row)
                if 0 < best.second_distance < np.inf and book.lookup.query_norms[row] > UNBOUNDED / 2:
                    status.waste += 1
                    status.wasted_at = best.second_distance
    return best


@inline
def _count_within(book: Codebook, row: int, gap: float) -> int:
    """How many slots the bounds allow to be `gap` away or nearer."""
    limit, count = np.float32(gap * book.status[0].gain), 0
    for slot in starts(book.status[0].span):
        count += count_at_most(load(book.lookup.bounds, (row, slot)), limit)
    return count


@inline
def nearest(book: Codebook, points: Doubles, row: int) -> Nearest:
    """The true two nearest slots to a row of the block. Ties go to the lowest id."""
    best = Nearest(NONE, np.inf, NONE, np.inf)
    for guess in range(2):
        slot = book.lookup.guesses[row, guess]
        if book.ids[slot] != NONE:
            best = _admit(book, best, slot, points, row)
    return best if _count_within(book, row, best.second_distance) == 2 else _check_the_rest(book, best, points, row)
