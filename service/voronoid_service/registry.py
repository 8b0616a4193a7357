"""The served models by name: loading, adding, rolling back and deleting them."""

import asyncio
import logging
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from typing import Any

from voronoid import InvalidInput, Model, footprint
from voronoid.errors import quoted
from voronoid.pages import Ledger
from voronoid_proto.errors import LimitReached, ModelDamaged, ModelExists, ModelNotFound, StoreFailing
from voronoid_service.contents import Contents
from voronoid_service.keeper import Keeper
from voronoid_service.memory import Memory
from voronoid_service.names import check_name
from voronoid_service.served import Served
from voronoid_service.store import snapshots, tables
from voronoid_service.store.committer import RETRY_SECONDS, Committer, InDoubt, StoreUnreachable
from voronoid_service.store.fence import Fence
from voronoid_service.store.tables import LIVE, State, Transaction
from voronoid_service.timeline import Timeline

log = logging.getLogger(__name__)

_THREADS = 256  # started as needed; a model uses one at a time, so a long batch does not hold up other models
_JOIN_SECONDS = 0.5
_STORED_COPIES = 4  # in a rollback: the pages, their arrays, the model, and the pages to write


class Registry:
    def __init__(
        self,
        store: Committer | None = None,
        retention: snapshots.Retention | None = None,
        memory: Memory | None = None,
        max_models: int = sys.maxsize,
    ) -> None:
        """Without a store, models are held in memory only."""
        self.memory = memory or Memory()
        self.damaged: dict[str, str] = {}
        """Why each stored model that is not served could not be read."""
        self.fence_of: Callable[[str], Fence] = lambda _: Fence()
        """For a model's name. A worker of a cluster replaces it."""
        self._store = store
        self._retention = retention or snapshots.Retention()
        self._models: dict[str, Served] = {}
        self._max_models = max_models
        self._beginning: set[str] = set()  # new names, on their way to the store
        self._changing: dict[str, asyncio.Task[Any]] = {}
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="model")

    @property
    def store(self) -> Committer:
        if self._store is None:
            raise InvalidInput("the server was started with --no-store, so it has no snapshots")
        return self._store

    @property
    def count(self) -> int:
        return len(self._models) + len(self.damaged) + len(self._beginning)

    def has(self, name: str) -> bool:
        return name in self._models or name in self.damaged or name in self._changing

    async def write[T](self, name: str, act: Callable[[Transaction], T]) -> T:
        """Change what is stored under a model's name."""
        return await self.store.write(self.fence_of(name).around(act))

    def get(self, name: str) -> Served:
        if name not in self._models:
            self._check_undamaged(name)
            raise ModelNotFound(f"no model is named {quoted(name)}")
        return self._models[name]

    def all(self) -> list[Served]:
        """In order of name. Safe to call from any thread."""
        return [served for _, served in sorted(self._models.copy().items())]

    def claim_neuron(self, served: Served) -> AbstractContextManager[None]:
        """Around an edit that may add a neuron and a label."""
        settings = served.info.settings
        return self.memory.claim("the neuron", kept=footprint.neuron(settings) + footprint.label(settings))

    def _check_undamaged(self, name: str) -> None:
        if name in self.damaged:
            cause = self.damaged[name]
            raise ModelDamaged(f"the stored model {quoted(name)} cannot be read: {cause}. Roll it back, or delete it.")

    def check_name(self, name: str, replace: bool = False) -> None:
        check_name(name, "a model's name")
        self._check_undamaged(name)
        if name in self._models and not replace:
            raise ModelExists(f"a model named {quoted(name)} already exists")
        if name not in self._models and self.count - (name in self._beginning) >= self._max_models:
            raise LimitReached(f"the server is at its limit of {self._max_models:,} models (--max-models)")

    async def load(self) -> None:
        """Serve every stored model that can be read."""
        try:
            states = await self._store.read(tables.states) if self._store else []
        except (ModelDamaged, StoreFailing) as error:
            raise InvalidInput(f"cannot list the stored models: {error}") from None
        try:
            await self._serve_stored(states, Fence())
        except StoreUnreachable as error:
            raise InvalidInput(f"cannot load the stored models: {error}") from None

    async def take_up(self, name: str, fence: Fence, then: Callable[[], object]) -> None:
        """Serve what is stored under a name that has become this worker's. No other change comes before `then`."""

        async def take_up() -> None:
            await self._serve_stored(await self.store.read(lambda work: tables.states(work, name)), fence)
            then()

        await self._alone(name, take_up)

    async def put_down(self, name: str, then: Callable[[], object]) -> None:
        """Store and forget a model whose fence already refuses its use. No other change comes before `then`."""

        async def put_down() -> None:
            if (served := self._models.get(name)) and (commit := await served.submit(served.unstored, brief=True)):
                with suppress(Exception):  # those who were promised it are told
                    await commit.wait()
            self._forget(name)
            then()

        await self._alone(name, put_down)

    async def _serve_stored(self, states: list[State], fence: Fence) -> None:
        snapshot_times = {state.model: state.taken for state in states if state.automatic}
        for state in states:
            if state.snapshot == LIVE:
                try:
                    contents, ledger = await self._read(state)
                except StoreUnreachable:  # that says nothing of the model
                    raise
                except (InvalidInput, StoreFailing) as error:
                    log.error("a stored model cannot be read", extra={"model": state.model, "cause": str(error)})
                    self.damaged[state.model] = str(error)
                else:
                    served = self._models[state.model] = Served(state.model, contents, self._threads)
                    since = snapshot_times.get(state.model, 0.0)
                    served.keeper = Keeper(served, self.store, fence, self._retention, state, ledger, since)

    async def _settle(self, name: str) -> None:
        """After a creation or a deletion that may or may not have been made, serve what the store holds."""
        while True:
            with suppress(StoreFailing):
                states = await self.store.read(lambda work: tables.states(work, name))
                if not states:
                    self._forget(name)
                elif name not in self._models:
                    await self._serve_stored(states, self.fence_of(name))
                if name in self._models:
                    self.damaged.pop(name, None)
                return
            await asyncio.sleep(RETRY_SECONDS)

    def _forget(self, name: str) -> None:
        self.damaged.pop(name, None)
        if served := self._models.pop(name, None):
            served.end()
            self.memory.note_discard()

    async def _read(self, state: State) -> tuple[Contents, Ledger]:
        stored = await self.store.read(lambda transaction: tables.read(transaction, state.id))
        return await self.on_thread(lambda: Contents.assemble(*stored))

    async def on_thread[T](self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def _alone[T](self, name: str, change: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """What decides whether a name exists runs one at a time, and to its end even if the caller leaves."""
        while name in self._changing:
            await asyncio.wait([self._changing[name]])
        return await asyncio.shield(self._start_alone(name, change()))

    def _start_alone[T](self, name: str, change: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def finish(task: asyncio.Task[T]) -> None:
            del self._changing[name]
            if not task.cancelled() and isinstance(task.exception(), InDoubt):
                self._start_alone(name, self._settle(name))

        task = self._changing[name] = asyncio.create_task(change)
        task.add_done_callback(finish)
        return task

    async def add(
        self, name: str, build: Callable[[], Model], replace: bool = False, *, created: bool = False
    ) -> Served:
        """`created` says that the model is new, so that the events it comes with have happened just now."""
        self.check_name(name, replace)
        if self._store:
            self._store.check_writable()
        model = await self.on_thread(build)

        async def place() -> Served:
            self.check_name(name, replace)  # another call may have taken it meanwhile
            if served := self._models.get(name):
                await served.replace(lambda contents: contents.replace(model))
                self.memory.note_discard()
                return served
            self._beginning.add(name)
            try:
                return await self._begin(name, Contents(model, Timeline(0 if created else model.info().latest_event)))
            finally:
                self._beginning.remove(name)

        return await self._alone(name, place)

    async def _begin(self, name: str, contents: Contents, over_damaged: bool = False) -> Served:
        served = Served(name, contents, self._threads)
        if self._store:
            state = State(tables.new_id(), name, LIVE, time.time(), served.revision, served.info.learned)
            fence = self.fence_of(name)
            changes = await self.on_thread(lambda: contents.changes(Ledger()))

            def write(transaction: Transaction) -> None:
                if over_damaged:
                    snapshots.set_aside(transaction, name)
                tables.write(transaction, state, changes)

            await self._store.write(fence.around(write), changes.size)
            served.keeper = Keeper(served, self._store, fence, self._retention, state, changes.ledger, state.taken)
        self._models[name] = served
        return served

    async def roll_back(self, name: str, snapshot: str) -> Served:
        def find(transaction: Transaction) -> int:
            return snapshots.find(transaction, name, snapshot).id

        async def claim_and_roll_back() -> Served:
            size = await self.store.read(lambda work: tables.size(work, find(work)))
            with self.memory.claim("the rollback", passing=_STORED_COPIES * size):
                return await roll_back()

        async def roll_back() -> Served:
            stored = await self.store.read(lambda work: tables.read(work, find(work)))
            try:
                earlier, _ = await self.on_thread(lambda: Contents.assemble(*stored))
            except InvalidInput as error:
                raise ModelDamaged(f"the snapshot {quoted(snapshot)} cannot be read: {error}") from None
            if served := self._models.get(name):
                await served.replace(lambda contents: contents.roll_back(earlier))
                self.memory.note_discard()
                return served
            earlier.skip_unknown_numbers()
            served = await self._begin(name, earlier, over_damaged=True)
            self.damaged.pop(name, None)
            return served

        return await self._alone(name, claim_and_roll_back)

    async def delete(self, name: str) -> None:
        """With its snapshots. This is tried even while the store is failing, since it makes room."""

        async def delete() -> None:
            if name not in self.damaged:
                self.get(name)
            if self._store:
                await self.write(name, lambda work: tables.delete(work, tables.states(work, name)))
            self._forget(name)

        await self._alone(name, delete)

    async def close(self, seconds: float) -> bool:
        """Store what is not stored yet. Return whether the jobs that had begun ended within that time."""

        async def store(served: Served) -> None:
            if commit := await asyncio.wait_for(served.submit(served.unstored, brief=True), seconds):
                await commit.wait()

        await asyncio.gather(*map(store, self.all()), return_exceptions=True)
        closer = threading.Thread(target=self._threads.shutdown)
        closer.start()
        await asyncio.to_thread(closer.join, _JOIN_SECONDS)
        return not closer.is_alive()
