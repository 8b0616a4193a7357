"""The server as a process: its start, its limits and its stop."""

import itertools
import signal
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.service.support import (
    PATIENCE,
    clusters,
    connect,
    learn_request,
    message_of,
    metric,
    open_call,
    refused,
    wait_until,
)
from voronoid_cli.local_server import local_server
from voronoid_client import Client, LimitReached, Unavailable
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub

X, _ = clusters(10)


def is_serving(channel):
    return HealthStub(channel).Check(HealthCheckRequest(), timeout=PATIENCE).status == HealthCheckResponse.SERVING


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_a_second_server_on_a_taken_port_exits_and_says_why(server, channel, flag):
    taken = server.address if flag == "--listen" else urlsplit(server.metrics_url).netloc
    flags = itertools.chain(*({"--listen": "127.0.0.1:0", "--http": "127.0.0.1:0"} | {flag: taken}).items())
    command = [sys.executable, "-m", "voronoid_cli", "serve", *flags]
    second = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (second.returncode, second.stdout) == (1, "")
    (line,) = second.stderr.splitlines()
    assert all(part in line for part in (taken, "in use", flag))
    assert is_serving(channel)


def test_idle_streams_hold_up_nothing_and_one_too_many_is_refused(monkeypatch):
    monkeypatch.setenv("VORONOID_TOKEN", "meant-for-another-server")  # a local server must not take it up
    limit = 200
    with (
        local_server("--max-streams", str(limit)) as server,
        Client(server.address) as client,
        connect(server) as channel,
        ExitStack() as streams,
    ):
        model, method = client.create("m", "kohonen", dim=8), VectorServiceStub(channel).LearnStream
        for _ in range(limit - 1):
            streams.enter_context(open_call(method))
        wait_until(lambda: metric(server, "voronoid_open_streams") == limit - 1)
        assert is_serving(channel)
        with open_call(method) as (call, send):
            send(message_of(learn_request(X)))
            assert next(call).batches[0].answers.rows == len(X)
            with pytest.raises(LimitReached, match="--max-streams"):
                list(model.stream([X]))
            assert len(model.learn(X)) == len(X)
        wait_until(lambda: metric(server, "voronoid_open_streams") == limit - 1)
        assert len(list(model.stream([X]))) == 1


def test_a_long_batch_holds_up_neither_others_nor_the_stop():
    rng, rows = np.random.default_rng(0), 1_000_000  # minutes of work, of which only the start is ever done
    with local_server("--grace", "0") as server, Client(server.address) as client, connect(server) as channel:
        # Twins defeat the search's bounds, so each row needs the exact distance to all of them.
        slow = client.create("m", "kohonen", weights=np.ones((50_000, 4)))
        call = VectorServiceStub(channel).Learn.future(learn_request(rng.random((rows, 4))))
        wait_until(lambda: slow.info().observed)

        assert is_serving(channel)
        assert len(client.create("other", "kohonen", dim=8).learn(clusters(2000)[0])) == 2000
        assert 0 < metric(server, "voronoid_vectors_total", model="m") < rows
        assert not call.done()

        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
        assert "unfinished" in server.log()
        with refused("UNAVAILABLE", ""):
            call.result()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_stop_ends_idle_and_busy_streams_without_waiting_for_the_grace(number):
    with (
        local_server("--grace", "3600") as server,
        Client(server.address, patience=0) as client,
        connect(server) as channel,
    ):
        busy = client.create("m", "kohonen", dim=8).stream(itertools.repeat(clusters(1000)[0]), learn=True)
        with open_call(VectorServiceStub(channel).LearnStream) as (idle, send):
            send(message_of(learn_request(X)))
            next(idle)
            answers = [next(busy)]
            server.process.send_signal(number)
            with pytest.raises(Unavailable, match="the server is stopping") as caught:
                answers.extend(busy)
            with refused("UNAVAILABLE", "the server is stopping"):
                next(idle)
        assert caught.value.acknowledged == (len(answers), 1000 * len(answers))
        assert server.process.wait(PATIENCE) == 0
        assert all(line["level"] == "INFO" for line in server.log_lines()), server.log()


def test_health_turns_at_the_first_signal_and_a_second_ends_the_grace():
    with local_server("--grace", "3600") as server, connect(server) as channel:
        watch = HealthStub(channel).Watch(HealthCheckRequest(), timeout=PATIENCE)
        assert next(watch).status == HealthCheckResponse.SERVING
        server.process.terminate()
        assert next(watch).status == HealthCheckResponse.NOT_SERVING
        server.process.terminate()
        assert server.process.wait(PATIENCE) == -signal.SIGTERM
