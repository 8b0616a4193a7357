"""What happens around a commit. In process, since only here can a test hold one up, or fail a chosen one."""

import asyncio
import gc
import itertools
import threading
import weakref

import numpy as np
import pytest

from tests.service.store.harness import Disk, loaded, new_model, numbered, play, sql
from tests.service.support import clusters, learn_request, message_of, state_of, vectors
from voronoid import Model
from voronoid_proto.errors import ModelNotFound, StoreFailing
from voronoid_proto.v1.vectors_pb2 import ClassifyRequest
from voronoid_service import keeper
from voronoid_service.servicers.vectors import VectorServicer
from voronoid_service.store import committer

pytestmark = pytest.mark.usefixtures("either_database")
X, _ = clusters(10)
CLASSIFY = ClassifyRequest(model="m", vectors=vectors(X))


@pytest.fixture
def disk(monkeypatch):
    for module in (committer, keeper):
        monkeypatch.setattr(module, "RETRY_SECONDS", 0.002)
    return Disk()


@pytest.fixture
def run(tmp_path, disk):
    """Runs a coroutine function that takes a registry with a model "m", and a servicer."""

    def run(scenario):
        async def with_a_model(registry):
            await registry.add("m", new_model)
            await scenario(registry, VectorServicer(registry))

        play(tmp_path, with_a_model, disk=disk)

    return run


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.001)


async def arriving(*messages):
    for message in messages:
        yield message


def test_replies_wait_for_their_commit_and_those_that_wait_share_one(run, disk):
    async def scenario(registry, servicer):
        before = disk.commits
        async with disk.held_during(servicer.Learn(numbered(X, 1))) as first:
            calls = [asyncio.ensure_future(servicer.Learn(numbered(X, sequence))) for sequence in range(1, 21)]
            await until(lambda: registry.get("m").info.learned == 200)
            await servicer.Classify(CLASSIFY)
            assert not any(call.done() for call in (first, *calls))  # nor does the repeat among them
        await asyncio.gather(first, *calls)
        assert disk.commits == before + 2

    run(scenario)


def test_monitoring_waits_for_the_stated_time_at_most_however_much_follows(run, disk, monkeypatch):
    assert keeper.MONITORING_SECONDS == 1  # as the manual says
    monkeypatch.setattr(keeper, "MONITORING_SECONDS", 0.02)

    async def scenario(_, servicer):
        before = disk.commits
        while disk.commits < before + 3:
            await servicer.Classify(CLASSIFY)
            await asyncio.sleep(0)

    run(scenario)


def test_a_stop_stores_monitoring_though_the_model_is_busy_at_that_moment(run, tmp_path):
    async def scenario(registry, servicer):
        await servicer.Classify(CLASSIFY)
        release = threading.Event()
        registry.get("m").submit(release.wait, brief=False)
        asyncio.get_running_loop().call_later(0.02, release.set)

    run(scenario)
    assert loaded(tmp_path).get("m").info.observed == len(X)


def test_what_was_built_on_a_failed_commit_fails_with_it(run, disk):
    async def scenario(registry, servicer):
        async with disk.held_during(servicer.Learn(numbered(X, 1))) as first:
            later = [asyncio.ensure_future(servicer.Learn(numbered(X, sequence))) for sequence in (1, 2)]
            await until(lambda: registry.get("m").info.learned == 20)
            disk.write_fails = itertools.chain([True], itertools.repeat(False)).__next__
        for call in (first, *later):
            with pytest.raises(StoreFailing):
                await call
        assert state_of(registry.get("m").model) == state_of(new_model())

    run(scenario)


def test_a_model_that_cannot_be_read_back_answers_nothing_until_it_can(run, disk):
    async def scenario(registry, servicer):
        disk.write_fails = disk.read_fails = lambda: True
        for call in (servicer.Learn(learn_request(X)), servicer.Classify(CLASSIFY)):
            with pytest.raises(StoreFailing):
                await call
        disk.write_fails = disk.read_fails = lambda: False
        await until(lambda: not (registry.get("m").keeper.unreadable or registry.store.failure))
        await servicer.Learn(learn_request(X))
        assert registry.get("m").info.learned == len(X)

    run(scenario)


@pytest.mark.parametrize("seed", range(2))
def test_with_commits_failing_at_random_resent_streams_give_the_unbroken_model(run, disk, tmp_path, seed):
    rng, local, failures = np.random.default_rng(seed), new_model(), []
    batches = [clusters(rows, seed=number)[0] for number, rows in enumerate(rng.choice([1, 300], 60))]
    messages = [message_of(numbered(x, number + 1)) for number, x in enumerate(batches)]

    async def paced(start):
        for message in messages[start:]:
            yield message
            await asyncio.sleep(rng.choice([0, 0.001, 0.004]))

    async def scenario(_, servicer):
        disk.write_fails, acknowledged = itertools.cycle([True, *(rng.random(99) < 0.3)]).__next__, 0
        while acknowledged < len(messages):
            try:
                async for response in servicer.LearnStream(paced(max(0, acknowledged - 2))):
                    acknowledged = max(acknowledged, response.batches[0].request_id.sequence)
            except StoreFailing:
                failures.append(acknowledged)

    run(scenario)
    local.learn(np.concatenate(batches))
    assert failures
    assert state_of(loaded(tmp_path).get("m").model) == state_of(local)


def test_a_late_commit_neither_brings_a_model_back_nor_touches_its_successor(run, disk, tmp_path):
    async def scenario(registry, servicer):
        old = registry.get("m")
        async with disk.held_during(registry.delete("m")) as deleting:
            learning = asyncio.ensure_future(servicer.Learn(learn_request(X)))
            await until(lambda: old.info.learned)
        await deleting
        await registry.add("m", lambda: Model("som", dim=2))
        with pytest.raises(ModelNotFound):
            await learning

    run(scenario)
    assert sql(tmp_path, "SELECT count(DISTINCT state) FROM pages") == [(1,)]
    assert state_of(loaded(tmp_path).get("m").model) == state_of(Model("som", dim=2))


@pytest.mark.parametrize(
    ("change", "names"),
    [(lambda registry: registry.add("n", new_model), ["m", "n"]), (lambda registry: registry.delete("m"), [])],
    ids=["create", "delete"],
)
def test_what_is_served_is_what_is_stored_though_the_caller_leaves(run, disk, tmp_path, change, names):
    async def scenario(registry, _):
        async with disk.held_during(change(registry)) as call:
            call.cancel()
        await until(lambda: [served.name for served in registry.all()] == names)

    run(scenario)
    assert [served.name for served in loaded(tmp_path).all()] == names


def test_a_deleted_model_is_freed_without_a_collection(run):
    async def scenario(registry, servicer):
        await servicer.Learn(numbered(X, 1))
        async for _ in servicer.LearnStream(arriving(message_of(numbered(X, 2)))):
            pass
        model = weakref.ref(registry.get("m").model)
        await registry.delete("m")
        await until(lambda: model() is None)

    gc.disable()
    try:
        run(scenario)
    finally:
        gc.enable()
