"""Starts the server, and stops it gracefully."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import prometheus_client
import uvloop

from voronoid.warm_up import warm_up_apart
from voronoid_service import grpc_server, http_server, parsing
from voronoid_service.addresses import Address
from voronoid_service.gate import Gate
from voronoid_service.health import SERVING, Health
from voronoid_service.limits import Limits
from voronoid_service.logs import Refusals
from voronoid_service.memory import Memory, tune_allocator
from voronoid_service.metrics import Exposition, RequestMetrics, export_limits
from voronoid_service.registry import Registry
from voronoid_service.rpc import Shared
from voronoid_service.security import Security
from voronoid_service.store import places
from voronoid_service.store.committer import Committer
from voronoid_service.store.snapshots import Retention
from voronoid_service.store.tables import Database

log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_LAST_JOBS_SECONDS = 0.5

Announce = Callable[[Address, Address], None]


@dataclass(frozen=True)
class Options:
    listen: Address
    http: Address
    store: places.Place | None  # None for no store
    retention: Retention
    limits: Limits
    grace: float
    security: Security

    def __post_init__(self) -> None:
        self.security.check_address(self.listen, "--listen")
        self.security.check_address(self.http, "--http")


def serve(options: Options, announce: Announce) -> None:
    """Run until SIGINT or SIGTERM. `announce` gets the two bound addresses once the server is ready.

    If a batch is still running after the grace, this ends the process instead of returning.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until then there is nothing to finish
    tune_allocator()
    with nullcontext() if options.store is None else places.opened(options.store) as database:
        uvloop.run(_serve(options, database, announce))


async def _serve(options: Options, database: Database | None, announce: Announce) -> None:
    limits, refusals, security, tls = options.limits, Refusals(), options.security, options.security.tls
    if security.has_files:  # otherwise the server should end with its terminal
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, security.reload)
    metrics = _new_metrics()
    store = Committer(database, metrics) if database else None
    gate = Gate(limits.streams, limits.queued)
    registry = Registry(store, options.retention, Memory(limits.memory), limits.models)
    export_limits(metrics, limits, gate, registry)
    health = Health(grpc_server.SERVICE_NAMES, store)
    servicers = grpc_server.make_servicers(registry, health)
    shared = Shared(gate, RequestMetrics(metrics), security.access, refusals)
    server = grpc_server.build(servicers, shared, health)
    app = http_server.application(shared, servicers, health, Exposition(metrics, registry))

    listen = grpc_server.listen(server, options.listen, tls)
    async with http_server.serving(app, options.http, tls.for_http() if tls else None, refusals) as http:
        await server.start()
        addresses = {"grpc": str(listen), "http": str(http)}
        log.info("loading the kernels; the first start on a machine compiles them", extra=addresses)
        await asyncio.to_thread(warm_up_apart)
        await asyncio.to_thread(parsing.warm_up)
        await registry.load()
        registry.memory.warn_if_full()
        stop = _stop_event()
        gate.ready.set()
        health.enter(SERVING)
        log.info(
            "serving", extra={"open": security.access.open, "tokens": len(security.access.tokens), "tls": bool(tls)}
        )
        announce(listen, http)

        await stop.wait()
        log.info("stopping", extra={"grace": options.grace})
        health.enter("stopping")
        gate.stop()
        deadline = time.monotonic() + options.grace
        await server.stop(options.grace)
    await gate.drain(_seconds_until(deadline))  # what callers have left behind gets the rest of the grace
    if not await registry.close(_seconds_until(deadline)):
        # A kernel cannot be interrupted, and Python would wait for it, though no caller is left to take its answers.
        log.warning("leaving a batch unfinished")
        os._exit(0)
    if store:
        await asyncio.to_thread(store.close)


def _seconds_until(deadline: float) -> float:
    return max(deadline - time.monotonic(), _LAST_JOBS_SECONDS)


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


def _new_metrics() -> prometheus_client.CollectorRegistry:
    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    metrics = prometheus_client.CollectorRegistry()
    prometheus_client.ProcessCollector(registry=metrics)
    return metrics
