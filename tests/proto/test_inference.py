"""The Open Inference Protocol, through an unmodified tritonclient and its own stubs."""

import asyncio
import subprocess
import sys

import numpy as np
import pytest
import tritonclient.grpc as triton
import tritonclient.grpc.aio
from tritonclient.grpc.service_pb2 import ModelInferRequest
from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceStub

import voronoid
from tests.service.guarded import bearer, token_of
from tests.service.support import ANSWER_ARRAYS, assert_same_bits, clusters, refused, state_of, strangers
from voronoid import Model
from voronoid_client import Client
from voronoid_proto.errors import LimitReached
from voronoid_proto.limits import MAX_BATCH_ROWS
from voronoid_proto.v1.models_pb2 import CreateModelRequest
from voronoid_service.health import Health
from voronoid_service.memory import Memory
from voronoid_service.registry import Registry
from voronoid_service.servicers.inference import InferenceServicer
from voronoid_service.servicers.models import ModelServicer

X = {"name": "x", "datatype": "FP32", "shape": [2, 2]}
NUMBERS = {"fp32_contents": [8, 8, 1, 1]}
RAW = np.float32(NUMBERS["fp32_contents"]).tobytes()


@pytest.fixture
def caller(server):
    with triton.InferenceServerClient(server.address) as caller:
        yield caller


@pytest.fixture
def model(client):
    return client.create("m", "lvq", weights=[[0, 0], [9, 9]], weight_labels=["low", "high"])


def infer(caller, x, **options):
    x = np.asarray(x, np.float32)
    return caller.infer("m", [triton.InferInput("x", x.shape, "FP32").set_data_from_numpy(x)], **options)


@pytest.mark.parametrize("names", [["低い", "مرتفع", "🐈", "a\0"], [0, -1, 2**63 - 1, 7]], ids=["text", "numbers"])
def test_answers_and_monitoring_are_the_librarys(client, caller, names):
    served, local = client.create("m", "lvq", dim=8), Model("lvq", dim=8)
    x, which = clusters(3000)
    for each in (served, local):
        each.learn(x, [names[number] for number in which])
    probe = np.vstack([x[:300], strangers(2, at=40)])
    result, expected = infer(caller, probe), local.classify(probe)
    assert expected.novel[-1]
    for name in ANSWER_ARRAYS:
        assert_same_bits(result.as_numpy(name), getattr(expected, name))
    labels = [label.decode() if isinstance(label, bytes) else label for label in result.as_numpy("label").tolist()]
    assert labels == expected.label.tolist()
    assert set(labels) == set(names)
    infer(caller, probe, parameters={"observe": False})
    assert state_of(served) == state_of(local)


@pytest.mark.parametrize(("label", "datatype", "none"), [("", "BYTES", b""), (-1, "INT64", -(2**63))])
def test_no_label_keeps_the_models_type_and_has_no_confidence(client, caller, label, datatype, none):
    client.create("m", "kohonen", weights=[[0], [9]], weight_labels=[label, None])
    assert infer(caller, [[9]]).as_numpy("label").tolist() == [none]
    assert np.isnan(infer(caller, [[0], [9]]).as_numpy("confidence")).tolist() == [False, True]
    empty = infer(caller, np.empty((0, 1)))
    assert (empty.get_output("label").datatype, empty.as_numpy("label").shape) == (datatype, (0,))
    described = caller.get_model_metadata("m").outputs
    assert [(each.name, each.datatype) for each in described] == [
        (each.name, each.datatype) for each in empty.get_response().outputs
    ]


def test_a_model_with_no_neurons_answers(client, caller):
    client.create("m", "lvq", dim=1)
    result = infer(caller, [[1]])
    assert (result.as_numpy("winner").tolist(), result.as_numpy("label").tolist()) == ([-1], [b""])


def test_only_the_wanted_outputs_come_in_their_order(model, caller):
    outputs = [triton.InferRequestedOutput(name) for name in ("label", "winner")]
    result = infer(caller, [[8, 8]], outputs=outputs, request_id="r-1", model_version="1", priority=2, timeout=10**7)
    response = result.get_response()
    assert [output.name for output in response.outputs] == ["label", "winner"]
    assert (response.id, response.model_name, response.model_version) == ("r-1", "m", "1")
    assert (result.as_numpy("label").tolist(), result.as_numpy("winner").tolist()) == ([b"high"], [1])


def test_numbers_may_come_in_contents(model, channel):
    request = ModelInferRequest(model_name="m", inputs=[X | {"contents": NUMBERS}])
    result = triton.InferResult(GRPCInferenceServiceStub(channel).ModelInfer(request))
    assert result.as_numpy("label").tolist() == [b"high", b"low"]


def test_health_and_metadata(model, caller):
    assert (caller.is_server_live(), caller.is_server_ready()) == (True, True)
    ready = [caller.is_model_ready(*which) for which in (("m", ""), ("m", "1"), ("m", "2"), ("other", ""))]
    assert ready == [True, True, False, False]
    assert caller.get_server_metadata(as_json=True) == {"name": "voronoid", "version": voronoid.__version__}
    metadata = caller.get_model_metadata("m", as_json=True)
    assert {output["name"] for output in metadata.pop("outputs")} == {*ANSWER_ARRAYS, "label"}
    inputs = [X | {"shape": ["-1", "2"]}]
    assert metadata == {"name": "m", "versions": ["1"], "platform": "voronoid_lvq", "inputs": inputs}
    for which in (("m", "2"), ("other", "")):
        with pytest.raises(triton.InferenceServerException, match="NOT_FOUND"):
            caller.get_model_metadata(*which)


def test_extensions_are_unimplemented(model, caller):
    with pytest.raises(triton.InferenceServerException, match="UNIMPLEMENTED"):
        caller.get_model_config("m")


def test_the_asyncio_client_works_with_compression(server, model):
    async def label():
        async with tritonclient.grpc.aio.InferenceServerClient(server.address) as caller:
            return (await infer(caller, [[8, 8]] * 999, compression_algorithm="gzip")).as_numpy("label").tolist()

    assert asyncio.run(label()) == [b"high"] * 999


@pytest.mark.parametrize("phase", ["starting", "stopping"])
def test_a_server_that_is_not_serving_is_live_but_not_ready(phase):
    (health := Health([], None)).enter(phase)
    servicer = InferenceServicer(Registry(), health)
    assert (servicer.ServerLive().live, servicer.ServerReady().ready) == (True, False)


BAD = {
    "the inputs are []": {"inputs": []},
    "the inputs are ['y']": {"inputs": [X | {"name": "y"}]},
    "the inputs are ['x', 'x']": {"inputs": [X, X]},
    "not 'FP64'": {"inputs": [X | {"datatype": "FP64"}]},
    "shape [4]": {"inputs": [X | {"shape": [4]}]},
    "shape [-2, -2]": {"inputs": [X | {"shape": [-2, -2]}]},
    "shape [0, 4294967296]": {"inputs": [X | {"shape": [0, 2**32]}]},
    "at most 1,048,576 rows": {"inputs": [X | {"shape": [MAX_BATCH_ROWS + 1, 2]}]},
    "the model's dim is 2": {"inputs": [X | {"shape": [1, 4]}]},
    "has 0 bytes": {"raw_input_contents": []},
    "has 12 bytes": {"inputs": [X | {"contents": {"fp32_contents": [1, 2, 3]}}], "raw_input_contents": []},
    "takes 68,719,476,736": {"inputs": [X | {"shape": [MAX_BATCH_ROWS, 2**14]}]},
    "257 characters": {"id": "i" * 257},
    "has 15 bytes": {"raw_input_contents": [RAW[:-1]]},
    "given once": {"inputs": [X | {"contents": NUMBERS}]},
    "the only entry": {"raw_input_contents": [RAW, RAW]},
    "row 1": {"raw_input_contents": [np.float32([1, 1, 1, np.nan]).tobytes()]},
    "no output is named 'score'": {"outputs": [{"name": "score"}]},
    "twice": {"outputs": [{"name": "label"}] * 2},
    "'classification'": {"outputs": [{"name": "label", "parameters": {"classification": {"int64_param": 3}}}]},
    "'shared_memory_region'": {"inputs": [X | {"parameters": {"shared_memory_region": {"string_param": "r"}}}]},
    "must be a bool": {"parameters": {"observe": {"string_param": "false"}}},
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_request_changes_nothing(model, channel, cause):
    fields = {"model_name": "m", "inputs": [X], "raw_input_contents": [RAW]} | BAD[cause]
    with refused("INVALID_ARGUMENT", cause):
        GRPCInferenceServiceStub(channel).ModelInfer(ModelInferRequest(**fields))
    assert model.info().observed == 0


def test_long_labels_cannot_swell_a_reply(client, caller):
    model, x = client.create("m", "lvq", weights=[[0]], weight_labels=["🐈" * 256]), np.ones((70_000, 1))
    with pytest.raises(triton.InferenceServerException, match="the limit is 65,280"):
        infer(caller, x)
    assert model.info().observed == 0
    assert len(infer(caller, x, outputs=[triton.InferRequestedOutput("winner")]).as_numpy("winner")) == len(x)


@pytest.mark.parametrize(("label", "dim"), [("🐈" * 256, 1), ("a", 256)], ids=["labels", "vectors"])
def test_what_is_copied_counts_toward_the_memory_limit(label, dim):
    def request(rows):
        return ModelInferRequest(
            model_name="m", inputs=[X | {"shape": [rows, dim]}], raw_input_contents=[bytes(4 * rows * dim)]
        )

    async def observed():
        registry = Registry(memory=Memory(16 * 2**20, resident=lambda: 0))
        await ModelServicer(registry).CreateModel(
            CreateModelRequest(
                name="m",
                settings={"kind": "lvq", "max_neurons": 1, "max_pending": 0},
                weights={"rows": 1, "values": [0] * dim},
                weight_labels={"texts": [label]},
            )
        )
        servicer = InferenceServicer(registry, Health([], None))
        with pytest.raises(LimitReached, match="the batch needs"):
            await servicer.ModelInfer(request(10_000))
        await servicer.ModelInfer(request(1000))
        return registry.get("m").info.observed

    assert asyncio.run(observed()) == 1000


def test_all_but_health_needs_the_token(guarded):
    with Client(guarded.address, token=token_of("admin")) as client:
        client.create("m", "kohonen", weights=[[0], [9]])
    with triton.InferenceServerClient(guarded.address) as caller:
        assert (caller.is_server_live(), caller.is_server_ready()) == (True, True)
        with pytest.raises(triton.InferenceServerException, match="UNAUTHENTICATED"):
            infer(caller, [[8]])
        assert infer(caller, [[8]], headers=bearer("admin")).as_numpy("winner").tolist() == [1]


def test_the_messages_stay_out_of_the_client_and_the_default_pool():
    program = """
import sys, voronoid_client
assert "voronoid_proto.inference" not in sys.modules
import voronoid_service.server, tritonclient.grpc
"""
    subprocess.run([sys.executable, "-c", program], check=True)
