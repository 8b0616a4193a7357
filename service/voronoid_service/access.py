"""Who a caller is, and what it may do. gRPC and HTTP both ask here."""

import hmac
import secrets
from collections.abc import Mapping
from contextvars import ContextVar
from enum import IntEnum
from typing import NamedTuple

from voronoid.errors import quoted
from voronoid_proto.errors import PermissionDenied, Unauthenticated

_KEY = secrets.token_bytes()


class Role(IntEnum):
    """Each may do all that the lower ones may."""

    read = 1
    learn = 2
    admin = 3


class Caller(NamedTuple):
    name: str
    role: Role
    models: frozenset[str] | None = None  # None for all

    def may_use(self, model: str) -> bool:
        return self.models is None or model in self.models

    def require_role(self, role: Role) -> None:
        if self.role < role:
            raise PermissionDenied(f"this needs the role {role.name}, and {quoted(self.name)} has {self.role.name}")

    def require_model(self, model: str) -> None:
        """The answer is the same whether or not the model exists."""
        if not self.may_use(model):
            raise PermissionDenied(f"{quoted(self.name)} is limited to other models than {quoted(model)}")


current_caller: ContextVar[Caller] = ContextVar("current_caller")
"""Set for the call being served, so that what lists models can leave out those that the caller may not use."""

_ANYONE = Caller("anonymous", Role.admin)


def fingerprint(token: str) -> bytes:
    """Tokens are kept and compared only in this form.

    No caller knows the key, so the time that a comparison takes says nothing of how close a guess was.
    """
    return hmac.digest(_KEY, token.encode(errors="replace"), "sha256")


class Proof(NamedTuple):
    """What a caller showed."""

    token: bytes | None  # its fingerprint
    certificate: str | None  # the name in a client certificate that TLS has verified

    @classmethod
    def of(cls, authorization: str | None, certificate: str | None) -> Proof:
        scheme, _, token = (authorization or "").partition(" ")
        return cls(fingerprint(token.strip()) if scheme.lower() == "bearer" else None, certificate)


class Access:
    def __init__(self, tokens: Mapping[bytes, Caller], certificate_role: Role | None = None) -> None:
        self.tokens = tokens
        """By fingerprint. A reload replaces it."""
        self.certificate_role = certificate_role
        self.open = not tokens and certificate_role is None
        """Whether there are no credentials, so that anyone who can connect may do anything."""

    def identify(self, proof: Proof) -> Caller:
        if self.open:
            return _ANYONE
        if proof.token is not None and self.tokens:
            if proof.token not in self.tokens:
                raise Unauthenticated("the server does not know this token")
            return self.tokens[proof.token]
        if proof.certificate is not None and self.certificate_role is not None:
            return Caller(f"certificate:{proof.certificate}", self.certificate_role)
        raise Unauthenticated("the server needs a token: set VORONOID_TOKEN, or send 'authorization: Bearer TOKEN'")
