"""Exact searches for the rules that need more than the best two. They read the bounds of the block in hand."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Longs, Records
from voronoid.kernels.codebook import NONE, Codebook, distance
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.keys import LAST_KEY
from voronoid.kernels.search import Nearest, beats, limit_of, lowest_keys, short_list
from voronoid.kernels.simd import replace, smallest

NEIGHBOURS = 12


class Neighbours(NamedTuple):
    """Nearest first; NONE and infinity where there is none."""

    slots: Longs
    distances: Doubles


def new_neighbours() -> Neighbours:
    return Neighbours(np.full(NEIGHBOURS, NONE, np.int64), np.full(NEIGHBOURS, np.inf))


@inline
def _admit(book: Codebook, near: Neighbours, slot: int, points: Doubles, row: int) -> None:
    gap, rank = distance(book, slot, points, row), NEIGHBOURS
    while rank > 0 and beats(book, slot, gap, near.slots[rank - 1], near.distances[rank - 1]):
        rank -= 1
        if rank + 1 < NEIGHBOURS:
            near.slots[rank + 1], near.distances[rank + 1] = near.slots[rank], near.distances[rank]
    if rank < NEIGHBOURS:
        near.slots[rank], near.distances[rank] = slot, gap


@inner
def find_neighbours(book: Codebook, near: Neighbours, points: Doubles, row: int) -> Nearest:
    """This uses up the row's bounds, so it is the only search for that row."""
    status, index = book.status[0], book.lookup
    for rank in range(NEIGHBOURS):
        near.slots[rank], near.distances[rank] = NONE, np.inf
    lowest, second = lowest_keys(book, row)
    for _ in range(min(NEIGHBOURS, status.span)):
        key = smallest(lowest)
        second = replace(second, key, LAST_KEY)
        lowest = replace(lowest, key, second)
        place = key & status.place_mask
        index.bounds[row, place] = np.nan  # passes no comparison, so the slot is not listed
        if book.ids[index.order[place]] != NONE:
            _admit(book, near, index.order[place], points, row)
    for at in range(short_list(book, near.distances[NEIGHBOURS - 1], (NONE, NONE), points, row)):
        if index.listed_bounds[at] <= limit_of(book, near.distances[NEIGHBOURS - 1]):
            _admit(book, near, index.listed[at], points, row)
    return Nearest(near.slots[0], near.distances[0], near.slots[1], near.distances[1])


@inner
def nearest_by_label(
    book: Codebook, neurons: Records, points: Doubles, row: int, label: int, same: bool
) -> tuple[int, float]:
    """The nearest slot that has the label or, without `same`, another one; and its squared distance.

    This needs a bound for every slot, so the book's depth must be 0.
    """
    status, bounds = book.status[0], book.lookup.bounds
    best, lowest = NONE, np.inf
    for slot in range(status.span):
        if bounds[row, slot] < lowest and (neurons[slot].label == label) == same and book.ids[slot] != NONE:
            best, lowest = slot, bounds[row, slot]
    if best == NONE:
        return NONE, np.inf
    least = distance(book, best, points, row)
    for slot in range(status.span):
        possible = bounds[row, slot] <= limit_of(book, least)
        if possible and (neurons[slot].label == label) == same and book.ids[slot] != NONE:
            gap = distance(book, slot, points, row)
            if beats(book, slot, gap, best, least):
                best, least = slot, gap
    return best, least
