import os

import pytest

pytest.register_assert_rewrite("tests.clients.cli.support")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _no_server_of_the_users(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("VORONOID_TOKEN", "VORONOID_TLS")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("VORONOID_SERVER", "127.0.0.1:0")


@pytest.fixture
def served(server, client, monkeypatch):
    """A client of the server that commands reach."""
    monkeypatch.setenv("VORONOID_SERVER", server.address)
    return client
