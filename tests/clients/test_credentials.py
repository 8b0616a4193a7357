"""Tokens and TLS files, as both clients take them."""

import io
import traceback

import pytest

from tests.service.support import file_of
from tests.service.test_tls import flags, issue
from voronoid import InvalidInput, Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client, Unauthenticated

TOKEN = "only-for-this-test-0123456789abcdef"
UNUSED = "127.0.0.1:0"  # nothing connects to it


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return issue(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def guarded(files):
    with local_server(*flags(files), "--no-store", token=TOKEN) as server:
        yield server


def test_the_environments_token_goes_with_every_shape_of_call(connect, guarded, files, monkeypatch):
    monkeypatch.setenv("VORONOID_TOKEN", f" {TOKEN}\r\n")
    with connect(guarded.address, ca=files / "ca.pem") as client:
        model = client.upload("m", io.BytesIO(file_of(Model("kohonen", weights=[[1]]))))
        with model.watch(0) as watch:
            assert len(next(watch).events) == len(list(model.stream([[[1]]]))) == len(model.weights) == 1
        assert TOKEN not in repr([client, model, vars(client), vars(model)])
        client.delete("m")


@pytest.mark.parametrize("token", ["", TOKEN[::-1]], ids=["none", "wrong"])
def test_a_given_token_overrides_the_environments(connect, guarded, files, monkeypatch, token):
    monkeypatch.setenv("VORONOID_TOKEN", TOKEN)
    with connect(guarded.address, token=token, ca=files / "ca.pem") as client, pytest.raises(Unauthenticated) as caught:
        client.models()
    assert TOKEN[::-1] not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "token", [f"{TOKEN}\nx", f"Bearer {TOKEN}", f"{TOKEN}é", f"{TOKEN}\0", TOKEN.encode()], ids=range(5)
)
def test_a_token_that_cannot_be_sent_is_refused_and_not_shown(token):
    with pytest.raises(InvalidInput, match="token") as caught:
        Client(UNUSED, token=token)
    assert TOKEN not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"ca": "client.key"}, "holds no PEM certificate"),
        ({"cert": "client.pem"}, "go together"),
        ({"key": "client.key"}, "go together"),
        ({"cert": "client.pem", "key": "server.key"}, "not a PEM certificate and its unencrypted key"),
    ],
)
def test_wrong_files_are_explained_before_any_call(files, given, cause):
    with pytest.raises(InvalidInput, match=cause):
        Client(UNUSED, **{role: files / name for role, name in given.items()})


@pytest.mark.parametrize("value", [-1, float("nan"), "5", True])
@pytest.mark.parametrize("name", ["timeout", "patience"])
def test_times_must_be_seconds(connect, name, value):
    with pytest.raises(InvalidInput, match=name):
        connect(UNUSED, **{name: value})
