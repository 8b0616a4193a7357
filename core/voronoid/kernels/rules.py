"""How a layer learns from one row: the row becomes a neuron, or the winner moves.

Kohonen, Self-Organizing Maps (3rd edition, 2001): chapter 3 for the unsupervised rules, chapter 6 for LVQ1 and OLVQ1.
"""

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.codebook import NONE
from voronoid.kernels.jit import inline
from voronoid.kernels.layer import ADDITIVE, OLVQ1, Layer, add_neuron, relabel, slot_for
from voronoid.kernels.moves import move
from voronoid.kernels.search import Nearest

_SAME_DIRECTION = 1e-12  # the squared distance that rounding leaves between a unit input and its float32 copy
_MEMORY = 100  # labelled rows over which a neuron's accuracy and label vote are taken

LEASH = 2.0
"""A neuron is not pushed by an input further away than this many spreads, squared distances both.

Where most answers are wrong, pushes outweigh pulls and the plain rule sends every neuron off to infinity.
"""


@inline
def _becomes_neuron(layer: Layer, best: Nearest, label: int) -> bool:
    config = layer.config[0]
    starting = layer.status[0].next_id < config.starting_neurons
    distinct = best.distance > (_SAME_DIRECTION if config.cosine else 0.0)
    if not config.supervised:
        return bool(starting and distinct)
    if layer.population[label] == 0:
        layer.seeds_owed[label] = 0 if starting else config.seeds_per_label - 1
        return True
    if layer.seeds_owed[label] > 0 and distinct and layer.book.status[0].span < config.max_neurons:
        layer.seeds_owed[label] -= 1
        return True
    return bool(starting and distinct)


@inline
def _judge(layer: Layer, slot: int, label: int) -> None:
    """Score the winner's label against the row's. Unsupervised neurons follow a Boyer-Moore majority vote."""
    neuron = layer.neurons[slot]
    right = neuron.label == label
    if neuron.label == NONE or not (right or neuron.lead > 0 or layer.config[0].supervised):
        relabel(layer, slot, label)
        return
    neuron.lead = max(0, min(neuron.lead + 2 * right - 1, _MEMORY))
    neuron.judged = min(neuron.judged + 1, _MEMORY)
    neuron.accuracy += (right - neuron.accuracy) / (neuron.judged + 2)


@inline
def teach(layer: Layer, best: Nearest, points: Doubles, row: int, label: int, spread: float) -> int:
    """Learn one row. Return the slot that changed, or NONE."""
    config = layer.config[0]
    if config.supervised and label == NONE:
        return NONE
    if _becomes_neuron(layer, best, label):
        slot = slot_for(layer, label)
        add_neuron(layer, slot, points, row, label)
        return slot
    if label != NONE:
        _judge(layer, best.slot, label)

    neuron = layer.neurons[best.slot]
    sign = -1.0 if config.supervised and neuron.label != label else 1.0
    step = sign * neuron.rate
    slowed = neuron.rate / (1 + (step if config.rule == OLVQ1 else neuron.rate))
    neuron.rate = max(config.least_rate, min(config.rate, slowed))
    if sign < 0 and layer.status[0].from_stream and not config.cosine and best.distance > LEASH * spread:
        return NONE
    move(layer.book, best.slot, points, row, step, 0.0 if config.rule == ADDITIVE else 1.0, config.cosine)
    return best.slot
