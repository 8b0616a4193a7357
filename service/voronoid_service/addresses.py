"""Addresses to listen on."""

import ipaddress
import os
import socket
from typing import NamedTuple


class StartError(Exception):
    """The server cannot start. The message says why."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str) -> Address:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal() and int(port) <= 65535):
        raise StartError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:50051")
    host = "127.0.0.1" if host.lower() == "localhost" else host.removeprefix("[").removesuffix("]")
    return Address(host, int(port))


def is_loopback(host: str) -> bool:
    """No name is looked up: what it stands for could change."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def listening_socket(address: Address, flag: str) -> socket.socket:
    try:
        return socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise StartError(f"cannot listen on {address}: {cause}. Choose another address with {flag}.") from None
