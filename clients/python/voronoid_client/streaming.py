"""Sends batches while their answers come back, and keeps count of what was acknowledged."""

import contextlib
import sys
import threading
import uuid
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple, Self

import grpc

from voronoid import Answers
from voronoid_client.connection import Connection
from voronoid_client.requests import Outgoing, Request
from voronoid_proto import codec
from voronoid_proto.errors import ServiceError
from voronoid_proto.v1 import vectors_pb2 as pb


class Acknowledged(NamedTuple):
    """What the server has confirmed, counted from the start of the call."""

    batches: int
    rows: int


class _Exchange:
    """One streaming call. gRPC's thread runs `_requests`, and the caller's runs the rest."""

    def __init__(self, batches: Iterator[Outgoing], template: Request, in_flight: int) -> None:
        self.acknowledged = Acknowledged(0, 0)
        self._batches = batches
        self._template = template
        self._room = threading.Semaphore(in_flight)
        self._unanswered: deque[int] = deque()  # how many parts each batch on its way has
        self._closed = False
        self._closing = threading.Lock()
        self._source_error: BaseException | None = None

    def _requests(self) -> Iterator[Request]:
        writer, sequence = uuid.uuid4().hex, 0
        try:
            for batch in self._batches:
                with self._closing:
                    if self._closed:
                        return
                    self._unanswered.append(batch.parts)
                for request in batch.requests(self._template):
                    sequence += 1
                    request.request_id.writer, request.request_id.sequence = writer, sequence
                    self._room.acquire()
                    yield request
        except GeneratorExit:
            raise
        except BaseException as error:  # gRPC would hide it; end cleanly, so that the answers on their way arrive
            self._source_error = error

    def _receive(self, responses: Iterable[Any]) -> Iterator[Answers]:
        parts: list[pb.Answers] = []
        for response in responses:
            self._room.release()
            parts.append(response.answers)
            whole = len(parts) == self._unanswered[0]
            self.acknowledged = Acknowledged(self.acknowledged.batches + whole, self.acknowledged.rows + parts[-1].rows)
            if whole:
                self._unanswered.popleft()
                yield codec.read_answers(parts)
                parts = []

    def _close(self) -> None:
        with self._closing:
            self._closed = True

    def run(self, connection: Connection, timeout: float | None) -> Generator[Answers]:
        learn = isinstance(self._template, pb.LearnRequest)
        method: Any = connection.vectors.LearnStream if learn else connection.vectors.ClassifyStream
        call = method(self._requests(), timeout=timeout)
        received = self._receive(call)
        try:
            with connection.translating_errors():
                for answers in received:  # noqa: UP028 - `yield from` would close `received` before it is drained
                    yield answers
            if self._source_error is not None:
                raise self._source_error
            if self._unanswered:
                raise ServiceError("the server ended the stream before it had answered every batch")
        except GeneratorExit:
            # The caller stopped early. Batches on their way will be taken, so wait and count them.
            self._close()
            with contextlib.suppress(grpc.RpcError, StopIteration):
                while self._unanswered and not sys.is_finalizing():
                    next(received)
            raise
        except BaseException as error:
            _tell(error, self.acknowledged)
            raise
        finally:
            self._close()
            call.cancel()
            self._room.release()  # lets gRPC's thread see that the call is over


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
        self._exchange = _Exchange(batches, template, in_flight)
        self._answers = self._exchange.run(connection, timeout)

    @property
    def acknowledged(self) -> Acknowledged:
        return self._exchange.acknowledged

    def __next__(self) -> Answers:
        return next(self._answers)

    def close(self) -> None:
        """Send no more batches, and wait for those on their way, which `acknowledged` then includes."""
        self._answers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
