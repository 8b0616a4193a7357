"""The transport for asyncio."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any

import grpc

from voronoid_client.connection import Connection, Source
from voronoid_proto.channels import keep_status


class _Condition(contextlib.nullcontext[None]):
    """On one loop there is nothing to lock."""

    def __init__(self) -> None:
        super().__init__()
        self._changed = asyncio.Event()

    async def wait_for(self, predicate: Callable[[], object]) -> None:
        while not predicate():
            self._changed.clear()
            await self._changed.wait()

    def notify_all(self) -> None:
        self._changed.set()


class _Replies:
    """A task of its own reads, so a reader that is cancelled loses nothing, and the call goes on."""

    def __init__(self, connection: Connection, call: Any, address: str) -> None:
        self._connection = connection
        self._address = address
        self._call = call
        self._responses = aiter(call)  # `call.read` would drop the responses that came before an error
        self._reading: asyncio.Future[Any] | None = None

    async def read(self) -> Any:
        if self._reading is None:
            self._reading = asyncio.ensure_future(anext(self._responses, None))
            self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())  # none may come for it
        await asyncio.wait([self._reading])
        reading, self._reading = self._reading, None
        try:
            return reading.result()
        except grpc.RpcError as error:
            raise self._connection.error_for(error, self._address) from None
        except asyncio.CancelledError:
            raise self._connection.cut_off() from None

    def cancel(self) -> None:
        self._call.cancel()


class AsyncConnection(Connection):
    """It belongs to the event loop that first uses it."""

    channels = grpc.aio

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._loop: Any = None
        self._tasks: set[asyncio.Task[None]] = set()  # the loop itself keeps none alive

    def _start(self, address: str, kind: type, payload: Any, deadline: float | None) -> Any:
        if self._loop is None and not self.closed:
            self._loop = asyncio.get_running_loop()
        if self._loop is not asyncio.get_running_loop() and not self.closed:
            raise RuntimeError("an AsyncClient works only on the event loop that first used it")
        call = super()._start(address, kind, payload, deadline)
        if not isinstance(payload, kind):
            keep_status(call)
        return call

    async def _call(self, address: str, kind: type, payload: Any, deadline: float | None) -> tuple[Any, Any]:
        try:
            call = self._start(address, kind, payload, deadline)
            return await call, list(await call.trailing_metadata())
        except grpc.RpcError as error:
            raise self.error_for(error, address) from None
        except asyncio.CancelledError:
            if self.closed and (task := asyncio.current_task()) and not task.cancelling():  # only the call was
                raise self.cut_off() from None
            raise

    def _replies(self, call: Any, address: str) -> _Replies:
        return _Replies(self, call, address)

    async def _iterator(self, requests: Source[Any]) -> AsyncIterator[Any]:
        while (request := await requests()) is not None:
            yield request

    async def close(self) -> None:
        for channel in self._channels_to_close():
            await channel.close()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def use_disk[T](self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    def spawn(self, work: Coroutine[Any, Any, None]) -> Callable[[], object]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.remove)
        return task.cancel

    def soon(self, tidy_up: Callable[[], object]) -> None:
        """Have the loop call it, from any thread, unless the loop has ended."""
        if self._loop is not None:
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(tidy_up)

    def caller(self) -> object:
        return object()  # a task's call always gets to tidy up

    def condition(self) -> _Condition:
        return _Condition()

    def future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self._loop)

    def result(self, future: asyncio.Future[Any]) -> Awaitable[Any]:
        return future if self.timeout == math.inf else asyncio.wait_for(future, self.timeout)
