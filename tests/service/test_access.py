"""Tokens, roles and model limits, on a real server."""

import io
import itertools
import json
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import grpc
import pytest
from google.protobuf import descriptor_pool, json_format
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from prometheus_client.parser import text_string_to_metric_families

from tests.service.guarded import bearer, fetch, post, reload, token_of, write_tokens
from tests.service.support import (
    PATIENCE,
    ROOT,
    clusters,
    connect,
    file_of,
    learn_request,
    message_of,
    open_call,
    refused,
    strangers,
    wait_until,
)
from voronoid import Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client, PermissionDenied, Unauthenticated
from voronoid_proto import inference
from voronoid_proto.v1 import models_pb2, monitoring_pb2
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_proto.v1.monitoring_pb2_grpc import MonitoringServiceStub
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub
from voronoid_service import http_api, http_server
from voronoid_service.grpc_server import SERVICE_NAMES

TOKENS = {
    "read": {"role": "read"},
    "learn": {"role": "learn"},
    "admin": {"role": "admin"},
    "tenant": {"role": "admin", "models": ["b", "d", "unborn"]},
}
RANKS = ["read", "learn", "admin"]
METHODS = {
    method.name: method
    for service in (*SERVICE_NAMES, "grpc.reflection.v1alpha.ServerReflection")
    for method in descriptor_pool.Default().FindServiceByName(service).methods
} | {method.name: method for method in inference.SERVICE.methods if method.name not in ("ServerLive", "ServerReady")}
PAGE_CALLS = [call for calls in http_api.CALLS.values() for call in calls]
X, _ = clusters(10)


def documented_role(call):
    (row,) = [
        row for row in (ROOT / "docs/access.md").read_text().splitlines() if row[:1] == "|" and f"`{call}`" in row
    ]
    return row.split("`")[1]


@pytest.fixture(scope="module")
def tokens_file(tmp_path_factory):
    return write_tokens(tmp_path_factory.mktemp("access") / "tokens.toml", TOKENS)


@pytest.fixture(scope="module")
def guarded(tokens_file):
    flags = ("--tokens", str(tokens_file), "--max-streams", "2")
    with local_server(*flags, token=token_of("environment")) as server:
        with client_of(server, "admin") as admin:
            for name in "abcde":
                admin.create(name, "kohonen", dim=8)
        yield server
        assert "secret-of" not in server.log()


@pytest.fixture
def channel(guarded):
    with connect(guarded) as channel:
        yield channel
    wait_until(lambda: has_streams(guarded, 0))
    assert not any(sign in guarded.log() for sign in ("secret-of", "Traceback"))


def has_streams(server, count):
    return f"voronoid_open_streams {count}.0" in fetch(server, "/metrics", bearer("read"))[1]


def client_of(server, name):
    return Client(server.address, token=token_of(name) if name else "")


def metadata(name):
    return tuple(bearer(name).items())


def signed(method, name):
    return lambda *arguments, **keywords: method(*arguments, metadata=metadata(name), **keywords)


def raw(channel, method, name):
    """On the wire, every call is a stream of requests and a stream of responses."""
    return signed(channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}"), name)


def outcome(channel, method, name, request=b""):
    call = raw(channel, method, name)(iter([request]), timeout=PATIENCE)
    with suppress(grpc.RpcError):
        list(call)
    return call.code().name, call.details()


def request_about(method, model):
    fields = method.input_type.fields_by_name
    places = {"model": model, "name": model, "batches": [{"model": model}], "header": {"name": model}}
    places["model_name"] = model
    place = next(place for place in places if place in fields)
    return json_format.ParseDict({place: places[place]}, GetMessageClass(method.input_type)()).SerializeToString()


@pytest.mark.parametrize("call", METHODS)
def test_every_call_needs_the_role_that_the_manual_gives(channel, call):
    needed = RANKS.index(documented_role(call))
    for rank, name in enumerate(RANKS):
        code, _ = outcome(channel, METHODS[call], name)
        assert code == "PERMISSION_DENIED" if rank < needed else code in ("OK", "NOT_FOUND", "INVALID_ARGUMENT")
    for name in (None, "stranger"):
        code, message = outcome(channel, METHODS[call], name)
        assert (code, "secret-of" in message) == ("UNAUTHENTICATED", False)


@pytest.mark.parametrize(
    "call", sorted(METHODS.keys() - {"ListModels", "GetOverview", "ServerMetadata", "ServerReflectionInfo"})
)
def test_a_limited_token_is_refused_alike_whether_or_not_the_model_exists(channel, call):
    method = METHODS[call]
    code, message = outcome(channel, method, "tenant", request_about(method, "a"))
    assert code == "PERMISSION_DENIED"
    assert outcome(channel, method, "tenant", request_about(method, "z")) == (code, message.replace("'a'", "'z'"))
    absent = ["OK"] if call == "ModelReady" else ["NOT_FOUND", "INVALID_ARGUMENT"]
    assert outcome(channel, method, "tenant", request_about(method, "unborn"))[0] in absent


@pytest.mark.parametrize("call", ["Learn", "LearnStream", "UploadModel", "Watch"])
def test_a_refusal_waits_for_no_request_and_needs_no_stream_slot(guarded, channel, call):
    stream = signed(VectorServiceStub(channel).LearnStream, "learn")
    with open_call(stream), open_call(stream):
        wait_until(lambda: has_streams(guarded, 2))
        with open_call(raw(channel, METHODS[call], None)) as (silent, _), refused("UNAUTHENTICATED", "VORONOID_TOKEN"):
            list(silent)


def test_every_batch_of_a_stream_is_held_to_the_limit(guarded, channel):
    with open_call(signed(VectorServiceStub(channel).LearnStream, "tenant")) as (call, send):
        send(message_of(learn_request(X, "d")))
        send(message_of(learn_request(X, "d"), learn_request(X, "e")))
        assert len(next(call).batches) == 1
        with refused("PERMISSION_DENIED", "'e'"):
            next(call)
    with client_of(guarded, "read") as reader:
        assert [reader.model(name).info().learned for name in "de"] == [len(X), 0]


def test_a_limited_token_lists_only_its_models(channel):
    list_models = signed(ModelServiceStub(channel).ListModels, "tenant")
    first = list_models(models_pb2.ListModelsRequest(page_size=1))
    second = list_models(models_pb2.ListModelsRequest(page_size=1, page_token=first.next_page_token))
    pages = [([model.name for model in page.models], page.next_page_token) for page in (first, second)]
    assert pages == [(["b"], "b"), (["d"], "")]


def test_a_limited_token_scrapes_only_its_models(guarded):
    def samples(name):
        text = fetch(guarded, "/metrics", bearer(name))[1]
        return [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    every = samples("read")
    assert {sample.labels.get("model") for sample in every} >= {None, *"abcde"}
    assert samples("tenant") == [sample for sample in every if sample.labels.get("model") in ("b", "d")]


def test_only_health_and_the_pages_files_are_open(guarded, channel):
    assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
    assert fetch(guarded, "/healthz")[:2] == (200, "serving\n")
    unguarded = {
        "GET /healthz",
        "GET /",
        "GET /static/{name}",
        "POST /api/{service}/{method}",
    }  # see below for the last
    assert fetch(guarded, "/")[0] == fetch(guarded, "/static/main.js")[0] == 200
    for route, name in itertools.product(http_server.ROLES.keys() - unguarded, (None, "stranger")):
        method, path = route.split()
        status, text, headers = fetch(guarded, path, bearer(name), method)
        assert (status, headers["WWW-Authenticate"], "secret-of" in text) == (401, "Bearer", False)
    assert fetch(guarded, "/metrics", method="HEAD")[0] == 401


@pytest.mark.parametrize("call", PAGE_CALLS)
def test_a_call_of_the_page_is_guarded_as_over_grpc(guarded, call):
    def about(model, name):
        request = GetMessageClass(method.input_type).FromString(request_about(method, model) if model else b"")
        return post(
            guarded, f"{method.containing_service.name}/{call}", json_format.MessageToDict(request), bearer(name)
        )

    method, needed = METHODS[call], RANKS.index(documented_role(call))
    for rank, name in enumerate(RANKS):
        assert about(None, name)[0] in ([403] if rank < needed else [200, 400, 404])
    for name in (None, "stranger"):
        status, text, headers = about(None, name)
        assert (status, headers["WWW-Authenticate"], "secret-of" in text) == (401, "Bearer", False)
    if call != "GetOverview":
        assert about("a", "tenant")[0] == about("z", "tenant")[0] == 403


def test_a_limited_token_has_an_overview_of_only_its_models(guarded):
    overview = json.loads(post(guarded, "LiveService/GetOverview", {}, bearer("tenant"))[1])
    assert [model["name"] for model in overview["models"]] == ["b", "d"]
    assert [count["models"] for count in overview["counts"]] == ["2"]
    assert overview["viewer"] == {"name": "tenant", "role": "admin"}


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("bearer  {}", 200),
        ("{}", 401),
        ("Basic {}", 401),
        ("Bearer", 401),
        ("Bearer {}x", 401),
        ("Bearer \xff{}", 401),
    ],
)
def test_the_header_is_read_strictly_but_in_any_case(guarded, header, status):
    assert fetch(guarded, "/metrics", {"Authorization": header.format(token_of("read"))})[0] == status


def test_with_a_token_any_host_name_will_do(guarded):
    assert fetch(guarded, "/metrics", bearer("read") | {"Host": "voronoid.invalid"})[0] == 200


def test_a_malformed_request_does_not_bring_its_token_into_the_log(guarded):
    address = urlsplit(guarded.metrics_url)
    with socket.create_connection((address.hostname, address.port), PATIENCE) as connection:
        connection.sendall(f"GET /metrics HTTP/1.1\r\nAuthorization : Bearer {token_of('read')}\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert fetch(guarded, f"/metrics?token={token_of('read')}")[0] == 401
    assert "secret-of" not in guarded.log()


def test_the_client_sends_its_token_and_raises_refusals(guarded, monkeypatch):
    monkeypatch.setenv("VORONOID_TOKEN", token_of("read"))
    with Client(guarded.address) as reader:
        model = reader.model("a")
        assert len(model.classify(X)) == sum(map(len, model.stream([X]))) == len(X)
        with pytest.raises(PermissionDenied, match="needs the role learn"):
            list(model.stream([X], learn=True))
    with client_of(guarded, "tenant") as tenant, pytest.raises(PermissionDenied, match="limited"):
        tenant.upload("a", io.BytesIO(file_of(Model("kohonen", dim=2))), replace=True)
    for name in (None, "environment"):  # the file takes the place of the server's VORONOID_TOKEN
        with client_of(guarded, name) as client, pytest.raises(Unauthenticated):
            client.models()


def test_each_administrative_call_that_succeeds_has_one_line(guarded):
    before, name = len(guarded.log_lines()), 'x" caller="other'
    with client_of(guarded, "admin") as admin:
        model = admin.create(name, "kohonen", dim=8, neurons=4)
        model.learn(clusters(3000)[0])
        model.classify(strangers(30, at=40))
        (candidate,) = model.candidates()
        neuron = model.promote(candidate.id, label="private label").neuron_id
        model.snapshot("kept")
        model.remove_neuron(0)
        with pytest.raises(ValueError, match="neuron"):
            model.remove_neuron(0)
        model.rollback("kept")
        admin.upload(name, io.BytesIO(file_of(model)), replace=True)
        admin.delete(name)
    lines = [line for line in guarded.log_lines()[before:] if line["event"] == "audit"]
    assert {(line.pop("caller"), line.pop("model")) for line in lines} == {("admin", name)}
    assert [{key: line[key] for key in line.keys() - {"event", "level", "timestamp", "peer"}} for line in lines] == [
        {"call": "CreateModel", "revision": 1},
        {"call": "PromoteCandidate", "candidate_id": candidate.id, "neuron_id": neuron, "revision": 4},
        {"call": "CreateSnapshot", "snapshot": "kept"},
        {"call": "RemoveNeuron", "neuron_id": 0, "revision": 5},
        {"call": "Rollback", "snapshot": "kept", "revision": 6},
        {"call": "DownloadModel", "revision": 6},
        {"call": "UploadModel", "replace": True, "revision": 7},
        {"call": "DeleteModel"},
    ]


def test_an_upload_that_is_cut_off_frees_its_slot_and_has_no_line(guarded, channel):
    before, upload = len(guarded.log_lines()), signed(ModelServiceStub(channel).UploadModel.future, "admin")
    with open_call(upload) as (_, send):
        send(models_pb2.UploadModelRequest(header={"name": "cut", "size": 100}))
        wait_until(lambda: has_streams(guarded, 1))
    wait_until(lambda: has_streams(guarded, 0))
    assert guarded.log_lines()[before:] == []


def test_a_reload_revokes_a_token_even_on_open_streams(guarded, channel, tokens_file):
    write_tokens(tokens_file, TOKENS | {"brief": {"role": "learn"}})
    assert reload(guarded)["tokens"] == len(TOKENS) + 1
    with open_call(signed(VectorServiceStub(channel).LearnStream, "brief")) as (call, send):
        watch = signed(MonitoringServiceStub(channel).Watch, "brief")(monitoring_pb2.WatchRequest(model="c"))
        next(watch)

        tokens_file.write_text("")
        assert "no tokens" in reload(guarded)["cause"]
        assert fetch(guarded, "/metrics")[0] == 401
        send(message_of(learn_request(X, "c")))
        next(call)

        write_tokens(tokens_file, TOKENS)
        reload(guarded)
        send(message_of(learn_request(X, "c")))
        with client_of(guarded, "admin") as admin:
            admin.model("c").add_neuron(X[0] + 100)
            for stream in (call, watch):
                with refused("UNAUTHENTICATED", "does not know"):
                    list(stream)
            assert admin.model("c").info().learned == len(X)
