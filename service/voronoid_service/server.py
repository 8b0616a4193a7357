"""Starts the server, and stops it gracefully."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
import prometheus_client
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from voronoid.warm_up import warm_up
from voronoid_proto.limits import MAX_MESSAGE_BYTES
from voronoid_proto.v1 import models_pb2, monitoring_pb2, vectors_pb2
from voronoid_service.addresses import Address, StartError
from voronoid_service.metrics import ModelCollector, RequestMetrics
from voronoid_service.registry import Registry
from voronoid_service.rpc import Gate, bind
from voronoid_service.servicers.models import ModelServicer
from voronoid_service.servicers.monitoring import MonitoringServicer
from voronoid_service.servicers.vectors import VectorServicer

log = logging.getLogger(__name__)

_SERVICERS = {
    models_pb2.DESCRIPTOR.services_by_name["ModelService"]: ModelServicer,
    vectors_pb2.DESCRIPTOR.services_by_name["VectorService"]: VectorServicer,
    monitoring_pb2.DESCRIPTOR.services_by_name["MonitoringService"]: MonitoringServicer,
}
_SERVICE_NAMES = [service.full_name for service in _SERVICERS]
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_LAST_JOBS_SECONDS = 0.5
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would share the port in silence
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 60_000),  # frees the streams of callers that vanished
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    # A burst of new streams should meet --max-streams and its message, not gRPC's silent shedding at 1,000.
    ("grpc.server.max_pending_requests", 100_000),
    ("grpc.server.max_pending_requests_hard_limit", 100_000),
]

Announce = Callable[[Address, Address], None]


def serve(listen: Address, http: Address, max_streams: int, grace: float, announce: Announce) -> None:
    """Run until SIGINT or SIGTERM. `announce` gets the two bound addresses once the server is ready.

    If a batch is still running after the grace, this ends the process instead of returning.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until then there is nothing to finish
    _keep_freed_memory()
    asyncio.run(_serve(listen, http, max_streams, grace, announce))


def _keep_freed_memory() -> None:
    """Without this, glibc gives each message's memory back to the system, and faults it in again for the next.

    It raises its thresholds for that to the size of the largest block that has been freed; see mallopt(3).
    """
    bytes(16 * 2**20)


async def _serve(listen: Address, http: Address, max_streams: int, grace: float, announce: Announce) -> None:
    registry, gate = Registry(), Gate(max_streams)
    metrics = _new_metrics(registry, gate)
    server = grpc.aio.server(options=_OPTIONS)
    requests = RequestMetrics(metrics)
    server.add_generic_rpc_handlers(
        [bind(service, servicer(registry), gate, requests) for service, servicer in _SERVICERS.items()]
    )
    checks: Any = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*_SERVICE_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    await _set_health(checks, health_pb2.HealthCheckResponse.NOT_SERVING)

    listen = _bind(server, listen)
    with _serving_metrics(metrics, http) as http:
        await server.start()
        log.info("loading the kernels; the first start on a machine compiles them")
        await asyncio.to_thread(warm_up)
        stop = _stop_event()
        gate.ready.set()
        await _set_health(checks, health_pb2.HealthCheckResponse.SERVING)
        announce(listen, http)

        await stop.wait()
        log.info("stopping; calls in progress have %g s to finish", grace)
        await checks.enter_graceful_shutdown()
        gate.stop()
        await server.stop(grace)
    if not await asyncio.to_thread(registry.close, _LAST_JOBS_SECONDS):
        # A kernel cannot be interrupted, and Python would wait for it, though no caller is left to take its answers.
        log.warning("leaving a batch unfinished")
        os._exit(0)


async def _set_health(checks: Any, status: int) -> None:
    for name in ("", *_SERVICE_NAMES):
        await checks.set(name, status)


def _stop_event() -> asyncio.Event:
    """Set by the first signal. A second one ends the process at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def on_signal() -> None:
        stop.set()
        for number in _STOP_SIGNALS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    for number in _STOP_SIGNALS:
        loop.add_signal_handler(number, on_signal)
    return stop


def _new_metrics(registry: Registry, gate: Gate) -> prometheus_client.CollectorRegistry:
    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    metrics = prometheus_client.CollectorRegistry()
    metrics.register(ModelCollector(registry))
    prometheus_client.ProcessCollector(registry=metrics)
    streams = prometheus_client.Gauge("voronoid_open_streams", "Streaming calls that are open.", registry=metrics)
    streams.set_function(lambda: gate.open_streams)
    return metrics


def _bind(server: grpc.aio.Server, address: Address) -> Address:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        socket.create_server(address, family=family).close()  # gRPC's own error does not give the cause
        return address._replace(port=server.add_insecure_port(str(address)))
    except (OSError, RuntimeError) as error:
        raise _cannot_listen(address, "--listen", error) from None


@contextmanager
def _serving_metrics(metrics: prometheus_client.CollectorRegistry, address: Address) -> Iterator[Address]:
    try:
        server, _ = prometheus_client.start_http_server(address.port, address.host, metrics)
    except OSError as error:
        raise _cannot_listen(address, "--http", error) from None
    try:
        yield address._replace(port=server.server_port)
    finally:
        server.shutdown()
        server.server_close()


def _cannot_listen(address: Address, flag: str, error: Exception) -> StartError:
    cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
    return StartError(f"cannot listen on {address}: {cause}. Choose another port with {flag}.")
