"""What is damaged is never misread, and never overwritten."""

import re
import shutil

import numpy as np
import pytest

from tests.service.store.harness import damage, loaded, new_model, play, run, sql
from tests.service.support import clusters, state_of
from voronoid import InvalidInput, Model, model_file
from voronoid_proto.errors import ModelDamaged
from voronoid_proto.v1.snapshots_pb2 import CreateSnapshotRequest
from voronoid_service.servicers.snapshots import SnapshotServicer
from voronoid_service.timeline import Timeline

X, _ = clusters(300)
NAMES = ["first", "second"]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    async def fill(registry):
        for name in NAMES:
            served = await registry.add(name, new_model)
            await served.change(lambda model: model.learn(X[:50], ids=range(50)))
        await SnapshotServicer(registry).CreateSnapshot(CreateSnapshotRequest(model="first", name="early"))
        await registry.get("first").change(lambda model: model.learn(X))
        return {served.name: state_of(served.model) for served in registry.all()}

    path = tmp_path_factory.mktemp("sound")
    return path, play(path, fill)


@pytest.fixture
def path(sound, tmp_path):
    return shutil.copytree(sound[0], tmp_path / "copy")


def pages_of(path, snapshot):
    state = "SELECT id FROM states WHERE model = 'first' AND snapshot LIKE ?"
    return sql(path, f"SELECT * FROM pages WHERE state = ({state}) ORDER BY name, number", snapshot)


def test_a_damaged_model_is_left_alone_while_the_others_learn(path):
    async def scenario(registry):
        await registry.get("second").change(lambda model: model.learn(X))
        for replace in (False, True):
            with pytest.raises(ModelDamaged, match="Roll it back, or delete it"):
                await registry.add("first", new_model, replace)

    damage(path, "first")
    before = pages_of(path, "")
    play(path, scenario)
    assert pages_of(path, "") == before != []
    assert loaded(path).get("second").info.learned == 350


def test_it_can_be_deleted(path):
    async def scenario(registry):
        await registry.delete("first")
        await registry.add("first", new_model)

    damage(path, "first")
    play(path, scenario)
    assert loaded(path).get("first").info.learned == 0


def test_it_can_be_rolled_back_again_and_again_and_no_number_is_given_twice(path):
    async def scenario(registry):
        served = await registry.roll_back("first", "early")
        assert (served.info.learned, registry.damaged) == (50, {})
        added, revision = await served.change(lambda model: model.add_neuron(X[0]))
        return np.array([added.neuron_id, served.info.latest_event, revision])

    served = loaded(path).get("first")
    used = [served.model.neuron_ids.max(), served.info.latest_event, served.revision]
    for _ in range(2):
        damage(path, "first")
        before = pages_of(path, "")
        numbers = play(path, scenario)
        assert np.all((used < numbers) & (numbers < 2**53))  # JavaScript holds them exactly
        assert pages_of(path, f"damaged-{before[0][0]:016x}") == before
        used = numbers
    assert used[0] in loaded(path).get("first").model.neuron_ids


def test_a_damaged_snapshot_is_refused(sound, path):
    damage(path, "first", "early")
    with pytest.raises(ModelDamaged, match="the snapshot 'early' cannot be read"):
        play(path, lambda registry: registry.roll_back("first", "early"))
    assert state_of(loaded(path).get("first").model) == sound[1]["first"]


@pytest.mark.parametrize(
    ("target", "name", "value", "cause"),
    [(model_file, "VERSION", 2, "format version 2"), (Timeline, "arrays", lambda _: {}, "the arrays")],
)
def test_a_model_from_another_release_keeps_no_other_from_serving(path, monkeypatch, target, name, value, cause):
    with monkeypatch.context() as patch:
        patch.setattr(target, name, value)
        play(path, lambda registry: registry.add("odd", lambda: Model("som", dim=2)))
    registry = loaded(path)
    assert [served.name for served in registry.all()] == NAMES
    assert cause in registry.damaged["odd"]


def assert_refused(path, cause):
    before = (path / "voronoid.db").read_bytes()
    with pytest.raises(InvalidInput, match=f"{re.escape(str(path))}.*{cause}"):
        loaded(path)
    assert (path / "voronoid.db").read_bytes() == before


def test_a_newer_store_is_refused_by_its_version(path, tmp_path):
    sql(path, "UPDATE voronoid_store SET version = 2")
    assert_refused(path, "store version 2, and this release reads 1")
    assert "store version 2" in run("restore", path / "voronoid.db", "--data-dir", tmp_path / "new").output


def test_another_programs_database_is_refused(tmp_path):
    sql(tmp_path, "CREATE TABLE accounts (id)")
    assert_refused(tmp_path, "not a Voronoid store")


def test_a_truncated_store_is_refused(path):
    data = (path / "voronoid.db").read_bytes()
    for size in (0, 1, 100, 4096, len(data) // 2, len(data) - 4096):
        (path / "voronoid.db").write_bytes(data[:size])
        assert_refused(path, "(damaged|malformed|not a database)")


def test_a_changed_name_is_noticed_and_a_backup_saves_what_it_can(path, tmp_path):
    file = path / "voronoid.db"
    file.write_bytes(re.sub(b"second(?=A)", b"secont", file.read_bytes(), flags=re.DOTALL))  # its time follows it
    assert_refused(path, "list of models is damaged")
    assert "the list of models" in run("backup", tmp_path / "backup.db", "--data-dir", path).output
    assert run("restore", tmp_path / "backup.db", "--data-dir", tmp_path / "new").exit_code == 0
    assert [served.name for served in loaded(tmp_path / "new").all()] == ["first", "secont"]


def test_with_any_bytes_changed_each_model_is_right_or_is_named_as_damaged(sound, path):
    rng, data, outcomes = np.random.default_rng(0), np.fromfile(path / "voronoid.db", np.uint8), set()
    structure = np.flatnonzero(data[: 8 * 4096])  # the schema and the roots of the tables come first
    for trial in range(40):
        spoiled = data.copy()
        spoiled[rng.choice(structure if trial % 2 else len(data), 2)] ^= rng.integers(1, 256, 2, np.uint8)
        spoiled.tofile(path / "voronoid.db")
        try:
            registry = loaded(path)
        except InvalidInput:
            outcomes.add("refused")
            continue
        served = {served.name: state_of(served.model) for served in registry.all()}
        assert sorted([*served, *registry.damaged]) == NAMES
        assert all(state == sound[1][name] for name, state in served.items())
        outcomes.add(len(served))
    assert outcomes >= {"refused", 1}
