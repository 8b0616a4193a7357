"""The HTTP port."""

import asyncio
import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.parse import urlsplit

import grpc
import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from prometheus_client import CollectorRegistry, Gauge

from tests.service.guarded import bearer, fetch, token_of
from tests.service.support import PATIENCE
from voronoid_service import http_server
from voronoid_service.access import Access, Caller, Role, fingerprint
from voronoid_service.health import SERVING, Health
from voronoid_service.limits import MAX_HTTP_CONNECTIONS
from voronoid_service.logs import Refusals
from voronoid_service.metrics import Exposition
from voronoid_service.rpc import Shared


def application(health=None, metrics=None, tokens=None):
    shared = Shared(None, None, Access(tokens or {}), Refusals())
    return http_server.application(shared, {}, health, Exposition(metrics, Mock(all=list, damaged={})))


async def get(client, path, **keywords):
    async with client.get(path, **keywords) as reply:
        return reply.status, await reply.text()


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:9464", "[::1]:9464"])
def test_an_open_server_answers_to_loopback_names_and_sends_no_cors_headers(server, host):
    status, _, headers = fetch(server, "/metrics", {"Host": host, "Origin": "http://site.invalid"})
    assert status == 200
    assert not [name for name in headers if name.lower().startswith("access-control")]
    assert fetch(server, "/metrics", {"Host": host}, "OPTIONS")[0] == 405


@pytest.mark.parametrize("host", ["site.invalid", "localhost.invalid:9464", "127.0.0.1.invalid", "0.0.0.0", "a:b", "["])
def test_an_open_server_refuses_any_other_host(server, host):
    assert fetch(server, "/metrics", {"Host": host})[0] in (400, 403)


def test_past_the_limit_on_connections_the_oldest_is_closed(server):
    url = urlsplit(server.metrics_url)
    with ExitStack() as stack:
        oldest, *_ = [
            stack.enter_context(socket.create_connection((url.hostname, url.port), PATIENCE))
            for _ in range(MAX_HTTP_CONNECTIONS + 1)
        ]
        assert oldest.recv(1) == b""
        assert fetch(server, "/healthz")[0] == 200


def test_a_route_with_no_role_stops_the_start():
    app = application()
    app.router.add_post("/metrics", next(iter(app.router.routes())).handler)
    with pytest.raises(LookupError, match=r"no role is declared for POST /metrics$"):
        asyncio.run(web.AppRunner(app).setup())


def test_a_route_is_held_to_its_role(monkeypatch):
    monkeypatch.setitem(http_server.ROLES, "GET /metrics", Role.learn)
    tokens = {fingerprint(token_of(role.name)): Caller(role.name, role) for role in Role}

    async def statuses():
        async with TestClient(TestServer(application(None, CollectorRegistry(), tokens))) as client:
            return [(await get(client, "/metrics", headers=bearer(role.name)))[0] for role in Role]

    assert asyncio.run(statuses()) == [403, 200, 200]


def test_both_kinds_of_health_follow_the_start_the_store_and_the_stop():
    async def follow():
        store = SimpleNamespace(failure=None)
        health = Health(["service"], store)

        async def expect(status, text, *serving):
            assert await get(client, "/healthz") == (status, f"{text}\n")
            checks = [await HealthStub(channel).Check(HealthCheckRequest(service=name)) for name in ("", "service")]
            assert tuple(check.status == HealthCheckResponse.SERVING for check in checks) == serving

        server = grpc.aio.server(handlers=[health.handler()])
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        await server.start()
        async with (
            TestClient(TestServer(application(health))) as client,
            grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
        ):
            await expect(503, "starting", False, False)
            health.enter(SERVING)
            await expect(200, "serving", True, True)
            store.failure = "the disk is full"
            await asyncio.to_thread(store.on_change)
            await expect(503, "store failing", False, True)
            store.failure = None
            await asyncio.to_thread(store.on_change)
            await expect(200, "serving", True, True)
            health.enter("stopping")
            await expect(503, "stopping", False, False)
        await server.stop(0)

    asyncio.run(follow())


def test_a_slow_scrape_holds_up_nothing_and_its_fault_stays_in_the_log(caplog):
    began, go_on, metrics = threading.Event(), threading.Event(), CollectorRegistry()

    def slow_and_faulty():
        began.set()
        go_on.wait(PATIENCE)
        raise RuntimeError("an inner detail")

    Gauge("slow", "", registry=metrics).set_function(slow_and_faulty)

    async def scrape():
        async with TestClient(TestServer(application(Health([], None), metrics))) as client:
            scraping = asyncio.create_task(get(client, "/metrics"))
            await asyncio.to_thread(began.wait, PATIENCE)
            await get(client, "/healthz")
            assert not scraping.done()
            go_on.set()
            return await scraping

    assert asyncio.run(scrape()) == (500, "the server failed; its log has the details\n")
    assert "an inner detail" in caplog.text
