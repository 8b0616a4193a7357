"""Calibrates novelty: which distances count as ordinary, and where the flag threshold lies.

Rows are monitored in rounds. At the end of one, its distances join the ordinary sample, except for stretches with
too many flags; and the threshold may fall freely, but never rises past a ceiling. So the flag rate holds while the
model improves, and neither a flood nor a slow ramp of foreign inputs comes to look normal.
"""

import math

import numpy as np

from voronoid.kernels.arrays import Doubles, Record, one_record, round_up
from voronoid.kernels.candidates import MOST_SUSPECTS
from voronoid.kernels.novelty import STATUS, Calibration

STRETCH = 128  # rows that are admitted or left out together

# Sample sizes are given as the number of flags that they should hold.
_FIRST_FLAGS = 5
_SETTLED_FLAGS = 160
_HELD_FLAGS = 80

_TAIL_SHARE = 0.1
_NEURONS_PER_SUSPECT = 64


def new_calibration(flag_rate: float) -> Calibration:
    size = round_up(max(16384, math.ceil(_SETTLED_FLAGS / flag_rate)), 2 * STRETCH)
    recent, vouched = np.zeros(size // 2), np.zeros(size // 2, bool)
    calibration = Calibration(recent, vouched, np.zeros(size), np.zeros(size), one_record(STATUS))
    restart(calibration)
    return calibration


def restart(calibration: Calibration) -> None:
    calibration.status[:] = one_record(STATUS, review_at=STRETCH, threshold=np.inf, suspect=np.inf, ceiling=np.inf)


def lift_ceiling(calibration: Calibration) -> None:
    calibration.status["ceiling"] = np.inf


def spare(calibration: Calibration, distances: Doubles, flag_rate: float) -> None:
    """Flag no more of these than the flag rate."""
    status = calibration.status[0]
    status["threshold"] = max(status["threshold"], np.quantile(distances, 1 - flag_rate, method="lower"))
    status["ceiling"] = max(status["ceiling"], status["threshold"])


def is_ready(calibration: Calibration) -> bool:
    return bool(calibration.status["ranked"][0])


def rows_until_review(calibration: Calibration) -> int:
    return int(calibration.status["review_at"][0] - calibration.status["waiting"][0])


def review(calibration: Calibration, flag_rate: float, neurons: int) -> None:
    """End the round."""
    status = calibration.status[0]
    admitted = _admissible(calibration, status, flag_rate)
    held = min(status["admitted"], len(calibration.ordinary))
    kept = min(held, len(calibration.ordinary) - len(admitted))
    ordinary = calibration.ordinary[: kept + len(admitted)]
    ordinary[:kept], ordinary[kept:] = calibration.ordinary[held - kept : held], admitted
    status["admitted"] += len(admitted)

    # A young model improves quickly, so only the newer half of its history counts, and rounds are short.
    least = _least_sample(flag_rate)
    if len(admitted) and len(ordinary) >= least:
        sample = _since_improvement(ordinary[-max(least, status["admitted"] // 2) :], least)
        _rank(calibration, status, np.sort(sample), flag_rate, neurons)
    status["waiting"] = 0
    status["review_at"] = min(round_up(status["admitted"] // 8 + 1, STRETCH), len(calibration.recent))


def rows_to_hold_back(rows: int, flag_rate: float) -> int:
    """How much of a data set `fit` calibrates on. None of it, if it is too small to show where the tail begins."""
    held = min(max(rows // 5, min(rows // 3, _least_sample(flag_rate))), math.ceil(_HELD_FLAGS / flag_rate))
    return held if held >= max(0.5 / flag_rate, 20) else 0


def calibrate_on(calibration: Calibration, distances: Doubles, flag_rate: float, neurons: int) -> None:
    """After a restart, take these as ordinary."""
    status, distances = calibration.status[0], distances[np.isfinite(distances)]
    if len(distances):
        calibration.ordinary[: len(distances)], status["admitted"] = distances, len(distances)
        _rank(calibration, status, np.sort(distances), flag_rate, neurons)
        status["ceiling"] = np.inf  # live traffic sets it


def _least_sample(flag_rate: float) -> int:
    return max(math.ceil(_FIRST_FLAGS / flag_rate), 2 * STRETCH)


def _since_improvement(sample: Doubles, least: int) -> Doubles:
    """Leave out the older half for as long as the newer one has a clearly thinner tail."""
    while (half := len(sample) // 2) >= least:
        tail = int(_TAIL_SHARE * half)
        edge = np.partition(sample[:half], -tail)[-tail]
        if np.count_nonzero(sample[-half:] >= edge) > tail - 3 * math.sqrt(2 * tail):
            break
        sample = sample[-half:]
    return sample


def _admissible(calibration: Calibration, status: Record, flag_rate: float) -> Doubles:
    distances = calibration.recent[: status["waiting"]]
    flagged = np.flatnonzero(distances > status["threshold"])
    unexplained = flagged[~calibration.vouched[flagged]]
    if 2 * len(unexplained) < len(flagged):
        _lift_ceiling(calibration, status, flag_rate)  # the model is being taught its new inputs, so they are ordinary
    expected = flag_rate * STRETCH
    by_stretch = np.bincount(unexplained // STRETCH, minlength=len(distances) // STRETCH)
    calm = by_stretch <= expected + 4 * math.sqrt(expected) + 1
    if calm.all() and distances.max() < np.inf:
        return distances
    admitted: Doubles = distances.reshape(-1, STRETCH)[calm]
    return admitted[np.isfinite(admitted)]


def _lift_ceiling(calibration: Calibration, status: Record, flag_rate: float) -> None:
    """An earlier trickle of foreign inputs may lie in the sample, where only the ceiling has held it off."""
    ordinary = calibration.ordinary[: status["admitted"]]
    if np.count_nonzero(ordinary > status["ceiling"]) > flag_rate * len(ordinary):
        ordinary.clip(max=status["ceiling"], out=ordinary)
    status["ceiling"] = np.inf


def _rank(calibration: Calibration, status: Record, ranking: Doubles, flag_rate: float, neurons: int) -> None:
    # The ceiling lies far enough past the quantile that chance alone hardly pulls the threshold down.
    flags = flag_rate * len(ranking)
    status["ceiling"] = min(status["ceiling"], ranking[-1 - int(max(0, flags - 1.75 * math.sqrt(flags)))])
    # Whatever lies past the ceiling beyond the flag rate is foreign.
    within = max(1, int(np.searchsorted(ranking, status["ceiling"], side="right")))
    count = min(len(ranking), int(within / (1 - flag_rate)))
    calibration.ranking[:count] = ranking[:count]
    status["ranked"] = count
    status["threshold"] = min(status["ceiling"], ranking[count - 1 - int(flag_rate * count)])
    # Among many neurons an unfamiliar input is seldom far from all, so the net is cast wider.
    suspects = min(flag_rate * min(max(neurons / _NEURONS_PER_SUSPECT, 1), MOST_SUSPECTS), max(flag_rate, 0.15))
    status["suspect"] = min(status["threshold"], ranking[count - 1 - int(suspects * count)])
