"""CSV and TSV. Python's csv module has the last word; Arrow, which is far faster, reads the pieces that are regular."""

import csv
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from voronoid.errors import quoted
from voronoid_cli.files.csv_layout import (
    MOST_TITLE_LINES,
    Layout,
    filled_width,
    find_layout,
    is_blank,
    records,
    usual_width,
)
from voronoid_cli.files.names import tidy_name
from voronoid_cli.files.notation import MISSING, Notation, may_be_value
from voronoid_cli.files.source import LONGEST_ROW, Lines, Source
from voronoid_cli.files.table import Block, Column, Holds, Job, Table, text_columns
from voronoid_cli.flags import FormatFlags
from voronoid_cli.terminal import counted, listed, say

_JSON_OBJECT = re.compile(rb'\s*\{\s*"')


class CsvTable(Table):
    delimiter: str

    def __init__(self, source: Source, flags: FormatFlags, names: Sequence[str], least_width: int) -> None:
        """The header should have `names`, and a row at least `least_width` numbers."""
        super().__init__(source)
        self._pieces = source.lines()
        head, layout = self._read_head(flags, names, least_width)
        header, rows = layout.header, layout.rows
        if not header and not rows:
            raise source.fault("it is empty" if not flags.header_line else f"line {flags.header_line} has no header")
        if layout.titles:
            titles = [quoted(" ".join(filter(None, title.cells))) for title in layout.titles]
            say(f"{source.name}: skipped {counted(len(titles), 'line')} above the table: {listed(titles)}")
        if not header:
            say(f"{source.name}: no header, so line {rows[0].first} is the first row")

        self.delimiter, self.named = layout.delimiter, header is not None
        self._rest = head.after(header.last if header else rows[0].first - 1)
        top = header.cells if header else [str(at + 1) for at in range(usual_width(rows))]
        # A delimiter at the end of every line makes no column.
        filled = [filled_width(row.cells) for row in ([header, *rows] if header else rows)]
        width = min(len(top), max(filled))
        self._cells_a_line = max(width, usual_width(rows))
        rows = [row for row in rows if filled_width(row.cells) <= width <= len(row.cells)] or rows
        self.sample_places = [row.first for row in rows]
        samples = ([row.cells[at] if at < len(row.cells) else "" for row in rows] for at in range(width))
        self.columns = [Column(tidy_name(top[at]), Holds.of(cells), cells) for at, cells in enumerate(samples)]

    def _read_head(self, flags: FormatFlags, names: Sequence[str], least_width: int) -> tuple[Lines, Layout]:
        """From a slow pipe, no more than it takes to see one row of numbers."""
        head, layout = Lines(b"", 1, 0), Layout(",", [], None, [])
        for piece in self._pieces:
            head = Lines(head.data + piece.data, 1, head.length + piece.length)
            if not flags.format and _JSON_OBJECT.match(head.data):
                raise self.source.fault("this looks like JSON; give --format jsonl, or --format csv if it is not")
            layout = find_layout(self.source, head, flags, names, has_numbers=least_width > 0)
            begun = any(sum(map(may_be_value, row.cells)) >= least_width for row in layout.rows)
            if begun or head.length > MOST_TITLE_LINES + (flags.header_line or 0) or len(head.data) > LONGEST_ROW:
                break
        return head, layout

    def jobs(self, numbers: Sequence[int], texts: Sequence[int], notation: Notation) -> Iterator[Job]:
        typed = [] if notation.thousands or self.delimiter == " " else sorted({*numbers} - {*texts})
        quick = _Arrow(self.delimiter, len(self.columns), self._cells_a_line, typed, texts, notation)

        def parse(lines: Lines, regular: bool) -> Block:
            block = (regular and typed and quick.parse(lines)) or self._parse(lines, sorted({*numbers, *texts}))
            block.columns.update({at: pc.utf8_trim_whitespace(block.columns[at]) for at in texts})
            return block

        held = Lines(b"", 0, 0)
        for lines in itertools.chain([self._rest], self._pieces):
            if held.length:
                lines = Lines(held.data + lines.data, held.first, held.length + lines.length)
            regular = _has_regular_quotes(lines.data, self.delimiter)
            held = Lines(b"", 0, 0) if regular else self._unfinished_row(lines)
            if held.length:
                lines = Lines(lines.data[: -len(held.data)], lines.first, lines.length - held.length)
            if lines.length:
                yield functools.partial(parse, lines, regular)
            if len(held.data) > LONGEST_ROW:
                break
        if held.length:
            raise self.source.fault("a quote opens in this row, and does not close", held.first)

    def _unfinished_row(self, lines: Lines) -> Lines:
        """The last lines, if they end inside a quoted cell. A blank line after them would be swallowed by it."""
        texts = [*(f"{text}\n" for _, text in lines.numbered()), "\n"]
        return lines.after(max(row.first for row in records(texts, 0, self.delimiter, strict=False)))

    def _parse(self, lines: Lines, wanted: Sequence[int]) -> Block:
        rows, places, width, line = [], [], len(self.columns), lines.first
        try:
            for row in records((f"{text}\n" for _, text in lines.numbered()), line, self.delimiter, strict=True):
                line = row.last + 1
                if is_blank(row.cells):
                    continue
                if not filled_width(row.cells) <= width <= len(row.cells):
                    sizes = f"this row has {counted(len(row.cells), 'cell')}, but the table has {width} columns"
                    raise self.source.fault(sizes, row.first)
                rows.append(row.cells)
                places.append(row.first)
        except csv.Error:
            raise self.source.fault("a quoted cell in this row goes on after its closing quote", line) from None
        return Block(text_columns(rows, wanted), places)


def _has_regular_quotes(data: bytes, delimiter: str) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled inside one, and the last is closed."""
    if b'"' not in data:
        return True
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    neighbours = np.concatenate([text[quotes[::2] - 1], text[quotes[1::2] + 1]])  # text[-1] is a line feed
    return len(quotes) % 2 == 0 and not neighbours.tobytes().translate(None, f'{delimiter}"\n'.encode())


class _Arrow:
    def __init__(
        self, delimiter: str, width: int, cells: int, numbers: Sequence[int], texts: Sequence[int], notation: Notation
    ) -> None:
        self._numbers, self._cells = numbers, cells
        self._types = dict.fromkeys(numbers, pa.float64()) | dict.fromkeys(texts, pa.string())
        self._types |= dict.fromkeys(range(width, cells), pa.string())
        self._spare = range(width, cells)
        self._parsing = pyarrow.csv.ParseOptions(delimiter=delimiter)
        self._converting = pyarrow.csv.ConvertOptions(
            column_types={str(at): kind for at, kind in self._types.items()},
            include_columns=list(map(str, self._types)),
            null_values=sorted(MISSING),
            decimal_point=notation.decimal,
        )

    def parse(self, lines: Lines) -> Block | None:
        """None unless each line is one good row."""
        names = list(map(str, range(self._cells)))
        reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(lines.data) + 1)
        try:
            table = pyarrow.csv.read_csv(pa.py_buffer(lines.data), reading, self._parsing, self._converting)
        except pa.ArrowInvalid:
            return None
        if table.num_rows != lines.length:
            return None
        columns: dict[int, Any] = dict(zip(self._types, table.combine_chunks().to_batches()[0].columns, strict=True))
        if any(pc.max(pc.binary_length(columns[at])).as_py() for at in self._spare):
            return None
        numbers = [columns[at] for at in self._numbers]
        may_have_blank_rows = all(column.null_count for column in numbers)
        if may_have_blank_rows and functools.reduce(pc.and_, map(pc.is_null, numbers)).true_count:
            return None
        return Block(columns, range(lines.first, lines.first + lines.length))
