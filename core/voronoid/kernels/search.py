"""The exact search: bounds only shorten the list, and `distance` decides."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.bounds import UNBOUNDED, multiply_block, settle_bounds
from voronoid.kernels.codebook import COARSE, NONE, PROJECTED, Codebook, distance
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.keys import Lowest, guess, keep_lowest, no_keys
from voronoid.kernels.projection import project, reach
from voronoid.kernels.rough import bound_listed, sweep
from voronoid.kernels.simd import count_bits, lane_numbers, lanes_at_most, load, starts
from voronoid.kernels.ways import charge_list, charge_projection


class Nearest(NamedTuple):
    """The two nearest slots and their squared distances; NONE and infinity where there is none."""

    slot: int
    distance: float
    second_slot: int
    second_distance: float


@inline
def begin_block(book: Codebook, points: Doubles, first_row: int, rows: int, coarse: bool) -> None:
    """Prepare the searches for one row of `points` or for several from row 0, from the panels.

    Each row's best two are guessed here, ahead of the moves within the block, so that no row waits for the last.
    """
    multiply_block(book, points, first_row, rows, coarse)
    index, slots, mask = book.lookup, book.status[0].indexed, book.status[0].place_mask
    for row in range(first_row, first_row + rows):
        kept, places, query = no_keys(), lane_numbers(), index.queries[row]
        for slot in starts(slots):
            kept = keep_lowest(kept, settle_bounds(index, query, row, slot, coarse), places, mask)
            places += LANES
        guess(book, row, kept)


@inline
def lowest_keys(book: Codebook, row: int) -> Lowest:
    status, kept = book.status[0], no_keys()
    places = lane_numbers() + status.first
    for offset in starts(status.last - status.first):
        kept = keep_lowest(kept, load(book.lookup.bounds, (row, status.first + offset)), places, status.place_mask)
        places += LANES
    return kept


@inline
def begin_row(book: Codebook, points: Doubles, row: int) -> None:
    """Like `begin_block`, for the ways that have no panels."""
    book.lookup.queries[row].norm = 0
    if book.status[0].way == PROJECTED:
        project(book, points, row)
        charge_projection(book)
    else:
        sweep(book, points, row)
        guess(book, row, lowest_keys(book, row))


@inline
def beats(book: Codebook, slot: int, gap: float, rival: int, rival_gap: float) -> bool:
    return gap < rival_gap or (gap == rival_gap and rival != NONE and book.ids[slot] < book.ids[rival])


@inline
def limit_of(book: Codebook, gap: float) -> np.float32:
    """A slot whose bound is above this is further away than `gap`."""
    return np.float32(gap * book.status[0].gain)


@inner
def short_list(book: Codebook, gap: float, known: tuple[int, int], points: Doubles, row: int) -> int:
    """List every slot but two that could be `gap` away or nearer, each with a tighter bound. Return how many."""
    status, index, limit, count = book.status[0], book.lookup, limit_of(book, gap), 0
    if status.way == PROJECTED:
        reach(book, gap, points, row)
    first = status.first
    for offset in starts(status.last - first):
        lanes = lanes_at_most(load(index.bounds, (row, first + offset)), limit)
        while lanes:
            slot = index.order[first + offset + count_bits(~lanes & (lanes - 1))]
            index.listed[count] = slot
            count += (slot != known[0]) & (slot != known[1]) & (book.ids[slot] != NONE)
            lanes &= lanes - 1
    if count:
        bound_listed(book, count, points, row)
    if status.way == COARSE or index.queries[row].norm > UNBOUNDED / 2:
        charge_list(book, count, gap)
    return count


@inline
def _admit(book: Codebook, best: Nearest, slot: int, points: Doubles, row: int) -> Nearest:
    gap = distance(book, slot, points, row)
    if beats(book, slot, gap, best.slot, best.distance):
        return Nearest(slot, gap, best.slot, best.distance)
    if beats(book, slot, gap, best.second_slot, best.second_distance):
        return Nearest(best.slot, best.distance, slot, gap)
    return best


@inner
def _check_the_rest(book: Codebook, best: Nearest, points: Doubles, row: int) -> Nearest:
    for at in range(short_list(book, best.second_distance, (best.slot, best.second_slot), points, row)):
        if book.lookup.listed_bounds[at] <= limit_of(book, best.second_distance):
            best = _admit(book, best, book.lookup.listed[at], points, row)
    return best


@inline
def nearest(book: Codebook, points: Doubles, row: int) -> Nearest:
    """The true two nearest slots to a row of the block. Ties go to the lowest id."""
    query, best = book.lookup.queries[row], Nearest(NONE, np.inf, NONE, np.inf)
    if book.ids[query.guess] != NONE:
        best = Nearest(query.guess, distance(book, query.guess, points, row), NONE, np.inf)
    if book.ids[query.second_guess] != NONE:
        best = _admit(book, best, query.second_guess, points, row)
    return best if query.floor > limit_of(book, best.second_distance) else _check_the_rest(book, best, points, row)
