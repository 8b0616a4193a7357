"""JSON Lines: an object or an array a line. Nested values become columns such as `point.x` and `embedding[0]`."""

import functools
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from voronoid.errors import quoted
from voronoid_cli.files.notation import Notation
from voronoid_cli.files.source import Lines, Source
from voronoid_cli.files.table import Block, Column, Holds, Job, Table, sample_rows
from voronoid_cli.terminal import say

Row = dict[str, Any]

_ONE_DOCUMENT = re.compile(rb"\s*\[\s*[\[{]")


class JsonTable(Table):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._pieces = source.lines()
        head = next((lines for lines in self._pieces if lines.data.strip()), None)
        if head is None:
            raise source.fault("it is empty")
        if _ONE_DOCUMENT.match(head.data):
            advice = "rewrite it with: jq --compact-output '.[]'"
            raise source.fault(f"this is one JSON array, not JSON Lines with a row on each line; {advice}")
        self._head = head
        self.named = not head.data.lstrip().startswith(b"[")
        _, first = next(self._rows(head))
        sample = dict(itertools.islice(self._rows(head), sample_rows(len(first))))
        self.sample_places = list(sample)
        names = dict.fromkeys(name for row in sample.values() for name in row)
        self.columns = [_column(name, [row.get(name) for row in sample.values()]) for name in names]
        self._known = set(names)

    def _rows(self, lines: Lines) -> Iterator[tuple[int, Row]]:
        for line, text in lines.numbered():
            if text.strip():
                try:
                    yield line, self._row(json.loads(text, object_pairs_hook=_without_twins))
                except RecursionError:
                    raise self.source.fault("the row is nested too deeply", line) from None
                except ValueError as error:
                    cause = (
                        f"{error.msg} at character {error.colno}" if isinstance(error, json.JSONDecodeError) else error
                    )
                    raise self.source.fault(f"not JSON Lines, with one whole row a line: {cause}", line) from None

    def _row(self, value: Any) -> Row:
        if self.named and isinstance(value, dict):
            return _without_twins(_flattened(value.items()))
        if not self.named and isinstance(value, list) and not any(isinstance(part, dict | list) for part in value):
            return {str(number): part for number, part in enumerate(value, 1)}
        raise ValueError(f"expected {'an object' if self.named else 'an array of plain values'}")

    def jobs(self, numbers: Sequence[int], texts: Sequence[int], notation: Notation) -> Iterator[Job]:
        features = {self.columns[at].name for at in numbers}
        vectors = {name.rpartition("[")[0] for name in features if name.endswith("]")}

        def parse(lines: Lines) -> Block:
            rows = dict(self._rows(lines))
            for line, row in rows.items():
                for name in sorted(row.keys() - self._known):
                    if not self.named or name.rpartition("[")[0] in vectors:
                        raise self.source.fault(f"{quoted(name)} makes this vector longer than the first ones", line)
                    self._known.add(name)
                    say(f"{self.source.name}, line {line}: left out {quoted(name)}, which the first rows lack")
            try:
                values = {at: [row.get(self.columns[at].name) for row in rows.values()] for at in {*numbers, *texts}}
                return Block({at: _array(column) for at, column in values.items()}, list(rows))
            except UnicodeError:
                line = next(line for line, row in rows.items() if not _is_unicode(row))
                raise self.source.fault("an escape in this row is not valid Unicode", line) from None

        return (functools.partial(parse, lines) for lines in itertools.chain([self._head], self._pieces))


def _without_twins(pairs: Iterable[tuple[str, Any]]) -> Row:
    pairs = list(pairs)
    if len(row := dict(pairs)) < len(pairs):
        names = sorted(name for name, _ in pairs)
        raise ValueError(f"{quoted(next(a for a, b in itertools.pairwise(names) if a == b))} is given twice")
    return row


def _flattened(pairs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, value in pairs:
        if isinstance(value, dict):
            yield from _flattened((f"{name}.{key}", part) for key, part in value.items())
        elif isinstance(value, list) and value and not isinstance(value[0], str):
            yield from _flattened((f"{name}[{at}]", part) for at, part in enumerate(value))
        else:
            if isinstance(value, list):  # kept whole; walking it refuses what is too deep for json.dumps
                list(_flattened((name, part) for part in value))
            yield name, value


def _is_unicode(row: Row) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in json.dumps(row, ensure_ascii=False))


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _column(name: str, values: list[Any]) -> Column:
    cells = [_text(value) or "" for value in values]
    return Column(name, Holds.of(cells), cells)


def _array(values: list[Any]) -> Any:
    if set(map(type, values)) <= {int, float, type(None)}:
        try:
            return pa.array(values)
        except OverflowError, pa.ArrowInvalid:  # too large for its type; as text, it stays exact
            pass
    return pa.array(list(map(_text, values)), pa.string())
