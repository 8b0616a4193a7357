"""Checks what a caller gives, cuts it into requests, and joins their answers."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

from voronoid import Answers, InvalidInput, Settings
from voronoid.columns import as_ids, text_fault
from voronoid.errors import quoted
from voronoid.labels import Label, LabelColumn, as_feedback, as_labels
from voronoid.vectors import as_vectors, check_rows
from voronoid_proto import codec
from voronoid_proto.limits import CHUNK_BYTES
from voronoid_proto.v1 import vectors_pb2 as pb

Request = pb.ClassifyRequest | pb.LearnRequest

_MOST_ROWS_A_PART = 8192


@functools.cache
def rows_a_part(dim: int) -> int:
    return min(CHUNK_BYTES // (4 * dim), _MOST_ROWS_A_PART)


def as_name(name: Any, thing: str = "model") -> str:
    """A name that the wire can carry. The server has the other rules."""
    fault = text_fault(name) if isinstance(name, str) else "is not text"
    if fault:
        raise InvalidInput(f"the {thing}'s name {quoted(name)} {fault}")
    return str.__str__(name)


def _put_labels(request: Any, labels: LabelColumn, rows: slice) -> None:
    # The first part has the whole table, so that the server can refuse any label before it learns a row.
    codec.put_labels(request.labels, labels[rows].compact() if rows.start else labels[rows])


class Outgoing:
    """One batch. If it takes several requests, all of it is checked before the first leaves."""

    def __init__(self, settings: Settings, x: Any, labels: Any = None, ids: Any = None) -> None:
        self.settings = settings
        self._x = as_vectors(x, settings.dim, features=settings.feature_names)
        self.rows, self.dim = self._x.shape
        self._ids = None if ids is None else as_ids(ids, self.rows)
        self._step = rows_a_part(settings.dim)
        self.has_ids = ids is not None
        self.parts = -(-self.rows // self._step) or 1
        if self.parts > 1:
            check_rows(self._x, settings.cosine, settings.allow_missing, features=settings.feature_names)
        self._labels = None if labels is None else as_labels(labels, self.rows)

    @property
    def part_bytes(self) -> int:
        return self._x[: self._step].nbytes

    def only_row(self) -> tuple[bytes, Label | None, str | None]:
        labels, ids = self._labels, self._ids
        return self._x.tobytes(), None if labels is None else labels.table[labels.codes[0]], ids[0] if ids else None

    def write(self, part: int, request: Any) -> None:
        rows = slice(part * self._step, (part + 1) * self._step)
        codec.put_vectors(request.vectors, self._x[rows])
        if self._ids is not None:
            request.ids.extend(self._ids[rows])
        if self._labels is not None:
            _put_labels(request, self._labels, rows)


def answers_of(responses: list[Any]) -> Answers:
    """From the responses to the parts of one batch."""
    answers = codec.read_answers([response.answers for response in responses])
    return dataclasses.replace(answers, repeated=True) if any(part.repeated for part in responses) else answers


def feedback_requests(model: str, ids: Any, labels: Any) -> Iterator[pb.FeedbackRequest]:
    """All of the feedback is checked before the first request is made."""
    row_ids, column = as_feedback(ids, labels)
    for start in range(0, max(1, len(row_ids)), _MOST_ROWS_A_PART):
        rows = slice(start, start + _MOST_ROWS_A_PART)
        request = pb.FeedbackRequest(model=model, ids=row_ids[rows])
        _put_labels(request, column, rows)
        yield request


def unpack_batch(batch: Any, learn: bool) -> tuple[Any, ...]:
    """A batch of a stream is x, (x, labels) or (x, labels, ids)."""
    if not isinstance(batch, tuple):
        return (batch,)
    if not 2 <= len(batch) <= 3:
        raise InvalidInput(f"a batch is x, (x, labels) or (x, labels, ids), not a tuple of {len(batch)}")
    if batch[1] is not None and not learn:
        raise InvalidInput("this stream does not learn, so it has no use for labels; pass learn=True")
    return batch
