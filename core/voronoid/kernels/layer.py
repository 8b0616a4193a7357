"""The neurons: a codebook, what is known about each slot, and the adding of new ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles, Ints, Records, record_type
from voronoid.kernels.codebook import NONE, Codebook
from voronoid.kernels.jit import inner
from voronoid.kernels.moves import place

SUBTRACTIVE, ADDITIVE, LVQ1, OLVQ1 = range(4)
RULES = {"subtractive": SUBTRACTIVE, "additive": ADDITIVE, "lvq1": LVQ1, "olvq1": OLVQ1}

CONFIG = record_type(
    rule="i8",
    supervised="?",
    cosine="?",
    standardise="?",
    learn_novel="?",
    starting_neurons="i8",
    max_neurons="i8",
    seeds_per_label="i8",
    rate="f8",
    least_rate="f8",
)

STATUS = record_type(
    clock="i8",  # rows that were learned or observed
    next_id="i8",
    from_stream="?",
)

NEURON = record_type(
    label="i4",
    lead="i4",  # unsupervised kinds: how far the label is ahead in the vote among the rows won
    rate="f8",
    judged="f8",  # labelled rows won, up to the memory of `accuracy`
    accuracy="f8",
    last_won="i8",
)


class Layer(NamedTuple):
    book: Codebook
    neurons: Records  # by slot
    population: Ints  # by label: how many neurons carry it
    seeds_owed: NDArray[np.uint8]  # by label: how many more of its examples become neurons
    config: Records
    status: Records


@inner
def relabel(layer: Layer, slot: int, label: int) -> None:
    neuron = layer.neurons[slot]
    if neuron.label != NONE:
        layer.population[neuron.label] -= 1
    if label != NONE:
        layer.population[label] += 1
    neuron.label, neuron.lead, neuron.judged, neuron.accuracy = label, 1, 0.0, 0.5


@inner
def slot_for(layer: Layer, label: int) -> int:
    """A free slot or, in a full layer, the one idle for longest. A label's last neuron goes only if all are."""
    status = layer.book.status[0]
    if status.span < layer.config[0].max_neurons:
        return int(status.span)
    choice, lowest = 0, (True, np.iinfo(np.int64).max)
    for slot in range(status.span):
        neuron = layer.neurons[slot]
        is_last = neuron.label != NONE and neuron.label != label and layer.population[neuron.label] == 1
        if (is_last, neuron.last_won) < lowest:
            choice, lowest = slot, (is_last, neuron.last_won)
    return choice


@inner
def add_neuron(layer: Layer, slot: int, points: Doubles, row: int, label: int) -> None:
    status, neuron = layer.status[0], layer.neurons[slot]
    place(layer.book, slot, status.next_id, points, row)
    status.next_id += 1
    relabel(layer, slot, label)
    neuron.rate, neuron.last_won = layer.config[0].rate, status.clock
