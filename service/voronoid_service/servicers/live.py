"""voronoid.v1.LiveService."""

from collections import Counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from voronoid.results import Readings
from voronoid_proto import codec, reports
from voronoid_proto.errors import StoreFailing
from voronoid_proto.v1 import live_pb2 as pb
from voronoid_service.access import current_caller
from voronoid_service.live.pictures import Pictures
from voronoid_service.live.trends import Trends
from voronoid_service.registry import Registry
from voronoid_service.served import Served

MOST_SUMMARIES = 100
_SUMMARY_ENTRIES = 60


class _Line(NamedTuple):
    """These sort in the overview's order, and no two have the same name."""

    state: pb.ModelState.ValueType
    nothing_to_review: bool
    name: str
    served: Served | None = None


def _viewer() -> pb.Viewer:
    caller = current_caller.get()
    return pb.Viewer(name=caller.name, role=caller.role.name)


def _state(served: Served, readings: Readings) -> tuple[pb.ModelState.ValueType, str]:
    """And the fault, if there is one."""
    try:
        served.check_alive()
        served.check_writable()
    except StoreFailing as error:
        return pb.MODEL_STATE_STORE_FAILING, str(error)
    if readings.drift.drifting:
        return pb.MODEL_STATE_DRIFTING, ""
    return (
        pb.MODEL_STATE_FINE if readings.drift.ready and readings.info.novelty_ready else pb.MODEL_STATE_WARMING_UP,
        "",
    )


class LiveServicer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._trends = Trends(registry)
        self._pictures = Pictures(registry.memory)
        self._last_readings: WeakKeyDictionary[Served, tuple[object, Readings]] = WeakKeyDictionary()

    def _readings(self, served: Served) -> Readings:
        """As of about the model's last job, so that idle models cost the overview next to nothing."""
        info, last = served.info, self._last_readings.get(served)
        if last is None or last[0] is not info:
            last = self._last_readings[served] = info, served.model.readings()
        return last[1]

    def _summary(self, line: _Line) -> pb.ModelSummary:
        if line.served is None:
            return pb.ModelSummary(name=line.name, state=line.state)
        readings, trend = self._readings(line.served), self._trends.of(line.served.key)
        info = readings.info
        return pb.ModelSummary(
            name=line.name,
            state=line.state,
            kind=info.settings.kind,
            frozen=info.frozen,
            neurons=info.neurons,
            candidates=info.candidates,
            recent_accuracy=info.recent_accuracy,
            drift_score=max(readings.drift.scores.values(), default=None),
            observed_rate=codec.pack(trend.observed_rate(_SUMMARY_ENTRIES), "<f4") if trend else b"",
        )

    async def GetOverview(self, request: pb.GetOverviewRequest) -> pb.GetOverviewResponse:
        caller, part = current_caller.get(), request.name_contains.casefold()

        def wanted(name: str) -> bool:
            return caller.may_use(name) and part in name.casefold()

        lines = [_Line(pb.MODEL_STATE_DAMAGED, True, name) for name in filter(wanted, self._registry.damaged)]
        for served in self._registry.all():
            if wanted(served.name):
                readings = self._readings(served)
                lines.append(_Line(_state(served, readings)[0], not readings.info.candidates, served.name, served))
        lines.sort()
        counts = Counter(line.state for line in lines)
        return pb.GetOverviewResponse(
            models=map(self._summary, lines[:MOST_SUMMARIES]),
            counts=[pb.GetOverviewResponse.Count(state=state, models=models) for state, models in counts.items()],
            viewer=_viewer(),
        )

    async def GetStatus(self, request: pb.GetStatusRequest) -> pb.GetStatusResponse:
        if (fault := self._registry.damaged.get(request.model)) is not None:
            return pb.GetStatusResponse(state=pb.MODEL_STATE_DAMAGED, fault=fault, viewer=_viewer())
        served = self._registry.get(request.model)
        readings = served.model.readings()
        state, fault = _state(served, readings)
        status = pb.GetStatusResponse(
            state=state,
            fault=fault,
            viewer=_viewer(),
            model=reports.info_message(readings.info, served.name, served.revision),
            drift=reports.drift_message(readings.drift),
            trend=pb.Trend(),
            history=served.timeline.history,
        )
        if trend := self._trends.of(served.key):
            for name, curve in trend.curves()._asdict().items():
                setattr(status.trend, name, codec.pack(curve, "<f8" if name == "times" else "<f4"))
        return status

    async def GetPicture(self, request: pb.GetPictureRequest) -> pb.GetPictureResponse:
        return await self._pictures.of(self._registry.get(request.model), request.least_revision)
