"""`voronoid backup` and `voronoid restore`."""

import itertools

import numpy as np
import pytest

from tests.service.store.harness import damage, loaded, new_model, numbered, play, run, sql
from tests.service.support import clusters, message_of, state_of
from voronoid_proto.v1.monitoring_pb2 import WatchRequest
from voronoid_service.servicers.monitoring import MonitoringServicer

X, _ = clusters(200)


def test_a_backup_under_load_holds_whole_batches_and_all_that_was_acknowledged(model, stub, data_folder, tmp_path):
    model.snapshot("empty")
    call = stub.LearnStream(message_of(numbered(X, sequence)) for sequence in itertools.count(1))
    acknowledged = []
    for number in range(3):
        acknowledged.append(max(next(call).batches[0].revision for _ in range(20)) - 1)
        assert run("backup", tmp_path / f"{number}.db", "--data-dir", data_folder).exit_code == 0
    call.cancel()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.db", "1.db", "2.db"]
    assert (tmp_path / "0.db").stat().st_mode & 0o077 == 0

    for number, least in enumerate(acknowledged):
        path = tmp_path / str(number)
        assert "Copied 1 model" in run("restore", tmp_path / f"{number}.db", "--data-dir", path).output
        served, local = loaded(path).get("m"), new_model()
        batches = served.revision - 1
        local.learn(np.tile(X, (batches, 1)))
        assert batches >= least
        assert state_of(served.model) == state_of(local)
        assert [served.contents.writers.has_sent("w", sequence) for sequence in (batches, batches + 1)] == [True, False]
        assert play(path, lambda registry: registry.roll_back("m", "empty")).info.learned == 0


@pytest.fixture
def source(tmp_path):
    for name in ("m", "n"):
        play(tmp_path / "source", lambda registry, name=name: registry.add(name, new_model))
    return tmp_path / "source"


def test_nothing_is_overwritten_and_no_draft_is_left(server, data_folder, source, tmp_path):
    file, text = tmp_path / "backup.db", tmp_path / "text"
    run("backup", file, "--data-dir", source)
    text.write_text("not a store")
    before = {path: path.read_bytes() for path in (file, text, source / "voronoid.db")}
    for arguments, cause in [
        (("backup", text, "--data-dir", source), "already exists"),
        (("backup", tmp_path / "no" / "folder.db", "--data-dir", source), "No such file"),
        (("backup", tmp_path / "new.db", "--data-dir", tmp_path / "nothing"), "there is no store"),
        (("restore", file, "--data-dir", source), "already exists"),
        (("restore", file, "--data-dir", data_folder), "another server"),
        (("restore", text, "--data-dir", tmp_path / "new"), "not a database"),
    ]:
        result = run(*arguments)
        assert (result.exit_code, cause in result.output) == (1, True), result.output
    assert {path: path.read_bytes() for path in before} == before
    assert {path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"} == set(before)


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda path: damage(path, "m"), id="checksum"),
        pytest.param(
            lambda path: sql(path, "UPDATE pages SET data = 1 WHERE state = (SELECT id FROM states WHERE model = 'm')"),
            id="unreadable",
        ),
    ],
)
def test_a_damaged_model_is_reported_and_the_others_are_saved(source, tmp_path, spoil):
    spoil(source)
    for arguments in (("backup", "--data-dir", source), ("restore", "--data-dir", tmp_path / "new")):
        result = run(*arguments, tmp_path / "backup.db")
        assert (result.exit_code, "the model 'm'" in result.output) == (1, True)
    registry = loaded(tmp_path / "new")
    assert ([served.name for served in registry.all()], list(registry.damaged)) == (["n"], ["m"])


def test_a_watcher_that_is_ahead_of_a_restored_model_is_told_that_it_missed_events(source):
    async def scenario(registry):
        request = WatchRequest(model="m", history=registry.get("m").timeline.history, after=50)
        return (await anext(MonitoringServicer(registry).Watch(request))).page

    page = play(source, scenario)
    assert (page.missed, page.after) == (True, 0)
