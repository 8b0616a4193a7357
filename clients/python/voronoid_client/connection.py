"""What the client's logic needs of a transport: calls with our errors, and ways to wait.

That logic is written once, as coroutines. `aio.py` runs them on an event loop. In `blocking.py` every wait blocks the
thread instead, so they run to their end with no loop at all.
"""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any, Protocol

import grpc

from voronoid import InvalidInput
from voronoid.allowed import number
from voronoid.errors import quoted
from voronoid_client.routes import Routes
from voronoid_proto import channels
from voronoid_proto.errors import ServiceError, Unavailable, error_for
from voronoid_proto.v1 import models_pb2_grpc, monitoring_pb2_grpc, snapshots_pb2_grpc, vectors_pb2_grpc
from voronoid_proto.v1.models_pb2 import GetModelRequest

type Source[T] = Callable[[], Coroutine[Any, Any, T | None]]
"""Gives one item each time, and None at the end."""

SECONDS = number(0, math.inf)

_STUBS = (
    models_pb2_grpc.ModelServiceStub,
    vectors_pb2_grpc.VectorServiceStub,
    monitoring_pb2_grpc.MonitoringServiceStub,
    snapshots_pb2_grpc.SnapshotServiceStub,
)
_LONGEST_TRIAL = 2.0  # of an address that a cluster has named
_LONGEST_TIMEOUT = 1e6  # seconds; gRPC takes a much longer one to have passed already


def _model_of(request: Any) -> str:
    return getattr(request, "model", "") or getattr(request, "name", "")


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
        self._routes = Routes(address)
        self._channels: list[Any] = []
        self._methods: dict[str, dict[str, Any]] = {}  # by address
        self._connecting = threading.Lock()

    def _connect(self, address: str) -> dict[str, Any]:
        options = list((channels.OPTIONS | ({} if address == self.address else channels.WITHIN_A_CLUSTER)).items())
        with self._connecting:
            if self.closed:
                raise self.cut_off()
            if address not in self._methods:
                if self._tls is None:
                    self._channels.append(channel := self.channels.insecure_channel(address, options))
                else:
                    self._channels.append(channel := self.channels.secure_channel(address, self._tls, options))
                # A blocking call shows its trailing metadata only through `with_call`.
                self._methods[address] = {
                    f"{name}Request": getattr(method, "with_call", method)
                    for stub in _STUBS
                    for name, method in vars(stub(channel)).items()
                }
            return self._methods[address]

    def _channels_to_close(self) -> list[Any]:
        with self._connecting:
            self.closed = True
            return self._channels

    def deadline(self) -> float:
        """For a call that begins now."""
        return time.monotonic() + self.timeout

    def _start(self, address: str, kind: type, payload: Any, deadline: float | None) -> Any:
        if self.closed:
            raise self.cut_off()
        seconds = self.timeout if deadline is None else deadline - time.monotonic()
        timeout = seconds if seconds < _LONGEST_TIMEOUT else None
        methods = self._methods.get(address) or self._connect(address)
        return methods[kind.__name__](payload, timeout=timeout, metadata=self._metadata)

    def cut_off(self, cause: str = "the call was cancelled") -> ServiceError:
        if self.closed:
            return ServiceError("the client was closed")
        return Unavailable(f"the server at {self.address} is unavailable: {cause}")

    def error_for(self, error: grpc.RpcError, address: str) -> Exception:
        code, message = error.code(), error.details() or ""
        if code in channels.BREAKS or code is grpc.StatusCode.DEADLINE_EXCEEDED:
            self._routes.fail(address)
        ours = self.cut_off(message) if code in channels.BREAKS else error_for(code, message)
        vars(ours)["never_sent"] = channels.was_never_sent(error)
        return ours

    def _instead_of(self, tried: list[str], model: str, error: Unavailable) -> str:
        """Any call can go to another worker if it has not left yet."""
        if (address := self._routes.address_for(model)) in tried or not getattr(error, "never_sent", False):
            raise error
        return address

    async def call(self, request: Any, deadline: float | None = None) -> Any:
        """The deadline is by `time.monotonic`, and by default follows from the client's timeout."""
        tried = [self._routes.address_for(model := _model_of(request))]
        while True:
            try:
                response, trailers = await self._call(tried[-1], type(request), request, deadline)
            except Unavailable as error:
                tried.append(self._instead_of(tried, model, error))
            else:
                if trailers:
                    await self._note_owner(model, tried[-1], dict(trailers))
                return response

    async def _note_owner(self, model: str, informant: str, trailers: dict[str, str]) -> None:
        """A new address is tried first: from behind a load balancer or a firewall, it may be out of reach."""
        routes, owner = self._routes, trailers.get(channels.OWNER)
        # The user trusted the way to the given address with a readable token. It may be a tunnel, and the others not.
        if owner is None or (self._metadata and self._tls is None):
            return
        if owner != informant and owner not in routes.reached:
            if not routes.may_try(owner):
                return
            trial: Any = ()
            with suppress(ServiceError, InvalidInput):
                deadline = time.monotonic() + _LONGEST_TRIAL
                _, trial = await self._call(owner, GetModelRequest, GetModelRequest(name=model), deadline)
            if dict(trial or ()).get(channels.OWNER) != owner:
                return
        routes.learn(model, owner, trailers.get(channels.WORKERS, "").split())

    async def send_all(self, kind: type, requests: Iterator[Any], model: str) -> Any:
        address = self._routes.address_for(model)
        response, trailers = await self._call(address, kind, requests, None)
        await self._note_owner(model, address, dict(trailers or ()))
        return response

    async def receive_all(self, request: Any) -> list[Any]:
        tried = [self._routes.address_for(model := _model_of(request))]
        while True:
            replies, responses = self._open(tried[-1], type(request), request, None), []
            try:
                while (response := await replies.read()) is not None:
                    responses.append(response)
                return responses
            except Unavailable as error:
                tried.append(self._instead_of(tried, model, error))
            finally:
                replies.cancel()

    def subscribe(self, request: Any, deadline: float | None) -> Replies:
        return self._open(self._routes.address_for(_model_of(request)), type(request), request, deadline)

    def converse(self, model: str, kind: type, requests: Source[Any], deadline: float) -> Replies:
        return self._open(self._routes.address_for(model), kind, self._iterator(requests), deadline)

    def _open(self, address: str, kind: type, payload: Any, deadline: float | None) -> Replies:
        return self._replies(self._start(address, kind, payload, deadline), address)

    @abstractmethod
    async def _call(self, address: str, kind: type, payload: Any, deadline: float | None) -> tuple[Any, Any]:
        """The response, and the trailing metadata."""

    @abstractmethod
    def _replies(self, call: Any, address: str) -> Replies: ...

    @abstractmethod
    def _iterator(self, requests: Source[Any]) -> Any: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def use_disk[T](self, work: Callable[[], T]) -> T: ...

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
