"""Starts the server, and stops it gracefully."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack, closing
from dataclasses import dataclass
from functools import partial

import prometheus_client
import uvloop

from voronoid.warm_up import warm_up_apart
from voronoid_service import grpc_server, http_server, parsing
from voronoid_service.addresses import Address, StartError
from voronoid_service.cluster.worker import Worker, WorkerOptions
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
from voronoid_service.tls import Tls

log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_LAST_JOBS_SECONDS = 0.5

Announce = Callable[[Address, Address], None]
_NewWorker = Callable[[Registry, Health, Tls | None], Worker]


@dataclass(frozen=True)
class Options:
    listen: Address
    http: Address
    store: places.Place | None  # None for no store
    retention: Retention
    limits: Limits
    grace: float
    security: Security
    worker: WorkerOptions | None = None  # None for a lone server

    def __post_init__(self) -> None:
        self.security.check_address(self.listen, "--listen")
        self.security.check_address(self.http, "--http")
        if self.worker and not isinstance(self.store, str):
            raise StartError("the workers of a cluster share a PostgreSQL database; name it with --store")


def serve(options: Options, announce: Announce, stop: Future[None] | None = None) -> None:
    """Run until `stop` is done, or without one until SIGINT or SIGTERM.

    `announce` gets the two bound addresses once the server is ready. If a batch is still running after the grace,
    this ends the process instead of returning.
    """
    if stop is None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # until then there is nothing to finish
    tune_allocator()
    with ExitStack() as stack:
        database: Database | None = None
        new_worker: _NewWorker | None = None
        if options.worker:
            database = shared = stack.enter_context(closing(places.connect(str(options.store), shared=True)))
            for_leases = places.connect(str(options.store), shared=True, session=f"{shared.session}-leases")
            new_worker = partial(Worker, options.worker, stack.enter_context(closing(for_leases)), shared.session)
        elif options.store is not None:
            database = stack.enter_context(places.opened(options.store))
        metrics = _new_metrics()
        store = stack.enter_context(closing(Committer(database, metrics))) if database else None
        uvloop.run(_serve(options, metrics, store, new_worker, announce, stop))


async def _serve(
    options: Options,
    metrics: prometheus_client.CollectorRegistry,
    store: Committer | None,
    new_worker: _NewWorker | None,
    announce: Announce,
    told: Future[None] | None,
) -> None:
    limits, refusals, security, tls = options.limits, Refusals(), options.security, options.security.tls
    if security.has_files and told is None:  # otherwise the server should end with its terminal
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, security.reload)
    gate = Gate(limits.streams, limits.queued)
    registry = Registry(store, options.retention, Memory(limits.memory), limits.models)
    export_limits(metrics, limits, gate, registry)
    health = Health(grpc_server.SERVICE_NAMES, store)
    servicers = grpc_server.make_servicers(registry, health)
    worker = new_worker(registry, health, tls) if new_worker else None
    shared = Shared(gate, RequestMetrics(metrics), security.access, refusals, worker.call if worker else None)
    server = grpc_server.build(servicers, shared, health)
    app = http_server.application(
        shared, servicers, health, Exposition(metrics, registry), worker.targets if worker else None
    )

    listen = grpc_server.listen(server, options.listen, tls)
    async with AsyncExitStack() as stack:
        await server.start()
        stack.push_async_callback(server.stop, None)  # a worker tries again after a failed start, and needs the port
        http = await stack.enter_async_context(
            http_server.serving(app, options.http, tls.for_http() if tls else None, refusals)
        )
        addresses = {"grpc": str(listen), "http": str(http)}
        log.info("loading the kernels; the first start on a machine compiles them", extra=addresses)
        await asyncio.to_thread(warm_up_apart)
        await asyncio.to_thread(parsing.warm_up)
        await (worker.join(listen, http) if worker else registry.load())
        registry.memory.warn_if_full()
        stop = _stop_event().wait() if told is None else asyncio.wrap_future(told)
        gate.ready.set()
        health.enter(SERVING)
        log.info(
            "serving", extra={"open": security.access.open, "tokens": len(security.access.tokens), "tls": bool(tls)}
        )
        announce(listen, http)

        await stop
        log.info("stopping", extra={"grace": options.grace})
        health.enter("stopping")
        if worker:
            await worker.drain(options.grace)
        gate.stop()
        deadline = time.monotonic() + options.grace
        await server.stop(options.grace)
    await gate.drain(_seconds_until(deadline))  # what callers have left behind gets the rest of the grace
    finished = await registry.close(_seconds_until(deadline))
    if worker:
        await worker.leave()
    if not finished:
        # A kernel cannot be interrupted, and Python would wait for it, though no caller is left to take its answers.
        log.warning("leaving a batch unfinished")
        os._exit(0)
    if store:
        await asyncio.to_thread(store.close)  # while the loop can still take its results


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
