"""A model on a server, for threads and for asyncio."""

import asyncio
from collections.abc import AsyncIterable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid import EventKind, Settings
from voronoid_client.aio import AsyncConnection
from voronoid_client.batching import Batcher
from voronoid_client.blocking import blocking
from voronoid_client.connection import Connection
from voronoid_client.model_verbs import IN_FLIGHT, ModelVerbs
from voronoid_client.streaming import AnswerStream, AsyncAnswerStream
from voronoid_client.watching import AsyncEventStream, EventStream


class RemoteModel:
    """Has the verbs of `voronoid.Model`, which documents them, except `fit`; and `stream`, `watch` and snapshots.

    Get one from a `Client`.
    """

    def __init__(self, connection: Connection, batcher: Batcher, name: str, settings: Settings) -> None:
        self.name = name
        self._verbs = ModelVerbs(connection, batcher, name, settings)

    def __repr__(self) -> str:
        return f"<RemoteModel {self.name!r} at {self._verbs._connection.address}>"

    learn = blocking(ModelVerbs.learn)
    classify = blocking(ModelVerbs.classify)
    feedback = blocking(ModelVerbs.feedback)
    evaluate = blocking(ModelVerbs.evaluate)
    confusion = blocking(ModelVerbs.confusion)
    candidates = blocking(ModelVerbs.candidates)
    promote = blocking(ModelVerbs.promote)
    dismiss = blocking(ModelVerbs.dismiss)
    add_neuron = blocking(ModelVerbs.add_neuron)
    relabel_neuron = blocking(ModelVerbs.relabel_neuron)
    remove_neuron = blocking(ModelVerbs.remove_neuron)
    freeze = blocking(ModelVerbs.freeze)
    unfreeze = blocking(ModelVerbs.unfreeze)
    events = blocking(ModelVerbs.events)
    drift = blocking(ModelVerbs.drift)
    rebaseline = blocking(ModelVerbs.rebaseline)
    neurons = blocking(ModelVerbs.neurons)
    labels = blocking(ModelVerbs.labels)
    relevances = blocking(ModelVerbs.relevances)
    map = blocking(ModelVerbs.map)
    info = blocking(ModelVerbs.info)
    save = blocking(ModelVerbs.save)
    snapshot = blocking(ModelVerbs.snapshot)
    snapshots = blocking(ModelVerbs.snapshots)
    rollback = blocking(ModelVerbs.rollback)
    delete_snapshot = blocking(ModelVerbs.delete_snapshot)

    @property
    def weights(self) -> NDArray[np.float32]:
        return self.neurons().weights

    @property
    def neuron_ids(self) -> NDArray[np.int64]:
        return self.neurons().ids

    def stream(
        self, batches: Iterable[Any], *, learn: bool = False, observe: bool = True, in_flight: int = IN_FLIGHT
    ) -> AnswerStream:
        """Yield the answers to each batch, in order. Up to `in_flight` messages of 1 to 12 batches are under way.

        A batch is `x`, `(x, labels)` or `(x, labels, ids)`. `batches` is read on another thread, so a slow source
        never delays an answer. After a break, what was not acknowledged is sent again, and learned once. Any error,
        the source's own too, comes after the answers to the earlier batches, and has an `acknowledged` attribute
        that counts them.
        """
        source = zip(batches)

        async def take() -> tuple[Any] | None:
            return next(source, None)

        return AnswerStream(self._verbs._stream(take, learn, observe, in_flight))

    def watch(self, after: int | None = None, *, kinds: Iterable[EventKind | str] | None = None) -> EventStream:
        """Yield pages of the events above the sequence number `after`, or from now on, as they happen.

        After a break it resumes where it was, and raises `Unavailable` only if that outlasts the client's patience.
        A page has `missed` set if events were forgotten before they were read, or another model took the name.
        """
        return EventStream(self._verbs._watch(after, kinds))


class AsyncRemoteModel(ModelVerbs):
    """As `RemoteModel`, with verbs to await. Get one from an `AsyncClient`."""

    _connection: AsyncConnection

    def __repr__(self) -> str:
        return f"<AsyncRemoteModel {self.name!r} at {self._connection.address}>"

    @property
    async def weights(self) -> NDArray[np.float32]:
        return (await self.neurons()).weights

    @property
    async def neuron_ids(self) -> NDArray[np.int64]:
        return (await self.neurons()).ids

    def stream(
        self,
        batches: AsyncIterable[Any] | Iterable[Any],
        *,
        learn: bool = False,
        observe: bool = True,
        in_flight: int = IN_FLIGHT,
    ) -> AsyncAnswerStream:
        """As `RemoteModel.stream`. A task reads `batches`, so a plain iterable must not block."""
        source = aiter(batches) if isinstance(batches, AsyncIterable) else zip(batches)

        async def take() -> tuple[Any] | None:
            await asyncio.sleep(0)  # lets the last batch leave, even if the source never waits
            if isinstance(source, zip):
                return next(source, None)
            try:
                return (await anext(source),)
            except StopAsyncIteration:
                return None

        return AsyncAnswerStream(self._stream(take, learn, observe, in_flight), self._connection)

    def watch(self, after: int | None = None, *, kinds: Iterable[EventKind | str] | None = None) -> AsyncEventStream:
        """As `RemoteModel.watch`."""
        return AsyncEventStream(self._watch(after, kinds), self._connection)
