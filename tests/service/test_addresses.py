"""Listen addresses. These tests only parse: none opens a socket."""

import pytest
from typer.testing import CliRunner

from voronoid_cli.main import app
from voronoid_service.addresses import StartError, parse_loopback


@pytest.mark.parametrize(
    ("text", "parsed"),
    [("127.0.0.1:80", "127.0.0.1:80"), ("localhost:0", "127.0.0.1:0"), ("[::1]:65535", "[::1]:65535")],
)
def test_loopback_is_accepted(text, parsed):
    assert str(parse_loopback(text)) == parsed


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.1", "voronoid.invalid", "127.0.0.1.invalid"])
def test_any_other_host_is_refused(host):
    with pytest.raises(StartError, match="not a loopback address"):
        parse_loopback(f"{host}:0")


@pytest.mark.parametrize("text", ["", "80", ":80", "127.0.0.1", "127.0.0.1:", "127.0.0.1:-1", "127.0.0.1:65536"])
def test_a_malformed_address_is_refused(text):
    with pytest.raises(StartError, match="HOST:PORT"):
        parse_loopback(text)


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_the_command_refuses_before_it_starts_a_server(monkeypatch, flag):
    starts = []
    monkeypatch.setattr("voronoid_service.server.serve", lambda *arguments: starts.append(arguments))
    result = CliRunner().invoke(app, ["serve", flag, "0.0.0.0:0"])
    assert (result.exit_code, starts) == (1, [])
    assert "0.0.0.0:0 is not a loopback address" in result.stderr
