"""Chooses the way to the bounds, from the shape and from what each has cost, and keeps the index fit for it.

Costs are counted in int16 products. They need only be roughly right, since no answer depends on the way.
"""

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.bounds import index_slot, kept_share, rebound_slot
from voronoid.kernels.codebook import COARSE, FINE, MAX_BLOCK, MOST_PROJECTED_DIM, NONE, PROJECTED, SWEPT, Codebook
from voronoid.kernels.cpu import PANEL, TARGET, TILE_ROWS
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.projection import sort_slot, sort_slots, widest_axis
from voronoid.kernels.rough import shorten_stretch

_HAS_BYTES = TARGET.byte_instruction is not None
_COARSE_SETTLING, _COARSE_ROW = 32, 48 * 1024  # in features and in weights: what int8 must save before it gains
_LEAST_PROJECTED_SLOTS = 256
_CACHED_WEIGHTS, _CACHED_BOUNDS = 128 * 1024, 4096

_PATIENCE = 64  # rows; what they cost under FINE is the most that another way may owe
_REST = 32_768  # rows; next to these, trying a way again costs about 1%
_WASTE_PER_SLOT = 32  # several times the cost of a rebuild, so that rebuilding in vain adds little
_SETTLING, _INDEXING = 14, 1500  # what a slot costs under FINE: in each search beside its products; at each change


@inline
def block_rows(book: Codebook, learning: bool) -> int:
    """Rows to bound at once. A longer block reads the panels less often, but each move within it costs more."""
    span = book.status[0].span
    is_long = span * len(book.metric) > _CACHED_WEIGHTS or (not learning and span * MAX_BLOCK <= _CACHED_BOUNDS)
    return MAX_BLOCK if is_long else TILE_ROWS


@inline
def is_behind(book: Codebook) -> bool:
    """Whether the index lacks some slots, so that the block in hand cannot go on."""
    return book.status[0].indexed < book.status[0].span


@inline
def _fine_cost(book: Codebook) -> int:
    return int(book.status[0].span * (book.status[0].dim + _SETTLING))


@inline
def charge_projection(book: Codebook) -> None:
    status = book.status[0]
    status.debt += 4000 + (status.last - status.first) * (7 * status.dim + 40) - _fine_cost(book)


@inline
def charge_list(book: Codebook, count: int, gap: float) -> None:
    """So many slots were not ruled out by their bounds, at a squared distance of `gap`."""
    status = book.status[0]
    if status.way == COARSE:
        status.debt += count * (5 * status.dim + 500)
    elif count and 0 < gap < np.inf:
        status.waste, status.wasted_at = status.waste + count, gap


@inline
def choose_way(book: Codebook, rows: int, sweeping: bool) -> None:
    """For the next block."""
    status, way = book.status[0], FINE
    if status.debt > _PATIENCE * _fine_cost(book):
        status.debt, status.rest = 0, _REST
    status.debt, status.rest = max(status.debt, 0), max(status.rest - rows, 0)
    saved = status.span * (status.dim - _COARSE_SETTLING)
    if sweeping:
        way = SWEPT
    elif status.rest:
        pass
    elif status.depth and status.dim <= MOST_PROJECTED_DIM and status.span >= _LEAST_PROJECTED_SLOTS:
        way = PROJECTED
    elif _HAS_BYTES and saved >= _COARSE_ROW:
        way = COARSE
        status.debt -= rows * saved * 2 // 5
    if way != status.way:
        status.way, status.indexed = way, 0


@inner
def _stretch(book: Codebook) -> None:
    index = book.lookup
    for j in range(len(index.centre)):
        index.stretch[j] = np.sqrt(book.metric[j]) * np.sqrt(book.status[0].gain)
    shorten_stretch(book)


@inline
def _centre_on_slots(book: Codebook) -> None:
    """The errors of int8 are too large to waste any length on an offset."""
    centre, count = book.lookup.centre, 0
    for j in range(len(centre)):
        centre[j] = 0.0
    for slot in range(book.status[0].span):
        if book.ids[slot] != NONE:
            count += 1
            for j in range(len(centre)):
                centre[j] += book.vectors[slot, j]
    for j in range(len(centre)):
        centre[j] /= max(count, 1)


@inner
def _update_index(book: Codebook, points: Doubles) -> None:
    status, index = book.status[0], book.lookup
    if status.waste > _WASTE_PER_SLOT * status.span:
        # Bounds are tight near the centre, so move it to where the traffic is.
        for j in range(len(index.centre)):
            if not np.isnan(points[0, j]):
                index.centre[j] = points[0, j]
        status.gain, status.waste, status.indexed = 1 / status.wasted_at, 0, 0
    _stretch(book)
    first, status.indexed = status.indexed, -(-status.span // PANEL) * PANEL
    status.kept_share, status.first, status.last = kept_share(book), 0, status.indexed
    while status.place_mask < status.indexed - 1:
        status.place_mask += status.place_mask + 1
    if status.way == COARSE and first == 0:
        _centre_on_slots(book)
    for slot in range(first, status.indexed):
        index.order[slot] = index.places[slot] = slot
        if status.way <= COARSE:
            index_slot(book, slot, status.way == COARSE)
        elif status.way == PROJECTED and first:
            sort_slot(book, slot, slot + 1)
    if status.way == PROJECTED and not first:
        sort_slots(book, widest_axis(book))


@inline
def prepare_index(book: Codebook, points: Doubles) -> None:
    """For a block of points."""
    if is_behind(book) or book.status[0].waste > _WASTE_PER_SLOT * book.status[0].span:
        _update_index(book, points)


@inline
def follow_slot(book: Codebook, slot: int, first_row: int, rows: int) -> None:
    """After a slot has changed, with these rows of the block still to come."""
    status = book.status[0]
    if slot >= status.indexed:
        return
    if status.way == PROJECTED:
        status.debt += sort_slot(book, slot, status.indexed) * (50 * status.dim + 100) - _INDEXING
    else:
        rebound_slot(book, slot, first_row, rows, status.way == COARSE)


@inline
def follow_metric(book: Codebook) -> None:
    """After the metric has changed. Only the panels depend on it."""
    status = book.status[0]
    if status.way <= COARSE:
        status.indexed = 0
    else:
        _stretch(book)
        status.debt -= status.span * _INDEXING
