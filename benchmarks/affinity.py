"""Gives each side of a race the same cores. Only Linux offers affinity; elsewhere only thread pools are limited."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from threadpoolctl import threadpool_limits

_CAN_PIN = hasattr(os, "sched_setaffinity")
_ALL = sorted(os.sched_getaffinity(0) if _CAN_PIN else range(os.cpu_count()))
ONE_CORE, TWO_CORES = _ALL[-1:], _ALL[-2:]
CALLER_CORE = _ALL[:1]  # for the client of a server on ONE_CORE


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if _CAN_PIN else 1


def _pin_threads(cores: list[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with suppress(ProcessLookupError):  # it has just ended
            os.sched_setaffinity(int(thread), cores)


@contextmanager
def on_cores(cores: list[int]) -> Iterator[None]:
    """Holds this process and its thread pools to some cores. Processes that start in the block stay there for good."""
    with threadpool_limits(len(cores)):
        if not _CAN_PIN:
            yield
            return
        before = list(os.sched_getaffinity(0))
        _pin_threads(cores)
        try:
            yield
        finally:
            _pin_threads(before)


def children_on_one_core():
    return on_cores(ONE_CORE)
