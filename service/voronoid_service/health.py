"""The server's health, as gRPC's health service and /healthz give it."""

import asyncio
from collections.abc import Iterable
from typing import Any

from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckResponse

from voronoid_service.store.committer import Committer

SERVING = "serving"


class Health:
    def __init__(self, services: Iterable[str], store: Committer | None) -> None:
        self.servicer: Any = health.aio.HealthServicer()
        self._services = list(services)
        self._store = store
        self._phase = "starting"
        if store:
            loop = asyncio.get_running_loop()
            store.on_change = lambda: self._publish_on(loop)

    @property
    def state(self) -> str:
        failing = self._phase == SERVING and self._store and self._store.failure is not None
        return "store failing" if failing else self._phase

    async def enter(self, phase: str) -> None:
        self._phase = phase
        await self.publish()

    async def publish(self) -> None:
        """Only the server as a whole is NOT_SERVING while the store fails. Each service still answers reads."""
        for service in self._services:
            await self.servicer.set(service, _status(self._phase))
        await self.servicer.set("", _status(self.state))

    def _publish_on(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._phase == SERVING:  # later, the loop may be gone
            asyncio.run_coroutine_threadsafe(self.publish(), loop)


def _status(state: str) -> int:
    return HealthCheckResponse.SERVING if state == SERVING else HealthCheckResponse.NOT_SERVING
