"""Arrays to messages and back, with no Python work per row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid import Answers, InvalidInput, Status
from voronoid.labels import NO_LABEL, LabelColumn
from voronoid.results import Neurons
from voronoid_proto.limits import MAX_BATCH_ROWS, MAX_PLAIN_ROWS
from voronoid_proto.v1 import common_pb2, models_pb2, vectors_pb2

_ANSWER_TYPES = {
    "winner": "<i8",
    "runner_up": "<i8",
    "activation": "<f4",
    "novelty": "<f4",
    "novel": "?",
    "confidence": "<f4",
}
_STATUS_CODES = {status: getattr(vectors_pb2, f"FEEDBACK_STATUS_{status.name}") for status in Status}
_STATUSES = {code: status for status, code in _STATUS_CODES.items()}


def pack(array: NDArray[Any], dtype: str) -> bytes:
    return array.astype(dtype, copy=False).tobytes()


def _unpack(data: bytes, dtype: str, count: int, name: str) -> NDArray[Any]:
    """A read-only view of the bytes."""
    size = np.dtype(dtype).itemsize
    if len(data) != count * size:
        raise InvalidInput(f"{name} has a length of {len(data):,} bytes, but {count:,} values take {count * size:,}")
    return np.frombuffer(data, dtype)


# The `put` functions fill a message in place: building it apart would copy the payload once more.


def put_vectors(message: common_pb2.Vectors, x: NDArray[np.float32]) -> None:
    message.rows, message.dim = x.shape
    message.data = pack(x, "<f4")


def count_rows(message: common_pb2.Vectors, model_dim: int) -> int:
    """How many rows `read_vectors` will give, unless it refuses them. This reads none."""
    return message.rows or len(message.values) // (message.dim or model_dim)


def _read_values(message: common_pb2.Vectors, name: str, model_dim: int) -> NDArray[np.float32]:
    if message.data:
        raise InvalidInput(f"{name} has both data and values; send one of them")
    count = len(message.values)
    dim = message.dim or (count // message.rows if message.rows else model_dim)
    if not (dim or message.rows):
        raise InvalidInput(f"{name} has values, but no rows or dim to give them a shape")
    rows = count_rows(message, dim)
    if rows * dim != count:
        shape = f"{rows:,} rows" if message.rows else "whole rows"
        width = f"dim {dim}" if message.dim or not message.rows else "equal width"
        raise InvalidInput(f"{name}.values has {count:,} numbers, which do not make {shape} of {width}")
    if rows > MAX_PLAIN_ROWS:
        raise InvalidInput(f"{name}.values has {rows:,} rows; the limit is {MAX_PLAIN_ROWS:,}, so send more as data")
    return np.asarray(message.values, np.float32).reshape(rows, dim)


def read_vectors(message: common_pb2.Vectors, name: str = "vectors", model_dim: int = 0) -> NDArray[np.float32]:
    if message.values:
        return _read_values(message, name, model_dim)
    rows, dim = message.rows, message.dim
    if not (rows or dim or message.data):  # an empty list has no width to state
        dim = model_dim
    if rows > MAX_BATCH_ROWS:
        raise InvalidInput(f"{name} has {rows:,} rows; the limit for one message is {MAX_BATCH_ROWS:,}")
    return _unpack(message.data, "<f4", rows * dim, f"{name}.data ({rows} rows x dim {dim})").reshape(rows, dim)


def put_labels(message: common_pb2.Labels, column: LabelColumn) -> None:
    table: Any = message.texts if isinstance(column.table[0], str) else message.numbers
    table.extend(column.labels)
    message.codes = pack(column.codes, "<i4")


def read_labels(message: common_pb2.Labels, rows: int, name: str = "labels") -> LabelColumn:
    if message.texts and message.numbers:
        raise InvalidInput(f"{name} has both texts and numbers; labels are all text or all whole numbers")
    table, packed = message.texts[:] or message.numbers[:], message.codes
    if not packed:
        if len(table) != rows:
            raise InvalidInput(f"{name} has no codes, and {len(table)} entries for {rows} rows")
        return LabelColumn.of(table, np.arange(rows, dtype=np.int32))
    codes = _unpack(packed, "<i4", rows, f"{name}.codes")
    if codes.min() < NO_LABEL or codes.max() >= len(table):
        row = ((codes < NO_LABEL) | (codes >= len(table))).argmax()
        raise InvalidInput(f"{name}: row {row} has code {codes[row]}, but the table has {len(table)} entries")
    return LabelColumn.of(table, codes)


def put_answers(message: vectors_pb2.Answers, answers: Answers) -> None:
    message.rows = len(answers)
    for name, dtype in _ANSWER_TYPES.items():
        setattr(message, name, pack(getattr(answers, name), dtype))
    put_labels(message.label, answers.coded_label.compact())


def put_plain_answers(message: vectors_pb2.PlainAnswers, answers: Answers) -> None:
    for name in _ANSWER_TYPES:
        getattr(message, name).extend(getattr(answers, name).tolist())
    column = answers.coded_label.compact()
    kind = "text" if isinstance(column.table[0], str) else "number"
    table = [common_pb2.Label(**{kind: label}) for label in column.table]
    message.label.extend(map(table.__getitem__, column.codes.tolist()))


def _join(parts: list[Any], name: str, dtype: str) -> NDArray[Any]:
    """A writable array of one field of all parts."""
    return np.frombuffer(bytearray().join([getattr(part, name) for part in parts]), dtype)


def read_answers(parts: list[vectors_pb2.Answers]) -> Answers:
    """The answers to one batch, which may have been sent in several parts."""
    arrays: dict[str, Any] = {name: _join(parts, name, dtype) for name, dtype in _ANSWER_TYPES.items()}
    return Answers(**arrays, coded_label=LabelColumn.join([read_labels(part.label, part.rows) for part in parts]))


def put_statuses(message: vectors_pb2.FeedbackResponse, statuses: list[Status]) -> None:
    message.statuses.extend(map(_STATUS_CODES.__getitem__, statuses))


def read_statuses(message: vectors_pb2.FeedbackResponse) -> list[Status]:
    return list(map(_STATUSES.__getitem__, message.statuses))


def neurons_part(neurons: Neurons, rows: slice) -> models_pb2.GetNeuronsResponse:
    part = models_pb2.GetNeuronsResponse(ids=pack(neurons.ids[rows], "<i8"), hits=pack(neurons.hits[rows], "<i8"))
    if rows.start == 0:
        part.feature_weights, part.relevances = pack(neurons.feature_weights, "<f8"), pack(neurons.relevances, "<f8")
    put_vectors(part.weights, neurons.weights[rows])
    put_labels(part.labels, neurons.coded_labels[rows].compact())
    return part


def read_neurons(parts: list[models_pb2.GetNeuronsResponse]) -> Neurons:
    return Neurons(
        ids=_join(parts, "ids", "<i8"),
        weights=np.concatenate([read_vectors(part.weights) for part in parts]),
        coded_labels=LabelColumn.join([read_labels(part.labels, part.weights.rows) for part in parts]),
        hits=_join(parts, "hits", "<i8"),
        feature_weights=_join(parts, "feature_weights", "<f8"),
        relevances=_join(parts, "relevances", "<f8"),
    )
