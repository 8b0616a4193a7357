"""The .dat and .cod files of SOM_PAK and LVQ_PAK: a header, then a vector and its labels on each line."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from voronoid.errors import quoted
from voronoid.limits import MAX_DIM
from voronoid_cli.files.notation import Notation
from voronoid_cli.files.source import Lines, Source
from voronoid_cli.files.table import LABEL, Block, Column, Holds, Job, Table, numbered_columns, text_columns
from voronoid_cli.terminal import counted, say

TOPOLOGIES = {"hexa": "hexagonal", "rect": "rectangular"}
QUALIFIERS = ("weight=", "fixed=")
MISSING_COMPONENT = "x"

_words = re.compile(r"[^ \t]+").findall
_HEADER = re.compile(
    r"(?P<dim>[0-9]{1,9})"
    r"(?: (?P<plain>lvq|data)(?: .*)?"
    r"| (?P<map>hexa|rect) (?P<x>[0-9]{1,9}) (?P<y>[0-9]{1,9}) (?P<reach>bubble|gaussian))?"
    r"(?: #.*)?"
)


class Header(NamedTuple):
    dim: int
    topology: str | None
    grid: tuple[int, int] | None
    """Rows and columns."""
    neighbourhood: str | None


class PakTable(Table):
    named = False
    only_vectors = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._pieces = source.lines()
        self._said: set[str] = set()
        self.comments: list[tuple[int, str]] = []
        """Those above the header, with their lines."""
        self.header, self._rest = self._read_header()
        self.columns = [*numbered_columns(self.header.dim), Column(LABEL, Holds.TEXT)]

    def _read_header(self) -> tuple[Header, Lines]:
        for lines in self._pieces:
            for line, text in lines.numbered():
                if text.startswith("#"):
                    self.comments += [(line, text)] if len(self.comments) < 2 * MAX_DIM else []
                elif _words(text):
                    return self._header(line, text), lines.after(line - lines.first + 1)
        raise self.source.fault("it is empty")

    def _header(self, line: int, text: str) -> Header:
        if not (found := _HEADER.fullmatch(" ".join(_words(text.lower())))):
            expected = "a SOM_PAK or LVQ_PAK header such as '20', '20 lvq' or '5 hexa 12 8 bubble'"
            raise self.source.fault(f"{quoted(text)} is not {expected}; for a plain table, give --format csv", line)
        if not 1 <= (dim := int(found["dim"])) <= MAX_DIM:
            raise self.source.fault(f"the dimension must be from 1 to {MAX_DIM:,}, not {dim:,}", line)
        grid = (int(found["y"]), int(found["x"])) if found["map"] else None
        return Header(dim, found["map"] or found["plain"], grid, found["reach"])

    def jobs(self, numbers: Sequence[int], texts: Sequence[int], notation: Notation) -> Iterator[Job]:
        for lines in itertools.chain([self._rest], self._pieces):
            yield functools.partial(self._block, lines, sorted({*numbers, *texts}))

    def _block(self, lines: Lines, wanted: Sequence[int]) -> Block:
        rows = {line: self._row(line, text) for line, text in lines.numbered() if text.strip(" \t") and text[0] != "#"}
        return Block(text_columns(list(rows.values()), wanted), list(rows))

    def _row(self, line: int, text: str) -> list[str | None]:
        words, dim = _words(text), self.header.dim
        if len(words) < dim:
            raise self.source.fault(f"this row has {counted(len(words), 'value')}, but the header says {dim}", line)
        labels = [word for word in words[dim:] if not word.startswith(QUALIFIERS)]
        if len(labels) < len(words) - dim:
            self._say_once(line, "weight= and fixed= have no effect")
        if len(labels) > 1:
            self._say_once(line, "where a row has several labels, only the first is taken")
        return [*(None if word == MISSING_COMPONENT else word for word in words[:dim]), labels[0] if labels else None]

    def _say_once(self, line: int, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(f"{self.source.name}, line {line}: {message}")
