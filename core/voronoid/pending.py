"""The rows that may yet get a label, or a correction, under the ids that the caller gave them."""

import itertools
import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Floats, Records
from voronoid.kernels.ticket import TICKET
from voronoid.settings import Settings

STAMPED_ROWS = 64

_IDS_PER_ROW = 2  # ids outlast their rows, so that an expired one can be told from an unknown one
_INDEXED_AT_ONCE = 10_000  # other threads get the GIL in between


def _unused_zeros(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """They cost no time or memory until written, as most rings never are. `np.zeros` may clear up to 32 MiB first."""
    return np.frombuffer(mmap.mmap(-1, count * dtype.itemsize + 1, access=mmap.ACCESS_COPY), dtype, count)


class Pending:
    """A ring of the latest rows. Each has a serial number, counted from 0, and lies at that modulo `capacity`.

    Its id lies in a longer ring. Both are too large to search for changes, so each stretch of them is stamped.
    """

    def __init__(self, settings: Settings) -> None:
        self.capacity = min(settings.max_pending, settings.max_pending_bytes // (4 * settings.dim + TICKET.itemsize))
        self.id_capacity = _IDS_PER_ROW * self.capacity
        self.vectors = _unused_zeros(self.capacity * settings.dim, np.dtype(np.float32)).reshape(-1, settings.dim)
        self.tickets = _unused_zeros(self.capacity, TICKET)
        self.issued = np.zeros(1, np.int64)
        self.ids: list[str] = []
        self.stamp = 0
        self.row_stamps = np.zeros(-(-self.capacity // STAMPED_ROWS), np.int64)
        self.id_stamps = np.zeros(-(-self.id_capacity // STAMPED_ROWS), np.int64)
        self._serials: dict[str, int] = {}
        self._indexed = 0

    def __len__(self) -> int:
        return min(int(self.issued[0]), self.capacity)

    def room(self) -> int:
        """How many rows `hold` can take in one piece."""
        return self.capacity - int(self.issued[0]) % self.capacity

    def hold(self, x: Floats, tickets: Records, ids: list[str]) -> None:
        row, place, count = self.capacity - self.room(), int(self.issued[0]) % self.id_capacity, len(x)
        self.vectors[row : row + count], self.tickets[row : row + count] = x, tickets
        self.ids[place : place + count] = ids
        self.issued += count
        self.stamp += 1
        for stamps, start in ((self.row_stamps, row), (self.id_stamps, place)):
            stamps[start // STAMPED_ROWS : -(-(start + count) // STAMPED_ROWS)] = self.stamp

    def update(self, places: list[int], tickets: Records) -> None:
        self.stamp += 1
        self.tickets[places] = tickets
        self.row_stamps[np.floor_divide(places, STAMPED_ROWS)] = self.stamp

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
        serial = max(self._indexed, issued - len(self.ids))
        while serial < issued:
            place = serial % self.id_capacity
            ids = self.ids[place : place + min(issued - serial, _INDEXED_AT_ONCE)]
            self._serials.update(zip(ids, itertools.count(serial)))
            serial += len(ids)
        self._indexed = issued
