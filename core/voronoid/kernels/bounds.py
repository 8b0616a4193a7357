"""Lower bounds on the squared distances from a block of points to every slot, at matrix speed.

With z and v a point and a vector in the index's frame, |z - v|^2 = |z|^2 + |v|^2 - 2 z.v. Evaluated in float32, in
any order, that is off by at most (2 dim + 9) 2^-24 (|z|^2 + |v|^2), since 2 |z| |v| <= |z|^2 + |v|^2. Taking a
little more than that share off each squared length makes the result a lower bound.
"""

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.codebook import MAX_BLOCK, NONE, Codebook, Index
from voronoid.kernels.cpu import LANES, PANEL, TILE_ROWS
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.simd import Vector, load, maximum, minimum, multiply_add, narrow, splat, store, total, widen
from voronoid.kernels.tile import add_products, start_tile, store_tile

_REACH = 1e15  # coordinates are clamped here: no sum overflows, and clamping only shortens distances
_UNDERFLOW = 1e-30  # more than all that can be lost to underflow
_EMPTY = 1e37  # the bound of an empty slot, above every real one
_SPARE = MAX_BLOCK
_WASTE_PER_SLOT = 32  # several times the cost of a rebuild, so that rebuilding in vain adds little
_CACHED_WEIGHTS = 48 * 1024


@inline
def block_rows(book: Codebook) -> int:
    """Rows to bound at once while learning. A longer block reads the panels less often, but each move costs more."""
    return TILE_ROWS if book.status[0].span * len(book.metric) <= _CACHED_WEIGHTS else MAX_BLOCK


@inline
def _in_frame(index: Index, values: Vector, j: int) -> Vector:
    shifted = (values - load(index.centre, j)) * load(index.stretch, j)
    return maximum(minimum(narrow(shifted), _REACH), -_REACH)


@inline
def _lowered(index: Index, squares: Vector) -> float:
    # Three times the width covers the products above and the float32 sum of the squares themselves.
    return total(squares) * np.float32(1 - (3 * len(index.centre) + 16) * 2.0**-24) - np.float32(_UNDERFLOW)


@inline
def index_slot(book: Codebook, slot: int) -> None:
    """Bring the index up to date with one slot."""
    index = book.lookup
    squares = splat(np.float32(0))
    for j in range(0, len(index.centre), LANES):
        values = _in_frame(index, widen(load(book.vectors, (slot, j))), j)
        squares = multiply_add(values, values, squares)
        store(index.queries, (_SPARE, j), values * -2)
    index.norms[slot] = _EMPTY if book.ids[slot] == NONE else _lowered(index, squares)
    panel, lane = np.uint64(slot) // np.uint64(PANEL), np.uint64(slot) % np.uint64(PANEL)
    for j in range(index.panels.shape[1]):
        index.panels[panel, j, lane] = index.queries[_SPARE, j]


@inline
def rebound_slot(book: Codebook, slot: int, first_row: int, rows: int) -> None:
    """After a slot has changed: index it, and bound it again for the rest of the block."""
    index = book.lookup
    index_slot(book, slot)
    for row in range(first_row, rows):
        sums = splat(np.float32(0))
        for j in range(0, len(index.centre), LANES):
            sums = multiply_add(load(index.queries, (row, j)), load(index.queries, (_SPARE, j)), sums)
        index.bounds[row, slot] = total(sums) + (index.query_norms[row] + index.norms[slot])


@inner
def _rebuild(book: Codebook, points: Doubles, row: int) -> None:
    status, index = book.status[0], book.lookup
    if status.waste > _WASTE_PER_SLOT * status.span:
        # Bounds are tight near the centre, so move it to where the traffic is.
        for j in range(len(index.centre)):
            index.centre[j] = points[row, j]
        status.gain, status.waste = 1 / status.wasted_at, 0
    for j in range(len(index.centre)):
        index.stretch[j] = np.sqrt(book.metric[j]) * np.sqrt(status.gain)
    for slot in range(-(-status.span // PANEL) * PANEL):
        index_slot(book, slot)
    status.stale = False


@inline
def bound_block(book: Codebook, points: Doubles, first_row: int, rows: int) -> None:
    """Fill `index.bounds` for one row of `points`, or for all of them from row 0."""
    status, index = book.status[0], book.lookup
    if status.stale or status.waste > _WASTE_PER_SLOT * status.span:
        _rebuild(book, points, first_row)
    for row in range(first_row, first_row + rows):
        squares = splat(np.float32(0))
        for j in range(0, len(index.centre), LANES):
            values = _in_frame(index, load(points, (row, j)), j)
            squares = multiply_add(values, values, squares)
            store(index.queries, (row, j), values)
        index.query_norms[row] = _lowered(index, squares)

    dim = index.panels.shape[1]
    for panel in range(-(-status.span // PANEL)):
        slot = panel * PANEL
        if rows == 1:
            line = start_tile(1, index.query_norms, first_row, index.norms, slot)
            for j in range(dim):
                line = add_products(line, index.queries, (first_row, j), index.panels, (panel, j, 0))
            store_tile(line, index.bounds, (first_row, slot))
            continue
        for row in range(0, rows, TILE_ROWS):
            tile = start_tile(TILE_ROWS, index.query_norms, row, index.norms, slot)
            for j in range(dim):
                tile = add_products(tile, index.queries, (row, j), index.panels, (panel, j, 0))
            store_tile(tile, index.bounds, (row, slot))
