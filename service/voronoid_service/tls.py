"""The server's certificate and its clients' authority, for gRPC and HTTP alike."""

import ssl
from pathlib import Path

import grpc

from voronoid_service.addresses import StartError


class Tls:
    def __init__(self, cert: Path, key: Path, client_ca: Path | None, worker_ca: Path | None = None) -> None:
        self._worker_ca = worker_ca
        self._cert, self._key, self._client_ca = cert, key, client_ca
        self.reload()

    def reload(self) -> None:
        """New connections use the files as they are now. If those are faulty, nothing changes."""
        chain, key = _read(self._cert, "--tls-cert"), _read(self._key, "--tls-key")
        authority = None if self._client_ca is None else _read(self._client_ca, "--tls-client-ca")
        workers = None if self._worker_ca is None else _read(self._worker_ca, "--tls-worker-ca")
        if self._worker_ca is not None:
            _trust(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), self._worker_ca, "--tls-worker-ca")
        self._context = self._new_context()  # gRPC takes any bytes, so this is the check for both
        self._configuration = grpc.ssl_server_certificate_configuration([(key, chain)], authority)
        self._as_caller = (workers, key, chain) if authority else (workers,)

    def for_peers(self) -> grpc.ChannelCredentials:
        """For calls to other workers. If they want a client's certificate, they are shown this server's own."""
        return grpc.ssl_channel_credentials(*self._as_caller)

    def for_grpc(self) -> grpc.ServerCredentials:
        return grpc.dynamic_ssl_server_credentials(
            self._configuration, lambda: self._configuration, require_client_authentication=self._client_ca is not None
        )

    def for_http(self) -> ssl.SSLContext:
        first = self._context
        # Called early in every handshake, whether or not the client gives a name.
        first.sni_callback = lambda connection, *_: setattr(connection, "context", self._context)
        return first

    def _new_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.options |= ssl.OP_NO_TICKET  # a resumed session would outlive a change of authority
        context.num_tickets = 0
        _trust(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self._cert, "--tls-cert")
        try:
            context.load_cert_chain(self._cert, self._key, password="")  # never prompt for one
        except OSError as error:
            raise StartError(f"--tls-key {self._key} {self._key_fault(error)}") from None
        if self._client_ca is not None:
            context.verify_mode = ssl.CERT_REQUIRED
            _trust(context, self._client_ca, "--tls-client-ca")
        return context

    def _key_fault(self, error: OSError) -> str:
        reason = getattr(error, "reason", None)
        if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            return f"is not the key of the first certificate in {self._cert}"
        return f"must be a PEM private key with no password ({reason or 'it cannot be parsed'})"


def _read(path: Path, flag: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StartError(f"cannot read {flag} {path}: {error.strerror}") from None


def _trust(context: ssl.SSLContext, path: Path, flag: str) -> None:
    try:
        context.load_verify_locations(path)
    except OSError:
        raise StartError(f"{flag} {path} holds no PEM certificate") from None
