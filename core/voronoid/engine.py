"""All that a model holds, and the running of checked batches through the kernels. It takes no lock."""

import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from voronoid import candidates, drift, editing, novelty, starts, tails, threads
from voronoid.batch import make_batch
from voronoid.kernels import edits
from voronoid.kernels.arrays import Doubles, Floats, Longs, Records
from voronoid.kernels.codebook import NONE, span, used_slots
from voronoid.kernels.drift import SETTLING
from voronoid.kernels.journal import DRIFT_ENDED, REBASELINE
from voronoid.kernels.loop import Output, State, new_output, run
from voronoid.kernels.pinning import Pinned
from voronoid.kernels.points import Batch
from voronoid.kernels.ticket import TICKET
from voronoid.labels import LabelBook, LabelColumn
from voronoid.pending import Pending
from voronoid.results import Neurons
from voronoid.settings import Settings
from voronoid.vectors import as_vectors

_MOST_TICKETS = 8192  # made at once
_ORDERING_HEAT = 0.25


@dataclass
class Engine:
    settings: Settings
    state: State
    pending: Pending
    labels: LabelBook = field(default_factory=LabelBook)
    example_ids: candidates.ExampleIds = field(default_factory=dict)
    _spare_ticket: Records = field(default_factory=lambda: np.zeros(1, TICKET))

    def __post_init__(self) -> None:
        self._pinned: Any = Pinned(self.state)

    @property
    def frozen(self) -> bool:
        return bool(self.state.layer.status["frozen"][0])

    def neuron_count(self) -> int:
        return int(self.state.layer.status["neurons"][0])

    def batch(self, x: Floats, labels: Any = None, name: str = "labels") -> Batch:
        return make_batch(x, self.settings, labels, self.labels, name)

    def answer(self, batch: Batch) -> Output:
        """This leaves no trace."""
        return self.run(batch, learn=False, observe=False)

    def run(
        self, batch: Batch, *, learn: bool, observe: bool, ids: list[str] | None = None, late: Records | None = None
    ) -> Output:
        """Reviews fall at fixed counts of vectors, so the batch is run in stretches that end there.

        `late` holds the tickets of rows that were answered before.
        """
        state, start, rows = self.state, 0, len(batch.x)
        out, observed_before = new_output(rows), int(state.counts["observed"][0])
        held = ids if (learn or observe) and self.pending.capacity else None
        growing = learn and observe and self.settings.growth == "auto"
        may_share = rows > threads.LEAST_ROWS and not learn and held is None and late is None
        answered = may_share and self._answer_in_threads(batch, out)
        while start < rows and (observe or not answered):
            if growing and state.groups.status["news"][0]:
                editing.promote_ready(self)
            room = self._rows_until_review(learn, observe)
            stop = min(rows, start + room)
            tickets = self._spare_ticket if late is None else late[start:stop]
            if held is not None:
                stop = min(stop, start + self.pending.room(), start + _MOST_TICKETS)
                tickets = np.zeros(stop - start, TICKET)
            stop = run(self._pinned, batch, out, tickets, start, stop, learn, observe, late is not None, answered)
            if held is not None:
                self.pending.hold(batch.x[start:stop], tickets[: stop - start], held[start:stop])
            if stop - start == room:
                self._review()
            start = stop
        if growing and rows and state.groups.status["news"][0]:
            editing.promote_ready(self)
        if observe and ids is not None:
            candidates.note_example_ids(state.groups, self.example_ids, ids, observed_before)
        return out

    def _answer_in_threads(self, batch: Batch, out: Output) -> bool:
        count = threads.worthwhile_threads(self.state, len(batch.x))
        if count > 1:
            threads.answer_in_threads(self.state, self._pinned, batch, out, count)
        return count > 1

    def _rows_until_review(self, learn: bool, observe: bool) -> int:
        state, due = self.state, [sys.maxsize]
        if observe:
            due += novelty.rows_until_review(state.calibration), drift.rows_until_review(state.watch)
        if learn and state.rules.grid.status["unarranged"][0]:
            due.append(self.settings.max_neurons - span(state.layer.book))
        return min(due)

    def _review(self) -> None:
        state = self.state
        if state.rules.grid.status["unarranged"][0] and span(state.layer.book) == self.settings.max_neurons:
            if self.settings.start == "pca":
                starts.arrange_map(state.layer, self.settings)
            state.rules.grid.status["unarranged"] = False
            # So far each unit was a row. They now leave those to take up an order, which lengthens every distance.
            novelty.restart(state.calibration)
            tails.restart(state)
        if novelty.rows_until_review(state.calibration) == 0:
            if self.settings.kind == "som" and self._is_ordering():
                state.calibration.vouched[:] = True  # its distances swing, and no flag means anything yet
            tails.review(state)
            novelty.review(state.calibration, self.settings.flag_rate, self.neuron_count())
            if self.settings.kind == "som":
                self._spare_ordinary_inputs()
            self.mark_covered_candidates()
        if drift.rows_until_review(state.watch) == 0:
            drift.review(state.watch, state.layer, self.settings, self._distances_of)

    def _is_ordering(self) -> bool:
        """Whether a map that began in the stream is still hot, and has no drift reference yet."""
        is_hot = self.settings.start != "weights" and self.state.rules.grid.status["heat"][0] > _ORDERING_HEAT
        return bool(is_hot and self.state.watch.status["phase"][0] == SETTLING)

    def _spare_ordinary_inputs(self) -> None:
        """A map's units are pulled by their neighbours' rows, so it can draw away from some ordinary inputs.

        Were those flagged, they would stop pulling back, and stay flagged for ever.
        """
        calibration, watch = self.state.calibration, self.state.watch
        status = watch.status[0]
        if status["phase"] == SETTLING:
            novelty.lift_ceiling(calibration)
        elif not (status["intact"] or status["drifting"]):
            distances = self._distances_of(watch.samples[:, : self.settings.dim])
            novelty.spare(calibration, distances, self.settings.flag_rate)

    def _distances_of(self, points: Doubles) -> Doubles:
        return self.answer(self.batch(as_vectors(points, self.settings.dim))).distance

    def insert(
        self, vectors: Floats, labels: Any, origin: int, cause: int, name: str = "labels", slot: int = NONE
    ) -> Longs:
        """Make each row a neuron. Return the ids of those that gave way, with -1 where none had to."""
        state, replaced = self.state, np.empty(len(vectors), np.int64)
        batch = self.batch(vectors, labels, name)
        edits.insert(state.layer, state.rules.deferral, state.points, batch, origin, cause, slot, replaced)
        state.watch.status["intact"] = False
        self._review()
        return replaced

    def rebaseline(self) -> None:
        novelty.restart(self.state.calibration)
        tails.restart(self.state)
        if self.state.watch.status["drifting"][0]:
            edits.note(self.state.layer.journal, DRIFT_ENDED, REBASELINE)
        started = self.state.layer.status["born"][0] >= (self.settings.neurons or 1)
        drift.restart(self.state.watch, self.settings, settled=bool(started))

    def centres(self, slots: Longs | int) -> Floats:
        """The centres of some groups of flagged inputs."""
        return as_vectors(self.state.groups.book.vectors[slots, : self.settings.dim], self.settings.dim)

    def mark_covered_candidates(self) -> None:
        slots = candidates.reviewable_slots(self.state.groups)
        if len(slots):
            candidates.mark_covered(self.state.groups, slots, self.answer(self.batch(self.centres(slots))))

    def slots_of(self, neuron_ids: Longs) -> Longs:
        """The ids must be those of present neurons."""
        book = self.state.layer.book
        used = used_slots(book)
        by_id = used[np.argsort(book.ids[used])]
        slots: Longs = by_id[np.searchsorted(book.ids[by_id], neuron_ids)]
        return slots

    def neurons(self, slots: Longs | None = None) -> Neurons:
        layer, dim = self.state.layer, self.settings.dim
        slots = used_slots(layer.book) if slots is None else slots
        return Neurons(
            ids=layer.book.ids[slots],
            weights=layer.book.vectors[slots, :dim],
            coded_labels=LabelColumn(self.labels.table, layer.neurons["label"][slots]),
            hits=layer.neurons["hits"][slots],
            feature_weights=layer.book.metric[:dim].copy(),
            relevances=self.state.scaler.applied_relevance[:dim].copy(),
        )
