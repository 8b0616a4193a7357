"""A caller's token and TLS files, checked and in the form that gRPC takes."""

import os
import re
import ssl
from pathlib import Path

import grpc

from voronoid import InvalidInput
from voronoid.atomic import PathLike


def token_metadata(token: str | None) -> tuple[tuple[str, str], ...]:
    """None means the environment's token, and "" none at all. No message here may quote it."""
    origin = "token"
    if token is None:
        origin, token = "VORONOID_TOKEN", os.environ.get("VORONOID_TOKEN", "")
    if not isinstance(token, str):
        raise InvalidInput(f"token must be text, not {type(token).__name__}")
    token = token.strip()  # one that was read from a file ends with a newline
    if not re.fullmatch("[!-~]*", token):
        raise InvalidInput(f"{origin} has a space, a line break or a character outside printable ASCII within it")
    return (("authorization", f"Bearer {token}"),) if token else ()


def tls_credentials(
    tls: bool, ca: PathLike | None, cert: PathLike | None, key: PathLike | None
) -> grpc.ChannelCredentials | None:
    """None for a plain connection."""
    if (cert is None) != (key is None):
        raise InvalidInput("cert and key go together; if one file holds both, name it twice")
    if not tls and ca is None and cert is None:
        return None
    contents = [None if path is None else Path(path).read_bytes() for path in (ca, key, cert)]
    # gRPC would take any bytes, and then report a server that cannot be reached.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca is not None:
            context.load_verify_locations(ca)
    except ssl.SSLError:
        raise InvalidInput(f"ca: {ca} holds no PEM certificate") from None
    try:
        if cert is not None:
            context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise InvalidInput(
            f"cert and key: {cert} and {key} are not a PEM certificate and its unencrypted key"
        ) from None
    return grpc.ssl_channel_credentials(*contents)
