"""Listen addresses. These tests only parse: none opens a socket."""

import pytest
import trustme
from typer.testing import CliRunner

from tests.service.guarded import token_of
from voronoid_cli.main import app
from voronoid_service.addresses import StartError, parse_address

BEYOND_LOOPBACK = ["0.0.0.0:0", "[::]:0", "192.0.2.1:0", "voronoid.invalid:0", "127.0.0.1.invalid:0"]


@pytest.fixture
def serve(monkeypatch):
    """Runs the command up to where a server would start. Gives the result, and the options if it got that far."""
    starts = []
    monkeypatch.setattr("voronoid_service.server.serve", lambda options, _: starts.append(options))
    monkeypatch.setattr("voronoid_service.logs.log_to", lambda _: None)
    return lambda *flags: (CliRunner().invoke(app, ["serve", *flags]), starts)


@pytest.mark.parametrize(
    ("text", "parsed"),
    [("127.0.0.1:80", "127.0.0.1:80"), ("localhost:0", "127.0.0.1:0"), ("[::1]:65535", "[::1]:65535")],
)
def test_loopback_needs_no_credentials(serve, caplog, text, parsed):
    _, (options,) = serve("--listen", text)
    assert (str(options.listen), caplog.messages) == (parsed, [])


@pytest.mark.parametrize("text", ["", "80", ":80", "127.0.0.1", "127.0.0.1:", "127.0.0.1:-1", "127.0.0.1:65536"])
def test_a_malformed_address_is_refused(text):
    with pytest.raises(StartError, match="HOST:PORT"):
        parse_address(text)


@pytest.mark.parametrize("flag", ["--listen", "--http"])
@pytest.mark.parametrize("address", BEYOND_LOOPBACK)
def test_without_credentials_any_other_host_is_refused(serve, monkeypatch, flag, address):
    monkeypatch.setenv("VORONOID_TOKEN", "")
    result, starts = serve(flag, address)
    assert (result.exit_code, starts) == (1, [])
    assert all(part in result.stderr for part in (f"{flag} {address} is not a loopback", "VORONOID_TOKEN", "--tokens"))


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_with_a_token_and_no_tls_it_is_accepted_with_a_warning(serve, monkeypatch, caplog, flag):
    monkeypatch.setenv("VORONOID_TOKEN", token_of("admin"))
    result, starts = serve(flag, "192.0.2.1:0")
    assert (result.exit_code, len(starts)) == (0, 1)
    assert [(line.levelname, "unencrypted" in line.message) for line in caplog.records] == [("WARNING", True)]


def test_tls_is_no_credential_but_a_client_certificate_with_a_role_is(serve, caplog, tmp_path):
    pem = tmp_path / "both.pem"
    trustme.CA().issue_cert("voronoid.invalid").private_key_and_cert_chain_pem.write_to_path(pem)
    flags = ("--listen", "192.0.2.1:0", "--tls-cert", str(pem), "--tls-key", str(pem))
    assert "no credentials" in serve(*flags)[0].stderr
    result, starts = serve(*flags, "--tls-client-ca", str(pem), "--tls-client-role", "learn")
    assert (result.exit_code, len(starts), caplog.messages) == (0, 1, [])
