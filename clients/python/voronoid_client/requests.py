"""Checks a caller's batch or feedback, and cuts it into requests."""

from collections.abc import Iterator
from typing import Any

from voronoid import InvalidInput, Settings
from voronoid.columns import as_ids
from voronoid.labels import LabelColumn, as_feedback, as_labels
from voronoid.vectors import as_vectors, check_rows
from voronoid_proto import codec
from voronoid_proto.limits import CHUNK_BYTES
from voronoid_proto.v1 import vectors_pb2 as pb

Request = pb.ClassifyRequest | pb.LearnRequest

_MOST_ROWS_A_PART = 8192


def _put_labels(request: Any, labels: LabelColumn, rows: slice) -> None:
    # The first part has the whole table, so that the server can refuse any label before it learns a row.
    codec.put_labels(request.labels, labels[rows].compact() if rows.start else labels[rows])


class Outgoing:
    """One batch. If it takes several requests, all of it is checked before the first leaves."""

    def __init__(self, settings: Settings, x: Any, labels: Any = None, ids: Any = None) -> None:
        self._x = as_vectors(x, settings.dim)
        self._ids = as_ids(ids, len(self._x))
        self._step = min(CHUNK_BYTES // (4 * settings.dim), _MOST_ROWS_A_PART)
        self.parts = max(1, -(-len(self._x) // self._step))
        self.part_bytes = self._x[: self._step].nbytes
        if self.parts > 1:
            check_rows(self._x, settings.cosine, settings.allow_missing, features=settings.feature_names)
        self._labels = as_labels(labels, len(self._x))

    def write(self, part: int, template: Request | pb.EvaluateRequest, request: Any) -> None:
        rows = slice(part * self._step, (part + 1) * self._step)
        request.CopyFrom(template)
        codec.put_vectors(request.vectors, self._x[rows])
        if self._ids is not None:
            request.ids.extend(self._ids[rows])
        if self._labels is not None:
            _put_labels(request, self._labels, rows)

    def requests(self, template: Request | pb.EvaluateRequest) -> Iterator[Any]:
        for part in range(self.parts):
            request = type(template)()
            self.write(part, template, request)
            yield request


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
