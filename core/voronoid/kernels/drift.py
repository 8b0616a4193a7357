"""The mix of winners among frozen neurons, in a sliding window against a fixed reference."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles, Longs, Records, record_type
from voronoid.kernels.codebook import Codebook
from voronoid.kernels.jit import entry, inline, inner
from voronoid.kernels.search import begin_block, nearest_slot

CELLS = 64
"""The most neurons that are frozen. More would thin out the counts of a window, and cost a second full search."""

TESTS_PER_WINDOW = 5
SETTLING, RECORDING, WATCHING = range(3)

STATUS = record_type(
    phase="i8",
    left="i8",  # rows until the phase ends or, while watching, until the next test
    oldest="i8",  # the place in `window` that the next row takes
    statistic="f8",
    alarm_level="f8",
    calm_level="f8",
    calm_tests="i8",  # tests in a row below the calm level
    drifting="?",
    since="i8",
    events="i8",
)


class Watch(NamedTuple):
    book: Codebook  # frozen neurons under a frozen metric; their slots are the cells
    labels: NDArray[np.int32]
    reference: NDArray[np.uint8]  # the cell of each row, in order
    window: NDArray[np.uint8]  # a ring of the latest rows' cells
    reference_counts: Longs
    window_counts: Longs
    status: Records


@entry
def g_statistic(first: Longs, second: Longs) -> float:
    """The G-test that two sets of counts come from one mix. It is finite even where a count is zero."""
    first_total = second_total = 0
    for cell in range(len(first)):
        first_total, second_total = first_total + first[cell], second_total + second[cell]
    result = 0.0
    for cell in range(len(first)):
        share = (first[cell] + second[cell]) / (first_total + second_total)
        for count, total in ((first[cell], first_total), (second[cell], second_total)):
            if count > 0:
                result += 2 * count * np.log(count / (share * total))
    return max(result, 0.0)


@inner
def _test(watch: Watch, time: int) -> None:
    status = watch.status[0]
    status.left = len(watch.window) // TESTS_PER_WINDOW
    status.statistic = g_statistic(watch.window_counts, watch.reference_counts)
    status.calm_tests = status.calm_tests + 1 if status.statistic < status.calm_level else 0
    if status.statistic > status.alarm_level and not status.drifting:
        status.drifting, status.since = True, time
        status.events += 1
    elif status.calm_tests >= TESTS_PER_WINDOW:
        status.drifting = False


@inline
def _count(watch: Watch, cell: int, time: int) -> None:
    status = watch.status[0]
    status.left -= 1
    if status.phase == RECORDING:
        watch.reference[len(watch.reference) - 1 - status.left] = cell
        return
    watch.window_counts[watch.window[status.oldest]] -= 1
    watch.window_counts[cell] += 1
    watch.window[status.oldest] = cell
    status.oldest = status.oldest + 1 if status.oldest + 1 < len(watch.window) else 0
    if status.left == 0:
        _test(watch, time)


@inline
def watch_block(watch: Watch, points: Doubles, rows: int, observed_before: int) -> None:
    """Count a block of rows that all belong to the current phase."""
    begin_block(watch.book, points, 0, rows, two=False)
    for row in range(rows):
        _count(watch, nearest_slot(watch.book, points, row), observed_before + row + 1)
