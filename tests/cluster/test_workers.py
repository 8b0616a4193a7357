"""Workers on three Ray nodes and PostgreSQL. The tests share the cluster, and each leaves it with three workers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import grpc
import psutil
import pytest

from tests.cluster.nodes import COMMAND, rows, three_nodes
from tests.postgres import PASSWORD, free_port, query, running_postgres
from tests.service.cluster.support import SETTINGS, names_for, owner_of, owners, paused, under_load, wait_for_workers
from tests.service.support import PATIENCE, ROOT, clusters, learn_request, message_of, open_call, state_of, wait_until
from voronoid_client import Client
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub

X, _ = clusters(10)
OVER_THE_WIRE = ["tests/service", "tests/proto", "tests/clients/test_same_as_library.py"]
ABOUT_ONE_PROCESS = [  # they take one scrape for the whole service
    "tests/service/test_metrics.py::test_promtool_finds_no_fault",
    "tests/service/test_metrics.py::test_prometheus_scrapes_the_server_and_runs_the_manuals_queries",
    "tests/service/test_operations_manual.py::test_the_default_limits_on_memory_are_the_stated_shares",
]


@pytest.fixture(scope="module")
def postgres():
    """Unlike the usual one, it is never skipped."""
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def nodes(postgres):
    with three_nodes(postgres.new_store()) as nodes:
        assert len({worker.node for worker in nodes.start()}) == 3
        yield nodes


@pytest.fixture
def workers(nodes):
    workers = nodes.command("list")
    assert [worker.state for worker in workers] == ["serving"] * 3
    wait_for_workers(nodes.store, 3)
    with Client(workers[0].grpc) as client:
        for name in client.models():
            client.delete(name)
    return workers


def one_each(workers):
    names = [worker.name for worker in workers]
    return {names_for(name, names)[0]: name for name in names}


def off_the_head(nodes, workers):
    return next(worker for worker in workers if nodes.node_of(worker) is not nodes.ray.head_node)


@pytest.mark.timeout(1800)
def test_the_services_own_tests_pass_unchanged(nodes, workers):
    names = [worker.name for worker in workers]
    entry = next(worker for worker in workers if worker.name != owner_of("m", names))  # the name that most tests use
    environment = os.environ | {"VORONOID_TEST_WORKER": f"{entry.grpc} {entry.http}"}
    chosen = [*OVER_THE_WIRE, *(f"--deselect={test}" for test in ABOUT_ONE_PROCESS)]
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", *chosen], cwd=ROOT, env=environment)
    assert done.returncode == 0
    logs = "".join(path.read_text() for path in Path(nodes.ray.head_node.get_logs_dir_path()).glob("worker-*.err"))
    assert ("joined the cluster" in logs, "Traceback" in logs) == (True, False), logs[-5000:]


def test_a_paused_owner_is_replaced_and_its_writes_are_refused(nodes, workers):
    owner, name = workers[0], next(iter(one_each(workers)))
    with Client(workers[1].grpc) as client, grpc.insecure_channel(owner.grpc) as channel:
        client.create(name, "kohonen", **SETTINGS)
        with open_call(VectorServiceStub(channel).LearnStream) as (call, send):
            send(message_of(learn_request(X, name)))
            next(call)
            with paused(int(owner.pid)):
                send(message_of(learn_request(X + 1, name)))
                wait_until(lambda: owners(nodes.store).get(name, owner.name) != owner.name)
                with Client(workers[1].grpc) as other:
                    other.model(name).learn(X[:3])
            with pytest.raises(grpc.RpcError, match="is moving to another worker"):
                next(call)
        wait_until(lambda: owners(nodes.store).get(name) == owner.name)
        assert client.model(name).info().learned == len(X) + 3


def test_postgresql_is_restarted(postgres, workers):
    with under_load(workers[0].grpc, one_each(workers)), Client(workers[0].grpc, patience=0) as client:
        model = client.create("other", "kohonen", **SETTINGS)
        postgres.crash()
        try:
            with pytest.raises(ConnectionError):
                model.learn(X)
            wait_until(lambda: not _answers(model))  # the leases run out
        finally:
            postgres.start()
        wait_until(lambda: _answers(model))
        assert model.info().learned == 0


def _answers(model):
    try:
        return bool(model.info())
    except ConnectionError:
        return False


def test_a_node_is_added_and_another_is_drained(nodes, workers):
    leaver = off_the_head(nodes, workers)
    with under_load(leaver.grpc, one_each(workers)) as load:
        nodes.add_node()
        more = nodes.start()
        assert len({worker.node for worker in more}) == 4
        (newcomer,) = {worker.name for worker in more} - {worker.name for worker in workers}
        load.wait_for_answers()
        nodes.command("drain", leaver.name)
        assert leaver.name not in owners(nodes.store).values()
        nodes.ray.remove_node(nodes.node_of(leaver))
    stayers = [worker.name for worker in more if worker.name != leaver.name]
    with Client(next(worker.grpc for worker in more if worker.name == newcomer)) as client:
        name = names_for(newcomer, stayers, 20)[-1]
        client.create(name, "kohonen", **SETTINGS)
        assert owners(nodes.store)[name] == newcomer


def test_a_node_is_killed_under_load(nodes, workers):
    victim, placed = off_the_head(nodes, workers), one_each(workers)
    with under_load(victim.grpc, placed) as load:
        os.kill(int(victim.pid), signal.SIGKILL)
        nodes.ray.remove_node(nodes.node_of(victim), allow_graceful=False)
        load.wait_for_answers()
        print(f"The longest wait of a stream was {load.longest_silence:.1f} s.")
        assert load.longest_silence < 30
        sql = "SELECT 1 FROM workers WHERE name = ? AND grpc != ?"
        wait_until(lambda: query(nodes.store, sql, victim.name, victim.grpc))  # Ray has restarted it
        wait_until(lambda: owners(nodes.store) == placed)


def test_the_whole_cluster_is_lost_and_started_again(nodes, workers):
    names = one_each(workers)
    with under_load(workers[0].grpc, names):
        pass
    with Client(workers[0].grpc) as client:
        before = {name: state_of(client.model(name)) for name in names}
    for worker in workers:
        os.kill(int(worker.pid), signal.SIGKILL)
    nodes.ray.shutdown()
    nodes.boot()
    with Client(nodes.start()[0].grpc) as client:
        assert {name: state_of(client.model(name)) for name in client.models()} == before


def test_faults_are_named_and_a_stop_leaves_no_lease(postgres, nodes, workers):
    with Client(workers[0].grpc) as client:
        client.create("m", "kohonen", **SETTINGS).classify(X)
    assert "no worker is named 'nobody'" in nodes.run("drain", "nobody").stderr
    assert "No such option" in nodes.run("start", "--store", nodes.store, "--lese", "3").stderr
    nodes.command("stop")
    assert query(nodes.store, "SELECT * FROM workers") == []

    refusal = nodes.run("start", "--store", nodes.store.replace(f":{postgres.port}/", f":{free_port()}/"))
    assert (refusal.returncode, "Connection refused" in refusal.stderr) == (1, True)
    assert PASSWORD not in refusal.stderr + refusal.stdout
    assert nodes.command("list") == []
    with Client(nodes.start()[0].grpc) as client:
        assert client.model("m").info().observed == len(X)


def test_a_wrong_address_of_ray_is_named():
    address = f"127.0.0.1:{free_port()}"
    done = subprocess.run([*COMMAND, "list", "--ray-address", address], capture_output=True, text=True)
    assert (done.returncode, f"cannot reach Ray at {address}" in done.stderr) == (1, True)


def test_a_local_cluster_serves_until_it_is_interrupted(postgres):
    store = postgres.new_store()
    with subprocess.Popen(
        [*COMMAND, "local", "--store", store, "--workers", "2"], stdout=subprocess.PIPE, text=True
    ) as local:
        try:
            workers = rows([local.stdout.readline() for _ in range(3)])
            with Client(workers[0].grpc) as client:
                client.create("m", "kohonen", **SETTINGS).learn(X)
            family = [parent := psutil.Process(local.pid), *parent.children(recursive=True)]
            sockets = [each for process in family for each in process.net_connections() if each.status == "LISTEN"]
            assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} == {"127.0.0.1"}
            assert psutil.Process(int(workers[0].pid)).environ()["HOME"] == os.environ["HOME"]
        finally:
            local.terminate()
        assert local.wait(2 * PATIENCE) == 0
    assert query(store, "SELECT learned, (SELECT count(*) FROM workers) FROM states") == [(len(X), 0)]
