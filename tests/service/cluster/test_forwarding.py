"""Any worker takes any call. These two have tokens and mutual TLS."""

import json
import sys
from contextlib import contextmanager

import grpc
import psutil
import pytest

from tests.postgres import query
from tests.service.cluster.support import SETTINGS, names_for, paused, plain_workers, wait_for_workers
from tests.service.guarded import bearer, fetch, reload, token_of, write_tokens
from tests.service.store.harness import run
from tests.service.support import clusters, file_of, learn_request, message_of, open_call, refused, wait_until
from tests.service.test_tls import client_of, context_of, flags, issue
from voronoid import Model
from voronoid_client import Client, PermissionDenied
from voronoid_proto import channels
from voronoid_proto.v1 import models_pb2 as pb
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_proto.v1.monitoring_pb2 import WatchRequest
from voronoid_proto.v1.monitoring_pb2_grpc import MonitoringServiceStub
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub
from voronoid_service import logs
from voronoid_service.addresses import parse_address

X, _ = clusters(20)
NEAR, FAR = names_for("a", "ab", 3), names_for("b", "ab", 3)
TOKENS = {"admin": {"role": "admin"}, "line": {"role": "learn", "models": [FAR[0]]}, "leaver": {"role": "learn"}}
ADMIN = tuple(bearer("admin").items())


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = issue(tmp_path_factory.mktemp("cluster"))
    write_tokens(folder / "tokens.toml", TOKENS)
    return folder


@pytest.fixture(scope="module")
def store(postgres):
    return postgres.new_store()


@pytest.fixture(scope="module")
def workers(store, files):
    authority = str(files / "ca.pem")
    security = ["--tokens", str(files / "tokens.toml"), "--tls-client-ca", authority, "--tls-worker-ca", authority]
    with plain_workers(store, "ab", "--lease", "60", "--tls-client-role", "read", *flags(files), *security) as workers:
        wait_for_workers(store, 2)
        with client_of(workers["a"], files, files, token_of("admin")) as client:
            for name in (*NEAR, *FAR):
                client.create(name, "kohonen", **SETTINGS)
        yield workers


@contextmanager
def channel_to(worker, files):
    credentials = grpc.ssl_channel_credentials(
        *((files / name).read_bytes() for name in ("ca.pem", "client.key", "client.pem"))
    )
    with grpc.secure_channel(worker.address, credentials, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel


@pytest.fixture
def channel(workers, files):
    with channel_to(workers["a"], files) as channel:
        yield channel


def http(worker, files, path, who="admin", body=None):
    headers = bearer(who) | {"Content-Type": "application/json"}
    method = "GET" if body is None else "POST"
    return fetch(worker, path, headers, method, context_of(files, files), body and json.dumps(body))[:2]


def test_every_shape_of_call_reaches_the_owner(workers, channel):
    models, name, file = ModelServiceStub(channel), FAR[1], file_of(Model("kohonen", weights=X[:2], max_neurons=4))
    header = pb.UploadModelRequest(header=pb.UploadModelRequest.Header(name=name, size=len(file), replace=True))
    _, call = models.UploadModel.with_call(iter([header, pb.UploadModelRequest(chunk=file)]), metadata=ADMIN)
    assert dict(call.trailing_metadata())[channels.OWNER] == workers["b"].address

    messages = iter([message_of(learn_request(X, name))] * 5)
    assert len(list(VectorServiceStub(channel).LearnStream(messages, metadata=ADMIN))) == 5
    assert models.GetModel(pb.GetModelRequest(name=name)).model.learned == 5 * len(X)
    parts = list(models.DownloadModel(pb.DownloadModelRequest(name=name), metadata=ADMIN))
    assert sum(len(part.chunk) for part in parts) == parts[0].size

    (audit,) = [line for line in workers["b"].log_lines() if line.get("call") == "UploadModel"]
    assert (audit["caller"], audit["model"]) == ("admin", name)
    assert "UploadModel" not in workers["a"].log()


def test_a_refusal_comes_back_as_it_is_after_the_answers_before_it(channel):
    messages = [message_of(learn_request(x, FAR[0])) for x in (X, X[:, :3], X)]
    call = VectorServiceStub(channel).LearnStream(iter(messages), metadata=ADMIN)
    assert next(call).batches
    with refused("INVALID_ARGUMENT", "3"):
        next(call)
    with refused("NOT_FOUND", "no model is named"):
        ModelServiceStub(channel).GetModel(pb.GetModelRequest(name="none"))


def test_a_watch_that_is_passed_on_ends_with_its_model(workers, files, channel):
    name = names_for("b", "ab", 4)[-1]
    with client_of(workers["a"], files, files, token_of("admin")) as client:
        client.create(name, "kohonen", **SETTINGS)
        watch = MonitoringServiceStub(channel).Watch(WatchRequest(model=name))
        next(watch)
        client.delete(name)
    with refused("NOT_FOUND", "was deleted"):
        next(watch)


def test_the_client_goes_to_the_owner_directly(workers, files):
    with client_of(workers["a"], files, files, token_of("line")) as client:
        model = client.model(FAR[0])
        with paused(workers["a"].process.pid):
            assert len(list(model.stream([X], learn=True))) == 1
            assert len(model.classify(X).winner) == len(X)


def test_a_client_that_cannot_reach_the_owner_is_still_served(postgres, files):
    store = postgres.new_store()
    with (
        plain_workers(store, "a", "--advertise", "localhost", *flags(files)) as workers,
        client_of(workers["a"], files) as client,
    ):
        model = client.create("m", "kohonen", **SETTINGS)  # the certificate is not for localhost
        assert len(model.classify(X).winner) == len(X)


def test_without_tls_a_token_goes_only_to_the_address_that_was_given(postgres, files):
    store = postgres.new_store()
    with plain_workers(store, "ab", "--tokens", str(files / "tokens.toml"), "--lease", "60") as workers:
        wait_for_workers(store, 2)
        with Client(workers["a"].address, token=token_of("admin")) as client:
            assert len(client.create(FAR[0], "kohonen", **SETTINGS).learn(X).winner) == len(X)
            reached = {each.raddr.port for each in psutil.Process().net_connections() if each.raddr}
        assert [parse_address(workers[name].address).port in reached for name in "ab"] == [True, False]


def test_roles_and_limits_to_models_hold_across_workers(workers, files, channel):
    with client_of(workers["a"], files, files, token_of("line")) as client:
        assert list(client.models()) == [FAR[0]]
        with pytest.raises(PermissionDenied):
            client.model(FAR[1])
    with refused("PERMISSION_DENIED", "certificate:line-4.invalid"):
        VectorServiceStub(channel).Learn(learn_request(X, FAR[0]))
    messages = iter([message_of(learn_request(X, name)) for name in FAR[:2]])
    with refused("PERMISSION_DENIED", "limited to other models"):
        list(VectorServiceStub(channel).LearnStream(messages, metadata=tuple(bearer("line").items())))


def test_only_a_worker_is_believed_about_its_caller(channel):
    claim = (("voronoid-worker-key", "a guess"), ("voronoid-caller-bin", b'["admin", null, ""]'))
    with refused("UNAVAILABLE", "meant for another worker"):
        ModelServiceStub(channel).DeleteModel(pb.DeleteModelRequest(name=NEAR[0]), metadata=claim)


def test_a_stream_ends_when_the_owner_no_longer_knows_its_token(workers, files, channel):
    def start(requests, timeout):
        return VectorServiceStub(channel).LearnStream(requests, timeout, tuple(bearer("leaver").items()))

    with open_call(start) as (call, send):
        send(message_of(learn_request(X, FAR[2])))
        next(call)
        write_tokens(files / "tokens.toml", {name: TOKENS[name] for name in ("admin", "line")})
        reload(workers["b"])
        send(message_of(learn_request(X, FAR[2])))
        with refused("UNAUTHENTICATED", "does not know this token"):
            next(call)


def test_listing_and_the_page_cover_all_workers(workers, files, channel):
    names, request = [], pb.ListModelsRequest(page_size=2)
    while not names or request.page_token:
        page = ModelServiceStub(channel).ListModels(request)
        names, request.page_token = names + [model.name for model in page.models], page.next_page_token
    assert names == sorted(NEAR + FAR)

    overview = json.loads(http(workers["a"], files, "/api/LiveService/GetOverview", body={"nameContains": "m"})[1])
    assert [model["name"] for model in overview["models"]] == names
    assert sum(int(count["models"]) for count in overview["counts"]) == len(names)
    assert http(workers["a"], files, "/api/LiveService/GetPicture", body={"model": FAR[0]})[0] == 200


def test_each_worker_names_all_for_prometheus_and_has_two_connections(workers, files, store):
    targets = [group["targets"][0] for group in json.loads(http(workers["b"], files, "/workers")[1])]
    assert [f"https://{target}/metrics" for target in targets] == [worker.metrics_url for worker in workers.values()]
    sql = "SELECT count(*) FROM workers JOIN pg_stat_activity ON starts_with(application_name, session) GROUP BY id"
    assert query(store, sql) == [(2,), (2,)]
    wait_until(lambda: query(store, "SELECT count(*) FROM leases") == [(len(NEAR + FAR),)])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("serve", "--worker", "a"), "name it with --store"),
        (("serve", "--store", "postgresql://", "--no-store"), "contradict"),
        (("cluster", "list"), "voronoid[ray,postgres]"),
    ],
)
def test_a_command_that_cannot_work_says_why(arguments, cause, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setattr(logs, "log_to", lambda _: None)
    result = run(*arguments)
    assert (result.exit_code, cause in result.output) == (1, True)
