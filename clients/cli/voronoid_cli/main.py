"""The commands and their flags. Each imports what it needs when it runs, so that --help is quick."""

import importlib.util
from typing import Annotated

import typer

from voronoid_cli import serving
from voronoid_cli.commands import classify, convert, evaluate, inspect, plot, train
from voronoid_cli.exits import fail
from voronoid_cli.flags import as_command

app = typer.Typer(
    help="Streaming classification with Kohonen and LVQ models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for on_files in (train.train, classify.classify, evaluate.evaluate, inspect.inspect, convert.convert, plot.plot):
    app.command()(as_command(on_files))
for command in (serving.serve, serving.backup, serving.restore):
    app.command()(command)


@app.command()
def demo(
    live: Annotated[bool, typer.Option("--live", help="Keep feeding a simulated pump, for the page.")] = False,
    server: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="With --live: feed this server, not a temporary one.")
    ] = None,
    rate: Annotated[int | None, typer.Option(min=1, help="With --live: vectors a second. By default, 200.")] = None,
) -> None:
    """Stream handwritten digits through a temporary server, with one digit held back until midway."""
    if live:
        from voronoid_cli.live_demo import run_live_demo

        return run_live_demo(server, rate or 200)
    if server or rate:
        fail("--server and --rate need --live")
    if importlib.util.find_spec("sklearn") is None:
        fail("the demo takes its data from scikit-learn; run: pip install scikit-learn")
    from voronoid_cli.demo import run_demo

    run_demo()
