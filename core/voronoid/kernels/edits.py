"""Changes to a layer from outside the stream."""

from voronoid.kernels.arrays import Doubles, Longs
from voronoid.kernels.codebook import NONE
from voronoid.kernels.deferral import Deferral, forget, plan_release
from voronoid.kernels.jit import entry
from voronoid.kernels.journal import NEURON_REMOVED, USER, Journal, log
from voronoid.kernels.layer import PLACED, Layer, add_neuron, relabel, restart_tallies, slot_for
from voronoid.kernels.points import Batch, load_points
from voronoid.kernels.rules import Rules, carry_out


@entry
def insert(
    layer: Layer, deferral: Deferral, points: Doubles, batch: Batch, origin: int, cause: int, into: int, replaced: Longs
) -> None:
    """Make each row a neuron, in the slot `into` unless that is NONE. Note the id of the one that gave way, or NONE."""
    for row in range(len(batch.x)):
        load_points(points, batch, row, 1)
        slot = slot_for(layer, batch.labels[row], False) if into == NONE else into
        replaced[row] = layer.book.ids[slot]
        add_neuron(layer, slot, points, 0, batch.labels[row], origin, cause)
        forget(deferral, slot)
    layer.book.status[0].indexed = 0


@entry
def give_label(layer: Layer, slot: int, label: int) -> None:
    relabel(layer, slot, label)
    restart_tallies(layer, slot)
    layer.neurons[slot].origin = PLACED


@entry
def remove(layer: Layer, deferral: Deferral, slot: int) -> None:
    log(layer.journal, NEURON_REMOVED, USER, layer.book.ids[slot], layer.neurons[slot].label)
    relabel(layer, slot, NONE)
    forget(deferral, slot)
    layer.book.ids[slot], layer.book.status[0].indexed = NONE, 0
    layer.status[0].neurons -= 1


@entry
def release(layer: Layer, rules: Rules, points: Doubles) -> None:
    """Apply the deferred corrections now."""
    carry_out(layer, rules, plan_release(layer, rules.deferral), points, 0)
    layer.book.status[0].indexed = 0


@entry
def note(journal: Journal, kind: int, cause: int) -> None:
    log(journal, kind, cause, NONE, NONE)
