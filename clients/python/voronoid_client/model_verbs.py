"""What can be done with a model on a server. Both clients run these coroutines."""

import functools
import os
from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Any, BinaryIO, cast

from numpy.typing import ArrayLike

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
from voronoid.atomic import PathLike, replacing
from voronoid.columns import is_whole
from voronoid.errors import quoted
from voronoid.event_queries import MAX_PAGE, as_event_query
from voronoid.frames import is_frame
from voronoid.labels import Label, as_labels
from voronoid.maps import map_tables
from voronoid.vectors import as_weights
from voronoid_client import snapshots
from voronoid_client.batching import Batcher
from voronoid_client.connection import Connection, Source
from voronoid_client.exchange import Exchange
from voronoid_client.requests import Outgoing, Request, answers_of, as_name, feedback_requests, unpack_batch
from voronoid_client.retries import Retries
from voronoid_client.snapshots import Snapshot
from voronoid_client.watching import Watch
from voronoid_client.writers import Writer
from voronoid_proto import codec, reports
from voronoid_proto.v1 import common_pb2, models_pb2, monitoring_pb2, snapshots_pb2, vectors_pb2

IN_FLIGHT = 8
_FATES = {"candidate": "promoted, dismissed, merged or forgotten", "neuron": "removed or replaced"}


def _id(thing: str, value: Any) -> int:
    """An id that the wire cannot carry is refused here, in the library's words."""
    if not (is_whole(type(value)) and 0 <= value < 2**63):
        raise InvalidInput(f"no {thing} has id {quoted(value)}; it may have been {_FATES[thing]}")
    return int(value)


def _label(label: Label | None) -> common_pb2.Label:
    column = as_labels([label], 1, "label")
    return reports.label_message(column.decode()[0] if column else None)


async def _call_once(retries: Retries, request: Any) -> Any:
    """However often the request has to be sent, the model takes it once."""
    writer = Writer.take(retries.connection.address)
    writer.number(request.request_id)
    try:
        response = await retries.call(request)
    except InvalidInput:
        if not retries.in_doubt:
            writer.release()
        raise
    writer.release()
    return response


def _write(target: PathLike | BinaryIO, responses: list[models_pb2.DownloadModelResponse]) -> None:
    if isinstance(target, str | os.PathLike):
        with replacing(target) as file:
            return _write(file, responses)
    for response in responses:
        target.write(response.chunk)


class ModelVerbs:
    """Those that `voronoid.Model` has too are documented there."""

    def __init__(self, connection: Connection, batcher: Batcher, name: str, settings: Settings) -> None:
        self.name = name
        self._connection = connection
        self._batcher = batcher
        self._settings = settings

    async def learn(self, x: ArrayLike, labels: Any = None, *, ids: Any = None, observe: bool = True) -> Answers:
        return await self._take(x, labels, ids, True, bool(observe))

    async def classify(self, x: ArrayLike, *, ids: Any = None, observe: bool = True) -> Answers:
        return await self._take(x, None, ids, False, bool(observe))

    def _take(self, x: Any, labels: Any, ids: Any, learn: bool, observe: bool) -> Awaitable[Answers]:
        """No coroutine, so that a waiting caller keeps few objects for the garbage collector to go over."""
        try:
            batch = None if is_frame(x) else Outgoing(self._settings, x, labels, ids)
        except InvalidInput:  # perhaps only by settings that are out of date
            batch = None
        if batch is None or batch.rows != 1:
            return self._check_and_send(learn, observe, x, labels, ids, batch)
        lane = self.name, learn, observe, batch.dim, batch.has_ids
        if (outcome := self._batcher.join(lane, batch)) is not None:
            return self._batcher.wait(outcome)
        return self._send_alone(lane, learn, observe, batch)

    async def _send_alone(self, lane: Hashable, learn: bool, observe: bool, batch: Outgoing) -> Answers:
        try:
            return await self._send(learn, observe, batch, self._retries(patient=learn))
        finally:
            self._batcher.leave(lane, functools.partial(self._check_and_send, learn, observe))

    async def _check_and_send(
        self, learn: bool, observe: bool, x: Any, labels: Any, ids: Any, checked: Outgoing | None = None
    ) -> Answers:
        retries = self._retries(patient=learn)
        return await self._send(learn, observe, await self._checked_whole(retries, x, labels, ids, checked), retries)

    async def _send(self, learn: bool, observe: bool, batch: Outgoing, retries: Retries) -> Answers:
        request = self._template(learn, observe)
        if batch.parts == 1:
            batch.write(0, request)
            return answers_of([await (_call_once(retries, request) if learn else self._connection.call(request))])

        async def only_batch() -> Outgoing | None:
            return next(batches, None)

        batches = iter([batch])
        exchange = Exchange(retries, only_batch, request, IN_FLIGHT)
        try:
            answers = await exchange.next()
            await exchange.next()  # lets the call end in good order
        finally:
            exchange.end()
        assert answers is not None
        return answers

    def _stream(self, batches: Source[tuple[Any]], learn: bool, observe: bool, in_flight: int) -> Exchange:
        """The source gives each batch inside a tuple, so that one that is None does not pass for the end."""
        if not (is_whole(type(in_flight)) and in_flight > 0):
            raise InvalidInput(f"in_flight must be a whole number above 0, not {quoted(in_flight)}")

        async def checked() -> Outgoing | None:
            given = await batches()
            return given and await self._checked(self._endless_retries(), *unpack_batch(given[0], learn))

        return Exchange(self._endless_retries(), checked, self._template(learn, observe), in_flight)

    async def feedback(self, ids: Any, labels: Any) -> list[Status]:
        retries, statuses = self._retries(patient=True), []
        for request in feedback_requests(self.name, ids, labels):
            statuses += codec.read_statuses(await _call_once(retries, request))
        return statuses

    async def evaluate(self, x: ArrayLike, labels: Any = None) -> Evaluation:
        retries, parts = self._retries(patient=False), []
        batch = await self._checked_whole(retries, x, labels)
        for part in range(batch.parts):
            request = vectors_pb2.EvaluateRequest(model=self.name)
            batch.write(part, request)
            parts.append(reports.read_evaluation((await retries.call(request)).evaluation))
        return Evaluation.combine(parts)

    def _template(self, learn: bool, observe: bool) -> Request:
        kind = vectors_pb2.LearnRequest if learn else vectors_pb2.ClassifyRequest
        return kind(model=self.name, observe=bool(observe))

    def _retries(self, patient: bool) -> Retries:
        connection = self._connection
        return Retries(connection, self.name, connection.patience if patient else 0, connection.deadline())

    def _endless_retries(self) -> Retries:
        return Retries(self._connection, self.name, self._connection.patience)

    async def _current_settings(self, retries: Retries) -> Settings:
        """Ask again: another model may have taken the name since this handle was made."""
        response = await retries.call(models_pb2.GetModelRequest(name=self.name))
        self._settings = reports.read_settings(response.model.settings)
        return self._settings

    async def _with_settings[T](self, retries: Retries, x: Any, check: Callable[[Settings], T]) -> T:
        """A refusal stands only if the settings are still the model's."""
        if is_frame(x):  # the server could not tell that its columns were put in an outdated order
            return check(await self._current_settings(retries))
        settings = self._settings
        try:
            return check(settings)
        except InvalidInput:
            if await self._current_settings(retries) == settings:
                raise
        return check(self._settings)

    async def _checked(self, retries: Retries, x: Any, labels: Any = None, ids: Any = None) -> Outgoing:
        return await self._with_settings(retries, x, lambda settings: Outgoing(settings, x, labels, ids))

    async def _checked_whole(
        self, retries: Retries, x: Any, labels: Any, ids: Any = None, checked: Outgoing | None = None
    ) -> Outgoing:
        batch = checked or await self._checked(retries, x, labels, ids)
        if batch.parts > 1 and await self._current_settings(retries) != batch.settings:
            return Outgoing(self._settings, x, labels, ids)  # the server would refuse only a part
        return batch

    async def confusion(self) -> reports.Outcomes:
        request = monitoring_pb2.GetConfusionRequest(model=self.name)
        return reports.read_outcomes((await self._connection.call(request)).outcomes)

    async def candidates(self) -> list[Candidate]:
        request = monitoring_pb2.ListCandidatesRequest(model=self.name)
        response = await self._connection.call(request)
        return [reports.read_candidate(candidate) for candidate in response.candidates]

    async def promote(self, candidate_id: int, label: Label | None = None) -> Promotion:
        request = monitoring_pb2.PromoteCandidateRequest(
            model=self.name, candidate_id=_id("candidate", candidate_id), label=_label(label)
        )
        return reports.read_promotion(await self._connection.call(request))

    async def dismiss(self, candidate_id: int) -> None:
        request = monitoring_pb2.DismissCandidateRequest(model=self.name, candidate_id=_id("candidate", candidate_id))
        await self._connection.call(request)

    async def add_neuron(self, weights: ArrayLike, label: Label | None = None) -> Promotion:
        vector = await self._with_settings(
            self._retries(patient=False),
            weights,
            lambda settings: as_weights(weights, settings.dim, settings.cosine, settings.feature_names),
        )
        request = models_pb2.AddNeuronRequest(name=self.name, label=_label(label))
        codec.put_vectors(request.weights, vector)
        return reports.read_promotion(await self._connection.call(request))

    async def relabel_neuron(self, neuron_id: int, label: Label | None) -> None:
        request = models_pb2.RelabelNeuronRequest(
            name=self.name, neuron_id=_id("neuron", neuron_id), label=_label(label)
        )
        await self._connection.call(request)

    async def remove_neuron(self, neuron_id: int) -> None:
        request = models_pb2.RemoveNeuronRequest(name=self.name, neuron_id=_id("neuron", neuron_id))
        await self._connection.call(request)

    async def freeze(self) -> None:
        await self._connection.call(models_pb2.FreezeModelRequest(name=self.name))

    async def unfreeze(self) -> None:
        await self._connection.call(models_pb2.UnfreezeModelRequest(name=self.name))

    async def events(
        self, after: int = 0, *, limit: int = 100, kinds: Iterable[EventKind | str] | None = None
    ) -> EventPage:
        after, limit, wanted = as_event_query(after, limit, kinds)
        request = monitoring_pb2.ListEventsRequest(
            model=self.name, after=after, page_size=limit, kinds=reports.kind_codes(wanted)
        )
        return reports.read_page((await self._connection.call(request)).page)

    def _watch(self, after: int | None, kinds: Iterable[EventKind | str] | None) -> Watch:
        start, _, wanted = as_event_query(0 if after is None else after, MAX_PAGE, kinds)
        request = monitoring_pb2.WatchRequest(
            model=self.name, after=None if after is None else start, kinds=reports.kind_codes(wanted)
        )
        return Watch(self._endless_retries(), request)

    async def drift(self) -> Drift:
        request = monitoring_pb2.GetDriftRequest(model=self.name)
        return reports.read_drift((await self._connection.call(request)).drift)

    async def rebaseline(self) -> None:
        await self._connection.call(monitoring_pb2.RebaselineRequest(model=self.name))

    async def _codebook(self) -> tuple[Settings, Neurons]:
        """Both are of one revision, even while another model takes the name."""
        request = models_pb2.GetNeuronsRequest(name=self.name)
        parts = await self._connection.receive_all(request)
        return reports.read_settings(parts[0].settings), codec.read_neurons(parts)

    async def neurons(self) -> Neurons:
        return (await self._codebook())[1]

    async def labels(self) -> list[Label]:
        parts = await self._connection.receive_all(models_pb2.GetLabelsRequest(name=self.name))
        return [cast(Label, reports.read_label(label)) for part in parts for label in part.labels]

    async def relevances(self) -> dict[str | int, float]:
        settings, neurons = await self._codebook()
        return neurons.named_relevances(settings)

    async def map(self) -> MapTables:
        return map_tables(*await self._codebook())

    async def info(self) -> ModelInfo:
        return reports.read_info((await self._connection.call(models_pb2.GetModelRequest(name=self.name))).model)

    async def save(self, target: PathLike | BinaryIO) -> None:
        """Download the model file. Nothing is written until all of it has arrived."""
        responses = await self._connection.receive_all(models_pb2.DownloadModelRequest(name=self.name))
        await self._connection.use_disk(lambda: _write(target, responses))

    async def snapshot(self, name: str) -> Snapshot:
        """Keep a copy of the model, with all that has been acknowledged, in the server's store."""
        request = snapshots_pb2.CreateSnapshotRequest(model=self.name, name=as_name(name, "snapshot"))
        return snapshots.read((await self._connection.call(request)).snapshot)

    async def snapshots(self) -> list[Snapshot]:
        """Oldest first."""
        return await snapshots.list_all(self._connection, self.name)

    async def rollback(self, name: str) -> None:
        """Put the model back to the snapshot of that name."""
        self._settings = await snapshots.roll_back(self._connection, self.name, name)

    async def delete_snapshot(self, name: str) -> None:
        await self._connection.call(
            snapshots_pb2.DeleteSnapshotRequest(model=self.name, name=as_name(name, "snapshot"))
        )
