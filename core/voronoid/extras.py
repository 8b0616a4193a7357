"""Says which extra to install when an optional library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{error}; install it with: pip install 'voronoid[{extra}]'"
        if extra == "ray":
            message += " (on Python 3.14: Ray has no build for 3.15)"
        raise ModuleNotFoundError(message, name=error.name) from error
