"""Carries batches from the caller's source to gRPC, and packs together those that have to wait."""

import threading
import uuid
from collections import deque
from collections.abc import Iterator
from typing import Any

from voronoid_client.requests import Outgoing, Request
from voronoid_proto.limits import CHUNK_BYTES
from voronoid_proto.v1 import vectors_pb2 as pb

_MOST_PARTS_A_MESSAGE = 8


class Outbox:
    """A thread of its own runs `fill`, gRPC's thread runs `messages`, and the caller's runs the rest.

    A message costs as much as learning a thousand small vectors. Nothing is held back to fill one, but while the
    server is busy the next message grows.
    """

    def __init__(self, template: Request, in_flight: int) -> None:
        self.unanswered: deque[int] = deque()
        """For each batch that was taken from the source and is not answered yet, how many parts it has."""
        self.source_error: BaseException | None = None
        self._template = template
        self._kind: Any = pb.LearnStreamRequest if isinstance(template, pb.LearnRequest) else pb.ClassifyStreamRequest
        self._next, self._next_bytes = self._kind(), 0
        self._room = in_flight
        self._closed = self._finished = self._abandoned = False
        self._changed = threading.Condition()

    def fill(self, batches: Iterator[Outgoing]) -> None:
        writer, sequence = uuid.uuid4().hex, 0
        try:
            for batch in batches:
                with self._changed:
                    if self._closed:
                        return
                    self.unanswered.append(batch.parts)
                    for part in range(batch.parts):
                        self._changed.wait_for(lambda: self._abandoned or self._fits(batch.part_bytes))  # noqa: B023
                        if self._abandoned:
                            return
                        request, sequence = self._next.batches.add(), sequence + 1
                        batch.write(part, self._template, request)
                        request.request_id.writer, request.request_id.sequence = writer, sequence
                        self._next_bytes += batch.part_bytes
                        self._changed.notify_all()
                    if self._closed:  # a batch that is taken now would be lost to the source
                        return
        except BaseException as error:  # kept until the answers on their way have arrived
            self.source_error = error
        finally:
            with self._changed:
                self._finished = True
                self._changed.notify_all()

    def _fits(self, size: int) -> bool:
        parts = len(self._next.batches)
        return parts == 0 or (parts < _MOST_PARTS_A_MESSAGE and self._next_bytes + size <= CHUNK_BYTES)

    def messages(self) -> Iterator[Any]:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._abandoned or (self._room if self._next.batches else self._finished)
                )
                if self._abandoned or not self._next.batches:
                    return
                message, self._next, self._next_bytes = self._next, self._kind(), 0
                self._room -= 1
                self._changed.notify_all()
            yield message

    def message_answered(self) -> None:
        with self._changed:
            self._room += 1
            self._changed.notify_all()

    def close(self) -> None:
        """Take no more batches. Those already taken are still sent, whole."""
        with self._changed:
            self._closed = True

    def abandon(self) -> None:
        with self._changed:
            self._closed = self._abandoned = True
            self._changed.notify_all()
