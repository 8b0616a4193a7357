"""One stream of batches: each is taken in its turn, and answered once it is stored."""

import asyncio
import weakref
from collections import deque
from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

from voronoid import InvalidInput
from voronoid.errors import quoted
from voronoid_proto.errors import ModelNotFound
from voronoid_proto.limits import MAX_BATCH_ROWS, MAX_BATCHES, MAX_PLAIN_ROWS
from voronoid_proto.v1 import vectors_pb2 as pb
from voronoid_service.backlog import latest_arrival
from voronoid_service.batches import Batches, Request, count_rows, is_brief
from voronoid_service.keeper import Commit
from voronoid_service.registry import Registry
from voronoid_service.served import Served

# These two bound what a caller that does not read can make the server hold.
_MOST_QUEUED = 3  # messages that have not had their turn
_MOST_UNSENT_ROWS = 2**17  # whose answers wait for a commit, or for the caller
_ROWS_A_MESSAGE, _ROWS_A_BATCH = 2048, 64  # what these count as


class _Taken(NamedTuple):
    response: Any
    commit: Commit | None
    refusal: Exception | None


class Stream:
    """Reads ahead, so that the kernel waits neither for the wire nor for the disk."""

    def __init__(self, registry: Registry, batches: Batches, response_type: Any) -> None:
        self._registry = registry
        self._batches = batches
        self._response_type = response_type
        self._name = ""
        self._served: weakref.ref[Served] | None = None  # an idle stream must not keep a deleted model in memory
        self._ended = False
        self._latest_commit: Commit | None = None
        self._jobs: asyncio.Queue[tuple[asyncio.Future[_Taken], int] | Exception | None] = asyncio.Queue()
        self._unsent_rows = 0
        self._sent = asyncio.Event()

    async def respond(self, messages: AsyncIterator[Any]) -> AsyncIterator[Any]:
        reader = asyncio.create_task(self._read(messages))
        try:
            while isinstance(item := await self._jobs.get(), tuple):
                # Were it cancelled with the call, the next job could start before `_ended` is set, and leave a gap.
                response, commit, refusal = await asyncio.shield(item[0])
                if commit:
                    await commit.wait(urgent=self._jobs.empty())
                if response.batches:
                    yield response
                if refusal:
                    raise refusal
                self._unsent_rows -= item[1]
                self._sent.set()
            if item is not None:
                raise item
        finally:
            self._ended = True
            reader.cancel()

    async def _read(self, messages: AsyncIterator[Any]) -> None:
        queued: deque[asyncio.Future[_Taken]] = deque()
        try:
            async for message in messages:
                queued.append(self._submit(message.batches))
                del message
                if len(queued) == _MOST_QUEUED and not (oldest := queued.popleft()).done():
                    await asyncio.wait([oldest])
                while self._unsent_rows > _MOST_UNSENT_ROWS:
                    self._sent.clear()
                    await self._sent.wait()
        except Exception as error:  # it is raised in its turn, after the answers to the earlier messages
            self._jobs.put_nowait(error)
        else:
            self._jobs.put_nowait(None)

    def _model(self, name: str) -> Served:
        """The one that the first batch named."""
        if self._served is None:
            self._name, self._served = name, weakref.ref(self._registry.get(name))
        if (served := self._served()) is None:
            raise ModelNotFound(f"the model {quoted(self._name)} was deleted")
        return served

    def _submit(self, requests: Sequence[Request]) -> asyncio.Future[_Taken]:
        if not 0 < len(requests) <= MAX_BATCHES:
            raise InvalidInput(f"a message has {len(requests):,} batches; it must have 1 to {MAX_BATCHES:,}")
        served = self._model(requests[0].model)
        if (rows := count_rows(served, requests)) > MAX_BATCH_ROWS:
            raise InvalidInput(f"a message has more rows than the limit of {MAX_BATCH_ROWS:,}")
        if rows > MAX_PLAIN_ROWS and any(request.vectors.values for request in requests):
            raise InvalidInput(f"a message with values has more rows than the limit of {MAX_PLAIN_ROWS:,}")
        job = served.submit(lambda: self._take_all(served, requests), brief=is_brief(served, requests))
        if arrival := latest_arrival.get():
            arrival.count_until(job)
        weight = rows + _ROWS_A_MESSAGE + _ROWS_A_BATCH * len(requests)
        self._unsent_rows += weight
        self._jobs.put_nowait((job, weight))
        return job

    def _take_all(self, served: Served, requests: Sequence[Request]) -> _Taken:
        message, refusal = self._response_type(), None
        if self._latest_commit and self._latest_commit.error:  # earlier batches were undone
            self._ended = True
        for answered, request in enumerate(requests):
            if self._ended:
                break
            try:
                if request.model != served.name:
                    raise InvalidInput(f"this stream is for model {quoted(served.name)}, not {quoted(request.model)}")
                self._batches.answer(served, request, message.batches.add())
            except Exception as error:
                self._ended, refusal = True, error
                del message.batches[answered:]
        if not (message.batches and isinstance(message, pb.LearnStreamResponse)):
            return _Taken(message, None, refusal)
        self._latest_commit = served.unstored()
        return _Taken(message, self._latest_commit, refusal)
