"""Finds the delimiter and the header in the first lines of a CSV file."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from voronoid.errors import InvalidInput, quoted
from voronoid_cli.files.names import name_key
from voronoid_cli.files.notation import looks_numeric, may_be_value
from voronoid_cli.files.source import LONGEST_ROW, Lines, Source
from voronoid_cli.files.table import LABEL, Holds, sample_rows
from voronoid_cli.flags import FormatFlags
from voronoid_cli.terminal import counted

csv.field_size_limit(2 * LONGEST_ROW)

MOST_TITLE_LINES = 100

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=([ -~\t])"?[,;\t]*', re.IGNORECASE)


class Record(NamedTuple):
    first: int
    last: int
    """Lines, which differ if a quoted cell has a line break."""
    cells: list[str]


class Layout(NamedTuple):
    delimiter: str
    titles: list[Record]
    header: Record | None
    rows: list[Record]


def records(lines: Iterable[str], first: int, delimiter: str, strict: bool) -> Iterator[Record]:
    """Blank ones too."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    before = 0
    for cells in reader:
        yield Record(first + before, first + reader.line_num - 1, cells)
        before = reader.line_num


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def filled_width(cells: Sequence[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def usual_width(rows: Sequence[Record]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_layout(source: Source, head: Lines, flags: FormatFlags, names: Sequence[str], has_numbers: bool) -> Layout:
    """`names` are expected in the header. In a table that need not have numbers, only they can mark it."""
    if flags.header_line and flags.no_header:
        raise InvalidInput("--header-line and --no-header contradict each other")
    delimiter = _given_delimiter(flags)
    if head.first == 1 and (declared := _SEP_LINE.fullmatch(head.data.partition(b"\n")[0].decode())):
        delimiter, head = delimiter or _checked(declared[1]), head.after(1)
    head = head.after(max(0, (flags.header_line or 0) - head.first))
    lines = [f"{line}\n" for _, line in head.numbered()]
    if lines and "\0" in lines[0]:
        raise source.fault("it has NUL bytes; if it is text, give its --encoding, such as utf-16-le", head.first)
    delimiter = delimiter or (_find_delimiter(lines) if has_numbers else _find_text_delimiter(lines, names))
    sample = _sample(lines, head.first, delimiter)
    if not sample:
        return Layout(delimiter, [], None, [])
    if flags.header_line:
        at, is_header = 0, True
    elif has_numbers:
        at, is_header = _find_top(source, sample, flags.no_header, names)
    else:
        at, is_header = (0, False) if flags.no_header else (_most_named(sample, names)[1], True)
    return Layout(delimiter, sample[:at], sample[at] if is_header else None, sample[at + is_header :])


def _given_delimiter(flags: FormatFlags) -> str | None:
    if flags.delimiter is None:
        return None
    return _checked({"tab": "\t", r"\t": "\t", "space": " "}.get(flags.delimiter, flags.delimiter))


def _checked(delimiter: str) -> str:
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InvalidInput(f"a delimiter is one ASCII character other than a quote, not {quoted(delimiter)}")
    return delimiter


def _sample(lines: list[str], first: int, delimiter: str, most: int | None = None) -> list[Record]:
    sample: list[Record] = []
    for record in records(lines, first, delimiter, strict=False):
        if not is_blank(record.cells):
            sample.append(record._replace(cells=[cell.strip() for cell in record.cells]))
            if len(sample) >= (most or sample_rows(len(record.cells))):
                break
    return sample


def _find_delimiter(lines: list[str]) -> str:
    """The one that lays bare the most digits as numbers: in 1,5;2,5 commas would find only two of the four."""

    def merit(delimiter: str) -> tuple[int, int]:
        sample = _sample(lines, 1, delimiter, most=60)
        rows = [row for row in sample if any(map(looks_numeric, row.cells))] or sample
        if (width := usual_width(rows)) < 2:
            return 0, 0
        return sum(len(cell) for row in rows for cell in row.cells if looks_numeric(cell)), width

    merits = {delimiter: merit(delimiter) for delimiter in _DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    return " " if not merits[best][0] and merit(" ")[0] else best


def _find_text_delimiter(lines: list[str], names: Sequence[str]) -> str:
    """The one that lays bare the most names, or else splits the most rows alike."""

    def merit(delimiter: str) -> tuple[int, int]:
        sample = _sample(lines, 1, delimiter, most=MOST_TITLE_LINES)
        width = usual_width(sample)
        return _most_named(sample, names)[0], sum(len(row.cells) == width > 1 for row in sample)

    return max(_DELIMITERS, key=merit)


def _most_named(sample: Sequence[Record], names: Sequence[str]) -> tuple[int, int]:
    """The most of `names` that any row has, and the first such row. Numbers are places, not names."""
    keys = {name_key(name) for name in names if not name.isdecimal()}
    counts = [len(keys.intersection(map(name_key, row.cells))) for row in sample[:MOST_TITLE_LINES]] or [0]
    return max(counts), counts.index(max(counts))


class _Shape:
    """What the rows of data in a sample have in common."""

    def __init__(self, sample: Sequence[Record]) -> None:
        rows = [row for row in sample if any(map(looks_numeric, row.cells))]
        rows = rows[len(rows) // 3 :]  # the first may be details of the export
        self.width = usual_width(rows)
        usual = [row.cells for row in rows if len(row.cells) == self.width]
        self.filled = max(map(filled_width, usual), default=0)
        self._numeric = [at for at, cells in enumerate(zip(*usual, strict=True)) if Holds.of(cells) is Holds.NUMBERS]

    def features(self, row: Record) -> list[str]:
        return [row.cells[at] if at < len(row.cells) else "" for at in self._numeric]

    def is_data(self, row: Record) -> bool:
        cells = self.features(row)
        return len(row.cells) >= self.filled and any(cells) and all(map(may_be_value, cells))

    def is_header(self, row: Record) -> bool:
        """The first column may lack a name, as an index does."""
        cells = self.features(row)
        named = all(cell for at, cell in zip(self._numeric, cells, strict=True) if at)
        return named and filled_width(row.cells) >= self.filled and Holds.of(cells) is not Holds.NUMBERS


def _find_top(source: Source, sample: list[Record], no_header: bool, names: Sequence[str]) -> tuple[int, bool]:
    """Where the table begins, and whether with a header. The first that could be one is, so that no data is passed."""
    shape = _Shape(sample)
    if no_header:
        return next((at for at, row in enumerate(sample) if len(row.cells) >= shape.filled), 0), False
    start = next((at for at, row in enumerate(sample) if shape.is_data(row)), len(sample))
    if (at := _row_with_names(sample, start, shape, names or [LABEL])) is not None:
        return at, True
    if (at := next((at for at, row in enumerate(sample[:start]) if shape.is_header(row)), None)) is not None:
        return at, True
    if start == len(sample):
        return 0, True
    top = sample[max(start - 1, 0)]
    if start and len(top.cells) < shape.filled:
        sizes = f"this line has {counted(len(top.cells), 'cell')}, but the rows below have {shape.width}"
        raise source.fault(f"{sizes}; name every column or, if it is only a title, give --no-header", top.first)
    if any(map(looks_numeric, shape.features(top))) if start else _could_be_names(list(map(shape.features, sample))):
        advice = f"give --header-line {top.first} or --no-header"
        raise source.fault(f"these numbers could be column names; {advice}", top.first)
    return max(start - 1, 0), start > 0


def _row_with_names(sample: list[Record], start: int, shape: _Shape, names: Sequence[str]) -> int | None:
    keys = set(map(name_key, names))
    for at, row in enumerate(sample[:MOST_TITLE_LINES]):
        if keys <= set(map(name_key, row.cells)) and len(row.cells) >= min(shape.filled, 2):
            if not all(map(looks_numeric, keys)):
                if at <= start or shape.is_header(row):
                    return at
            elif at <= start and len(keys) > 1 and len(keys) >= len(shape.features(row)) - 1:
                return at  # a few numbers in flags are more likely to be places than names
    return None


def _could_be_names(rows: list[list[str]]) -> bool:
    """Such as 0,1,2 from pandas, or years or wavelengths in order, unlike any number below them."""
    if len(rows[0]) > 1 and [cell for cell in rows[0] if cell] == list(map(str, range(sum(map(bool, rows[0]))))):
        return True
    try:
        top, *below = ([float(cell.replace(",", ".")) for cell in row] for row in rows)
    except ValueError:
        return False
    ordered = len({a < b for a, b in itertools.pairwise(top)}) == 1 and len(set(top)) == len(top) > 2
    if not ordered or not below:
        return False
    columns = zip(top, zip(*below, strict=True), strict=True)
    return all(not 2 * min(rest) - max(rest) <= name <= 2 * max(rest) - min(rest) for name, rest in columns)
