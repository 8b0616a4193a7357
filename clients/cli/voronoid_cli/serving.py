"""The commands that run a server and look after its store."""

import os
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from voronoid_cli.exits import clean_exits, fail

DataDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where models are stored. By default, in the user's data folder.")
]


class RoleName(StrEnum):
    read = "read"
    learn = "learn"
    admin = "admin"


def serve(
    context: typer.Context,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Address for gRPC. Port 0 takes a free one.")
    ] = "127.0.0.1:50051",
    http: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Address for /metrics and /healthz.")
    ] = "127.0.0.1:9464",
    data_dir: DataDir = None,
    store: Annotated[
        str | None, typer.Option(metavar="URL", help="Store models in PostgreSQL, at postgresql://USER@HOST/DATABASE.")
    ] = None,
    no_store: Annotated[
        bool, typer.Option("--no-store", help="Hold models in memory only. A stop loses them.")
    ] = False,
    snapshot_every: Annotated[float, typer.Option(min=0, help="Seconds between automatic snapshots.")] = 3600,
    snapshots_kept: Annotated[int, typer.Option(min=0, max=1000, help="Automatic snapshots for each model.")] = 24,
    max_streams: Annotated[int, typer.Option(min=1, help="Open streams beyond this many are refused.")] = 2048,
    max_models: Annotated[int, typer.Option(min=1, help="Models beyond this many are refused.")] = 10_000,
    max_memory: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="MIB",
            help="Memory at which models stop growing. By default, 70% of the machine's or the container's.",
        ),
    ] = None,
    max_queued: Annotated[
        int | None,
        typer.Option(min=1, metavar="MIB", help="Requests that may wait. By default, an eighth of --max-memory."),
    ] = None,
    grace: Annotated[float, typer.Option(min=0, help="Seconds that calls get to finish at a stop.")] = 10,
    tokens: Annotated[Path | None, typer.Option(metavar="FILE", help="Tokens and their roles, in TOML.")] = None,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="The server's certificate chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    tls_client_ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Admit only callers with a certificate from these authorities.")
    ] = None,
    tls_client_role: Annotated[
        RoleName | None, typer.Option(help="The role of such a caller if it sends no token. By default, none.")
    ] = None,
    worker: Annotated[
        str | None, typer.Option(metavar="NAME", help="Be a worker of the cluster that shares --store.")
    ] = None,
    advertise: Annotated[
        str | None, typer.Option(metavar="HOST", help="Where others reach this worker, if not where it listens.")
    ] = None,
    lease: Annotated[float, typer.Option(min=1, help="Seconds after which a silent worker loses its models.")] = 10,
    tls_worker_ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The authorities of other workers' certificates.")
    ] = None,
    tls_worker_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="The name in their certificates, if not their hosts.")
    ] = None,
) -> None:
    """Serve models over gRPC, and their metrics over HTTP. Every change is stored before it is acknowledged.

    An address beyond loopback needs credentials: one admin token in VORONOID_TOKEN, or --tokens.
    """
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # gRPC's core would log each failed handshake, and not as JSON
    from voronoid import InvalidInput
    from voronoid_service import logs, server
    from voronoid_service.access import Role
    from voronoid_service.addresses import Address, StartError, parse_address
    from voronoid_service.cluster.worker import WorkerOptions
    from voronoid_service.limits import MIB, Limits
    from voronoid_service.memory import capacity
    from voronoid_service.security import Security
    from voronoid_service.store.snapshots import Retention

    def announce(grpc_address: Address, http_address: Address) -> None:
        page = f"{'https' if tls_cert else 'http'}://{http_address}/"
        typer.echo(f"Serving gRPC on {grpc_address} and metrics on {page}metrics (the page is at {page})")

    places = {"--no-store": no_store, "--data-dir": data_dir, "--store": store is not None}
    if len(given := [flag for flag, value in places.items() if value]) > 1:
        fail(f"{' and '.join(given)} contradict each other")
    client_role = Role[tls_client_role] if tls_client_role else None
    memory = max_memory * MIB if max_memory else capacity() * 7 // 10

    def options() -> server.Options:
        return server.Options(
            listen=parse_address(listen),
            http=parse_address(http),
            store=store if no_store or store is not None else _data_folder(data_dir),
            retention=Retention(snapshot_every, snapshots_kept),
            limits=Limits(max_streams, max_models, max_queued * MIB if max_queued else memory // 8, memory),
            grace=grace,
            security=Security(tokens, tls_cert, tls_key, tls_client_ca, client_role, tls_worker_ca),
            worker=WorkerOptions(worker, advertise, lease, tls_worker_name) if worker else None,
        )

    if context.obj:  # `voronoid cluster` takes the same flags, and runs the server itself
        context.obj(options)
        return
    logs.log_to(sys.stderr)
    try:
        server.serve(options(), announce)
    except (StartError, InvalidInput) as error:
        fail(error)


def backup(file: Annotated[Path, typer.Argument(help="A new file.")], data_dir: DataDir = None) -> None:
    """Copy every stored model and snapshot, as they are at one moment. A server may be running."""
    from voronoid_service.store.backup import back_up

    _copy(back_up, _data_folder(data_dir), file)


def restore(file: Annotated[Path, typer.Argument(help="A backup.")], data_dir: DataDir = None) -> None:
    """Make a backup the store of a data folder that has none."""
    from voronoid_service.store.backup import restore

    _copy(restore, file, _data_folder(data_dir))


def migrate(
    store: Annotated[str, typer.Option(metavar="URL", help="A PostgreSQL database that holds no models.")],
    data_dir: DataDir = None,
) -> None:
    """Copy a data folder's models and snapshots into PostgreSQL, all or none. Stop its server first."""
    from voronoid_service.store.backup import migrate

    _copy(lambda source, _: migrate(source, store), _data_folder(data_dir), "PostgreSQL")


def _data_folder(given: Path | None) -> Path:
    from voronoid_service.store.folder import default_folder

    return given or default_folder()


def _copy[T](copy: Callable[[Path, T], tuple[list[str], list[str]]], source: Path, target: T) -> None:
    with clean_exits():
        models, damaged = copy(source, target)
    typer.echo(f"Copied {len(models)} model(s) from {source} to {target}.", err=True)
    if damaged:
        fail(f"these are damaged, and were copied as they are: {', '.join(damaged)}")
