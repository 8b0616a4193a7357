"""inference.GRPCInferenceService: the Open Inference Protocol."""

from typing import Any

import numpy as np

import voronoid
from voronoid.errors import quoted
from voronoid_proto import inference
from voronoid_proto.errors import ModelDamaged, ModelNotFound
from voronoid_proto.inference import response_to
from voronoid_proto.limits import MAX_MESSAGE_BYTES
from voronoid_proto.v1.vectors_pb2 import ClassifyResponse
from voronoid_service.batches import Batches, is_brief
from voronoid_service.health import SERVING, Health
from voronoid_service.registry import Registry
from voronoid_service.served import Served

_VERSION = "1"  # a model changes in place, so it has only one
_ANSWER_BYTES = 32  # of a row, without its label
_COPIES = 2  # what changes protocol is held as bytes, and again in a message


def _known_labels(served: Served) -> Any:
    """In the model's turn. Answers carry the table of all labels, even if they have no row."""
    no_rows = np.empty((0, served.info.settings.dim), np.float32)
    return served.model.classify(no_rows, observe=False).coded_label.table[:-1]


class InferenceServicer:
    def __init__(self, registry: Registry, health: Health) -> None:
        self._registry = registry
        self._health = health
        self._batches = Batches(registry.memory)

    def _find(self, name: str, version: str) -> Served:
        served = self._registry.get(name)
        if version not in ("", _VERSION):
            raise ModelNotFound(f"the model {quoted(name)} has no version {quoted(version)}, only {quoted(_VERSION)}")
        return served

    def ServerLive(self) -> Any:
        return response_to("ServerLive", live=True)

    def ServerReady(self) -> Any:
        return response_to("ServerReady", ready=self._health.state == SERVING)

    async def ServerMetadata(self, _: Any) -> Any:
        return response_to("ServerMetadata", name="voronoid", version=voronoid.__version__)

    async def ModelReady(self, request: Any) -> Any:
        try:
            self._find(request.name, request.version)
        except ModelNotFound, ModelDamaged:
            return response_to("ModelReady", ready=False)
        return response_to("ModelReady", ready=True)

    async def ModelMetadata(self, request: Any) -> Any:
        served = self._find(request.name, request.version)
        (settings, labels), _ = await served.read(lambda _: (served.info.settings, _known_labels(served)), brief=True)
        return response_to(
            "ModelMetadata",
            name=served.name,
            versions=[_VERSION],
            platform=f"voronoid_{settings.kind}",
            inputs=[inference.input_tensor(settings.dim)],
            outputs=inference.output_tensors(labels),
        )

    async def ModelInfer(self, request: Any) -> Any:
        served = self._find(request.model_name, request.model_version)
        batch, wanted = inference.read_request(request), inference.read_wanted(request)
        rows, dim = batch.vectors.rows, batch.vectors.dim

        def answer() -> Any:
            labels = _known_labels(served) if "label" in wanted else ()
            answered, outputs = ClassifyResponse(), inference.output_tensors(labels, wanted, rows)
            x_bytes = min(4 * rows * dim, MAX_MESSAGE_BYTES)  # the shape has not been held to the data yet
            copied = x_bytes + rows * _ANSWER_BYTES + inference.weigh_labels(labels, rows)
            with self._registry.memory.claim("the batch", passing=_COPIES * copied):
                batch.vectors.data = inference.read_data(request)
                self._batches.answer(served, batch, answered)
                raw = (inference.raw_output(answered.answers, output) for output in outputs)
                reply = response_to("ModelInfer", outputs=outputs, raw_output_contents=raw)
            reply.model_name, reply.model_version, reply.id = served.name, _VERSION, request.id
            return reply

        return await served.submit(answer, brief=is_brief(served, [batch]))
