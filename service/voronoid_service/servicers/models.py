"""voronoid.v1.ModelService."""

import io
from collections.abc import AsyncIterator, Callable
from typing import Any

from voronoid import InvalidInput, Model, footprint
from voronoid.defaults import resolve
from voronoid.limits import MAX_STATE_BYTES
from voronoid.results import ModelInfo, Neurons
from voronoid.settings import Settings
from voronoid_proto import codec, reports
from voronoid_proto.limits import CHUNK_BYTES
from voronoid_proto.v1 import models_pb2 as pb
from voronoid_service import uploads
from voronoid_service.access import current_caller
from voronoid_service.registry import Registry
from voronoid_service.served import Served

_DEFAULT_PAGE = 100
_LARGEST_PAGE = 1000
_MOST_LABELS_A_PART = 2048  # keeps even the longest labels within a default client's message limit


def page_size(request: pb.ListModelsRequest) -> int:
    return min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)


def _describe(served: Served) -> pb.ModelInfo:
    return reports.info_message(served.model.info(), served.name, served.revision)


def _plan(request: pb.CreateModelRequest) -> tuple[Settings, dict[str, Any]]:
    """The settings that the model will have, and the keywords that make it."""
    keywords = reports.read_keywords(request.settings)
    if request.HasField("weights"):
        dim = max(request.settings.dim, 0) or len(request.settings.feature_names)
        keywords["weights"] = codec.read_vectors(request.weights, "weights", dim)
    if request.HasField("weight_labels"):
        rows = len(keywords.get("weights", ()))
        keywords["weight_labels"] = codec.read_labels(request.weight_labels, rows, "weight_labels")
    return resolve(keywords.pop("kind", ""), keywords)[0], keywords


def _neurons(model: Model, grow_to: Callable[[int], None]) -> tuple[Neurons, ModelInfo]:
    info = model.info()
    grow_to(info.neurons * (4 * info.settings.dim + 20))  # weights, id, hits and label
    return model.neurons(), info


def _saved(model: Model, grow_to: Callable[[int], None]) -> io.BytesIO:
    grow_to(footprint.saving(model))
    file = io.BytesIO()
    model.save(file)
    return file


class ModelServicer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def CreateModel(self, request: pb.CreateModelRequest) -> pb.CreateModelResponse:
        registry = self._registry
        registry.check_name(request.name)
        settings, keywords = await registry.on_thread(lambda: _plan(request))
        registry.memory.check_fits("once full, a model with these settings", footprint.full(settings))
        with registry.memory.claim("the new model", kept=footprint.creating(settings)):
            served = await registry.add(request.name, lambda: Model(settings.kind, **keywords), created=True)
        return pb.CreateModelResponse(model=_describe(served))

    async def GetModel(self, request: pb.GetModelRequest) -> pb.GetModelResponse:
        return pb.GetModelResponse(model=_describe(self._registry.get(request.name)))

    async def ListModels(self, request: pb.ListModelsRequest) -> pb.ListModelsResponse:
        size, after = page_size(request), request.page_token
        may_use = current_caller.get().may_use
        rest = [served for served in self._registry.all() if served.name > after and may_use(served.name)]
        token = rest[size - 1].name if len(rest) > size else ""
        damaged = [] if after else sorted(filter(may_use, self._registry.damaged))
        return pb.ListModelsResponse(models=map(_describe, rest[:size]), next_page_token=token, damaged=damaged)

    async def DeleteModel(self, request: pb.DeleteModelRequest) -> pb.DeleteModelResponse:
        await self._registry.delete(request.name)
        return pb.DeleteModelResponse()

    async def GetNeurons(self, request: pb.GetNeuronsRequest) -> AsyncIterator[pb.GetNeuronsResponse]:
        served = self._registry.get(request.name)
        with self._registry.memory.transfer("a copy of the neurons") as grow_to:
            (neurons, info), revision = await served.read(lambda model: _neurons(model, grow_to))
            step = min(CHUNK_BYTES // (4 * neurons.weights.shape[1]), _MOST_LABELS_A_PART)
            for start in range(0, max(1, len(neurons.ids)), step):
                part = codec.neurons_part(neurons, slice(start, start + step))
                part.revision = revision
                if start == 0:
                    part.settings.CopyFrom(reports.settings_message(info.settings))
                yield part

    async def GetLabels(self, request: pb.GetLabelsRequest) -> AsyncIterator[pb.GetLabelsResponse]:
        labels, revision = await self._registry.get(request.name).read(Model.labels)
        for start in range(0, max(1, len(labels)), _MOST_LABELS_A_PART):
            part = labels[start : start + _MOST_LABELS_A_PART]
            yield pb.GetLabelsResponse(labels=map(reports.label_message, part), revision=revision)

    async def AddNeuron(self, request: pb.AddNeuronRequest) -> pb.AddNeuronResponse:
        served, label = self._registry.get(request.name), reports.read_label(request.label)
        weights = codec.read_vectors(request.weights, "weights", served.info.settings.dim)
        with self._registry.claim_neuron(served):
            done, revision = await served.change(lambda model: model.add_neuron(weights, label))
        return pb.AddNeuronResponse(neuron_id=done.neuron_id, replaced_id=done.replaced_id, revision=revision)

    async def RelabelNeuron(self, request: pb.RelabelNeuronRequest) -> pb.RelabelNeuronResponse:
        served, label = self._registry.get(request.name), reports.read_label(request.label)
        with self._registry.claim_neuron(served):
            _, revision = await served.change(lambda model: model.relabel_neuron(request.neuron_id, label))
        return pb.RelabelNeuronResponse(revision=revision)

    async def RemoveNeuron(self, request: pb.RemoveNeuronRequest) -> pb.RemoveNeuronResponse:
        served = self._registry.get(request.name)
        _, revision = await served.change(lambda model: model.remove_neuron(request.neuron_id))
        return pb.RemoveNeuronResponse(revision=revision)

    async def FreezeModel(self, request: pb.FreezeModelRequest) -> pb.FreezeModelResponse:
        _, revision = await self._registry.get(request.name).change(Model.freeze, brief=True)
        return pb.FreezeModelResponse(revision=revision)

    async def UnfreezeModel(self, request: pb.UnfreezeModelRequest) -> pb.UnfreezeModelResponse:
        _, revision = await self._registry.get(request.name).change(Model.unfreeze, brief=True)
        return pb.UnfreezeModelResponse(revision=revision)

    async def DownloadModel(self, request: pb.DownloadModelRequest) -> AsyncIterator[pb.DownloadModelResponse]:
        served = self._registry.get(request.name)
        with self._registry.memory.transfer("the download") as grow_to:
            file, revision = await served.read(lambda model: _saved(model, grow_to))
            size = file.tell()
            file.seek(0)
            while chunk := file.read(CHUNK_BYTES):
                yield pb.DownloadModelResponse(chunk=chunk, size=size, revision=revision)

    async def UploadModel(self, requests: AsyncIterator[pb.UploadModelRequest]) -> pb.UploadModelResponse:
        first = await anext(requests, None)
        if first is None or not first.HasField("header"):
            raise InvalidInput("an upload must begin with its header")
        header, registry, memory = first.header, self._registry, self._registry.memory
        registry.check_name(header.name, header.replace)
        if header.size > MAX_STATE_BYTES:
            raise InvalidInput(f"the upload has {header.size:,} bytes; the limit is {MAX_STATE_BYTES:,}")
        with memory.claim("the upload", kept=header.size):
            pass  # a quick refusal, before the caller sends it all
        with memory.transfer("the upload") as grow_to:
            file = await uploads.receive(requests, header.size, grow_to)
            size = await registry.on_thread(lambda: uploads.loading_bytes(file, memory))
            with memory.claim(uploads.UNPACKING, kept=size):
                served = await registry.add(header.name, lambda: Model.load(file), header.replace)
        return pb.UploadModelResponse(model=_describe(served))
