import pytest

from tests.service.guarded import token_of
from voronoid_cli.local_server import local_server


@pytest.fixture(scope="package")
def guarded():
    """A server whose one token is `token_of("admin")`."""
    with local_server(token=token_of("admin")) as server:
        yield server


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    """Other people's clients obey the proxy that the environment names."""
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
