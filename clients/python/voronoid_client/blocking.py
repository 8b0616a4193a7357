"""The transport for threads. Its coroutines block and never suspend, so `finish` runs them with no event loop."""

import functools
import queue
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Concatenate

import grpc

from voronoid_client.connection import Connection, Source


def finish[T](work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a coroutine of the blocking client was suspended")


def blocking[T, **P](verb: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    """A plain method that runs a coroutine method of its object's `_verbs`."""

    @functools.wraps(verb)
    def method(self: Any, /, *args: P.args, **keywords: P.kwargs) -> T:
        return finish(verb(self._verbs, *args, **keywords))

    return method


class _Condition(threading.Condition):
    async def wait_for(self, predicate: Callable[[], object]) -> None:  # type: ignore[override]
        super().wait_for(predicate)


class _Future(queue.SimpleQueue[Any]):
    """For one waiter, at a fraction of the cost of `concurrent.futures.Future`."""

    abandoned = False

    def done(self) -> bool:
        return self.abandoned

    def set_result(self, result: Any) -> None:
        self.put(result)


class _Replies:
    def __init__(self, connection: Connection, call: Any, address: str) -> None:
        self._connection = connection
        self._address = address
        self._call = call

    async def read(self) -> Any:
        try:
            return next(self._call, None)
        except grpc.RpcError as error:
            raise self._connection.error_for(error, self._address) from None

    def cancel(self) -> None:
        self._call.cancel()


class BlockingConnection(Connection):
    channels = grpc

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._connect(self.address)

    def _start(self, address: str, kind: type, payload: Any, deadline: float | None) -> Any:
        try:
            return super()._start(address, kind, payload, deadline)
        except grpc.RpcError as error:
            raise self.error_for(error, address) from None
        except ValueError:
            if self.closed:  # by another thread, just now
                raise self.cut_off() from None
            raise

    async def _call(self, address: str, kind: type, payload: Any, deadline: float | None) -> tuple[Any, Any]:
        response, call = self._start(address, kind, payload, deadline)
        return response, call.trailing_metadata()

    def _replies(self, call: Any, address: str) -> _Replies:
        return _Replies(self, call, address)

    def _iterator(self, requests: Source[Any]) -> Iterator[Any]:
        while (request := finish(requests())) is not None:
            yield request

    async def close(self) -> None:
        for channel in self._channels_to_close():
            channel.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def use_disk[T](self, work: Callable[[], T]) -> T:
        return work()

    def spawn(self, work: Coroutine[Any, Any, None]) -> Callable[[], None]:
        threading.Thread(target=finish, args=[work], name="voronoid-client", daemon=True).start()
        return lambda: None

    def caller(self) -> int:
        return threading.get_ident()

    def condition(self) -> _Condition:
        return _Condition()

    def future(self) -> _Future:
        return _Future()

    async def result(self, future: _Future) -> Any:
        try:
            return future.get(timeout=self.timeout if self.timeout < threading.TIMEOUT_MAX else None)
        except queue.Empty:
            raise TimeoutError from None
        finally:
            future.abandoned = True
