"""What is particular to `AsyncClient`. Tests that take `connect` cover it too."""

import asyncio
import functools
import inspect
import io
import itertools
import subprocess
import sys

import numpy as np
import pytest

from tests.service.support import PATIENCE, assert_same_answers, clusters, file_of, metric, state_of, wait_until
from voronoid import InvalidInput, Model
from voronoid_client import AsyncClient, AsyncRemoteModel, Client, ModelExists, RemoteModel, ServiceError

X, WHICH = clusters(10)


def on_a_loop(test):
    """Runs the test with a client and a model. No task or call may outlast it, and the loop must report no fault."""

    def run(server, caplog, **parameters):
        async def main():
            async with AsyncClient(server.address) as client:
                await test(client, await client.create("m", "kohonen", dim=8), **parameters)
                await asyncio.to_thread(wait_until, lambda: metric(server, "voronoid_open_streams") == 0)
                async with asyncio.timeout(PATIENCE):
                    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

        asyncio.run(main())
        assert not caplog.records

    names = ["server", "caplog", *list(inspect.signature(test).parameters)[2:]]
    run.__signature__ = inspect.Signature([inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names])
    return functools.wraps(test)(run)


async def from_queue(waiting):
    while (batch := await waiting.get()) is not None:
        yield batch


@pytest.mark.parametrize(("plain", "other"), [(Client, AsyncClient), (RemoteModel, AsyncRemoteModel)])
def test_both_clients_have_the_same_verbs(plain, other):
    def verbs(kind):
        public = {name: value for name, value in inspect.getmembers(kind) if name[0] != "_"} | {"": kind}
        return {name: callable(value) and list(inspect.signature(value).parameters) for name, value in public.items()}

    assert verbs(plain) == verbs(other)


@on_a_loop
async def test_it_gives_what_the_library_gives(client, model):
    local, (x, labels), file = Model("kohonen", dim=8), clusters(20_000), io.BytesIO()
    assert_same_answers([await model.learn(x, labels)], local.learn(x, labels))
    assert_same_answers([await model.classify(X, ids=range(10))], local.classify(X, ids=range(10)))
    assert await model.feedback(range(10), WHICH) == local.feedback(range(10), WHICH)
    assert (await model.evaluate(x, labels)).accuracy == local.evaluate(x, labels).accuracy
    assert await model.confusion() == local.confusion() != {}
    np.testing.assert_array_equal(await model.weights, local.weights)
    np.testing.assert_array_equal(await model.neuron_ids, local.neuron_ids)
    await model.save(file)
    assert state_of(Model.load(io.BytesIO(file.getvalue()))) == state_of(local)
    assert await (await client.upload("copy", io.BytesIO(file.getvalue()))).info() == local.info()


@on_a_loop
async def test_a_refusal_is_not_hidden_by_a_write_that_it_cuts_short(client, model):
    large, x = file_of(Model("kohonen", weights=np.ones((1024, 1536)))), clusters(8000)[0]
    for _ in range(10):
        with pytest.raises(ModelExists):
            await client.upload("m", io.BytesIO(large))
        answers = []
        with pytest.raises(InvalidInput, match="NaN") as caught:  # noqa: PT012
            async for answer in model.stream(itertools.chain([X, X, X * np.nan], itertools.repeat(x))):
                answers.append(answer)
        assert len(answers) == caught.value.acknowledged.batches == 2


@on_a_loop
async def test_an_answer_waits_for_no_later_batch_and_outlasts_a_cancelled_read(client, model):
    waiting = asyncio.Queue()
    async with model.stream(from_queue(waiting), learn=True) as stream:
        for rows in (3, 1, 2):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(stream), 0.01)
            waiting.put_nowait(X[:rows])
            answers = await anext(stream)
            assert (len(answers), answers.repeated) == (rows, False)
    assert stream.acknowledged == (3, 6)


@on_a_loop
async def test_an_error_in_the_source_comes_after_the_earlier_answers(client, model):
    async def source():
        yield X
        yield X
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="acknowledged 2 batches"):
        [answers async for answers in model.stream(source(), learn=True)]


@on_a_loop
async def test_a_batch_that_is_none_does_not_end_the_stream_quietly(client, model):
    with pytest.raises(InvalidInput, match="rows of numbers"):
        [answers async for answers in model.stream([X, None, X])]


@on_a_loop
async def test_streams_and_watches_that_are_dropped_end_and_leave_no_batch_half_learned(client, model):
    x = clusters(100_000)[0]
    async for _ in model.stream(itertools.repeat(x), learn=True, in_flight=1):
        break
    async for _ in model.watch(0):
        break
    await asyncio.sleep(0)
    await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})
    assert (await model.info()).learned % len(x) == 0


@pytest.mark.parametrize("verb", ["stream", "learn", "watch"])
@on_a_loop
async def test_cancelling_a_task_ends_its_call(client, model, verb):
    async def stream():
        async with model.stream(itertools.repeat(X), learn=True) as answers:
            async for _ in answers:
                pass

    async def watch():
        async with model.watch(kinds=["drift_ended"]) as pages:
            await anext(pages)

    async def learn():
        while True:
            await model.learn(np.ones((100_000, 8)))

    task = asyncio.create_task({"stream": stream, "learn": learn, "watch": watch}[verb]())
    await asyncio.sleep(0.05)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@on_a_loop
async def test_a_watch_is_open_once_its_block_begins_and_any_task_may_close_it(client, model):
    async with model.watch() as watch:
        await model.add_neuron(X[0], "new")
        assert [event.label for event in (await anext(watch)).events] == ["new"]
        reading = asyncio.ensure_future(anext(watch, "the end"))
        await asyncio.sleep(0)
    assert await reading == "the end"


@on_a_loop
async def test_closing_the_client_is_an_error_for_its_callers_and_cancels_none(client, model):
    async with model.watch() as watch:
        calls = anext(watch), anext(model.stream(from_queue(asyncio.Queue())))
        outcomes = asyncio.gather(*calls, return_exceptions=True)
        await asyncio.sleep(0.01)
        await client.close()
        assert set(map(type, await outcomes)) == {ServiceError}
    with pytest.raises(ServiceError, match="closed"):
        await model.info()


def test_a_client_can_be_made_before_its_loop_and_then_keeps_to_it(server):
    client = AsyncClient(server.address)
    with asyncio.Runner() as runner:
        assert runner.run(client.models()) == {}
        with pytest.raises(RuntimeError, match="event loop that first used it"):
            asyncio.run(client.models())
        runner.run(client.close())


def test_the_plain_client_works_inside_a_running_loop(client):
    async def notebook_cell():
        return list(client.create("m", "kohonen", dim=8).stream([X, X]))

    assert len(asyncio.run(notebook_cell())) == 2


def test_a_program_can_exit_with_a_stream_and_a_client_open(server, client):
    client.create("m", "kohonen", dim=8)
    program = """
import asyncio, itertools, sys
from voronoid_client import AsyncClient
async def main():
    model = await AsyncClient(sys.argv[1]).model("m")
    async for answers in model.stream(itertools.repeat([[1] * 8]), learn=True):
        break
asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program, server.address], capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"")
