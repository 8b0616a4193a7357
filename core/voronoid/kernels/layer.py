"""The neurons: a codebook, what is known about each slot, and the adding of new ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles, Ints, Longs, Records, record_type
from voronoid.kernels.codebook import NONE, Codebook
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.journal import NEURON_ADDED, NEURON_REMOVED, Journal, log
from voronoid.kernels.moves import place

SUBTRACTIVE, ADDITIVE, MAP, LVQ1, OLVQ1, LVQ21, LVQ3, GLVQ, ADAPTIVE = range(9)
GROWN, GIVEN, PLACED = range(3)  # from the stream; in a codebook to start from; promoted, added or relabelled
TALLIES = 4
_LOOKED_AT = 127  # neurons, for one to give way in haste

CONFIG = record_type(
    rule="i8",
    supervised="?",
    from_stream="?",
    cosine="?",
    standardise="?",
    allow_missing="?",
    learn_novel="?",
    learn_relevance="?",
    upkeep="?",
    auto_growth="?",
    starting_neurons="i8",
    max_neurons="i8",
    seeds_per_label="i8",
    refresh_gap="i8",  # the most rows between two refreshes of the metric
    update_every="i8",
    rate="f8",
    least_rate="f8",
    window_ratio="f8",
    epsilon="f8",
    cooling="f8",  # what each row leaves of a map's heat
    # Only `fit` changes these.
    damping="f8",  # multiplies every step
    rehearsing="?",  # the rows have been learned before, so their answers prove nothing
    settling="?",  # no neuron comes or goes
    metric_held="?",
)

STATUS = record_type(
    clock="i8",  # rows that were learned or observed
    lessons="i8",  # rows that the rule was given
    born="i8",  # neurons ever made
    next_id="i8",  # the same, unless a rollback has skipped some ids
    neurons="i8",
    frozen="?",
)

NEURON = record_type(
    label="i4",
    origin="i4",
    rate="f8",
    hits="i8",
    last_won="i8",  # by the clock
    judged="f8",  # labelled rows won, up to the memory of `accuracy`
    accuracy="f8",
    # The adaptive rule: how often, and in which lesson last, it was the nearest of a row's own label.
    merit="f8",
    last_right="i8",
    # Upkeep.
    load="f8",  # rows learned lately
    error="f8",  # mean squared distance of the rows won lately
    rival="i8",  # the slot of its latest runner-up
    # Candidates: the rows far from it that ordinary traffic has brought, and those too recent to count as such.
    tail="f8",
    fresh_tail="f8",
    # Unsupervised kinds: the labels that it has won most lately, and how often.
    tallied=("i4", (TALLIES,)),
    tallies=("f4", (TALLIES,)),
)


class Plan(NamedTuple):
    """What a rule wants done with one row."""

    slots: Longs
    shares: Doubles  # of the learning rate; negative pushes. Slots that change otherwise are added with 0.


class Layer(NamedTuple):
    book: Codebook
    neurons: Records  # by slot
    population: Ints  # by label: how many neurons carry it
    seeds_owed: NDArray[np.uint8]  # by label: how many more of its examples become neurons
    plan: Plan
    journal: Journal
    config: Records
    status: Records


@inline
def plan_step(layer: Layer, steps: int, slot: int, share: float) -> int:
    """Add to a plan that has `steps` steps. Return how many it has now."""
    layer.plan.slots[steps], layer.plan.shares[steps] = slot, share
    return steps + 1


@inner
def relabel(layer: Layer, slot: int, label: int) -> None:
    neuron = layer.neurons[slot]
    if neuron.label != NONE:
        layer.population[neuron.label] -= 1
    if label != NONE:
        layer.population[label] += 1
    neuron.label, neuron.judged, neuron.accuracy = label, 0.0, 0.5


@inline
def restart_tallies(layer: Layer, slot: int) -> None:
    neuron = layer.neurons[slot]
    for tally in range(TALLIES):
        neuron.tallied[tally], neuron.tallies[tally] = NONE, 0.0
    if neuron.label != NONE:
        neuron.tallied[0], neuron.tallies[0] = neuron.label, 1.0


@inner
def slot_for(layer: Layer, label: int, hasty: bool) -> int:
    """A free slot or, in a full layer, that of the least useful neuron.

    Placed neurons go only after all others, and a label's last neuron after those. A `hasty` choice is made among
    the next few slots in turn, since a stream may ask for one with every other row.
    """
    config, status, span = layer.config[0], layer.status[0], layer.book.status[0].span
    if status.neurons < span:
        for slot in range(span):
            if layer.book.ids[slot] == NONE:
                return slot
    if span < config.max_neurons:
        return int(span)
    choice, least_shelter, most_idle = 0, 3, 0.0
    start = status.born * _LOOKED_AT % span if hasty and span > _LOOKED_AT else 0
    for seen in range(span):
        if hasty and seen >= _LOOKED_AT and least_shelter == 0:
            break
        slot = start + seen - (span if start + seen >= span else 0)
        neuron = layer.neurons[slot]
        if config.rule == ADAPTIVE:
            idle = (status.lessons - neuron.last_right) / (1 + neuron.merit)
        else:
            idle = float(status.clock - neuron.last_won)
        if idle > most_idle or least_shelter > 0:
            is_last = neuron.label != NONE and neuron.label != label and layer.population[neuron.label] == 1
            shelter = 2 if is_last else int(neuron.origin == PLACED)
            if shelter < least_shelter or (shelter == least_shelter and idle > most_idle):
                choice, least_shelter, most_idle = slot, shelter, idle
    return choice


@inner
def add_neuron(layer: Layer, slot: int, points: Doubles, row: int, label: int, origin: int, cause: int) -> None:
    status, neuron = layer.status[0], layer.neurons[slot]
    if layer.book.ids[slot] == NONE:
        status.neurons += 1
    else:
        log(layer.journal, NEURON_REMOVED, cause, layer.book.ids[slot], neuron.label)
    log(layer.journal, NEURON_ADDED, cause, status.next_id, label)
    place(layer.book, slot, status.next_id, points, row)
    status.born, status.next_id = status.born + 1, status.next_id + 1
    relabel(layer, slot, label)
    neuron.origin, neuron.rate, neuron.hits, neuron.last_won = origin, layer.config[0].rate, 0, status.clock
    neuron.merit, neuron.last_right = 0.0, status.lessons
    neuron.load, neuron.error, neuron.rival = 0.0, 0.0, slot
    neuron.tail = neuron.fresh_tail = 0.0
    restart_tallies(layer, slot)
