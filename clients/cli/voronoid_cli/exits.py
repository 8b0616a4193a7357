"""How a command ends when it cannot go on."""

from typing import NoReturn

import typer


def fail(message: object) -> NoReturn:
    typer.echo(f"voronoid: {message}", err=True)
    raise typer.Exit(1)
