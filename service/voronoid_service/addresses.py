"""Where the server may listen."""

import ipaddress
from typing import NamedTuple


class StartError(Exception):
    """The server cannot start. The message says why."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_loopback(text: str) -> Address:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal() and int(port) <= 65535):
        raise StartError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:50051")
    host = "127.0.0.1" if host == "localhost" else host.removeprefix("[").removesuffix("]")
    try:
        loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        loopback = False
    if not loopback:
        raise StartError(
            f"{text} is not a loopback address; the server has no access control, so it listens only there"
        )
    return Address(host, int(port))
