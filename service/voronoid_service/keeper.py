"""Keeps one served model stored. It gathers changes, commits them together, and undoes those that it could not."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from voronoid.pages import Changes, Ledger
from voronoid_proto.errors import ModelNotFound
from voronoid_service.contents import Contents
from voronoid_service.store import snapshots, tables
from voronoid_service.store.committer import RETRY_SECONDS, Committer, InDoubt
from voronoid_service.store.fence import Fence, Moved
from voronoid_service.store.snapshots import Retention
from voronoid_service.store.tables import State, Transaction

if TYPE_CHECKING:
    from voronoid_service.served import Served

log = logging.getLogger(__name__)

MONITORING_SECONDS = 1.0
"""The longest that changes wait for a commit when no reply waits for them."""

# A commit costs about the same for one batch as for many, so a stream with more under way may wait for company.
_LONGEST_WAIT, _PAUSE = 0.025, 0.002


@dataclass(eq=False)
class Commit:
    """Changes that are stored, or undone, together."""

    changed: bool = False
    promised: bool = False  # by a reply. Otherwise it holds only monitoring.
    replaces_model: bool = False
    urgent: bool = False
    error: Exception | None = None
    wanted: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    async def wait(self, urgent: bool = True) -> None:
        self.urgent |= urgent
        self.wanted.set()
        await self.ended.wait()
        if self.error:
            raise type(self.error)(*self.error.args)  # a shared one would gather every waiter's traceback


class Keeper:
    def __init__(
        self,
        served: Served,
        committer: Committer,
        fence: Fence,
        retention: Retention,
        state: State,
        ledger: Ledger,
        since: float,
    ) -> None:
        """`since` is the time of the last automatic snapshot."""
        self.unreadable: Exception | None = None
        """Set while the model holds changes that were not stored, and cannot be read back from the store."""
        self.fence = fence
        self._served = served
        self._committer = committer
        self._retention = retention
        self._state = state
        self._ledger = ledger
        self._snapshot_time = min(since, time.time())  # the clock may have been put back
        self._open = Commit()
        self._closed: Commit | None = None  # the one being written
        self._task: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()

    def check_writable(self) -> None:
        self._committer.check_writable()

    def note(self, promised: bool, replaces_model: bool = False) -> None:
        """In the model's turn, after a change."""
        commit = self._open
        commit.promised |= promised
        commit.replaces_model |= replaces_model
        if not commit.changed:
            commit.changed = True
            self._loop.call_soon_threadsafe(self._start)

    def unstored(self) -> Commit | None:
        """In the model's turn: what must end before the model as it is now is stored."""
        return self._open if self._open.changed else self._closed

    def _start(self) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._keep_storing())

    async def _keep_storing(self) -> None:
        while self._open.changed:
            await self._due(self._open)
            try:
                await self._commit()
            except Exception as error:
                await self._recover(error)

    async def _due(self, commit: Commit) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(MONITORING_SECONDS):
                await commit.wanted.wait()
        deadline, revision = self._loop.time() + _LONGEST_WAIT, None
        while commit.promised and not commit.urgent and self._loop.time() < deadline:
            if self._served.idle and revision == self._served.revision:
                break
            revision = self._served.revision
            await asyncio.sleep(_PAUSE)

    async def _commit(self) -> None:
        commit, state, changes = await self._served.turns.submit(self._close)
        if commit.promised and time.time() - self._snapshot_time >= self._retention.every and not commit.replaces_model:
            await self._take_periodic_snapshot()

        def write(transaction: Transaction) -> None:
            tables.check_present(transaction, state)
            if commit.replaces_model:
                snapshots.take_automatic(transaction, state.model, self._retention.kept)
            tables.write(transaction, state, changes)

        await self._committer.write(self.fence.around(write), changes.size)
        self._ledger, self._closed = changes.ledger, None
        commit.ended.set()

    def _close(self) -> tuple[Commit, State, Changes]:
        """In the model's turn."""
        commit = self._closed = self._open
        self._open = Commit()
        served, ledger = self._served, self._ledger.for_another_model() if commit.replaces_model else self._ledger
        state = self._state._replace(taken=time.time(), revision=served.revision, learned=served.info.learned)
        return commit, state, served.contents.changes(ledger)

    async def _take_periodic_snapshot(self) -> None:
        """Of the model as it stood before the changes in hand. If there is no room for it, they may still fit."""
        self._snapshot_time, model = time.time(), self._state.model
        try:
            await self._committer.write(
                self.fence.around(lambda work: snapshots.take_automatic(work, model, self._retention.kept))
            )
        except Exception as error:
            log.warning("a periodic snapshot failed", extra={"model": model, "cause": str(error)})

    async def _recover(self, error: Exception) -> None:
        failed = await self._served.turns.submit(lambda: self._undo(error))
        for commit in failed:
            commit.ended.set()
        while self.unreadable and not self._served.deleted:
            await asyncio.sleep(RETRY_SECONDS)
            await self._served.turns.submit(self._reload)

    def _undo(self, error: Exception) -> list[Commit]:
        """In the model's turn. What followed the failed changes was built on them, so it goes too."""
        failed = [commit for commit in (self._closed, self._open) if commit]
        self._closed, self._open = None, Commit()
        for commit in failed:
            commit.error = error
        if isinstance(error, ModelNotFound | Moved):
            return failed
        if isinstance(error, InDoubt) or any(commit.promised for commit in failed):
            self._reload()
        else:
            self._open.changed = True  # monitoring goes on, and is stored when it can be
        return failed

    def _reload(self) -> None:
        """In the model's turn."""
        try:
            stored = self._committer.submit(lambda work: tables.read(work, self._state.id), None).result()
            contents, self._ledger = Contents.assemble(*stored)
        except Exception as error:
            self.unreadable = error
        else:
            self._served.adopt(contents)
            self.unreadable = None
