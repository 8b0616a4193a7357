"""Sends batches while their answers come back, across breaks, and keeps count of what was acknowledged."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from voronoid import Answers, InvalidInput
from voronoid_client.connection import Replies, Source
from voronoid_client.outbox import Outbox
from voronoid_client.requests import Outgoing, Request, answers_of
from voronoid_client.retries import Retries
from voronoid_client.writers import Writer
from voronoid_proto.errors import ServiceError


class Acknowledged(NamedTuple):
    """What the server has confirmed, counted from the start of the stream."""

    batches: int
    rows: int


class Exchange:
    """One stream, over as many calls as it takes. Nothing is sent until the first answers are asked for."""

    def __init__(self, retries: Retries, batches: Source[Outgoing], template: Request, in_flight: int) -> None:
        self.acknowledged = Acknowledged(0, 0)
        self._retries = retries
        self._connection = retries.connection
        self._batches = batches
        self._outbox = Outbox(template, in_flight, self._connection.condition())
        self._writer: Writer | None = None
        self._stop_filling: Callable[[], object] = lambda: None
        self._replies: Replies | None = None
        self._broken_by: ServiceError | None = None
        self._received: deque[Any] = deque()
        self._parts: list[Any] = []  # of the batch that is being answered
        self._ended = False

    @property
    def running(self) -> bool:
        return self._writer is not None and not self._ended

    async def next(self) -> Answers | None:
        """None at the end."""
        if self._ended:
            return None
        try:
            while self._received or await self._receive():
                if (answers := self._count(self._received.popleft())) is not None:
                    return answers
            if self._outbox.source_error is not None:
                raise self._outbox.source_error
        except BaseException as error:
            _tell(error, self.acknowledged)
            if not isinstance(error, asyncio.CancelledError):  # a reader that was cancelled may come back
                self.end(refused=isinstance(error, InvalidInput))
            raise
        self.end()
        return None

    def _count(self, response: Any) -> Answers | None:
        self._parts.append(response)
        whole = len(self._parts) == self._outbox.unanswered[0]
        batches, rows = self.acknowledged
        self.acknowledged = Acknowledged(batches + whole, rows + response.answers.rows)
        if not whole:
            return None
        self._outbox.unanswered.popleft()
        parts, self._parts = self._parts, []
        return answers_of(parts)

    async def _receive(self) -> bool:
        """Return False once every batch has been answered."""
        outbox = self._outbox
        while True:
            if self._broken_by is not None:
                if not outbox.is_done():
                    await self._retries.wait_out(self._broken_by, needless=outbox.is_done)
                if outbox.is_done():
                    return False
                if not outbox.unanswered:
                    self._retries.owe_nothing()
                self._replies = self._broken_by = None
            self._replies = self._replies or self._connection.converse(
                self._retries.model, outbox.kind, outbox.messages(), self._retries.deadline
            )
            if self._writer is None:
                self._writer = Writer.take(self._connection.address)
                self._stop_filling = self._connection.spawn(outbox.fill(self._batches, self._writer))
            try:
                message = await self._replies.read()
            except ServiceError as error:
                self._broken_by = error
                continue
            if message is None:
                if not outbox.is_done():
                    raise ServiceError("the server ended the stream before it had answered every batch")
                return False
            self._retries.answered()
            self._writer.acknowledged = message.batches[-1].request_id.sequence
            self._received.extend(message.batches)
            outbox.answered(message.batches)
            return True

    async def close(self, patient: bool = True) -> None:
        """Take no more batches. Those on their way will be learned, so wait and count them."""
        try:
            self._outbox.close()
            if not patient:
                self._retries.patience = 0
            with contextlib.suppress(Exception):
                while self.running and self._outbox.unanswered:
                    await self.next()
        finally:
            self.end()

    def end(self, refused: bool = False) -> None:
        """At once. After a refusal the server takes no later batch, so none is in doubt."""
        if self._ended:
            return
        self._ended = True
        self._outbox.abandon()
        self._stop_filling()
        if self._replies:
            self._replies.cancel()
        if self._writer and (not self._outbox.under_way or (refused and not self._retries.in_doubt)):
            self._writer.release()


def _tell(error: BaseException, acknowledged: Acknowledged) -> None:
    with contextlib.suppress(AttributeError):  # the caller's own error may be frozen
        error.add_note(f"The server had acknowledged {acknowledged.batches} batches ({acknowledged.rows} rows).")
        error.acknowledged = acknowledged  # type: ignore[attr-defined]
