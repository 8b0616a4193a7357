"""The role that each RPC needs, and where its request names models. An RPC that is not here cannot be bound."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from voronoid_service.access import Role


class Rule(NamedTuple):
    role: Role
    models: Callable[[Any], Iterable[str]]


def _name(request: Any) -> list[str]:
    return [request.name]


def _model(request: Any) -> list[str]:
    return [request.model]


def _model_name(request: Any) -> list[str]:
    return [request.model_name]


def _batches(message: Any) -> Iterable[str]:
    return (batch.model for batch in message.batches)


def _header(part: Any) -> list[str]:
    return [part.header.name] if part.HasField("header") else []


def _none(_: Any) -> list[str]:
    return []


HEALTH_CHECKS = {"inference.GRPCInferenceService.ServerLive", "inference.GRPCInferenceService.ServerReady"}
"""These need no role."""

RULES = {
    "voronoid.v1.ModelService": {
        "GetModel": Rule(Role.read, _name),
        "ListModels": Rule(Role.read, _none),  # it leaves out what the caller may not use
        "GetNeurons": Rule(Role.read, _name),
        "GetLabels": Rule(Role.read, _name),
        "CreateModel": Rule(Role.admin, _name),
        "DeleteModel": Rule(Role.admin, _name),
        "AddNeuron": Rule(Role.admin, _name),
        "RelabelNeuron": Rule(Role.admin, _name),
        "RemoveNeuron": Rule(Role.admin, _name),
        "FreezeModel": Rule(Role.admin, _name),
        "UnfreezeModel": Rule(Role.admin, _name),
        "DownloadModel": Rule(Role.admin, _name),  # the file holds callers' own vectors
        "UploadModel": Rule(Role.admin, _header),
    },
    "voronoid.v1.VectorService": {
        "Classify": Rule(Role.read, _model),
        "ClassifyStream": Rule(Role.read, _batches),
        "Evaluate": Rule(Role.read, _model),
        "Learn": Rule(Role.learn, _model),
        "LearnStream": Rule(Role.learn, _batches),
        "Feedback": Rule(Role.learn, _model),
    },
    "voronoid.v1.MonitoringService": {
        "ListCandidates": Rule(Role.read, _model),
        "GetDrift": Rule(Role.read, _model),
        "GetConfusion": Rule(Role.read, _model),
        "ListEvents": Rule(Role.read, _model),
        "Watch": Rule(Role.read, _model),
        "PromoteCandidate": Rule(Role.admin, _model),
        "DismissCandidate": Rule(Role.admin, _model),
        "Rebaseline": Rule(Role.admin, _model),
    },
    "voronoid.v1.SnapshotService": {
        "ListSnapshots": Rule(Role.read, _model),
        "CreateSnapshot": Rule(Role.admin, _model),
        "DeleteSnapshot": Rule(Role.admin, _model),
        "Rollback": Rule(Role.admin, _model),
    },
    "voronoid.v1.LiveService": {
        "GetOverview": Rule(Role.read, _none),  # it leaves out what the caller may not use
        "GetStatus": Rule(Role.read, _model),
        "GetPicture": Rule(Role.read, _model),
    },
    "inference.GRPCInferenceService": {
        "ServerMetadata": Rule(Role.read, _none),
        "ModelReady": Rule(Role.read, _name),  # not open, since it tells which models exist
        "ModelMetadata": Rule(Role.read, _name),
        "ModelInfer": Rule(Role.read, _model_name),
    },
    "grpc.reflection.v1alpha.ServerReflection": {
        "ServerReflectionInfo": Rule(Role.read, _none),
    },
}
