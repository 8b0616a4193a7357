"""docs/other-clients.md. The tests in clients/node run its Node section."""

import json
import re
import shutil
import subprocess

import pytest
from google.protobuf import descriptor_pool

from tests.service.guarded import token_of
from tests.service.support import ROOT
from voronoid_service.grpc_server import SERVICE_NAMES

MANUAL = re.sub(r"(?ms)^## Node\n.*?(?=^## )", "", (ROOT / "docs/other-clients.md").read_text())
needs_grpcurl = pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")


def blocks(language, server, text=MANUAL):
    code = "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
    return code.replace("127.0.0.1:50051", server.address)


def commands(server, text=MANUAL):
    return re.findall(r"^grpcurl .*", blocks("sh", server, text).replace("\\\n", ""), re.MULTILINE)


def run(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True)


@needs_grpcurl
def test_grpcurl_creates_teaches_and_classifies(server):
    results = [run(command) for command in commands(server)]
    assert [result.stderr for result in results] == ["", "", ""]
    answers = json.loads(results[-1].stdout)["plain_answers"]
    assert (answers["label"], answers["winner"], answers["novelty"]) == ([{"text": "high"}], ["1"], ["NaN"])
    assert "the model's dim is 2" in run(commands(server)[-1].replace("8.5, 9", "1, 2, 3, 4")).stderr


@needs_grpcurl
def test_grpcurl_sends_a_token_as_the_page_on_access_says(guarded, monkeypatch):
    (command,) = commands(guarded, (ROOT / "docs/access.md").read_text())
    monkeypatch.setenv("VORONOID_TOKEN", token_of("admin"))
    assert set(SERVICE_NAMES) <= set(run(command).stdout.split())
    monkeypatch.setenv("VORONOID_TOKEN", token_of("nobody"))
    assert "Unauthenticated" in run(command).stderr


def test_the_python_examples_print_what_their_comments_say(server, client, capsys):
    client.create("points", "lvq", dim=2).learn([[0, 0], [9, 9]], ["low", "high"])
    exec(code := blocks("python", server), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code) != []


@pytest.mark.parametrize("name", SERVICE_NAMES)
def test_every_call_is_listed(name):
    service = descriptor_pool.Default().FindServiceByName(name)
    (calls,) = re.findall(rf"^\| `{service.name}` \|(.*)", MANUAL, re.MULTILINE)
    assert set(re.findall(r"\w+", calls)) == set(service.methods_by_name)
