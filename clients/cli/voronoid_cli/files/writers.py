"""Writes rows in UTF-8: as CSV, in which no text can act as a formula in a spreadsheet, or as JSON Lines."""

import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from voronoid.errors import quoted
from voronoid.labels import LabelColumn
from voronoid.results import Answers
from voronoid_cli.files.names import name_key
from voronoid_cli.terminal import say, visible

ANSWER_FIELDS = ("winner", "runner_up", "activation", "novelty", "novel", "label", "confidence")

_FORMULA = "^(?:[\t\r\n]|[\\s\\pZ\\pC]*[-=+@\uff1d\uff0b\uff0d\uff20])"
_PLAIN_NUMBER = r"^[-+](?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?$"
_NEEDS_QUOTES = '[,";\t\r\n]'  # a spreadsheet may split at semicolons or tabs, and find a formula after one

Values = NDArray[Any] | LabelColumn | Any
"""Numbers, with NaN for none; labels; or an Arrow array of text."""


class CsvWriter:
    def __init__(self, file: BinaryIO, names: Sequence[str]) -> None:
        self._file = file
        self.write([texts([name]) for name in names])

    def write(self, columns: Sequence[Values]) -> None:
        comma, line_feed, nothing = texts([",", "\n", ""])
        cells = pc.binary_join_element_wise(*map(self._cells, columns), comma, null_handling="replace")
        _write_lines(self._file, pc.binary_join_element_wise(cells, nothing, line_feed))

    def _cells(self, values: Values) -> Any:
        if isinstance(values, np.ndarray):
            return _numbers(values).cast(pa.string())
        if isinstance(values, LabelColumn):
            return _by_code(values, lambda labels: self._cells(texts([*map(str, labels[:-1]), ""])))
        if self._file.isatty():
            values = texts([visible(text or "") for text in values.to_pylist()])
        values = _changed(values, pc.and_not(_match(values, _FORMULA), _match(values, _PLAIN_NUMBER)), "'", "")
        return _changed(pc.replace_substring(values, '"', '""'), _match(values, _NEEDS_QUOTES), '"', '"')


class JsonWriter:
    """An object a line, in ASCII."""

    def __init__(self, file: BinaryIO, names: Sequence[str]) -> None:
        self._file = file
        self._keys = texts([f"{', ' if at else '{'}{json.dumps(name)}: " for at, name in enumerate(names)])

    def write(self, columns: Sequence[Values]) -> None:
        pairs = zip(self._keys, map(self._values, columns), strict=True)
        parts = *itertools.chain.from_iterable(pairs), *texts(["}\n", ""])
        _write_lines(self._file, pc.binary_join_element_wise(*parts, null_handling="replace", null_replacement="null"))

    def _values(self, values: Values) -> Any:
        if isinstance(values, np.ndarray):
            return _numbers(values).cast(pa.string())
        if isinstance(values, LabelColumn):
            return _by_code(values, lambda labels: texts(list(map(json.dumps, labels))))
        return texts(list(map(json.dumps, values.to_pylist())))


def row_writer(file: BinaryIO, names: Sequence[str], as_json: bool) -> CsvWriter | JsonWriter:
    return JsonWriter(file, names) if as_json else CsvWriter(file, names)


def answer_names(carried: Sequence[str]) -> list[str]:
    """The carried columns, and then the fields of the answers."""
    names = list(carried)
    for at, name in enumerate(carried):
        if name_key(name) in ANSWER_FIELDS:
            while name_key(names[at]) in (*ANSWER_FIELDS, *map(name_key, carried)):
                names[at] = f"input_{names[at]}"
            say(f"  {quoted(name)} is carried as {quoted(names[at])}, since an answer has that name")
    return [*names, *ANSWER_FIELDS]


class AnswerWriter:
    def __init__(self, file: BinaryIO, carried: Sequence[str] = (), as_json: bool = False) -> None:
        self._writer = row_writer(file, answer_names(carried), as_json)

    def write(self, answers: Answers, carried: Sequence[Any] = ()) -> None:
        fields = (answers.coded_label if name == "label" else getattr(answers, name) for name in ANSWER_FIELDS)
        self._writer.write([*carried, *fields])


def _write_lines(file: BinaryIO, lines: Any) -> None:
    """They are flushed, so that a pipe gets them at once."""
    unwritten = memoryview(lines.buffers()[2])[: pc.sum(pc.binary_length(lines), min_count=0).as_py()]
    while unwritten:  # standard output may be unbuffered, and then takes only a part
        unwritten = unwritten[file.write(unwritten) :]
    file.flush()


def _by_code(column: LabelColumn, spell: Callable[[list[Any]], Any]) -> Any:
    """Each label is spelled once. The last one that `spell` gets is None."""
    column = column.compact()
    return spell(column.table.tolist()).take(_numbers(column.codes % len(column.table)))


_match = pc.match_substring_regex


def _changed(cells: Any, where: Any, before: str, after: str) -> Any:
    if not where.true_count:
        return cells
    prefix, suffix, nothing = texts([before, after, ""])
    return pc.if_else(where, pc.binary_join_element_wise(prefix, cells, suffix, nothing), cells)


# These two spare `pa.array`, whose first call imports pandas if that is installed, which takes as long as a big file.


def texts(values: Sequence[str]) -> Any:
    encoded = [text.encode(errors="backslashreplace") for text in values]
    ends = np.fromiter(itertools.accumulate(map(len, encoded), initial=0), np.int32)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded)))


def _numbers(values: NDArray[Any]) -> Any:
    present = np.packbits(values == values, bitorder="little")
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    buffers = [pa.py_buffer(present), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
