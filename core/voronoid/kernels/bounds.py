"""Lower bounds on the squared distances from a block of points to every slot, at matrix speed.

With z and v a point and a vector in the index's frame, |z - v|^2 = |z|^2 + |v|^2 - 2 z.v, and the dot product is
taken in integers. If rounding moves them by a and b, then by Cauchy-Schwarz it is off by at most
|a| |v| + (|z| + |a|) |b|.

In int8 (`coarse`), those lengths are measured. In int16, each vector is scaled to a length of STEPS, so it moves by at
most a share e = sqrt(dim) / (2 STEPS) of that, and 2 z.v is off by at most (2 e + e^2) (|z|^2 + |v|^2). That share, and
a little more for the float32 steps, comes off each squared length in either case.
"""

import numpy as np

from voronoid.kernels.arrays import Doubles, Record
from voronoid.kernels.codebook import BYTE_ZERO, MAX_BLOCK, NONE, Codebook, Index
from voronoid.kernels.cpu import PANEL, RUN_WORDS
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.products import multiply, multiply_bytes
from voronoid.kernels.rounding import STEPS, UNDERFLOW, frame, round_to_bytes, round_to_pairs
from voronoid.kernels.simd import Vector, load, multiply_add, splat, starts, store, to_float, total, widen
from voronoid.kernels.tile import add_pairs, add_quads, cancelling_sum

EMPTY = 1e37  # the bound of an empty slot, above every real one
UNBOUNDED = -1e35  # the squared length given to a point with missing components, so that no slot is ruled out
_SPARE, _ZEROS = MAX_BLOCK, MAX_BLOCK + 1  # rows of the index's scratch
_FOUR_ZEROS = int(np.full(4, BYTE_ZERO, np.uint8).view(np.int32)[0])


@inline
def kept_share(book: Codebook) -> float:
    """Of a squared length, after the allowance for rounding."""
    return 1 - 1.01 * np.sqrt(book.status[0].dim) / STEPS - (len(book.metric) + 32) * 2.0**-24


@inline
def _lowered(book: Codebook, squared_length: float) -> float:
    return squared_length * book.status[0].kept_share - np.float32(UNDERFLOW)


@inline
def _words(book: Codebook) -> int:
    """Of four bytes, in a vector."""
    return int(book.status[0].dim + 3) >> 2


@inner
def _index_bytes(book: Codebook, slot: int, squared_length: float) -> None:
    index, words = book.lookup, _words(book)
    panel, lane = np.uint64(slot) // np.uint64(PANEL), np.uint64(slot) % np.uint64(PANEL)
    step, index.errors[slot] = round_to_bytes(index, _SPARE, False)
    index.scales[slot], index.lengths[slot] = np.float32(-2) * step, np.sqrt(squared_length + np.float32(UNDERFLOW))
    for word in range(words):
        index.panels[panel, word, lane] = index.quads[_SPARE, word]
    for first in range(0, words, RUN_WORDS):
        opening = 0
        for word in starts(min(RUN_WORDS, words - first)):
            opening += cancelling_sum(splat(np.int32(_FOUR_ZEROS)), load(index.quads, (_SPARE, first + word)))
        index.panels[panel, words + first // RUN_WORDS, lane] = opening


@inline
def index_slot(book: Codebook, slot: int, coarse: bool) -> None:
    """Bring the panels up to date with one slot."""
    index = book.lookup
    squares = splat(np.float32(0))
    for j in starts(len(index.centre)):
        squares = frame(index, widen(load(book.vectors, (slot, j))), _SPARE, j, squares)
    squared_length = total(squares)
    index.norms[slot] = EMPTY if book.ids[slot] == NONE else _lowered(book, squared_length)
    if coarse:
        _index_bytes(book, slot, squared_length)
        return
    index.scales[slot] = np.float32(-2) * round_to_pairs(index, _SPARE, squared_length)
    panel, lane = np.uint64(slot) // np.uint64(PANEL), np.uint64(slot) % np.uint64(PANEL)
    for pair in range(index.panels.shape[1]):
        index.panels[panel, pair, lane] = index.pairs[_SPARE, pair]


@inline
def _product_with_spare(index: Index, row: int, coarse: bool) -> int:
    sums = splat(np.int32(0))
    if coarse:
        for word in starts(index.quads.shape[1]):
            sums = add_quads(sums, load(index.quads, (row, word)), load(index.quads, (_SPARE, word)))
    else:
        for pair in starts(index.pairs.shape[1]):
            sums = add_pairs(sums, load(index.pairs, (row, pair)), load(index.pairs, (_SPARE, pair)))
    return total(sums)


@inline
def rebound_slot(book: Codebook, slot: int, first_row: int, rows: int, coarse: bool) -> None:
    """After a slot has changed: index it, and take its products with the rest of the block again."""
    index = book.lookup
    index_slot(book, slot, coarse)
    zero = _product_with_spare(index, _ZEROS, True) if coarse else 0
    for row in range(first_row, rows):
        query, product = index.queries[row], np.float32(_product_with_spare(index, row, coarse) - zero)
        bound = product * index.scales[slot] * query.scale + (index.norms[slot] + query.norm)
        if coarse:
            bound += index.lengths[slot] * query.error + index.errors[slot] * query.length
        index.bounds[row, slot], query.floor = bound, min(query.floor, bound)


@inline
def settle_bounds(index: Index, query: Record, row: int, slot: int, coarse: bool) -> Vector:
    """Turn the products that `multiply_block` left for LANES slots into bounds, in place, and return those."""
    products = to_float(load(index.products, (row, slot))) * load(index.scales, slot)
    bounds = multiply_add(products, splat(query.scale), load(index.norms, slot) + query.norm)
    if coarse:
        bounds += load(index.lengths, slot) * query.error + load(index.errors, slot) * query.length
    store(index.bounds, (row, slot), bounds)
    return bounds


@inline
def multiply_block(book: Codebook, points: Doubles, first_row: int, rows: int, coarse: bool) -> None:
    """Fill `products` for one row of `points`, or for several from row 0."""
    index, panels = book.lookup, book.status[0].indexed // PANEL
    for row in range(first_row, first_row + rows):
        squares = splat(np.float32(0))
        for j in starts(len(index.centre)):
            squares = frame(index, load(points, (row, j)), row, j, squares)
        index.queries[row].norm = total(squares)
    for row in range(first_row, first_row + rows):  # a loop of its own, so that the square roots overlap
        query = index.queries[row]
        if coarse:
            query.scale, error = round_to_bytes(index, row, True)
            query.length, query.error = -2 * (np.sqrt(query.norm + np.float32(UNDERFLOW)) + error), -2 * error
        else:
            query.scale = round_to_pairs(index, row, query.norm)
        query.norm = _lowered(book, query.norm)
        if np.isnan(query.norm):
            query.norm, query.scale, query.length, query.error = UNBOUNDED, 0.0, 0.0, 0.0
    if coarse:
        multiply_bytes(index.quads, index.panels, index.products, _words(book), panels, first_row, rows)
    else:
        multiply(index.pairs, index.panels, index.products, panels, first_row, rows)
