"""What is ordinary for each neuron: how many of its rows lie far enough out to gather into groups.

A group is a candidate only if its inputs come much faster than that. The kernels count such rows in `fresh_tail`, and
they pass into `tail` slowly, so that a new class is listed before it can explain itself away.
"""

import math

import numpy as np

from voronoid.kernels.arrays import Doubles, Longs
from voronoid.kernels.candidates import LEAST_STEEPNESS, MOST_STEEPNESS
from voronoid.kernels.codebook import span
from voronoid.kernels.loop import State

_MEMORY = 16_000  # rows
_KEPT_AT_REBASELINE = 1000  # rows' worth
_OUTER_FLAGS = 0.25


def review(state: State) -> None:
    """End a round of the calibration, before the calibration itself does."""
    calibration, status = state.calibration.status[0], state.groups.status[0]
    if not calibration["ranked"]:
        return
    _measure_steepness(state)
    rows = int(calibration["waiting"])
    status["fresh_rows"] += rows
    # The wait is as long as the history so far. Rows that were learned regardless are ordinary at once.
    wait = min(status["tail_rows"] + status["fresh_rows"], _MEMORY)
    passed = max(rows / (rows + wait), np.count_nonzero(state.calibration.vouched[:rows]) / rows)
    kept, neurons = _MEMORY / (_MEMORY + rows), state.layer.neurons[: span(state.layer.book)]
    for records, settled, fresh in ((neurons, "tail", "fresh_tail"), (state.groups.status, "tail_rows", "fresh_rows")):
        records[settled] = kept * records[settled] + passed * records[fresh]
        records[fresh] *= 1 - passed


def restart(state: State, most_rows: float = _KEPT_AT_REBASELINE) -> None:
    """Keep the shares as a first guess, which new traffic soon outweighs."""
    status, neurons = state.groups.status[0], state.layer.neurons
    kept = most_rows / max(most_rows, status["tail_rows"])
    neurons["tail"] *= kept
    status["tail_rows"] *= kept
    neurons["fresh_tail"] = status["fresh_rows"] = 0


def count_on(state: State, slots: Longs, distances: Doubles, share: float) -> None:
    """Take the furthest `share` of a data set as the tail. Learned rows lie too near for the threshold to tell."""
    far = distances > np.quantile(distances, 1 - share)
    state.layer.neurons["tail"] = np.bincount(slots[far], minlength=len(state.layer.neurons))
    state.groups.status["tail_rows"] = len(distances)
    restart(state, _MEMORY)
    _measure_steepness(state)


def _measure_steepness(state: State) -> None:
    """From how far past the threshold the outer flags begin."""
    calibration, status = state.calibration.status[0], state.groups.status[0]
    ranked, threshold = int(calibration["ranked"]), float(calibration["threshold"])
    outer = float(state.calibration.ranking[ranked - 1 - int(_OUTER_FLAGS * status["flag_rate"] * ranked)])
    if outer > threshold > 0:
        steepness = -math.log(_OUTER_FLAGS) / math.log1p((outer - threshold) / threshold)
        status["steepness"] = min(max(steepness, LEAST_STEEPNESS), MOST_STEEPNESS)
