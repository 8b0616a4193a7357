"""The served models, and the taking of turns on each."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from voronoid import InvalidInput, Model
from voronoid.errors import quoted
from voronoid_proto.errors import ModelExists, ModelNotFound
from voronoid_proto.limits import MAX_NAME_LENGTH
from voronoid_service.bell import Bell
from voronoid_service.timeline import Timeline

T = TypeVar("T")

_THREADS = 256  # started as needed; a model uses one at a time, so a long batch does not hold up other models


class Served:
    """A model under a name. Calls on it run one at a time, in the order they arrived."""

    def __init__(self, name: str, model: Model, created: bool, threads: ThreadPoolExecutor) -> None:
        self.name = name
        self.model = model
        self.info = model.info()
        """As the last job left it."""
        self.timeline = Timeline(start=0 if created else self.info.latest_event)
        self.bell = Bell()
        """Rung for new events, and when the model is replaced or deleted."""
        self.revision = 1
        self.deleted = False
        self._threads = threads
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._busy = False
        self._guard = threading.Lock()
        self._take_note()

    @property
    def idle(self) -> bool:
        """Once true, it stays so until the event loop submits a job."""
        return not self._busy

    def check_alive(self) -> None:
        if self.deleted:
            raise ModelNotFound(f"the model {quoted(self.name)} was deleted")

    async def call(self, action: Callable[[Model], T], *, changes: bool = False, brief: bool = False) -> tuple[T, int]:
        """Return the action's result, and the revision after it."""

        def job() -> tuple[T, int]:
            self.check_alive()
            result = action(self.model)
            self.revision += changes
            return result, self.revision

        return await self.submit(job, brief=brief)

    def submit(self, job: Callable[[], T], *, brief: bool) -> asyncio.Future[T]:
        """Queue a job. Cancelling it has an effect only until it starts, so none is ever left half done.

        A `brief` job is not worth the hop to a thread: if the model is idle, it runs here and now.
        """
        if brief and self.idle:
            done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
            done.set_result(self._run(job))
            return done
        outcome: Future[T] = Future()
        with self._guard:
            self._waiting.append((job, outcome))
            idle, self._busy = not self._busy, True
        if idle:
            self._threads.submit(self._work)
        return asyncio.wrap_future(outcome)

    def _work(self) -> None:
        while True:
            with self._guard:
                if not self._waiting:
                    self._busy = False
                    return
                job, outcome = self._waiting.popleft()
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(self._run(job))
                except Exception as error:
                    outcome.set_exception(error)

    def _run(self, job: Callable[[], T]) -> T:
        try:
            return job()
        finally:
            self._take_note()

    def _take_note(self) -> None:
        self.info = self.model.info()
        if self.info.latest_event != self.timeline.latest:
            self.timeline.mark(self.model, self.info.latest_event)
            self.bell.ring()

    async def replace(self, model: Model) -> None:
        def take_over(_: Model) -> None:
            self.model, self.timeline = model, Timeline(start=model.info().latest_event)
            self.bell.ring()

        await self.call(take_over, changes=True, brief=True)


class Registry:
    def __init__(self) -> None:
        self._models: dict[str, Served] = {}
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="model")

    def get(self, name: str) -> Served:
        if name not in self._models:
            raise ModelNotFound(f"no model is named {quoted(name)}")
        return self._models[name]

    def all(self) -> list[Served]:
        """In order of name. Safe to call from any thread."""
        return [served for _, served in sorted(self._models.copy().items())]

    def check_name(self, name: str, replace: bool = False) -> None:
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
            rule = f"1 to {MAX_NAME_LENGTH} printable characters, with no space at either end"
            raise InvalidInput(f"a model's name must be {rule}, not {quoted(name)}")
        if name in self._models and not replace:
            raise ModelExists(f"a model named {quoted(name)} already exists")

    async def add(
        self, name: str, build: Callable[[], Model], replace: bool = False, *, created: bool = False
    ) -> Served:
        """`created` says that the model is new, so that the events it comes with have happened just now."""
        self.check_name(name, replace)
        model = await asyncio.get_running_loop().run_in_executor(self._threads, build)
        self.check_name(name, replace)  # another call may have taken it meanwhile
        if served := self._models.get(name):
            await served.replace(model)
            return served
        self._models[name] = Served(name, model, created, self._threads)
        return self._models[name]

    def delete(self, name: str) -> None:
        served = self.get(name)
        served.deleted = True
        served.bell.ring()
        del self._models[name]

    def close(self, seconds: float) -> bool:
        """Take no more jobs. Return whether those that had begun ended within that time."""
        closer = threading.Thread(target=self._threads.shutdown)
        closer.start()
        closer.join(seconds)
        return not closer.is_alive()
