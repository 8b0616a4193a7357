"""Callers that run out of time, leave, or stop reading."""

import io
import itertools
import time

import grpc
import numpy as np
import pytest

from tests.service.support import (
    PATIENCE,
    clusters,
    connect,
    file_of,
    learn_request,
    message_of,
    metric,
    state_of,
    wait_until,
)
from voronoid import Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client
from voronoid_proto.v1.models_pb2 import DownloadModelRequest, GetNeuronsRequest
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub

ROWS = 20_000
X, _ = clusters(ROWS)


def learn_within(stub, seconds):
    stub.Learn(learn_request(X), timeout=seconds)


def stream_within(stub, seconds):
    list(stub.LearnStream(iter([message_of(learn_request(X))] * 2), timeout=seconds))


@pytest.mark.parametrize("send", [learn_within, stream_within])
def test_whenever_a_deadline_falls_batches_are_learned_whole_or_not_at_all(server, model, stub, send):
    began = time.monotonic()
    send(stub, PATIENCE)
    took, codes = time.monotonic() - began, set()
    for share in np.linspace(0, 1.2, 25):
        try:
            send(stub, share * took)
        except grpc.RpcError as error:
            codes.add(error.code().name)
    assert "DEADLINE_EXCEEDED" in codes
    assert codes <= {"DEADLINE_EXCEEDED", "CANCELLED"}  # the server's clock may run out first
    served, local = Model.load(io.BytesIO(file_of(model))), Model("kohonen", dim=8, neurons=4)
    for _ in range(served.info().learned // ROWS):
        local.learn(X)
    assert state_of(served) == state_of(local)


def test_a_batch_that_is_cancelled_midway_is_learned_to_its_end_and_stored_at_a_stop(tmp_path):
    twins, x = np.ones((8000, 8)), X[:3000]  # twins defeat the search's bounds, which makes it slow
    flags = ("--data-dir", str(tmp_path), "--grace", str(PATIENCE))
    with local_server(*flags) as server, Client(server.address) as client, connect(server) as raw:
        model = client.create("m", "kohonen", weights=twins)
        call = VectorServiceStub(raw).Learn.future(learn_request(x))
        wait_until(lambda: model.info().observed)
        assert call.cancel()
    local = Model("kohonen", weights=twins)
    local.learn(x)
    with local_server(*flags) as server, Client(server.address) as client:
        assert state_of(client.model("m")) == state_of(local)


def test_callers_that_do_not_read_hold_up_no_other_on_their_model_or_connection(server, client, channel, stub):
    model = client.create("m", "kohonen", weights=np.random.default_rng(0).random((4096, 1024)))
    small, x = client.create("small", "kohonen", dim=1, neurons=2), np.arange(ROWS)[:, None] % 7
    stalled = [
        ModelServiceStub(channel).DownloadModel(DownloadModelRequest(name="m")),
        ModelServiceStub(channel).GetNeurons(GetNeuronsRequest(name="m")),
        stub.LearnStream(itertools.repeat(message_of(learn_request(x, "small", observe=False)))),
    ]
    counts = []
    wait_until(lambda: counts.append(small.info().learned) or (counts[-1] and counts[-30:] == counts[-1:] * 30))

    assert stub.Learn(learn_request(np.ones((1, 1024))), timeout=PATIENCE).answers.rows == 1
    assert len(list(stub.LearnStream(iter([message_of(learn_request(x, "small"))] * 9), timeout=PATIENCE))) == 9
    assert model.weights.shape == (4096, 1024)
    client.delete("small")
    assert metric(server, "voronoid_queued_bytes") == 0
    assert not any(call.done() for call in stalled[:2])

    for call in stalled:
        call.cancel()
    wait_until(lambda: metric(server, "voronoid_open_streams") == 0)
