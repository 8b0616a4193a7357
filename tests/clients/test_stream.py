"""`RemoteModel.stream`: order, acknowledgements, and every way for a stream to end."""

import gc
import io
import itertools
import queue
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from tests.service.support import PATIENCE, assert_same_answers, clusters, file_of, metric, state_of, wait_until
from voronoid import InvalidInput, Model
from voronoid_client import Client, ModelNotFound, ServiceError

X, _ = clusters(10)


@pytest.fixture
def model(server, client):
    """Whatever a test does to its streams, no thread or call may outlast them."""
    before = set(threading.enumerate())
    yield client.create("m", "kohonen", dim=8)
    wait_until(lambda: metric(server, "voronoid_open_streams") == 0)
    wait_until(lambda: set(threading.enumerate()) <= before)


@pytest.fixture
def feed(model):
    """A source that the test feeds by hand: the queue, and its iterator."""
    waiting = queue.SimpleQueue()
    yield waiting, (batch for (batch,) in iter(waiting.get, None))
    waiting.put(None)


def test_an_empty_source_gives_no_answers(model):
    assert list(model.stream([], learn=True)) == []


def test_a_stream_learns_only_when_told_to(model):
    assert len(list(model.stream([X, X]))) == 2
    assert (model.info().observed, model.info().learned) == (20, 0)


def test_an_answer_does_not_wait_for_the_next_batch(model, feed):
    waiting, source = feed
    with model.stream(source, learn=True) as stream:
        for rows in (3, 1, 2):
            waiting.put([X[:rows]])
            assert len(next(stream)) == rows
    assert stream.acknowledged == (3, 6)


def test_batches_are_sent_ahead_of_the_answers_but_not_without_bound(model):
    taken = itertools.count()
    with model.stream((X for _ in taken), learn=True, in_flight=3) as stream:
        next(stream)
        wait_until(lambda: model.info().learned >= 4 * len(X))
    assert next(taken) < 100


@pytest.mark.parametrize("rows", [10, 9000], ids=["small", "split"])
def test_a_source_may_reuse_its_buffers(model, rows):
    x, which = clusters(rows * 30)

    def source():
        buffer, labels = np.empty((rows, 8), np.float32), np.empty(rows, np.int64)
        for start in range(0, len(x), rows):
            buffer[:], labels[:] = x[start : start + rows], which[start : start + rows]
            yield buffer, labels

    assert_same_answers(list(model.stream(source(), learn=True)), Model("kohonen", dim=8).learn(x, which))


@pytest.mark.parametrize("good", [0, 2, 100])
def test_an_error_in_the_source_is_raised_with_what_was_acknowledged(model, good):
    failure = OSError("the disk is gone")

    def source():
        yield from [X] * good
        raise failure

    answers = []
    with pytest.raises(OSError, match=f"acknowledged {good} batches") as caught:
        answers.extend(model.stream(source(), learn=True))
    assert caught.value is failure
    assert failure.acknowledged == (good, good * len(X))
    assert len(answers) == good
    assert model.info().learned == good * len(X)


@pytest.mark.parametrize("rows", [10, 2000])
@pytest.mark.parametrize("good", [0, 1, 21])
@pytest.mark.parametrize("bad", [np.full((1, 8), np.nan), np.ones((1, 3))], ids=["by the server", "by the client"])
def test_nothing_is_learned_after_a_refused_batch(model, bad, good, rows):
    x, answers = clusters(rows)[0], []
    with pytest.raises(InvalidInput, match="row 0") as caught:
        answers.extend(model.stream(itertools.chain([x] * good, [bad], itertools.repeat(x)), learn=True))
    local = Model("kohonen", dim=8)
    local.learn(np.tile(x, (good, 1)))
    assert len(answers) == good
    assert caught.value.acknowledged == (good, good * rows)
    assert state_of(model) == state_of(local)


@pytest.mark.parametrize(
    ("batch", "learn", "cause"),
    [((X,), True, "tuple of 1"), ((X, None, None, None), True, "tuple of 4"), ((X, range(10)), False, "learn=True")],
)
def test_a_malformed_batch_is_explained(model, batch, learn, cause):
    with pytest.raises(InvalidInput, match=cause):
        list(model.stream([batch], learn=learn))


@pytest.mark.parametrize("in_flight", [0, -1, 1.5, None])
def test_in_flight_must_be_a_count(model, in_flight):
    with pytest.raises(InvalidInput, match="in_flight"):
        model.stream([X], in_flight=in_flight)


@pytest.mark.parametrize("in_flight", [1, 4])
@pytest.mark.parametrize("rows", [10, 100_000], ids=["small", "split"])
def test_closing_early_counts_every_batch_that_was_learned(model, rows, in_flight):
    with model.stream(itertools.repeat(clusters(rows)[0]), learn=True, in_flight=in_flight) as stream:
        next(stream)
    assert stream.acknowledged.batches >= 1
    assert model.info().learned == stream.acknowledged.rows == stream.acknowledged.batches * rows
    assert list(stream) == []


def test_closing_takes_no_further_batch_from_the_source(model):
    takers = []

    def source():
        for batch in (X, clusters(400_000)[0], X):  # the second has too many parts to leave before the caller reads on
            takers.append(threading.current_thread())
            yield batch

    with model.stream(source(), learn=True, in_flight=1) as stream:
        next(stream)
        wait_until(lambda: model.info().learned > len(X))
    takers[0].join(PATIENCE)
    assert len(takers) == stream.acknowledged.batches == 2


def test_closing_before_the_first_answer_sends_nothing(model):
    source = iter([X])
    model.stream(source, learn=True).close()
    assert next(source) is X
    assert model.info().learned == 0


def test_leaving_the_loop_leaves_no_batch_half_learned(model):
    x = clusters(100_000)[0]
    for _ in model.stream(itertools.repeat(x), learn=True):
        break
    assert model.info().learned % len(x) == 0


def test_a_forgotten_stream_does_not_block_the_thread_that_collects_it(server, model):
    # That thread may be gRPC's own, which would then wait for itself.
    collector = threading.Thread(target=gc.collect)
    cycle = [model.stream(itertools.repeat(clusters(400_000)[0]), learn=True)]
    cycle.append(cycle)
    next(cycle[0])
    server.process.send_signal(signal.SIGSTOP)
    gc.disable()
    try:
        del cycle
        collector.start()
        collector.join(PATIENCE / 6)
        assert not collector.is_alive()
    finally:
        gc.enable()
        server.process.send_signal(signal.SIGCONT)


def test_a_program_can_exit_with_a_stream_open(server, model):
    program = """
import itertools, sys
from voronoid_client import Client
stream = Client(sys.argv[1]).model("m").stream(itertools.repeat([[1] * 8]), learn=True)
next(stream)
"""
    done = subprocess.run([sys.executable, "-c", program, server.address], capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_closing_the_client_ends_its_streams(server, model, feed):
    waiting, source = feed
    waiting.put([X])
    with Client(server.address) as client:
        stream = client.model("m").stream(source, learn=True)
        next(stream)
    with pytest.raises(ServiceError, match="the client was closed") as caught:
        next(stream)
    assert caught.value.acknowledged == (1, len(X))


def test_a_stream_does_not_move_to_a_new_model_of_the_same_name(client, model, feed):
    waiting, source = feed
    waiting.put([X])
    stream = model.stream(source, learn=True)
    next(stream)
    client.delete("m")
    successor = client.create("m", "kohonen", dim=8)
    waiting.put([X])
    with pytest.raises(ModelNotFound) as caught:
        next(stream)
    assert caught.value.acknowledged == (1, len(X))
    assert successor.info().learned == 0


@pytest.mark.parametrize("dim", [8, 3])
def test_a_stream_goes_on_with_the_model_that_replaces_its_own(client, model, feed, dim):
    waiting, source = feed
    local = Model("kohonen", weights=X[:4, :dim])
    with model.stream(source, learn=True) as stream:
        waiting.put([X])
        next(stream)
        client.upload("m", io.BytesIO(file_of(local)), replace=True)
        waiting.put([X[:, :dim]])
        assert_same_answers([next(stream)], local.learn(X[:, :dim]))


def test_streams_from_several_threads_lose_nothing(model):
    answered = []

    def work(rows):
        answered.append(sum(map(len, model.stream([clusters(rows)[0]] * 50, learn=True))))

    threads = [threading.Thread(target=work, args=[rows]) for rows in (1, 10, 300, 1000)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(answered) == [50, 500, 15_000, 50_000]
    assert model.info().learned == sum(answered)
