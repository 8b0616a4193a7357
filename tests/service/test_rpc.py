"""Binding, with servicers that do what no real one does on demand."""

import asyncio
import importlib
import logging
from contextlib import asynccontextmanager
from unittest.mock import Mock

import grpc
import pytest
from prometheus_client import CollectorRegistry

from tests.service.support import PATIENCE, ROOT, refused
from voronoid_proto.v1 import models_pb2 as pb
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_service.access import Access, Caller, Role, current_caller
from voronoid_service.gate import Gate
from voronoid_service.logs import Refusals
from voronoid_service.metrics import RequestMetrics
from voronoid_service.roles import RULES
from voronoid_service.rpc import Shared, bind
from voronoid_service.servicers.models import ModelServicer

SERVICE = pb.DESCRIPTOR.services_by_name["ModelService"]


@asynccontextmanager
async def serving(**methods):
    shared = Shared(Gate(1, 2**20), RequestMetrics(CollectorRegistry()), Access({}), Refusals())
    shared.gate.ready.set()
    server = grpc.aio.server(handlers=[bind(SERVICE, Mock(**methods), shared)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            yield ModelServiceStub(channel), server, shared.gate
    finally:
        await server.stop(0)


def test_every_rpc_in_the_protocol_has_a_role():
    files = [f"voronoid_proto.v1.{path.stem}_pb2" for path in (ROOT / "proto/voronoid_proto/v1").glob("*.proto")]
    services = [each for file in files for each in importlib.import_module(file).DESCRIPTOR.services_by_name.values()]
    assert {service.full_name: set(service.methods_by_name) for service in services} == {
        service: set(rules) for service, rules in RULES.items() if service.startswith("voronoid.")
    }


def test_an_rpc_with_no_role_cannot_be_bound(monkeypatch):
    monkeypatch.delitem(RULES[SERVICE.full_name], "GetModel")
    with pytest.raises(LookupError, match=r"no role is declared for voronoid\.v1\.ModelService\.GetModel"):
        bind(SERVICE, Mock(), Mock())


def test_a_change_is_logged_though_its_call_was_cut_off(caplog):
    caplog.set_level(logging.INFO)

    async def leave():
        began, go_on = asyncio.Event(), asyncio.Event()

        async def freeze(_):
            began.set()
            await go_on.wait()
            return pb.FreezeModelResponse(revision=7)

        async with serving(FreezeModel=freeze) as (stub, server, gate):
            call = stub.FreezeModel(pb.FreezeModelRequest(name="m"))
            await began.wait()
            call.cancel()
            await server.stop(PATIENCE)  # returns once the server has given up the call
            go_on.set()
            await gate.drain(PATIENCE)

    asyncio.run(leave())
    lines = [(line.message, line.call, line.caller, line.model, line.revision) for line in caplog.records]
    assert lines == [("audit", "FreezeModel", "anonymous", "m", 7)]


def test_a_fault_is_logged_and_not_shown(caplog):
    async def fail():
        async with serving(GetModel=Mock(side_effect=RuntimeError("an inner detail"))) as (stub, *_):
            with refused("INTERNAL", "its log has the details"):
                await stub.GetModel(pb.GetModelRequest())

    asyncio.run(fail())
    assert "an inner detail" in caplog.text


def test_a_limited_caller_hears_only_of_its_own_damaged_models():
    async def listed():
        current_caller.set(Caller("tenant", Role.read, frozenset("b")))
        return await ModelServicer(Mock(all=list, damaged=dict.fromkeys("abc"))).ListModels(pb.ListModelsRequest())

    assert asyncio.run(listed()).damaged == ["b"]


def test_a_transfer_that_stalls_is_ended_and_frees_its_place(monkeypatch):
    monkeypatch.setattr("voronoid_service.limits.STALL_SECONDS", 0.2)

    async def upload(requests):
        await anext(requests)

    async def stall():
        began, ended = asyncio.Event(), asyncio.Event()

        async def download(_):
            began.set()
            try:
                while True:
                    yield pb.DownloadModelResponse(chunk=bytes(2**20))
            finally:
                ended.set()

        async with serving(UploadModel=upload, DownloadModel=download) as (stub, *_), asyncio.timeout(PATIENCE):
            with refused("DEADLINE_EXCEEDED", "the call stalled"):
                await stub.UploadModel()
            unread = stub.DownloadModel(pb.DownloadModelRequest())
            await began.wait()
            await ended.wait()
            with refused("DEADLINE_EXCEEDED", "the call stalled"):  # and not for want of the only stream
                await stub.UploadModel()
            unread.cancel()

    asyncio.run(stall())
