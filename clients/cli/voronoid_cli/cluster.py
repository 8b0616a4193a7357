"""The commands that run workers on Ray."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from voronoid_cli.exits import fail

if TYPE_CHECKING:
    from voronoid_service.cluster.ray_workers import Configure, Workers
    from voronoid_service.server import Options

app = typer.Typer(
    help="Spread a server's models over the nodes of a Ray cluster.", no_args_is_help=True, rich_markup_mode=None
)

_WITH_SERVE_FLAGS = {"allow_extra_args": True, "ignore_unknown_options": True}
_START_SECONDS = 600  # the first start on a machine compiles the kernels
_STOP_SECONDS = 120

Ray = Annotated[
    str, typer.Option("--ray-address", metavar="HOST:PORT", help="Ray's head. By default, that of this machine's node.")
]
Name = Annotated[str, typer.Option(help="Tells these workers from others on the same Ray cluster: their namespace.")]
Store = Annotated[str, typer.Option(metavar="URL", help="The PostgreSQL database that the workers share.")]


def _parse(flags: list[str]) -> Callable[[], Options]:
    from voronoid_cli.main import app

    builders: list[Callable[[], Options]] = []
    typer.main.get_command(app).main(["serve", *flags], "voronoid", standalone_mode=False, obj=builders.append)
    return builders[0]


def _options(flags: list[str], name: str, node: str) -> Options:
    from voronoid_service.addresses import Address

    free_port = str(Address(node, 0))
    options = _parse(["--listen", free_port, "--http", free_port, *flags, "--worker", name])()
    assert options.worker is not None
    return replace(options, worker=replace(options.worker, node=node))


def _configure(store: str, context: typer.Context) -> Configure:
    flags = ["--store", store, *context.args]
    _parse(flags)  # a misspelt flag is refused here and now
    return partial(_options, flags)


@contextmanager
def _with_ray() -> Iterator[None]:
    if find_spec("ray") is None:
        fail("a cluster needs the ray extra; on Python 3.14, run: pip install 'voronoid[ray,postgres]'")
    from voronoid_service.addresses import StartError

    try:
        yield
    except StartError as error:
        fail(error)


@contextmanager
def _workers(address: str, name: str) -> Iterator[Workers]:
    with _with_ray():
        from voronoid_service.cluster.ray_workers import joined

        with joined(address, name) as workers:
            yield workers


@contextmanager
def _local_workers(cpus: int) -> Iterator[Workers]:
    with _with_ray(), ExitStack() as stack:
        from ray.exceptions import RayError

        from voronoid_cli.local_ray import local_ray
        from voronoid_service.cluster.ray_workers import Workers

        try:
            stack.enter_context(local_ray(namespace="voronoid", num_cpus=cpus))
        except (OSError, ValueError, RuntimeError, RayError) as error:
            fail(f"cannot start Ray: {error}")
        yield Workers()


def _show(workers: Workers) -> None:
    typer.echo("name\tgrpc\thttp\tnode\tpid\tstate")
    for each in workers.statuses():
        typer.echo(f"{each.name}\t{each.grpc}\t{each.http}\t{each.node[:8]}\t{each.pid or ''}\t{each.state}")


def _stop_all(workers: Workers) -> None:
    workers.stop(*workers.names(), seconds=_STOP_SECONDS)


@app.command(context_settings=_WITH_SERVE_FLAGS)
def start(
    context: typer.Context,
    store: Store,
    ray: Ray = "auto",
    name: Name = "voronoid",
    per_node: Annotated[int, typer.Option(min=1, help="Workers on each node. Each reserves a CPU.")] = 1,
    resource: Annotated[str | None, typer.Option(help="A custom Ray resource, of which each worker takes one.")] = None,
) -> None:
    """Start a worker on each node that lacks one. Run it again after adding nodes.

    Other flags are those of `voronoid serve`. By default a worker listens on free ports of its node's address.
    """
    configure = _configure(store, context)
    with _workers(ray, name) as workers:
        workers.start(configure, per_node, resource, _START_SECONDS)
        _show(workers)


@app.command("list")
def list_(ray: Ray = "auto", name: Name = "voronoid") -> None:
    """Show each worker's addresses and state."""
    with _workers(ray, name) as workers:
        _show(workers)


@app.command()
def drain(worker: Annotated[list[str], typer.Argument()], ray: Ray = "auto", name: Name = "voronoid") -> None:
    """Move these workers' models to the others, and stop them."""
    with _workers(ray, name) as workers:
        workers.stop(*worker, seconds=_STOP_SECONDS)


@app.command()
def stop(ray: Ray = "auto", name: Name = "voronoid") -> None:
    """Stop every worker. The models stay in PostgreSQL, and Ray goes on running."""
    with _workers(ray, name) as workers:
        _stop_all(workers)


@app.command(context_settings=_WITH_SERVE_FLAGS)
def local(
    context: typer.Context, store: Store, workers: Annotated[int, typer.Option(min=1, help="How many.")] = 3
) -> None:
    """Try a cluster on this machine: start Ray and some workers, until Ctrl-C.

    Other flags are those of `voronoid serve`.
    """
    configure = _configure(store, context)
    with _local_workers(workers) as started:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            started.start(configure, workers, None, _START_SECONDS)
            _show(started)
            threading.Event().wait()
        _stop_all(started)
