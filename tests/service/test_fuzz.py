"""Seeded nonsense, to every call and in model files. It is taken, or refused by name with nothing changed."""

import io
import json
import math
import random
import zipfile

import grpc
import numpy as np
import pytest
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.core.snapshots import saved_arrays
from tests.service.support import PATIENCE, clusters, file_of, vectors
from voronoid import InvalidInput, Model
from voronoid_cli.local_server import local_server
from voronoid_client import LimitReached
from voronoid_proto import inference
from voronoid_proto.v1.common_pb2 import Labels
from voronoid_service.grpc_server import SERVICE_NAMES

ROUNDS = 30
OTHER_SERVICES = ("grpc.reflection.v1alpha.ServerReflection", "grpc.health.v1.Health")
SERVICES = [inference.SERVICE, *map(descriptor_pool.Default().FindServiceByName, (*SERVICE_NAMES, *OTHER_SERVICES))]
METHODS = [method for service in SERVICES for method in service.methods if method.name != "List"]  # not served
REFUSALS = {"INVALID_ARGUMENT", "NOT_FOUND", "ALREADY_EXISTS", "RESOURCE_EXHAUSTED"}
X, WHICH = clusters(60)

_UNSIGNED = [0, 1, 2, 3, 8, 2**20, 2**31 - 1]
_REAL = [0.0, 0.5, -1.0, 1e-40, 3e38, math.inf, math.nan]
ODD = {
    Field.CPPTYPE_INT32: [*_UNSIGNED, -1, -(2**31)],
    Field.CPPTYPE_INT64: [*_UNSIGNED, -1, 2**63 - 1, -(2**63)],
    Field.CPPTYPE_UINT32: [*_UNSIGNED, 2**32 - 1],
    Field.CPPTYPE_UINT64: [*_UNSIGNED, 2**63, 2**64 - 1],
    Field.CPPTYPE_ENUM: [0, 1, 2, 99, -1],
    Field.CPPTYPE_FLOAT: _REAL,
    Field.CPPTYPE_DOUBLE: _REAL,
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_STRING: ["", "m", "0", " ", "\0", "a\nb", "'\"%s{}", "../m", "𝄞" * 200, "x" * 5000, "som", "auto-1"],
}
ODD_BYTES = [b"", b"\0", b"\xff" * 12, b"\xff" * 96, bytes(96), X[:3].tobytes()]
# Most of a request must be right, or none would get past the first check.
SOUND = {
    **dict.fromkeys(("model", "model_name", "name"), "m"),
    **dict.fromkeys(("model_version", "version"), ""),
    "vectors": vectors(X[:3]),
    "weights": vectors(X[:1]),
    "labels": Labels(numbers=[0, 1, 7]),
    "ids": ["0", "1", "new"],
    "kind": "kohonen",
    "dim": 8,
    "datatype": "FP32",
    "shape": [3, 8],
    "raw_input_contents": [X[:3].tobytes()],
}


@pytest.fixture(scope="module")
def _shared_server():
    with local_server("--max-memory", "1000") as server:  # some nonsense is a sound request for a vast model
        yield server


@pytest.fixture(scope="module")
def learned():
    model = Model("lvq", dim=8, max_pending=50)
    model.learn(X, WHICH, ids=range(len(X)))
    return model


@pytest.fixture(autouse=True)
def model(client, channel, learned):
    yield client.upload("m", io.BytesIO(file_of(learned)))
    assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING


def odd_value(field, rng):
    if field.message_type:
        return odd_message(field.message_type, rng)
    return rng.choice(ODD_BYTES if field.type == Field.TYPE_BYTES else ODD[field.cpp_type])


def odd_message(descriptor, rng):
    values = {}
    for field in descriptor.fields:
        if field.name in SOUND and rng.random() < 0.8:
            values[field.name] = SOUND[field.name]
        elif rng.random() < min(0.7, 2 / len(descriptor.fields)):
            if field.message_type and field.message_type.GetOptions().map_entry:
                key, value = (odd_value(part, rng) for part in field.message_type.fields)
                values[field.name] = {key: value}
            elif field.is_repeated:
                values[field.name] = [odd_value(field, rng) for _ in range(rng.choice([1, 1, 3]))]
            else:
                values[field.name] = odd_value(field, rng)
    return GetMessageClass(descriptor)(**values)


def damaged(data, rng):
    start = rng.randint(0, len(data))
    head, tail, noise = data[:start], data[start:], rng.randbytes(rng.choice([1, 1, 4, 20]))
    return rng.choice([head, head + noise + tail, head + noise + tail[len(noise) :], head + tail[1:], data + tail])


def refusal_of(channel, method, data):
    """None if the call succeeded, or if a stream of responses began."""
    call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")(iter([data]), PATIENCE)
    try:
        next(call, None) if method.server_streaming else list(call)
    except grpc.RpcError as error:
        return error
    call.cancel()
    return None


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.full_name)
def test_malformed_requests(client, channel, model, method):
    rng, before, refusals = random.Random(method.full_name), file_of(model), 0
    for _ in range(ROUNDS):
        data = odd_message(method.input_type, rng).SerializeToString()
        data = damaged(data, rng) if rng.random() < 0.3 else data
        if error := refusal_of(channel, method, data):
            refusals += 1
            assert error.code().name in REFUSALS, (data, error.details())
            assert 0 < len(error.details()) < 1000
            assert (list(client.models()), file_of(model)) == (["m"], before), data
            continue
        for name in client.models().keys() - {"m"}:
            client.delete(name)
        if not client.models():
            client.upload("m", io.BytesIO(before))
        before = file_of(model)
    assert refusals or method.name in ("ServerLive", "ServerReady")  # those two read nothing


def with_damaged_bytes(model, rng):
    return damaged(file_of(model), rng)


def with_a_damaged_listing(model, rng):
    file = file_of(model)
    start = file.index(b"PK\x01\x02")
    return file[:start] + damaged(file[start:], rng)


def with_a_damaged_member(model, rng):
    """Its checksum is right."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(file_of(model))) as source, zipfile.ZipFile(file, "w") as target:
        chosen = rng.choice(source.namelist())
        for name in source.namelist():
            target.writestr(name, damaged(source.read(name), rng) if name == chosen else source.read(name))
    return file.getvalue()


def with_an_odd_setting(model, rng):
    arrays, file = saved_arrays(model), io.BytesIO()
    header = json.loads(arrays["header"].tobytes())
    values = rng.choice([*ODD.values(), [None, [], {}, [[1]], 10**400]])
    header["settings"][rng.choice(list(header["settings"]))] = rng.choice(values)
    np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return file.getvalue()


@pytest.mark.parametrize(
    "spoil", [with_damaged_bytes, with_a_damaged_listing, with_a_damaged_member, with_an_odd_setting]
)
def test_fuzzed_model_files(client, model, learned, spoil):
    rng, before, causes = random.Random(spoil.__name__), file_of(model), []
    for _ in range(ROUNDS):
        try:
            client.upload("m", io.BytesIO(spoil(learned, rng)), replace=True)
        except (InvalidInput, LimitReached) as error:
            causes.append(str(error))
            assert file_of(model) == before
        else:
            assert len(model.learn(X, WHICH)) == len(X)
            before = file_of(model)
    assert len(causes) > ROUNDS / 2
    assert all(cause.startswith("cannot load the model: ") or "--max-memory" in cause for cause in causes)
