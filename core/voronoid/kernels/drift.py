"""Sums traffic up in blocks, and after each block tests the latest ones against a fixed reference."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Floats, Records, record_type
from voronoid.kernels.cells import Cells, find_cells
from voronoid.kernels.codebook import NONE
from voronoid.kernels.jit import entry, inline, inner
from voronoid.kernels.journal import DRIFT_BEGAN, DRIFT_ENDED, FIRST_SIGNAL, TRAFFIC, Journal, log
from voronoid.kernels.points import Batch
from voronoid.kernels.signals import (
    FAR_ROWS,
    JUDGED,
    NOISE,
    ODD_REGIONS,
    ODD_ROWS,
    ODDEST_REGIONS,
    REMOTENESS,
    RESIDUALS,
    WINDOWS,
    WRONG,
    Usual,
    measure,
)
from voronoid.kernels.simd import load, maximum, minimum, or_else, splat, starts, store, total

SETTLING, RECORDING, WATCHING = range(3)
RING = WINDOWS[-1]
RUN = 20
"""A long reference keeps only some of its blocks for setting thresholds: a run of this many in each period."""

_CALM_SCORE = 0.75
_LEAST_CALM_TESTS, _MOST_CALM_TESTS = 3, 20

STATUS = record_type(
    phase="i8",
    left="i8",  # rows until the phase ends
    filled="i8",  # rows in the open block
    blocks="i8",  # closed since the neurons were frozen
    typical="f4",  # the median squared distance to a cell's neuron, in the frame
    typical_noise="f4",  # the median squared length along the quiet directions
    quiet_centre=("f4", (2,)),
    far="f4",  # the squared distance past which a row counts as far
    # As long as the model does not change, all its neurons are frozen, and its own distances can be used too.
    intact="?",
    odd="f8",
    oddest="f8",
    clip="f4",  # of one feature's difference, so that a stray row is not a shift
    calm_tests="i8",  # tests in a row with every score low
    drifting="?",
    since="i8",
    events="i8",
)

SIZES = record_type(block="i8", period="i8")  # rows in a block; blocks from one kept run to the next


class Watch(NamedTuple):
    cells: Cells
    samples: Doubles  # the last points before the neurons are frozen
    block: Floats  # the sums of the open block; `signals` has their layout
    ring: Floats  # the latest closed blocks
    reference: Doubles  # the sums of the whole reference
    kept: Floats  # blocks of it
    usual: Usual
    thresholds: Doubles  # (window, signal); infinity where the reference is too short for a window
    scores: Doubles  # by signal; negative where there is none
    sums: Floats  # scratch
    statistics: Doubles  # scratch
    sizes: Records
    status: Records


@inline
def sample(watch: Watch, points: Doubles, row: int) -> None:
    """Count a row while the model settles."""
    status = watch.status[0]
    status.left -= 1
    if status.left < len(watch.samples):
        for j in starts(points.shape[1]):
            store(watch.samples, (status.left, j), load(points, (row, j)))


@inline
def note_verdict(watch: Watch, right: bool) -> None:
    if watch.status[0].phase != SETTLING:
        watch.block[JUDGED] += 1
        watch.block[WRONG] += not right


@inner
def _score(watch: Watch) -> None:
    blocks, tested = watch.status[0].blocks, watch.usual.mean.shape[1]
    for signal in range(len(watch.scores)):
        watch.scores[signal] = -1.0
    window = 0
    for age in range(min(RING, blocks)):
        place = (blocks - 1 - age) % RING
        for at in starts(tested):
            block = load(watch.ring, (place, at))
            store(watch.sums, at, block + load(watch.sums, at) if age else block)
        if age + 1 == WINDOWS[window]:
            measure(
                watch.usual, window, watch.sums, watch.cells.status[0].count, watch.status[0].intact, watch.statistics
            )
            for signal in range(len(watch.scores)):
                if watch.statistics[signal] >= 0:
                    score = watch.statistics[signal] / watch.thresholds[window, signal]
                    watch.scores[signal] = max(watch.scores[signal], score)
            window += 1


@entry
def first_score(watch: Watch) -> None:
    _score(watch)


@inline
def _test(watch: Watch, journal: Journal, time: int) -> None:
    status, top = watch.status[0], 0
    _score(watch)
    for signal in range(len(watch.scores)):
        if watch.scores[signal] > watch.scores[top]:
            top = signal
    status.calm_tests = status.calm_tests + 1 if watch.scores[top] < _CALM_SCORE else 0
    # A false alarm passes quickly. The longer a drift has lasted, the longer the calm that ends it.
    lasted = (time - status.since) // watch.sizes[0].block - status.calm_tests
    if watch.scores[top] > 1 and not status.drifting:
        status.drifting, status.since = True, time
        status.events += 1
        log(journal, DRIFT_BEGAN, FIRST_SIGNAL + top, NONE, NONE)
    elif status.drifting and status.calm_tests >= min(max(lasted // 2, _LEAST_CALM_TESTS), _MOST_CALM_TESTS):
        status.drifting = False
        log(journal, DRIFT_ENDED, TRAFFIC, NONE, NONE)


@inner
def run_start(run: int, period: int) -> int:
    """The blocks of its period that come before a run. Evenly spaced runs could all meet one phase of a cycle."""
    return run * 13 % 21 * (period - RUN) // 20


@inner
def _close_block(watch: Watch, journal: Journal, time: int) -> None:
    status = watch.status[0]
    if status.phase == RECORDING:
        run, within = divmod(status.blocks, watch.sizes[0].period)
        within -= run_start(run, watch.sizes[0].period)
        for at in range(len(watch.block)):
            watch.reference[at] += watch.block[at]
            if 0 <= within < RUN:
                watch.kept[run * RUN + within, at] = watch.block[at]
    for at in starts(len(watch.block)):
        store(watch.ring, (status.blocks % RING, at), load(watch.block, at))
        store(watch.block, at, splat(np.float32(0)))
    status.blocks, status.filled = status.blocks + 1, 0
    if status.phase == WATCHING:
        _test(watch, journal, time)


@inline
def rows_until_test(watch: Watch) -> int:
    return int(watch.sizes[0].block - watch.status[0].filled)


@inline
def watch_rows(
    watch: Watch, journal: Journal, batch: Batch, distances: Doubles, start: int, rows: int, time: int
) -> None:
    """Add rows that all belong to the open block. `time` is that of the last."""
    status, cells, block = watch.status[0], watch.cells, watch.block
    width, clip = len(cells.centre), status.clip
    find_cells(cells, batch, start, rows)
    for row in range(rows):
        cell = cells.nearest[row]
        squares = first = second = splat(np.float32(0))
        for j in starts(width):
            values = load(cells.framed, (row, j))
            gap, values = or_else(values - load(cells.vectors, (cell, j)), 0.0), or_else(values, 0.0)
            squares += gap * gap
            first, second = first + values * load(cells.quiet, (0, j)), second + values * load(cells.quiet, (1, j))
            store(block, RESIDUALS + j, load(block, RESIDUALS + j) + maximum(minimum(gap, clip), -clip))
            store(block, RESIDUALS + width + j, load(block, RESIDUALS + width + j) + values)
        along, across = total(first) - status.quiet_centre[0], total(second) - status.quiet_centre[1]
        noise = along * along + across * across
        block[NOISE] += noise / (noise + status.typical_noise)
        squared = total(squares)
        block[cell] += np.float32(1)
        block[FAR_ROWS + cell] += np.float32(squared > status.far)
        if status.intact and distances[start + row] > status.odd:
            block[ODD_ROWS + cell] += np.float32(1)
            block[ODD_REGIONS + cells.regions[cell]] += np.float32(1)
            block[ODDEST_REGIONS + cells.regions[cell]] += np.float32(distances[start + row] > status.oddest)
        block[REMOTENESS] += squared / (squared + status.typical)
    status.filled += rows
    if status.phase == RECORDING:
        status.left -= rows
    if status.filled == watch.sizes[0].block:
        _close_block(watch, journal, time)
