"""What the client's logic needs of a transport: calls with our errors, and ways to wait.

That logic is written once, as coroutines. `aio.py` runs them on an event loop. In `blocking.py` every wait blocks the
thread instead, so they run to their end with no loop at all.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any, Protocol, TypeVar

import grpc

from voronoid import InvalidInput
from voronoid.allowed import number
from voronoid.errors import quoted
from voronoid_proto.errors import ServiceError, Unavailable, error_for
from voronoid_proto.v1 import models_pb2_grpc, monitoring_pb2_grpc, snapshots_pb2_grpc, vectors_pb2_grpc

T = TypeVar("T")
Source = Callable[[], Coroutine[Any, Any, T | None]]
"""Gives one item each time, and None at the end."""

SECONDS = number(0, math.inf)

_OPTIONS = [
    ("grpc.max_receive_message_length", -1),  # the size of a reply follows from what was asked
    ("grpc.keepalive_time_ms", 10_000),  # so that a call on a server that vanished ends
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.enable_http_proxy", 0),  # a proxy set for the web should not be handed the vectors
    ("grpc.use_local_subchannel_pool", 1),  # a new client does not inherit an old one's failures
]
_STUBS = (
    models_pb2_grpc.ModelServiceStub,
    vectors_pb2_grpc.VectorServiceStub,
    monitoring_pb2_grpc.MonitoringServiceStub,
    snapshots_pb2_grpc.SnapshotServiceStub,
)
# A call that is cut off may end with any of these, depending on the moment.
_BREAKS = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.UNKNOWN)
_LONGEST_TIMEOUT = 1e6  # seconds; gRPC takes a much longer one to have passed already


class Replies(Protocol):
    """The streamed responses of a call."""

    async def read(self) -> Any:
        """None after the last."""

    def cancel(self) -> None: ...


class Condition(Protocol):
    """As `threading.Condition`."""

    def __enter__(self) -> object: ...

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> None: ...

    async def wait_for(self, predicate: Callable[[], object]) -> None: ...

    def notify_all(self) -> None: ...


class Connection(ABC):
    """A request's type names its method, since each method has a request type of its own."""

    channels: Any
    """`grpc` or `grpc.aio`."""

    def __init__(
        self,
        address: str,
        metadata: tuple[tuple[str, str], ...],
        tls: grpc.ChannelCredentials | None,
        timeout: float | None,
        patience: float,
    ) -> None:
        if not isinstance(address, str):
            raise InvalidInput(f"address must be text, as in '127.0.0.1:50051', not {quoted(address)}")
        self.address = address
        self.timeout: float = math.inf if timeout is None else SECONDS.check("timeout", timeout)
        self.patience: float = SECONDS.check("patience", patience)
        self.closed = False
        self._metadata = metadata or None
        self._tls = tls
        self._channel: Any = None
        self._methods: dict[str, Any] = {}

    def _connect(self) -> None:
        if self._tls is None:
            self._channel = self.channels.insecure_channel(self.address, _OPTIONS)
        else:
            self._channel = self.channels.secure_channel(self.address, self._tls, _OPTIONS)
        stubs = [stub(self._channel) for stub in _STUBS]
        self._methods = {f"{name}Request": method for stub in stubs for name, method in vars(stub).items()}

    def deadline(self) -> float:
        """For a call that begins now."""
        return time.monotonic() + self.timeout

    def _start(self, kind: type, payload: Any, deadline: float | None) -> Any:
        if self.closed:
            raise self.cut_off()
        seconds = self.timeout if deadline is None else deadline - time.monotonic()
        timeout = seconds if seconds < _LONGEST_TIMEOUT else None
        return self._methods[kind.__name__](payload, timeout=timeout, metadata=self._metadata)

    def cut_off(self, cause: str = "the call was cancelled") -> ServiceError:
        if self.closed:
            return ServiceError("the client was closed")
        return Unavailable(f"the server at {self.address} is unavailable: {cause}")

    def error_for(self, error: grpc.RpcError) -> Exception:
        message = error.details() or ""
        return self.cut_off(message) if error.code() in _BREAKS else error_for(error.code(), message)

    async def call(self, request: Any, deadline: float | None = None) -> Any:
        """The deadline is by `time.monotonic`, and by default follows from the client's timeout."""
        return await self._call(type(request), request, deadline)

    async def send_all(self, kind: type, requests: Iterator[Any]) -> Any:
        return await self._call(kind, requests, None)

    async def receive_all(self, request: Any) -> list[Any]:
        replies, responses = self.subscribe(request, None), []
        try:
            while (response := await replies.read()) is not None:
                responses.append(response)
        finally:
            replies.cancel()
        return responses

    def subscribe(self, request: Any, deadline: float | None) -> Replies:
        return self._replies(self._start(type(request), request, deadline))

    def converse(self, kind: type, requests: Source[Any], deadline: float) -> Replies:
        return self._replies(self._start(kind, self._iterator(requests), deadline))

    @abstractmethod
    async def _call(self, kind: type, payload: Any, deadline: float | None) -> Any: ...

    @abstractmethod
    def _replies(self, call: Any) -> Replies: ...

    @abstractmethod
    def _iterator(self, requests: Source[Any]) -> Any: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def use_disk(self, work: Callable[[], T]) -> T: ...

    @abstractmethod
    def spawn(self, work: Coroutine[Any, Any, None]) -> Callable[[], object]:
        """Run the work beside the caller. Return what interrupts it, where that can be done."""

    @abstractmethod
    def caller(self) -> object:
        """Equal for two calls only if the first must be over by the time of the second."""

    @abstractmethod
    def condition(self) -> Condition: ...

    @abstractmethod
    def future(self) -> Any: ...

    @abstractmethod
    def result(self, future: Any) -> Awaitable[Any]:
        """Raises TimeoutError after the client's timeout. A caller that stops waiting cancels the future."""
