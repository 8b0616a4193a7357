"""The commands and their flags. Each imports what it needs when it runs, so that --help is quick."""

import importlib.util
import logging
from typing import Annotated, NoReturn

import typer

app = typer.Typer(
    help="Streaming classification with Kohonen and LVQ models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _fail(message: object) -> NoReturn:
    typer.echo(f"voronoid: {message}", err=True)
    raise typer.Exit(1)


@app.command()
def serve(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Loopback address for gRPC. Port 0 takes a free one.")
    ] = "127.0.0.1:50051",
    http: Annotated[str, typer.Option(metavar="HOST:PORT", help="Loopback address for /metrics.")] = "127.0.0.1:9464",
    max_streams: Annotated[int, typer.Option(min=1, help="Open streams beyond this many are refused.")] = 2048,
    grace: Annotated[float, typer.Option(min=0, help="Seconds that calls get to finish at a stop.")] = 10,
) -> None:
    """Serve models over gRPC, and their metrics over HTTP.

    Models are held in memory: download any that should outlast the server.
    """
    from voronoid_service import server
    from voronoid_service.addresses import Address, StartError, parse_loopback

    def announce(grpc_address: Address, http_address: Address) -> None:
        typer.echo(f"Serving gRPC on {grpc_address} and metrics on http://{http_address}/metrics")

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        server.serve(parse_loopback(listen), parse_loopback(http), max_streams, grace, announce)
    except StartError as error:
        _fail(error)


@app.command()
def demo() -> None:
    """Stream handwritten digits through a temporary server, with one digit held back until midway."""
    if importlib.util.find_spec("sklearn") is None:
        _fail("the demo takes its data from scikit-learn; run: pip install scikit-learn")
    from voronoid_cli.demo import run_demo

    run_demo()
