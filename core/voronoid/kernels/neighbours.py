"""Exact searches for the rules that need more than the best two. They read the bounds of the block in hand."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Longs, Records
from voronoid.kernels.codebook import NONE, Codebook, distance
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.search import LAST_KEY, beats, keep_lowest
from voronoid.kernels.simd import count_at_most, load, replace, smallest, splat, starts

NEIGHBOURS = 12


class Neighbours(NamedTuple):
    """Nearest first; NONE and infinity where there is none."""

    slots: Longs
    distances: Doubles


def new_neighbours() -> Neighbours:
    return Neighbours(np.full(NEIGHBOURS, NONE, np.int64), np.full(NEIGHBOURS, np.inf))


@inline
def _admit(book: Codebook, near: Neighbours, slot: int, points: Doubles, row: int) -> None:
    book.lookup.bounds[row, slot] = np.nan  # passes no comparison, so the slot is not visited again
    gap, rank = distance(book, slot, points, row), NEIGHBOURS
    while rank > 0 and beats(book, slot, gap, near.slots[rank - 1], near.distances[rank - 1]):
        rank -= 1
        if rank + 1 < NEIGHBOURS:
            near.slots[rank + 1], near.distances[rank + 1] = near.slots[rank], near.distances[rank]
    if rank < NEIGHBOURS:
        near.slots[rank], near.distances[rank] = slot, gap


@inline
def find_neighbours(book: Codebook, near: Neighbours, points: Doubles, row: int) -> None:
    """This uses up the row's bounds, so it is the last search for that row."""
    status, bounds = book.status[0], book.lookup.bounds
    for rank in range(NEIGHBOURS):
        near.slots[rank], near.distances[rank] = NONE, np.inf
    lowest = second = splat(np.int32(LAST_KEY))
    for start in starts(status.span):
        lowest, second = keep_lowest(lowest, second, load(bounds, (row, start)), start, status.slot_mask)
    for _ in range(min(NEIGHBOURS, status.span)):
        key = smallest(lowest)
        second = replace(second, key, LAST_KEY)
        lowest = replace(lowest, key, second)
        if book.ids[key & status.slot_mask] != NONE:
            _admit(book, near, key & status.slot_mask, points, row)
    for start in starts(status.span):
        limit = np.float32(near.distances[NEIGHBOURS - 1] * status.gain)
        if count_at_most(load(bounds, (row, start)), limit):
            for slot in range(start, start + LANES):
                if bounds[row, slot] <= limit and book.ids[slot] != NONE:
                    _admit(book, near, slot, points, row)


@inner
def nearest_by_label(
    book: Codebook, neurons: Records, points: Doubles, row: int, label: int, same: bool
) -> tuple[int, float]:
    """The nearest slot that has the label or, without `same`, another one; and its squared distance."""
    status, bounds = book.status[0], book.lookup.bounds
    best, lowest = NONE, np.inf
    for slot in range(status.span):
        if bounds[row, slot] < lowest and (neurons[slot].label == label) == same and book.ids[slot] != NONE:
            best, lowest = slot, bounds[row, slot]
    if best == NONE:
        return NONE, np.inf
    least = distance(book, best, points, row)
    for slot in range(status.span):
        possible = bounds[row, slot] <= np.float32(least * status.gain)
        if possible and (neurons[slot].label == label) == same and book.ids[slot] != NONE:
            gap = distance(book, slot, points, row)
            if beats(book, slot, gap, best, least):
                best, least = slot, gap
    return best, least
