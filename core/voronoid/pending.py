"""The rows that may yet get a label, or a correction, under the ids that the caller gave them."""

import itertools
from collections import deque

import numpy as np

from voronoid.kernels.arrays import Floats, Records
from voronoid.kernels.ticket import TICKET
from voronoid.settings import Settings

_IDS_PER_ROW = 2  # ids outlast their rows, so that an expired one can be told from an unknown one
_INDEXED_AT_ONCE = 10_000  # other threads get the GIL in between


class Pending:
    """A ring of the latest rows. Each has a serial number, counted from 0, and lies at that modulo `capacity`."""

    def __init__(self, settings: Settings) -> None:
        self.capacity = min(settings.max_pending, settings.max_pending_bytes // (4 * settings.dim + TICKET.itemsize))
        self.vectors = np.zeros((self.capacity, settings.dim), np.float32)
        self.tickets = np.zeros(self.capacity, TICKET)
        self.issued = np.zeros(1, np.int64)
        self.ids: deque[str] = deque(maxlen=_IDS_PER_ROW * self.capacity)
        self._serials: dict[str, int] = {}
        self._indexed = 0

    def __len__(self) -> int:
        return min(int(self.issued[0]), self.capacity)

    def room(self) -> int:
        """How many rows `hold` can take in one piece."""
        return self.capacity - int(self.issued[0]) % self.capacity

    def hold(self, x: Floats, tickets: Records, ids: list[str]) -> None:
        start = self.capacity - self.room()
        self.vectors[start : start + len(x)], self.tickets[start : start + len(x)] = x, tickets
        self.ids.extend(ids)
        self.issued += len(x)

    def find(self, ids: list[str]) -> list[int | str]:
        """The place of each id's latest row, or else "expired" or "unknown"."""
        self._update_index()
        issued = int(self.issued[0])
        oldest_row, oldest_id = issued - len(self), issued - len(self.ids)
        serials = (self._serials.get(row_id, -1) for row_id in ids)
        return [s % self.capacity if s >= oldest_row else "expired" if s >= oldest_id else "unknown" for s in serials]

    def _update_index(self) -> None:
        """Only `find` needs the index, so a stream whose labels never come late does not pay for it."""
        issued = int(self.issued[0])
        if len(self._serials) + issued - self._indexed > 2 * len(self.ids):
            self._serials, self._indexed = {}, 0
        new = min(issued - self._indexed, len(self.ids))
        latest = list(itertools.islice(reversed(self.ids), new))
        pairs = zip(reversed(latest), itertools.count(issued - new))
        for _ in range(0, new, _INDEXED_AT_ONCE):
            self._serials.update(itertools.islice(pairs, _INDEXED_AT_ONCE))
        self._indexed = issued
