"""Lower bounds on the squared distances from a block of points to every slot, at matrix speed.

With z and v a point and a vector in the index's frame, |z - v|^2 = |z|^2 + |v|^2 - 2 z.v. The dot product is taken
in integers, with each vector scaled to a length of STEPS and rounded. That moves it by at most a share
e = sqrt(dim) / (2 STEPS) of its length, so by Cauchy-Schwarz 2 z.v is off by at most
2 (2 e + e^2) |z| |v| <= (2 e + e^2) (|z|^2 + |v|^2), and no sum leaves int32. Taking that share off each squared
length, and a little more for the float32 steps, makes the result a lower bound.
"""

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.codebook import MAX_BLOCK, NONE, Codebook, Index
from voronoid.kernels.cpu import PANEL, TILE_ROWS
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.products import REACH, ROUNDER, multiply
from voronoid.kernels.simd import (
    Vector,
    bits_of,
    load,
    low_half,
    maximum,
    minimum,
    multiply_add,
    narrow,
    splat,
    starts,
    store,
    to_float,
    total,
    widen,
)
from voronoid.kernels.tile import add_pairs

STEPS = 32_700

UNDERFLOW = 1e-24  # more than all that can be lost to underflow
EMPTY = 1e37  # the bound of an empty slot, above every real one
UNBOUNDED = -1e35  # the squared length given to a point with missing components, so that no slot is ruled out
_SPARE = MAX_BLOCK
_WASTE_PER_SLOT = 32  # several times the cost of a rebuild, so that rebuilding in vain adds little
_CACHED_WEIGHTS = 128 * 1024


@inline
def block_rows(book: Codebook) -> int:
    """Rows to bound at once. A longer block reads the panels less often, but each move within it costs more."""
    return TILE_ROWS if book.status[0].span * len(book.metric) <= _CACHED_WEIGHTS else MAX_BLOCK


@inline
def is_behind(book: Codebook) -> bool:
    """Whether the index lacks some slots, so that the block in hand cannot go on."""
    return book.status[0].indexed < book.status[0].span


@inline
def _frame(index: Index, values: Vector, row: int, j: int, squares: Vector) -> Vector:
    shifted = narrow((values - load(index.centre, j)) * load(index.stretch, j))
    reach = splat(np.float32(REACH))
    shifted = maximum(reach * -1, minimum(reach, shifted))  # this only shortens distances; NaN stays
    store(index.framed, (row, j), shifted)
    return multiply_add(shifted, shifted, squares)


@inline
def _round(book: Codebook, row: int, squared_length: float) -> tuple[float, float]:
    """Turn a framed row into integers. Return its lowered squared length, and the length of one step."""
    index = book.lookup
    padded = squared_length + np.float32(UNDERFLOW)
    length = np.sqrt(padded)
    factor, rounder = splat(length * (np.float32(STEPS) / padded)), splat(np.float32(ROUNDER))
    for j in starts(len(index.centre)):
        store(index.steps, (row, j), low_half(bits_of(multiply_add(load(index.framed, (row, j)), factor, rounder))))
    return squared_length * book.status[0].kept_share - np.float32(UNDERFLOW), length * np.float32(1 / STEPS)


@inline
def index_slot(book: Codebook, slot: int) -> None:
    """Bring the index up to date with one slot."""
    index = book.lookup
    squares = splat(np.float32(0))
    for j in starts(len(index.centre)):
        squares = _frame(index, widen(load(book.vectors, (slot, j))), _SPARE, j, squares)
    norm, step = _round(book, _SPARE, total(squares))
    index.norms[slot] = EMPTY if book.ids[slot] == NONE else norm
    index.scales[slot] = np.float32(-2) * step
    panel, lane = np.uint64(slot) // np.uint64(PANEL), np.uint64(slot) % np.uint64(PANEL)
    for pair in range(index.panels.shape[1]):
        index.panels[panel, pair, lane] = index.pairs[_SPARE, pair]


@inline
def rebound_slot(book: Codebook, slot: int, first_row: int, rows: int) -> None:
    """After a slot has changed: index it, and take its products with the rest of the block again."""
    index = book.lookup
    index_slot(book, slot)
    for row in range(first_row, rows):
        sums = splat(np.int32(0))
        for pair in starts(index.pairs.shape[1]):
            sums = add_pairs(sums, load(index.pairs, (row, pair)), load(index.pairs, (_SPARE, pair)))
        product = np.float32(total(sums)) * index.scales[slot]
        index.bounds[row, slot] = product * index.query_scales[row] + (index.norms[slot] + index.query_norms[row])


@inline
def settle_bounds(index: Index, row: int, slot: int) -> Vector:
    """Turn the products that `multiply_block` left for LANES slots into bounds, in place, and return those."""
    products = to_float(load(index.products, (row, slot))) * load(index.scales, slot)
    bounds = multiply_add(products, splat(index.query_scales[row]), load(index.norms, slot) + index.query_norms[row])
    store(index.bounds, (row, slot), bounds)
    return bounds


@inner
def _update_index(book: Codebook, points: Doubles, row: int) -> None:
    status, index = book.status[0], book.lookup
    if status.waste > _WASTE_PER_SLOT * status.span:
        # Bounds are tight near the centre, so move it to where the traffic is.
        for j in range(len(index.centre)):
            if not np.isnan(points[row, j]):
                index.centre[j] = points[row, j]
        status.gain, status.waste, status.indexed = 1 / status.wasted_at, 0, 0
    for j in range(len(index.centre)):
        index.stretch[j] = np.sqrt(book.metric[j]) * np.sqrt(status.gain)
    status.kept_share = 1 - 1.01 * np.sqrt(status.dim) / STEPS - (len(index.centre) + 32) * 2.0**-24
    first, status.indexed = status.indexed, -(-status.span // PANEL) * PANEL
    for slot in range(first, status.indexed):
        index_slot(book, slot)


@inline
def multiply_block(book: Codebook, points: Doubles, first_row: int, rows: int) -> None:
    """Fill `products` for one row of `points`, or for several from row 0."""
    status, index = book.status[0], book.lookup
    if is_behind(book) or status.waste > _WASTE_PER_SLOT * status.span:
        _update_index(book, points, first_row)
    for row in range(first_row, first_row + rows):
        squares = splat(np.float32(0))
        for j in starts(len(index.centre)):
            squares = _frame(index, load(points, (row, j)), row, j, squares)
        index.query_norms[row] = total(squares)
    for row in range(first_row, first_row + rows):  # a loop of its own, so that the square roots overlap
        index.query_norms[row], index.query_scales[row] = _round(book, row, index.query_norms[row])
        if np.isnan(index.query_norms[row]):
            index.query_norms[row], index.query_scales[row] = UNBOUNDED, 0.0
    multiply(index.pairs, index.panels, index.products, status.indexed // PANEL, first_row, rows)
