"""Follows a model's events. A watcher is only a place in the model's own history, so nothing piles up for it."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import NamedTuple

from voronoid import EventKind, EventPage, Model
from voronoid.event_queries import MAX_PAGE
from voronoid_proto import reports
from voronoid_proto.v1.monitoring_pb2 import WatchResponse
from voronoid_service.served import Served


class Place(NamedTuple):
    served: Served
    kinds: frozenset[EventKind]
    history: str  # empty for the present model's
    after: int | None  # None for its latest event


_Reading = tuple[WatchResponse, asyncio.Event]  # and when to read again


class Watchers:
    """Those at the same place share one reading, so that many take no more of the model's turns than one."""

    def __init__(self) -> None:
        self._readings: dict[Place, asyncio.Task[_Reading]] = {}

    async def follow(self, place: Place) -> AsyncIterator[WatchResponse]:
        first = True
        while True:
            response, news = await asyncio.shield(self._reading(place))
            if first or response.page.events or response.page.missed:
                yield response
            first, place = False, place._replace(history=response.history, after=response.page.after)
            await news.wait()

    def _reading(self, place: Place) -> asyncio.Task[_Reading]:
        place.served.check_alive()  # without waiting for a long batch to end
        if place not in self._readings:
            task = self._readings[place] = asyncio.create_task(self._read(place))
            task.add_done_callback(lambda _: task.cancelled() or task.exception())  # its watchers may all have left
        return self._readings[place]

    async def _read(self, place: Place) -> _Reading:
        served, news = place.served, place.served.bell.next_sound
        try:
            (page, history), revision = await served.read(lambda model: _next_page(model, place), brief=True)
        finally:
            del self._readings[place]
        if len(page.events) == MAX_PAGE:
            served.bell.ring()  # there may be more
        return WatchResponse(page=reports.page_message(page), history=history, revision=revision), news


def _next_page(model: Model, place: Place) -> tuple[EventPage, str]:
    timeline = place.served.timeline
    replaced = place.history not in ("", timeline.history)
    after = timeline.start if replaced else timeline.latest if place.after is None else place.after
    undone = bool(place.history) and after > timeline.latest  # by a restored backup, or a failed commit
    page = timeline.with_times(model.events(timeline.latest if undone else after, limit=MAX_PAGE, kinds=place.kinds))
    return replace(page, missed=page.missed or replaced or undone), timeline.history
