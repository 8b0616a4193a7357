"""These tests share a server of their own, whose store they know and may fill.

A module that uses `either_database` runs on SQLite and again on PostgreSQL.
"""

from contextlib import ExitStack
from functools import cache

import pytest

from tests.service.store.harness import IN_POSTGRES
from voronoid_cli.local_server import local_server
from voronoid_client import Client


@pytest.fixture(params=["sqlite", "postgres"])
def either_database(request, tmp_path):
    if request.param == "postgres":
        IN_POSTGRES[tmp_path] = request.getfixturevalue("postgres").new_store()


@pytest.fixture
def data_folder(request, tmp_path_factory):
    if "either_database" in request.fixturenames and request.node.callspec.params["either_database"] == "postgres":
        path = tmp_path_factory.getbasetemp() / "postgres"
        if path not in IN_POSTGRES:
            IN_POSTGRES[path] = request.getfixturevalue("postgres").new_store()
        return path
    return tmp_path_factory.getbasetemp() / "store" / "voronoid"


@pytest.fixture(scope="package")
def _store_servers():
    with ExitStack() as servers:

        @cache
        def server_on(path):
            flags = ("--store", IN_POSTGRES[path]) if path in IN_POSTGRES else ("--data-dir", str(path))
            return servers.enter_context(local_server(*flags, "--snapshots-kept", "3"))

        yield server_on


@pytest.fixture
def server(_store_servers, data_folder):
    yield (server := _store_servers(data_folder))
    with Client(server.address) as client:
        for name in client.models():
            client.delete(name)
    assert "Traceback" not in server.log()
