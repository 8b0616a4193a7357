"""The server's health, as gRPC's health service and /healthz give it."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from voronoid_service.limits import MAX_HEALTH_WATCHES, MAX_PLAIN_BYTES
from voronoid_service.store.committer import Committer

SERVING = "serving"


class Health:
    """Also the servicer. In the stock one, watches are unlimited, and one that does not read holds up the others."""

    def __init__(self, services: Iterable[str], store: Committer | None) -> None:
        self.watches = 0
        self._services = set(services)
        self._store = store
        self.phase = "starting"
        self._changed = asyncio.Event()
        if store:
            loop = asyncio.get_running_loop()
            store.on_change = lambda: self._publish_on(loop)

    @property
    def state(self) -> str:
        failing = self.phase == SERVING and self._store and self._store.failure is not None
        return "store failing" if failing else self.phase

    def enter(self, phase: str) -> None:
        self.phase = phase
        self._publish()

    def _publish(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _publish_on(self, loop: asyncio.AbstractEventLoop) -> None:
        if self.phase == SERVING:  # later, the loop may be gone
            loop.call_soon_threadsafe(self._publish)

    def _status(self, service: str) -> Any:
        """Only the server as a whole is NOT_SERVING while the store fails. Each service still answers reads."""
        if service and service not in self._services:
            return HealthCheckResponse.SERVICE_UNKNOWN
        serving = (self.phase if service else self.state) == SERVING
        return HealthCheckResponse.SERVING if serving else HealthCheckResponse.NOT_SERVING

    def handler(self) -> grpc.GenericRpcHandler:
        """Its requests come as bytes: gRPC's own parsing would log a traceback for each bad one."""
        methods: dict[str, Any] = {
            "Check": grpc.unary_unary_rpc_method_handler(self._check),
            "Watch": grpc.stream_stream_rpc_method_handler(self._watch),
        }
        return grpc.method_handlers_generic_handler("grpc.health.v1.Health", methods)

    async def _check(self, data: bytes, context: Any) -> bytes:
        if (status := self._status(await _service_in(data, context))) == HealthCheckResponse.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "there is no such service")
        return HealthCheckResponse(status=status).SerializeToString()

    async def _watch(self, _: Any, context: Any) -> None:
        """They need no token, so they are counted apart from --max-streams."""
        if self.watches >= MAX_HEALTH_WATCHES:
            message = f"the server is at its limit of {MAX_HEALTH_WATCHES} health watches"
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, message)
        self.watches += 1
        try:
            service, told = await _service_in(await context.read(), context), None
            while True:
                changed, status = self._changed, self._status(service)
                if status != told:
                    await context.write(HealthCheckResponse(status=(told := status)).SerializeToString())
                await changed.wait()
        except grpc.aio.InternalError:  # a write failed: the caller has gone
            pass
        finally:
            self.watches -= 1


async def _service_in(data: Any, context: Any) -> str:
    if data is not grpc.aio.EOF and len(data) <= MAX_PLAIN_BYTES:
        with suppress(DecodeError):
            return HealthCheckRequest.FromString(data).service
    await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the request is not a valid HealthCheckRequest message")
    raise AssertionError("abort always raises")
