"""voronoid.v1.VectorService."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid import InvalidInput, Model, Status
from voronoid.errors import quoted
from voronoid.labels import LabelColumn, check_labels
from voronoid_proto import codec, reports
from voronoid_proto.limits import MAX_BATCH_ROWS, MAX_BATCHES, MAX_NAME_LENGTH
from voronoid_proto.v1 import vectors_pb2 as pb
from voronoid_service import cost
from voronoid_service.registry import Registry, Served

Request = pb.ClassifyRequest | pb.LearnRequest
Response = pb.ClassifyResponse | pb.LearnResponse


def _observes(request: Request) -> bool:
    return request.observe or not request.HasField("observe")


def _is_brief(served: Served, requests: Sequence[Request]) -> bool:
    rows = sum(request.vectors.rows for request in requests)
    if max(rows, len(requests)) > cost.BRIEF_ROWS:
        return False
    learn = isinstance(requests[0], pb.LearnRequest)
    return cost.is_brief(served, rows, learn=learn, observe=any(map(_observes, requests)))


def _vectors(request: Request | pb.EvaluateRequest) -> NDArray[np.float32]:
    if not request.HasField("vectors"):
        raise InvalidInput("the request has no vectors")
    return codec.read_vectors(request.vectors)


def _labels(request: pb.LearnRequest | pb.FeedbackRequest | pb.EvaluateRequest, rows: int) -> LabelColumn | None:
    return codec.read_labels(request.labels, rows) if request.HasField("labels") else None


def _repeat_request_id(request: Request | pb.FeedbackRequest, response: Response | pb.FeedbackResponse) -> None:
    if request.HasField("request_id"):
        if len(request.request_id.writer) > MAX_NAME_LENGTH:
            raise InvalidInput(f"request_id.writer is longer than the limit of {MAX_NAME_LENGTH} characters")
        response.request_id.CopyFrom(request.request_id)


def _answer(served: Served, request: Request, response: Response) -> None:
    """Take one batch, in the model's turn."""
    _repeat_request_id(request, response)
    x, ids, observe = _vectors(request), request.ids[:] or None, _observes(request)
    if isinstance(request, pb.LearnRequest):
        answers = served.model.learn(x, _labels(request, len(x)), ids=ids, observe=observe)
    else:
        answers = served.model.classify(x, ids=ids, observe=observe)
    served.revision += len(x) > 0 and (observe or (isinstance(request, pb.LearnRequest) and not served.info.frozen))
    response.revision = served.revision
    codec.put_answers(response.answers, answers)


def _take_feedback(served: Served, request: pb.FeedbackRequest) -> pb.FeedbackResponse:
    """In the model's turn."""
    response, rows = pb.FeedbackResponse(), len(request.ids)
    _repeat_request_id(request, response)
    if rows > MAX_BATCH_ROWS:
        raise InvalidInput(f"ids has {rows:,} entries; the limit for one message is {MAX_BATCH_ROWS:,}")
    statuses = served.model.feedback(request.ids[:], _labels(request, rows))
    served.revision += Status.LEARNED in statuses or Status.CORRECTED in statuses
    response.revision = served.revision
    codec.put_statuses(response, statuses)
    return response


def _evaluate(model: Model, request: pb.EvaluateRequest) -> pb.Evaluation:
    x = _vectors(request)
    if (labels := _labels(request, len(x))) is not None:  # a model checks only the coded labels that it keeps
        check_labels(labels, list(dict.fromkeys(labels.labels)))
    return reports.evaluation_message(model.evaluate(x, labels))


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

    async def Feedback(self, request: pb.FeedbackRequest) -> pb.FeedbackResponse:
        served = self._registry.get(request.model)
        brief = cost.is_brief(served, len(request.ids), learn=True, observe=False)
        response, _ = await served.call(lambda _: _take_feedback(served, request), brief=brief)
        return response

    async def Evaluate(self, request: pb.EvaluateRequest) -> pb.EvaluateResponse:
        evaluation, revision = await self._registry.get(request.model).call(lambda model: _evaluate(model, request))
        return pb.EvaluateResponse(evaluation=evaluation, revision=revision)

    async def _take(self, request: Request, response: Response) -> Response:
        served = self._registry.get(request.model)
        await served.call(lambda _: _answer(served, request, response), brief=_is_brief(served, [request]))
        return response
