"""Friedman's search: slots are kept sorted along one feature, and visited outward from the point, LANES at a time.

Friedman, Baskett and Shustek, An Algorithm for Finding Nearest Neighbors (IEEE Transactions on Computers, 1975).
"""

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.bounds import EMPTY
from voronoid.kernels.codebook import NONE, Codebook
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.keys import Lowest, guess, keep_lowest, no_keys
from voronoid.kernels.rough import POINT, STRETCH, Allowance, add_square, lowered, take_point
from voronoid.kernels.simd import Vector, count_bits, lane_numbers, lanes_at_most, load, or_else, splat, store

_SHORT_OF_EDGE = 0.999  # so that an exact distance is seldom past the edge that its bound was within


@inline
def _coordinate(book: Codebook, slot: int, j: int) -> np.float32:
    """Empty slots go last."""
    return np.float32(np.inf) if book.ids[slot] == NONE else book.vectors[slot, j]


@inner
def widest_axis(book: Codebook) -> int:
    """The feature in which the slots are spread most, in the metric. A few wild ones must not decide, so no squares."""
    status, axis, widest = book.status[0], 0, 0.0
    for j in range(status.dim):
        spread = 0.0
        for slot in range(status.span):
            spread += np.sqrt(abs(np.float64(book.vectors[slot, j]) - book.vectors[(slot * 31 + 7) % status.span, j]))
        if spread**4 * book.metric[j] > widest:
            axis, widest = j, spread**4 * book.metric[j]
    return axis


@inline
def _settle(book: Codebook, slot: int, place: int) -> None:
    book.lookup.order[place], book.lookup.places[slot] = slot, place
    for j in range(book.status[0].dim):
        book.lookup.columns[j, place] = _coordinate(book, slot, j)


@inline
def _shift(book: Codebook, source: int, place: int) -> None:
    """From the columns, since the slot itself may have changed and still wait for its own turn."""
    index = book.lookup
    index.order[place] = index.order[source]
    index.places[index.order[place]] = place
    for j in range(book.status[0].dim):
        index.columns[j, place] = index.columns[j, source]


@inner
def sort_slots(book: Codebook, axis: int) -> None:
    """Shell's sort, since kernels have no memory to spare."""
    status, order, columns = book.status[0], book.lookup.order, book.lookup.columns
    status.axis, step = axis, status.indexed
    for place in range(status.indexed):
        columns[axis, place] = _coordinate(book, order[place], axis)
    while step > 1:
        step = step * 4 // 9 | 1
        for start in range(step, status.indexed):
            place, slot, value = start, order[start], columns[axis, start]
            while place >= step and columns[axis, place - step] > value:
                order[place], columns[axis, place] = order[place - step], columns[axis, place - step]
                place -= step
            order[place], columns[axis, place] = slot, value
    for place in range(status.indexed):
        _settle(book, order[place], place)


@inner
def sort_slot(book: Codebook, slot: int, end: int) -> int:
    """Take a slot that has changed to its place among the first `end`. Return how many others had to move."""
    index, axis = book.lookup, book.status[0].axis
    place = start = index.places[slot]
    value = _coordinate(book, slot, axis)
    while place > 0 and index.columns[axis, place - 1] > value:
        _shift(book, place - 1, place)
        place -= 1
    while place + 1 < end and index.columns[axis, place + 1] < value:
        _shift(book, place + 1, place)
        place += 1
    _settle(book, slot, place)
    return abs(place - start)


@inline
def _edge(book: Codebook, place: int, points: Doubles, row: int) -> float:
    """The axis' term of the exact distance to a place. No place further out is nearer; NaN if the value is missing."""
    status = book.status[0]
    gap = points[row, status.axis] - np.float64(book.lookup.columns[status.axis, place])
    return gap * gap * book.metric[status.axis]


@inline
def _visit(book: Codebook, row: int, place: int, allowance: Allowance) -> Vector:
    index, sums = book.lookup, splat(np.float32(0))
    for j in range(book.status[0].dim):
        point, stretch = splat(index.point[POINT, j]), splat(index.point[STRETCH, j])
        sums = add_square(point, load(index.columns, (j, place)), stretch, sums)
    # An empty place is at infinity, which `lowered` would take for an overflow and so put nearest of all.
    bounds = lowered(sums, allowance) + or_else(load(index.columns, (0, place)) * 0, EMPTY)
    store(index.bounds, (row, place), bounds)
    return bounds


@inline
def _home(book: Codebook, value: float) -> int:
    """The last multiple of LANES whose place is not past `value`, or else 0."""
    status, group = book.status[0], 0
    left = status.indexed // LANES
    while left > 1:
        half = left >> 1
        group += half * (book.lookup.columns[status.axis, (group + half) * LANES] <= value)
        left -= half
    return group * LANES


@inline
def _rules_out(book: Codebook, kept: Lowest, edge: float) -> bool:
    """Whether enough bounds lie within an edge."""
    limit = np.float32(min(edge * book.status[0].gain * _SHORT_OF_EDGE, 1e38)).view(np.int32)
    within = lanes_at_most(kept[0], limit) << LANES | lanes_at_most(kept[1], limit)
    return bool(edge > 0 and count_bits(within) >= book.status[0].depth)


@inner
def project(book: Codebook, points: Doubles, row: int) -> None:
    """Bound the places that seem to hold the nearest slots. `reach` makes sure."""
    status, allowance = book.status[0], take_point(book, points, row)
    first = _home(book, points[row, status.axis])
    last, mask, below, above = first + LANES, status.place_mask, np.inf, np.inf
    kept = keep_lowest(no_keys(), _visit(book, row, first, allowance), lane_numbers() | first, mask)
    down = up = True
    while down or up:
        if down:
            below = _edge(book, first - 1, points, row) if first else np.inf
            down = first > 0 and not _rules_out(book, kept, below)
        if down:
            first -= LANES
            kept = keep_lowest(kept, _visit(book, row, first, allowance), lane_numbers() | first, mask)
        if up:
            above = _edge(book, last, points, row) if last < status.indexed else np.inf
            up = last < status.indexed and not _rules_out(book, kept, above)
        if up:
            kept = keep_lowest(kept, _visit(book, row, last, allowance), lane_numbers() | last, mask)
            last += LANES
    status.first, status.last = first, last
    guess(book, row, kept)
    query = book.lookup.queries[row]
    query.floor = min(query.floor, min(below, above) * status.gain * (1 - 2.0**-20))


@inline
def reach(book: Codebook, gap: float, points: Doubles, row: int) -> None:
    """Bound every further place that could be `gap` away or nearer."""
    status, allowance = book.status[0], take_point(book, points, row)
    while status.first > 0 and not _edge(book, status.first - 1, points, row) > gap:
        status.first -= LANES
        _visit(book, row, status.first, allowance)
    while status.last < status.indexed and not _edge(book, status.last, points, row) > gap:
        _visit(book, row, status.last, allowance)
        status.last += LANES
