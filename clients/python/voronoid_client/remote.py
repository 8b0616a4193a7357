"""A model on a server."""

import itertools
import math
import os
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voronoid import (
    Answers,
    Candidate,
    Drift,
    Evaluation,
    EventKind,
    EventPage,
    InvalidInput,
    MapTables,
    ModelInfo,
    Neurons,
    Promotion,
    Settings,
    Status,
)
from voronoid.allowed import number
from voronoid.atomic import PathLike, replacing
from voronoid.columns import is_whole
from voronoid.errors import quoted
from voronoid.event_queries import MAX_PAGE, as_event_query
from voronoid.labels import Label, as_labels
from voronoid.maps import map_tables
from voronoid.vectors import as_weights
from voronoid_client.connection import Connection
from voronoid_client.requests import Outgoing, Request, feedback_requests, unpack_batch
from voronoid_client.snapshots import Snapshot, read_snapshot
from voronoid_client.streaming import AnswerStream
from voronoid_client.watching import EventStream
from voronoid_proto import codec, reports
from voronoid_proto.v1 import common_pb2, models_pb2, monitoring_pb2, snapshots_pb2, vectors_pb2

T = TypeVar("T")

_IN_FLIGHT = 4
_FATES = {"candidate": "promoted, dismissed, merged or forgotten", "neuron": "removed or replaced"}


def _id(thing: str, value: Any) -> int:
    """An id that the wire cannot carry is refused here, in the library's words."""
    if not (is_whole(type(value)) and 0 <= value < 2**63):
        raise InvalidInput(f"no {thing} has id {quoted(value)}; it may have been {_FATES[thing]}")
    return int(value)


def _label(label: Label | None) -> common_pb2.Label:
    column = as_labels([label], 1, "label")
    return reports.label_message(column.decode()[0] if column else None)


class RemoteModel:
    """Has the verbs of `voronoid.Model`, which documents them, except `fit`; and `stream` and `watch`.

    Get one from a `Client`.
    """

    def __init__(self, connection: Connection, name: str, settings: Settings) -> None:
        self.name = name
        self._connection = connection
        self._settings = settings

    def __repr__(self) -> str:
        return f"<RemoteModel {self.name!r} at {self._connection.address}>"

    def learn(self, x: ArrayLike, labels: Any = None, *, ids: Any = None, observe: bool = True) -> Answers:
        return self._send(x, labels, ids, learn=True, observe=observe)

    def classify(self, x: ArrayLike, *, ids: Any = None, observe: bool = True) -> Answers:
        return self._send(x, None, ids, learn=False, observe=observe)

    def feedback(self, ids: Any, labels: Any) -> list[Status]:
        requests = feedback_requests(self.name, ids, labels)
        responses = self._connection.call_each(self._connection.vectors.Feedback, requests)
        return list(itertools.chain.from_iterable(map(codec.read_statuses, responses)))

    def evaluate(self, x: ArrayLike, labels: Any = None) -> Evaluation:
        requests = self._checked_whole(x, labels).requests(vectors_pb2.EvaluateRequest(model=self.name))
        responses = self._connection.call_each(self._connection.vectors.Evaluate, requests)
        return Evaluation.combine([reports.read_evaluation(response.evaluation) for response in responses])

    def stream(
        self, batches: Iterable[Any], *, learn: bool = False, observe: bool = True, in_flight: int = _IN_FLIGHT
    ) -> AnswerStream:
        """Yield the answers to each batch, in order. Up to `in_flight` messages, of up to eight batches, are under way.

        A batch is `x`, `(x, labels)` or `(x, labels, ids)`. `batches` is read on another thread, so a slow source
        never delays an answer. Any error, the source's own too, comes after the answers to the earlier batches, and
        has an `acknowledged` attribute that counts them.
        """
        if not (is_whole(type(in_flight)) and in_flight > 0):
            raise InvalidInput(f"in_flight must be a whole number above 0, not {quoted(in_flight)}")
        outgoing = (self._checked(*unpack_batch(batch, learn)) for batch in batches)
        return AnswerStream(self._connection, outgoing, self._template(learn, observe), in_flight, timeout=None)

    def _template(self, learn: bool, observe: bool) -> Request:
        kind = vectors_pb2.LearnRequest if learn else vectors_pb2.ClassifyRequest
        return kind(model=self.name, observe=bool(observe))

    def _current_settings(self) -> Settings:
        """Ask again: another model may have taken the name since this handle was made."""
        self._settings = self.info().settings
        return self._settings

    def _with_settings(self, check: Callable[[Settings], T]) -> T:
        """A refusal stands only if the settings are still the model's."""
        settings = self._settings
        try:
            return check(settings)
        except InvalidInput:
            if self._current_settings() == settings:
                raise
        return check(self._settings)

    def _checked(self, x: Any, labels: Any = None, ids: Any = None) -> Outgoing:
        return self._with_settings(lambda settings: Outgoing(settings, x, labels, ids))

    def _checked_whole(self, x: Any, labels: Any, ids: Any = None) -> Outgoing:
        settings, batch = self._settings, self._checked(x, labels, ids)
        if batch.parts > 1 and self._current_settings() != settings:  # the server would refuse only a part
            return Outgoing(self._settings, x, labels, ids)
        return batch

    def _send(self, x: Any, labels: Any, ids: Any, learn: bool, observe: bool) -> Answers:
        connection, template = self._connection, self._template(learn, observe)
        batch = self._checked_whole(x, labels, ids)
        if batch.parts > 1:
            (answers,) = AnswerStream(connection, iter([batch]), template, _IN_FLIGHT, connection.timeout)
            return answers
        method = connection.vectors.Learn if learn else connection.vectors.Classify
        (request,) = batch.requests(template)
        return codec.read_answers([connection.call(method, request).answers])

    def candidates(self) -> list[Candidate]:
        request = monitoring_pb2.ListCandidatesRequest(model=self.name)
        response = self._connection.call(self._connection.monitoring.ListCandidates, request)
        return [reports.read_candidate(candidate) for candidate in response.candidates]

    def promote(self, candidate_id: int, label: Label | None = None) -> Promotion:
        request = monitoring_pb2.PromoteCandidateRequest(
            model=self.name, candidate_id=_id("candidate", candidate_id), label=_label(label)
        )
        return reports.read_promotion(self._connection.call(self._connection.monitoring.PromoteCandidate, request))

    def dismiss(self, candidate_id: int) -> None:
        request = monitoring_pb2.DismissCandidateRequest(model=self.name, candidate_id=_id("candidate", candidate_id))
        self._connection.call(self._connection.monitoring.DismissCandidate, request)

    def add_neuron(self, weights: ArrayLike, label: Label | None = None) -> Promotion:
        vector = self._with_settings(lambda settings: as_weights(weights, settings.dim, settings.cosine))
        request = models_pb2.AddNeuronRequest(name=self.name, label=_label(label))
        codec.put_vectors(request.weights, vector)
        return reports.read_promotion(self._connection.call(self._connection.models.AddNeuron, request))

    def relabel_neuron(self, neuron_id: int, label: Label | None) -> None:
        request = models_pb2.RelabelNeuronRequest(
            name=self.name, neuron_id=_id("neuron", neuron_id), label=_label(label)
        )
        self._connection.call(self._connection.models.RelabelNeuron, request)

    def remove_neuron(self, neuron_id: int) -> None:
        request = models_pb2.RemoveNeuronRequest(name=self.name, neuron_id=_id("neuron", neuron_id))
        self._connection.call(self._connection.models.RemoveNeuron, request)

    def freeze(self) -> None:
        self._connection.call(self._connection.models.FreezeModel, models_pb2.FreezeModelRequest(name=self.name))

    def unfreeze(self) -> None:
        self._connection.call(self._connection.models.UnfreezeModel, models_pb2.UnfreezeModelRequest(name=self.name))

    def events(self, after: int = 0, *, limit: int = 100, kinds: Iterable[EventKind | str] | None = None) -> EventPage:
        after, limit, wanted = as_event_query(after, limit, kinds)
        request = monitoring_pb2.ListEventsRequest(
            model=self.name, after=after, page_size=limit, kinds=reports.kind_codes(wanted)
        )
        return reports.read_page(self._connection.call(self._connection.monitoring.ListEvents, request).page)

    def watch(
        self, after: int | None = None, *, kinds: Iterable[EventKind | str] | None = None, patience: float = 60
    ) -> EventStream:
        """Yield pages of the events above the sequence number `after`, or from now on, as they happen.

        After a break it resumes where it was, and raises `Unavailable` only if that takes over `patience` seconds.
        A page has `missed` set if events were forgotten before they were read, or another model took the name.
        """
        start, _, wanted = as_event_query(0 if after is None else after, MAX_PAGE, kinds)
        request = monitoring_pb2.WatchRequest(
            model=self.name, after=None if after is None else start, kinds=reports.kind_codes(wanted)
        )
        return EventStream(self._connection, request, number(0, math.inf).check("patience", patience))

    def drift(self) -> Drift:
        request = monitoring_pb2.GetDriftRequest(model=self.name)
        return reports.read_drift(self._connection.call(self._connection.monitoring.GetDrift, request).drift)

    def rebaseline(self) -> None:
        self._connection.call(self._connection.monitoring.Rebaseline, monitoring_pb2.RebaselineRequest(model=self.name))

    def _codebook(self) -> tuple[Settings, Neurons]:
        """Both are of one revision, even while another model takes the name."""
        request = models_pb2.GetNeuronsRequest(name=self.name)
        parts = list(self._connection.receive(self._connection.models.GetNeurons, request))
        return reports.read_settings(parts[0].settings), codec.read_neurons(parts)

    def neurons(self) -> Neurons:
        return self._codebook()[1]

    @property
    def weights(self) -> NDArray[np.float32]:
        return self.neurons().weights

    @property
    def neuron_ids(self) -> NDArray[np.int64]:
        return self.neurons().ids

    def relevances(self) -> dict[str | int, float]:
        settings, neurons = self._codebook()
        return neurons.named_relevances(settings)

    def map(self) -> MapTables:
        return map_tables(*self._codebook())

    def info(self) -> ModelInfo:
        request = models_pb2.GetModelRequest(name=self.name)
        return reports.read_info(self._connection.call(self._connection.models.GetModel, request).model)

    def snapshot(self, name: str) -> Snapshot:
        request = snapshots_pb2.CreateSnapshotRequest(model=self.name, name=name)
        return read_snapshot(self._connection.call(self._connection.snapshots.CreateSnapshot, request).snapshot)

    def snapshots(self) -> list[Snapshot]:
        request = snapshots_pb2.ListSnapshotsRequest(model=self.name)
        return list(
            map(read_snapshot, self._connection.call(self._connection.snapshots.ListSnapshots, request).snapshots)
        )

    def rollback(self, name: str) -> None:
        self._connection.call(
            self._connection.snapshots.Rollback, snapshots_pb2.RollbackRequest(model=self.name, name=name)
        )

    def delete_snapshot(self, name: str) -> None:
        request = snapshots_pb2.DeleteSnapshotRequest(model=self.name, name=name)
        self._connection.call(self._connection.snapshots.DeleteSnapshot, request)

    def save(self, target: PathLike | BinaryIO) -> None:
        """Download the model file. A path is replaced only once all of it has arrived."""
        if isinstance(target, str | os.PathLike):
            with replacing(target) as file:
                self.save(file)
            return
        request = models_pb2.DownloadModelRequest(name=self.name)
        for response in self._connection.receive(self._connection.models.DownloadModel, request):
            target.write(response.chunk)
