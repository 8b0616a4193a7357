"""`Model`: the library's one class."""

import os
import threading
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voronoid import candidates, drift, model_file, novelty
from voronoid.atomic import PathLike, replacing
from voronoid.batch import make_batch
from voronoid.columns import as_ids
from voronoid.kernels.arrays import Floats, Longs
from voronoid.kernels.codebook import NONE, span, used_slots
from voronoid.kernels.loop import Output, insert, new_output, run
from voronoid.kernels.points import Batch
from voronoid.labels import Label, LabelBook, LabelColumn
from voronoid.results import Answers, Candidate, Drift, ModelInfo, Neurons, Promotion, Readings
from voronoid.settings import resolve
from voronoid.state import new_state
from voronoid.vectors import as_vectors


class Model:
    """A Kohonen layer or an LVQ classifier that learns from a stream.

    `kind` is "kohonen" or "lvq". Give `dim`, or `weights` to start from a codebook; `docs/library.md` lists the other
    settings. Results never depend on how the stream is cut into calls. A model can be shared between threads, whose
    calls take turns.

    >>> model = Model("lvq", dim=2)
    >>> model.learn([[0, 0], [9, 9], [1, 0]], labels=["low", "high", "low"]).label.tolist()
    [None, 'low', 'low']
    >>> model.classify([[8, 7]]).label.tolist()
    ['high']
    """

    def __init__(self, kind: str, **settings: Any) -> None:
        resolved, start = resolve(kind, settings)
        self._adopt(model_file.Contents(resolved, new_state(resolved, from_stream=start is None), LabelBook(), {}))
        if start:
            self._insert(start.weights, start.labels, "weight_labels")

    def _adopt(self, contents: model_file.Contents) -> None:
        self._settings, self._state, self._labels, self._example_ids = contents
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        info = self.info()
        return f"<Model {info.settings.kind}, {info.neurons} neurons x {info.settings.dim}, {info.learned:,} learned>"

    def learn(self, x: ArrayLike, labels: Any = None, *, ids: Any = None, observe: bool = True) -> Answers:
        """Answer each row, then learn from it.

        `labels` has one entry a row, None where there is no label. A flagged row with no label teaches nothing, and
        LVQ neurons learn only from labelled rows. `observe=False` skips monitoring and learns from every row.
        """
        return self._take(x, labels, ids, learn=True, observe=observe)

    def classify(self, x: ArrayLike, *, ids: Any = None, observe: bool = True) -> Answers:
        """Answer and monitor each row; no neuron moves. `observe=False` leaves no trace at all."""
        return self._take(x, None, ids, learn=False, observe=observe)

    def _take(self, x: ArrayLike, labels: Any, ids: Any, learn: bool, observe: bool) -> Answers:
        vectors = as_vectors(x, self._settings.dim)
        row_ids = as_ids(ids, len(vectors))
        with self._lock:
            batch = make_batch(vectors, self._settings.cosine, labels, self._labels)
            out = new_output(len(vectors))
            if observe:
                self._run_observed(batch, out, row_ids, learn)
            else:
                run(self._state, batch, out, 0, len(vectors), learn, False)
            label = LabelColumn(self._labels.table, out.label)
        return Answers(out.winner, out.runner_up, out.activation, out.novelty, out.novel, out.confidence, label)

    def _run_observed(self, batch: Batch, out: Output, ids: list[str] | None, learn: bool) -> None:
        """Reviews fall at fixed counts of vectors, so the batch is run in stretches that end there."""
        state, start, rows = self._state, 0, len(batch.x)
        observed_before = int(state.counts["observed"][0])
        while start < rows:
            room = min(novelty.rows_until_review(state.calibration), drift.rows_until_review(state.watch))
            stop = min(rows, start + room)
            run(state, batch, out, start, stop, learn, True)
            if stop - start == room:
                self._review()
            start = stop
        if ids is not None and out.novel.any():
            candidates.note_example_ids(state.groups, self._example_ids, ids, observed_before)

    def _review(self) -> None:
        state = self._state
        if novelty.rows_until_review(state.calibration) == 0:
            novelty.review(state.calibration, self._settings.flag_rate)
            self._mark_covered_candidates()
        if drift.rows_until_review(state.watch) == 0:
            drift.review(state.watch, state.layer, state.wins, self._settings.seed)

    def candidates(self) -> list[Candidate]:
        """The groups of flagged inputs that wait for review, best supported first."""
        with self._lock:
            groups, dim = self._state.groups, self._settings.dim
            slots = candidates.ready_slots(groups)
            return candidates.describe(
                groups, slots, self._answer_centres(slots), self._example_ids, self._labels.table, dim
            )

    def promote(self, candidate_id: int, label: Label | None = None) -> Promotion:
        """Put a neuron at a candidate's centre. In a full model, the neuron that has been idle longest gives way."""
        with self._lock:
            slot = candidates.find(self._state.groups, candidate_id)
            replaced = int(self._insert(self._centres(slot), [label], "label")[0])
            candidates.release(self._state.groups, slot)
            self._mark_covered_candidates()
            return Promotion(int(self._state.layer.status["next_id"][0]) - 1, None if replaced == NONE else replaced)

    def dismiss(self, candidate_id: int) -> None:
        """Take a candidate off the list. Its inputs are still flagged, but do not bring it back."""
        with self._lock:
            candidates.dismiss(self._state.groups, candidates.find(self._state.groups, candidate_id))

    def _insert(self, vectors: Floats, labels: Any, name: str) -> Longs:
        replaced = np.empty(len(vectors), np.int64)
        insert(self._state, make_batch(vectors, self._settings.cosine, labels, self._labels, name), replaced)
        return replaced

    def _centres(self, slots: Longs | int) -> Floats:
        return as_vectors(self._state.groups.book.vectors[slots, : self._settings.dim], self._settings.dim)

    def _answer_centres(self, slots: Longs) -> Output:
        out = new_output(len(slots))
        batch = make_batch(self._centres(slots), self._settings.cosine, None, self._labels)
        run(self._state, batch, out, 0, len(slots), False, False)
        return out

    def _mark_covered_candidates(self) -> None:
        slots = candidates.reviewable_slots(self._state.groups)
        if len(slots):
            candidates.mark_covered(self._state.groups, slots, self._answer_centres(slots))

    def drift(self) -> Drift:
        """How the latest window of traffic compares with the reference."""
        with self._lock:
            return drift.report(self._state.watch, drift.largest_shifts(self._state.watch, self._labels.table))

    def rebaseline(self) -> None:
        """Take the next vectors as the new normal. Novelty and drift are not ready until they have seen enough."""
        with self._lock:
            state = self._state
            novelty.restart(state.calibration)
            drift.restart(state.watch, settled=span(state.layer.book) >= (self._settings.neurons or 1))
            self._review()

    def neurons(self) -> Neurons:
        """A copy of the ids, weights and labels of all neurons, taken at one moment."""
        with self._lock:
            layer, dim = self._state.layer, self._settings.dim
            slots = used_slots(layer.book)
            labels = LabelColumn(self._labels.table, layer.neurons["label"][slots])
            return Neurons(
                layer.book.ids[slots], layer.book.vectors[slots, :dim], labels, layer.book.metric[:dim].copy()
            )

    @property
    def weights(self) -> NDArray[np.float32]:
        """One row a neuron, in the input's units, ordered as `neuron_ids`."""
        return self.neurons().weights

    @property
    def neuron_ids(self) -> NDArray[np.int64]:
        return self.neurons().ids

    def info(self) -> ModelInfo:
        """Settings and counts. This never waits: while another thread runs a batch, it shows the progress so far."""
        state = self._state
        learned, observed, flagged = state.counts[0].item()
        return ModelInfo(
            settings=self._settings,
            neurons=span(state.layer.book),
            labels=len(self._labels),
            learned=learned,
            observed=observed,
            flagged=flagged,
            candidates=len(candidates.ready_slots(state.groups)),
            novelty_ready=novelty.is_ready(state.calibration),
        )

    def readings(self) -> Readings:
        """Counts, wins and drift scores for a dashboard. Like `info`, this never waits."""
        info = self.info()
        return Readings(info, self._state.wins[: info.neurons].copy(), drift.report(self._state.watch))

    def save(self, target: PathLike | BinaryIO) -> None:
        """Write the whole state to a path, which is replaced atomically, or to an open binary file."""
        if isinstance(target, str | os.PathLike):
            with replacing(target) as file:
                return self.save(file)
        with self._lock:
            return model_file.write(
                target, model_file.Contents(self._settings, self._state, self._labels, self._example_ids)
            )

    @classmethod
    def load(cls, source: PathLike | BinaryIO) -> Self:
        """Read a saved model. It goes on exactly as the original would have."""
        model = cls.__new__(cls)
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                model._adopt(model_file.read(file, os.fspath(source)))
        else:
            model._adopt(model_file.read(source, "the model"))
        return model
