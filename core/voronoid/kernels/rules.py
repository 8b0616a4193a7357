"""How a layer learns from one row: its rule plans the moves, and the row may become a neuron."""

from typing import NamedTuple

from voronoid.kernels.adaptive import RECENT, Adaptive, plan_adaptive
from voronoid.kernels.arrays import Doubles, Record
from voronoid.kernels.codebook import NONE, SWEPT
from voronoid.kernels.deferral import Deferral, defer, forget
from voronoid.kernels.grid import Grid, cool, map_rate, plan_neighbourhood
from voronoid.kernels.jit import inline
from voronoid.kernels.journal import LEARNING
from voronoid.kernels.judging import judge, tally
from voronoid.kernels.layer import (
    ADAPTIVE,
    ADDITIVE,
    GLVQ,
    GROWN,
    LVQ1,
    MAP,
    OLVQ1,
    Layer,
    add_neuron,
    plan_step,
    relabel,
    slot_for,
)
from voronoid.kernels.lvq import plan_glvq, plan_lvq1, plan_lvq2, push_limit
from voronoid.kernels.missing import Gaps, adopt_new_features, complete
from voronoid.kernels.moves import can_drag, drag, move
from voronoid.kernels.scaler import Scaler
from voronoid.kernels.search import Nearest
from voronoid.kernels.upkeep import VISIT_EVERY, Upkeep, learner, visit
from voronoid.kernels.ways import follow_slot

_SAME_DIRECTION = 1e-12  # the squared distance that rounding leaves between a unit input and its float32 copy


class Rules(NamedTuple):
    """What the rules keep beside the layer. A model uses only the parts of its own."""

    grid: Grid
    deferral: Deferral
    upkeep: Upkeep
    adaptive: Adaptive
    gaps: Gaps


@inline
def _is_seed(layer: Layer, best: Nearest, label: int) -> bool:
    config = layer.config[0]
    starting = layer.status[0].born < config.starting_neurons
    distinct = best.distance > (_SAME_DIRECTION if config.cosine else 0.0)
    if not config.supervised:
        return bool(starting and (distinct or config.rule == MAP))
    if layer.population[label] == 0:
        layer.seeds_owed[label] = 0 if starting else config.seeds_per_label - 1
        return True
    if layer.seeds_owed[label] > 0 and distinct and layer.status[0].neurons < config.max_neurons:
        layer.seeds_owed[label] -= 1
        return True
    return bool(starting and distinct)


@inline
def _plan(layer: Layer, rules: Rules, best: Nearest, points: Doubles, row: int, label: int, spread: float) -> int:
    """The plan of any rule but the adaptive one."""
    config = layer.config[0]
    if config.rule == MAP:
        return plan_neighbourhood(layer, rules.grid, best.slot)
    if not config.supervised:
        return plan_step(layer, 0, learner(layer, rules.upkeep, best, points, row) if config.upkeep else best.slot, 1.0)
    if config.rule == LVQ1 or config.rule == OLVQ1:
        return plan_lvq1(layer, best, label, push_limit(layer, spread))
    if config.rule == GLVQ:
        return plan_glvq(layer, best, points, row, label, push_limit(layer, spread))
    return plan_lvq2(layer, best, label, push_limit(layer, spread))


@inline
def _next_rate(layer: Layer, rules: Rules, slot: int, share: float) -> float:
    """The rate of a move. A neuron's own rate slows with each, or under OLVQ1 quickens with a push."""
    config, neuron = layer.config[0], layer.neurons[slot]
    if config.rule == MAP:
        return map_rate(layer, rules.grid)
    rate = neuron.rate
    slowed = rate / (1 + (share * rate if config.rule == OLVQ1 else rate))
    neuron.rate = max(config.least_rate, min(config.rate, slowed))
    return rate


@inline
def carry_out(layer: Layer, rules: Rules, steps: int, points: Doubles, row: int) -> None:
    """Make the planned moves: toward the row or, if they were deferred, by the gathered corrections."""
    config = layer.config[0]
    deferred = config.update_every > 1
    if config.rule == MAP and not deferred and can_drag(layer.book, points, row):
        rate = map_rate(layer, rules.grid) * config.damping
        drag(layer.book, layer.plan.slots, layer.plan.shares, steps, rate, config.cosine)
        return
    source, decay = rules.deferral.sums if deferred else points, 0.0 if deferred or config.rule == ADDITIVE else 1.0
    for step in range(steps):
        slot, share = layer.plan.slots[step], layer.plan.shares[step]
        rate = _next_rate(layer, rules, slot, share) * share * config.damping
        move(layer.book, slot, source, slot if deferred else row, rate, decay, config.cosine)
        if deferred:
            forget(rules.deferral, slot)


@inline
def _grow(layer: Layer, rules: Rules, ticket: Record, winner: int, points: Doubles, row: int, label: int) -> int:
    slot = slot_for(layer, label, layer.config[0].rule == ADAPTIVE)
    complete(layer, rules.gaps, winner, points, row)
    add_neuron(layer, slot, rules.gaps.completed, 0, label, GROWN, LEARNING)
    ticket.born_slot, ticket.born_id = slot, layer.book.ids[slot]
    if layer.config[0].rule == ADAPTIVE:
        rules.adaptive.recent[layer.status[0].lessons % RECENT] = slot
    return slot


@inline
def _lives_on(layer: Layer, ticket: Record) -> bool:
    """Whether the row became a neuron that is still there."""
    return bool(ticket.born_slot != NONE and layer.book.ids[ticket.born_slot] == ticket.born_id)


@inline
def _take_label(layer: Layer, ticket: Record, winner: int, label: int) -> None:
    supervised = layer.config[0].supervised
    if supervised and _lives_on(layer, ticket):  # this very row became a neuron, under another label
        relabel(layer, ticket.born_slot, label)
    if winner != NONE:
        if layer.neurons[winner].label != NONE:
            judge(layer, winner, label)
        if not supervised:
            tally(layer, winner, label)


@inline
def teach(
    layer: Layer, rules: Rules, scaler: Scaler, ticket: Record, best: Nearest, points: Doubles, row: int, rows: int
) -> None:
    """Learn one row of a block of `rows`, with the label on its ticket."""
    config, status, label = layer.config[0], layer.status[0], ticket.label
    if config.supervised and label == NONE:
        return
    if ticket.taught and not config.supervised:  # only the label is new
        _take_label(layer, ticket, best.slot, label)
        return
    status.lessons += 1
    if config.supervised and best.slot != NONE and layer.neurons[best.slot].label == NONE:
        relabel(layer, best.slot, label)
    grows = not _lives_on(layer, ticket) and _is_seed(layer, best, label)
    if label != NONE and not grows:
        _take_label(layer, ticket, best.slot, label)
    steps = 0
    if config.rule == ADAPTIVE:
        steps, wanted = plan_adaptive(layer, rules.adaptive, scaler, ticket, points, row, label)
        steps, grows = 0 if grows else steps, grows or (wanted and not config.settling)
    elif not grows:
        steps = _plan(layer, rules, best, points, row, label, scaler.status[0].spread)
    if config.allow_missing:  # after the searches, and before a correction is measured from a placeholder
        adopt_new_features(layer, rules.gaps, points, row)
    if config.update_every > 1 and not grows:
        steps = defer(layer, rules.deferral, steps, points, row, 0.0 if config.rule == ADDITIVE else 1.0)
    carry_out(layer, rules, steps, points, row)
    if grows:
        steps = plan_step(layer, steps, _grow(layer, rules, ticket, best.slot, points, row, label), 0.0)
    elif config.rule == MAP:
        cool(layer, rules.grid)
    elif config.upkeep and status.lessons % VISIT_EVERY == 0:
        steps = visit(layer, rules.upkeep, rules.deferral, steps)
    for step in range(0 if layer.book.status[0].way == SWEPT else steps):
        follow_slot(layer.book, layer.plan.slots[step], row + 1, rows)
