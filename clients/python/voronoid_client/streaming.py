"""What `stream` returns, for threads and for asyncio."""

import sys
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Self

from voronoid import Answers
from voronoid_client.aio import AsyncConnection
from voronoid_client.blocking import finish
from voronoid_client.exchange import Acknowledged, Exchange


class _Stream:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange  # which does not refer back, so that dropping the stream closes it at once

    @property
    def acknowledged(self) -> Acknowledged:
        return self._exchange.acknowledged

    async def _leave(self, error: BaseException | None) -> None:
        if error is not None and not isinstance(error, Exception | GeneratorExit):  # Ctrl-C and the like do not wait
            self._exchange.end()
        await self._exchange.close()


class AnswerStream(_Stream, Iterator[Answers]):
    """The answers to each batch, in order. Nothing is sent until the first is asked for."""

    _reader: threading.Thread | None = None

    def __next__(self) -> Answers:
        self._reader = threading.current_thread()
        if (answers := finish(self._exchange.next())) is None:
            raise StopIteration
        return answers

    def close(self) -> None:
        """Send no more batches, and wait for those on their way, which `acknowledged` then includes."""
        finish(self._exchange.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        finish(self._leave(error))

    def __del__(self) -> None:
        if sys.is_finalizing():  # by then the other threads have stopped, perhaps while holding a lock
            return
        # The garbage collector may get here on any thread, even on the one that gRPC needs to deliver the answers.
        if threading.current_thread() is self._reader:
            finish(self._exchange.close(patient=False))
        self._exchange.end()


class AsyncAnswerStream(_Stream, AsyncIterator[Answers]):
    """As `AnswerStream`. A read that is cancelled loses nothing."""

    def __init__(self, exchange: Exchange, connection: AsyncConnection) -> None:
        super().__init__(exchange)
        self._connection = connection

    async def __anext__(self) -> Answers:
        if (answers := await self._exchange.next()) is None:
            raise StopAsyncIteration
        return answers

    async def close(self) -> None:
        await self._exchange.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        await self._leave(error)

    def __del__(self) -> None:
        exchange, connection = self._exchange, self._connection
        if exchange.running:
            connection.soon(lambda: connection.spawn(exchange.close(patient=False)))
