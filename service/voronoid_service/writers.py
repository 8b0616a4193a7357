"""The number of the last batch that a model took from each writer."""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_intdigest

MOST_WRITERS = 16_384

_SEQUENCE, _REVISION = 2, 3  # after the two halves of the digest of the writer's name


def _key(writer: str) -> tuple[int, int]:
    return divmod(xxh3_128_intdigest(writer.encode()), 2**64)


class Writers:
    """Past the limit, the writer that has been silent for longest is forgotten."""

    def __init__(self, table: NDArray[np.uint64] | None = None) -> None:
        self._table = np.zeros((0, 4), np.uint64) if table is None else table.copy()
        self._places = {(high, low): place for place, (high, low, *_) in enumerate(self._table.tolist())}

    @property
    def table(self) -> NDArray[np.uint64]:
        return self._table[: len(self._places)]

    def has_sent(self, writer: str, sequence: int) -> bool:
        place = self._places.get(_key(writer))
        return place is not None and sequence <= int(self._table[place, _SEQUENCE])

    def note(self, writer: str, sequence: int, revision: int) -> None:
        key = _key(writer)
        if key not in self._places:
            self._places[key] = self._vacate()
        self._table[self._places[key]] = (*key, sequence, revision)

    def _vacate(self) -> int:
        if len(self._places) >= MOST_WRITERS:
            high, low, *_ = self._table[self.table[:, _REVISION].argmin()].tolist()
            return self._places.pop((high, low))
        if len(self._places) == len(self._table):
            self._table = np.resize(self._table, (2 * len(self._table) + 1, 4))
        return len(self._places)
