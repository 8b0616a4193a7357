"""The adaptive LVQ rule: neighbours nominate labels, a learned mix of scores picks one, and mistakes add neurons."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Longs, Record, Records, record_type
from voronoid.kernels.codebook import NONE, distance
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.layer import GROWN, Layer
from voronoid.kernels.logarithm import rough_log
from voronoid.kernels.lvq import plan_pair
from voronoid.kernels.mixer import Mixer, confidence, decide, train_mixer
from voronoid.kernels.neighbours import NEIGHBOURS, Neighbours
from voronoid.kernels.profiles import Profiles, score_profiles, train_profiles
from voronoid.kernels.relevance import train_relevance
from voronoid.kernels.scaler import Scaler
from voronoid.kernels.ticket import CHOICES, FRESHNESS, NEARNESS, SCORES, VOTE

RECENT = 4
"""The neurons of this many latest lessons are on every ballot, since many streams come in runs."""

_TRUSTED_FOR = 10  # labelled wins during which a given or promoted neuron answers alone
_FURTHEST = 1e6  # a ratio of squared distances
_SAFE_MARGIN = -0.3  # of (d+ - d-) / (d+ + d-); a closer call adds a neuron, while there is room
_STRAY = 10.0  # times the usual squared distance to a row's own label
_USUAL_MEMORY = 500
_CENTRING_RATE = 0.7

STATUS = record_type(usual="f8")


class Adaptive(NamedTuple):
    near: Neighbours
    recent: Longs
    mixer: Mixer
    profiles: Profiles
    status: Records


@inline
def _nominate(ticket: Record, label: int, most: int) -> int:
    """The label's place on the ballot, or NONE if there is no room."""
    for choice in range(ticket.choices):
        if ticket.labels[choice] == label:
            return choice
    if ticket.choices >= most:
        return NONE
    choice = ticket.choices
    ticket.labels[choice], ticket.choices = label, choice + 1
    for score in range(SCORES):
        ticket.scores[choice, score] = 0.0
    ticket.scores[choice, NEARNESS] = ticket.scores[choice, FRESHNESS] = np.inf
    return int(choice)


@inline
def _score_neighbours(layer: Layer, rule: Adaptive, ticket: Record, points: Doubles, row: int) -> None:
    """Each label's share of a vote by merit; how near its nearest neuron is; and how near and lately right."""
    scores, lessons = ticket.scores, layer.status[0].lessons
    blur = 1e-12 if layer.config[0].cosine else 1e-300
    closest, votes, freshest = rule.near.distances[0] + blur, 0.0, np.inf
    ticket.choices = 0
    for rank in range(NEIGHBOURS + RECENT):
        is_near = rank < NEIGHBOURS
        slot = rule.near.slots[rank] if is_near else rule.recent[rank - NEIGHBOURS]
        if slot == NONE or layer.neurons[slot].label == NONE:  # a given or promoted neuron may have no label yet
            continue
        neuron = layer.neurons[slot]
        choice = _nominate(ticket, neuron.label, CHOICES - 1 if is_near else CHOICES)
        if choice == NONE:
            continue
        gap = rule.near.distances[rank] if is_near else distance(layer.book, slot, points, row)
        ratio = min((gap + blur) / closest, _FURTHEST)
        aged = ratio * (lessons - neuron.last_right + 1)
        vote = (1 + neuron.merit) / ratio if is_near else 0.0
        scores[choice, VOTE] += vote
        scores[choice, NEARNESS] = min(scores[choice, NEARNESS], ratio)
        scores[choice, FRESHNESS] = min(scores[choice, FRESHNESS], aged)
        votes, freshest = votes + vote, min(freshest, aged)
    for choice in range(ticket.choices):
        scores[choice, VOTE] /= votes
        scores[choice, NEARNESS] = -min(rough_log(scores[choice, NEARNESS]), 3.0)
        scores[choice, FRESHNESS] = -0.5 * min(rough_log(scores[choice, FRESHNESS] / freshest), 8.0)


@inner
def consult(
    layer: Layer, rule: Adaptive, scaler: Scaler, ticket: Record, points: Doubles, row: int, answered: bool
) -> float:
    """Unless the row was `answered` before, fill in its ballot from its neighbours. Return the confidence."""
    winner = layer.neurons[rule.near.slots[0]]
    if winner.label == NONE:
        return np.nan
    if answered or (winner.origin != GROWN and winner.judged < _TRUSTED_FOR):
        return winner.accuracy
    _score_neighbours(layer, rule, ticket, points, row)
    if ticket.choices > 1:
        score_profiles(rule.profiles, scaler, ticket, points, row, layer.status[0].lessons)
    decide(rule.mixer, ticket)
    return confidence(rule.mixer, ticket.odds)


@inline
def _nearest_side(layer: Layer, near: Neighbours, label: int, same: bool) -> tuple[int, float]:
    for rank in range(NEIGHBOURS):
        if near.slots[rank] != NONE and (layer.neurons[near.slots[rank]].label == label) == same:
            return near.slots[rank], near.distances[rank]
    return NONE, np.inf


@inner
def plan_adaptive(
    layer: Layer, rule: Adaptive, scaler: Scaler, ticket: Record, points: Doubles, row: int, label: int
) -> tuple[int, bool]:
    """Learn all but the moves. Return their plan, and whether the row should become a neuron."""
    config, status, lessons = layer.config[0], rule.status[0], layer.status[0].lessons
    if ticket.choices and not config.rehearsing:
        train_mixer(rule.mixer, ticket, label, lessons)
    train_profiles(rule.profiles, scaler, ticket, points, row, label, lessons)
    right, near = _nearest_side(layer, rule.near, label, True)
    wrong, far = _nearest_side(layer, rule.near, label, False)
    if right == NONE:
        return 0, True
    neuron = layer.neurons[right]
    neuron.merit, neuron.last_right = neuron.merit + 1, lessons
    rule.recent[lessons % RECENT] = right
    if near <= (1e-12 if config.cosine else 0.0):
        return 0, False

    stray = near > _STRAY * status.usual > 0
    status.usual += ((_STRAY * status.usual if stray else near) - status.usual) / min(lessons, _USUAL_MEMORY)
    doubt = near / (near + far)  # (1 + margin) / 2
    closeness = 4 * doubt * (1 - doubt)  # 1 - margin^2
    if wrong != NONE and config.learn_relevance and not config.metric_held:
        train_relevance(scaler.relevance, layer.book, points, row, right, near, wrong, far)
    if config.settling:  # the last touches go to the borders
        closeness *= closeness * closeness * closeness
    # Away from any rival only this pulls, which takes a neuron to the middle of its rows.
    centring = _CENTRING_RATE / (1 + min(neuron.merit, _USUAL_MEMORY)) / neuron.rate
    pull = 0.0 if stray else min(closeness * (1 - doubt) + centring, 1 / neuron.rate)
    steps = plan_pair(layer, right, pull, wrong, 0.5 * closeness * doubt)
    close_call = 2 * doubt - 1 > _SAFE_MARGIN and layer.status[0].neurons < config.max_neurons
    return steps, stray or close_call or (ticket.answer != label and ticket.answer != NONE)
