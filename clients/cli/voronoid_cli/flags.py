"""Flags that several commands share. A group of them is a dataclass, which a command takes as one parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from voronoid_cli.exits import clean_exits

DataFile = Annotated[Path, Argument(metavar="FILE", help="Rows of data, or - for standard input.")]
ModelFile = Annotated[Path, Option("--model", "-m", metavar="MODEL", help="A .npz or .cod file.")]
ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A .npz or .cod file.")]
Carry = Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy this column to the output. May be repeated.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
JsonLines = Annotated[bool, Option("--json", help="Write JSON Lines, not CSV.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Not to standard output.")]
Skip = Annotated[int, Option(min=0, metavar="ROWS", help="Pass over this many rows, to go on after a stop.")]


@dataclass(frozen=True)
class ColumnFlags:
    """Which columns are what. A column is given by its name, or else by its number, from 1."""

    label_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of labels. By default, one named 'label'.")
    ] = None
    feature: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Take only these as features, in this order. May be repeated.")
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave this column out. May be repeated.")] = None


@dataclass(frozen=True)
class FormatFlags:
    """How a file is written, where it does not show that itself."""

    format: Annotated[
        Literal["csv", "tsv", "jsonl", "parquet", "npy", "dat"] | None,
        Option(help="By default, from the end of the file's name, or else csv."),
    ] = None
    encoding: Annotated[str, Option(metavar="NAME", help="Such as utf-16 or cp1252.")] = "utf-8"
    delimiter: Annotated[str | None, Option(metavar="CHARACTER", help="Between cells. Write 'tab' for a tab.")] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None
    thousands: Annotated[Literal[",", ".", "'", "space"] | None, Option(help="The mark between thousands.")] = None
    header_line: Annotated[
        int | None, Option(min=1, metavar="N", help="The line of column names. Those above it are skipped.")
    ] = None
    no_header: Annotated[bool, Option("--no-header", help="The columns have no names.")] = False
    labels: Annotated[Path | None, Option(metavar="FILE", help="A .npy of labels, for a .npy of rows.")] = None


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each group into its flags for Typer, and run the function under `clean_exits`."""
    parameters = inspect.signature(function).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(function)
    def command(**given: Any) -> None:
        gathered = {name: group(**{flag: given.pop(flag) for flag in members[name]}) for name, group in groups.items()}
        with clean_exits():
            function(**given, **gathered)

    spread = [
        flag.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for flag in (members[name].values() if name in groups else [parameter])
    ]
    vars(command)["__signature__"] = inspect.Signature(spread)
    command.__annotations__ = {flag.name: flag.annotation for flag in spread}
    return command
