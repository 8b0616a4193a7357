"""What is particular to a store in PostgreSQL: connections, who may hold it, and moving in."""

import asyncio
import sys
from contextlib import closing, contextmanager

import numpy as np
import pytest

from tests.postgres import PASSWORD, free_port, query
from tests.service.store.harness import IN_POSTGRES, Disk, damage, loaded, new_model, numbered, play, run
from tests.service.support import clusters, state_of, vectors
from voronoid import InvalidInput
from voronoid_cli.local_server import local_server
from voronoid_client import Client
from voronoid_proto.errors import StoreFailing, Unavailable
from voronoid_proto.v1.vectors_pb2 import ClassifyRequest
from voronoid_service.servicers.vectors import VectorServicer
from voronoid_service.store import places, snapshots, tables
from voronoid_service.store.tables import ConnectionLost, DatabaseError

X, _ = clusters(50)


@pytest.fixture
def store(postgres, tmp_path):
    IN_POSTGRES[tmp_path] = postgres.new_store()
    return IN_POSTGRES[tmp_path]


def drop(store, database):
    query(
        store,
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = ?",
        database.session,
    )


class LostReply(Disk):
    """The next commit is made, and the connection is lost before that is known."""

    armed = False

    @contextmanager
    def transaction(self):
        before = self.commits
        with super().transaction() as transaction:
            yield transaction
        if self.armed and self.commits > before:
            self.armed = False
            raise ConnectionLost("the connection was closed", in_doubt=True)


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def test_after_a_commit_in_doubt_what_is_served_is_what_was_stored(store, tmp_path):
    disk = LostReply()

    async def scenario(registry):
        async def in_doubt(call):
            disk.armed = True
            with pytest.raises(Unavailable, match="may or may not"):
                await call
            await until(lambda: registry.store.failure is None)

        servicer = VectorServicer(registry)
        await in_doubt(registry.add("m", new_model))
        await until(lambda: registry.count == 1)
        await in_doubt(servicer.Learn(numbered(X, 1)))
        assert (await servicer.Learn(numbered(X, 1))).repeated
        assert registry.get("m").info.learned == len(X)

        contents = registry.get("m").contents
        await servicer.Classify(ClassifyRequest(model="m", vectors=vectors(X)))
        await in_doubt(registry.get("m").unstored().wait())
        assert registry.get("m").contents is not contents

        await in_doubt(registry.delete("m"))
        await until(lambda: registry.count == 0)

    play(tmp_path, scenario, disk=disk, retention=snapshots.Retention(kept=0))


def test_only_a_connection_that_is_lost_during_the_commit_leaves_doubt(store):
    def cut(database, then):
        with pytest.raises(ConnectionLost) as lost, database.transaction() as work:  # noqa: PT012
            drop(store, database)
            then(work)
        return lost.value.in_doubt

    with closing(places.connect(store)) as database:
        assert [cut(database, tables.states), cut(database, lambda _: None)] == [False, True]


def test_a_stream_goes_on_over_crashes_of_the_database(postgres, store):
    batches, local = [clusters(20, seed=seed)[0] for seed in range(60)], new_model()

    def source():
        for number, batch in enumerate(batches):
            if number in (20, 40):
                postgres.crash()
            yield batch
            if number in (22, 40):
                postgres.start()

    with local_server("--store", store) as server, Client(server.address, patience=120) as client:
        model = client.create("m", "kohonen", dim=8, neurons=4)
        assert len(list(model.stream(source(), learn=True))) == len(batches)
        local.learn(np.concatenate(batches))
        assert state_of(model) == state_of(local)
        assert query(store, "SELECT learned FROM states WHERE snapshot = ''") == [(1200,)]
        assert PASSWORD not in server.log()


@pytest.mark.parametrize("by_a_cluster", [False, True])
def test_a_second_server_is_refused_and_one_that_was_replaced_never_writes_again(store, tmp_path, by_a_cluster):
    disk = Disk()

    async def scenario(registry):
        await registry.add("m", new_model)
        for shared in (False, True):
            with pytest.raises(InvalidInput, match="is using it"):
                places.connect(store, shared=shared)
        drop(store, disk.database)
        places.connect(store, shared=by_a_cluster).close()
        with pytest.raises(StoreFailing, match="another server has used it"):
            await VectorServicer(registry).Learn(numbered(X, 1))

    play(tmp_path, scenario, disk=disk)
    assert loaded(tmp_path).get("m").info.learned == 0


def test_commits_are_synced_though_the_database_would_not(store):
    with closing(places.connect(f"{store}%20-csynchronous_commit%3Doff")) as database, database.transaction() as work:
        assert work.execute("SHOW synchronous_commit").fetchone() == ("on",)


def test_a_name_that_postgresql_cannot_hold_is_only_not_found(store, tmp_path):
    with pytest.raises(LookupError):
        play(tmp_path, lambda registry: registry.store.write(lambda work: snapshots.find(work, "a\0", "s")))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda store, _: store.replace(PASSWORD, f"{PASSWORD}x"), "password authentication failed"),
        (lambda store, port: store.replace(f":{port}/", f":{free_port()}/"), "Connection refused"),
        (lambda store, _: store.replace("/postgres?", "/other?"), 'database "other" does not exist'),
        (lambda store, _: store.replace("postgresql:", "mysql:"), "not of the form"),
        (lambda store, _: store.replace(PASSWORD, f"a@{PASSWORD}"), "not of the form"),
        (lambda store, _: store.replace(PASSWORD, f"{PASSWORD}/a"), "not of the form"),
        (lambda store, _: store.replace(PASSWORD, f"{PASSWORD}%zz"), "not of the form"),
    ],
)
def test_a_wrong_address_gets_its_cause_and_not_its_password(postgres, store, spoil, cause):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        places.connect(spoil(store, postgres.port))
    assert PASSWORD not in str(refusal.value)


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InvalidInput, match=r"voronoid\[postgres\]"):
        places.connect("postgresql://127.0.0.1/voronoid")


def test_a_data_folder_moves_in_whole_or_not_at_all(store, tmp_path, monkeypatch):
    source = tmp_path / "source"

    async def fill(registry):
        for name in ("m", "n"):
            await registry.add(name, new_model)
        await registry.store.write(lambda work: snapshots.take_named(work, "m", "empty"))
        await VectorServicer(registry).Learn(numbered(X, 1))

    def migrate(folder=source):
        return run("migrate", "--data-dir", folder, "--store", store)

    def write_only_m(transaction, state, changes, write=tables.write):
        if state.model != "m":
            raise DatabaseError("no room")
        write(transaction, state, changes)

    play(source, fill)
    damage(source, "n")
    assert "there is no store" in migrate(tmp_path / "nothing").output
    with monkeypatch.context() as patch:
        patch.setattr(tables, "write", write_only_m)
        assert "no room" in migrate().output
    assert query(store, "SELECT * FROM states") == []

    result = migrate()
    assert all(part in result.output for part in ("Copied 2 model", "the model 'n'"))
    assert PASSWORD not in result.output
    assert "already holds models" in migrate().output
    served = loaded(tmp_path).get("m")
    assert state_of(served.model) == state_of(loaded(source).get("m").model)
    assert served.contents.writers.has_sent("w", 1)
    assert play(tmp_path, lambda registry: registry.roll_back("m", "empty")).info.learned == 0
