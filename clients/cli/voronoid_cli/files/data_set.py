"""A whole file in memory, with the checks that only the whole can show."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from voronoid.labels import NO_LABEL, LabelColumn
from voronoid_cli.files.doubts import Spellings, doubt_total
from voronoid_cli.files.names import Names
from voronoid_cli.files.reader import Reader, Rows
from voronoid_cli.files.roles import ID_NAME, ROW_NUMBERS, announce, numbers_the_rows
from voronoid_cli.terminal import counted, say

_FEWEST_FOR_A_TREND = 20  # rows
_TIME_NAME = re.compile(r"time|ts|when|(?:.*[ _.-])?(?:date|datetime|timestamp)|.*_at", re.IGNORECASE)


class DataSet(NamedTuple):
    x: NDArray[np.float32]
    labels: LabelColumn | None
    feature_names: list[str] | None
    carried: list[Any]


def gather(reader: Reader, blocks: Iterable[Rows], features_chosen: bool) -> DataSet:
    """Unless the features were chosen, by the user or a model, those that only number the rows are left out."""
    table, roles = reader.table, reader.roles
    if not (parts := list(blocks)):
        raise table.source.fault("it has no rows")
    x = np.concatenate([part.x for part in parts])
    if not (features_chosen or table.only_vectors):
        counters = [at for at, column in enumerate(x.T) if numbers_the_rows(column)][: x.shape[1] - 1]
        roles.left_out |= {roles.features[at]: ROW_NUMBERS for at in counters}
        roles.features = [at for at in roles.features if at not in roles.left_out]
        x = np.ascontiguousarray(np.delete(x, counters, axis=1)) if counters else x
    labels = _joined([part.labels for part in parts if part.labels is not None])
    announce(table, roles)
    if not (features_chosen or table.only_vectors):
        _doubt_features(reader, x)
    doubt_total(reader.where(parts[-1].places[-1]), x[-1], x.sum(axis=0, dtype=np.float64), len(x))
    if labels is not None:
        _doubt_labels(labels)
    carried = [pa.concat_arrays(list(column)) for column in zip(*(part.carried for part in parts), strict=True)]
    return DataSet(x, labels, reader.names(roles.features) if table.named else None, carried)


def _joined(parts: list[LabelColumn]) -> LabelColumn | None:
    """Each label stands in the table once. If JSON gives some as numbers and some as text, all are text."""
    if not parts:
        return None
    column = LabelColumn.join(parts)
    mixed = len(set(map(type, column.labels))) > 1
    code_of: dict[Any, int] = {}
    codes = [code_of.setdefault(str(label) if mixed else label, len(code_of)) for label in column.labels]
    return LabelColumn.of(list(code_of), np.array([*codes, NO_LABEL], np.int32)[column.codes])


def _doubt_features(reader: Reader, x: NDArray[np.float32]) -> None:
    def only_rises(values: NDArray[np.float32]) -> bool:
        return len(values) >= _FEWEST_FOR_A_TREND and values[0] < values[-1] and bool(np.all(values[:-1] <= values[1:]))

    for at, values in zip(reader.roles.features, x.T, strict=True):
        name = reader.table.columns[at].name
        is_id = ID_NAME.fullmatch(name) or _TIME_NAME.fullmatch(name)
        if is_id or (only_rises(values[:: max(1, len(x) // 1000)]) and only_rises(values)):
            sign = "is named like an id or a time" if is_id else "never falls, like a clock or a count"
            say(f"warning: {Names(reader.table).shown(at)} {sign}; --ignore it unless it is a measurement")


def _doubt_labels(labels: LabelColumn) -> None:
    if (unlabelled := int(np.count_nonzero(labels.codes == NO_LABEL))) and labels.labels:
        say(f"  no label in {counted(unlabelled, 'row')}")
    Spellings().check(labels.labels)
