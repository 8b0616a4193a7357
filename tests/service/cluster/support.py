"""What the tests of a cluster share, whether its workers are plain processes or Ray actors."""

import itertools
import os
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.postgres import query
from tests.service.support import PATIENCE, clusters, state_of, wait_until
from voronoid import Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client
from voronoid_service.cluster.leases import Worker
from voronoid_service.cluster.member import preferred

SETTINGS = {"dim": 8, "neurons": 4}


def owners(store):
    return dict(query(store, "SELECT model, name FROM leases JOIN workers ON worker = id"))


def shares(store):
    return Counter(owners(store).values())


def owner_of(model, workers):
    return preferred(model, [Worker(0, name, "", "", "", False) for name in workers]).name


def names_for(worker, workers, count=1):
    """Names of models that this worker will own."""
    names = (f"m{number}" for number in itertools.count())
    return list(itertools.islice((name for name in names if owner_of(name, workers) == worker), count))


def wait_for_workers(store, count):
    """Until so many hold a lease, and each has had time to hear of the others."""
    wait_until(lambda: query(store, "SELECT count(*) FROM workers") == [(count,)])
    for _ in range(2):
        ((latest,),) = query(store, "SELECT max(expires) FROM workers")
        wait_until(lambda latest=latest: not query(store, "SELECT 1 FROM workers WHERE expires <= ?", latest))


@contextmanager
def plain_workers(store, names, *flags):
    with ExitStack() as stack, ThreadPoolExecutor() as starters:

        def start(name):
            return name, stack.enter_context(local_server("--store", store, "--worker", name, *flags))

        workers = dict(starters.map(start, names))
        stack.callback(lambda: [worker.process.terminate() for worker in workers.values()])
        yield workers
        for worker in workers.values():
            assert "Traceback" not in worker.log(), worker.log()


@contextmanager
def paused(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def _batch(number):
    return clusters(16, seed=number)[0]


class Load:
    """A stream to each model, which goes on until the block ends."""

    def __init__(self, models):
        self.answered = {model.name: 0 for model in models}
        self.longest_silence = 0.0
        self._ending = threading.Event()
        self._threads = ThreadPoolExecutor(len(models))
        self._streams = [self._threads.submit(self._stream, model) for model in models]

    def _batches(self):
        for number in itertools.count():
            if self._ending.wait(0.05):
                return
            yield _batch(number)

    def _stream(self, model):
        last = time.monotonic()
        for _ in model.stream(self._batches(), learn=True):
            self.answered[model.name] += 1
            self.longest_silence = max(self.longest_silence, time.monotonic() - last)
            last = time.monotonic()

    def wait_for_answers(self):
        """More than could have been on their way."""
        before = dict(self.answered)

        def all_go_on():
            for stream in self._streams:
                assert not stream.done(), stream.result()
            return all(count > before[name] + 40 for name, count in self.answered.items())

        wait_until(all_go_on)

    def end(self):
        self._ending.set()
        self._threads.shutdown()
        for stream in self._streams:
            stream.result()


@contextmanager
def under_load(address, names):
    """Afterwards each model must be, bit for bit, that of an unbroken run over the acknowledged batches."""
    with Client(address, patience=4 * PATIENCE) as client:
        models = [client.create(name, "kohonen", **SETTINGS) for name in names]
        load = Load(models)
        try:
            load.wait_for_answers()
            yield load
            load.wait_for_answers()
        except BaseException:
            client.close()
            raise
        finally:
            load.end()
        for model in models:
            unbroken = Model("kohonen", **SETTINGS)
            for number in range(load.answered[model.name]):
                unbroken.learn(_batch(number))
            assert state_of(model) == state_of(unbroken)
