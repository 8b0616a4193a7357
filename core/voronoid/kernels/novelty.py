"""Per-row novelty against a sorted sample of ordinary distances. `voronoid.novelty` keeps that sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles, Floats, Records, record_type
from voronoid.kernels.jit import inline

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


@inline
def _halve(ranking: Doubles, rank: int, step: int, distance: float) -> int:
    return int(rank + step * (ranking[rank + step - 1] < distance))


@inline
def rank_distances(calibration: Calibration, distances: Doubles, novelty: Floats, start: int, stop: int) -> None:
    """novelty = the share of the ranking that is strictly nearer."""
    ranking, count = calibration.ranking, calibration.status[0].ranked
    # Binary searches, four in step: alone, each would wait on its own chain of loads.
    for first in range(start, stop, 4):
        rows = first, min(first + 1, stop - 1), min(first + 2, stop - 1), min(first + 3, stop - 1)
        a, b, c, d, left = 0, 0, 0, 0, count
        while left > 0:
            step, left = (left + 1) >> 1, left >> 1
            a, b = _halve(ranking, a, step, distances[rows[0]]), _halve(ranking, b, step, distances[rows[1]])
            c, d = _halve(ranking, c, step, distances[rows[2]]), _halve(ranking, d, step, distances[rows[3]])
        novelty[rows[0]], novelty[rows[1]], novelty[rows[2]], novelty[rows[3]] = a, b, c, d
    for row in range(start, stop):
        novelty[row] = novelty[row] / np.float32(count) if count else np.nan
