"""What a labelled row says about its winner: how often its label is right, and which label it should carry."""

from voronoid.kernels.codebook import NONE
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.layer import TALLIES, Layer, relabel

_MEMORY = 100  # labelled rows won


@inline
def judge(layer: Layer, slot: int, label: int) -> None:
    neuron = layer.neurons[slot]
    neuron.judged = min(neuron.judged + 1, _MEMORY)
    neuron.accuracy += ((neuron.label == label) - neuron.accuracy) / (neuron.judged + 2)


@inner
def tally(layer: Layer, slot: int, label: int) -> None:
    """An unsupervised neuron takes the label that it has won most lately."""
    neuron = layer.neurons[slot]
    found, weakest, held = NONE, 0, 0.0
    for entry in range(TALLIES):
        neuron.tallies[entry] *= 1 - 1 / _MEMORY
        if neuron.tallied[entry] == label:
            found = entry
        elif neuron.tallied[entry] == neuron.label:
            held = neuron.tallies[entry]
        if neuron.tallies[entry] < neuron.tallies[weakest]:
            weakest = entry
    if found == NONE:
        found = weakest
        neuron.tallied[found], neuron.tallies[found] = label, 0.0
    neuron.tallies[found] += 1
    if neuron.label != label and neuron.tallies[found] > held:
        relabel(layer, slot, label)
