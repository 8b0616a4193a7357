"""After a break, both clients send again what was not acknowledged, and it is learned once."""

import itertools
import os
import queue
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import pytest

from tests.service.support import PATIENCE, assert_same_answers, clusters, state_of, wait_until
from voronoid import InvalidInput, Model
from voronoid_client import Client, DeadlineExceeded, LimitReached, ServiceError, StoreFailing, Unavailable
from voronoid_proto.v1 import models_pb2, vectors_pb2

X, _ = clusters(10)
CODE = grpc.StatusCode


@pytest.fixture
def model(client):
    return client.create("m", "lvq", dim=8, max_neurons=16)


@pytest.fixture
def distant(connect, relay, model):
    with connect(relay.address) as client:
        yield client.model("m")


def with_reply_lost(relay, model, mark, call):
    """The server takes the call, or its first part, but the connection breaks before the reply arrives."""
    before = model.info()
    relay.lose_replies(mark)
    with ThreadPoolExecutor(1) as threads:
        result = threads.submit(call)
        wait_until(lambda: model.info() != before)
        relay.cut()
        return result.result(PATIENCE)


@pytest.mark.parametrize("rows", [1, 10, 20_000], ids=["one row", "whole", "split"])
def test_learning_whose_reply_is_lost_is_learned_once(model, distant, relay, rows):
    (x, labels), local = clusters(rows), Model("lvq", dim=8, max_neurons=16)
    answers = with_reply_lost(relay, model, x[0].tobytes(), lambda: distant.learn(x, labels))
    assert answers.repeated
    assert_same_answers([answers], local.learn(x, labels))
    assert state_of(model) == state_of(local)
    assert not distant.learn(x, labels).repeated


def test_feedback_whose_reply_is_lost_is_learned_once(model, distant, relay):
    model.classify(X[:1], ids=["ticket"])
    statuses = with_reply_lost(relay, model, b"ticket", lambda: distant.feedback(["ticket"] * 2, [1, 2]))
    assert statuses == ["learned", "corrected"]
    assert model.info().learned == 2


@pytest.mark.parametrize("learn", [True, False], ids=["learn", "classify"])
@pytest.mark.parametrize("rows", [10, 9000], ids=["small", "split"])
def test_a_stream_answers_every_batch_once_and_in_order_across_cuts(model, distant, relay, rows, learn):
    count, local, answers = 200 if rows == 10 else 10, Model("lvq", dim=8, max_neurons=16), []
    x, labels = clusters(rows * count)
    batches = zip(np.split(x, count), np.split(labels, count) if learn else [None] * count, strict=True)
    for answer in distant.stream(batches, learn=learn, in_flight=3):
        answers.append(answer)
        if len(answers) % (count // 5) == 1:
            relay.cut()
    assert_same_answers(answers, local.learn(x, labels) if learn else local.classify(x))
    assert state_of(model) == state_of(local)


def test_closing_a_stream_during_a_break_still_counts_what_was_learned(model, distant, relay):
    with distant.stream(itertools.repeat(X), learn=True) as stream:
        next(stream)
        relay.cut()
    assert stream.acknowledged.rows == model.info().learned


def test_a_stream_gives_up_and_tells_what_was_acknowledged(connect, model, relay):
    with connect(relay.address, patience=0.2) as client:
        stream = client.model("m").stream(itertools.repeat(X), learn=True)
        answers = [next(stream)]
        with relay.broken(), pytest.raises(Unavailable, match=r"gave up after 0\.2 s") as caught:
            answers.extend(stream)
    assert caught.value.acknowledged == (len(answers), len(answers) * len(X))


def test_an_idle_stream_has_fresh_patience_at_each_break(model, relay):
    waiting = queue.SimpleQueue()
    with ThreadPoolExecutor(1) as threads, Client(relay.address, patience=1) as client:
        stream = client.model("m").stream((X for _ in iter(waiting.get, None)), learn=True)
        reading = threads.submit(list, stream)
        for _ in range(2):
            time.sleep(1.1 if _ else 0.1)
            relay.cut()
        waiting.put(True), waiting.put(None)
        assert len(reading.result(PATIENCE)) == 1


def test_patience_ends_even_if_the_server_accepts_and_then_hangs(server, model, relay):
    with Client(relay.address, patience=0.3) as client:
        stream = client.model("m").stream(itertools.repeat(X), learn=True)
        next(stream)
        server.process.send_signal(signal.SIGSTOP)
        try:
            relay.cut()
            with pytest.raises(Unavailable, match="gave up"):
                list(stream)
        finally:
            server.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda model: model.learn(X), id="whole"),
        pytest.param(lambda model: model.learn(np.ones((9000, 8))), id="split"),
        pytest.param(lambda model: model.feedback([1], ["a"]), id="feedback"),
    ],
)
def test_retries_end_with_the_timeout(connect, model, relay, call):
    with connect(relay.address, timeout=0.4, patience=3600) as client:
        distant = client.model("m")
        with relay.broken(), pytest.raises(DeadlineExceeded):
            call(distant)


def test_classifying_and_reports_fail_at_once(connect, model, relay):
    with connect(relay.address, patience=3600) as client:
        distant = client.model("m")
        with relay.broken():
            for x in (X[:1], X, np.ones((9000, 8))):
                for verb in (distant.classify, distant.evaluate):
                    with pytest.raises(Unavailable):
                        verb(x)
            with pytest.raises(Unavailable):
                distant.drift()


def test_closing_the_client_ends_a_wait_for_the_server(connect, model, relay):
    with ThreadPoolExecutor(1) as threads, connect(relay.address, patience=3600) as client:
        distant = client.model("m")
        with relay.broken():
            learning = threads.submit(distant.learn, X)
            assert relay.turned_away.wait(PATIENCE)
            client.close()
            with pytest.raises(ServiceError, match="the client was closed"):
                learning.result(PATIENCE)


@contextmanager
def scripted_server(*codes):
    """Yields its address, and the request ids that it has seen. It fails its first batches with these codes."""
    seen, failures = [], list(codes)

    def learn(request, context):
        seen.append(request.request_id)
        if failures:
            context.abort(failures.pop(0), "scripted")
        answers = vectors_pb2.Answers()
        return vectors_pb2.LearnResponse(request_id=request.request_id, answers=answers)

    def learn_stream(messages, context):
        for message in messages:
            yield vectors_pb2.LearnStreamResponse(batches=[learn(request, context) for request in message.batches])

    def get_model(*_):
        return models_pb2.GetModelResponse(model={"name": "m", "settings": {"kind": "lvq", "dim": 8}})

    def handler(shape, act, kind):
        return shape(act, kind.FromString, lambda response: response.SerializeToString())

    unary, stream = grpc.unary_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
    services = {
        "ModelService": {"GetModel": handler(unary, get_model, models_pb2.GetModelRequest)},
        "VectorService": {
            "Learn": handler(unary, learn, vectors_pb2.LearnRequest),
            "LearnStream": handler(stream, learn_stream, vectors_pb2.LearnStreamRequest),
        },
    }
    with ThreadPoolExecutor(4) as threads:
        handlers = [grpc.method_handlers_generic_handler(f"voronoid.v1.{name}", services[name]) for name in services]
        server = grpc.server(threads, handlers, options=[("grpc.so_reuseport", 0)])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"127.0.0.1:{port}", seen
        finally:
            server.stop(0).wait()


WRITES = pytest.mark.parametrize(
    "write", [lambda model: model.learn(X), lambda model: list(model.stream([X], learn=True))], ids=["call", "stream"]
)


@WRITES
@pytest.mark.parametrize(
    ("code", "error"), [(CODE.FAILED_PRECONDITION, StoreFailing), (CODE.RESOURCE_EXHAUSTED, LimitReached)]
)
def test_a_refusal_is_not_retried(connect, write, code, error):
    with scripted_server(code) as (address, seen), connect(address) as client, pytest.raises(error):
        write(client.model("m"))
    assert len(seen) == 1


@WRITES
def test_every_attempt_has_the_same_request_id(connect, write):
    breaks = CODE.UNAVAILABLE, CODE.RESOURCE_EXHAUSTED, CODE.CANCELLED, CODE.UNKNOWN
    with scripted_server(*breaks) as (address, seen), connect(address) as client:
        write(client.model("m"))
    assert seen == [seen[0]] * 5


@WRITES
def test_clients_in_turn_share_one_writer_even_after_bad_input(connect, write):
    with scripted_server(CODE.INVALID_ARGUMENT) as (address, seen):
        with connect(address) as client, pytest.raises(InvalidInput):
            write(client.model("m"))
        for _ in range(3):
            with connect(address) as client:
                write(client.model("m"))
    first = seen[0].sequence
    assert [(name.writer, name.sequence, name.acknowledged) for name in seen] == [
        (seen[0].writer, sequence, sequence - 1) for sequence in range(first, first + 4)
    ]


@WRITES
def test_a_writer_whose_batch_is_in_doubt_is_not_used_again(connect, write):
    with scripted_server(CODE.UNAVAILABLE) as (address, seen), connect(address, patience=0) as client:
        with pytest.raises(Unavailable):
            write(client.model("m"))
        write(client.model("m"))
    assert seen[0].writer != seen[1].writer


def test_a_stream_tells_the_server_which_answers_it_has():
    with scripted_server() as (address, seen), Client(address) as client:
        list(client.model("m").stream([X] * 100, learn=True, in_flight=1))
    assert all(0 < name.sequence - name.acknowledged <= 24 for name in seen)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_pass_for_its_parent(server, model):
    program = """
import gc, os, sys
from voronoid_client import Client
def learn():
    with Client(sys.argv[1]) as client:
        assert not client.model("m").learn([[1] * 8], ["a"]).repeated
    del client
    gc.collect()
learn()
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
learn()
"""
    subprocess.run([sys.executable, "-c", program, server.address], check=True, timeout=PATIENCE)
    assert model.info().learned == 3
