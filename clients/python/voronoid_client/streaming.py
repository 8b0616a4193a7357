"""Sends batches while their answers come back, and keeps count of what was acknowledged."""

import contextlib
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple, Self

import grpc

from voronoid import Answers
from voronoid_client.connection import Connection
from voronoid_client.outbox import Outbox
from voronoid_client.requests import Outgoing, Request
from voronoid_proto import codec
from voronoid_proto.errors import ServiceError
from voronoid_proto.v1 import vectors_pb2 as pb


class Acknowledged(NamedTuple):
    """What the server has confirmed, counted from the start of the call."""

    batches: int
    rows: int


class _Exchange:
    """One streaming call. It is apart from `AnswerStream`, so that dropping that object closes the call at once."""

    def __init__(self, connection: Connection, template: Request, in_flight: int) -> None:
        self.acknowledged = Acknowledged(0, 0)
        self.closing = False
        self._connection = connection
        self._outbox = Outbox(template, in_flight)
        learn = isinstance(template, pb.LearnRequest)
        self._method: Any = connection.vectors.LearnStream if learn else connection.vectors.ClassifyStream

    def _receive(self, messages: Iterable[Any]) -> Iterator[Answers]:
        parts: list[pb.Answers] = []
        for message in messages:
            self._outbox.message_answered()
            for response in message.batches:
                parts.append(response.answers)
                whole = len(parts) == self._outbox.unanswered[0]
                batches, rows = self.acknowledged
                self.acknowledged = Acknowledged(batches + whole, rows + response.answers.rows)
                if whole:
                    self._outbox.unanswered.popleft()
                    yield codec.read_answers(parts)
                    parts = []

    def run(self, batches: Iterator[Outgoing], timeout: float | None) -> Generator[Answers]:
        outbox, reader = self._outbox, threading.current_thread()
        call = self._method(outbox.messages(), timeout=timeout, metadata=self._connection.metadata)
        received = self._receive(call)
        try:
            threading.Thread(target=outbox.fill, args=[batches], name="voronoid-source", daemon=True).start()
            with self._connection.translating_errors():
                for answers in received:  # noqa: UP028 - `yield from` would close `received` before it is drained
                    yield answers
            if outbox.source_error is not None:
                raise outbox.source_error
            if outbox.unanswered:
                raise ServiceError("the server ended the stream before it had answered every batch")
        except GeneratorExit:
            # The caller stopped early. Batches on their way will be taken, so wait and count them. But the garbage
            # collector may get here on any thread, even on the one that gRPC needs to deliver their answers.
            if not sys.is_finalizing() and (self.closing or threading.current_thread() is reader):
                outbox.close()
                with contextlib.suppress(grpc.RpcError, StopIteration):
                    while outbox.unanswered:
                        next(received)
            raise
        except BaseException as error:
            _tell(error, self.acknowledged)
            raise
        finally:
            if not sys.is_finalizing():  # by then the other threads have stopped, perhaps while holding a lock
                outbox.abandon()
                call.cancel()


def _tell(error: BaseException, acknowledged: Acknowledged) -> None:
    with contextlib.suppress(AttributeError):  # the caller's own error may be frozen
        error.add_note(f"The server had acknowledged {acknowledged.batches} batches ({acknowledged.rows} rows).")
        error.acknowledged = acknowledged  # type: ignore[attr-defined]


class AnswerStream(Iterator[Answers]):
    """The answers to each batch, in order. Nothing is sent until the first is asked for."""

    def __init__(
        self,
        connection: Connection,
        batches: Iterator[Outgoing],
        template: Request,
        in_flight: int,
        timeout: float | None,
    ) -> None:
        self._exchange = _Exchange(connection, template, in_flight)
        self._answers = self._exchange.run(batches, timeout)

    @property
    def acknowledged(self) -> Acknowledged:
        return self._exchange.acknowledged

    def __next__(self) -> Answers:
        return next(self._answers)

    def close(self) -> None:
        """Send no more batches, and wait for those on their way, which `acknowledged` then includes."""
        self._exchange.closing = True
        self._answers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
