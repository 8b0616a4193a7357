"""The one thread that uses the database. What waits for it is committed together, with one sync."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from voronoid import InvalidInput
from voronoid_proto.errors import ModelDamaged, StoreFailing, Unavailable
from voronoid_service.store import tables
from voronoid_service.store.fence import Moved
from voronoid_service.store.tables import ConnectionLost, Database, DatabaseError, Transaction

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0
_LARGEST_GROUP = 64 * 2**20
_LEAST_PROBE, _LARGEST_PROBE = 2**20, 16 * 2**20
_REFUSALS = (InvalidInput, Moved)
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class StoreUnreachable(Unavailable, StoreFailing):
    """Callers see it as a break, which they wait out."""


class InDoubt(StoreUnreachable):
    """Only reading the store back can tell whether the change was made."""


class _Task(NamedTuple):
    act: Callable[[Transaction], Any]
    size: int | None  # None if it only reads
    outcome: Future[Any]


class Committer:
    def __init__(self, database: Database, metrics: CollectorRegistry) -> None:
        self.failure: str | None = None
        """Why the last write failed, until a trial write succeeds."""
        self.on_change: Callable[[], None] = lambda: None
        """Called on the committer's thread when `failure` begins or ends."""
        self._database = database
        self._unreachable = False
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._probe_size, self._probe_at = 0, 0.0
        self._seconds = Histogram(
            "voronoid_store_commit_duration_seconds", "Time of a synced commit.", buckets=_BUCKETS, registry=metrics
        )
        self._bytes = Counter("voronoid_store_written_bytes", "Changed state that was committed.", registry=metrics)
        self._failures = Counter("voronoid_store_failures", "Writes that failed.", registry=metrics)
        failing = Gauge("voronoid_store_failing", "1 while writes are refused.", registry=metrics)
        failing.set_function(lambda: self.failure is not None)
        self._thread = threading.Thread(target=self._work, name="committer", daemon=True)
        self._thread.start()

    def check_writable(self) -> None:
        if (failure := self.failure) is not None:
            raise _failing(failure, self._unreachable)

    def submit[T](self, act: Callable[[Transaction], T], size: int | None) -> Future[T]:
        """`act` may be run again after a failure. It may raise `InvalidInput` or `Moved`, but only before it writes."""
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()
        self._tasks.put(_Task(act, size, outcome))
        return outcome

    async def read[T](self, act: Callable[[Transaction], T]) -> T:
        return await asyncio.wrap_future(self.submit(act, None))

    async def write[T](self, act: Callable[[Transaction], T], size: int = 0) -> T:
        return await asyncio.wrap_future(self.submit(act, size))

    def close(self) -> None:
        self._tasks.put(None)
        self._thread.join()

    def _work(self) -> None:
        while (group := self._next_group()) is not None:
            if group:
                self._commit(group)
            del group  # its pages may be large
            if self.failure is not None and time.monotonic() >= self._probe_at:
                self._probe()

    def _next_group(self) -> list[_Task] | None:
        group: list[_Task] = []
        size = 0
        while size < _LARGEST_GROUP:
            try:
                task = self._tasks.get(block=not group, timeout=RETRY_SECONDS)
            except queue.Empty:
                break
            if task is None:
                self._tasks.put(None)
                return group or None
            group.append(task)
            size += task.size or 0
        return group

    def _commit(self, group: list[_Task]) -> None:
        began, sizes = time.perf_counter(), [task.size for task in group if task.size is not None]
        try:
            with self._database.transaction() as transaction:
                results = [_attempt(task, transaction) for task in group]
        except Exception as error:
            if len(group) > 1 and not isinstance(error, ConnectionLost):  # so that only those fail that must
                for task in group:
                    self._commit([task])
            else:
                for task in group:
                    task.outcome.set_exception(self._explain(error, task.size))
            return
        if sizes:
            self._seconds.observe(time.perf_counter() - began)
            self._bytes.inc(sum(sizes))
        for task, result in zip(group, results, strict=True):
            (task.outcome.set_exception if isinstance(result, _REFUSALS) else task.outcome.set_result)(result)

    def _explain(self, error: Exception, size: int | None) -> Exception:
        if not isinstance(error, DatabaseError):
            return error
        self._failures.inc(size is not None)
        if error.damaged:
            return ModelDamaged(f"the store is damaged: {error}")
        lost = isinstance(error, ConnectionLost)
        if size is None:
            return (StoreUnreachable if lost else StoreFailing)(f"the store cannot be read: {error}")
        self._unreachable = lost
        self._probe_size = 0 if lost else min(max(size, _LEAST_PROBE), _LARGEST_PROBE)
        self._probe_at = time.monotonic() + RETRY_SECONDS
        if self.failure is None:
            log.error("the store is failing; changes are refused", extra={"cause": str(error)})
            self.failure = str(error)
            self.on_change()
        if isinstance(error, ConnectionLost) and error.in_doubt:
            return InDoubt(f"the store was lost during a commit, so the change may or may not have been made: {error}")
        return _failing(str(error), lost)

    def _probe(self) -> None:
        try:
            # In two commits, since SQLite would not write pages that the same transaction frees.
            for size in (self._probe_size, 0):
                with self._database.transaction() as transaction:
                    tables.probe(transaction, size)
        except DatabaseError as error:
            self.failure, self._unreachable = str(error), isinstance(error, ConnectionLost)
            self._probe_at = time.monotonic() + RETRY_SECONDS
        else:
            log.info("the store has recovered")
            self.failure = None
            self.on_change()


def _attempt(task: _Task, transaction: Transaction) -> Any:
    try:
        return task.act(transaction)
    except _REFUSALS as refusal:
        return refusal


def _failing(cause: str, unreachable: bool) -> StoreFailing:
    kind = StoreUnreachable if unreachable else StoreFailing
    return kind(f"the store cannot be written, so the change was not made: {cause}")
