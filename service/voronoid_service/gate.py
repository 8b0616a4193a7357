"""What calls need to know of the server's start and stop."""

import asyncio
from collections.abc import Awaitable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from voronoid_proto.errors import LimitReached, Unavailable
from voronoid_service.backlog import Backlog


class Gate:
    """Holds calls back until the server is ready, limits streams and queued bytes, and tells of a stop."""

    def __init__(self, max_streams: int, max_queued: int) -> None:
        self.ready = asyncio.Event()
        self.backlog = Backlog(max_queued)
        self._max_streams = max_streams
        self._stop_signals: set[asyncio.Future[None]] = set()
        self.stopping = False
        self._detached: set[asyncio.Task[Any]] = set()

    @property
    def open_streams(self) -> int:
        return len(self._stop_signals)

    @contextmanager
    def stream(self) -> Iterator[asyncio.Future[None]]:
        """Count a stream as open. The future is done once the server is stopping."""
        if self.open_streams >= self._max_streams:
            raise LimitReached(f"the server is at its limit of {self._max_streams} open streams (--max-streams)")
        signal: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if self.stopping:
            signal.set_result(None)
        self._stop_signals.add(signal)
        try:
            yield signal
        finally:
            self._stop_signals.remove(signal)

    def stop(self) -> None:
        self.stopping = True
        for signal in self._stop_signals:
            signal.set_result(None)

    async def to_the_end[T](self, call: Coroutine[Any, Any, T]) -> T:
        """Go on with a call even if its caller leaves."""
        task = asyncio.create_task(call)
        self._detached.add(task)
        task.add_done_callback(self._detached.remove)
        return await asyncio.shield(task)

    async def drain(self, seconds: float) -> None:
        """Wait for the calls that go on without their callers."""
        if self._detached:
            await asyncio.wait(self._detached, timeout=seconds)


async def unless_stopping(work: Awaitable[Any], stopping: asyncio.Future[None]) -> Any:
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait((task, stopping), return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
    if stopping.done():
        raise Unavailable("the server is stopping")
    return task.result()
