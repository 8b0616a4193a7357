"""Follows a model's events, across breaks in the connection."""

import math
from collections.abc import AsyncIterator, Iterator
from typing import Self

from voronoid import EventPage
from voronoid_client.aio import AsyncConnection
from voronoid_client.blocking import finish
from voronoid_client.connection import Replies
from voronoid_client.retries import Retries
from voronoid_proto import reports
from voronoid_proto.errors import ServiceError
from voronoid_proto.v1 import monitoring_pb2 as pb


class Watch:
    def __init__(self, retries: Retries, request: pb.WatchRequest) -> None:
        self._retries = retries
        self._request = request  # always says where to resume
        self._replies: Replies | None = None
        self._page: EventPage | None = None
        self._opened = self._closed = False

    async def open(self) -> None:
        """This waits for no event, and fixes what "from now on" means."""
        if not (self._opened or self._closed):
            self._page = await self._receive()
            self._opened = True

    async def next(self) -> EventPage | None:
        """None once closed."""
        await self.open()
        while not self._closed:
            try:
                page, self._page = self._page or await self._receive(), None
            except ServiceError as error:
                if not self._closed:
                    await self._retries.wait_out(error, needless=lambda: self._closed)
            else:
                if page.events or page.missed:
                    return page
        return None

    async def _receive(self) -> EventPage:
        if self._replies is None:
            self._replies = self._retries.connection.subscribe(self._request, math.inf)
            if self._closed:  # `close` saw only the call before this one
                self._replies.cancel()
        try:
            if (response := await self._replies.read()) is None:
                raise self._retries.connection.cut_off("it ended the watch")
        except Exception:
            self._replies = None
            raise
        self._retries.answered()
        self._request.after, self._request.history = response.page.after, response.history
        return reports.read_page(response.page)

    def close(self) -> None:
        self._closed = True
        if (replies := self._replies) is not None:
            replies.cancel()


class EventStream(Iterator[EventPage]):
    """Pages of events as they happen. Each has events, or `missed` set. One thread reads, and any may close it."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        finish(watch.open())

    def __next__(self) -> EventPage:
        if (page := finish(self._watch.next())) is None:
            raise StopIteration
        return page

    def close(self) -> None:
        self._watch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncEventStream(AsyncIterator[EventPage]):
    """As `EventStream`, but it opens at `async with`, or else at the first read. A cancelled read loses nothing."""

    def __init__(self, watch: Watch, connection: AsyncConnection) -> None:
        self._watch = watch
        self._connection = connection

    async def __anext__(self) -> EventPage:
        if (page := await self._watch.next()) is None:
            raise StopAsyncIteration
        return page

    async def close(self) -> None:
        self._watch.close()

    async def __aenter__(self) -> Self:
        await self._watch.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __del__(self) -> None:
        self._connection.soon(self._watch.close)  # the channel would keep the call open
