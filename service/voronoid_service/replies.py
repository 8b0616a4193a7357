"""Keeps recent replies in memory, so that a repeated batch gets the answers that it had the first time."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

from google.protobuf.message import Message

_MOST_BYTES = 64 * 2**20
_OVERHEAD = 1024  # of a reply's place here, with a writer of its own

_Kept = OrderedDict[int, tuple[type[Message], bytes]]  # by sequence


class Replies:
    """For all models and threads. When it is full, the writer that has been silent for longest loses its oldest."""

    def __init__(self) -> None:
        self._by_writer: OrderedDict[Hashable, _Kept] = OrderedDict()
        self._bytes = 0
        self._guard = threading.Lock()

    def fill(self, writer: Hashable, sequence: int, reply: Message) -> bool:
        """Return whether the first reply was at hand."""
        with self._guard:
            kept = self._by_writer.get(writer)
            if not (kept and sequence in kept and kept[sequence][0] is type(reply)):
                return False
            reply.MergeFromString(kept[sequence][1])
            return True

    def keep(self, writer: Hashable, sequence: int, reply: Message, acknowledged: int) -> None:
        """The writer has its replies up to `acknowledged`. Any from `sequence` on were to batches that were undone."""
        data = reply.SerializeToString()  # the message itself would keep all others of its stream's message alive
        with self._guard:
            kept = self._by_writer.setdefault(writer, OrderedDict())
            self._by_writer.move_to_end(writer)
            while kept and next(iter(kept)) <= acknowledged:
                self._drop(kept, last=False)
            while kept and next(reversed(kept)) >= sequence:
                self._drop(kept, last=True)
            kept[sequence] = type(reply), data
            self._bytes += len(data) + _OVERHEAD
            while self._bytes > _MOST_BYTES:
                stalest, kept = next(iter(self._by_writer.items()))
                self._drop(kept, last=False)
                if not kept:
                    del self._by_writer[stalest]

    def _drop(self, kept: _Kept, last: bool) -> None:
        _, (_, data) = kept.popitem(last)
        self._bytes -= len(data) + _OVERHEAD
