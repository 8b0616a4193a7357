"""The memory of the requests that have arrived and have not yet had their turn."""

import asyncio
from contextvars import ContextVar
from typing import Any, NamedTuple

from voronoid_proto.errors import LimitReached
from voronoid_service.limits import MIB, in_mib

_CALL_BYTES = 16 * 1024  # what gRPC and asyncio hold for any request
_SMALL, _RESERVE = 1024, 16 * MIB  # so that reads and deletes get past a backlog of batches
_PACE_SECONDS = 0.001


class Backlog:
    """Use it only on the event loop."""

    def __init__(self, limit: int) -> None:
        self.bytes = 0
        self._limit = limit
        self._shrunk = asyncio.Event()
        self._line = asyncio.Lock()

    def admit(self, size: int) -> Arrival:
        """A request that is alone gets in whatever its size, or it never could."""
        if self.bytes and self.bytes + size + _CALL_BYTES > self._limit + _RESERVE * (size <= _SMALL):
            raise LimitReached(
                f"{in_mib(self.bytes)} of requests are waiting, and this one would pass the limit of "
                f"{in_mib(self._limit)} (--max-queued)"
            )
        return Arrival(self, size + _CALL_BYTES)

    def release(self, size: int) -> None:
        self.bytes -= size
        self._shrunk.set()

    async def room(self) -> None:
        """Streams wait here before they read on. The other half of the limit is for what is already on its way."""
        if self.bytes > self._limit // 2 or self._line.locked():
            async with self._line:
                await asyncio.sleep(_PACE_SECONDS)  # for the message of the stream ahead to arrive and be counted
                while self.bytes > self._limit // 2:
                    self._shrunk.clear()
                    await self._shrunk.wait()


class Arrival(NamedTuple):
    """A request that was let in. It counts within a `with` block, or until a job ends."""

    backlog: Backlog
    size: int

    def __enter__(self) -> None:
        self.backlog.bytes += self.size

    def __exit__(self, *_: object) -> None:
        self.backlog.release(self.size)

    def count_until(self, job: asyncio.Future[Any]) -> None:
        if not job.done():
            self.__enter__()
            job.add_done_callback(self.__exit__)


latest_arrival: ContextVar[Arrival | None] = ContextVar("latest_arrival", default=None)
"""Of the request that the running task read last. A servicer that queues streamed requests must count them."""
