"""TLS and mutual TLS, on both ports."""

import ssl
from http.client import HTTPException

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from tests.service.guarded import bearer, fetch, reload, token_of
from voronoid_cli.local_server import local_server
from voronoid_client import Client, PermissionDenied, Unauthenticated, Unavailable
from voronoid_service.access import Role
from voronoid_service.addresses import StartError
from voronoid_service.security import Security


def issue(folder, key_type=trustme.KeyType.ECDSA):
    """Write a new authority, and a server's and a client's certificate from it."""
    folder.mkdir(exist_ok=True)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for holder, name in (("server", "127.0.0.1"), ("client", "line-4.invalid")):
        issued = authority.issue_cert(name, key_type=key_type)
        issued.cert_chain_pems[0].write_to_path(folder / f"{holder}.pem")
        issued.private_key_pem.write_to_path(folder / f"{holder}.key")
    return folder


def flags(folder):
    return "--tls-cert", str(folder / "server.pem"), "--tls-key", str(folder / "server.key")


def client_of(server, trusted, own=None, token=""):
    files = {"cert": own / "client.pem", "key": own / "client.key"} if own else {}
    return Client(server.address, token=token, ca=trusted / "ca.pem", patience=0, **files)


def context_of(trusted, own=None):
    context = ssl.create_default_context(cafile=trusted / "ca.pem")
    if own:
        context.load_cert_chain(own / "client.pem", own / "client.key")
    return context


def assert_no_connection(server, trusted, own=None):
    with client_of(server, trusted, own, token_of("admin")) as client, pytest.raises(Unavailable):
        client.models()
    with pytest.raises((OSError, HTTPException)):
        fetch(server, "/healthz", tls=context_of(trusted, own))


def test_tls_covers_both_ports_and_still_needs_the_token(tmp_path):
    own, other = issue(tmp_path / "own", trustme.KeyType.RSA), issue(tmp_path / "other")
    with local_server(*flags(own), token=token_of("admin")) as server:
        assert server.metrics_url.startswith("https://")
        with client_of(server, own, token=token_of("admin")) as client:
            assert client.models() == {}
        with client_of(server, own) as client, pytest.raises(Unauthenticated):
            client.models()
        statuses = [fetch(server, "/metrics", bearer(name), tls=context_of(own))[0] for name in ("admin", None)]
        assert statuses == [200, 401]

        assert_no_connection(server, other)
        with Client(server.address, patience=0) as plain, pytest.raises(Unavailable):
            plain.models()
        with pytest.raises((OSError, HTTPException)):
            fetch(server, "/healthz")
        lines = server.log_lines()
        assert [line["call"] for line in lines if line["level"] != "INFO"] == ["ListModels", "GET /metrics"]


def test_mutual_tls_admits_only_its_authoritys_clients_and_reloads(tmp_path):
    live, other = issue(tmp_path / "live"), issue(tmp_path / "other")
    mutual = ("--tls-client-ca", str(live / "ca.pem"), "--tls-client-role", "read")
    with local_server(*flags(live), *mutual, token=token_of("admin")) as server:

        def assert_admitted(folder):
            with client_of(server, folder, folder) as client:
                assert client.models() == {}
                with pytest.raises(PermissionDenied, match=r"'certificate:line-4\.invalid' has read"):
                    client.delete("m")
            assert fetch(server, "/metrics", tls=context_of(folder, folder))[0] == 200

        assert_admitted(live)
        assert_no_connection(server, live)
        assert_no_connection(server, live, other)
        with client_of(server, live, live, token_of("admin")) as client:
            client.create("m", "kohonen", dim=2)
            client.delete("m")
        assert fetch(server, "/metrics", bearer("stranger"), tls=context_of(live, live))[0] == 401

        earlier = live.rename(tmp_path / "earlier")
        assert "cannot read --tls-cert" in reload(server)["cause"]
        assert_admitted(earlier)
        issue(live)
        assert reload(server)["event"] == "reloaded"
        assert_admitted(live)
        assert_no_connection(server, live, earlier)
        assert_no_connection(server, earlier, live)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = issue(tmp_path_factory.mktemp("tls"))
    issue(folder / "rsa", trustme.KeyType.RSA)
    key = serialization.load_pem_private_key((folder / "server.key").read_bytes(), None)
    locked = serialization.BestAvailableEncryption(b"password")
    (folder / "locked.key").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locked)
    )
    (folder / "empty").touch()
    return folder


@pytest.mark.parametrize(
    ("cert", "key", "client_ca", "cause"),
    [
        ("server.pem", None, None, "go together"),
        (None, None, "ca.pem", "--tls-client-ca needs"),
        ("absent", "server.key", None, "cannot read --tls-cert .*absent: No such file"),
        ("server.pem", "rsa", None, "cannot read --tls-key .* directory"),
        ("server.key", "server.pem", None, "--tls-cert .* no PEM certificate"),
        ("server.pem", "client.key", None, "is not the key of"),
        ("server.pem", "rsa/server.key", None, "is not the key of"),
        ("server.pem", "locked.key", None, "no password"),
        ("server.pem", "empty", None, "PEM private key"),
        ("server.pem", "server.key", "empty", "--tls-client-ca .* no PEM certificate"),
        ("server.pem", "server.key", "ca.pem", "gives no role by itself"),
    ],
)
def test_faulty_files_are_refused_by_name(files, cert, key, client_ca, cause):
    with pytest.raises(StartError, match=cause):
        Security(None, *(name and files / name for name in (cert, key, client_ca)))


def test_a_role_for_certificates_needs_their_authority(files):
    with pytest.raises(StartError, match="needs --tls-client-ca"):
        Security(None, files / "server.pem", files / "server.key", None, Role.read)
