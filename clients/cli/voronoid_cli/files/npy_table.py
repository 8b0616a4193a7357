"""NumPy's .npy: rows of numbers, or records with named fields. Labels may stand in a second file."""

import functools
import tokenize
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from voronoid.limits import MAX_DIM
from voronoid_cli.files.notation import Notation
from voronoid_cli.files.source import Source
from voronoid_cli.files.table import BLOCK_CELLS, LABEL, SAMPLE_ROWS, Block, Column, Holds, Job, Table, numbered_columns


class NpyTable(Table):
    place = "row"

    def __init__(self, source: Source, labels: Path | None) -> None:
        super().__init__(source)
        array = _mapped(source)
        self._rows, self._rows_read = len(array), 0
        if array.dtype.names and array.ndim == 1 and all(array[name].ndim == 1 for name in array.dtype.names):
            self._arrays = [array[name] for name in array.dtype.names]
            self.columns = [_column(name, array[name]) for name in array.dtype.names]
        elif array.ndim == 2 and array.dtype.kind in "fiub" and 0 < array.shape[1] <= 2 * MAX_DIM:
            self._arrays = list(array.T)
            self.columns = numbered_columns(array.shape[1])
            self.named, self.only_vectors = False, True
        else:
            raise source.fault(f"it must hold rows of real numbers, not {array.dtype} of shape {array.shape}")
        if labels:
            label_source = source.enter_context(Source(labels))
            values = _mapped(label_source)
            if values.shape not in ((self._rows,), (self._rows, 1)):
                raise label_source.fault(f"it has shape {values.shape}, but {source.name} has {self._rows:,} rows")
            self._arrays.append(values.reshape(-1))
            self.columns.append(Column(LABEL, Holds.TEXT))

    def share_read(self) -> float:
        return self._rows_read / max(self._rows, 1)

    def jobs(self, numbers: Sequence[int], texts: Sequence[int], notation: Notation) -> Iterator[Job]:
        step = max(1, BLOCK_CELLS // len(self.columns))
        for start in range(0, self._rows, step):
            self._rows_read = min(start + step, self._rows)
            yield functools.partial(self._block, start, self._rows_read, {*numbers, *texts})

    def _block(self, start: int, stop: int, wanted: set[int]) -> Block:
        try:
            columns = {at: _as_arrow(self._arrays[at][start:stop]) for at in wanted}
        except (pa.ArrowException, UnicodeError) as error:
            raise self.source.fault(f"its values are neither numbers nor text ({error})") from None
        return Block(columns, range(start + 1, stop + 1))


def _mapped(source: Source) -> NDArray[Any]:
    path = source.as_file()
    try:
        return np.atleast_1d(np.asarray(np.lib.format.open_memmap(path, mode="r")))
    except (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise source.fault(f"it is not a whole .npy file of numbers or text ({error})") from None


def _column(name: str, values: NDArray[Any]) -> Column:
    if values.dtype.kind not in "fiu":
        return Column(name, Holds.TEXT)
    return Column(name, Holds.NUMBERS, list(map(str, values[:SAMPLE_ROWS].tolist())))


def _as_arrow(values: NDArray[Any]) -> Any:
    return pa.array(values.astype(np.float64 if values.dtype.kind == "f" else values.dtype.newbyteorder("=")))
