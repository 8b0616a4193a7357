"""docs/service.md: its examples run, and its tables match the product."""

import inspect
import re

import voronoid_client
from tests.service.support import ROOT

MANUAL = (ROOT / "docs/service.md").read_text()


def blocks(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL))


def test_the_python_examples_print_what_their_comments_say(server, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    code, names = re.sub(r"127\.0\.0\.1:\d+", server.address, blocks("python")), {}
    assert "Client()" not in code  # that would reach for the default port, which is not this test's
    exec(code, names)
    names["client"].close()
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


def test_the_clients_options_are_listed_with_their_defaults():
    _, *options = inspect.signature(voronoid_client.Client).parameters.values()
    expected = {option.name: str(option.default) for option in options} | {"token": "VORONOID_TOKEN"}
    assert dict(re.findall(r"^\| `([a-z]+)` \| `(\w+)` \|", MANUAL, re.MULTILINE)) == expected


def test_every_error_is_listed():
    errors = {
        name for name, kind in vars(voronoid_client).items() if isinstance(kind, type) and issubclass(kind, Exception)
    }
    assert set(re.findall(r"^\| (?:`[A-Z_]+`|any other) \| `(\w+)`", MANUAL, re.MULTILINE)) == errors
