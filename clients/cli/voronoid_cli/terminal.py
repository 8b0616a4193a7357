"""Words for the person at the terminal. They go to standard error, so that standard output holds only data."""

import sys
import unicodedata
from collections.abc import Sequence

import typer

_DIRECTION_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
_MOST_LISTED = 8


def _is_control(character: str) -> bool:
    breaks_or_commands = unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
    return breaks_or_commands or unicodedata.bidirectional(character) in _DIRECTION_CONTROLS


def visible(text: object) -> str:
    """Spell out every character that a terminal would obey instead of showing."""
    return "".join(ascii(character)[1:-1] if _is_control(character) else character for character in str(text))


def say(message: object) -> None:
    typer.echo(visible(message), err=True)


def ask(question: str) -> bool:
    """Not `typer.confirm`, which writes to standard output and takes Ctrl-C for a no."""
    typer.echo(f"{visible(question)} [y/N] ", nl=False, err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """A long list loses its middle."""
    if len(names) > _MOST_LISTED:
        names = [*names[: _MOST_LISTED - 2], "...", names[-1]]
    return ", ".join(names)
