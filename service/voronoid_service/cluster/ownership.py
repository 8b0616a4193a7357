"""The models that a worker owns: taking them, giving them up, and finding the owners of the others."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any

from voronoid.errors import quoted
from voronoid_proto.errors import ModelNotFound, StoreFailing, Unavailable
from voronoid_service.cluster import leases
from voronoid_service.cluster.leases import Worker
from voronoid_service.cluster.member import Lease, Member, preferred
from voronoid_service.registry import Registry
from voronoid_service.store.fence import Fence, Moved
from voronoid_service.store.tables import Transaction

log = logging.getLogger(__name__)
Move = Callable[[str], Coroutine[Any, Any, None]]

_MOVES_AT_ONCE = 4
_MOST_REMEMBERED = 100_000  # owners


class Tenure(Fence):
    """One worker's ownership of one name, under one number."""

    def __init__(self, name: str, number: int, lease: Lease) -> None:
        self.name, self.number, self.lease = name, number, lease
        self.ended = False
        self.calls = 0
        self.placed_among: list[Worker] | None = None
        """The workers among which this one was last found to be the right owner."""

    @property
    def held(self) -> bool:
        return not self.ended and self.lease.valid

    def check_held(self) -> None:
        if not self.held:
            raise moved(self.name)

    def around[T](self, write: Callable[[Transaction], T]) -> Callable[[Transaction], T]:
        def fenced(work: Transaction) -> T:
            if not leases.hold(work, self.name, self.number):
                self.ended = True
                raise moved(self.name)
            return write(work)

        return fenced


def moved(name: str) -> Moved:
    return Moved(f"the model {quoted(name)} is moving to another worker")


class Ownership:
    def __init__(self, member: Member, registry: Registry) -> None:
        self._member = member
        self._registry = registry
        self._tenures: dict[str, Tenure] = {}
        self._moving: dict[str, asyncio.Task[None]] = {}
        self._unfinished: set[str] = set()  # PostgreSQL may have these down as this worker's
        self._owners: dict[str, Worker] = {}
        registry.fence_of = self._fence_of

    def _fence_of(self, name: str) -> Tenure:
        if name not in self._tenures:
            raise ModelNotFound(f"no model is named {quoted(name)}")
        return self._tenures[name]

    def _is_for_me(self, name: str) -> bool:
        member = self._member
        choice = preferred(name, member.workers)
        return choice is not None and choice.id == member.lease.id and not member.me.draining

    async def locate(self, name: str, creating: bool, afresh: bool) -> Tenure | Worker | None:
        """Where a call belongs: here, or with another worker. None if there is no such model. It may raise `Moved`."""
        while name in self._moving:
            await asyncio.wait([self._moving[name]])
        if tenure := self._tenures.get(name):
            if tenure.held:
                return tenure
            await self._move(name, self._give_up)
        if (known := self._owners.get(name)) and not afresh and known in self._member.workers:
            return known
        self._owners.pop(name, None)
        owner, exists = await self._member.ask(lambda work: leases.look_up(work, name))
        if owner and owner.key != self._member.me.key:
            if len(self._owners) >= _MOST_REMEMBERED:
                self._owners.clear()
            self._owners[name] = owner
            return owner
        if not (exists or creating):
            return None
        if owner or self._is_for_me(name):
            await self._move(name, self._take)
            if (tenure := self._tenures.get(name)) and tenure.held:
                return tenure
        elif (choice := preferred(name, self._member.workers)) is None:
            raise Unavailable("every worker of the cluster is stopping")
        elif choice.key != self._member.me.key:
            return choice
        raise moved(name)

    async def _move(self, name: str, move: Move) -> None:
        """One at a time for each name, and to its end even if the caller leaves."""
        while name in self._moving:
            await asyncio.wait([self._moving[name]])
        await asyncio.shield(self._start(name, move))

    def _start(self, name: str, move: Move) -> asyncio.Task[None]:
        def finish(task: asyncio.Task[None]) -> None:
            del self._moving[name]
            if task.cancelled() or task.exception():
                self._unfinished.add(name)

        task = self._moving[name] = asyncio.create_task(move(name))
        task.add_done_callback(finish)
        return task

    async def _take(self, name: str) -> None:
        if name in self._tenures or not (lease := self._member.lease).valid:
            return
        number = await self._member.ask(lambda work: leases.claim(work, name, lease.id))
        if number is not None:
            tenure = Tenure(name, number, lease)
            await self._registry.take_up(name, tenure, then=lambda: self._tenures.update({name: tenure}))

    async def _give_up(self, name: str) -> None:
        if (tenure := self._tenures.get(name)) is None:
            return
        tenure.ended = True
        await self._registry.put_down(name, then=lambda: self._tenures.pop(name))
        if tenure.lease.valid:
            await self._member.ask(lambda work: leases.release(work, name, tenure.number))

    async def _give_up_if_unwanted(self, name: str) -> None:
        if (tenure := self._tenures.get(name)) and self._is_unwanted(tenure):
            await self._give_up(name)

    async def _take_if_wanted(self, name: str) -> None:
        if self._is_for_me(name):
            await self._take(name)

    def _is_unwanted(self, tenure: Tenure) -> bool:
        if not self._registry.has(tenure.name):  # it is yet to be made, or has been deleted
            return not tenure.calls
        if tenure.placed_among is not self._member.workers and self._is_for_me(tenure.name):
            tenure.placed_among = self._member.workers
        return tenure.placed_among is not self._member.workers

    async def _move_all(self, names: Iterable[str], move: Move) -> None:
        waiting = iter(list(names))

        async def work() -> None:
            for name in waiting:
                with suppress(StoreFailing):  # it is noted as unfinished
                    await self._move(name, move)

        await asyncio.gather(*(work() for _ in range(_MOVES_AT_ONCE)))

    def drop_lost(self) -> None:
        """This needs no database, so a worker that is cut off still ends its models' watches and series."""
        for name, tenure in self._tenures.items():
            if not tenure.held and name not in self._moving:
                self._start(name, self._give_up)

    async def shed(self) -> None:
        """Give up the models that another worker should have."""
        unwanted = (name for name, tenure in self._tenures.items() if self._is_unwanted(tenure))
        await self._move_all(unwanted, self._give_up_if_unwanted)

    async def gather(self) -> None:
        """Take this worker's share of the models that have no owner."""
        free = await self._member.ask(leases.free)
        unfinished, self._unfinished = self._unfinished, set()
        await self._move_all(unfinished, self._take)
        await self._move_all(filter(self._is_for_me, free), self._take_if_wanted)

    async def give_up_all(self) -> None:
        await self._move_all([*self._tenures, *self._moving], self._give_up)
