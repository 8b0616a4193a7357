"""docs/service.md: its examples run, and its tables match the product."""

import inspect
import json
import re
import shlex

import pytest
from google.protobuf import descriptor_pool, json_format
from google.protobuf.message_factory import GetMessageClass

import voronoid_client
from tests.service.support import ROOT

MANUAL = (ROOT / "docs/service.md").read_text()


def blocks(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL))


def test_the_python_examples_print_what_their_comments_say(server, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    code, names = re.sub(r"127\.0\.0\.1:\d+", server.address, blocks("python")), {}
    assert "Client()" not in code  # that would reach for the default port, which is not this test's
    exec(code, names)
    names["client"].close()
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


def test_the_grpcurl_examples_are_valid_calls(client, channel):
    for command in re.findall(r"^grpcurl .*", blocks("sh").replace("\\\n", ""), re.MULTILINE):
        *_, body, _, path = shlex.split(command)
        method = descriptor_pool.Default().FindMethodByName(path.replace("/", "."))
        request = json_format.ParseDict(json.loads(body), GetMessageClass(method.input_type)())
        channel.unary_unary(f"/{path}")(request.SerializeToString())
    assert client.model("points").weights.tolist() == [[1, 2]]


def test_the_clients_options_are_listed_with_their_defaults():
    _, *options = inspect.signature(voronoid_client.Client).parameters.values()
    expected = {option.name: str(option.default) for option in options} | {"token": "VORONOID_TOKEN"}
    assert dict(re.findall(r"^\| `([a-z]+)` \| `(\w+)` \|", MANUAL, re.MULTILINE)) == expected


@pytest.mark.parametrize("name", ["ModelService", "VectorService", "MonitoringService", "SnapshotService"])
def test_every_call_is_listed(name):
    service = descriptor_pool.Default().FindServiceByName(f"voronoid.v1.{name}")
    (calls,) = re.findall(rf"^\| `{name}` \|(.*)", MANUAL, re.MULTILINE)
    assert set(re.findall(r"\w+", calls)) == set(service.methods_by_name)


def test_every_error_is_listed():
    errors = {
        name for name, kind in vars(voronoid_client).items() if isinstance(kind, type) and issubclass(kind, Exception)
    }
    assert set(re.findall(r"^\| (?:`[A-Z_]+`|any other) \| `(\w+)`", MANUAL, re.MULTILINE)) == errors
