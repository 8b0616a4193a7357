"""The cluster's part in a server's life: joining, keeping up its share, and leaving."""

import asyncio
import ipaddress
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from voronoid_service.addresses import Address, StartError
from voronoid_service.cluster import leases
from voronoid_service.cluster.calls import Cluster, RoutedCall
from voronoid_service.cluster.member import Member
from voronoid_service.cluster.ownership import Ownership
from voronoid_service.cluster.peers import Peers
from voronoid_service.health import SERVING, Health
from voronoid_service.registry import Registry
from voronoid_service.store.committer import StoreUnreachable
from voronoid_service.store.tables import Database
from voronoid_service.tls import Tls

log = logging.getLogger(__name__)

_CUT_OFF = "cut off from the store"


@dataclass(frozen=True)
class WorkerOptions:
    name: str
    advertise: str | None  # the host at which others reach it, if not the one that it listens on
    lease: float  # seconds
    certified_name: str | None  # that the other workers' certificates have, if not their hosts
    node: str | None = None  # the machine's address, if that is known

    def reached_at(self, bound: Address) -> str:
        host: str | None = bound.host
        with suppress(ValueError):
            host = self.node if ipaddress.ip_address(bound.host).is_unspecified else host
        if not (host := self.advertise or host):
            raise StartError(
                f"a worker that listens on {bound.host} needs --advertise HOST, for the others to reach it"
            )
        return str(Address(host, bound.port))


class Worker:
    def __init__(
        self,
        options: WorkerOptions,
        database: Database,
        session: str,
        registry: Registry,
        health: Health,
        tls: Tls | None,
    ) -> None:
        """`database` is for the leases alone. The names of the worker's connections begin with `session`."""
        self._options = options
        self._health = health
        me = leases.Worker(0, options.name, "", "", secrets.token_hex(32), draining=False)
        self._member = Member(database, session, me, options.lease)
        self._ownership = Ownership(self._member, registry)
        self._peers = Peers(tls, options.certified_name)
        self._chores: list[asyncio.Task[None]] = []

    def call(self, *arguments: Any) -> RoutedCall:
        return RoutedCall(Cluster(self._member, self._ownership, self._peers), *arguments)

    def targets(self) -> list[dict[str, Any]]:
        """In the form of Prometheus's HTTP service discovery."""
        names = {worker.http: worker.name for worker in self._member.workers}
        return [{"targets": [http], "labels": {"__meta_voronoid_worker": name}} for http, name in names.items()]

    async def join(self, grpc: Address, http: Address) -> None:
        member = self._member
        member.me = member.me._replace(grpc=self._options.reached_at(grpc), http=self._options.reached_at(http))
        try:
            await member.renew()
        except StoreUnreachable as error:
            raise StartError(f"cannot join the cluster: {error}") from None
        chores = (self._keep_lease, self._look_around, self._ownership.shed, self._ownership.gather)
        self._chores = [asyncio.create_task(self._repeat(chore)) for chore in chores]

    async def _repeat(self, chore: Callable[[], Awaitable[None]]) -> None:
        failing = False
        while True:
            await asyncio.sleep(self._member.tick)
            try:
                await chore()
                failing = False
            except StoreUnreachable as error:
                if not failing:
                    log.warning("the leases cannot be kept up", extra={"cause": str(error)})
                failing = True
            except Exception:
                log.exception("the leases cannot be kept up")

    async def _keep_lease(self) -> None:
        await self._member.renew()
        await self._member.remove_expired()

    async def _look_around(self) -> None:
        self._ownership.drop_lost()
        if self._member.lease.valid:
            if self._health.phase == _CUT_OFF:
                self._health.enter(SERVING)
        elif self._health.phase == SERVING:
            log.error("this worker's lease has run out; it serves no model until it has joined again")
            self._health.enter(_CUT_OFF)
        await self._peers.keep_only(self._member.workers)

    async def drain(self, seconds: float) -> None:
        """Store each model and set it free, while calls are still taken and passed on."""
        self._member.me = self._member.me._replace(draining=True)
        with suppress(StoreUnreachable, TimeoutError):
            async with asyncio.timeout(seconds):
                await self._member.renew()
                await self._ownership.give_up_all()

    async def leave(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await self._peers.keep_only([])
        with suppress(StoreUnreachable):  # then the lease runs out
            await self._member.leave()
