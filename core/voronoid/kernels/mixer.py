"""Learns how much each score of a ballot is worth, and how often an answer at given odds is right."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Record
from voronoid.kernels.codebook import NONE
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.ticket import CHOICES, SCORES

_FIRST_WEIGHTS = (1.0, 1.0, 0.0, 0.0, 0.0, 0.3, 0.2, 0.5)  # in the order of the scores
_RATE = 0.03
_LEAST_RATE = 0.3 * _RATE
_RATE_HALVED_AT = 900  # lessons
_KNOTS = np.arange(-2.0, 9.0)  # log odds
_KNOT_PRIOR, _KNOT_MEMORY = 10.0, 500.0  # rows


class Mixer(NamedTuple):
    weights: Doubles
    energy: Doubles  # RMSprop's mean squared gradients
    reliability: Doubles  # at each knot; confidence runs straight between them
    evidence: Doubles  # rows behind each knot
    chances: Doubles  # scratch, by choice


def new_mixer() -> Mixer:
    reliability, evidence = 1 / (1 + np.exp(-_KNOTS)), np.full(len(_KNOTS), _KNOT_PRIOR)
    return Mixer(np.array(_FIRST_WEIGHTS), np.full(SCORES, 0.1), reliability.round(6), evidence, np.zeros(CHOICES))


@inline
def _weigh(mixer: Mixer, ticket: Record) -> int:
    """Fill `chances` by softmax. Return the best choice."""
    chances, best, summed = mixer.chances, 0, 0.0
    for choice in range(ticket.choices):
        chances[choice] = 0.0
        for score in range(SCORES):
            chances[choice] += mixer.weights[score] * ticket.scores[choice, score]
        if chances[choice] > chances[best]:
            best = choice
    highest = chances[best]
    for choice in range(ticket.choices):
        chances[choice] = np.exp(chances[choice] - highest) if choice != best else 1.0
        summed += chances[choice]
    for choice in range(ticket.choices):
        chances[choice] /= summed
    return best


@inline
def _between_knots(odds: float) -> tuple[int, float]:
    place = min(max(odds - _KNOTS[0], 0.0), len(_KNOTS) - 1.0)
    knot = min(int(place), len(_KNOTS) - 2)
    return knot, place - knot


@inline
def confidence(mixer: Mixer, odds: float) -> float:
    knot, past = _between_knots(odds)
    return mixer.reliability[knot] * (1 - past) + mixer.reliability[knot + 1] * past


@inline
def decide(mixer: Mixer, ticket: Record) -> None:
    best = _weigh(mixer, ticket)
    chance = mixer.chances[best]
    ticket.answer = ticket.labels[best]
    ticket.odds = min(np.log(chance / (1 - chance)), _KNOTS[-1]) if chance < 1 else _KNOTS[-1]


@inner
def train_mixer(mixer: Mixer, ticket: Record, label: int, lessons: int) -> None:
    """Learn from the scores as they were when the answer was given."""
    knot, past = _between_knots(ticket.odds)
    surprise = (ticket.answer == label) - confidence(mixer, ticket.odds)
    for at, share in ((knot, 1 - past), (knot + 1, past)):
        mixer.evidence[at] = min(mixer.evidence[at] + share, _KNOT_MEMORY)
        mixer.reliability[at] = min(max(mixer.reliability[at] + surprise * share / mixer.evidence[at], 0.0), 1.0)

    truth = NONE
    for choice in range(ticket.choices):
        if ticket.labels[choice] == label:
            truth = choice
    if truth == NONE or ticket.choices == 1:
        return
    _weigh(mixer, ticket)
    rate = max(_RATE / np.sqrt(1 + 3 * lessons / _RATE_HALVED_AT), _LEAST_RATE)
    for score in range(SCORES):
        gradient = float(ticket.scores[truth, score])
        for choice in range(ticket.choices):
            gradient -= mixer.chances[choice] * ticket.scores[choice, score]
        mixer.energy[score] += 0.01 * (gradient * gradient - mixer.energy[score])
        mixer.weights[score] += rate * gradient / np.sqrt(mixer.energy[score] + 1e-4)
