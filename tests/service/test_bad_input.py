"""Bad requests from raw stubs get the right status and a message that names the cause, and change nothing."""

import numpy as np
import pytest

from tests.service.support import file_of, learn_request, message_of, refused, state_of, vectors
from voronoid import Model
from voronoid_proto.limits import MAX_BATCH_ROWS, MAX_BATCHES, MAX_MESSAGE_BYTES
from voronoid_proto.v1 import models_pb2, monitoring_pb2, vectors_pb2
from voronoid_proto.v1.common_pb2 import Labels, Vectors
from voronoid_proto.v1.models_pb2 import CreateModelRequest, GetModelRequest, Settings, UploadModelRequest
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_proto.v1.vectors_pb2 import ClassifyRequest, EvaluateRequest, FeedbackRequest, LearnRequest, RequestId
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub

GOOD = [[1, 2], [3, 4], [5, 6]]
IDS = ["x", "y", "z"]
INVALID = "INVALID_ARGUMENT"
METHODS = [
    method
    for module in (models_pb2, vectors_pb2, monitoring_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


@pytest.fixture(autouse=True)
def _nothing_changes(client, channel):
    model = client.create("m", "lvq", weights=[[1, 0], [0, 1]], weight_labels=["a", "b"], metric="cosine")
    model.classify(GOOD, ids=IDS)
    before = state_of(model)
    yield
    assert list(client.models()) == ["m"]
    assert state_of(model) == before
    assert ModelServiceStub(channel).GetModel(GetModelRequest(name="m")).model.revision == 2


def codes(*values):
    return np.array(values, "<i4").tobytes()


def payload(**fields):
    return LearnRequest(model="m", vectors=Vectors(**fields))


def labelled(**fields):
    return learn_request(GOOD, labels=Labels(**fields))


BAD_BATCHES = {
    "width": (learn_request([[1, 2, 3]]), "width 3, but the model's dim is 2"),
    "NaN": (learn_request([[1, 2], [3, 4], [5, np.nan]]), "row 2 has NaN"),
    "infinity": (learn_request([[1, 2], [3, 4], [-np.inf, 6]]), "row 2 has infinity"),
    "zero vector": (learn_request([[1, 2], [3, 4], [0, 0]]), "row 2 is a zero vector"),
    "no vectors": (LearnRequest(model="m"), "no vectors"),
    "short payload": (payload(rows=2, dim=2, data=bytes(15)), "length of 15 bytes"),
    "float64 payload": (payload(rows=2, dim=2, data=np.ones(4).tobytes()), "length of 32 bytes"),
    "no shape": (payload(data=bytes(8)), "0 rows x dim 0"),
    "no width": (payload(rows=3), "width 0"),
    "too many rows": (payload(rows=MAX_BATCH_ROWS + 1, dim=2), "limit"),
    "id count": (learn_request(GOOD, ids=["a"]), "ids has 1 entries for 3 rows"),
    "long id": (learn_request(GOOD, ids=["a", "b", "c" * 100_000]), "ids: row 2"),
    "long writer": (learn_request(GOOD, request_id=RequestId(writer="w" * 129)), "request_id needs a writer"),
}
BAD_LABELS = {
    "code too high": (labelled(texts=["new"], codes=codes(0, 0, 1)), "row 2 has code 1"),
    "code too low": (labelled(texts=["new"], codes=codes(0, 0, -2)), "row 2 has code -2"),
    "code count": (labelled(texts=["new"], codes=codes(0, 0)), "labels.codes"),
    "label count": (labelled(texts=["new"]), "1 entries for 3 rows"),
    "two tables": (labelled(texts=["new"], numbers=[1], codes=codes(0, 0, 0)), "both texts and numbers"),
    "other kind of label": (labelled(numbers=[1, 2, 3]), "labels are text"),
    "long label": (labelled(texts=["new", "a", "x" * 100_000]), "labels: row 2"),
    "new labels, bad row": (learn_request([[1, np.nan]], labels=Labels(texts=["new"])), "NaN"),
}


@pytest.mark.parametrize(("batch", "cause"), (BAD_BATCHES | BAD_LABELS).values(), ids=BAD_BATCHES | BAD_LABELS)
def test_a_bad_batch_to_learn(channel, batch, cause):
    stub = VectorServiceStub(channel)
    with refused(INVALID, cause):
        stub.Learn(batch)
    good = learn_request(GOOD)
    with refused(INVALID, cause):
        next(stub.LearnStream(iter([message_of(batch, good), message_of(good)])))


@pytest.mark.parametrize(("batch", "cause"), BAD_BATCHES.values(), ids=BAD_BATCHES)
def test_a_bad_batch_to_classify(channel, batch, cause):
    stub, batch = VectorServiceStub(channel), ClassifyRequest.FromString(batch.SerializeToString())
    with refused(INVALID, cause):
        stub.Classify(batch)
    with refused(INVALID, cause):
        next(stub.ClassifyStream(iter([vectors_pb2.ClassifyStreamRequest(batches=[batch])])))


BAD_TO_EVALUATE = {
    name: case
    for name, case in (BAD_BATCHES | BAD_LABELS).items()
    if not (case[0].ids or case[0].HasField("request_id"))
}


@pytest.mark.parametrize(("batch", "cause"), BAD_TO_EVALUATE.values(), ids=BAD_TO_EVALUATE)
def test_a_bad_batch_to_evaluate(channel, batch, cause):
    parts = {field.name: value for field, value in batch.ListFields()}
    with refused(INVALID, cause):
        VectorServiceStub(channel).Evaluate(EvaluateRequest(**parts))


BAD_FEEDBACK = {
    name: ({"labels": batch.labels}, cause) for name, (batch, cause) in BAD_LABELS.items() if batch.vectors.rows == 3
} | {
    "no labels": ({"labels": None}, "a label for each"),
    "a row with no label": ({"labels": Labels(texts=["new"], codes=codes(0, 0, -1))}, "row 2 has no label"),
    "no ids": ({"ids": []}, "3 entries for 0 rows"),
    "long id": ({"ids": ["x", "y", "z" * 257]}, "ids: row 2"),
    "too many ids": ({"ids": ["x"] * (MAX_BATCH_ROWS + 1)}, "limit for one message"),
    "long writer": ({"request_id": RequestId(writer="w" * 129)}, "request_id needs a writer"),
}


@pytest.mark.parametrize(("fields", "cause"), BAD_FEEDBACK.values(), ids=BAD_FEEDBACK)
def test_bad_feedback(channel, fields, cause):
    good = {"model": "m", "ids": IDS, "labels": Labels(texts=["new", "a", "b"])}
    with refused(INVALID, cause):
        VectorServiceStub(channel).Feedback(FeedbackRequest(**good | fields))


@pytest.mark.parametrize("count", [0, MAX_BATCHES + 1])
def test_a_message_with_too_few_or_too_many_batches(channel, count):
    with refused(INVALID, f"has {count:,} batches"):
        next(VectorServiceStub(channel).LearnStream(iter([message_of(*[learn_request(GOOD)] * count)])))


def test_a_message_over_the_size_limit(channel):
    stub, batch = VectorServiceStub(channel), payload(rows=1, dim=2, data=bytes(MAX_MESSAGE_BYTES))
    with refused("RESOURCE_EXHAUSTED", "larger than max"):
        stub.Learn(batch)
    with refused("RESOURCE_EXHAUSTED", "larger than max"):
        next(stub.LearnStream(iter([message_of(batch)])))


def send_bytes(channel, method, data):
    # On the wire, a unary call is a stream of one message.
    return list(channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")(iter([data])))


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_bytes_that_are_no_message(channel, method):
    with refused(INVALID, f"not a valid {method.input_type.name}"):
        send_bytes(channel, method, b"\xff\xff\xff")


@pytest.mark.parametrize(
    "method",
    [method for method in METHODS if method.name not in ("CreateModel", "ListModels", "UploadModel")],
    ids=lambda method: method.name,
)
@pytest.mark.parametrize("name", ["absent", "absent" * 10_000], ids=["short", "long"])
def test_an_unknown_model(channel, method, name):
    request = GetModelRequest(name=name)  # every request has the name in its first field
    if method.client_streaming:
        request = message_of(LearnRequest(model=name))
    with refused("NOT_FOUND", "'absent"):
        send_bytes(channel, method, request.SerializeToString())


FROM_A_NEWER_CLIENT = Settings.FromString(Settings(kind="lvq", dim=2).SerializeToString() + b"\xc0\x3e\x01")
BAD_MODELS = {
    "no settings": ({}, "kind must be"),
    "unknown kind": ({"settings": Settings(kind="forest", dim=2)}, "'forest'"),
    "no dim": ({"settings": Settings(kind="lvq")}, "dim"),
    "zero dim": ({"settings": Settings(kind="lvq", dim=0)}, "dim must be"),
    "rate too high": ({"settings": Settings(kind="lvq", dim=2, learning_rate=1.5)}, "learning_rate must be"),
    "NaN rate": ({"settings": Settings(kind="lvq", dim=2, flag_rate=np.nan)}, "flag_rate must be"),
    "rule of another kind": ({"settings": Settings(kind="kohonen", dim=2, rule="lvq1")}, "does not apply"),
    "setting of another kind": ({"settings": Settings(kind="lvq", dim=2, toroidal=False)}, "toroidal does not apply"),
    "half a grid": ({"settings": Settings(kind="som", dim=2, grid=[3])}, "grid must be"),
    "twin names": ({"settings": Settings(kind="som", feature_names=["a", "a"])}, "feature_names must be"),
    "too few names": ({"settings": Settings(kind="som", dim=2, feature_names=["a"])}, "feature_names has 1"),
    "missing weight": (
        {"settings": Settings(kind="kohonen", allow_missing=True), "weights": vectors([[1, np.nan]])},
        "weights: row 0 has NaN",
    ),
    "unknown setting": ({"settings": FROM_A_NEWER_CLIENT}, "unknown setting with field number 1000"),
    "NaN weight": ({"settings": Settings(kind="kohonen"), "weights": vectors([[np.nan]])}, "weights: row 0"),
    "short weights": ({"settings": Settings(kind="kohonen"), "weights": Vectors(rows=1, dim=1)}, "weights.data"),
    "labels without weights": (
        {"settings": Settings(kind="lvq", dim=2), "weight_labels": Labels(texts=["a"])},
        "weight_labels",
    ),
}


@pytest.mark.parametrize(("fields", "cause"), BAD_MODELS.values(), ids=BAD_MODELS)
def test_a_bad_model_to_create(channel, fields, cause):
    with refused(INVALID, cause):
        ModelServiceStub(channel).CreateModel(CreateModelRequest(name="new", **fields))


def test_a_taken_name(channel):
    with refused("ALREADY_EXISTS", "'m'"):
        ModelServiceStub(channel).CreateModel(CreateModelRequest(name="m", settings=Settings(kind="lvq", dim=2)))


def header(size):
    return UploadModelRequest(header=UploadModelRequest.Header(name="m", size=size, replace=True))


def chunk(data):
    return UploadModelRequest(chunk=data)


BAD_UPLOADS = {
    "empty": (lambda file: [], "header"),
    "no header": (lambda file: [chunk(file)], "header"),
    "two headers": (lambda file: [header(len(file)), header(len(file)), chunk(file)], "only one header"),
    "ends early": (lambda file: [header(len(file)), chunk(file[:1000])], "ended after 1,000 of"),
    "too long": (lambda file: [header(1000), chunk(file)], "longer than"),
    "too large": (lambda file: [header(2**40)], "limit"),
    "half a file": (lambda file: [header(1000), chunk(file[:1000])], "damaged"),
}


@pytest.mark.parametrize(("messages", "cause"), BAD_UPLOADS.values(), ids=BAD_UPLOADS)
def test_a_bad_upload(channel, messages, cause):
    with refused(INVALID, cause):
        ModelServiceStub(channel).UploadModel(iter(messages(file_of(Model("kohonen", dim=3)))))
