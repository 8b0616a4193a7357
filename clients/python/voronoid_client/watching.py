"""Follows a model's events, across breaks in the connection."""

import threading
import time
from collections.abc import Iterator
from typing import Any, Self

from voronoid import EventPage
from voronoid_client.connection import Connection
from voronoid_proto import reports
from voronoid_proto.errors import LimitReached, ServiceError, Unavailable
from voronoid_proto.v1 import monitoring_pb2 as pb

_RETRY_SECONDS = 0.2


class EventStream(Iterator[EventPage]):
    """Pages of events as they happen. Each has events, or `missed` set. One thread reads, and any may close it."""

    def __init__(self, connection: Connection, request: pb.WatchRequest, patience: float) -> None:
        self._connection = connection
        self._request = request  # always says where to resume
        self._patience = patience
        self._closed = threading.Event()
        self._call: Any = None
        self._page: EventPage | None = self._receive()  # waits for no event, and fixes what "from now on" means

    def __next__(self) -> EventPage:
        while not self._closed.is_set():
            page, self._page = self._page or self._receive_patiently(), None
            if page and (page.events or page.missed):
                return page
        raise StopIteration

    def _receive(self) -> EventPage:
        if self._call is None:
            self._call = self._connection.monitoring.Watch(self._request, metadata=self._connection.metadata)
            if self._closed.is_set():  # `close` saw only the call before this one
                self._call.cancel()
        with self._connection.translating_errors():
            response = next(self._call)
        self._request.after, self._request.history = response.page.after, response.history
        return reports.read_page(response.page)

    def _receive_patiently(self) -> EventPage | None:
        """None once closed."""
        deadline = None
        while True:
            try:
                return self._receive()
            except ServiceError as error:
                self._call, deadline = None, deadline or time.monotonic() + self._patience
                passing = isinstance(error, Unavailable | LimitReached)  # the broken call may still count as open
                if not (self._closed.is_set() or (passing and time.monotonic() < deadline)):
                    raise
            if self._closed.wait(_RETRY_SECONDS):
                return None

    def close(self) -> None:
        self._closed.set()
        if (call := self._call) is not None:
            call.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
