"""Holds a server to one core."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def children_on_one_core() -> Iterator[None]:
    """Processes that start in this block stay on one core, with all their threads. Only Linux offers this."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
