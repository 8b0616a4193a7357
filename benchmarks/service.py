"""Learning over gRPC beside MLServer's predicting, what storing costs, and the server's start and memory."""

import itertools
import statistics
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.affinity import children_on_one_core
from benchmarks.harness import (
    BATCH_ROWS,
    Batch,
    make_batches,
    percent,
    print_header,
    print_row,
    print_skipped,
    race,
    rate,
)
from benchmarks.rules import RULES, sized, title
from voronoid_cli.local_server import local_server
from voronoid_client import Client, RemoteModel

NEURONS, DIM, BATCHES = 256, 64, 128
MEMORY_STEPS = (1_000_000, 1_000_000, 3_000_000, 5_000_000)  # vectors between readings


def create_models(client: Client) -> dict[str, RemoteModel]:
    return {rule: client.create(rule, kind, **sized(rule, NEURONS, DIM)) for rule, kind in RULES.items()}


def stream(model: RemoteModel, rule: str, batches: list[Batch]) -> None:
    for answers in model.stream(batches if RULES[rule] == "lvq" else (x for x, _ in batches), learn=True):
        assert len(answers.label) == BATCH_ROWS  # labels are decoded on first use, which belongs in the time


def throughput(mlserver_environment: Path) -> None:
    batches = make_batches(DIM, BATCHES)
    whole = [np.concatenate(column) for column in zip(*batches, strict=True)]
    command = [mlserver_environment.absolute() / "bin/python", "-m", "benchmarks.mlserver_peer"]
    command += map(str, (NEURONS, DIM, BATCHES))
    with ExitStack() as stack:
        peer = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        with children_on_one_core():
            server = stack.enter_context(local_server())
        client = stack.enter_context(Client(server.address))

        def ask_peer(encoding: str) -> None:
            print(encoding, file=peer.stdin, flush=True)
            if peer.stdout.readline() != "done\n":
                raise RuntimeError("MLServer failed")

        models = create_models(client)
        olvq1 = models["olvq1"]
        ours = {(rule, "`stream`"): partial(stream, models[rule], rule, batches) for rule in RULES} | {
            ("olvq1", "one `learn` of all rows"): lambda: olvq1.learn(*whole).label,
            ("olvq1", "one `learn` a batch, none overlapping"): lambda: [olvq1.learn(*b).label for b in batches],
        }
        runners = [partial(ask_peer, "raw"), partial(ask_peer, "typed"), *ours.values()]
        raw, typed, *rates = race(runners, BATCHES * BATCH_ROWS)
        assert all(model.info().neurons == NEURONS for model in models.values())
    best = max(raw, typed)
    heading = f"Learning over gRPC at {NEURONS} x {DIM}, with one core for each server. Target: 5x."
    print_header(heading, "kind, rule", "calls", "vectors a second", "times MLServer")
    print_row("MLServer, `KMeans`", "predicting", rate(best), "1")
    for (rule, calls), own in zip(ours, rates, strict=True):
        print_row(title(rule), calls, rate(own), f"{own / best:.1f}x")


def cost_of_storing() -> None:
    batches = make_batches(DIM, BATCHES)
    with ExitStack() as stack:
        with children_on_one_core():
            servers = [stack.enter_context(local_server(*flags)) for flags in ((), ("--no-store",))]
        sides = [create_models(stack.enter_context(Client(server.address))) for server in servers]
        heading = f"Learning on a stream at {NEURONS} x {DIM}, in vectors a second, on one core. Target: 70%."
        print_header(heading, "kind, rule", "stored", "`--no-store`", "stored, %")
        for rule in RULES:
            runners = [partial(stream, models[rule], rule, batches) for models in sides]
            stored, unstored = race(runners, BATCHES * BATCH_ROWS)
            print_row(title(rule), rate(stored), rate(unstored), percent(stored / unstored))


def single_call() -> None:
    x = make_batches(DIM, 1)[0][0]
    with local_server() as server, Client(server.address) as client:
        model = client.create("single", "kohonen", weights=x[:NEURONS])
        seconds = []
        for row in itertools.chain(x, x, x):
            start = time.perf_counter()
            model.classify(row)
            seconds.append(time.perf_counter() - start)
    median, slow = np.percentile(seconds, [50, 99]) * 1000
    print(f"\nOne vector a call, to a Kohonen layer: median {median:.2f} ms, 99th percentile {slow:.2f} ms.")


def start() -> None:
    seconds = []
    for _ in range(5):
        began = time.perf_counter()
        with local_server():
            seconds.append(time.perf_counter() - began)
    print(f"\nStart to SERVING with a warm cache: {statistics.median(seconds):.2f} s. Target: 3 s.")


def memory() -> None:
    batches = make_batches(DIM, BATCHES)
    rng = np.random.default_rng(1)

    def traffic(rows: int, first: int):
        for number in range(rows // BATCH_ROWS + 1):
            x, labels = batches[number % BATCHES]
            ids = np.arange(BATCH_ROWS) + first + number * BATCH_ROWS
            yield x + rng.normal(0, 0.1, DIM).astype(np.float32), labels, ids

    heading = "Server memory, while the adaptive rule learns with labels and ids. Target: under 400 MB, and flat."
    print_header(heading, "vectors", "MB")
    with local_server() as server, Client(server.address) as client:
        process = psutil.Process(server.process.pid)
        print_row("idle", f"{process.memory_info().rss / 1e6:.0f}")
        model = client.create("memory", "lvq", **sized("adaptive", NEURONS, DIM))
        for rows in MEMORY_STEPS:
            for _ in model.stream(traffic(rows, model.info().learned), learn=True):
                pass
            server.metrics_text()
            print_row(f"{model.info().learned / 1e6:.0f}M", f"{process.memory_info().rss / 1e6:.0f}")


def main(mlserver_environment: Path | None) -> None:
    if mlserver_environment:
        throughput(mlserver_environment)
    else:
        print_skipped("throughput beside MLServer", "--mlserver DIR")
    cost_of_storing()
    single_call()
    start()
    memory()
