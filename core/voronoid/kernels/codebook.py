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

FINE, COARSE, PROJECTED, SWEPT = range(4)
"""The ways to a row's lower bounds: int16 products, int8 products, Friedman's search, and a plain pass in float32."""

MOST_PROJECTED_DIM = 16
BYTE_ZERO = 128  # a row's bytes are unsigned

_STATUS = record_type(
    dim="i8",
    span="i8",  # slots from here on have never been used
    unit="?",  # points have length one
    depth="i8",  # how many of the nearest slots a search must find; 0 if it may need any
    way="i8",
    indexed="i8",  # slots in the index, in whole panels; setting it to 0 has the index rebuilt
    first="i8",  # the places that the row in hand has bounds for
    last="i8",
    axis="i8",  # the feature by which PROJECTED sorts
    debt="i8",  # how much more the way has lately cost than FINE would have, in int16 products
    rest="i8",  # rows until a way that ran into debt is tried again
    place_mask="i8",  # the low bits that can hold any place
    kept_share="f4",  # of a squared length, after the allowance for rounding
    lost="f4",  # what a float32 distance may lose beyond such a share
    gain="f8",  # scales squared distances to about 1, well inside float32's range
    waste="i8",  # exact distances that loose bounds have cost since the index was last centred
    wasted_at="f8",  # the squared distance at which that last happened
)


QUERY = record_type(
    norm="f4",  # the squared length, less the allowance for rounding
    scale="f4",  # the length of an integer step
    length="f4",  # COARSE: -2 times the length after rounding, and the same of what rounding took away
    error="f4",
    guess="i8",  # the two slots that had the lowest bounds when the block began
    second_guess="i8",
    floor="f4",  # no other slot has a bound below this
)


class Index(NamedTuple):
    """What makes the search fast. It is derived from the codebook, never stored, and no answer depends on it.

    A slot's place in the index is the slot itself, except under PROJECTED.
    """

    centre: Doubles  # the frame: the index holds (vector - centre) * stretch
    stretch: Doubles
    short_stretch: Floats
    order: Longs  # the slot at each place
    places: Longs  # by slot
    panels: Ints  # (panel, two or four features, slot within the panel)
    norms: Floats  # by slot, as in QUERY
    scales: Floats  # -2 times the length of an integer step
    lengths: Floats  # COARSE: the length, and that of what rounding took away
    errors: Floats
    columns: Floats  # PROJECTED: (feature, place)
    # The rest is scratch.
    framed: Floats  # the block's rows, and a spare one for a vector on its way into the panels
    steps: NDArray[np.int16]  # the same, rounded
    pairs: Ints  # a view of `steps`
    bytes: NDArray[np.int8]  # the same, rounded further, and then a row of zeros
    quads: Ints  # a view of `bytes`
    point: Floats  # the row in hand, and its stretch, both 0 where it has no value
    queries: Records  # by row of the block
    bounds: Floats  # (row of the block, place)
    products: Ints  # a view of `bounds`, which holds these first
    listed: Longs  # slots that the bounds cannot rule out
    listed_bounds: Floats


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


def new_index(slots: int, dim: int) -> Index:
    def floats(*shape: int) -> Floats:
        return aligned_zeros(shape, np.float32)

    width, steps = round_up(dim, LANES), aligned_zeros((MAX_BLOCK + 1, round_up(dim, 2 * LANES)), np.int16)
    short_steps = aligned_zeros((MAX_BLOCK + 2, round_up(dim, 4 * LANES)), np.int8)
    short_steps[-1].view(np.uint8)[:] = BYTE_ZERO
    bounds = floats(MAX_BLOCK, slots + LANES)  # the odd stride spreads rows over the cache
    return Index(
        centre=aligned_zeros((width,), np.float64),
        stretch=aligned_zeros((width,), np.float64),
        short_stretch=floats(width),
        order=np.zeros(slots, np.int64),
        places=np.zeros(slots, np.int64),
        panels=aligned_zeros((slots // PANEL, (dim + 1) // 2, PANEL), np.int32),
        norms=floats(slots),
        scales=floats(slots),
        lengths=floats(slots),
        errors=floats(slots),
        columns=floats(dim * (dim <= MOST_PROJECTED_DIM), slots + LANES),
        framed=floats(MAX_BLOCK + 1, width),
        steps=steps,
        pairs=steps.view(np.int32),
        bytes=short_steps,
        quads=short_steps.view(np.int32),
        point=floats(2, width),
        queries=np.zeros(MAX_BLOCK, QUERY),
        bounds=bounds,
        products=bounds.view(np.int32),
        listed=np.zeros(slots + LANES, np.int64),
        listed_bounds=floats(slots + LANES),
    )


def new_codebook(capacity: int, dim: int, metric: Doubles, unit: bool, depth: int = 0) -> Codebook:
    slots, status = round_up(capacity, PANEL), one_record(_STATUS, dim=dim, unit=unit, depth=depth, gain=1)
    vectors = aligned_zeros((slots, len(metric)), np.float32)
    return Codebook(vectors, np.full(slots, NONE, np.int64), metric, status, new_index(slots, dim))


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
