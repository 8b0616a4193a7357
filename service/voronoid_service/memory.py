"""Holds the server to --max-memory, by what is really resident plus what a call is about to add."""

import ctypes
import gc
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from voronoid_proto.errors import LimitReached
from voronoid_service.limits import MIB, in_mib

log = logging.getLogger(__name__)

_SMALL_READ = MIB
_READING_SECONDS = 0.05
_NO_CLAIM = nullcontext()

# Only glibc has these, and needs them.
_trim, _mallopt = (getattr(ctypes.CDLL(None), name, lambda *_: 0) for name in ("malloc_trim", "mallopt"))
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_allocator() -> None:
    """Reuse the memory of messages, and map the large arrays of models, which then cost nothing until written.

    By itself glibc would first fault each message in afresh, and later fill arrays of up to 32 MiB with zeros.
    """
    _mallopt(_M_MMAP_THRESHOLD, 4 * MIB)
    _mallopt(_M_TRIM_THRESHOLD, 32 * MIB)


def capacity(groups: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")) -> int:
    """The machine's memory, or the lowest limit of this process's cgroup and those above it."""
    sizes = [psutil.virtual_memory().total]
    files = {"": (root, "memory.max"), "memory": (root / "memory", "memory.limit_in_bytes")}  # versions 2 and 1
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in files:
            (mount, name), group = files[controller], Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # a container sees only its own group, and "max" is no limit
                    sizes.append(int((mount / folder / name).read_text()))
    return min(sizes)


class Memory:
    """Models may grow up to the limit. Reads and transfers may use a tenth more, so they go on when growth cannot.

    Safe to use from any thread.
    """

    def __init__(self, limit: float = math.inf, resident: Callable[[], int] | None = None) -> None:
        process = psutil.Process()
        self.limit = limit
        self.resident = resident or (lambda: process.memory_info().rss)
        self._spare = limit / 10
        self._guard = threading.RLock()  # a collection within it may end an abandoned claim
        self._used = 0  # the last reading, and all that has been claimed since or was claimed then
        self._claimed = 0
        self._lent = 0
        self._next_reading = self._next_trim = 0.0
        self._has_garbage = False

    def note_discard(self) -> None:
        """A model is gone, but the traceback of any call that it refused may still hold it in a cycle."""
        self._has_garbage = True

    def warn_if_full(self) -> None:
        if (used := self.resident()) > self.limit:
            sizes = {"used": in_mib(used), "limit": in_mib(self.limit)}
            log.warning("the server starts above --max-memory, so no model can grow", extra=sizes)

    def claim(self, what: str, *, kept: int = 0, passing: int = 0) -> AbstractContextManager[None]:
        """Around a step that adds `kept` bytes to the models, and needs `passing` bytes until it ends."""
        return self._claim(what, kept + passing, kept > 0) if kept or passing > _SMALL_READ else _NO_CLAIM

    @contextmanager
    def _claim(self, what: str, size: int, grows: bool) -> Iterator[None]:
        with self._guard:
            self._check(what, size, self.limit + (min(self._lent, self._spare) if grows else self._spare))
            self._used += size
            self._claimed += size
        try:
            yield
        finally:
            with self._guard:
                self._claimed -= size

    @contextmanager
    def transfer(self, what: str) -> Iterator[Callable[[int], None]]:
        """For a copy that lives as long as its caller takes. Tell the function each size that it is about to reach.

        Together these stay within the spare tenth, unless there is only one, so stalled callers cannot starve models.
        """
        held, ended = 0, False

        def grow_to(size: int) -> None:
            nonlocal held
            with self._guard:
                if ended or size <= max(held, _SMALL_READ):  # a job can outlast its call
                    return
                if self._lent > held and self._lent - held + size > self._spare:
                    raise LimitReached(
                        f"{what} needs {in_mib(size)}, and other transfers hold {in_mib(self._lent - held)}; "
                        f"their limit is {in_mib(self._spare)}, a tenth of --max-memory"
                    )
                self._check(what, size - held, self.limit + self._spare)
                self._used += size - held
                self._lent, held = self._lent + size - held, size

        try:
            yield grow_to
        finally:
            with self._guard:
                self._lent, ended = self._lent - held, True

    def check_fits(self, what: str, size: int) -> None:
        """For what could never fit, whatever else was deleted."""
        if size > self.limit:
            raise LimitReached(f"{what} needs {in_mib(size)}; the limit is {in_mib(self.limit)} (--max-memory)")

    def _check(self, what: str, size: int, most: float) -> None:
        if self._used + size > most or time.monotonic() >= self._next_reading:
            self._read()
        if self._used + size > most and self._has_garbage:
            self._has_garbage, self._next_trim = False, 0.0
            gc.collect()
        if self._used + size > most and (began := time.monotonic()) >= self._next_trim:
            _trim(0)  # what was freed may still be resident
            self._next_trim = began + 10 * (time.monotonic() - began)
            self._read()
        if self._used + size > most:
            raise LimitReached(
                f"{what} needs {in_mib(size)}, and the server uses {in_mib(self._used)} "
                f"of its limit of {in_mib(self.limit)} (--max-memory)"
            )

    def _read(self) -> None:
        self._used, self._next_reading = self.resident() + self._claimed, time.monotonic() + _READING_SECONDS
