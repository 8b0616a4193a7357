"""Rows of vectors from a file of any format, block by block."""

import array
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from voronoid.columns import text_fault
from voronoid.errors import InvalidInput, quoted
from voronoid.labels import LabelColumn
from voronoid.settings import Settings
from voronoid_cli.files.ahead import Ahead
from voronoid_cli.files.cells import BadCell, as_label_column, as_numbers, as_text, check_numbers
from voronoid_cli.files.csv_table import CsvTable
from voronoid_cli.files.json_table import JsonTable
from voronoid_cli.files.names import Names
from voronoid_cli.files.notation import Ambiguous, Notation, find_decimal, given_notation
from voronoid_cli.files.npy_table import NpyTable
from voronoid_cli.files.pak_table import PakTable
from voronoid_cli.files.roles import Roles, assign_roles, feedback_roles
from voronoid_cli.files.source import Source, ending
from voronoid_cli.files.table import Job, Table
from voronoid_cli.flags import ColumnFlags, FormatFlags
from voronoid_cli.terminal import counted, say

_FORMATS = {"ndjson": "jsonl", "json": "jsonl", "pq": "parquet", "cod": "dat"}
_UNREAD = ("xlsx", "xls", "ods", "zip", "npz", "bz2", "xz", "zst", "pkl", "feather")


@dataclass(frozen=True, eq=False)
class Rows:
    """A block of checked rows, never empty."""

    x: NDArray[np.float32]
    labels: LabelColumn | None
    ids: list[str] | None
    carried: list[Any]
    """An Arrow array of text for each carried column."""
    places: Sequence[int]
    missing: int
    share_read: float

    def __getitem__(self, rows: slice) -> Rows:
        """`missing` and `share_read` stay those of the block."""
        return replace(
            self,
            x=self.x[rows],
            labels=self.labels and self.labels[rows],
            ids=self.ids and self.ids[rows],
            carried=[column[rows] for column in self.carried],
            places=self.places[rows],
        )


@contextmanager
def open_reader(
    path: Path,
    columns: ColumnFlags,
    form: FormatFlags,
    settings: Settings | None = None,
    *,
    carry: Sequence[str] | None = None,
    id_column: str | None = None,
    eager: bool = False,
) -> Iterator[Reader]:
    """With `settings`, the features are that model's. With `eager`, a pipe's rows are given as they come."""
    with Source(path, form.encoding, eager) as source:
        expected = list(columns.feature or (settings and settings.feature_names) or [])
        expected = expected or ([columns.label_column] if columns.label_column else [])
        table = _open_table(source, form.format or ending(path), form, expected, settings.dim if settings else 1)
        yield Reader(table, assign_roles(table, columns, settings, carry, id_column), form)


@contextmanager
def open_feedback(path: Path, id_column: str, label_column: str, form: FormatFlags) -> Iterator[Reader]:
    """Ids and labels, with no features."""
    with Source(path, form.encoding, eager=True) as source:
        table = _open_table(source, form.format or ending(path), form, [id_column, label_column], least_width=0)
        header_is_guessed = isinstance(table, CsvTable) and not (form.header_line or form.no_header)
        yield Reader(table, feedback_roles(table, id_column, label_column, header_is_guessed), form)


def _open_table(source: Source, name: str, form: FormatFlags, expected: Sequence[str], least_width: int) -> Table:
    name = _FORMATS.get(name, name)
    if name in _UNREAD:
        raise source.fault(f"rows are not read from .{name} files; save them as CSV, Parquet, JSON Lines or .npy")
    if form.labels and name != "npy":
        raise InvalidInput("--labels goes with a .npy file; for a column, give --label-column")
    if name not in ("jsonl", "parquet", "npy", "dat"):
        return CsvTable(source, form, expected, least_width)
    if form.delimiter or form.header_line or form.no_header:
        raise InvalidInput("--delimiter, --header-line and --no-header apply only to CSV")
    if name == "parquet":
        from voronoid_cli.files.parquet_table import ParquetTable  # it takes a while to import

        return ParquetTable(source)
    if name == "npy":
        return NpyTable(source, form.labels)
    return JsonTable(source) if name == "jsonl" else PakTable(source)


class Reader:
    def __init__(self, table: Table, roles: Roles, form: FormatFlags) -> None:
        self.table, self.roles, self.name = table, roles, table.source.name
        self._notation = given_notation(form.decimal, form.thousands) or Notation(self._decimal(), form.thousands)
        self._ahead: Ahead[Rows | None] | None = None

    def names(self, columns: Sequence[int]) -> list[str]:
        return [self.table.columns[at].name for at in columns]

    def require_labels(self) -> None:
        if self.roles.label is None:
            raise self.table.source.fault("no column is named 'label'; give --label-column")

    def where(self, place: int, column: int | None = None) -> str:
        shown = "" if column is None else f", column {Names(self.table).shown(column).removeprefix('column ')}"
        return f"{self.name}, {self.table.place} {place}{shown}"

    def _decimal(self) -> str:
        if self.table.delimiter is None:
            return "."
        samples = [self.table.columns[at].sample for at in self.roles.features]
        try:
            decimal = find_decimal(samples, semicolons=self.table.delimiter == ";")
        except Ambiguous as doubt:
            row, column = doubt.args
            cell = samples[column][row]
            mark = quoted("," if "," in cell else ".")
            where = self.where(self.table.sample_places[row], self.roles.features[column])
            advice = f"give --decimal {mark} or --thousands {mark}"
            raise InvalidInput(f"{where}: {quoted(cell)} could be a decimal or have thousands; {advice}") from None
        if decimal == ",":
            say(f"{self.name}: numbers have decimal commas")
        return decimal

    def start(
        self,
        *,
        labels: bool = False,
        label_type: type | None = None,
        allow_missing: bool = False,
        cosine: bool = False,
        depth: int = 4,
        progress: bool = True,
    ) -> Iterator[Rows]:
        """Begin to read up to `depth` blocks ahead, on threads. `label_type` is int or str, as the model's are."""
        roles, table = self.roles, self.table
        label = roles.label if labels else None

        def convert(job: Job, share_read: float) -> Rows | None:
            block = job()
            if not block.places:
                return None

            def blaming(columns: Sequence[int], step: Callable[..., Any], *arguments: Any) -> Any:
                try:
                    return step(*arguments)
                except BadCell as bad:
                    column = None if bad.column is None else columns[bad.column]
                    raise InvalidInput(f"{self.where(block.places[bad.row], column)}: {bad.cause}") from None

            cells = block.columns
            x = np.empty((len(block.places), 0), np.float32)
            if roles.features:
                x = blaming(roles.features, as_numbers, [cells[at] for at in roles.features], self._notation)
            return Rows(
                x=x,
                missing=blaming(roles.features, check_numbers, x, allow_missing, cosine),
                labels=None if label is None else blaming([label], as_label_column, cells[label], label_type),
                ids=None if roles.id is None else blaming([roles.id], _as_ids, cells[roles.id]),
                carried=[blaming([at], as_text, cells[at]) for at in roles.carried],
                places=block.places if isinstance(block.places, range) else array.array("q", block.places),
                share_read=share_read,
            )

        texts = [at for at in dict.fromkeys([label, roles.id, *roles.carried]) if at is not None]
        jobs = table.jobs(roles.features, texts, self._notation)
        ahead = self._ahead = Ahead((functools.partial(convert, job, table.share_read()) for job in jobs), depth)
        table.source.callback(ahead.close, wait=not table.source.is_pipe or table.place == "row")
        return self._with_progress(ahead, progress)

    def stop(self) -> None:
        """End the blocks early, even while they wait on a pipe."""
        if self._ahead:
            self._ahead.stop()

    def _with_progress(self, blocks: Ahead[Rows | None], progress: bool) -> Iterator[Rows]:
        size, count, missing = self.table.source.size, 0, 0
        shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}" if size else "{desc} {elapsed}"
        bar = tqdm(total=1, bar_format=shape, delay=0.5, leave=False, miniters=0, disable=None if progress else True)
        with self.table.source.enter_context(bar):  # so that it is gone before an error is printed
            for rows in filter(None, blocks):
                yield rows
                count, missing = count + len(rows.x), missing + rows.missing
                bar.set_description_str(counted(count, "row"), refresh=False)
                bar.update(rows.share_read - bar.n)
        if missing:
            say(f"{self.name}: {counted(missing, 'missing value')}")


def _as_ids(values: Any) -> list[str]:
    ids: list[str] = as_text(values).to_pylist()
    for row, text in enumerate(ids):
        if fault := text_fault(text) if text else "is empty":
            raise BadCell(row, 0, f"the id {fault}")
    return ids
