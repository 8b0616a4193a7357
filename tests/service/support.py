"""What the tests of the service and its clients share."""

import io
import queue
import time
from contextlib import contextmanager
from pathlib import Path

import grpc
import numpy as np
import pytest

from voronoid_proto.v1 import common_pb2, vectors_pb2

ROOT = Path(__file__).parents[2]
PATIENCE = 60  # seconds; only a hang takes this long
ANSWER_ARRAYS = ("winner", "runner_up", "activation", "novelty", "novel", "confidence")


def clusters(rows, dim=8, seed=0):
    """Rows around four fixed centres, and the number of each row's centre."""
    centres = np.random.default_rng(99).normal(0, 4, (4, dim))
    rng = np.random.default_rng(seed)
    which = rng.integers(4, size=rows)
    return (centres[which] + rng.normal(size=(rows, dim))).astype(np.float32), which


def strangers(rows, at, dim=8):
    """A tight group, far from all clusters."""
    return np.random.default_rng(1).normal(at, 0.05, (rows, dim)).astype(np.float32)


def with_gaps(x):
    """A copy in which about a fifth of the values are missing, but never a whole row."""
    gaps = np.random.default_rng(2).random(x.shape) < 0.2
    gaps[:, 0] = False
    return np.where(gaps, np.float32("nan"), x)


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual.view(np.uint8), expected.view(np.uint8))


def assert_same_answers(parts, expected):
    """The parts, in turn, are the expected answers."""
    for name in ANSWER_ARRAYS:
        assert_same_bits(np.concatenate([getattr(part, name) for part in parts]), getattr(expected, name))
    labels = [label for part in parts for label in part.label]
    assert labels == expected.label.tolist()
    assert set(map(type, labels)) == set(map(type, expected.label))


def file_of(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


def state_of(model):
    """All that a model's file holds, in a form that == compares."""
    with np.load(io.BytesIO(file_of(model))) as arrays:
        return {name: (array.shape, array.tobytes()) for name, array in arrays.items()}


def wait_until(read):
    """Poll until `read` returns something true, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not (value := read()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def metric(server, name, **labels):
    return sum(sample.value for sample in server.samples(name, **labels))


def connect(server):
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])


def vectors(x):
    x = np.asarray(x, "<f4")
    return common_pb2.Vectors(rows=x.shape[0], dim=x.shape[1], data=x.tobytes())


def learn_request(x, model="m", **fields):
    return vectors_pb2.LearnRequest(model=model, vectors=vectors(x), **fields)


def message_of(*batches):
    return vectors_pb2.LearnStreamRequest(batches=batches)


@contextmanager
def refused(code, cause):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code().name == code, caught.value.details()
    assert cause in caught.value.details()


@contextmanager
def open_call(method):
    """A raw call with streamed requests, and a function that sends one. It is cancelled at the end of the block."""
    requests = queue.SimpleQueue()
    call = method(iter(requests.get, None), timeout=PATIENCE)
    try:
        yield call, requests.put
    finally:
        call.cancel()
        requests.put(None)
