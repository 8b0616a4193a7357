"""Runs one model's jobs one at a time, in the order they arrived."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any


class Turns:
    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._waiting: OrderedDict[Future[Any], Callable[[], Any]] = OrderedDict()
        self._busy = False
        self._guard = threading.Lock()

    @property
    def idle(self) -> bool:
        """Once true, it stays so until the event loop submits a job."""
        return not self._busy

    def submit[T](self, job: Callable[[], T], *, brief: bool = False) -> asyncio.Future[T]:
        """Queue a job. Cancelling it has an effect only until it starts, so none is ever left half done.

        A `brief` job is not worth the hop to a thread: if the model is idle, it runs here and now.
        """
        if brief and self.idle:
            done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
            done.set_result(job())
            return done
        outcome: Future[T] = Future()
        outcome.add_done_callback(self._forget)
        with self._guard:
            self._waiting[outcome] = job
            idle, self._busy = not self._busy, True
        if idle:
            self._threads.submit(self._work)
        return asyncio.wrap_future(outcome)

    def _forget(self, outcome: Future[Any]) -> None:
        """A cancelled job must not keep its request in memory until its turn, since nothing counts it any more."""
        with self._guard:
            self._waiting.pop(outcome, None)

    def _work(self) -> None:
        while True:
            with self._guard:
                if not self._waiting:
                    self._busy = False
                    return
                outcome, job = self._waiting.popitem(last=False)
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(job())
                except Exception as error:
                    outcome.set_exception(error)
