"""The way of a vector through the kernels: search, answer, monitor, update."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.adaptive import consult
from voronoid.kernels.arrays import Doubles, Floats, Ints, Longs, Record, Records, record_type
from voronoid.kernels.candidates import Groups, gather, note_tail
from voronoid.kernels.codebook import COARSE, NONE, SWEPT
from voronoid.kernels.drift import SETTLING, Watch, note_verdict, rows_until_test, sample, watch_rows
from voronoid.kernels.grid import moves_many
from voronoid.kernels.jit import fixed_entry, inline, inner
from voronoid.kernels.layer import ADAPTIVE, MAP, Layer
from voronoid.kernels.missing import complete
from voronoid.kernels.neighbours import find_neighbours
from voronoid.kernels.novelty import Calibration, note_distance, rank_distances
from voronoid.kernels.points import Batch, fetch_ahead, load_points
from voronoid.kernels.rules import Rules, teach
from voronoid.kernels.scaler import Scaler, refresh, track
from voronoid.kernels.scorecard import EVER, OUTCOMES, record
from voronoid.kernels.search import Nearest, begin_block, begin_row, nearest
from voronoid.kernels.ways import block_rows, choose_way, follow_metric, is_behind, prepare_index

COUNTS = record_type(learned="i8", observed="i8", flagged="i8")
_ROWS_TO_INDEX = 32  # sweeping for so many costs about as much as building the panels


class State(NamedTuple):
    layer: Layer
    rules: Rules
    scaler: Scaler
    calibration: Calibration
    groups: Groups
    watch: Watch
    wins: Longs  # by slot
    counts: Records
    verdicts: Records  # 1 for each right answer and 0 for each wrong one
    outcomes: Ints  # a ring of the latest verdicts' labels: the true one, and the answer
    errors: Records  # plain distances to the winner
    points: Doubles  # the block in hand


class Output(NamedTuple):
    winner: Longs
    runner_up: Longs
    distance: Doubles
    activation: Floats
    slot: Longs
    novelty: Floats
    novel: NDArray[np.bool_]
    label: Ints
    confidence: Floats


_OUTPUT_TYPES = [np.dtype(code) for code in ("i8", "i8", "f8", "f4", "i8", "f4", "?", "i4", "f4")]


def new_output(rows: int) -> Output:
    return Output(*[np.empty(rows, dtype) for dtype in _OUTPUT_TYPES])


@inline
def _search(state: State, row: int, rows: int) -> Nearest:
    """The panels bound `rows` at once: this row alone, or the whole block."""
    book, way = state.layer.book, state.layer.book.status[0].way
    if way > COARSE:
        begin_row(book, state.points, row)
    elif rows == 1 or row == 0:
        begin_block(book, state.points, row, rows, way == COARSE)
    if state.layer.config[0].rule == ADAPTIVE:
        return find_neighbours(book, state.rules.adaptive.near, state.points, row)
    return nearest(book, state.points, row)


@inline
def _answer(state: State, best: Nearest, out: Output, row: int) -> None:
    layer = state.layer
    out.slot[row], out.distance[row] = best.slot, best.distance
    out.runner_up[row] = NONE if best.second_slot == NONE else layer.book.ids[best.second_slot]
    if best.slot == NONE:
        out.winner[row] = out.label[row] = NONE
        out.confidence[row] = np.nan
        return
    neuron = layer.neurons[best.slot]
    out.winner[row], out.label[row] = layer.book.ids[best.slot], neuron.label
    out.confidence[row] = np.nan if neuron.label == NONE else neuron.accuracy


@inner
def _activate(distances: Doubles, cosine: bool, activation: Floats) -> None:
    for row in range(len(distances)):
        value = max(1 - distances[row] / 2, -1.0) if cosine else 1 / (1 + np.sqrt(distances[row]))
        activation[row] = value if distances[row] < np.inf else np.nan


@inline
def _issue(ticket: Record, answer: int) -> None:
    ticket.answer, ticket.label, ticket.born_slot, ticket.choices = answer, NONE, NONE, 0
    ticket.judged = ticket.taught = False


@inline
def _note_win(layer: Layer, slot: int) -> None:
    status = layer.status[0]
    status.clock += 1
    if slot != NONE:
        neuron = layer.neurons[slot]
        neuron.last_won, neuron.hits = status.clock, neuron.hits + 1


@inline
def _monitor(state: State, best: Nearest, row: int, label: int, vouched: bool) -> None:
    counts, calibration, layer = state.counts[0], state.calibration.status[0], state.layer
    counts.observed += 1
    counts.flagged += best.distance > calibration.threshold
    note_distance(state.calibration, best.distance, vouched)
    if best.slot == NONE:
        return
    state.wins[best.slot] += 1
    record(state.errors, np.sqrt(best.distance))
    if state.watch.status[0].phase == SETTLING:
        sample(state.watch, state.points, row)
    if best.distance > calibration.suspect:
        winner, threshold = layer.neurons[best.slot], calibration.threshold
        if best.distance > threshold or not vouched:
            complete(layer, state.rules.gaps, best.slot, state.points, row)
            point, neurons = state.rules.gaps.completed, layer.status[0].neurons
            if gather(state.groups, layer.journal, point, best.distance, label, threshold, neurons, winner.tail):
                return
        note_tail(winner, best.distance, threshold)


@inline
def _judge(state: State, ticket: Record, label: int) -> None:
    place = state.verdicts[EVER].count % OUTCOMES
    ticket.judged, state.outcomes[place, 0], state.outcomes[place, 1] = True, label, ticket.answer
    record(state.verdicts, 1.0 if ticket.answer == label else 0.0)
    note_verdict(state.watch, ticket.answer == label)


@inline
def _update(state: State, ticket: Record, best: Nearest, row: int, rows: int) -> None:
    layer, config, book = state.layer, state.layer.config[0], state.layer.book
    teach(layer, state.rules, state.scaler, ticket, best, state.points, row, rows)
    if ticket.taught:
        return
    ticket.taught = True
    needs_scaler = not config.metric_held and (config.rule == ADAPTIVE or not config.cosine)
    if needs_scaler and track(state.scaler, state.points, row, config.allow_missing):
        refresh(state.scaler, book.metric, book.status[0].dim, config.standardise, config.refresh_gap)
        if config.standardise or config.learn_relevance:
            follow_metric(book)
            follow_metric(state.groups.book)


@fixed_entry
def run(
    state: State,
    batch: Batch,
    out: Output,
    tickets: Records,
    start: int,
    stop: int,
    learn: bool,
    observe: bool,
    late: bool,
    answered: bool,
) -> int:
    """Take rows `start` to `stop`, each as if it came alone. No review may fall due before the last of them.

    `tickets` has one for each of these rows, or one for all. `late` rows bring the tickets of their answers.
    Rows that are `answered` in `out` already are only monitored.
    Return the row at which it stopped, which is sooner if a candidate is to be promoted.
    """
    layer, book, config = state.layer, state.layer.book, state.layer.config[0]
    at, watching = start, observe and state.watch.status[0].phase != SETTLING
    if learn:
        state.watch.status[0].intact = False
    # A map moves so many neurons a row that bounds taken ahead would not last.
    singly = learn and config.rule == MAP and config.update_every == 1
    while at < stop:
        rows = min(block_rows(book, learn), stop - at)
        if watching:
            rows = min(rows, rows_until_test(state.watch))
        load_points(state.points, batch, at, rows)
        too_few_to_index = book.status[0].way == SWEPT and stop - start < _ROWS_TO_INDEX
        choose_way(book, rows, moves_many(layer, state.rules.grid) if singly else too_few_to_index)
        prepare_index(book, state.points)
        for row in range(rows):
            ticket, label = tickets[min(at - start, len(tickets) - 1)], batch.labels[at]
            fetch_ahead(batch, at + rows)
            if answered:
                best = Nearest(out.slot[at], out.distance[at], NONE, np.inf)
            else:
                best = _search(state, row, 1 if singly else rows)
                _answer(state, best, out, at)
            out.novel[at] = best.distance > state.calibration.status[0].threshold
            if not late:
                _issue(ticket, out.label[at])
            if config.rule == ADAPTIVE and best.slot != NONE and not answered:  # it may overrule the winner
                out.confidence[at] = consult(layer, state.rules.adaptive, state.scaler, ticket, state.points, row, late)
                out.label[at] = ticket.answer
            vouched = learn and (label != NONE or config.learn_novel or not observe)
            if (learn or observe) and not late:
                _note_win(layer, best.slot)
            if observe:
                _monitor(state, best, row, label, vouched)
            if (observe or late) and label != NONE and ticket.label == NONE and not ticket.judged:
                _judge(state, ticket, label)
            if learn:
                state.counts[0].learned += not config.rehearsing
                ticket.label = label
                if vouched or not out.novel[at]:
                    _update(state, ticket, best, row, 0 if singly else rows)
            at += 1
            if learn and observe and config.auto_growth and state.groups.status[0].news:
                stop = at
            if is_behind(book) or at == stop:
                rows = row + 1
                break
        if watching:
            watch_rows(state.watch, layer.journal, batch, out.distance, at - rows, rows, state.counts[0].observed)
    _activate(out.distance[start:stop], config.cosine, out.activation[start:stop])
    rank_distances(state.calibration, out.distance[start:stop], out.novelty[start:stop])
    return stop
