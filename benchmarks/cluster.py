"""A cluster of three Ray nodes on this machine: one model beside a lone server, and many models.

It starts Ray, so it runs only under tests/cluster/loopback-only: see `make bench-cluster`.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import grpc
import psutil

from benchmarks.harness import (
    BATCH_ROWS,
    USUAL,
    make_batches,
    milliseconds,
    percent,
    print_header,
    print_row,
    race,
    rate,
)
from benchmarks.rules import sized
from benchmarks.serving import stream
from tests.cluster.nodes import three_nodes
from tests.postgres import Postgres, query, running_postgres
from tests.service.cluster.support import names_for, shares
from tests.service.support import learn_request, message_of
from voronoid_cli.local_server import local_server
from voronoid_client import Client
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub

RULE = "subtractive"
SMALL_ROWS = 64


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def one_model(postgres: Postgres, workers: list, batches: int) -> None:
    data, entry = make_batches(USUAL.dim, batches), workers[0]
    direct, passed_on = names_for(workers[1].name, [worker.name for worker in workers], 2)
    messages = [message_of(*(learn_request(x, passed_on) for x, _ in data[at : at + 4])) for at in range(0, batches, 4)]
    with (
        local_server("--store", postgres.new_store()) as lone,
        Client(lone.address) as alone,
        Client(entry.grpc) as client,
        grpc.insecure_channel(entry.grpc) as channel,
    ):
        models = [
            each.create(name, **sized(RULE, USUAL))
            for each, name in ((alone, "m"), (client, direct), (client, passed_on))
        ]
        runners: dict[str, Callable[[], object]] = {
            "a lone server on PostgreSQL": partial(stream, models[0], RULE, data),
            "the cluster, Python client": partial(stream, models[1], RULE, data),
            "the cluster, raw stubs, passed on": lambda: list(VectorServiceStub(channel).LearnStream(iter(messages))),
        }
        rates = race(runners, batches * BATCH_ROWS, 9)
        for name in (direct, passed_on):
            client.delete(name)
    print_header(f"One model's stored learning at {USUAL}. Target: 80%.", "through", "vectors a second", "% of lone")
    for way, speed in rates.items():
        print_row(way, rate(speed), percent(speed / next(iter(rates.values()))))


def many_models(store: str, workers: list, count: int) -> None:
    processes = [psutil.Process(int(worker.pid)) for worker in workers]
    (x, _), *_ = make_batches(USUAL.dim, 1)

    def memory() -> list[float]:
        return [process.memory_info().rss / 2**20 for process in processes]

    def readings() -> tuple[float, float, float]:
        ((log,),) = query(store, "SELECT pg_current_wal_lsn() - '0/0'")
        sql = "SELECT pid FROM pg_stat_activity JOIN workers ON starts_with(application_name, session)"
        backends = [psutil.Process(pid) for (pid,) in query(store, sql)]
        return cpu_seconds(processes), cpu_seconds(backends), float(log)

    empty = memory()
    with Client(workers[0].grpc) as client:
        models = [client.create(f"machine-{number}", **sized(RULE, USUAL)) for number in range(count)]
        rounds = []
        for _ in range(3):
            for model in models:
                model.learn(x)
            rounds.append(memory())
        before = readings()
        for model in models:
            model.learn(x[:SMALL_ROWS])
        worker_cpu, database_cpu, log = ((new - old) / count for old, new in zip(before, readings(), strict=True))
        began = time.perf_counter()
        assert len(client.models()) == count
        listing = time.perf_counter() - began
    sql = "SELECT count(*) FROM pg_stat_activity JOIN workers ON starts_with(application_name, session)"
    ((stored,),) = query(store, "SELECT sum(length(data)) FROM pages")

    print_header(f"{count:,} models of {USUAL} on {len(workers)} workers.", "what", "measured")
    print_row("models on each", " / ".join(str(shares(store)[worker.name]) for worker in workers))
    print_row("database connections", query(store, sql)[0][0])
    print_row("MiB of each worker, empty", " / ".join(f"{size:,.0f}" for size in empty))
    for number, sizes in enumerate(rounds, 1):
        print_row(f"after {number * BATCH_ROWS:,} vectors a model", " / ".join(f"{size:,.0f}" for size in sizes))
    print_row("a model: MiB in memory", f"{(sum(rounds[-1]) - sum(empty)) / count:.2f}")
    print_row("a model: MiB stored", f"{stored / count / 2**20:.2f}")
    print_row(f"a commit of {SMALL_ROWS} vectors: ms of the worker's CPU", milliseconds(worker_cpu))
    print_row("the same: ms of PostgreSQL's CPU", milliseconds(database_cpu))
    print_row("the same: KiB of write-ahead log", f"{log / 1024:,.0f}")
    print_row("listing all: ms", milliseconds(listing))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("--size", type=float, default=1, help="a share of the usual 384 batches and 1,000 models")
    size = parser.parse_args().size
    with running_postgres() as postgres, three_nodes(postgres.new_store()) as nodes:
        workers = nodes.start()
        one_model(postgres, workers, max(4, round(384 * size)))
        many_models(nodes.store, workers, max(3, round(1000 * size)))


if __name__ == "__main__":
    main()
