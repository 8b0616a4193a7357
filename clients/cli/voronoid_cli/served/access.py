"""How every command reaches a server, and asks before it destroys something there."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from voronoid_cli.exits import NO_ANSWER, WRONG_USE, fail
from voronoid_cli.terminal import ask

if TYPE_CHECKING:
    from voronoid_client import Client, RemoteModel

Name = Annotated[str, Argument(metavar="NAME", help="The model's name on the server.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]

_PAUSE = 0.1  # seconds between looks for a server that is starting


def _file(variable: str, meaning: str) -> Any:
    return Option(metavar="FILE", envvar=variable, help=meaning)


def _seconds(meaning: str) -> Any:
    return Option(min=0, metavar="SECONDS", help=meaning)


@dataclass(frozen=True)
class ServerFlags:
    """No flag takes the token itself, since other users of a machine can read a command line."""

    server: Annotated[str, Option(metavar="HOST:PORT", envvar="VORONOID_SERVER", help="Its gRPC address.")] = (
        "127.0.0.1:50051"
    )
    token_file: Annotated[
        Path | None, _file("VORONOID_TOKEN_FILE", "Holds the token. By default, VORONOID_TOKEN does.")
    ] = None
    tls: Annotated[bool, Option("--tls", envvar="VORONOID_TLS", help="Use TLS, trusting public authorities.")] = False
    tls_ca: Annotated[Path | None, _file("VORONOID_TLS_CA", "Use TLS, trusting these authorities.")] = None
    tls_cert: Annotated[Path | None, _file("VORONOID_TLS_CERT", "Your certificate chain, for mutual TLS.")] = None
    tls_key: Annotated[Path | None, _file("VORONOID_TLS_KEY", "Its private key.")] = None
    wait: Annotated[float, _seconds("For a server that is still starting.")] = 0
    timeout: Annotated[float | None, _seconds("The most that one call may take. By default, no limit.")] = None
    patience: Annotated[float, _seconds("How long send, feedback and watch go on trying after a break.")] = 60

    @contextmanager
    def connect(self) -> Iterator[Client]:
        """A failed call ends the command."""
        if self.server.lower().startswith(("http://", "https://")) or ":" not in self.server:
            raise BadParameter("give a host and the gRPC port, such as 127.0.0.1:50051", param_hint="--server")
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # or gRPC's core would log beside our message
        from voronoid_client import Client, DeadlineExceeded, ServiceError, Unauthenticated, Unavailable

        try:
            with Client(
                self.server,
                token=self._token(),
                tls=self.tls,
                ca=self.tls_ca,
                cert=self.tls_cert,
                key=self.tls_key,
                timeout=self.timeout,
                patience=self.patience,
            ) as client:
                self._await_start(client)
                yield client
        except Unavailable as error:
            fail(f"{error}; check that `voronoid serve` runs there, and whether it uses TLS", NO_ANSWER)
        except DeadlineExceeded as error:
            fail(f"the server at {self.server} did not answer within --timeout: {error}", NO_ANSWER)
        except Unauthenticated as error:
            fail(f"{error}; put the token in VORONOID_TOKEN, or give --token-file")
        except ServiceError as error:
            fail(error)

    @contextmanager
    def model(self, name: str) -> Iterator[RemoteModel]:
        with self.connect() as client:
            yield client.model(name)

    def _token(self) -> str | None:
        if self.token_file is None:
            return None
        token = self.token_file.read_text("utf-8-sig", "replace").strip()
        return token or fail(f"{self.token_file}: it holds no token")

    def _await_start(self, client: Client) -> None:
        from voronoid_client import Unavailable

        end = time.monotonic() + self.wait
        while time.monotonic() < end:
            try:
                client.damaged()  # the cheapest call that needs no model
                return
            except Unavailable:
                time.sleep(_PAUSE)

    def confirm(self, deed: str, yes: bool) -> None:
        if yes:
            return
        if not sys.stdin.isatty():
            fail(f"this would {deed}; give --yes, since there is no terminal to ask at", WRONG_USE)
        if not ask(f"On {self.server}, {deed}?"):
            fail("nothing was changed")
