"""A set of vectors to search, and the one distance that decides every search."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import (
    Doubles,
    Floats,
    Ints,
    Longs,
    Records,
    aligned_zeros,
    one_record,
    record_type,
    round_up,
)
from voronoid.kernels.cpu import LANES, PANEL, TILE_ROWS
from voronoid.kernels.jit import inline
from voronoid.kernels.simd import load, maximum, splat, starts, total, widen

NONE = -1
"""No slot, id or label."""

MAX_BLOCK = 4 * TILE_ROWS

_STATUS = record_type(
    dim="i8",
    span="i8",  # slots from here on have never been used
    indexed="i8",  # slots in the index, in whole panels; setting it to 0 has the index rebuilt
    slot_mask="i8",  # the low bits that can hold any slot
    kept_share="f4",  # of a squared length, after the allowance for rounding
    gain="f8",  # scales squared distances to about 1, well inside float32's range
    waste="i8",  # exact distances that loose bounds have cost since the index was last centred
    wasted_at="f8",  # the squared distance at which that last happened
)


class Index(NamedTuple):
    """What makes the search fast. It is derived from the codebook, never stored, and no answer depends on it."""

    centre: Doubles  # the frame: the index holds (vector - centre) * stretch
    stretch: Doubles
    panels: Ints  # (panel, pair of features, slot within the panel)
    norms: Floats  # by slot: the squared length, less the allowance for rounding
    scales: Floats  # by slot: -2 times the length of an integer step
    framed: Floats  # the block's rows, and a spare one for a vector on its way into the panels
    steps: NDArray[np.int16]  # the same, rounded
    pairs: Ints  # a view of `steps`
    query_norms: Floats
    query_scales: Floats
    bounds: Floats  # (row of the block, slot)
    products: Ints  # a view of `bounds`, which holds these first
    guesses: Longs  # for each row of the block, the two slots that had the lowest bounds when it began


class Codebook(NamedTuple):
    """Rows are padded with zeros to whole SIMD vectors."""

    vectors: Floats
    ids: Longs  # NONE in an empty slot
    metric: Doubles  # the weight of each feature in the distance
    status: Records
    lookup: Index


def new_metric(dim: int) -> Doubles:
    metric = aligned_zeros((round_up(dim, LANES),), np.float64)
    metric[:dim] = 1
    return metric


def new_codebook(capacity: int, dim: int, metric: Doubles) -> Codebook:
    slots, width = round_up(capacity, PANEL), len(metric)
    steps = aligned_zeros((MAX_BLOCK + 1, round_up(dim, 2 * LANES)), np.int16)
    bounds = aligned_zeros((MAX_BLOCK, slots + LANES), np.float32)  # the odd stride spreads rows over the cache
    index = Index(
        centre=aligned_zeros((width,), np.float64),
        stretch=aligned_zeros((width,), np.float64),
        panels=aligned_zeros((slots // PANEL, (dim + 1) // 2, PANEL), np.int32),
        norms=aligned_zeros((slots,), np.float32),
        scales=aligned_zeros((slots,), np.float32),
        framed=aligned_zeros((MAX_BLOCK + 1, width), np.float32),
        steps=steps,
        pairs=steps.view(np.int32),
        query_norms=aligned_zeros((MAX_BLOCK,), np.float32),
        query_scales=aligned_zeros((MAX_BLOCK,), np.float32),
        bounds=bounds,
        products=bounds.view(np.int32),
        guesses=np.zeros((MAX_BLOCK, 2), np.int64),
    )
    status = one_record(_STATUS, dim=dim, slot_mask=2 ** (slots - 1).bit_length() - 1, gain=1)
    return Codebook(aligned_zeros((slots, width), np.float32), np.full(slots, NONE, np.int64), metric, status, index)


def span(book: Codebook) -> int:
    return int(book.status["span"][0])


def used_slots(book: Codebook) -> Longs:
    return np.flatnonzero(book.ids != NONE)


@inline
def distance(book: Codebook, slot: int, points: Doubles, row: int) -> float:
    """The exact squared distance, sum of metric * (point - vector)^2. In float64 it cannot overflow.

    A missing component, which is NaN, adds nothing.
    """
    sums = splat(0.0)
    for j in starts(points.shape[1]):
        gap = load(points, (row, j)) - widen(load(book.vectors, (slot, j)))
        sums += maximum(gap * gap, 0.0) * load(book.metric, j)
    return total(sums)
