"""Binds servicers to gRPC. Access, limits, status codes, the audit log and the life of a stream are all here.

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
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import Any, NamedTuple

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message

from voronoid import InvalidInput
from voronoid_proto.errors import DeadlineExceeded, PermissionDenied, Unauthenticated, status_of
from voronoid_service import limits
from voronoid_service.access import Access, Caller, Proof, Role, current_caller
from voronoid_service.backlog import Arrival, latest_arrival
from voronoid_service.gate import Gate, unless_stopping
from voronoid_service.logs import Refusals
from voronoid_service.metrics import RequestMetrics
from voronoid_service.parsing import Parser
from voronoid_service.roles import HEALTH_CHECKS, RULES

log = logging.getLogger(__name__)
Context = Any

_AUDITED_NUMBERS = ("candidate_id", "neuron_id", "replaced_id", "revision")


def endless[Act: Callable[..., Any]](act: Act) -> Act:
    vars(act)["endless"] = True
    return act


class Shared(NamedTuple):
    """What all the methods of one server use."""

    gate: Gate
    metrics: RequestMetrics
    access: Access
    refusals: Refusals
    new_call: Callable[[Method, Context, Proof], Call] | None = None  # a cluster has its own kind


def bind(service: ServiceDescriptor, servicer: object, shared: Shared) -> grpc.GenericRpcHandler:
    handlers = {}
    for descriptor in service.methods:
        act = getattr(servicer, descriptor.name)
        handle = _health_check(act) if descriptor.full_name in HEALTH_CHECKS else Method(descriptor, act, shared).handle
        # On the wire a single request is a stream of one. Bound as such, it is not read until the caller is known.
        wrap: Any = (
            grpc.stream_stream_rpc_method_handler
            if descriptor.server_streaming
            else grpc.stream_unary_rpc_method_handler
        )
        handlers[descriptor.name] = wrap(handle)
    return grpc.method_handlers_generic_handler(service.full_name, handlers)


def _health_check(act: Callable[[], Message]) -> Any:
    """Anyone gets an answer, even while the server starts, and nothing that they send is read."""

    async def handle(*_: Any) -> bytes:
        return act().SerializeToString()

    return handle


class Method:
    def __init__(self, descriptor: MethodDescriptor, act: Callable[[Any], Any], shared: Shared) -> None:
        rule = RULES.get(descriptor.containing_service.full_name, {}).get(descriptor.name)
        if rule is None:
            raise LookupError(f"no role is declared for {descriptor.full_name}")
        self.name, self.rule, self.act, self.shared = descriptor.name, rule, act, shared
        self.descriptor = descriptor
        self.parser = Parser(descriptor.input_type)
        ends = ("stream" if end else "unary" for end in (descriptor.client_streaming, descriptor.server_streaming))
        self.serve = getattr(Call, "_".join(ends))
        # A change is made whether or not its caller waits for it, and must then be logged.
        self._detached = rule.role is Role.admin and not descriptor.server_streaming

    async def handle(self, _: Any, context: Context) -> Any:
        return await self.call(context, _proof(context, self.shared.access))

    async def call(self, context: Context, proof: Proof) -> Any:
        """The page's calls come in here. After a failure this gives None, and the context has the status."""
        call = (self.shared.new_call or Call)(self, context, proof).run()
        return await (self.shared.gate.to_the_end(call) if self._detached else call)


class Call:
    def __init__(self, method: Method, context: Context, proof: Proof) -> None:
        self._method = method
        self._context = context
        self._gate, self._metrics, self._access, self._refusals, _ = method.shared
        self._proof = proof
        self._subject: dict[str, Any] = {}  # what the audit line will say

    async def run(self) -> Any:
        name = self._method.name
        try:
            current_caller.set(caller := self._admit())
            if self._method.rule.role is Role.admin:
                self._subject = {"call": name, "caller": caller.name, "peer": self._peer()}
            await self._gate.ready.wait()
            return await self._serve()
        except asyncio.CancelledError:
            self._metrics.count(name, grpc.StatusCode.CANCELLED)
            raise
        except Exception as error:
            code, message = status_of(error), str(error)
            if isinstance(error, Unauthenticated | PermissionDenied):
                self._refusals.log(name, self._peer(), error)
            elif isinstance(error, grpc.aio.BaseError):  # a read or write failed: the caller has gone
                code, message = grpc.StatusCode.CANCELLED, "the call was cut off"
            if code is None:
                log.exception("a call failed", extra={"call": name})
                code, message = grpc.StatusCode.INTERNAL, "the server failed; its log has the details"
        self._metrics.count(name, code)
        self._context.set_code(code)
        self._context.set_details(message)
        return None

    async def _serve(self) -> Any:
        return await self._method.serve(self)

    def _peer(self) -> str:
        return str(self._context.peer())

    async def _read(self) -> Any:
        return await self._context.read()

    async def _receive(self) -> Any:
        await self._gate.backlog.room()
        return await self._read()

    async def _send(self, data: bytes) -> None:
        await self._context.write(data)

    def _admit(self) -> Caller:
        """Asked again for each message, so that a stream does not outlive its token."""
        caller = self._access.identify(self._proof)
        caller.require_role(self._method.rule.role)
        return caller

    def _authorise(self, request: Message) -> None:
        caller = self._admit()
        if caller.models is not None:
            for model in self._method.rule.models(request):
                caller.require_model(model)

    def _parse(self, data: Any) -> tuple[Message, Arrival] | None:
        """None at the end of the requests."""
        if data is grpc.aio.EOF:
            return None
        arrival = self._gate.backlog.admit(self._method.parser.weigh(data))
        request = self._method.parser.parse(data)
        self._authorise(request)
        if self._subject:
            for model in self._method.rule.models(request):
                self._subject |= {"model": model, **_details(request)}
        return request, arrival

    async def _only_request(self) -> tuple[Message, Arrival]:
        if (parsed := self._parse(await unless_stalled(self._read()))) is None:
            raise InvalidInput("the call has no request")
        return parsed

    def _audit(self, response: Message) -> None:
        """One line for each call that needs the admin role, as soon as it has succeeded."""
        if self._subject:
            log.info("audit", extra=self._subject | _details(response))
            self._subject = {}

    async def _respond(self, request: Any) -> bytes:
        began = time.perf_counter()
        response = await self._method.act(request)
        self._audit(response)
        data: bytes = response.SerializeToString()
        self._metrics.succeeded(self._method.name, time.perf_counter() - began)
        return data

    async def _write(self, response: Message) -> None:
        self._audit(response)
        await self._send(response.SerializeToString())

    async def unary_unary(self) -> bytes:
        request, arrival = await self._only_request()
        with arrival:
            return await self._respond(request)

    async def stream_unary(self) -> bytes:
        async def read() -> Message | None:
            parsed = self._parse(await unless_stalled(self._read()))
            return parsed[0] if parsed else None

        with self._gate.stream():
            return await self._respond(_Requests(read))

    async def unary_stream(self) -> None:
        (request, _), act, began = await self._only_request(), self._method.act, time.perf_counter()
        is_endless = hasattr(act, "endless")  # then it holds no copy of a model, and its caller may take its time

        async def send_all() -> None:
            async with aclosing(act(request)) as responses:
                async for response in responses:
                    self._authorise(request)
                    await (self._write(response) if is_endless else unless_stalled(self._write(response)))

        with self._gate.stream() as stopping:
            await (unless_stopping(send_all(), stopping) if is_endless else send_all())
        self._metrics.succeeded(self._method.name, time.perf_counter() - began)

    async def stream_stream(self) -> None:
        times: deque[float] = deque()

        async def read() -> Message | None:
            if (parsed := self._parse(await unless_stopping(self._receive(), stopping))) is None:
                return None
            times.append(time.perf_counter())
            latest_arrival.set(parsed[1])
            return parsed[0]

        with self._gate.stream() as stopping:
            async with aclosing(self._method.act(_Requests(read))) as responses:
                async for response in responses:
                    self._metrics.succeeded(self._method.name, time.perf_counter() - times.popleft())
                    await self._write(response)


class _Requests(AsyncIterator[Message]):
    """Not a generator, whose frame would keep an idle stream's last request in memory."""

    def __init__(self, read: Callable[[], Awaitable[Message | None]]) -> None:
        self._read = read

    async def __anext__(self) -> Message:
        if (request := await self._read()) is None:
            raise StopAsyncIteration
        return request


async def unless_stalled(transfer: Awaitable[Any]) -> Any:
    try:
        async with asyncio.timeout(limits.STALL_SECONDS):
            return await transfer
    except TimeoutError:
        raise DeadlineExceeded(f"the call stalled: the limit for one message is {limits.STALL_SECONDS} s") from None


def _proof(context: Context, access: Access) -> Proof:
    certificate = None
    if access.certificate_role is not None:  # then TLS has let in no caller without a certificate
        certificate = next(iter(context.peer_identities() or ()), b"").decode(errors="replace")
    return Proof.of(dict(context.invocation_metadata()).get("authorization"), certificate)


def _details(message: Any) -> dict[str, Any]:
    """All that the audit log may show of a request or a response. Vectors and labels are not among it."""
    fields = {field.name: value for field, value in message.ListFields()}
    details = {}
    for name in _AUDITED_NUMBERS:
        field = message.DESCRIPTOR.fields_by_name.get(name)
        if field and (name in fields or not field.has_presence):  # an id may be 0
            details[name] = getattr(message, name)
    if isinstance(fields.get("model"), Message):
        details["revision"] = message.model.revision
    elif "model" in fields and "name" in fields:
        details["snapshot"] = message.name
    if "header" in fields:
        details["replace"] = message.header.replace
    return details
