"""Keeps recent replies in memory, so that a repeated batch gets the answers that it had the first time."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

_MOST_BYTES = 64 * 2**20
_OVERHEAD = 2048  # of one reply, and of its place here


class Replies:
    """For all models and threads. When it is full, the writer that has been silent for longest loses its oldest."""

    def __init__(self) -> None:
        self._by_writer: OrderedDict[Hashable, OrderedDict[int, tuple[Any, int]]] = OrderedDict()
        self._bytes = 0
        self._guard = threading.Lock()

    def find(self, writer: Hashable, sequence: int) -> Any:
        with self._guard:
            kept = self._by_writer.get(writer)
            return kept[sequence][0] if kept and sequence in kept else None

    def keep(self, writer: Hashable, sequence: int, reply: Any, size: int, acknowledged: int) -> None:
        """The writer has its replies up to `acknowledged`. Any from `sequence` on were to batches that were undone."""
        with self._guard:
            kept = self._by_writer.setdefault(writer, OrderedDict())
            self._by_writer.move_to_end(writer)
            while kept and next(iter(kept)) <= acknowledged:
                self._bytes -= kept.popitem(last=False)[1][1]
            while kept and next(reversed(kept)) >= sequence:
                self._bytes -= kept.popitem()[1][1]
            kept[sequence] = reply, size + _OVERHEAD
            self._bytes += size + _OVERHEAD
            while self._bytes > _MOST_BYTES:
                stalest, kept = next(iter(self._by_writer.items()))
                self._bytes -= kept.popitem(last=False)[1][1]
                if not kept:
                    del self._by_writer[stalest]
