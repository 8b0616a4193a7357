"""inference.GRPCInferenceService: the Open Inference Protocol."""

from typing import Any

import numpy as np

import voronoid
from voronoid.errors import quoted
from voronoid_proto import inference
from voronoid_proto.errors import ModelDamaged, ModelNotFound
from voronoid_proto.inference import response_to
from voronoid_proto.v1.vectors_pb2 import ClassifyResponse
from voronoid_service.batches import Batches, is_brief
from voronoid_service.health import SERVING, Health
from voronoid_service.registry import Registry
from voronoid_service.served import Served

_VERSION = "1"  # a model changes in place, so it has only one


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
        except (ModelNotFound, ModelDamaged):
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

        def answer() -> Any:
            rows, labels, answered = batch.vectors.rows, (), ClassifyResponse()
            if "label" in wanted:
                labels = _known_labels(served)
                inference.check_label_size(labels, rows)
            self._batches.answer(served, batch, answered)
            outputs = inference.output_tensors(labels, wanted, rows)
            reply = response_to(
                "ModelInfer", model_name=served.name, model_version=_VERSION, id=request.id, outputs=outputs
            )
            reply.raw_output_contents.extend(inference.raw_output(answered.answers, each) for each in reply.outputs)
            return reply

        return await served.submit(answer, brief=is_brief(served, [batch]))
