"""voronoid.v1.VectorService."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any

from voronoid import InvalidInput
from voronoid.errors import quoted
from voronoid_proto import codec
from voronoid_proto.limits import MAX_BATCH_ROWS, MAX_BATCHES, MAX_NAME_LENGTH
from voronoid_proto.v1 import vectors_pb2 as pb
from voronoid_service.registry import Registry, Served

Request = pb.ClassifyRequest | pb.LearnRequest
Response = pb.ClassifyResponse | pb.LearnResponse

# Below both, a batch takes about as long as the hop to a thread would.
_BRIEF_ROWS = 256
_BRIEF_PRODUCTS = 4_000_000
_MONITORING_NEURONS = 128  # what monitoring a row costs, in neurons searched


def _is_brief(served: Served, requests: Sequence[Request]) -> bool:
    rows = sum(request.vectors.rows for request in requests)
    if max(rows, len(requests)) > _BRIEF_ROWS:
        return False
    info = served.model.info()
    return rows * info.settings.dim * (info.neurons + _MONITORING_NEURONS) <= _BRIEF_PRODUCTS


def _answer(served: Served, request: Request, response: Response) -> None:
    """Take one batch, in the model's turn."""
    if not request.HasField("vectors"):
        raise InvalidInput("the request has no vectors")
    if len(request.request_id.writer) > MAX_NAME_LENGTH:
        raise InvalidInput(f"request_id.writer is longer than the limit of {MAX_NAME_LENGTH} characters")
    x, ids = codec.read_vectors(request.vectors), request.ids[:] or None
    observe = request.observe or not request.HasField("observe")
    if isinstance(request, pb.LearnRequest):
        labels = codec.read_labels(request.labels, len(x)) if request.HasField("labels") else None
        answers = served.model.learn(x, labels, ids=ids, observe=observe)
    else:
        answers = served.model.classify(x, ids=ids, observe=observe)
    served.revision += len(x) > 0 and (observe or isinstance(request, pb.LearnRequest))
    response.revision = served.revision
    if request.HasField("request_id"):
        response.request_id.CopyFrom(request.request_id)
    codec.put_answers(response.answers, answers)


class _Stream:
    """Queues a stream's next message while the last one runs, so that the kernel never waits for the wire."""

    def __init__(self, registry: Registry, response_type: Any) -> None:
        self._registry = registry
        self._response_type = response_type
        self._served: Served | None = None
        self._ended = False
        # Its size bounds what a caller that does not read can make the server hold.
        self._jobs: asyncio.Queue[asyncio.Future[Any] | Exception | None] = asyncio.Queue(1)

    async def respond(self, messages: AsyncIterator[Any]) -> AsyncIterator[Any]:
        reader = asyncio.create_task(self._read(messages))
        try:
            while isinstance(job := await self._jobs.get(), asyncio.Future):
                # Were it cancelled with the call, the next job could start before `_ended` is set, and leave a gap.
                response, refusal = await asyncio.shield(job)
                if response.batches:
                    yield response
                if refusal:
                    raise refusal
            if job is not None:
                raise job
        finally:
            self._ended = True
            reader.cancel()

    async def _read(self, messages: AsyncIterator[Any]) -> None:
        try:
            async for message in messages:
                await self._jobs.put(self._submit(message.batches))
        except Exception as error:  # it is raised in its turn, after the answers to the earlier messages
            await self._jobs.put(error)
        else:
            await self._jobs.put(None)

    def _submit(self, requests: Sequence[Request]) -> asyncio.Future[Any]:
        if not 0 < len(requests) <= MAX_BATCHES:
            raise InvalidInput(f"a message has {len(requests):,} batches; it must have 1 to {MAX_BATCHES:,}")
        if sum(request.vectors.rows for request in requests) > MAX_BATCH_ROWS:
            raise InvalidInput(f"a message has more rows than the limit of {MAX_BATCH_ROWS:,}")
        served = self._served = self._served or self._registry.get(requests[0].model)
        return served.submit(lambda: self._answer_all(served, requests), brief=_is_brief(served, requests))

    def _answer_all(self, served: Served, requests: Sequence[Request]) -> tuple[Any, Exception | None]:
        message = self._response_type()
        for answered, request in enumerate(requests):
            if self._ended:
                break
            try:
                served.check_alive()
                if request.model != served.name:
                    raise InvalidInput(f"this stream is for model {quoted(served.name)}, not {quoted(request.model)}")
                _answer(served, request, message.batches.add())
            except Exception as error:
                self._ended = True
                del message.batches[answered:]
                return message, error
        return message, None


class VectorServicer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def Classify(self, request: pb.ClassifyRequest) -> Response:
        return await self._take(request, pb.ClassifyResponse())

    async def Learn(self, request: pb.LearnRequest) -> Response:
        return await self._take(request, pb.LearnResponse())

    def ClassifyStream(self, messages: AsyncIterator[pb.ClassifyStreamRequest]) -> AsyncIterator[Any]:
        return _Stream(self._registry, pb.ClassifyStreamResponse).respond(messages)

    def LearnStream(self, messages: AsyncIterator[pb.LearnStreamRequest]) -> AsyncIterator[Any]:
        return _Stream(self._registry, pb.LearnStreamResponse).respond(messages)

    async def _take(self, request: Request, response: Response) -> Response:
        served = self._registry.get(request.model)
        await served.call(lambda _: _answer(served, request, response), brief=_is_brief(served, [request]))
        return response
