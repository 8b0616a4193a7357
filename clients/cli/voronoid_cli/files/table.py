"""What every format is read into: named columns, a sample of them, and blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import pyarrow as pa

from voronoid_cli.files.notation import MISSING, Notation, looks_numeric
from voronoid_cli.files.source import Source

SAMPLE_ROWS = 1000
SAMPLE_CELLS = 2**14
BLOCK_CELLS = 2**19
LABEL = "label"


class Holds(Enum):
    NUMBERS = auto()
    TEXT = auto()
    NOTHING = auto()

    @classmethod
    def of(cls, cells: Sequence[str]) -> Holds:
        """A stray word does not make a column text: it is refused when its turn comes."""
        present = [cell for cell in cells if cell not in MISSING]
        if not present:
            return cls.NOTHING
        return cls.NUMBERS if 2 * sum(map(looks_numeric, present)) >= len(present) else cls.TEXT


class Column(NamedTuple):
    name: str
    holds: Holds
    sample: Sequence[str] = ()
    """Its first cells, as text."""


class Block(NamedTuple):
    columns: dict[int, Any]
    """Arrow arrays, by the column's place in the table."""
    places: Sequence[int]
    """The line of each row, or its number."""


Job = Callable[[], Block]


class Table(ABC):
    columns: list[Column]
    sample_places: Sequence[int] = ()
    named = True
    """If not, columns are named by their numbers."""
    only_vectors = False
    """Whether the format has no room for row numbers and the like."""
    place = "line"
    delimiter: str | None = None

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def jobs(self, numbers: Sequence[int], texts: Sequence[int], notation: Notation) -> Iterator[Job]:
        """Each job gives the next rows of these columns, on any thread. Numbers may still be text."""

    def share_read(self) -> float:
        return self.source.share_read()


def sample_rows(width: int) -> int:
    return min(SAMPLE_ROWS, max(50, SAMPLE_CELLS // max(width, 1)))


def numbered_columns(count: int) -> list[Column]:
    return [Column(str(number), Holds.NUMBERS) for number in range(1, count + 1)]


def text_columns(rows: Sequence[Sequence[str | None]], wanted: Sequence[int]) -> dict[int, Any]:
    return {at: pa.array([row[at] for row in rows], pa.string()) for at in wanted}
