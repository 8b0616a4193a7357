"""Frozen neurons that divide the input space into cells, for drift.

Any fixed division serves, so a row's cell is found in int16 alone, with no exact distance to follow. Nothing here
rounds differently from one CPU to the next.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Floats, Ints, Longs, Records, aligned_zeros, one_record, record_type, round_up
from voronoid.kernels.codebook import MAX_BLOCK, NONE
from voronoid.kernels.cpu import LANES, PANEL
from voronoid.kernels.jit import inline
from voronoid.kernels.points import Batch, read_floats
from voronoid.kernels.products import REACH, ROUNDER, multiply
from voronoid.kernels.simd import (
    bits_of,
    lane_numbers,
    load,
    low_half,
    maximum,
    minimum,
    or_else,
    smallest,
    splat,
    starts,
    store,
)

CELLS = 128
REGIONS = 16  # of neighbouring cells
_FAR = 2**31 - CELLS

_STATUS = record_type(count="i8", most_steps="f4")


class Cells(NamedTuple):
    centre: Floats  # the frame: (point - centre) * stretch
    stretch: Floats
    vectors: Floats  # in the frame
    quiet: Floats  # the two directions in which the traffic varied least, given each feature's own spread
    ids: Longs
    labels: Ints
    regions: Ints
    status: Records
    # The rest is derived or scratch.
    panels: Ints  # (panel, pair of features, cell within the panel), negated
    norms: Ints
    framed: Floats  # by row of the block
    steps: NDArray[np.int16]
    pairs: Ints  # a view of `steps`
    products: Ints
    nearest: Ints


def new_cells(dim: int) -> Cells:
    width, steps = round_up(dim, LANES), aligned_zeros((MAX_BLOCK, round_up(dim, 2 * LANES)), np.int16)
    return Cells(
        centre=aligned_zeros((width,), np.float32),
        stretch=aligned_zeros((width,), np.float32),
        vectors=aligned_zeros((CELLS, width), np.float32),
        quiet=aligned_zeros((2, width), np.float32),
        ids=np.full(CELLS, NONE, np.int64),
        labels=np.full(CELLS, NONE, np.int32),
        regions=np.zeros(CELLS, np.int32),
        status=one_record(_STATUS, most_steps=int(np.sqrt(2**29 / dim))),  # so that no score leaves int32
        panels=aligned_zeros((CELLS // PANEL, (dim + 1) // 2, PANEL), np.int32),
        norms=aligned_zeros((CELLS,), np.int32),
        framed=aligned_zeros((MAX_BLOCK, width), np.float32),
        steps=steps,
        pairs=steps.view(np.int32),
        products=aligned_zeros((MAX_BLOCK, CELLS), np.int32),
        nearest=np.zeros(MAX_BLOCK, np.int32),
    )


def index_cells(cells: Cells) -> None:
    """Derive the panels from the vectors."""
    count, most = cells.status[0].item()
    steps = np.zeros((CELLS, 2 * cells.panels.shape[1]), np.int16)
    steps[:count] = -np.rint(cells.vectors[:count, : steps.shape[1]].clip(-most, most))
    cells.panels[:] = steps.view(np.int32).reshape(len(cells.panels), PANEL, -1).transpose(0, 2, 1)
    cells.norms[:count], cells.norms[count:] = (steps[:count].astype(np.int64) ** 2).sum(axis=1), _FAR


@inline
def find_cells(cells: Cells, batch: Batch, start: int, rows: int) -> None:
    """Fill `framed` and `nearest` for some rows of a batch. Missing components stay NaN in the first."""
    status, reach = cells.status[0], splat(np.float32(REACH))
    for row in range(rows):
        factor = np.float32(batch.factors[start + row])
        for j in starts(len(cells.centre)):
            values = (read_floats(batch.x, start + row, j) * factor - load(cells.centre, j)) * load(cells.stretch, j)
            store(cells.framed, (row, j), maximum(reach * -1, minimum(reach, values)))
            values = maximum(minimum(or_else(values, 0.0), status.most_steps), -status.most_steps)
            store(cells.steps, (row, j), low_half(bits_of(values + ROUNDER)))
    multiply(cells.pairs, cells.panels, cells.products, -(-status.count // PANEL), 0, rows)
    for row in range(rows):
        lowest = splat(np.int32(_FAR))
        for cell in starts(status.count):
            products = load(cells.products, (row, cell))
            scores = load(cells.norms, cell) + products + products
            lowest = minimum(lowest, scores & -CELLS | (lane_numbers() | cell))
        cells.nearest[row] = smallest(lowest) & (CELLS - 1)
