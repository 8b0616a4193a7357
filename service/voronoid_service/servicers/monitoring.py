"""voronoid.v1.MonitoringService."""

from voronoid import Model
from voronoid_proto import reports
from voronoid_proto.v1 import monitoring_pb2 as pb
from voronoid_service.registry import Registry


class MonitoringServicer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def ListCandidates(self, request: pb.ListCandidatesRequest) -> pb.ListCandidatesResponse:
        candidates, revision = await self._registry.get(request.model).call(Model.candidates)
        return pb.ListCandidatesResponse(candidates=map(reports.candidate_message, candidates), revision=revision)

    async def PromoteCandidate(self, request: pb.PromoteCandidateRequest) -> pb.PromoteCandidateResponse:
        served, label = self._registry.get(request.model), reports.read_label(request.label)
        done, revision = await served.call(lambda model: model.promote(request.candidate_id, label), changes=True)
        return pb.PromoteCandidateResponse(neuron_id=done.neuron_id, replaced_id=done.replaced_id, revision=revision)

    async def DismissCandidate(self, request: pb.DismissCandidateRequest) -> pb.DismissCandidateResponse:
        served = self._registry.get(request.model)
        _, revision = await served.call(lambda model: model.dismiss(request.candidate_id), changes=True, brief=True)
        return pb.DismissCandidateResponse(revision=revision)

    async def GetDrift(self, request: pb.GetDriftRequest) -> pb.GetDriftResponse:
        drift, revision = await self._registry.get(request.model).call(Model.drift, brief=True)
        return pb.GetDriftResponse(drift=reports.drift_message(drift), revision=revision)

    async def Rebaseline(self, request: pb.RebaselineRequest) -> pb.RebaselineResponse:
        _, revision = await self._registry.get(request.model).call(Model.rebaseline, changes=True)
        return pb.RebaselineResponse(revision=revision)
