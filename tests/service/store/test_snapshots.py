"""Snapshots, how many are kept, and going back to one."""

import io

import numpy as np
import pytest

from tests.service.store.harness import loaded, new_model, numbered, play, sql
from tests.service.support import assert_same_answers, clusters, file_of, message_of, open_call, state_of, strangers
from voronoid import InvalidInput, Model
from voronoid_proto.errors import ModelNotFound
from voronoid_proto.limits import MAX_NAMED_SNAPSHOTS
from voronoid_proto.v1.monitoring_pb2 import WatchRequest
from voronoid_proto.v1.monitoring_pb2_grpc import MonitoringServiceStub
from voronoid_service.registry import Registry
from voronoid_service.store.snapshots import Retention

pytestmark = pytest.mark.usefixtures("either_database")
X, WHICH = clusters(3000)


def test_a_rollback_undoes_bad_labels_and_can_itself_be_undone(client):
    model, local = client.create("m", "lvq", dim=8), Model("lvq", dim=8)
    for each in (model, local):
        each.learn(X, WHICH)
        each.classify(X[:10])
    taken = model.snapshot("good")
    assert (taken.learned, taken.revision, taken.automatic) == (len(X), 3, False)
    model.learn(X, (WHICH + 1) % 4)
    model.classify(X[:10])
    spoiled = model.weights, model.info().observed

    model.rollback("good")
    assert_same_answers([model.classify(X, observe=False)], local.classify(X, observe=False))
    assert model.learn(X, WHICH).label.tolist() == local.learn(X, WHICH).label.tolist()
    np.testing.assert_array_equal(model.weights, local.weights)

    assert [snapshot.name for snapshot in model.snapshots()] == ["good", "auto-5"]
    model.rollback("auto-5")
    np.testing.assert_equal((model.weights, model.info().observed), spoiled)


def new_numbers(model):
    """Live a little. Return the neuron ids, candidate ids and event numbers that this gives out."""
    latest = model.info().latest_event
    model.learn(X)
    model.classify(strangers(30, at=40))
    model.add_neuron(X[0])
    events = model.events(latest, limit=1000).events
    return [
        {event.neuron_id for event in events if event.kind == "neuron_added"},
        {event.candidate_id for event in events if event.kind == "candidate_ready"},
        {event.sequence for event in events},
    ]


@pytest.mark.parametrize("upload", [False, True], ids=["plain", "after an upload"])
@pytest.mark.parametrize(
    "settings", [{"kind": "kohonen", "neurons": 8}, {"kind": "som", "grid": (3, 3)}], ids=["layer", "map"]
)
def test_no_number_is_given_twice(client, settings, upload):
    model, local = client.create("m", dim=8, **settings), Model(dim=8, **settings)
    for each in (model, local):
        each.learn(X[:3])
    model.snapshot("not full")
    used = new_numbers(model)
    new_numbers(local)
    for _ in range(2):
        if upload:
            client.upload("m", io.BytesIO(file_of(Model("lvq", dim=2))), replace=True)
        model.rollback("not full")
        assert model.neuron_ids.tolist() == [0, 1, 2]
        numbers = new_numbers(model)
        assert all(min(new) > max(old) for new, old in zip(numbers, used, strict=True))
        np.testing.assert_array_equal(model.weights, local.weights)
        Model.load(io.BytesIO(file_of(model)))
        used = numbers


def test_what_an_earlier_model_gave_out_is_remembered_over_a_restart(tmp_path):
    async def before(registry):
        served = await registry.add("m", new_model)
        await registry.add("m", new_model, replace=True)
        await served.change(lambda model: model.learn(X))
        highest = served.model.neuron_ids.max()
        await registry.add("m", new_model, replace=True)
        return highest

    highest = play(tmp_path, before)
    play(tmp_path, lambda registry: registry.roll_back("m", "auto-1"))
    assert loaded(tmp_path).get("m").model.add_neuron(X[0]).neuron_id > highest


def test_streams_and_watchers_go_on_and_a_retry_brings_nothing_back(channel, model, stub):
    model.snapshot("empty")
    watch = MonitoringServiceStub(channel).Watch(WatchRequest(model="m"))
    history = next(watch).history
    with open_call(stub.LearnStream) as (call, send):
        send(message_of(numbered(X, 1)))
        next(call)
        seen = next(watch).page.after
        model.rollback("empty")
        told = next(watch)
        assert (told.page.missed, told.history, told.page.after > seen) == (True, history, True)
        send(message_of(numbered(X, 1), numbered(X[:2], 2)))
        assert [(batch.repeated, batch.revision) for batch in next(call).batches] == [(True, 2), (False, 4)]
    assert model.info().learned == 2
    assert not next(watch).page.missed
    watch.cancel()


def test_only_the_latest_automatic_snapshots_are_kept(model):
    model.snapshot("mine")
    for _ in range(5):
        model.rollback("mine")
    assert [snapshot.name for snapshot in model.snapshots()] == ["mine", "auto-3", "auto-4", "auto-5"]


@pytest.mark.parametrize(
    ("retention", "expected"),
    [(Retention(0, 2), [("auto-3", 20), ("auto-4", 30)]), (Retention(0, 0), []), (Retention(3600, 2), [])],
)
def test_a_periodic_snapshot_is_of_the_model_before_a_change(tmp_path, retention, expected):
    async def scenario(registry):
        served = await registry.add("m", new_model)
        for _ in range(4):
            await served.change(lambda model: model.learn(X[:10]))

    play(tmp_path, scenario, retention=retention)
    assert sql(tmp_path, "SELECT snapshot, learned FROM states WHERE snapshot != '' ORDER BY taken") == expected
    assert sql(tmp_path, "SELECT count(DISTINCT state) FROM pages") == [(len(expected) + 1,)]


def test_a_restart_does_not_restart_the_period(tmp_path):
    def snapshots_after_a_change():
        play(tmp_path, lambda registry: registry.get("m").change(Model.freeze))
        return sql(tmp_path, "SELECT count(*) - 1 FROM states")[0][0]

    play(tmp_path, lambda registry: registry.add("m", new_model))
    assert [snapshots_after_a_change(), snapshots_after_a_change()] == [1, 1]
    sql(tmp_path, "UPDATE states SET taken = taken - 3601")
    assert snapshots_after_a_change() == 2


def test_refusals_name_their_cause_and_change_nothing(client, model):
    model.snapshot("taken")
    before = state_of(model), model.snapshots()
    for act, name, cause in [
        (model.snapshot, "taken", "already has"),
        (model.snapshot, "auto-9", "kept for automatic"),
        (model.snapshot, "", "1 to 128 printable"),
        (model.rollback, "", "has no snapshot"),
        (model.rollback, "' OR 1 --", "has no snapshot"),
        (model.delete_snapshot, "", "has no snapshot"),
        (client.snapshots, "other", "no model is named"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            act(name)
    assert (state_of(model), model.snapshots()) == before


def test_named_snapshots_have_a_limit_and_go_with_their_model(client, model, data_folder):
    for number in range(MAX_NAMED_SNAPSHOTS):
        model.snapshot(str(number))
    with pytest.raises(InvalidInput, match="limit of 64"):
        model.snapshot("one more")
    model.delete_snapshot("0")
    model.snapshot("one more")
    client.delete("m")
    with pytest.raises(ModelNotFound):
        model.rollback("1")
    assert sql(data_folder, "SELECT count(*) FROM pages UNION ALL SELECT count(*) FROM states") == [(0,), (0,)]


def test_there_are_none_without_a_store():
    with pytest.raises(InvalidInput, match="--no-store"):
        _ = Registry().store
