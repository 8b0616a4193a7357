"""Runs jobs on threads ahead of their use, in order and in bounded memory."""

import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

_MOST_WORKERS = 4


@contextmanager
def short_turns() -> Iterator[None]:
    """A job asks for the GIL many times. While the kernels load, it would wait the usual 5 ms each time."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


class Ahead[T]:
    """It starts at once, and holds at most `depth` results. An error comes in its turn, after the earlier results."""

    def __init__(self, jobs: Iterator[Callable[[], T]], depth: int) -> None:
        workers = min(os.cpu_count() or 1, _MOST_WORKERS)
        self._pool = ThreadPoolExecutor(workers)
        self._results: queue.SimpleQueue[Future[T] | BaseException | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(depth)
        self._unfinished = threading.Semaphore(workers + 1)  # a job holds its text, which is larger than its result
        self._feeder = threading.Thread(target=self._feed, args=(jobs,), daemon=True)  # it may wait on a pipe for ever
        self._feeder.start()

    def _feed(self, jobs: Iterator[Callable[[], T]]) -> None:
        try:
            for job in jobs:
                self._room.acquire()
                self._unfinished.acquire()
                result = self._pool.submit(job)  # which raises after `close`
                result.add_done_callback(lambda _: self._unfinished.release())
                self._results.put(result)
            self._results.put(None)
        except BaseException as error:
            self._results.put(error)

    def __iter__(self) -> Iterator[T]:
        while (result := self._results.get()) is not None:
            if isinstance(result, BaseException):
                raise result
            self._room.release()
            yield result.result()

    def stop(self) -> None:
        """End the iteration after the results that are begun. A signal handler may call this."""
        self._results.put(None)

    def close(self, wait: bool) -> None:
        """Without `wait`, the next job may still be read. A thread that is iterating ends, or raises."""
        self._pool.shutdown(cancel_futures=True)
        self._room.release()
        self.stop()
        if wait:
            self._feeder.join()
