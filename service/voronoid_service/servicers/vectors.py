"""voronoid.v1.VectorService."""

from typing import TypeVar

from voronoid import InvalidInput, Model
from voronoid_proto import codec
from voronoid_proto.limits import MAX_NAME_LENGTH
from voronoid_proto.v1 import vectors_pb2 as pb
from voronoid_service.registry import Registry

Response = TypeVar("Response", pb.ClassifyResponse, pb.LearnResponse)

# Below both, a batch takes about as long as the hop to a thread would.
_BRIEF_ROWS = 256
_BRIEF_PRODUCTS = 2_000_000
_MONITORING_NEURONS = 128  # what monitoring a row costs, in neurons searched


class VectorServicer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def Classify(self, request: pb.ClassifyRequest) -> pb.ClassifyResponse:
        return await self._take(request, pb.ClassifyResponse())

    async def Learn(self, request: pb.LearnRequest) -> pb.LearnResponse:
        return await self._take(request, pb.LearnResponse())

    ClassifyStream = Classify
    LearnStream = Learn

    async def _take(self, request: pb.ClassifyRequest | pb.LearnRequest, response: Response) -> Response:
        served = self._registry.get(request.model)
        observe = request.observe or not request.HasField("observe")
        if not request.HasField("vectors"):
            raise InvalidInput("the request has no vectors")
        if request.HasField("request_id"):
            if len(request.request_id.writer) > MAX_NAME_LENGTH:
                raise InvalidInput(f"request_id.writer is longer than the limit of {MAX_NAME_LENGTH} characters")
            response.request_id.CopyFrom(request.request_id)

        def answer(model: Model) -> None:
            x, ids = codec.read_vectors(request.vectors), request.ids[:] or None
            if isinstance(request, pb.LearnRequest):
                labels = codec.read_labels(request.labels, len(x)) if request.HasField("labels") else None
                answers = model.learn(x, labels, ids=ids, observe=observe)
            else:
                answers = model.classify(x, ids=ids, observe=observe)
            codec.put_answers(response.answers, answers)

        rows = request.vectors.rows
        products = rows * request.vectors.dim * (served.model.info().neurons + _MONITORING_NEURONS)
        changes = rows > 0 and (observe or isinstance(request, pb.LearnRequest))
        brief = rows <= _BRIEF_ROWS and products <= _BRIEF_PRODUCTS
        _, response.revision = await served.call(answer, changes=changes, brief=brief)
        return response
