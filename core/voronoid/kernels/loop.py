"""The way of a vector through the kernels: search, answer, monitor, update."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles, Floats, Ints, Longs, Records, record_type
from voronoid.kernels.bounds import block_rows, is_behind, rebound_slot
from voronoid.kernels.candidates import Groups, gather
from voronoid.kernels.codebook import NONE
from voronoid.kernels.drift import SETTLING, Watch, watch_block
from voronoid.kernels.jit import entry, fixed_entry, inline, inner
from voronoid.kernels.layer import Layer, add_neuron, slot_for
from voronoid.kernels.novelty import Calibration, Ranks, note_distance, rank_distances
from voronoid.kernels.points import Batch, load_points
from voronoid.kernels.rules import teach
from voronoid.kernels.scaler import Scaler, refresh, track
from voronoid.kernels.search import Nearest, begin_block, nearest

COUNTS = record_type(learned="i8", observed="i8", flagged="i8")


class State(NamedTuple):
    layer: Layer
    scaler: Scaler
    calibration: Calibration
    groups: Groups
    watch: Watch
    wins: Longs  # by slot
    counts: Records
    points: Doubles  # the block in hand


class Output(NamedTuple):
    winner: Longs
    runner_up: Longs
    distance: Doubles
    activation: Floats
    rank: Ranks
    novelty: Floats
    novel: NDArray[np.bool_]
    label: Ints
    confidence: Floats


def new_output(rows: int) -> Output:
    return Output(*[np.empty(rows, dtype) for dtype in ("i8", "i8", "f8", "f4", "u4", "f4", "?", "i4", "f4")])


@inline
def _answer(state: State, best: Nearest, out: Output, row: int) -> None:
    layer = state.layer
    out.distance[row] = best.distance
    out.novel[row] = best.distance > state.calibration.status[0].threshold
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
def _monitor(state: State, best: Nearest, row: int, novel: bool, vouched: bool) -> None:
    counts, watch = state.counts[0], state.watch.status[0]
    counts.observed += 1
    note_distance(state.calibration, best.distance, vouched)
    if best.slot != NONE:
        state.wins[best.slot] += 1
        if watch.phase == SETTLING:
            watch.left -= 1
    if novel:
        counts.flagged += 1
        threshold = state.calibration.status[0].threshold
        gather(
            state.groups, state.points, row, best.distance, threshold, state.layer.book.status[0].span, counts.observed
        )


@inline
def _update(state: State, best: Nearest, row: int, rows: int, label: int) -> None:
    layer, config = state.layer, state.layer.config[0]
    changed = teach(layer, best, state.points, row, label, state.scaler.status[0].spread)
    if changed != NONE:
        rebound_slot(layer.book, changed, row + 1, rows)
    if not config.cosine and track(state.scaler, state.points, row):
        refresh(state.scaler, layer.book.metric, layer.book.status[0].dim, config.standardise)
        if config.standardise:
            layer.book.status[0].indexed = state.groups.book.status[0].indexed = 0


@fixed_entry
def run(state: State, batch: Batch, out: Output, start: int, stop: int, learn: bool, observe: bool) -> None:
    """Take rows `start` to `stop`, each as if it came alone. No review may fall due before the last of them."""
    layer, book = state.layer, state.layer.book
    at = start
    while at < stop:
        rows = min(block_rows(book), stop - at)
        load_points(state.points, batch, at, rows)
        begin_block(book, state.points, 0, rows)
        for row in range(rows):
            best = nearest(book, state.points, row)
            _answer(state, best, out, at)
            novel, label = out.novel[at], batch.labels[at]
            vouched = learn and (label != NONE or layer.config[0].learn_novel or not observe)
            if learn or observe:
                layer.status[0].clock += 1
                if best.slot != NONE:
                    layer.neurons[best.slot].last_won = layer.status[0].clock
            if observe:
                _monitor(state, best, row, novel, vouched)
            if learn:
                state.counts[0].learned += 1
                if vouched or not novel:
                    _update(state, best, row, rows, label)
            at += 1
            if is_behind(book):
                rows = row + 1
                break
        if observe and state.watch.status[0].phase != SETTLING:
            watch_block(state.watch, state.points, rows, state.counts[0].observed - rows)
    _activate(out.distance[start:stop], layer.config[0].cosine, out.activation[start:stop])
    rank_distances(state.calibration, out.distance[start:stop], out.rank[start:stop], out.novelty[start:stop])


@entry
def insert(state: State, batch: Batch, replaced: Longs) -> None:
    """Make each row a neuron, and note the id of the one that gave way to it, or NONE."""
    layer = state.layer
    for row in range(len(batch.x)):
        load_points(state.points, batch, row, 1)
        slot = slot_for(layer, batch.labels[row])
        replaced[row] = layer.book.ids[slot]
        add_neuron(layer, slot, state.points, 0, batch.labels[row])
    layer.book.status[0].indexed = 0
