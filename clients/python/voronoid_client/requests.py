"""Checks a caller's batch, and cuts it into requests."""

from typing import Any

from voronoid import InvalidInput, Settings
from voronoid.columns import as_ids
from voronoid.labels import as_labels
from voronoid.vectors import as_vectors, check_rows
from voronoid_proto import codec
from voronoid_proto.limits import CHUNK_BYTES
from voronoid_proto.v1 import vectors_pb2 as pb

Request = pb.ClassifyRequest | pb.LearnRequest

_MOST_ROWS_A_PART = 8192


class Outgoing:
    """One batch. If it takes several requests, all of it is checked before the first leaves."""

    def __init__(self, settings: Settings, x: Any, labels: Any = None, ids: Any = None) -> None:
        self._x = as_vectors(x, settings.dim)
        self._ids = as_ids(ids, len(self._x))
        self._step = min(CHUNK_BYTES // (4 * settings.dim), _MOST_ROWS_A_PART)
        self.parts = max(1, -(-len(self._x) // self._step))
        self.part_bytes = self._x[: self._step].nbytes
        if self.parts > 1:
            check_rows(self._x, settings.cosine)
        self._labels = as_labels(labels, len(self._x))

    def write(self, part: int, template: Request, request: Any) -> None:
        rows = slice(part * self._step, (part + 1) * self._step)
        request.CopyFrom(template)
        codec.put_vectors(request.vectors, self._x[rows])
        if self._ids is not None:
            request.ids.extend(self._ids[rows])
        if self._labels is not None:
            # The first part has the whole table, so that the server can refuse any label before it learns a row.
            codec.put_labels(request.labels, self._labels[rows].compact() if part else self._labels[rows])


def unpack_batch(batch: Any, learn: bool) -> tuple[Any, ...]:
    """A batch of a stream is x, (x, labels) or (x, labels, ids)."""
    if not isinstance(batch, tuple):
        return (batch,)
    if not 2 <= len(batch) <= 3:
        raise InvalidInput(f"a batch is x, (x, labels) or (x, labels, ids), not a tuple of {len(batch)}")
    if batch[1] is not None and not learn:
        raise InvalidInput("this stream does not learn, so it has no use for labels; pass learn=True")
    return batch
