"""What a reply has reported is on the disk."""

import io
import itertools
from types import SimpleNamespace

import grpc
import numpy as np
import pytest

from tests.service.store.harness import crash_image, damage, is_serving, loaded, new_model, numbered
from tests.service.support import (
    assert_same_answers,
    clusters,
    connect,
    file_of,
    learn_request,
    message_of,
    metric,
    refused,
    state_of,
    strangers,
    wait_until,
)
from voronoid import Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client
from voronoid_proto import codec
from voronoid_proto.v1.models_pb2 import GetModelRequest, ListModelsRequest
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_proto.v1.monitoring_pb2 import WatchRequest
from voronoid_proto.v1.monitoring_pb2_grpc import MonitoringServiceStub
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub

X, WHICH = clusters(3000)

# Each is done to a served model and to one in process.
CHANGES = {
    "learn": lambda model: model.learn(X[:5], WHICH[:5]),
    "feedback": lambda model: model.feedback([3], [1]),
    "promote": lambda model: model.promote(model.candidates()[0].id, 9),
    "dismiss": lambda model: model.dismiss(model.candidates()[0].id),
    "add": lambda model: model.add_neuron(X[0]),
    "relabel": lambda model: model.relabel_neuron(model.neuron_ids[0], 7),
    "remove": lambda model: model.remove_neuron(model.neuron_ids[0]),
    "freeze": lambda model: model.freeze(),
    "new label while frozen": lambda model: model.learn(X[:1], [77], observe=False),
    "unfreeze": lambda model: model.unfreeze(),
    "rebaseline": lambda model: model.rebaseline(),
}


@pytest.fixture
def after_a_crash(either_database, server, data_folder, tmp_path):
    numbers = itertools.count()
    return lambda: loaded(crash_image(server, data_folder, tmp_path / str(next(numbers))))


def test_each_change_to_a_model_survives_a_crash_just_after_its_reply(model, after_a_crash):
    local = new_model()
    for each in (model, local):
        each.learn(X)
        each.learn(np.r_[strangers(30, at=40), strangers(30, at=-40)], ids=range(60))
    for name, change in CHANGES.items():
        before = state_of(local)
        change(local)
        change(model)
        assert before != state_of(local) == state_of(after_a_crash().get("m").model), name


def test_so_does_each_change_to_what_a_name_stands_for(client, stub, after_a_crash):
    def stored():
        return {served.name: state_of(served.model) for served in after_a_crash().all()}

    model, local, other = client.create("m", "kohonen", dim=8, neurons=4), new_model(), Model("som", dim=2)
    assert stored() == {"m": state_of(local)}
    local.learn(X)
    next(stub.LearnStream(iter([message_of(learn_request(X))])))
    assert stored() == {"m": state_of(local)}
    model.snapshot("first")
    for name in "mn":
        client.upload(name, io.BytesIO(file_of(other)), replace=True)
        assert stored()[name] == state_of(other)
    model.rollback("first")
    assert stored()["m"] == state_of(model) != state_of(other)
    client.delete("m")
    assert stored() == {"n": state_of(other)}


def test_monitoring_is_stored_with_no_further_call(model, after_a_crash):
    model.classify(X)
    wait_until(lambda: after_a_crash().get("m").info.observed == len(X))


def test_a_report_shows_only_what_is_stored(model, after_a_crash):
    model.learn(X)
    model.classify(strangers(30, at=40))
    shown = [candidate.id for candidate in model.candidates()]
    assert [candidate.id for candidate in after_a_crash().get("m").model.candidates()] == shown != []


def test_a_call_that_is_given_up_is_learned_whole_or_not_at_all(server, model, stub, after_a_crash):
    x, rng = clusters(20_000)[0], np.random.default_rng(0)
    requests = [numbered(x, sequence) for sequence in range(1, 13)]
    for number, request in enumerate(requests):
        method, sent = (stub.Learn.future, request) if number % 2 else (stub.LearnStream, iter([message_of(request)]))
        call = method(sent, timeout=rng.uniform(0, 0.02))
        if number % 3 == 0:
            call.cancel()
        assert call.code() in (grpc.StatusCode.OK, grpc.StatusCode.CANCELLED, grpc.StatusCode.DEADLINE_EXCEEDED)
        assert after_a_crash().get("m").info.learned in (number * len(x), (number + 1) * len(x))
        stub.Learn(request)
    local = new_model()
    local.learn(np.tile(x, (len(requests), 1)))
    assert state_of(after_a_crash().get("m").model) == state_of(local)


@pytest.fixture(scope="module")
def restarted(tmp_path_factory):
    """A server is killed, and one of its two models is damaged. This is the next server on that folder."""
    path = tmp_path_factory.mktemp("restarted")
    with local_server("--data-dir", str(path)) as server, Client(server.address) as client, connect(server) as channel:
        client.create("bad", "som", dim=2)
        model = client.create("m", "kohonen", dim=8, neurons=4)
        place = next(MonitoringServiceStub(channel).Watch(WatchRequest(model="m")))
        VectorServiceStub(channel).Learn(numbered(X, 1))
        events = model.events()
        last = VectorServiceStub(channel).Learn(numbered(X[:9], 2))
        server.process.kill()
    damage(path, "bad")
    with local_server("--data-dir", str(path)) as server, Client(server.address) as client, connect(server) as channel:
        yield SimpleNamespace(
            server=server, channel=channel, model=client.model("m"), place=place, events=events, last=last, path=path
        )


def test_after_a_restart_a_repeat_is_marked_and_answered_by_the_present_model(restarted):
    local = new_model()
    local.learn(np.r_[X, X[:9]])
    for sequence in (1, 2):
        repeat = VectorServiceStub(restarted.channel).Learn(numbered(X[:9], sequence))
        assert (repeat.repeated, repeat.revision) == (True, restarted.last.revision)
        assert_same_answers([codec.read_answers([repeat.answers])], local.classify(X[:9], observe=False))
    assert state_of(restarted.model) == state_of(local)


def test_events_keep_their_times_and_a_watcher_its_place(restarted):
    events, place = restarted.events.events, restarted.place
    assert events[0].time
    assert restarted.model.events().events[: len(events)] == events
    watch = MonitoringServiceStub(restarted.channel).Watch
    resumed = next(watch(WatchRequest(model="m", history=place.history, after=place.page.after)))
    assert (resumed.history, resumed.page.missed) == (place.history, False)
    assert [event.sequence for event in resumed.page.events][: len(events)] == [event.sequence for event in events]


def test_a_damaged_model_is_named_while_the_server_serves(restarted):
    models = ModelServiceStub(restarted.channel)
    listed = models.ListModels(ListModelsRequest())
    assert ([model.name for model in listed.models], listed.damaged) == (["m"], ["bad"])
    with refused("DATA_LOSS", "'bad' cannot be read: its checksum is wrong"):
        models.GetModel(GetModelRequest(name="bad"))
    assert is_serving(restarted.channel)
    assert metric(restarted.server, "voronoid_model_damaged", model="bad") == 1


def test_a_graceful_stop_stores_the_last_monitoring(restarted):
    """It stops the module's server, so it comes last."""
    restarted.model.classify(X[:7])
    restarted.server.process.terminate()
    assert restarted.server.process.wait() == 0
    assert not list(restarted.path.glob("*-wal"))
    assert loaded(restarted.path).get("m").info.observed == len(X) + 9 + 7
