"""Carries batches from the caller's source to gRPC, and keeps them until they are answered."""

import functools
from collections import deque
from collections.abc import Sequence
from typing import Any

from voronoid_client.connection import Condition, Source
from voronoid_client.requests import Outgoing, Request
from voronoid_client.writers import Writer
from voronoid_proto.limits import CHUNK_BYTES
from voronoid_proto.v1 import vectors_pb2 as pb

_MOST_PARTS_A_MESSAGE, _MOST_BYTES_A_MESSAGE = 12, 3 * CHUNK_BYTES


class Outbox:
    """A thread or task of its own runs `fill`, one of gRPC's takes the messages, and the caller's runs the rest.

    A message costs as much as learning a thousand small vectors. Nothing is held back to fill one, but while the
    server is busy the next message grows.
    """

    def __init__(self, template: Request, in_flight: int, changed: Condition) -> None:
        self.kind: Any = pb.LearnStreamRequest if isinstance(template, pb.LearnRequest) else pb.ClassifyStreamRequest
        self.unanswered: deque[int] = deque()
        """For each batch that was taken from the source and is not answered yet, how many parts it has."""
        self.under_way: deque[Any] = deque()
        """Messages that have been sent, and not answered."""
        self.source_error: BaseException | None = None
        self._template: Any = template
        self._in_flight = in_flight
        self._next, self._next_bytes = self.kind(), 0
        self._call = 0  # counts them
        self._to_resend: deque[Any] = deque()
        self._closed = self._finished = self._abandoned = False
        self._changed = changed

    def is_done(self) -> bool:
        return (self._finished or self._closed) and not self.unanswered

    async def fill(self, batches: Source[Outgoing], writer: Writer) -> None:
        try:
            while (batch := await batches()) is not None:
                with self._changed:
                    if self._closed:
                        return
                    self.unanswered.append(batch.parts)
                    for part in range(batch.parts):
                        await self._changed.wait_for(lambda: self._abandoned or self._fits(batch.part_bytes))
                        if self._abandoned:
                            return
                        request = self._next.batches.add()
                        request.CopyFrom(self._template)
                        batch.write(part, request)
                        writer.number(request.request_id)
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
        return parts == 0 or (parts < _MOST_PARTS_A_MESSAGE and self._next_bytes + size <= _MOST_BYTES_A_MESSAGE)

    def messages(self) -> Source[Any]:
        """For a new call, beginning with all that earlier ones left unanswered. Those calls get no more."""
        with self._changed:
            self._call += 1
            self._to_resend = self.under_way.copy()
            self._changed.notify_all()
            return functools.partial(self._next_message, self._call)

    async def _next_message(self, call: int) -> Any:
        def is_over() -> bool:
            return self._abandoned or call != self._call

        def is_ready() -> bool:
            return len(self.under_way) < self._in_flight if self._next.batches else self._finished

        with self._changed:
            await self._changed.wait_for(lambda: is_over() or self._to_resend or is_ready())
            if is_over():
                return None
            if self._to_resend:
                return self._to_resend.popleft()
            if not self._next.batches:
                return None
            message, self._next, self._next_bytes = self._next, self.kind(), 0
            self.under_way.append(message)
            self._changed.notify_all()
            return message

    def answered(self, responses: Sequence[Any]) -> None:
        with self._changed:
            oldest = self.under_way[0].batches
            if len(responses) < len(oldest):  # a refusal follows, unless a break comes first
                del oldest[: len(responses)]
            else:
                self.under_way.popleft()
                self._changed.notify_all()

    def close(self) -> None:
        """Take no more batches. Those already taken are still sent, whole."""
        with self._changed:
            self._closed = True

    def abandon(self) -> None:
        with self._changed:
            self._closed = self._abandoned = True
            self._changed.notify_all()
