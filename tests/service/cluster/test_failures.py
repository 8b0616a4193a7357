"""Workers that come, go and stall. They are plain processes here; `tests/cluster` does the like on Ray."""

import asyncio
from contextlib import asynccontextmanager, closing

import pytest
from prometheus_client import CollectorRegistry

from tests.postgres import query
from tests.service.cluster.support import names_for, owners, paused, plain_workers, under_load, wait_for_workers
from tests.service.store.harness import new_model, numbered
from tests.service.support import clusters, vectors, wait_until
from voronoid_client import Client
from voronoid_proto.v1.snapshots_pb2 import CreateSnapshotRequest
from voronoid_proto.v1.vectors_pb2 import ClassifyRequest
from voronoid_service.cluster import leases
from voronoid_service.cluster.member import Member, preferred
from voronoid_service.cluster.ownership import Ownership
from voronoid_service.registry import Registry
from voronoid_service.servicers.snapshots import SnapshotServicer
from voronoid_service.servicers.vectors import VectorServicer
from voronoid_service.store import places
from voronoid_service.store.committer import Committer
from voronoid_service.store.fence import Moved
from voronoid_service.store.tables import ConnectionLost

X, _ = clusters(10)
LEASE = ("--lease", "5")


@pytest.fixture
def store(postgres):
    return postgres.new_store()


def test_streams_go_on_while_workers_are_added_paused_killed_and_drained(postgres, store):
    names = [name for worker in "abc" for name in names_for(worker, "abc")]
    with plain_workers(store, "ab", *LEASE) as first:
        wait_for_workers(store, 2)
        with under_load(first["a"].address, names) as load, plain_workers(store, "c", *LEASE) as later:
            wait_until(lambda: owners(store) == dict(zip(names, "abc", strict=True)))
            load.wait_for_answers()

            with paused(first["b"].process.pid):
                wait_until(lambda: owners(store).get(names[1], "b") != "b")
                load.wait_for_answers()
            wait_until(lambda: owners(store).get(names[1]) == "b")

            postgres.crash()
            postgres.start()
            load.wait_for_answers()

            first["a"].process.kill()  # the only one that the client was told of
            load.wait_for_answers()
            later["c"].process.terminate()
            assert later["c"].process.wait() == 0
            wait_until(lambda: owners(store) == dict.fromkeys(names, "b"))


def test_a_drain_keeps_monitoring_and_watches_and_fails_no_call(store):
    (name,) = names_for("a", "ab")
    with plain_workers(store, "ab", "--lease", "30") as workers, Client(workers["b"].address) as client:
        wait_for_workers(store, 2)
        model = client.create(name, "kohonen", weights=X[:2], max_neurons=4)
        with model.watch() as events:
            model.classify(X)
            workers["a"].process.terminate()
            workers["a"].process.wait()
            assert model.info().observed == len(X)
            model.add_neuron(X[3])
            assert not next(events).missed
        assert owners(store) == {name: "b"}


@asynccontextmanager
async def worker(store, name):
    """One with no chores, so that it goes on believing in its lease."""
    with (
        closing(places.connect(store, shared=True)) as database,
        closing(places.connect(store, shared=True)) as for_leases,
        closing(Committer(database, CollectorRegistry())) as committer,
    ):
        member, registry = (
            Member(for_leases, database.session, leases.Worker(0, name, "", "", name, False), 600),
            Registry(committer),
        )
        await member.renew()
        await Ownership(member, registry).locate("m", creating=True, afresh=True)
        yield member, registry
        await registry.close(60)


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(lambda registry: VectorServicer(registry).Learn(numbered(X, 1)), id="learn"),
        pytest.param(lambda registry: registry.add("m", new_model, replace=True), id="replace"),
        pytest.param(lambda registry: registry.delete("m"), id="delete"),
        pytest.param(
            lambda registry: SnapshotServicer(registry).CreateSnapshot(CreateSnapshotRequest(model="m", name="s")),
            id="snapshot",
        ),
    ],
)
def test_an_owner_that_does_not_know_that_it_was_replaced_is_refused_by_the_database(store, write):
    async def scenario():
        async with worker(store, "a") as (member, deposed):
            await deposed.add("m", new_model)
            query(store, "DELETE FROM workers")
            async with worker(store, "b") as (_, successor):
                await VectorServicer(successor).Learn(numbered(X[:3], 1))
                before = query(store, "SELECT * FROM states")
                assert member.lease.valid
                with pytest.raises(Moved):
                    await write(deposed)
                assert query(store, "SELECT * FROM states") == before
                with pytest.raises(Moved):
                    deposed.get("m").check_alive()

    asyncio.run(scenario())


def test_an_owner_whose_lease_has_run_out_answers_no_read(store):
    async def scenario():
        async with worker(store, "a") as (member, registry):
            await registry.add("m", new_model)
            member.lease.until -= member.seconds
            await member.renew()  # a new lease does not bring the old ownership back
            with pytest.raises(Moved):
                await VectorServicer(registry).Classify(ClassifyRequest(model="m", vectors=vectors(X)))

    asyncio.run(scenario())


def test_an_owner_that_stalls_within_a_commit_does_not_hold_up_its_successor(store):
    with closing(places.connect(store, shared=True)) as stalled, closing(places.connect(store, shared=True)) as other:
        with stalled.transaction() as work:
            leases.join(work, leases.Worker(1, "a", "", "", "", False), stalled.session, 0)
            number = leases.claim(work, "m", 1)
        with pytest.raises(ConnectionLost), stalled.transaction() as work:  # noqa: PT012
            assert leases.hold(work, "m", number)
            with other.transaction() as removing:
                assert leases.remove_expired(removing) == ["a"]
                assert leases.free(removing) == ["m"]


def test_models_are_spread_evenly_and_a_new_worker_takes_only_its_share():
    workers = [leases.Worker(number, f"worker-{number}", "", "", "", False) for number in range(4)]
    before, after = ([preferred(f"m{number}", among).id for number in range(4000)] for among in (workers[:3], workers))
    assert all(900 < after.count(number) < 1100 for number in range(4))
    assert {new for old, new in zip(before, after, strict=True) if old != new} == {3}
