"""Callers that each send one vector share calls, and nothing else."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from tests.service.support import PATIENCE, assert_same_answers, clusters, metric, state_of
from voronoid import InvalidInput, Model
from voronoid_client import AsyncClient, Client, DeadlineExceeded, ModelNotFound, ServiceError
from voronoid_client.batching import Batcher

X, WHICH = clusters(300)
LABELS = [[None, "a", "b", "c"][k] for k in WHICH]
SETTINGS = {"kind": "lvq", "weights": X[:3], "weight_labels": ["a", "b", "c"]}


@pytest.fixture
def model(client):
    return client.create("m", **SETTINGS)


def run(server, scenario, **options):
    async def main():
        async with AsyncClient(server.address, **options) as client:
            return await scenario(await client.model("m"))

    return asyncio.run(main())


def together(server, calls):
    """The outcome of each of the calls, which begin in order."""
    return run(server, lambda model: asyncio.gather(*calls(model), return_exceptions=True))


def requests(server, method):
    return metric(server, "voronoid_requests_total", method=method)


@contextmanager
def stalled(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_those_that_wait_travel_together_and_in_order(server, model):
    local, before = Model(**SETTINGS), requests(server, "Learn")
    answers = together(server, lambda m: (m.learn(X[row], [LABELS[row]], ids=[row]) for row in range(len(X))))
    assert requests(server, "Learn") - before == 2  # the first was not held back
    assert set(map(len, answers)) == {1}
    assert_same_answers(answers, local.learn(X, LABELS, ids=range(len(X))))
    assert state_of(model) == state_of(local)


def test_more_callers_than_fit_in_one_request(server, client):
    x = clusters(100, dim=8192)[0]
    client.create("m", "kohonen", weights=x)
    answers = together(server, lambda m: (m.classify(row, observe=False) for row in x))
    assert [answer.winner.item() for answer in answers] == list(range(100))


def test_unlike_calls_keep_their_own_effects(server, model):
    def calls(m):
        for row in range(10):
            yield from (m.classify(X[row]), m.classify(X[row], observe=False), m.classify(X[row], ids=[row]))
            yield from (m.learn(X[row]), m.learn(X[row], ["a"], observe=False))

    assert [len(answers) for answers in together(server, calls)] == [1] * 50
    info = model.info()
    assert (info.observed, info.learned, info.pending) == (30, 20, 10)


@pytest.mark.parametrize("seed", range(3))
def test_a_callers_bad_input_is_its_own(server, model, seed):
    faults = [([np.nan] * 8, ["a"]), ([1, 2], ["a"]), (X[0], [7]), (X[0], ["a", "b"]), (X[0], ["x" * 999])]
    calls = [(X[row], [LABELS[row]]) for row in range(60)]
    for fault, place in zip(faults * 2, np.random.default_rng(seed).integers(60, size=10), strict=True):
        calls.insert(place, fault)
    outcomes, local = together(server, lambda m: (m.learn(*call) for call in calls)), Model(**SETTINGS)
    for call, outcome in zip(calls, outcomes, strict=True):
        try:
            assert_same_answers([outcome], local.learn(*call))
        except InvalidInput as expected:
            assert repr(outcome) == repr(expected)  # noqa: PT017
    assert sum(isinstance(outcome, InvalidInput) for outcome in outcomes) == 10
    assert state_of(model) == state_of(local)


def test_a_failure_of_all_is_told_to_each(server, client, model):
    async def scenario(m):
        client.delete("m")
        return await asyncio.gather(*(m.classify(row) for row in X), return_exceptions=True)

    before, errors = requests(server, "Classify"), run(server, scenario)
    assert set(map(type, errors)) == {ModelNotFound}
    assert len(set(map(id, errors))) == len(X)
    assert requests(server, "Classify") - before == 2


@pytest.mark.parametrize("cancelled", [0, 1, 4], ids=["the sender", "the next", "the last"])
def test_a_cancelled_caller_harms_nobody(server, model, cancelled):
    async def scenario(m):
        with stalled(server):
            tasks = [asyncio.create_task(m.learn(X[row], ["a"], ids=[row])) for row in range(5)]
            await asyncio.sleep(0)
            tasks.pop(cancelled).cancel()
        return await asyncio.gather(*tasks, m.learn(X[5], ["a"], ids=[5]))

    assert list(map(len, run(server, scenario))) == [1] * 5
    statuses = model.feedback(range(6), ["a"] * 6)
    assert statuses.pop(cancelled) == "unknown" or cancelled == 0  # only the first had left
    assert statuses == ["repeated"] * 5


def test_a_caller_cancelled_while_its_row_is_under_way_harms_nobody(server, model):
    async def scenario(m):
        first, *tasks = (asyncio.create_task(m.classify(row, observe=False)) for row in X[:4])
        await first
        await asyncio.sleep(0)
        tasks.pop(0).cancel()
        return await asyncio.gather(*tasks)

    assert_same_answers(run(server, scenario), Model(**SETTINGS).classify(X[2:4]))


def test_closing_the_client_frees_every_caller(server, model):
    async def main():
        async with AsyncClient(server.address) as client:
            m = await client.model("m")
            with stalled(server):
                calls = asyncio.gather(*(m.learn(row) for row in X[:5]), return_exceptions=True)
                await asyncio.sleep(0.01)
                await client.close()
                return await calls

    assert list(map(repr, asyncio.run(main()))) == [repr(ServiceError("the client was closed"))] * 5


def test_threads_share_calls_and_each_gets_its_own_answers(server, client, model):
    start, before = threading.Barrier(20), requests(server, "Classify")

    def work(rows):
        start.wait(PATIENCE)
        answers = [model.classify(row, observe=False) for row in rows]
        with pytest.raises(InvalidInput, match="row 0 has NaN"):
            model.classify([np.nan] * 8, observe=False)
        return answers

    with ThreadPoolExecutor(20) as threads:
        answers = [answer for part in threads.map(work, np.split(X, 20)) for answer in part]
    assert_same_answers(answers, Model(**SETTINGS).classify(X))
    assert requests(server, "Classify") - before < len(X)


def test_waiting_counts_toward_the_timeout(connect, server, model):
    with ThreadPoolExecutor(4) as threads, connect(server.address, timeout=1) as client:
        impatient = client.model("m")
        with stalled(server):
            errors = [call.exception(PATIENCE) for call in [threads.submit(impatient.classify, row) for row in X[:4]]]
        assert set(map(type, errors)) == {DeadlineExceeded}
        assert len(impatient.classify(X[0])) == 1


def test_ctrl_c_at_the_worst_moment_does_not_block_later_calls(server, model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with Client(server.address, timeout=PATIENCE) as client:
        with monkeypatch.context() as patch:
            patch.setattr(Batcher, "leave", interrupt)
            with pytest.raises(KeyboardInterrupt):
                client.model("m").classify(X[0])
        assert len(client.model("m").classify(X[0])) == 1
