"""Turns columns of cells into vectors, labels and text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from voronoid.errors import quoted
from voronoid.labels import NO_LABEL, Label, LabelColumn
from voronoid_cli.files.label_text import as_label
from voronoid_cli.files.notation import MISSING, Notation


class BadCell(Exception):
    """Counted within the block and the columns that were given. With no column, the whole row is at fault."""

    def __init__(self, row: int, column: int | None, cause: str) -> None:
        self.row, self.column, self.cause = row, column, cause


def is_number_type(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def as_text(values: Any, column: int = 0) -> Any:
    try:
        return values if values.type == pa.string() else values.cast(pa.string())
    except pa.ArrowException:
        raise BadCell(0, column, f"{values.type} values are neither numbers nor text") from None


def as_numbers(columns: Sequence[Any], notation: Notation) -> NDArray[np.float32]:
    """By way of float64, so that they are rounded as they would be in a program. What is missing is NaN."""
    columns, rows = list(columns), len(columns[0])
    if written := [at for at, c in enumerate(columns) if not (is_number_type(c.type) or pa.types.is_boolean(c.type))]:
        parsed = _parse(pa.concat_arrays([as_text(columns[at], at) for at in written]), written, notation)
        for order, at in enumerate(written):
            columns[at] = parsed.slice(order * rows, rows)
    doubles = [c if c.type == pa.float64() else c.cast(pa.float64(), safe=False) for c in columns]
    tensor = pa.RecordBatch.from_arrays(doubles, [""] * len(doubles)).to_tensor(null_to_nan=True, row_major=False)
    with np.errstate(over="ignore"):  # `check_numbers` names the cell
        return np.asarray(tensor).astype(np.float32, order="C")


def _parse(cells: Any, columns: Sequence[int], notation: Notation) -> Any:
    """The cells of these columns, one column after another."""
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(sorted(MISSING))), None, cells)
    bad = pc.invert(pc.match_substring_regex(cells, notation.pattern)).fill_null(False)
    if bad.true_count:
        row, order = _first(bad.to_numpy(zero_copy_only=False).reshape(len(columns), -1).T)
        cell = cells[order * len(cells) // len(columns) + row].as_py()
        flags = notation.advice(cell)
        advice = f"if the whole file is written so, give {flags}" if flags else "mend it, or --ignore the column"
        raise BadCell(row, columns[order], f"{quoted(cell)} is not a number; {advice}")
    for mark in notation.marks:
        cells = pc.replace_substring(cells, mark, "")
    return pc.replace_substring(cells, notation.decimal, ".").cast(pa.float64())


def _first(marked: NDArray[np.bool_]) -> tuple[int, int]:
    return divmod(int(marked.argmax()), int(marked.shape[1]))


def check_numbers(x: NDArray[np.float32], allow_missing: bool, cosine: bool) -> int:
    """Refuse what the model would, but by cell. Return how many values are missing."""
    missing = 0
    if not np.isfinite(x).all():
        gaps = np.isnan(x)
        if (bad := np.isinf(x) if allow_missing else ~np.isfinite(x)).any():
            cell = _first(bad)
            lacking = "the value is missing; fill it in, or use a model made with --allow-missing"
            raise BadCell(*cell, lacking if gaps[cell] else "the number is infinite, or too large for float32")
        if (empty := gaps.all(axis=1)).any():
            raise BadCell(int(empty.argmax()), None, "every feature is missing")
        missing = int(gaps.sum())
    if cosine and not (directed := (abs(x) > 0).any(axis=1)).all():
        raise BadCell(int(directed.argmin()), None, "a zero vector has no direction under the cosine metric")
    return missing


def as_label_column(values: Any, kind: type | None) -> LabelColumn:
    """An empty cell is no label. `kind` is int or str; without it, labels are whole numbers if the file says so."""
    numeric = is_number_type(values.type)
    encoded = pc.dictionary_encode(values if numeric else as_text(values), null_encoding="encode")
    places = np.from_dlpack(encoded.indices).astype(np.intp)
    code_of: dict[Label, int] = {}
    codes = np.full(len(encoded.dictionary), NO_LABEL, np.int32)
    for place, value in enumerate(encoded.dictionary.to_pylist()):
        if value not in (None, "") and value == value:  # NaN is how a column of floats says none
            try:
                label = as_label(value, kind or (int if numeric else str))
            except ValueError as error:
                raise BadCell(int((places == place).argmax()), 0, f"the label {quoted(value)} {error}") from None
            codes[place] = code_of.setdefault(label, len(code_of))
    return LabelColumn.of(list(code_of), codes[places])
