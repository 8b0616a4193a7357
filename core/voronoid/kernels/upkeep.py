"""Keeps every neuron of a Kohonen layer useful: a conscience, and the reseeding of losers and twins.

The conscience follows DeSieno, Adding a Conscience to Competitive Learning (ICNN 1988).
"""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Records, record_type
from voronoid.kernels.codebook import NONE, distance
from voronoid.kernels.deferral import Deferral, forget
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.journal import UPKEEP
from voronoid.kernels.layer import GROWN, PLACED, Layer, add_neuron, plan_step
from voronoid.kernels.moves import move
from voronoid.kernels.search import Nearest
from voronoid.kernels.simd import load, or_else, starts, store, widen

VISIT_EVERY = 16  # lessons; the slots are visited in turn
_HANDICAP = 0.2  # the most by which the runner-up may be further off, squared, and still learn
_LOAD_KEPT = 0.9  # at each visit
_LOSER_IDLE = 200  # rows a neuron; so a loser has missed about this many wins
_ERROR_MEMORY = 32
_TWIN_GAP = 0.3  # of the error where a neuron is needed, squared distances both
_CLEARLY_WORSE = 2.0
_LEAST_SPLIT = 0.2
_WORST_MEMORY = 256  # lessons

STATUS = record_type(worst="f8", worst_at="i8", worst_winner="i8")


class Upkeep(NamedTuple):
    points: Doubles  # row 0 is the worst represented input of late, and row 1 is scratch
    status: Records


@inline
def learner(layer: Layer, upkeep: Upkeep, best: Nearest, points: Doubles, row: int) -> int:
    """Note how well a row is represented. Return the slot that learns it: the runner-up, if that wins far less."""
    status, winner, lessons = upkeep.status[0], layer.neurons[best.slot], layer.status[0].lessons
    winner.error += (best.distance - winner.error) * (1 / _ERROR_MEMORY)
    if best.distance > status.worst or lessons - status.worst_at > _WORST_MEMORY:
        status.worst, status.worst_at, status.worst_winner = best.distance, lessons, best.slot
        for j in starts(points.shape[1]):
            store(
                upkeep.points, (0, j), or_else(load(points, (row, j)), widen(load(layer.book.vectors, (best.slot, j))))
            )
    slot = best.slot
    if best.second_slot != NONE:
        winner.rival, other = best.second_slot, layer.neurons[best.second_slot]
        surplus = _HANDICAP * best.distance * (winner.load - other.load)
        if (best.second_distance - best.distance) * (winner.load + other.load) < surplus and other.origin != PLACED:
            slot = best.second_slot
    layer.neurons[slot].load += 1
    return slot


@inline
def _is_loser(layer: Layer, slot: int) -> bool:
    neuron = layer.neurons[slot]
    patience = (_LOSER_IDLE if neuron.hits else VISIT_EVERY) * layer.book.status[0].span
    return bool(layer.status[0].clock - neuron.last_won > patience and neuron.load < 1)


@inline
def _copy_to_scratch(layer: Layer, upkeep: Upkeep, slot: int) -> None:
    for j in starts(upkeep.points.shape[1]):
        store(upkeep.points, (1, j), widen(load(layer.book.vectors, (slot, j))))


@inline
def _reseed(layer: Layer, upkeep: Upkeep, slot: int) -> None:
    """Start from the worst input's winner, and go toward the input by as much of the way as is not noise.

    With many features, a neuron on one noisy input would be too far from all others ever to win.
    """
    status, config = upkeep.status[0], layer.config[0]
    way = max(1 - layer.neurons[status.worst_winner].error / status.worst, _LEAST_SPLIT) ** 2
    _copy_to_scratch(layer, upkeep, status.worst_winner)
    add_neuron(layer, slot, upkeep.points, 1, NONE, GROWN, UPKEEP)
    move(layer.book, slot, upkeep.points, 0, way, 1.0, config.cosine)
    layer.neurons[slot].rate = max(config.rate * np.sqrt(way), config.least_rate)
    status.worst = 0.0


@inline
def _merge_twin(layer: Layer, upkeep: Upkeep, slot: int) -> bool:
    """If a neuron is its rival's twin and is needed far more elsewhere, let the rival stand for both."""
    neuron = layer.neurons[slot]
    rival, need = layer.neurons[neuron.rival], layer.neurons[upkeep.status[0].worst_winner].error
    alike = (
        neuron.rival != slot
        and layer.book.ids[neuron.rival] != NONE
        and rival.label == neuron.label
        and rival.origin != PLACED
    )
    settled = neuron.hits > 2 * _ERROR_MEMORY and rival.load >= neuron.load > 0
    if not (alike and settled and need > _CLEARLY_WORSE * max(neuron.error, rival.error)):
        return False
    _copy_to_scratch(layer, upkeep, slot)
    if distance(layer.book, neuron.rival, upkeep.points, 1) > _TWIN_GAP * need:
        return False
    share = neuron.load / (neuron.load + rival.load)
    move(layer.book, neuron.rival, upkeep.points, 1, share, 1.0, layer.config[0].cosine)
    rival.load += neuron.load
    return True


@inner
def visit(layer: Layer, upkeep: Upkeep, deferral: Deferral, steps: int) -> int:
    """Look at the next slot, and reseed it if it is wasted. The slots that change are added to the plan."""
    slot = layer.status[0].lessons // VISIT_EVERY % layer.book.status[0].span
    neuron, status = layer.neurons[slot], upkeep.status[0]
    neuron.load *= _LOAD_KEPT
    if layer.book.ids[slot] == NONE or neuron.origin == PLACED or status.worst == 0 or layer.config[0].settling:
        return steps
    if not _is_loser(layer, slot):
        if not _merge_twin(layer, upkeep, slot):
            return steps
        steps = plan_step(layer, steps, neuron.rival, 0.0)
    _reseed(layer, upkeep, slot)
    forget(deferral, slot)
    return plan_step(layer, steps, slot, 0.0)
