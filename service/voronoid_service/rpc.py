"""Binds servicers to gRPC. Parsing, status codes, request metrics and the life of a stream are all here.

A servicer's methods take and return plain messages:

- unary: `async def Call(request) -> response`
- streamed response: an async generator of responses, marked `@endless` if a stop should not wait for it
- streamed request: `async def Call(requests: AsyncIterator) -> response`
- both streamed: an async generator that takes the requests, and yields one response for each
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from voronoid import InvalidInput
from voronoid_proto.errors import LimitReached, Unavailable, status_of
from voronoid_service.metrics import RequestMetrics

log = logging.getLogger(__name__)
Context = Any
Act = TypeVar("Act", bound=Callable[..., Any])


def endless(act: Act) -> Act:
    vars(act)["endless"] = True
    return act


class Gate:
    """Holds calls back until the server is ready, limits open streams, and tells them when it stops."""

    def __init__(self, max_streams: int) -> None:
        self.ready = asyncio.Event()
        self._max_streams = max_streams
        self._stop_signals: set[asyncio.Future[None]] = set()
        self._stopping = False

    @property
    def open_streams(self) -> int:
        return len(self._stop_signals)

    @contextmanager
    def stream(self) -> Iterator[asyncio.Future[None]]:
        """Count a stream as open. The future is done once the server is stopping."""
        if self.open_streams >= self._max_streams:
            raise LimitReached(f"the server is at its limit of {self._max_streams} open streams (--max-streams)")
        signal: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if self._stopping:
            signal.set_result(None)
        self._stop_signals.add(signal)
        try:
            yield signal
        finally:
            self._stop_signals.remove(signal)

    def stop(self) -> None:
        self._stopping = True
        for signal in self._stop_signals:
            signal.set_result(None)


class _Method:
    def __init__(self, method: MethodDescriptor, act: Callable[[Any], Any], gate: Gate, metrics: RequestMetrics):
        self._name = method.name
        self._request_type = GetMessageClass(method.input_type)
        self._act = act
        self._gate = gate
        self._metrics = metrics

    def _parse(self, data: bytes) -> Message:
        try:
            return self._request_type.FromString(data)
        except DecodeError:
            raise InvalidInput(f"the request is not a valid {self._request_type.__name__} message") from None

    def guarded(self, serve: Callable[[Any, Context], Awaitable[Any]]) -> Callable[[Any, Context], Awaitable[Any]]:
        async def handle(request: Any, context: Context) -> Any:
            try:
                await self._gate.ready.wait()
                return await serve(request, context)
            except asyncio.CancelledError:
                self._metrics.count(self._name, grpc.StatusCode.CANCELLED)
                raise
            except Exception as error:
                code, message = status_of(error), str(error)
                if isinstance(error, grpc.aio.BaseError):  # a read or write failed: the caller has gone
                    code, message = grpc.StatusCode.CANCELLED, "the call was cut off"
                elif code is None:
                    log.exception("%s failed", self._name)
                    code, message = grpc.StatusCode.INTERNAL, "the server failed; its log has the details"
            self._metrics.count(self._name, code)
            context.set_code(code)
            context.set_details(message)
            return None

        return handle

    async def _respond(self, request: Any) -> bytes:
        began = time.perf_counter()
        response: bytes = (await self._act(request)).SerializeToString()
        self._metrics.succeeded(self._name, time.perf_counter() - began)
        return response

    async def unary_unary(self, data: bytes, _: Context) -> bytes:
        return await self._respond(self._parse(data))

    async def stream_unary(self, messages: AsyncIterator[bytes], _: Context) -> bytes:
        with self._gate.stream():
            return await self._respond(self._parse(data) async for data in messages)

    async def unary_stream(self, data: bytes, context: Context) -> None:
        began = time.perf_counter()

        async def send_all() -> None:
            async for response in self._act(self._parse(data)):
                await context.write(response.SerializeToString())

        with self._gate.stream() as stopping:
            await (_unless_stopping(send_all(), stopping) if hasattr(self._act, "endless") else send_all())
        self._metrics.succeeded(self._name, time.perf_counter() - began)

    async def stream_stream(self, _: Any, context: Context) -> None:
        arrivals: deque[float] = deque()

        async def requests(stopping: asyncio.Future[None]) -> AsyncIterator[Message]:
            while (data := await _unless_stopping(context.read(), stopping)) is not grpc.aio.EOF:
                arrivals.append(time.perf_counter())
                yield self._parse(data)

        with self._gate.stream() as stopping:
            async with aclosing(self._act(requests(stopping))) as responses:
                async for response in responses:
                    self._metrics.succeeded(self._name, time.perf_counter() - arrivals.popleft())
                    await context.write(response.SerializeToString())


async def _unless_stopping(work: Awaitable[Any], stopping: asyncio.Future[None]) -> Any:
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait((task, stopping), return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
    if stopping.done():
        raise Unavailable("the server is stopping")
    return task.result()


def bind(service: ServiceDescriptor, servicer: object, gate: Gate, metrics: RequestMetrics) -> grpc.GenericRpcHandler:
    handlers = {}
    for descriptor in service.methods:
        shape = "_".join(
            "stream" if end else "unary" for end in (descriptor.client_streaming, descriptor.server_streaming)
        )
        method = _Method(descriptor, getattr(servicer, descriptor.name), gate, metrics)
        handlers[descriptor.name] = getattr(grpc, f"{shape}_rpc_method_handler")(method.guarded(getattr(method, shape)))
    return grpc.method_handlers_generic_handler(service.full_name, handlers)
