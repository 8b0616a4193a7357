"""Answers a Parquet file with a Parquet file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from voronoid.results import Answers
from voronoid_cli.files.output import open_output
from voronoid_cli.files.reader import open_reader
from voronoid_cli.files.roles import announce
from voronoid_cli.files.writers import ANSWER_FIELDS, answer_names
from voronoid_cli.flags import ColumnFlags, FormatFlags

if TYPE_CHECKING:
    from voronoid import Model


def answer_file(model: Model, source: Path, target: Path, columns: ColumnFlags, carry: Sequence[str] | None) -> int:
    """Return the number of rows."""
    info, count = model.info(), 0
    settings, label_type = info.settings, pa.int64() if info.label_type == "number" else pa.string()
    with open_reader(source, columns, FormatFlags(format="parquet"), settings, carry=carry) as reader:
        announce(reader.table, reader.roles)
        carried = reader.names(reader.roles.carried)
        fields = _arrays(model.classify(np.empty((0, settings.dim), np.float32), observe=False), label_type)
        types = [pa.string()] * len(carried) + [field.type for field in fields]
        schema = pa.schema(zip(answer_names(carried), types, strict=True))
        with open_output(target) as file, pyarrow.parquet.ParquetWriter(file, schema) as writer:
            for rows in reader.start(allow_missing=settings.allow_missing, cosine=settings.cosine, progress=False):
                fields = _arrays(model.classify(rows.x, observe=False), label_type)
                writer.write_batch(pa.record_batch([*rows.carried, *fields], schema=schema))
                count += len(rows.x)
    return count


def _arrays(answers: Answers, label_type: Any) -> list[Any]:
    """NaN becomes null."""
    return [
        pa.array(getattr(answers, name), label_type if name == "label" else None, from_pandas=True)
        for name in ANSWER_FIELDS
    ]
