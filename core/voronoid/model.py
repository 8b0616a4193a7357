"""`Model`: the library's one class."""

import io
import os
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voronoid import candidates, drift, drift_report, editing, evaluation, events, model_file, novelty, starts
from voronoid.allowed import FLAG, NAMES, whole
from voronoid.atomic import PathLike, replacing
from voronoid.columns import as_ids
from voronoid.defaults import resolve
from voronoid.engine import Engine
from voronoid.errors import InvalidInput
from voronoid.event_queries import as_event_query
from voronoid.feedback import take_feedback
from voronoid.frames import column_names, is_frame
from voronoid.kernels import scorecard
from voronoid.kernels.codebook import span
from voronoid.kernels.journal import LEARNING
from voronoid.kernels.layer import GIVEN, GROWN
from voronoid.labels import NO_LABEL, Label, LabelColumn, as_feedback, as_labels
from voronoid.maps import map_tables
from voronoid.pending import Pending
from voronoid.results import (
    Answers,
    Candidate,
    Drift,
    Evaluation,
    EventKind,
    EventPage,
    Fit,
    MapTables,
    ModelInfo,
    Neurons,
    Promotion,
    Readings,
    Status,
)
from voronoid.settings import Settings
from voronoid.state import new_state
from voronoid.vectors import as_vectors, as_weights


class Model:
    """A Kohonen layer, a self-organizing map or an LVQ classifier that learns from a stream.

    `kind` is "kohonen", "som" or "lvq". Give `dim`, or `weights` to start from a codebook; `docs/settings.md` lists
    the other settings. Results never depend on how the stream is cut into calls. A model can be shared between
    threads, whose calls take turns.

    >>> model = Model("lvq", dim=2)
    >>> model.learn([[0, 0], [9, 9], [1, 0]], labels=["low", "high", "low"]).label.tolist()
    [None, 'low', 'low']
    >>> model.classify([[8, 7]]).label.tolist()
    ['high']
    """

    def __init__(self, kind: str, **settings: Any) -> None:
        resolved, codebook = resolve(kind, settings)
        self._adopt(Engine(resolved, new_state(resolved), Pending(resolved)))
        if codebook:
            self._engine.insert(codebook.weights, codebook.labels, GIVEN, LEARNING, "weight_labels")
        elif resolved.start == "random":
            self._engine.insert(starts.random_unit_vectors(resolved), None, GROWN, LEARNING)

    def _adopt(self, engine: Engine) -> None:
        self._engine, self._settings, self._state = engine, engine.settings, engine.state
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        info = self.info()
        return f"<Model {info.settings.kind}, {info.neurons} neurons x {info.settings.dim}, {info.learned:,} learned>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle carries the bytes of the model's file."""
        self.save(file := io.BytesIO())
        return self.load, (io.BytesIO(file.getvalue()),)

    def _read(self, x: ArrayLike) -> tuple[NDArray[np.float32], Settings]:
        """The rows, and the settings once they are taken: a frame names the features of a model that has had no row.

        Hold the lock, or two first frames could each name them.
        """
        settings = self._settings
        if is_frame(x) and not settings.feature_names and self._is_blank() and (names := column_names(x)):
            settings = replace(settings, feature_names=NAMES.check("x: the names of the columns", names))
        return as_vectors(x, settings.dim, features=settings.feature_names), settings

    def _is_blank(self) -> bool:
        info, drawn = self.info(), self._settings.neurons if self._settings.start == "random" else 0
        return not (info.learned or info.observed or info.pending) and self._state.layer.status["born"][0] == drawn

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
        engine = self._engine
        with self._lock:
            vectors, settings = self._read(x)
            row_ids = as_ids(ids, len(vectors))
            batch = engine.batch(vectors, labels)
            if learn or observe:
                self._settings = engine.settings = settings
            out = engine.run(batch, learn=learn and not engine.frozen, observe=bool(observe), ids=row_ids)
            label = LabelColumn(engine.labels.table, out.label)
        return Answers(out.winner, out.runner_up, out.activation, out.novelty, out.novel, out.confidence, label)

    def feedback(self, ids: Any, labels: Any) -> list[Status]:
        """Give labels to rows that were sent with these ids, or correct the ones they had. Return a status for each."""
        row_ids, column = as_feedback(ids, labels)
        with self._lock:
            return take_feedback(self._engine, row_ids, column)

    def fit(
        self,
        x: ArrayLike,
        labels: Any = None,
        *,
        epochs: int | None = None,
        per_epoch: bool = False,
        progress: bool | None = None,
    ) -> Fit:
        """Learn a finished data set in shuffled epochs, until the weights settle or for at most `epochs`.

        With `per_epoch`, a Kohonen layer or a map moves once an epoch, by the mean correction. The progress bar shows
        on a terminal, unless `progress` says otherwise. Monitoring starts afresh, with novelty calibrated on rows that
        were held back at first.
        """
        from voronoid.fitting import fit  # tqdm takes a while to import

        most = None if epochs is None else whole(1, 10**9).check("epochs", epochs)
        if FLAG.check("per_epoch", per_epoch) and self._settings.kind == "lvq":
            raise InvalidInput("per_epoch does not apply to an lvq model")
        with self._lock:
            vectors, settings = self._read(x)
            column = as_labels(labels, len(vectors))
            if len(vectors) == 0:
                raise InvalidInput("x has no rows")
            if settings.kind == "lvq" and (column is None or np.all(column.codes == NO_LABEL)):
                raise InvalidInput("an lvq model needs labels to fit")
            if self._engine.frozen:
                raise InvalidInput("the model is frozen; unfreeze it to fit")
            batch = self._engine.batch(vectors, column)
            self._settings = self._engine.settings = settings
            return fit(self._engine, batch, most, bool(per_epoch), progress)

    def evaluate(self, x: ArrayLike, labels: Any = None) -> Evaluation:
        """Score the model on these rows, in its own metric. This leaves no trace."""
        with self._lock:
            vectors, _ = self._read(x)
            return evaluation.evaluate(self._engine, vectors, as_labels(labels, len(vectors)))

    def confusion(self) -> dict[tuple[Label, Label | None], int]:
        """The latest 2,000 live answers that got a label, counted by true label and answer."""
        with self._lock:
            return evaluation.live_outcomes(self._engine)

    def candidates(self) -> list[Candidate]:
        """The groups of flagged inputs that wait for review, best supported first."""
        with self._lock:
            engine, groups = self._engine, self._state.groups
            slots = candidates.ready_slots(groups)
            nearest = engine.slots_of(engine.answer(engine.batch(engine.centres(slots))).winner)
            found = [
                candidates.describe(groups, slot, engine.example_ids, engine.neurons(neuron), self._settings)
                for slot, neuron in zip(slots, nearest[:, None], strict=True)
            ]
        return sorted(found, key=lambda candidate: (-candidate.support, candidate.id))

    def promote(self, candidate_id: int, label: Label | None = None) -> Promotion:
        """Put a neuron at a candidate's centre. In a full model, the least useful neuron gives way."""
        with self._lock:
            return editing.promote(self._engine, candidates.find(self._state.groups, candidate_id), label)

    def dismiss(self, candidate_id: int) -> None:
        """Take a candidate off the list. Its inputs are still flagged, but do not bring it back."""
        with self._lock:
            candidates.dismiss(self._state.groups, candidates.find(self._state.groups, candidate_id))

    def add_neuron(self, weights: ArrayLike, label: Label | None = None) -> Promotion:
        """Like `promote`, for a vector of your own."""
        vector = as_weights(weights, self._settings.dim, self._settings.cosine, self._settings.feature_names)
        with self._lock:
            return editing.add(self._engine, vector, label)

    def relabel_neuron(self, neuron_id: int, label: Label | None) -> None:
        with self._lock:
            editing.relabel(self._engine, neuron_id, label)

    def remove_neuron(self, neuron_id: int) -> None:
        """A model's last neuron cannot be removed, nor any of a map's."""
        with self._lock:
            editing.remove(self._engine, neuron_id)

    def freeze(self) -> None:
        """Stop learning. Until `unfreeze`, `learn` answers, monitors and keeps score, and no more."""
        with self._lock:
            self._state.layer.status["frozen"] = True

    def unfreeze(self) -> None:
        with self._lock:
            self._state.layer.status["frozen"] = False

    def events(self, after: int = 0, *, limit: int = 100, kinds: Iterable[EventKind | str] | None = None) -> EventPage:
        """The oldest events that are kept with a sequence number above `after`. Pass the page's `after` to go on."""
        after, limit, wanted = as_event_query(after, limit, kinds)
        with self._lock:
            journal = self._state.layer.journal
            if after > events.latest(journal):
                raise InvalidInput(f"after is {after}, but the model's latest event is {events.latest(journal)}")
            return events.read_page(journal, after, limit, wanted, self._engine.labels.table)

    def drift(self) -> Drift:
        """How the latest window of traffic compares with the reference."""
        with self._lock:
            return drift_report.report(self._state.watch, self._settings, self._engine.labels.table)

    def rebaseline(self) -> None:
        """Take the next vectors as the new normal. Novelty and drift are not ready until they have seen enough."""
        with self._lock:
            self._engine.rebaseline()

    def neurons(self) -> Neurons:
        """A copy of the ids, weights, labels and hits of all neurons, taken at one moment."""
        with self._lock:
            return self._engine.neurons()

    def labels(self) -> list[Label]:
        """Every label that the model has seen, whether or not a neuron has it, in order of appearance."""
        return list(self._engine.labels.table[:-1])

    @property
    def weights(self) -> NDArray[np.float32]:
        """One row a neuron, in the input's units, ordered as `neuron_ids`. A map's neurons go row by row."""
        return self.neurons().weights

    @property
    def neuron_ids(self) -> NDArray[np.int64]:
        return self.neurons().ids

    def relevances(self) -> dict[str | int, float]:
        """How much each feature counts in the distance, beyond its scale, by name or else by column. The mean is 1."""
        return self.neurons().named_relevances(self._settings)

    def map(self) -> MapTables:
        """A map's hits, U-matrix and clusters, each in the shape of its grid."""
        return map_tables(self._settings, self.neurons())

    def info(self) -> ModelInfo:
        """Settings and counts. This never waits: while another thread runs a batch, it shows the progress so far."""
        state = self._state
        learned, observed, flagged = state.counts[0].item()
        judged, correct, _ = state.verdicts[scorecard.EVER].item()
        mean_error, largest_error = scorecard.recent(state.errors)
        return ModelInfo(
            settings=self._settings,
            neurons=self._engine.neuron_count(),
            labels=len(self._engine.labels),
            label_type=self._engine.labels.type,
            learned=learned,
            observed=observed,
            flagged=flagged,
            candidates=len(candidates.ready_slots(state.groups)),
            novelty_ready=novelty.is_ready(state.calibration),
            frozen=self._engine.frozen,
            latest_event=events.latest(state.layer.journal),
            pending=len(self._engine.pending),
            judged=judged,
            correct=int(correct),
            recent_accuracy=scorecard.recent(state.verdicts)[0],
            mean_error=mean_error,
            largest_error=largest_error,
        )

    def readings(self) -> Readings:
        """Counts, wins and drift scores for a dashboard. Like `info`, this never waits."""
        wins = self._state.wins[: span(self._state.layer.book)].copy()
        report = drift_report.report(self._state.watch, self._settings)
        return Readings(self.info(), wins, report, events.totals(self._state.layer.journal))

    def rows_until_baseline_step(self) -> int:
        """How many more observed rows until the slow one that begins or ends the drift reference. This never waits."""
        return drift.rows_until_review(self._state.watch)

    def save(self, target: PathLike | BinaryIO) -> None:
        """Write the whole state to a path, which is replaced atomically, or to an open binary file."""
        if isinstance(target, str | os.PathLike):
            with replacing(target) as file:
                return self.save(file)
        with self._lock:
            return model_file.write(target, self._engine)

    @classmethod
    def load(cls, source: PathLike | BinaryIO) -> Self:
        """Read a saved model. It goes on exactly as the original would have."""
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                return cls._around(model_file.read(file, os.fspath(source)))
        return cls._around(model_file.read(source, "the model"))

    @classmethod
    def _around(cls, engine: Engine) -> Self:
        model = cls.__new__(cls)
        model._adopt(engine)
        return model
