"""One real server for the whole run. Tests that stop a server, or need other flags, start their own."""

import os
import signal
import uuid
from contextlib import nullcontext

import grpc
import pytest

from tests import running_worker
from tests.postgres import MISSING, running_postgres
from voronoid_cli.local_server import local_server
from voronoid_client import Client

collect_ignore = ["cluster"]  # it starts Ray, so it runs only when named: see `make test-cluster`
pytest.register_assert_rewrite("tests.service.support")
os.environ.pop("VORONOID_TOKEN", None)  # the user's own would reach every client and server that a test starts
# A run in the background ignores Ctrl-C, and so would its children. `preexec_fn` is no cure: gRPC may die in a fork.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path_factory, monkeypatch):
    """A server that is started with no --data-dir must not touch the user's models."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / uuid.uuid4().hex))


@pytest.fixture(scope="session")
def postgres():
    if MISSING:
        pytest.skip(MISSING)
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def _shared_server():
    elsewhere = running_worker.ADDRESSES
    with nullcontext(running_worker.RunningWorker(*elsewhere)) if elsewhere else local_server() as server:
        yield server


def pytest_collection_modifyitems(items):
    if running_worker.ADDRESSES:
        items[:] = [item for item in items if "_shared_server" in item.fixturenames]


@pytest.fixture
def server(_shared_server):
    """It has no models at the start of a test, and must log no fault during it."""
    logged = len(_shared_server.log())
    yield _shared_server
    with Client(_shared_server.address) as client:
        for name in client.models():
            client.delete(name)
    log = _shared_server.log()[logged:]
    assert not any(sign in log for sign in ("ERROR", "Traceback", "Warning")), log


@pytest.fixture
def client(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture
def channel(server):
    """For raw stubs, with gRPC's default limits, as a caller in another language would have."""
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel
