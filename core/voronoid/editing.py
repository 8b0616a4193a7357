"""Neurons that a user adds, relabels or removes, and candidates that become neurons."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from voronoid import candidates
from voronoid.columns import is_whole
from voronoid.errors import InvalidInput, quoted
from voronoid.kernels import edits
from voronoid.kernels.arrays import Floats
from voronoid.kernels.codebook import NONE, used_slots
from voronoid.kernels.journal import PROMOTION, USER
from voronoid.kernels.layer import PLACED, Layer
from voronoid.labels import Label, as_labels
from voronoid.results import Promotion

if TYPE_CHECKING:
    from voronoid.engine import Engine

_IDLE_SHARE = 0.25  # of a map's units, among which a new neuron takes the place of the nearest


def add(engine: Engine, vector: Floats, label: Label | None, cause: int = USER) -> Promotion:
    layer = engine.state.layer
    replaced = int(engine.insert(vector, [label], PLACED, cause, "label", _unit_to_replace(engine, vector))[0])
    engine.mark_covered_candidates()
    return Promotion(int(layer.status["next_id"][0]) - 1, None if replaced == NONE else replaced)


def _spare(layer: Layer) -> NDArray[np.bool_]:
    """By slot: whether the neuron is neither placed nor its label's last."""
    labels = layer.neurons["label"]
    spare: NDArray[np.bool_] = (layer.neurons["origin"] != PLACED) & ((labels == NONE) | (layer.population[labels] > 1))
    return spare


def _unit_to_replace(engine: Engine, vector: Floats) -> int:
    """In a full map, an idle unit that is already like the vector, so that the map's order suffers least."""
    layer, settings = engine.state.layer, engine.settings
    if settings.kind != "som" or engine.neuron_count() < settings.max_neurons:
        return NONE
    neurons = layer.neurons
    free = np.flatnonzero(_spare(layer))
    if len(free) == 0:
        return NONE
    by_idleness = free[np.lexsort((neurons["hits"][free], neurons["last_won"][free]))]
    idle = by_idleness[: max(1, int(_IDLE_SHARE * len(free)))]
    gaps = layer.book.vectors[idle, : settings.dim].astype(np.float64) - vector
    return int(idle[(gaps**2 * layer.book.metric[: settings.dim]).sum(axis=1).argmin()])


def promote(engine: Engine, slot: int, label: Label | None) -> Promotion:
    promotion = add(engine, engine.centres(slot), label, PROMOTION)
    candidates.release(engine.state.groups, slot)
    return promotion


def promote_ready(engine: Engine) -> None:
    """With the label that most of their inputs had. No placed neuron gives way to them, nor a label's last."""
    groups, layer = engine.state.groups, engine.state.layer
    while len(ready := candidates.ready_slots(groups)):
        if engine.neuron_count() == engine.settings.max_neurons and not _spare(layer).any():
            break
        promote(engine, int(ready[0]), engine.labels.table[groups.groups["label"][ready[0]]])
    groups.status["news"] = False


def _find(engine: Engine, neuron_id: Any) -> int:
    book = engine.state.layer.book
    if is_whole(type(neuron_id)) and 0 <= neuron_id < 2**63 and len(slots := np.flatnonzero(book.ids == neuron_id)):
        return int(slots[0])
    raise InvalidInput(f"no neuron has id {quoted(neuron_id)}; it may have been removed or replaced")


def relabel(engine: Engine, neuron_id: Any, label: Label | None) -> None:
    slot, column = _find(engine, neuron_id), as_labels([label], 1, "label")
    assert column is not None
    edits.give_label(engine.state.layer, slot, int(engine.labels.encode(column, "label")[0]))


def remove(engine: Engine, neuron_id: Any) -> None:
    slot, state = _find(engine, neuron_id), engine.state
    if engine.settings.kind == "som":
        raise InvalidInput("a map's grid is fixed, so none of its neurons can be removed")
    if len(used_slots(state.layer.book)) == 1:
        raise InvalidInput(f"neuron {neuron_id} is the model's last, and cannot be removed")
    edits.remove(state.layer, state.rules.deferral, slot)
    state.watch.status["intact"] = False
    state.rules.upkeep.status["worst"] = 0  # it may have been this neuron's input
    state.groups.status["news"] = True  # a candidate may have been waiting for room
    engine.mark_covered_candidates()
