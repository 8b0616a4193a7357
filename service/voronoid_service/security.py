"""Credentials and TLS, as the flags and the environment give them, and where they let the server listen."""

import logging
from pathlib import Path

from voronoid_service import tokens
from voronoid_service.access import Access, Role
from voronoid_service.addresses import Address, StartError, is_loopback
from voronoid_service.tls import Tls

log = logging.getLogger(__name__)


class Security:
    def __init__(
        self,
        tokens_file: Path | None = None,
        cert: Path | None = None,
        key: Path | None = None,
        client_ca: Path | None = None,
        client_role: Role | None = None,
        worker_ca: Path | None = None,
    ) -> None:
        if (cert is None) != (key is None):
            raise StartError("--tls-cert and --tls-key go together; if one file holds both, name it twice")
        if client_ca and not cert:
            raise StartError("--tls-client-ca needs --tls-cert and --tls-key")
        if worker_ca and not cert:
            raise StartError("--tls-worker-ca needs --tls-cert and --tls-key")
        if client_role and not client_ca:
            raise StartError("--tls-client-role needs --tls-client-ca")
        self._tokens_file = tokens_file
        # Never both: clients read the variable too, and a reader's token that is set there must not become an admin's.
        self.access = Access(tokens.from_file(tokens_file) if tokens_file else tokens.from_environment(), client_role)
        self.tls = Tls(cert, key, client_ca, worker_ca) if cert and key else None
        if client_ca and self.access.open:
            raise StartError("a client certificate gives no role by itself: add --tls-client-role ROLE, or tokens")

    @property
    def has_files(self) -> bool:
        return bool(self._tokens_file or self.tls)

    def check_address(self, address: Address, flag: str) -> None:
        if is_loopback(address.host):
            return
        if self.access.open:
            raise StartError(
                f"{flag} {address} is not a loopback address, and the server has no credentials. Set a token first:"
                f" export {tokens.VARIABLE}=$(openssl rand -hex 32), or give a file of them with --tokens."
            )
        if not self.tls:
            log.warning(
                "tokens and vectors will cross the network unencrypted; set --tls-cert and --tls-key",
                extra={"address": str(address)},
            )

    def reload(self) -> None:
        """Take up all the files, or none."""
        try:
            known = tokens.from_file(self._tokens_file) if self._tokens_file else self.access.tokens
            if self.tls:
                self.tls.reload()
        except StartError as error:
            log.error("the reload failed; the earlier tokens and certificates stay", extra={"cause": str(error)})
        else:
            self.access.tokens = known
            log.info("reloaded", extra={"tokens": len(known), "tls": bool(self.tls)})
