"""Labels as codes into a short table, so that they cost no Python work per row."""

import itertools
import json
from collections import defaultdict
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from voronoid.columns import as_ids, as_list, check_count, is_whole, text_fault
from voronoid.errors import InvalidInput, quoted
from voronoid.limits import MAX_LABELS

Label = str | int
NO_LABEL = -1


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """One label a row. It can be passed wherever labels can."""

    table: NDArray[np.object_]  # the labels and then None, which is what the code NO_LABEL picks
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, labels: Sequence[Label], codes: NDArray[np.int32]) -> Self:
        return cls(np.array([*labels, None], dtype=object), codes)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of all parts in turn. A label may then stand in the table more than once."""
        if len(parts) == 1:
            return parts[0]
        labels: list[Label] = []
        codes = []
        for part in parts:
            codes.append(np.where(part.codes == NO_LABEL, NO_LABEL, part.codes + len(labels)))
            labels += part.labels
        return cls.of(labels, np.concatenate(codes))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice) -> LabelColumn:
        return LabelColumn(self.table, self.codes[rows])

    @property
    def labels(self) -> list[Any]:
        return as_list(self.table[:-1])

    def decode(self) -> NDArray[np.object_]:
        return self.table.take(self.codes)

    def compact(self) -> LabelColumn:
        """The same column, without the labels that no row has."""
        if len(self.table) == 1:
            return self
        if len(self.codes) == 1 and (code := int(self.codes[0])) != NO_LABEL:
            return LabelColumn.of([self.table[code]], np.zeros(1, np.int32))
        used = np.zeros(len(self.table), bool)
        used[self.codes] = used[NO_LABEL] = True
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        renumbered[NO_LABEL] = NO_LABEL
        return LabelColumn(self.table[used], renumbered[self.codes])


def as_labels(labels: Any, rows: int, name: str = "labels") -> LabelColumn | None:
    """Check a caller's labels: all text or all whole numbers, with None for a row that has none."""
    if labels is None:
        return None
    check_count(labels, rows, name)
    if isinstance(labels, LabelColumn):
        return labels
    if type(labels) is np.ndarray and labels.dtype.kind in "iu":
        distinct, codes = np.unique(labels, return_inverse=True)
        column = LabelColumn.of(distinct.tolist(), codes.astype(np.int32))
    else:
        column = _code_list(as_list(labels), name)
    check_labels(column, column.labels, name)
    return column


def as_feedback(ids: Any, labels: Any) -> tuple[list[str], LabelColumn]:
    """Check the arguments of `feedback`: a label for each id."""
    row_ids = as_ids(ids, len(ids) if isinstance(ids, Sized) and getattr(ids, "shape", None) != () else 0)
    if row_ids is None or (column := as_labels(labels, len(row_ids))) is None:
        raise InvalidInput("feedback needs ids, and a label for each")
    if NO_LABEL in column.codes:
        raise InvalidInput(f"labels: row {column.codes.argmin()} has no label; feedback needs one for each id")
    return row_ids, column


def _code_list(values: list[Any], name: str) -> LabelColumn:
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__, {None: NO_LABEL})
    try:
        codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
    except TypeError:  # a value that cannot be hashed
        raise InvalidInput(_name_misfit(values, name)) from None
    distinct = list(code_of)[1:]
    if all(isinstance(label, str) for label in distinct):
        return LabelColumn.of(list(map(str.__str__, distinct)), codes)
    # Every row's type counts here: True and 1.0 pass for 1 in a dict.
    if not all(map(is_whole, set(map(type, values)) - {type(None)})):
        raise InvalidInput(_name_misfit(values, name))
    return LabelColumn.of(list(map(int, distinct)), codes)


def _name_misfit(values: list[Any], name: str) -> str:
    present = [(row, value) for row, value in enumerate(values) if value is not None]
    text = isinstance(present[0][1], str)
    row, value = next(pair for pair in present if not (isinstance(pair[1], str) if text else is_whole(type(pair[1]))))
    return f"{name}: row {row} is {quoted(value)}; labels are all text or all whole numbers, or None for no label"


def check_labels(column: LabelColumn, labels: list[Label], name: str = "labels") -> None:
    """Raise if any of these labels of the column cannot be kept."""
    if len(labels) > MAX_LABELS:
        raise InvalidInput(f"{name} has {len(labels):,} different labels; the limit is {MAX_LABELS:,}")
    for label in labels:
        fault = text_fault(label) if isinstance(label, str) else None if -(2**63) <= label < 2**63 else "exceeds int64"
        if fault:
            raise InvalidInput(f"{name}: {_where(column, label)} {fault}")


def _where(column: LabelColumn, label: Label) -> str:
    rows = np.flatnonzero(column.codes == column.labels.index(label))
    return f"row {rows[0]}" if len(rows) else "a label"


class LabelBook:
    """A model's labels, numbered in the order they first appeared."""

    def __init__(self, labels: Sequence[Label] = ()) -> None:
        self._code_of: dict[Label | None, int] = {None: NO_LABEL}
        self._add(labels)

    def __len__(self) -> int:
        return len(self.table) - 1

    @property
    def type(self) -> Literal["text", "number"] | None:
        first = self.table[0]
        return None if first is None else "text" if isinstance(first, str) else "number"

    def _add(self, labels: Sequence[Label]) -> None:
        for label in labels:
            self._code_of[label] = len(self._code_of) - 1
        self.table = np.array([*list(self._code_of)[1:], None], dtype=object)
        self._json: bytes | None = None

    def as_json(self) -> bytes:
        self._json = self._json or json.dumps(self.table[:-1].tolist()).encode()
        return self._json

    def encode(self, column: LabelColumn, name: str = "labels") -> NDArray[np.int32]:
        """Return the model's code for each row. New labels are taken in, or else none is and this raises."""
        labels = column.table.tolist()
        if not all(map(self._code_of.__contains__, labels)):
            self._admit(column, name)
        # A label that no row has stays unknown, and its code is never picked.
        codes = np.array([self._code_of.get(label, NO_LABEL) for label in labels], np.int32)
        return codes.take(column.codes)

    def check_type(self, column: LabelColumn, name: str = "labels") -> None:
        first = column.table[0]
        if len(self) and first is not None and isinstance(first, str) != isinstance(self.table[0], str):
            kind = "text" if isinstance(self.table[0], str) else "whole numbers"
            raise InvalidInput(f"{name}: {_where(column, first)} is {quoted(first)}, but the model's labels are {kind}")

    def _admit(self, column: LabelColumn, name: str) -> None:
        # The whole table is checked, so that a batch sent in parts is refused at its first part.
        new = [label for label in dict.fromkeys(column.labels) if label not in self._code_of]
        check_labels(column, new, name)
        self.check_type(column, name)
        if len(self) + len(new) > MAX_LABELS:
            raise InvalidInput(f"{name} would bring the model past the limit of {MAX_LABELS:,} different labels")
        in_order = column.table[column.codes[np.sort(np.unique(column.codes, return_index=True)[1])]]
        self._add([label for label in dict.fromkeys(in_order) if label not in self._code_of])
