"""These tests share a server of their own, whose data folder they know and may fill."""

import pytest

from voronoid_cli.local_server import local_server
from voronoid_client import Client


@pytest.fixture(scope="package")
def data_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("home") / "voronoid"


@pytest.fixture(scope="package")
def _store_server(data_folder):
    with local_server("--data-dir", str(data_folder), "--snapshots-kept", "3") as server:
        yield server


@pytest.fixture
def server(_store_server):
    yield _store_server
    with Client(_store_server.address) as client:
        for name in client.models():
            client.delete(name)
    assert "Traceback" not in _store_server.log()
