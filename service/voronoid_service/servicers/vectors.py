"""voronoid.v1.VectorService."""

from collections.abc import AsyncIterator
from typing import Any

from voronoid import Model
from voronoid.labels import check_labels
from voronoid_proto import reports
from voronoid_proto.v1 import vectors_pb2 as pb
from voronoid_service import cost
from voronoid_service.batches import ROW_BYTES, Batches, has_short_lists, is_brief, labels_of, vectors_of
from voronoid_service.memory import Memory
from voronoid_service.registry import Registry
from voronoid_service.streams import Stream

_OUTCOME_BYTES = 1024


def _evaluate(model: Model, request: pb.EvaluateRequest, memory: Memory) -> pb.Evaluation:
    x = vectors_of(request, model.info().settings.dim)
    if (labels := labels_of(request, len(x))) is not None:  # a model checks only the coded labels that it keeps
        check_labels(labels, list(dict.fromkeys(labels.labels)))
    outcomes = min(len(x), len(labels.table) * (model.info().labels + 1)) if labels else 0
    with memory.claim("the evaluation", passing=ROW_BYTES * len(x) + _OUTCOME_BYTES * outcomes):
        return reports.evaluation_message(model.evaluate(x, labels))


class VectorServicer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._batches = Batches(registry.memory)

    async def Classify(self, request: pb.ClassifyRequest) -> pb.ClassifyResponse:
        served, response = self._registry.get(request.model), pb.ClassifyResponse()
        await served.submit(lambda: self._batches.answer(served, request, response), brief=is_brief(served, [request]))
        return response

    async def Learn(self, request: pb.LearnRequest) -> pb.LearnResponse:
        served, response = self._registry.get(request.model), pb.LearnResponse()
        await served.stored(lambda: self._batches.answer(served, request, response), brief=is_brief(served, [request]))
        return response

    def ClassifyStream(self, messages: AsyncIterator[pb.ClassifyStreamRequest]) -> AsyncIterator[Any]:
        return Stream(self._registry, self._batches, pb.ClassifyStreamResponse).respond(messages)

    def LearnStream(self, messages: AsyncIterator[pb.LearnStreamRequest]) -> AsyncIterator[Any]:
        return Stream(self._registry, self._batches, pb.LearnStreamResponse).respond(messages)

    async def Feedback(self, request: pb.FeedbackRequest) -> pb.FeedbackResponse:
        served, response = self._registry.get(request.model), pb.FeedbackResponse()
        brief = has_short_lists([request]) and cost.is_brief(served, len(request.ids), learn=True, observe=False)
        await served.stored(lambda: self._batches.take_feedback(served, request, response), brief=brief)
        return response

    async def Evaluate(self, request: pb.EvaluateRequest) -> pb.EvaluateResponse:
        served, memory = self._registry.get(request.model), self._registry.memory
        evaluation, revision = await served.read(lambda model: _evaluate(model, request, memory))
        return pb.EvaluateResponse(evaluation=evaluation, revision=revision)
