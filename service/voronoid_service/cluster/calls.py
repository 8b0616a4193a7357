"""A call to a worker. It is served here if its model is here, and otherwise passed to the owner as it is."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, nullcontext
from typing import Any, NamedTuple

import grpc

from voronoid_proto import channels
from voronoid_proto.errors import ModelNotFound, Unavailable
from voronoid_service import names
from voronoid_service.access import Caller, Proof, current_caller
from voronoid_service.cluster import leases, listing, peers
from voronoid_service.cluster.leases import Worker
from voronoid_service.cluster.member import Member
from voronoid_service.cluster.ownership import Ownership, Tenure, moved
from voronoid_service.gate import unless_stopping
from voronoid_service.rpc import Call, Context, Method, unless_stalled
from voronoid_service.store.fence import Moved

_CREATING = ("CreateModel", "UploadModel")
_INTRODUCING = ("GetModel", *_CREATING)  # a client's first call about a model
_WORKERS_NAMED = 8
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25
_LONGEST_LISTING = 10.0


class Cluster(NamedTuple):
    member: Member
    ownership: Ownership
    peers: peers.Peers


class _Refused(Exception):
    """With the owner's status. The owner has counted it."""


class RoutedCall(Call):
    """A call is passed on at most once. If it finds its model gone, the worker that passed it on looks again."""

    def __init__(self, cluster: Cluster, method: Method, context: Context, proof: Proof) -> None:
        super().__init__(method, context, proof)
        self._member, self._ownership, self._peers = cluster
        self._descriptor = method.descriptor
        self._metadata = dict(context.invocation_metadata())
        self._forwarded = peers.is_forwarded(self._metadata)
        self._origin: str | None = None
        self._first: Any = None
        self._unread = False  # whether `_first` is what the servicer reads next
        self._begun = False  # once more than `_first` has passed, the call cannot be made again

    def _admit(self) -> Caller:
        if self._forwarded and self._origin is None:
            self._context.set_trailing_metadata(peers.NOT_TAKEN)
            self._proof, self._origin = peers.vouched_for(self._metadata, self._member.me, self._access)
            self._context.set_trailing_metadata(())
        return super()._admit()

    def _peer(self) -> str:
        return self._origin or super()._peer()

    async def _read(self) -> Any:
        if not self._unread:
            return await super()._read()
        first, self._unread = self._first, False
        if self._descriptor.client_streaming:
            self._first = None  # an idle stream must not hold a batch
        return first

    async def _send(self, data: bytes) -> None:
        self._begun = True
        await super()._send(data)

    async def _next_request(self, stopping: asyncio.Future[None]) -> Any:
        if self._descriptor.client_streaming and self._descriptor.server_streaming:
            return await unless_stopping(self._receive(), stopping)
        return await unless_stalled(self._read())

    def _as_a_stream(self) -> Any:
        streams = self._descriptor.client_streaming or self._descriptor.server_streaming
        return self._gate.stream() if streams else nullcontext()

    async def _serve(self) -> Any:
        with self._as_a_stream() as stopping:
            self._first = await self._next_request(stopping)
        request, arrival = self._parse(self._first) or (None, None)
        try:
            if request and self._method.name in listing.MERGES and not self._forwarded:
                query = request
                return await self._patiently(lambda _: self._list(query))
            name = next(iter(self._method.rule.models(request)), "") if request else ""
            del request
            if not (arrival and names.is_valid(name)):  # any worker gives the same answer
                return await self._serve_here(None)
            return await self._patiently(lambda again: self._route(name, again, arrival))
        except _Refused as refusal:
            self._context.set_code(refusal.args[0])
            self._context.set_details(refusal.args[1])
            return None

    async def _patiently(self, attempt: Callable[[bool], Awaitable[Any]]) -> Any:
        """A lost worker's models are back soon after its lease has run out."""
        deadline, pause = time.monotonic() + 2 * self._member.seconds + 5, 0.0
        while True:
            try:
                return await attempt(pause > 0)
            except Moved:
                if self._forwarded and not self._begun:
                    self._context.set_trailing_metadata(peers.NOT_TAKEN)
                if self._forwarded or self._begun or self._gate.stopping or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(pause := min(max(2 * pause, _FIRST_PAUSE), _LONGEST_PAUSE))

    async def _route(self, name: str, again: bool, arrival: Any) -> Any:
        with arrival:
            place = await self._ownership.locate(name, self._method.name in _CREATING, again or self._forwarded)
        if isinstance(place, Worker):
            if self._forwarded:
                raise moved(name)
            self._name_owner(place)
            with nullcontext() if self._descriptor.client_streaming or self._descriptor.server_streaming else arrival:
                return await self._forward(place)
        if place and self._method.name in _INTRODUCING and not self._forwarded:
            self._name_owner(self._member.me)
        return await self._serve_here(place)

    def _name_owner(self, owner: Worker) -> None:
        others = [worker.grpc for worker in self._member.workers if not worker.draining][:_WORKERS_NAMED]
        self._context.set_trailing_metadata(((channels.OWNER, owner.grpc), (channels.WORKERS, " ".join(others))))

    async def _serve_here(self, tenure: Tenure | None) -> Any:
        self._unread, self._begun = True, self._descriptor.client_streaming
        if tenure:
            tenure.calls += 1
        try:
            if self._forwarded and self._begun:
                await self._context.send_initial_metadata(peers.TAKEN)
            response = await super()._serve()
        except ModelNotFound:
            if tenure and not tenure.held:
                raise moved(tenure.name) from None
            raise
        finally:
            if tenure:
                tenure.calls -= 1
        if tenure and self._method.name == "ModelReady":  # which takes a missing model for an answer
            tenure.check_held()
        return response

    async def _replies(self, worker: Worker, rest: Callable[[], Awaitable[Any]] | None = None) -> AsyncIterator[bytes]:
        """`rest` gives the requests after the first. None is read until the worker has taken the call."""
        fault: Exception | None = None

        async def requests() -> AsyncIterator[bytes]:
            nonlocal fault
            yield self._first
            if rest and peers.TAKEN[0] in list(await call.initial_metadata()):
                self._begun, self._first = True, None
                try:
                    while (data := await rest()) is not grpc.aio.EOF:
                        yield data
                        del data
                except Exception as error:  # gRPC would hide it. It is raised after the answers to the earlier ones.
                    fault = error

        caller = peers.vouch(self._proof, self._peer(), self._access)
        call = self._peers.call(worker, self._descriptor, caller, requests())
        try:
            async for reply in call:
                yield reply
        except grpc.aio.AioRpcError as error:
            raise fault or _relayed(error, worker) from None
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise Unavailable(f"the worker {worker.name} was lost") from None  # and its channel closed
        finally:
            call.cancel()
        if fault:
            raise fault

    async def _forward(self, owner: Worker) -> bytes | None:
        descriptor, is_endless = self._descriptor, hasattr(self._method.act, "endless")

        async def rest() -> Any:
            data = await self._next_request(stopping)
            self._admit()
            return data

        async def relay() -> bytes | None:
            last = None
            replies: Any = self._replies(owner, rest if descriptor.client_streaming else None)
            async with aclosing(replies):
                async for reply in replies:
                    if not descriptor.server_streaming:
                        last = reply
                    elif descriptor.client_streaming:
                        await self._send(reply)
                    else:
                        self._admit()
                        await (self._send(reply) if is_endless else unless_stalled(self._send(reply)))
            return last

        with self._as_a_stream() as stopping:
            response: bytes | None = await (unless_stopping(relay(), stopping) if is_endless else relay())
        return response

    async def _list(self, request: Any) -> bytes:
        async def part_of(worker: Worker) -> bytes:
            try:
                async with asyncio.timeout(_LONGEST_LISTING):
                    return b"".join([reply async for reply in self._replies(worker)])
            except (Unavailable, TimeoutError) as error:  # a read may be made again
                raise Moved(str(error) or f"the worker {worker.name} does not answer") from None

        after = getattr(request, "page_token", None)
        stored = [] if after is None else await self._member.ask(lambda work: leases.stored(work, after))
        parts = await asyncio.gather(*map(part_of, await self._member.ask(leases.workers)))
        expected = filter(current_caller.get().may_use, stored)
        return listing.MERGES[self._method.name](request, parts, expected).SerializeToString()


def _relayed(error: grpc.aio.AioRpcError, worker: Worker) -> Exception:
    cause = f"the worker {worker.name} is unavailable: {error.details()}"
    if peers.was_not_taken(error):
        return Moved(cause)
    return Unavailable(cause) if error.code() in channels.BREAKS else _Refused(error.code(), error.details())
