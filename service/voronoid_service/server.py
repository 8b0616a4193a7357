"""Starts the server, and stops it gracefully."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import prometheus_client
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from voronoid.warm_up import warm_up
from voronoid_proto.limits import MAX_MESSAGE_BYTES
from voronoid_proto.v1 import models_pb2, monitoring_pb2, snapshots_pb2, vectors_pb2
from voronoid_service.addresses import Address, StartError
from voronoid_service.metrics import ModelCollector, RequestMetrics
from voronoid_service.registry import Registry
from voronoid_service.rpc import Gate, bind
from voronoid_service.servicers.models import ModelServicer
from voronoid_service.servicers.monitoring import MonitoringServicer
from voronoid_service.servicers.snapshots import SnapshotServicer
from voronoid_service.servicers.vectors import VectorServicer
from voronoid_service.store import folder
from voronoid_service.store.committer import Committer
from voronoid_service.store.snapshots import Retention
from voronoid_service.store.tables import Database

log = logging.getLogger(__name__)

_SERVICERS = {
    models_pb2.DESCRIPTOR.services_by_name["ModelService"]: ModelServicer,
    vectors_pb2.DESCRIPTOR.services_by_name["VectorService"]: VectorServicer,
    monitoring_pb2.DESCRIPTOR.services_by_name["MonitoringService"]: MonitoringServicer,
    snapshots_pb2.DESCRIPTOR.services_by_name["SnapshotService"]: SnapshotServicer,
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


@dataclass(frozen=True)
class Options:
    listen: Address
    http: Address
    data_folder: Path | None  # None for no store
    retention: Retention
    max_streams: int
    grace: float


def serve(options: Options, announce: Announce) -> None:
    """Run until SIGINT or SIGTERM. `announce` gets the two bound addresses once the server is ready.

    If a batch is still running after the grace, this ends the process instead of returning.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until then there is nothing to finish
    _keep_freed_memory()
    with nullcontext() if options.data_folder is None else folder.opened(options.data_folder) as database:
        asyncio.run(_serve(options, database, announce))


def _keep_freed_memory() -> None:
    """Without this, glibc gives each message's memory back to the system, and faults it in again for the next.

    It raises its thresholds for that to the size of the largest block that has been freed; see mallopt(3).
    """
    bytes(16 * 2**20)


async def _serve(options: Options, database: Database | None, announce: Announce) -> None:
    gate, grace = Gate(options.max_streams), options.grace
    metrics = _new_metrics(gate)
    store = Committer(database, metrics) if database else None
    registry = Registry(store, options.retention)
    metrics.register(ModelCollector(registry))
    server = grpc.aio.server(options=_OPTIONS)
    requests = RequestMetrics(metrics)
    server.add_generic_rpc_handlers(
        [bind(service, servicer(registry), gate, requests) for service, servicer in _SERVICERS.items()]
    )
    checks: Any = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*_SERVICE_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    await _set_health(checks, health_pb2.HealthCheckResponse.NOT_SERVING)

    listen = _bind(server, options.listen)
    with _serving_metrics(metrics, options.http) as http:
        await server.start()
        log.info("loading the kernels; the first start on a machine compiles them")
        await asyncio.to_thread(warm_up)
        await registry.load()
        stop = _stop_event()
        gate.ready.set()
        await _set_health(checks, health_pb2.HealthCheckResponse.SERVING)
        if store:
            _report_store_health(store, checks)
        announce(listen, http)

        await stop.wait()
        log.info("stopping; calls in progress have %g s to finish", grace)
        await checks.enter_graceful_shutdown()
        gate.stop()
        await server.stop(grace)
    if not await registry.close(_LAST_JOBS_SECONDS):
        # A kernel cannot be interrupted, and Python would wait for it, though no caller is left to take its answers.
        log.warning("leaving a batch unfinished")
        os._exit(0)
    if store:
        store.on_change = lambda: None
        await asyncio.to_thread(store.close)


def _report_store_health(store: Committer, checks: Any) -> None:
    """Only the server as a whole is NOT_SERVING while the store fails. Each service still answers reads."""
    loop, statuses = asyncio.get_running_loop(), health_pb2.HealthCheckResponse

    def report() -> None:
        status = statuses.SERVING if store.failure is None else statuses.NOT_SERVING
        asyncio.run_coroutine_threadsafe(checks.set("", status), loop)

    store.on_change = report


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


def _new_metrics(gate: Gate) -> prometheus_client.CollectorRegistry:
    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    metrics = prometheus_client.CollectorRegistry()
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
