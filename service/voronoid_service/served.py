"""A model under a name: whose turn it is, what has changed, and when a reply may leave."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor

from voronoid import Model
from voronoid.errors import quoted
from voronoid_proto.errors import ModelDamaged, ModelNotFound, StoreFailing
from voronoid_service.bell import Bell
from voronoid_service.contents import Contents
from voronoid_service.keeper import Commit, Keeper
from voronoid_service.store.committer import StoreUnreachable
from voronoid_service.timeline import Timeline
from voronoid_service.turns import Turns


class Served:
    def __init__(self, name: str, contents: Contents, threads: Executor) -> None:
        self.name = name
        self.key = object()
        """Stands for this model where it should not be kept alive."""
        self.turns = Turns(threads)
        self.keeper: Keeper | None = None
        """None if the server has no store, and once the model is deleted."""
        self.bell = Bell()
        """Rung for new events, and when the model is replaced or deleted."""
        self.deleted = False
        self.contents = contents
        self.info = contents.model.info()
        """As the last job left it."""
        self._take_note()

    @property
    def model(self) -> Model:
        return self.contents.model

    @property
    def revision(self) -> int:
        return self.contents.revision

    @property
    def timeline(self) -> Timeline:
        return self.contents.timeline

    @property
    def idle(self) -> bool:
        return self.turns.idle

    def end(self) -> None:
        """It has been deleted, or has gone to another worker."""
        self.deleted = True
        self.keeper = None  # they refer to each other, which would keep the arrays until a full collection
        self.bell.ring()

    def check_alive(self) -> None:
        if self.deleted:
            raise ModelNotFound(f"the model {quoted(self.name)} was deleted")
        if (keeper := self.keeper) is None:
            return
        keeper.fence.check_held()
        if error := keeper.unreadable:
            kind = StoreUnreachable if isinstance(error, StoreUnreachable) else StoreFailing
            raise kind(f"the model {quoted(self.name)} cannot be read back from the store: {error}")

    def check_writable(self) -> None:
        if keeper := self.keeper:
            keeper.check_writable()

    def note_change(self, *, promised: bool = True, replaces_model: bool = False) -> None:
        """In the model's turn. A change that is not `promised` is stored soon, but no reply waits for that."""
        self.contents.revision += 1
        if keeper := self.keeper:
            keeper.note(promised, replaces_model)

    def adopt(self, contents: Contents) -> None:
        """In the model's turn."""
        self.contents = contents
        self._take_note()

    def unstored(self) -> Commit | None:
        """In the model's turn: the commit that will store the model as it is now, unless that has been done."""
        return keeper.unstored() if (keeper := self.keeper) else None

    def submit[T](self, job: Callable[[], T], *, brief: bool) -> asyncio.Future[T]:
        def run() -> T:
            try:
                return job()
            finally:
                self._take_note()

        return self.turns.submit(run, brief=brief)

    async def stored[T](self, job: Callable[[], T], *, brief: bool) -> T:
        """Return a job's result once the model is stored as the job left it."""
        result, commit = await self.submit(lambda: (job(), self.unstored()), brief=brief)
        if commit:
            await commit.wait()
        return result

    async def change[T](
        self, action: Callable[[Model], T], *, brief: bool = False, replaces_model: bool = False
    ) -> tuple[T, int]:
        """Return the action's result, and the revision after it."""

        def job() -> tuple[T, int]:
            self.check_alive()
            self.check_writable()
            result = action(self.model)
            self.note_change(replaces_model=replaces_model)
            return result, self.revision

        return await self.stored(job, brief=brief)

    async def read[T](self, action: Callable[[Model], T], *, brief: bool = False) -> tuple[T, int]:
        """This too waits for the store, so that no report shows an id that a crash could give to something else.

        If the store fails, the action runs a second time.
        """

        def job() -> tuple[T, int]:
            self.check_alive()
            return action(self.model), self.revision

        try:
            return await self.stored(job, brief=brief)
        except StoreFailing, ModelDamaged:  # reads go on, from the model as it has been put back
            return await self.submit(job, brief=brief)

    async def replace(self, swap: Callable[[Contents], None]) -> None:
        """Put another model in this one's place, between two batches."""
        await self.stored(self.check_writable, brief=True)  # for the snapshot that is taken of this one
        await self.change(lambda _: swap(self.contents), brief=True, replaces_model=True)
        self.bell.ring()

    def _take_note(self) -> None:
        self.info = self.model.info()
        if self.info.latest_event != self.timeline.latest:
            self.timeline.mark(self.model, self.info.latest_event)
            self.bell.ring()
