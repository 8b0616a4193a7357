"""The commands and their flags. Each imports what it needs when it runs, so that --help is quick."""

import importlib.util
from typing import Annotated

import typer

from voronoid_cli import cluster, serving
from voronoid_cli.commands import classify, classify_many, convert, evaluate, inspect, plot, train
from voronoid_cli.exits import fail
from voronoid_cli.flags import as_command
from voronoid_cli.served import candidates, feedback, models, monitoring, neurons, send, snapshots

app = typer.Typer(
    help="Streaming classification with Kohonen and LVQ models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for on_files in (train.train, classify.classify, evaluate.evaluate, inspect.inspect, convert.convert, plot.plot):
    app.command()(as_command(on_files))
app.command()(as_command(classify_many.classify_many))
for command in (serving.serve, serving.backup, serving.restore, serving.migrate):
    app.command()(command)
for on_server in (send.send, feedback.feedback, *monitoring.COMMANDS):
    app.command()(as_command(on_server))
for name, members, summary in (
    ("models", models.COMMANDS, "Create, upload, show, score and delete a server's models."),
    ("neurons", neurons.COMMANDS, "List and edit a served model's neurons."),
    ("candidates", candidates.COMMANDS, "Review the inputs that may deserve a neuron."),
    ("snapshots", snapshots.COMMANDS, "Keep copies of a served model, and roll back to one."),
):
    group = typer.Typer(help=summary, no_args_is_help=True, rich_markup_mode=None)
    for member in members:
        group.command(member.__name__.removesuffix("_"))(as_command(member))
    app.add_typer(group, name=name)
app.add_typer(cluster.app, name="cluster")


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
