"""voronoid.v1.MonitoringService."""

from collections.abc import AsyncIterator

from voronoid import Model
from voronoid.event_queries import MAX_PAGE
from voronoid_proto import reports
from voronoid_proto.v1 import monitoring_pb2 as pb
from voronoid_service.registry import Registry
from voronoid_service.rpc import endless
from voronoid_service.watching import Place, Watchers

_DEFAULT_PAGE = 100


class MonitoringServicer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._watchers = Watchers()

    async def ListCandidates(self, request: pb.ListCandidatesRequest) -> pb.ListCandidatesResponse:
        candidates, revision = await self._registry.get(request.model).read(Model.candidates)
        return pb.ListCandidatesResponse(candidates=map(reports.candidate_message, candidates), revision=revision)

    async def PromoteCandidate(self, request: pb.PromoteCandidateRequest) -> pb.PromoteCandidateResponse:
        served, label = self._registry.get(request.model), reports.read_label(request.label)
        with self._registry.claim_neuron(served):
            done, revision = await served.change(lambda model: model.promote(request.candidate_id, label))
        return pb.PromoteCandidateResponse(neuron_id=done.neuron_id, replaced_id=done.replaced_id, revision=revision)

    async def DismissCandidate(self, request: pb.DismissCandidateRequest) -> pb.DismissCandidateResponse:
        served = self._registry.get(request.model)
        _, revision = await served.change(lambda model: model.dismiss(request.candidate_id), brief=True)
        return pb.DismissCandidateResponse(revision=revision)

    async def GetDrift(self, request: pb.GetDriftRequest) -> pb.GetDriftResponse:
        drift, revision = await self._registry.get(request.model).read(Model.drift)
        return pb.GetDriftResponse(drift=reports.drift_message(drift), revision=revision)

    async def Rebaseline(self, request: pb.RebaselineRequest) -> pb.RebaselineResponse:
        _, revision = await self._registry.get(request.model).change(Model.rebaseline)
        return pb.RebaselineResponse(revision=revision)

    async def GetConfusion(self, request: pb.GetConfusionRequest) -> pb.GetConfusionResponse:
        outcomes, revision = await self._registry.get(request.model).read(Model.confusion)
        return pb.GetConfusionResponse(outcomes=reports.outcome_messages(outcomes), revision=revision)

    async def ListEvents(self, request: pb.ListEventsRequest) -> pb.ListEventsResponse:
        served, kinds = self._registry.get(request.model), reports.read_kinds(request.kinds)
        limit = min(request.page_size or _DEFAULT_PAGE, MAX_PAGE)
        page, revision = await served.read(
            lambda model: served.timeline.with_times(model.events(request.after, limit=limit, kinds=kinds))
        )
        return pb.ListEventsResponse(page=reports.page_message(page), revision=revision)

    @endless
    def Watch(self, request: pb.WatchRequest) -> AsyncIterator[pb.WatchResponse]:
        served, kinds = self._registry.get(request.model), reports.read_kinds(request.kinds)
        after = request.after if request.HasField("after") else None
        return self._watchers.follow(Place(served, kinds, request.history, after))
