"""A model on a server."""

import itertools
import os
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voronoid import (
    Answers,
    Candidate,
    Drift,
    Evaluation,
    InvalidInput,
    MapTables,
    ModelInfo,
    Neurons,
    Promotion,
    Settings,
    Status,
)
from voronoid.atomic import PathLike, replacing
from voronoid.columns import is_whole
from voronoid.errors import quoted
from voronoid.labels import Label, as_labels
from voronoid.maps import map_tables
from voronoid_client.connection import Connection
from voronoid_client.requests import Outgoing, Request, feedback_requests, unpack_batch
from voronoid_client.streaming import AnswerStream
from voronoid_proto import codec, reports
from voronoid_proto.v1 import models_pb2, monitoring_pb2, vectors_pb2

_IN_FLIGHT = 4


def _candidate_id(value: Any) -> int:
    if not (is_whole(type(value)) and 0 <= value < 2**63):
        raise InvalidInput(f"no candidate has id {quoted(value)}")
    return int(value)


class RemoteModel:
    """Has the verbs of `voronoid.Model`, which documents them, except `fit`; and `stream`. Get one from a `Client`."""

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

    def _checked(self, x: Any, labels: Any = None, ids: Any = None) -> Outgoing:
        settings = self._settings
        try:
            return Outgoing(settings, x, labels, ids)
        except InvalidInput:
            if self._current_settings() == settings:
                raise
        return Outgoing(self._settings, x, labels, ids)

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
        column = as_labels([label], 1, "label")
        request = monitoring_pb2.PromoteCandidateRequest(
            model=self.name,
            candidate_id=_candidate_id(candidate_id),
            label=reports.label_message(column.decode()[0] if column else None),
        )
        response = self._connection.call(self._connection.monitoring.PromoteCandidate, request)
        return Promotion(response.neuron_id, response.replaced_id if response.HasField("replaced_id") else None)

    def dismiss(self, candidate_id: int) -> None:
        request = monitoring_pb2.DismissCandidateRequest(model=self.name, candidate_id=_candidate_id(candidate_id))
        self._connection.call(self._connection.monitoring.DismissCandidate, request)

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

    def save(self, target: PathLike | BinaryIO) -> None:
        """Download the model file. A path is replaced only once all of it has arrived."""
        if isinstance(target, str | os.PathLike):
            with replacing(target) as file:
                self.save(file)
            return
        request = models_pb2.DownloadModelRequest(name=self.name)
        for response in self._connection.receive(self._connection.models.DownloadModel, request):
            target.write(response.chunk)
