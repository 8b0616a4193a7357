"""What happens to batches that wait for a model. In process, since only here can a test hold the model's turn."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest

from tests.service.support import PATIENCE, clusters, learn_request, message_of
from voronoid import Model
from voronoid_proto.errors import ModelExists, ModelNotFound
from voronoid_service.registry import Registry
from voronoid_service.servicers.vectors import VectorServicer

X, _ = clusters(10)


def new_model():
    return Model("kohonen", dim=8)


@pytest.fixture
def registry():
    registry = Registry()
    yield registry
    assert asyncio.run(registry.close(PATIENCE))


@asynccontextmanager
async def turn_held(served):
    release = threading.Event()
    holding = served.submit(release.wait, brief=False)
    try:
        yield release.set
    finally:
        release.set()
        await holding


async def started(awaitable):
    task = asyncio.ensure_future(awaitable)
    for _ in range(10):  # enough passes of the loop for it to queue its jobs
        await asyncio.sleep(0)
    return task


def test_a_waiting_batch_fails_when_its_model_is_deleted(registry):
    async def scenario():
        served = await registry.add("m", new_model)
        async with turn_held(served):
            learning = await started(VectorServicer(registry).Learn(learn_request(X)))
            await registry.delete("m")
        with pytest.raises(ModelNotFound):
            await learning

    asyncio.run(scenario())


def test_a_waiting_batch_is_dropped_when_its_call_is_cancelled(registry):
    async def scenario():
        served = await registry.add("m", new_model)
        async with turn_held(served):
            learning = await started(VectorServicer(registry).Learn(learn_request(X)))
            learning.cancel()
            await asyncio.wait([learning])
        info, revision = await served.read(Model.info)
        assert (info.learned, revision) == (0, 1)

    asyncio.run(scenario())


def test_a_cancelled_stream_never_skips_a_batch_and_learns_the_next(registry):
    async def messages():
        for rows in (1, 2, 4):
            yield message_of(learn_request(X[:rows]))

    async def scenario():
        served, drained = await registry.add("m", new_model), threading.Event()
        async with turn_held(served) as release:
            submit = served.submit

            def free_the_model(_):
                release()
                drained.wait(PATIENCE)

            def submit_at_the_worst_moment(job, brief):
                # If the job is cancelled, the model becomes free just before the stream hears of it.
                outcome = submit(job, brief=brief)
                outcome.add_done_callback(free_the_model)
                return outcome

            served.submit = submit_at_the_worst_moment
            answering = await started(anext(VectorServicer(registry).LearnStream(messages())))
            last = submit(drained.set, brief=False)
            answering.cancel()
            await asyncio.wait([answering])
        await last
        assert served.model.info().learned in (0, 1, 3, 7)

    asyncio.run(scenario())


def test_a_replacement_takes_its_turn_between_batches(registry):
    async def scenario():
        served, servicer = await registry.add("m", new_model), VectorServicer(registry)
        old, new = served.model, new_model()
        async with turn_held(served):
            calls = [
                await started(servicer.Learn(learn_request(X[:1]))),
                await started(served.replace(lambda contents: contents.replace(new))),
            ]
        await asyncio.gather(*calls)
        await servicer.Learn(learn_request(X[:2]))
        assert (old.info().learned, new.info().learned) == (1, 2)

    asyncio.run(scenario())


def test_of_two_creations_under_one_name_only_one_succeeds(registry):
    async def scenario():
        return await asyncio.gather(*(registry.add("m", new_model) for _ in range(2)), return_exceptions=True)

    outcomes = asyncio.run(scenario())
    outcomes.remove(registry.get("m"))
    assert isinstance(outcomes[0], ModelExists)
