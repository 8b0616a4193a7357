"""Each limit is met with a refusal that names it, and real use stays within the defaults."""

import io
import json
import re
import zipfile
from contextlib import ExitStack

import numpy as np
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.core.snapshots import saved_arrays
from tests.service.support import (
    PATIENCE,
    clusters,
    connect,
    file_of,
    learn_request,
    message_of,
    metric,
    refused,
    state_of,
    wait_until,
)
from voronoid import InvalidInput, Model
from voronoid.limits import MAX_DIM, MAX_LABELS, MAX_NEURONS, MAX_STATE_BYTES, MAX_TEXT_LENGTH, MAX_WEIGHTS
from voronoid_cli.local_server import local_server
from voronoid_client import Client, LimitReached
from voronoid_proto.limits import MAX_NAME_LENGTH
from voronoid_proto.v1.common_pb2 import Labels
from voronoid_proto.v1.models_pb2 import CreateModelRequest, GetModelRequest, Settings, UploadModelRequest
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_proto.v1.vectors_pb2 import FeedbackRequest, LearnRequest
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub
from voronoid_service.limits import MAX_FIELDS, MAX_HEALTH_WATCHES, MAX_NESTED, MAX_PLAIN_BYTES, MIB

INVALID, EXHAUSTED = "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"
X, _ = clusters(10)


@pytest.mark.parametrize(
    ("most", "grown", "limit"),
    [
        ({"dim": MAX_DIM}, "dim", MAX_DIM),
        ({"dim": 1, "max_neurons": MAX_NEURONS}, "max_neurons", MAX_NEURONS),
        ({"dim": MAX_WEIGHTS // MAX_NEURONS, "max_neurons": MAX_NEURONS}, "dim", MAX_WEIGHTS),
    ],
    ids=["dim", "neurons", "weights"],
)
def test_the_size_of_a_model(client, channel, most, grown, limit):
    settings = Settings(kind="lvq", **most | {grown: most[grown] + 1})
    with refused(INVALID, f"{limit:,}"):
        ModelServiceStub(channel).CreateModel(CreateModelRequest(name="m", settings=settings))
    client.create("m", "lvq", **most)


def test_the_length_of_a_name(client, channel):
    request = CreateModelRequest(name="é" * (MAX_NAME_LENGTH + 1), settings=Settings(kind="lvq", dim=1))
    with refused(INVALID, f"1 to {MAX_NAME_LENGTH}"):
        ModelServiceStub(channel).CreateModel(request)
    client.create(request.name[1:], "lvq", dim=1)


@pytest.mark.parametrize("field", [lambda text: {"ids": [text]}, lambda text: {"labels": Labels(texts=[text])}])
def test_the_length_of_an_id_or_a_label(model, stub, field):
    with refused(INVALID, str(MAX_TEXT_LENGTH)):
        stub.Learn(learn_request(X[:1], **field("é" * (MAX_TEXT_LENGTH + 1))))
    stub.Learn(learn_request(X[:1], **field("é" * MAX_TEXT_LENGTH)))
    assert model.info().learned == 1


def test_the_number_of_labels(model, stub):
    stub.Learn(learn_request(clusters(MAX_LABELS)[0], labels=Labels(numbers=range(MAX_LABELS)), observe=False))
    before = state_of(model)
    with refused(INVALID, f"limit of {MAX_LABELS:,} different labels"):
        stub.Learn(learn_request(X[:2], labels=Labels(numbers=[0, MAX_LABELS])))
    assert state_of(model) == before


def test_the_size_of_a_request_that_holds_no_arrays(channel):
    with refused(INVALID, f"the limit for this call is {MAX_PLAIN_BYTES:,}"):
        ModelServiceStub(channel).GetModel(GetModelRequest(name="m" * MAX_PLAIN_BYTES))


def test_the_fields_of_a_request(stub):
    with refused(INVALID, f"limit of {MAX_FIELDS:,}"):
        stub.Feedback(FeedbackRequest(ids=[""] * (MAX_FIELDS + 1)))
    with refused(INVALID, f"limit of {MAX_FIELDS:,}"):
        stub.Feedback(FeedbackRequest(labels=Labels(numbers=[0] * MAX_FIELDS)))  # these are packed into one
    with refused(INVALID, f"limit of {MAX_NESTED:,}"):
        next(stub.LearnStream(iter([message_of(*[LearnRequest()] * (MAX_NESTED + 1))])))


def test_the_number_of_health_watches(channel):
    with ExitStack() as stack:

        def watch():
            call = HealthStub(channel).Watch(HealthCheckRequest(), timeout=PATIENCE)
            stack.callback(call.cancel)
            next(call)

        for _ in range(MAX_HEALTH_WATCHES):
            watch()
        with refused(EXHAUSTED, f"{MAX_HEALTH_WATCHES} health watches"):
            watch()
        HealthStub(channel).Check(HealthCheckRequest())


def test_the_number_of_models(tmp_path):
    file, folder = file_of(Model("lvq", dim=2)), ("--data-dir", str(tmp_path))
    with local_server("--max-models", "3", *folder) as server, Client(server.address) as client, connect(server) as raw:
        requests = [CreateModelRequest(name=name, settings=Settings(kind="lvq", dim=2)) for name in "abcdefgh"]
        calls = [ModelServiceStub(raw).CreateModel.future(request) for request in requests]
        assert sorted(call.code().name for call in calls) == ["OK"] * 3 + [EXHAUSTED] * 5
        assert metric(server, "voronoid_models") == metric(server, "voronoid_max_models") == 3
        with pytest.raises(LimitReached, match=r"3 models \(--max-models\)"):
            client.upload("new", io.BytesIO(file))
        first, second, _ = client.models()
        client.upload(first, io.BytesIO(file), replace=True)
        client.delete(second)
        client.upload("new", io.BytesIO(file))
    with local_server("--max-models", "1", "--max-memory", "1", *folder) as server, Client(server.address) as client:
        assert len(client.models()) == 3  # lower limits lose nothing
        assert len(client.model("new").classify([1, 2])) == 1


def queued(server):
    """Without parsing the series of a large model."""
    return float(re.search(r"^voronoid_queued_bytes (.*)", server.metrics_text(), re.MULTILINE)[1])


def test_queued_bytes():
    x = np.random.default_rng(0).random((3 * MIB // 16, 4))
    flags = ("--max-queued", "8", "--grace", "0")
    with local_server(*flags) as server, Client(server.address) as client, connect(server) as channel:
        # Twins defeat the search's bounds, so the first batch outlasts the test.
        slow, learn = client.create("m", "kohonen", weights=np.ones((50_000, 4))), VectorServiceStub(channel).Learn
        running = learn.future(learn_request(x))
        wait_until(lambda: slow.info().observed)
        waiting = learn.future(learn_request(x))
        wait_until(lambda: queued(server) > 6 * MIB)
        with refused(EXHAUSTED, "limit of 8.0 MiB (--max-queued)"):
            learn(learn_request(x), timeout=PATIENCE)
        assert len(client.create("other", "kohonen", dim=8).learn(X)) == len(X)
        waiting.cancel()
        wait_until(lambda: queued(server) < 4 * MIB)
        assert not running.done()


def packed(members, packing=zipfile.ZIP_DEFLATED):
    """A small model's file, in which some arrays are replaced or added."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", packing) as archive:
        for name, array in (saved_arrays(Model("lvq", dim=2)) | members).items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    file.seek(0)
    return file


def as_text(text):
    return np.frombuffer(text.encode(), np.uint8)


def declaring(size):
    file = packed({})
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("more", b"")
        archive.getinfo("more").file_size = size
    file.seek(0)
    return file


def with_most_neurons():
    header = json.loads(saved_arrays(Model("lvq", dim=2))["header"].tobytes())
    header["settings"] |= {"dim": 1024, "max_neurons": MAX_NEURONS}
    return packed({"header": as_text(json.dumps(header))})


def test_the_unpacked_size_of_an_upload(client):
    with pytest.raises(InvalidInput, match=f"unpacks to .* the limit is {MAX_STATE_BYTES:,}"):
        client.upload("m", declaring(MAX_STATE_BYTES))
    with pytest.raises(InvalidInput, match="other than deflate"):
        client.upload("m", packed({}, zipfile.ZIP_BZIP2))
    client.upload("m", packed({}))


class TestMemory:
    LIMIT = 500

    @pytest.fixture(scope="class")
    @classmethod
    def _shared_server(cls):
        with local_server("--max-memory", str(cls.LIMIT), "--no-store") as server:
            yield server

    @pytest.mark.parametrize(
        ("make", "cause"),
        [
            (lambda: declaring(2**30), "unpacking the upload"),
            (lambda: packed({"labels": as_text("[" + "[]," * 4_000_000 + "0]")}), "unpacking the upload"),
            (lambda: io.BytesIO(b"PK\x01\x02" * 1_000_000), "unpacking the upload"),
            (with_most_neurons, "once full"),
        ],
        ids=["arrays", "values in JSON", "members", "settings"],
    )
    def test_a_small_upload_that_would_take_too_much(self, client, make, cause):
        with pytest.raises(LimitReached, match=rf"{cause}.* {self.LIMIT}\.0 MiB \(--max-memory\)"):
            client.upload("m", make())

    def test_a_large_upload_is_refused_by_its_header(self, channel):
        header = UploadModelRequest.Header(name="m", size=self.LIMIT * MIB)
        with refused(EXHAUSTED, "--max-memory"):
            ModelServiceStub(channel).UploadModel(iter([UploadModelRequest(header=header)]))

    def test_a_model_that_could_never_fit(self, client):
        with pytest.raises(LimitReached, match=r"once full.*--max-memory"):
            client.create("m", "lvq", dim=1024, max_neurons=MAX_NEURONS)

    def test_at_the_limit_growth_stops_and_all_else_goes_on_until_there_is_room(self, server, client):
        settled = client.create("settled", "kohonen", weights=X)
        x = np.ones((256, 1024), np.float32)  # kept for feedback, each batch takes 1 MiB
        growing = [client.create(f"m{number}", "kohonen", weights=x[:1]) for number in range(10)]
        taken = 0

        def grow():
            nonlocal taken
            for model in growing * 60:
                model.learn(x, ids=range(len(x)), observe=False)
                taken += len(x)

        with pytest.raises(LimitReached, match=r"the batch needs.*--max-memory"):
            grow()
        assert sum(model.info().learned for model in growing) == taken
        assert 0.9 < metric(server, "voronoid_memory_bytes") / metric(server, "voronoid_max_memory_bytes") < 1.1
        with pytest.raises(LimitReached, match=r"the new model needs.*--max-memory"):
            client.create("new", "kohonen", dim=1024, neurons=1000, start="random")

        assert len(growing[0].classify(x)) == len(x)
        settled.learn(X)
        assert Model.load(io.BytesIO(file_of(settled))).info().learned == len(X)

        for number in range(5):
            client.delete(f"m{number}")
        client.create("new", "kohonen", dim=1024, neurons=1000, start="random")
        growing[-1].learn(x, ids=range(len(x)))


@pytest.mark.usefixtures("server")  # whose start fills the cache of kernels
@pytest.mark.parametrize("discard", ["delete", "rollback"])
def test_at_the_limit_deleting_or_rolling_back_the_model_that_was_refused_makes_room(discard):
    """A refusal's traceback holds the model in a cycle."""
    x, limit = np.ones((1024, 1024), np.float32), 400
    with local_server("--max-memory", str(limit)) as server, Client(server.address) as client:
        full = client.create("full", "kohonen", weights=x[:1], max_pending=limit * 256, max_pending_bytes=350 * MIB)
        full.snapshot("empty")
        with pytest.raises(LimitReached, match=r"the batch needs.*--max-memory"):
            [full.learn(x, ids=range(len(x)), observe=False) for _ in range(limit)]
        if discard == "delete":
            client.delete("full")
        else:
            full.rollback("empty")
        client.create("new", "kohonen", dim=1024, neurons=3000, start="random")


def test_a_server_that_starts_above_its_memory_says_so(server):
    def limits_warned_of(server):
        return [line["limit"] for line in server.log_lines() if "--max-memory" in line["event"]]

    with local_server("--max-memory", "100", "--no-store") as small:
        assert (limits_warned_of(small), limits_warned_of(server)) == (["100.0 MiB"], [])


def test_real_use_fits_the_default_of_a_container_with_2_gib():
    weights = np.random.default_rng(0).normal(size=(4096, 768)).astype(np.float32)
    flags = ("--max-memory", str(2048 * 7 // 10), "--no-store")
    with local_server(*flags) as server, Client(server.address) as client:
        large = client.create("large", "lvq", weights=weights, weight_labels=range(len(weights)))
        large.learn(weights[:100], range(100), ids=range(100))
        client.upload("copy", io.BytesIO(file_of(large)))
        for number in range(1000):
            client.create(f"m{number}", ("lvq", "kohonen", "som")[number % 3], dim=64)
        assert len(client.models()) == 1002
