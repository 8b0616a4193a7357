"""A worker's own lease, and what it knows of the other workers."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

from voronoid_service.cluster import leases
from voronoid_service.cluster.leases import Worker
from voronoid_service.store import tables
from voronoid_service.store.committer import StoreUnreachable
from voronoid_service.store.tables import Database, DatabaseError, Transaction

log = logging.getLogger(__name__)

_LONGEST_TICK = 1.0


@dataclass
class Lease:
    """It is timed from before it was asked for, so it ends here before it does in PostgreSQL, and then for good."""

    id: int = 0
    until: float = 0.0

    @property
    def valid(self) -> bool:
        return time.monotonic() < self.until


def preferred(model: str, workers: list[Worker]) -> Worker | None:
    """Rendezvous hashing: all workers reach the same choice, and one that comes or goes moves only its own share."""
    willing = (worker for worker in workers if not worker.draining)
    return max(willing, key=lambda worker: xxh3_64_intdigest(f"{worker.name}\0{model}".encode()), default=None)


class Member:
    """It has a connection of its own, so that no large commit holds up a renewal."""

    def __init__(self, database: Database, session: str, me: Worker, seconds: float) -> None:
        self.me = me
        self.lease = Lease()
        self.seconds = seconds
        self.tick = min(seconds / 10, _LONGEST_TICK)
        self.workers: list[Worker] = []
        """It is replaced when it changes, and only then."""
        self._database = database
        self._session = session
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="leases")
        self._line, self._renewing = asyncio.Lock(), asyncio.Lock()
        self._in_touch_since: float | None = None

    async def ask[T](self, act: Callable[[Transaction], T]) -> T:
        async with self._line:  # so that a renewal waits behind one of these at most
            return await self._run(act)

    async def _run[T](self, act: Callable[[Transaction], T]) -> T:
        def run() -> T:
            with self._database.transaction() as work:
                work.execute(f"SET LOCAL lock_timeout = {round(2000 * self.tick)}")
                return act(work)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, run)
        except DatabaseError as error:
            raise StoreUnreachable(f"the cluster's leases cannot be reached: {error}") from None

    async def renew(self) -> None:
        """Or join, if the lease has ended."""
        async with self._renewing:
            began, lease = time.monotonic(), self.lease
            try:
                if lease.valid:
                    kept = await self._run(lambda work: leases.renew(work, self.me, self.seconds))
                    lease.until = began + self.seconds if kept and lease.valid else 0.0
                else:
                    self._in_touch_since, self.me = None, self.me._replace(id=tables.new_id())
                    await self._run(lambda work: leases.join(work, self.me, self._session, self.seconds))
                    self.lease = Lease(self.me.id, began + self.seconds)
                    log.info("joined the cluster", extra={"worker": self.me.name})
            except StoreUnreachable:
                self._in_touch_since = None
                raise
            self._in_touch_since = self._in_touch_since or began
            if (workers := await self._run(leases.workers)) != self.workers:
                self.workers = workers

    async def remove_expired(self) -> None:
        """After an outage of the database all leases have run out, so the others get a moment to come back too."""
        if self._in_touch_since and time.monotonic() - self._in_touch_since > 3 * self.tick:
            for name in await self._run(leases.remove_expired):
                log.warning("a worker's lease has run out", extra={"worker": name})

    async def leave(self) -> None:
        self.lease.until = 0.0
        try:
            await self._run(lambda work: leases.leave(work, self._session))
        finally:
            self._thread.shutdown(wait=False)
