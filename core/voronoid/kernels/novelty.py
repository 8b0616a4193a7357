"""Per-row novelty against a sorted sample of ordinary distances. `voronoid.novelty` keeps that sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles, Floats, Records, record_type
from voronoid.kernels.jit import inline, inner

STATUS = record_type(
    waiting="i8",  # rows in `recent`
    review_at="i8",  # how many of them end this round
    admitted="i8",  # rows that have ever entered `ordinary`
    ranked="i8",  # rows in `ranking`; none until calibrated
    threshold="f8",  # squared distances above this are flagged
    suspect="f8",  # rows past this may gather into candidates, flagged or not
    ceiling="f8",  # the threshold never rises above this
)


class Calibration(NamedTuple):
    """All distances are squared, and taken before the row was learned."""

    recent: Doubles  # this round's distances; infinity for a row that had no winner
    vouched: NDArray[np.bool_]  # whether each of them was learned regardless of any flag
    ordinary: Doubles  # a ring of admitted distances
    ranking: Doubles  # the newer part of the ring, sorted
    status: Records


@inline
def note_distance(calibration: Calibration, distance: float, vouched: bool) -> None:
    status = calibration.status[0]
    calibration.recent[status.waiting] = distance
    calibration.vouched[status.waiting] = vouched
    status.waiting += 1


@inner
def rank_distances(calibration: Calibration, distances: Doubles, novelty: Floats) -> None:
    """novelty = the share of the ranking that is strictly nearer."""
    count, ranks = calibration.status[0].ranked, novelty.view(np.uint32)
    for row in range(len(ranks)):
        ranks[row] = 0
    # A binary search for all rows in step: row by row, each would wait on its own chain of loads.
    left = count
    while left > 0:
        step = np.uint64((left + 1) // 2)
        for row in range(len(ranks)):
            ranks[row] += step * np.uint64(calibration.ranking[ranks[row] + step - np.uint64(1)] < distances[row])
        left //= 2
    for row in range(len(ranks)):
        ranks[row] = np.float32(ranks[row] / count if count else np.nan).view(np.uint32)
