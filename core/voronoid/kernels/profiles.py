"""A profile of each label over the whole input space: how common it is, a diagonal Gaussian, and a linear score.

Neighbours alone are easily swayed where labels are noisy or features discrete. These scores are not.
"""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Floats, Record, Records, record_type
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.logarithm import rough_log, rough_logs
from voronoid.kernels.scaler import Scaler, clipped, welford_step
from voronoid.kernels.simd import (
    load,
    maximum,
    minimum,
    narrow,
    or_else,
    splat,
    starts,
    store,
    total,
)
from voronoid.kernels.ticket import CENTROID, CHOICES, FREQUENCY, GAUSSIAN, LINEAR, RECENCY

_MEMORY = 500  # rows
_LEAST_SHRINKAGE = 0.1  # of a label's variance toward that of all rows
_PRIOR_ROWS = 5
_MOST_SQUARED_GAP = 100.0  # in variances
_MOST_STANDARD = 4.0
_ENERGY_KEPT = 0.9995

PROFILE = record_type(
    count="f8",
    frequency="f8",  # a count that fades, as of `last_seen`
    last_seen="i8",
    bias="f8",
    energy="f8",  # AdaGrad's sum of squared gradients, which fades too
)


class Profiles(NamedTuple):
    """By label. Labels past the last row have none."""

    records: Records
    mean: Doubles
    variance: Doubles
    slopes: Floats
    standard: Floats  # scratch: the row in hand, standardised
    odds: Doubles  # scratch


@inline
def _standardise(profiles: Profiles, scaler: Scaler, points: Doubles, row: int) -> float:
    """Return the squared length."""
    squares = splat(np.float32(0))
    for j in starts(points.shape[1]):
        values = narrow(or_else((load(points, (row, j)) - load(scaler.mean, j)) * load(scaler.unit, j), 0.0))
        values = maximum(minimum(values, _MOST_STANDARD), -_MOST_STANDARD)
        store(profiles.standard, j, values)
        squares += values * values
    return total(squares)


@inline
def _linear(profiles: Profiles, label: int) -> float:
    sums = splat(np.float32(0))
    for j in starts(len(profiles.standard)):
        sums += load(profiles.slopes, (label, j)) * load(profiles.standard, j)
    return total(sums) + profiles.records[label].bias


@inline
def _misfits(profiles: Profiles, scaler: Scaler, label: int, points: Doubles, row: int) -> tuple[float, float]:
    """Twice the negative log-likelihood, under the variances of all rows and under the label's own."""
    shrinkage = _LEAST_SHRINKAGE + (1 - _LEAST_SHRINKAGE) * _PRIOR_ROWS / (_PRIOR_ROWS + profiles.records[label].count)
    shared = own = splat(np.float32(0))
    for j in starts(points.shape[1]):
        unit = load(scaler.unit, j)
        gap = (load(points, (row, j)) - load(profiles.mean, (label, j))) * unit
        squared = narrow(minimum(splat(_MOST_SQUARED_GAP), gap * gap))
        ratio = narrow(minimum(load(profiles.variance, (label, j)) * unit * unit, _MOST_SQUARED_GAP))
        ratio = ratio * (1 - shrinkage) + shrinkage
        counts = narrow(minimum(unit * 1e300, 1.0))  # a constant feature says nothing
        shared += or_else(squared * narrow(load(scaler.relevance, j)), 0.0)
        own += or_else(squared / ratio + rough_logs(ratio) * counts, 0.0)
    return total(shared), total(own)


@inline
def _frequency(profile: Record, lessons: int) -> float:
    return profile.frequency * _MEMORY / (_MEMORY + lessons - profile.last_seen)


@inline
def score_profiles(profiles: Profiles, scaler: Scaler, ticket: Record, points: Doubles, row: int, lessons: int) -> None:
    for choice in range(ticket.choices):
        if ticket.labels[choice] >= len(profiles.records):
            return
    _standardise(profiles, scaler, points, row)
    scores = ticket.scores
    least_shared = least_own = np.float32(np.inf)
    most_linear = np.float32(-np.inf)
    for choice in range(ticket.choices):
        label = ticket.labels[choice]
        profile = profiles.records[label]
        scores[choice, FREQUENCY] = 0.5 * rough_log(_frequency(profile, lessons) + 2.5)
        scores[choice, RECENCY] = -0.5 * rough_log(lessons - profile.last_seen + 1.0)
        scores[choice, CENTROID], scores[choice, GAUSSIAN] = _misfits(profiles, scaler, label, points, row)
        scores[choice, LINEAR] = _linear(profiles, label)
        least_shared, least_own = min(least_shared, scores[choice, CENTROID]), min(least_own, scores[choice, GAUSSIAN])
        most_linear = max(most_linear, scores[choice, LINEAR])
    for choice in range(ticket.choices):  # these models are overconfident, so large margins are flattened
        scores[choice, CENTROID] = -rough_log(1 + (scores[choice, CENTROID] - least_shared) / 4)
        scores[choice, GAUSSIAN] = -rough_log(1 + (scores[choice, GAUSSIAN] - least_own) / 4)
        scores[choice, LINEAR] = 0.5 * max(scores[choice, LINEAR] - most_linear, -6.0)


@inline
def _train_linear(profiles: Profiles, scaler: Scaler, ticket: Record, points: Doubles, row: int, label: int) -> None:
    """One step of softmax regression between the true label, in the last place, and the ballot's others."""
    length = _standardise(profiles, scaler, points, row) + 1.0
    odds, own, summed = profiles.odds, _linear(profiles, label), 1.0
    for choice in range(CHOICES):
        other = ticket.labels[choice]
        is_rival = choice < ticket.choices and other != label and other < len(profiles.records)
        odds[choice] = np.exp(min(_linear(profiles, other) - own, 50.0)) if is_rival else 0.0
        summed += odds[choice]
    odds[CHOICES] = 1 - summed
    for choice in range(CHOICES + 1):
        if odds[choice] == 0:
            continue
        trained = label if choice == CHOICES else ticket.labels[choice]
        profile, error = profiles.records[trained], -odds[choice] / summed
        profile.energy = profile.energy * _ENERGY_KEPT + error * error * length
        step = error / np.sqrt(profile.energy + length)
        profile.bias += step
        for j in starts(points.shape[1]):
            store(
                profiles.slopes, (trained, j), load(profiles.slopes, (trained, j)) + load(profiles.standard, j) * step
            )


@inner
def train_profiles(
    profiles: Profiles, scaler: Scaler, ticket: Record, points: Doubles, row: int, label: int, lessons: int
) -> None:
    if label >= len(profiles.records):
        return
    if ticket.choices > 1 or (ticket.choices == 1 and ticket.labels[0] != label):
        _train_linear(profiles, scaler, ticket, points, row, label)
    profile = profiles.records[label]
    profile.frequency, profile.last_seen = _frequency(profile, lessons) + 1, lessons
    profile.count = min(profile.count + 1, _MEMORY)
    for j in starts(points.shape[1]):
        # A wild row from before the scaler had limits is cut off here too.
        mean = clipped(scaler, load(profiles.mean, (label, j)), j)
        breadth = load(scaler.high, j) - load(scaler.low, j)
        variance = minimum(load(profiles.variance, (label, j)), breadth * breadth)
        values = or_else(
            clipped(scaler, load(points, (row, j)), j), mean if profile.count > 1 else load(scaler.mean, j)
        )
        mean, variance = welford_step(mean, variance, values - mean, splat(1 / profile.count))
        store(profiles.mean, (label, j), mean)
        store(profiles.variance, (label, j), variance)
