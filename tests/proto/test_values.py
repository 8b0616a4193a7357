"""Vectors that are sent as plain numbers, and their plain answers."""

import numpy as np
import pytest
from google.protobuf import json_format

from tests.service.support import ANSWER_ARRAYS, assert_same_bits, clusters, message_of, refused, state_of, strangers
from voronoid import Model
from voronoid_proto.limits import MAX_PLAIN_ROWS
from voronoid_proto.reports import read_label
from voronoid_proto.v1 import models_pb2
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_proto.v1.vectors_pb2 import ClassifyRequest, EvaluateRequest, LearnRequest
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub


@pytest.fixture
def stub(channel):
    return VectorServiceStub(channel)


@pytest.fixture
def model(client):
    return client.create("m", "kohonen", weights=[[0, 0], [9, 9]])


def assert_same(response, expected):
    assert not response.HasField("answers")
    for name in ANSWER_ARRAYS:
        array = getattr(expected, name)
        assert_same_bits(np.array(getattr(response.plain_answers, name), array.dtype), array)
    assert list(map(read_label, response.plain_answers.label)) == expected.label.tolist()


@pytest.mark.parametrize(("field", "names"), [("texts", ["", "低", "é", "0"]), ("numbers", [0, -1, 2**63 - 1, 7])])
def test_answers_and_learning_are_the_librarys(client, stub, field, names):
    served, local = client.create("m", "lvq", dim=8), Model("lvq", dim=8)
    x, which = clusters(3000)
    labels, probe = [names[each] for each in which], np.vstack([x[:5], strangers(2, at=40)])
    request = LearnRequest(model="m", vectors={"values": x.ravel()}, labels={field: labels})
    expected = local.learn(x, labels)
    assert expected.label[0] is None
    assert_same(stub.Learn(request), expected)
    expected = local.classify(probe)
    assert expected.novel[-1]
    assert_same(stub.Classify(ClassifyRequest(model="m", vectors={"values": probe.ravel()})), expected)
    assert state_of(served) == state_of(local)


@pytest.mark.parametrize("shape", [{}, {"rows": 3}, {"dim": 2}, {"rows": 3, "dim": 2}], ids=str)
def test_rows_and_dim_may_be_left_out(model, stub, shape):
    vectors = {"values": [8, 8, 1, 1, 7, 9], **shape}
    assert stub.Classify(ClassifyRequest(model="m", vectors=vectors)).plain_answers.winner == [1, 0, 1]
    assert stub.Evaluate(EvaluateRequest(model="m", vectors=vectors)).evaluation.rows == 3


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        ({"values": [1, 2], "rows": 1, "dim": 2, "data": bytes(8)}, "both data and values"),
        ({"values": [1]}, "1 numbers, which do not make whole rows of dim 2"),
        ({"values": [1, 2, 3], "rows": 2}, "do not make 2 rows of equal width"),
        ({"values": [1, 2], "rows": 3}, "do not make 3 rows"),
        ({"values": [1, 2], "rows": 2, "dim": 2}, "do not make 2 rows of dim 2"),
        ({"values": [1, 2, 3, 4], "rows": 1}, "width 4, but the model's dim is 2"),
        ({"values": [1, 2, 3, np.inf]}, "row 1"),
        ({"values": [1, 2] * (MAX_PLAIN_ROWS + 1)}, "the limit is 65,536"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_values_change_nothing(model, stub, vectors, cause):
    before = state_of(model)
    with refused("INVALID_ARGUMENT", cause):
        stub.Learn(LearnRequest(model="m", vectors=vectors))
    assert state_of(model) == before


def test_a_stream_counts_rows_that_were_not_stated(model, stub):
    half = LearnRequest(model="m", vectors={"values": [1, 2] * (MAX_PLAIN_ROWS // 2)})
    responses = stub.LearnStream(iter([message_of(half, half), message_of(half, half, half)]))
    assert [len(batch.plain_answers.winner) for batch in next(responses).batches] == [MAX_PLAIN_ROWS // 2] * 2
    with refused("INVALID_ARGUMENT", "more rows than the limit of 65,536"):
        next(responses)


def test_weights_take_their_width_from_the_settings(client, channel):
    stub = ModelServiceStub(channel)

    def create(name, **settings):
        fields = {"name": name, "settings": {"kind": "lvq", **settings}, "weights": {"values": [1, 2, 3, 4]}}
        stub.CreateModel(json_format.ParseDict(fields, models_pb2.CreateModelRequest(weight_labels={"texts": [*"ab"]})))

    create("by dim", dim=2)
    create("by names", feature_names=["heat", "flow"])
    for name in client.models():
        stub.AddNeuron(models_pb2.AddNeuronRequest(name=name, weights={"values": [5, 6]}))
        assert client.model(name).weights.tolist() == [[1, 2], [3, 4], [5, 6]]
    with refused("INVALID_ARGUMENT", "no rows or dim"):
        create("unknown")
