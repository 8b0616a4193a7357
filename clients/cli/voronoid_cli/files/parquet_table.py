"""Parquet. A list of numbers becomes columns such as `embedding[0]`, and a struct columns such as `point.x`."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from voronoid.errors import InvalidInput, quoted
from voronoid_cli.files.cells import is_number_type
from voronoid_cli.files.notation import Notation
from voronoid_cli.files.source import PIECE_BYTES, Source
from voronoid_cli.files.table import BLOCK_CELLS, Block, Column, Holds, Job, Table, sample_rows


class _Origin(NamedTuple):
    field: int
    component: int | None = None


class ParquetTable(Table):
    place = "row"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.columns, self._rows_read = [], 0
        self._origins: list[_Origin] = []
        self._lengths: dict[int, int] = {}
        opened = source.enter_context(pa.OSFile(str(source.as_file()).encode(errors="surrogateescape")))
        with self._refusing_damage():
            self._file = pyarrow.parquet.ParquetFile(opened, buffer_size=PIECE_BYTES, pre_buffer=False)
            schema = self._file.schema_arrow
            head = pa.Table.from_batches(itertools.islice(self._file.iter_batches(sample_rows(len(schema))), 1), schema)
            for field, (name, values) in enumerate(_fields(head)):
                self._describe(field, name, values)
        self.sample_places = range(1, len(head) + 1)

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self.source.fault(f"it is damaged, or is not a Parquet file ({str(error).strip()})") from None

    def _describe(self, field: int, name: str, values: Any) -> None:
        is_vector = hasattr(values, "value_lengths") and is_number_type(values.type.value_type)
        if is_vector and (length := next(filter(None, values.value_lengths().to_pylist()), 0)):
            self._lengths[field] = length
            self.columns += [Column(f"{name}[{at}]", Holds.NUMBERS) for at in range(length)]
            self._origins += [_Origin(field, at) for at in range(length)]
            return
        holds = Holds.NUMBERS if is_number_type(values.type) else Holds.TEXT
        sample = [] if holds is Holds.TEXT else [str(value) for value in values.to_pylist()]
        self.columns.append(Column(name, holds, sample))
        self._origins.append(_Origin(field))

    def share_read(self) -> float:
        return self._rows_read / max(int(self._file.metadata.num_rows), 1)

    def jobs(self, numbers: Sequence[int], texts: Sequence[int], notation: Notation) -> Iterator[Job]:
        with self._refusing_damage():
            for batch in self._file.iter_batches(max(1, min(2**15, BLOCK_CELLS // len(self.columns)))):
                first, self._rows_read = self._rows_read + 1, self._rows_read + len(batch)
                yield functools.partial(self._block, batch, first, {*numbers, *texts})

    def _block(self, batch: Any, first: int, wanted: set[int]) -> Block:
        with self._refusing_damage():
            batch.validate(full=True)
        fields = _fields(pa.Table.from_batches([batch]))
        for field in self._lengths.keys() & {self._origins[at].field for at in wanted}:
            name, lists = fields[field]
            for row, length in enumerate(lists.value_lengths().to_pylist(), first):
                if length not in (None, self._lengths[field]):
                    sizes = f"this list has length {length}, but the first has {self._lengths[field]}"
                    raise InvalidInput(f"{self.source.name}, row {row}, column {quoted(name)}: {sizes}")
        columns = {}
        for at in wanted:
            field, component = self._origins[at]
            columns[at] = fields[field][1] if component is None else pc.list_element(fields[field][1], component)
        return Block(columns, range(first, first + len(batch)))


def _fields(table: Any) -> list[tuple[str, Any]]:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    arrays = (column.combine_chunks() for column in table.columns)
    plain = (array.dictionary_decode() if pa.types.is_dictionary(array.type) else array for array in arrays)
    return list(zip(table.column_names, plain, strict=True))
