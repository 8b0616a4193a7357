"""`kill -9` at random moments under load. `make test-crash` does it 200 times."""

import itertools
import os
import random
import socket
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from tests.clients.driven import DrivenClient
from tests.service.support import assert_same_answers, clusters, state_of, wait_until
from voronoid import Model, Status
from voronoid_cli.local_server import local_server
from voronoid_client import Client

KILLS = int(os.environ.get("VORONOID_TEST_KILLS", "3"))
QUICK = {"dim": 8, "baseline_size": 400, "drift_window": 100, "max_pending": 20_000}
MODELS = {
    "growing": {"kind": "kohonen", "neurons": 12, "max_neurons": 40, "growth": "auto"},
    "map": {"kind": "som", "grid": (4, 5), "update_every": 7},
    "adaptive": {"kind": "lvq", "max_neurons": 64},
    "late labels": {"kind": "lvq", "rule": "olvq1", "metric": "cosine"},
    "shared": {"kind": "kohonen", "neurons": 4},
}


def batch(number, rows=None):
    """Now and then the traffic moves, and now and then a batch needs several requests."""
    rows = rows or (9000 if number % 40 == 7 else 1 + number * 37 % 300)
    x, which = clusters(rows, seed=number)
    return x + np.float32(number // 50 % 3 * 9), np.array(["a", "b", "c", "d"])[which], np.arange(rows) + number * 10**4


class Load:
    """Writers that go on until told to stop. Each gives a local model whatever was acknowledged."""

    def __init__(self):
        self.stop = threading.Event()
        self.twins = {name: Model(**settings, **QUICK) for name, settings in MODELS.items()}
        self.repeats = []  # for each answered batch, whether it was one
        self.answered = set()  # the writers' threads

    def numbers(self):
        return itertools.takewhile(lambda _: not self.stop.is_set(), itertools.count())

    def check(self, model, answers, x, labels, ids):
        expected = self.twins[model.name].learn(x, labels, ids=ids)
        self.repeats.append(answers.repeated)
        self.answered.add(threading.get_ident())
        assert len(answers) == len(x)
        if not answers.repeated and model.name != "shared":  # there, nobody knows the order
            assert_same_answers([answers], expected)

    def stream(self, model):
        with model.stream(map(batch, self.numbers()), learn=True) as stream:
            for number, answers in enumerate(stream):
                self.check(model, answers, *batch(number))

    def call(self, model, rows=None):
        for number in self.numbers():
            x, labels, ids = batch(number, rows)
            self.check(model, model.learn(x, labels, ids=ids), x, labels, ids)

    def label_late(self, model):
        for number in self.numbers():
            x, labels, ids = batch(number)
            self.check(model, model.learn(x, ids=ids), x, None, ids)
            # Each row is labelled wrongly and then corrected, so a second taking would show.
            feedback = np.tile(ids, 2), np.concatenate([np.roll(labels, 1), labels])
            pairs = zip(model.feedback(*feedback), self.twins[model.name].feedback(*feedback), strict=True)
            assert all(status in (expected, Status.REPEATED) for status, expected in pairs)


@pytest.mark.timeout(120 + 60 * KILLS)
def test_nothing_acknowledged_is_lost_or_doubled(tmp_path):
    load, moments, waits = Load(), random.Random(0), []
    with ExitStack() as stack, ExitStack() as running:
        reserved = stack.enter_context(socket.socket())  # keeps the port ours between servers
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        flags = "--listen", f"127.0.0.1:{reserved.getsockname()[1]}", "--data-dir", str(tmp_path)
        server = running.enter_context(local_server(*flags))
        threads = stack.enter_context(ThreadPoolExecutor(16))
        plain, driven = (stack.enter_context(kind(server.address)) for kind in (Client, DrivenClient))
        stack.callback(load.stop.set)
        for name, settings in MODELS.items():
            plain.create(name, **settings, **QUICK)
        writers = [
            threads.submit(load.stream, plain.model("growing")),
            threads.submit(load.stream, driven.model("adaptive")),
            threads.submit(load.call, driven.model("map")),
            threads.submit(load.label_late, plain.model("late labels")),
            threads.submit(load.stream, plain.model("shared")),
            *(threads.submit(load.call, client.model("shared"), rows=1) for client in [plain, driven] * 3),
        ]

        for kill in range(KILLS):
            load.answered.clear()
            awaited = 1 if kill % 2 else len(writers)  # every other kill comes while some are still sending again
            wait_until(lambda: len(load.answered) >= awaited or any(map(Future.done, writers)))  # noqa: B023
            time.sleep(moments.uniform(0, 0.7))
            server.process.kill()
            killed = time.monotonic()
            assert "Traceback" not in server.log()
            running.close()
            assert not [writer.result() for writer in writers if writer.done()]
            server = running.enter_context(local_server(*flags))
            with Client(server.address) as fresh:
                assert fresh.models().keys() == MODELS.keys()
            waits.append(time.monotonic() - killed)
        load.stop.set()
        for writer in writers:
            writer.result()

        for name, twin in load.twins.items():
            info, expected = plain.model(name).info(), twin.info()
            assert (info.learned, info.observed) == (expected.learned, expected.observed), name
            assert info.learned > 0
            assert name == "shared" or state_of(plain.model(name)) == state_of(twin), name
    learned = sum(twin.info().learned for twin in load.twins.values())
    print(
        f"\n{KILLS} kills; {learned:,} vectors in {len(load.repeats):,} batches, {sum(load.repeats):,} of them repeats."
        f"\nServing again after {np.median(waits):.1f} s as a rule, and {max(waits):.1f} s at most."
    )
