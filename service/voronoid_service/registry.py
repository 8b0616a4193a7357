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

T = TypeVar("T")

_THREADS = 256  # started as needed; a model uses one at a time, so a long batch does not hold up other models


def _not_found(name: str) -> ModelNotFound:
    return ModelNotFound(f"no model is named {quoted(name)}")


class Served:
    """A model under a name. Calls on it run one at a time, in the order they arrived."""

    def __init__(self, name: str, model: Model, threads: ThreadPoolExecutor) -> None:
        self.name = name
        self.model = model
        self.revision = 1
        self.deleted = False
        self._threads = threads
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._busy = False
        self._guard = threading.Lock()

    def check_alive(self) -> None:
        if self.deleted:
            raise _not_found(self.name)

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
        if brief and not self._busy:
            done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
            done.set_result(job())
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
                    outcome.set_result(job())
                except Exception as error:
                    outcome.set_exception(error)

    async def replace(self, model: Model) -> None:
        await self.call(lambda _: setattr(self, "model", model), changes=True, brief=True)


class Registry:
    def __init__(self) -> None:
        self._models: dict[str, Served] = {}
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="model")

    def get(self, name: str) -> Served:
        if name not in self._models:
            raise _not_found(name)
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

    async def add(self, name: str, build: Callable[[], Model], replace: bool = False) -> Served:
        self.check_name(name, replace)
        model = await asyncio.get_running_loop().run_in_executor(self._threads, build)
        self.check_name(name, replace)  # another call may have taken it meanwhile
        if served := self._models.get(name):
            await served.replace(model)
            return served
        self._models[name] = Served(name, model, self._threads)
        return self._models[name]

    def delete(self, name: str) -> None:
        self.get(name).deleted = True
        del self._models[name]

    def close(self, seconds: float) -> bool:
        """Take no more jobs. Return whether those that had begun ended within that time."""
        closer = threading.Thread(target=self._threads.shutdown)
        closer.start()
        closer.join(seconds)
        return not closer.is_alive()
