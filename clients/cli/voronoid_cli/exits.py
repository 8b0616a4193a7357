"""How a command ends when it cannot go on."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from voronoid_cli.terminal import say

WRONG_USE, NO_ANSWER, NOT_ALL_TAKEN = 2, 3, 4
_KILLED = 128  # a shell adds the number of the signal
_SIGPIPE = 13


def fail(message: object, code: int = 1) -> NoReturn:
    say(f"voronoid: {message}")
    raise typer.Exit(code)


@contextmanager
def clean_exits() -> Iterator[None]:
    """End with one line for bad input, and quietly for a closed pipe or SIGTERM. Typer does the same for Ctrl-C."""
    from voronoid import InvalidInput

    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_KILLED + number))  # so that drafts are removed
    try:
        yield
        sys.stdout.flush()
    except InvalidInput as error:
        fail(error)
    except BrokenPipeError:
        _drop_unwritten_output()
        raise typer.Exit(_KILLED + _SIGPIPE) from None
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            _drop_unwritten_output()
        fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except MemoryError:
        fail("out of memory")
    finally:
        signal.signal(signal.SIGTERM, usual)


def _drop_unwritten_output() -> None:
    """Or Python would try again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
