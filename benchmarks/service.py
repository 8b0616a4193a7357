"""Learning over gRPC beside MLServer's predicting, and the server's start and memory."""

import itertools
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import BATCH_ROWS, make_batches, print_header, print_row, race, rate
from voronoid_cli.local_server import local_server
from voronoid_client import Client

NEURONS, DIM, BATCHES = 256, 64, 128


def throughput(mlserver_environment: Path) -> None:
    batches = make_batches(DIM, BATCHES)
    whole = [np.concatenate(column) for column in zip(*batches, strict=True)]
    command = [mlserver_environment.absolute() / "bin/python", "-m", "benchmarks.mlserver_peer"]
    command += map(str, (NEURONS, DIM, BATCHES))
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer,
        local_server() as server,
        Client(server.address) as client,
    ):

        def ask_peer(encoding: str) -> None:
            print(encoding, file=peer.stdin, flush=True)
            if peer.stdout.readline() != "done\n":
                raise RuntimeError("MLServer failed")

        kohonen, lvq = (client.create(kind, kind, dim=DIM, neurons=NEURONS) for kind in ("kohonen", "lvq"))
        ours = {
            "kohonen, `stream`": lambda: list(kohonen.stream((x for x, _ in batches), learn=True)),
            "lvq with text labels, `stream`": lambda: [answers.label for answers in lvq.stream(batches, learn=True)],
            "lvq, one `learn` of all rows": lambda: lvq.learn(*whole).label,
            "lvq, one `learn` a batch, none overlapping": lambda: [lvq.learn(*batch).label for batch in batches],
        }
        runners = [partial(ask_peer, "raw"), partial(ask_peer, "typed"), *ours.values()]
        raw, typed, *rates = race(runners, BATCHES * BATCH_ROWS)
    best = max(raw, typed)
    print_header(f"Over gRPC at {NEURONS} x {DIM}. Target: 5x.", "work", "vectors a second", "times MLServer")
    print_row("MLServer, predicting", rate(best), "1")
    for name, own in zip(ours, rates, strict=True):
        print_row(name, rate(own), f"{own / best:.1f}x")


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
    print(f"\nOne vector a call: median {median:.2f} ms, 99th percentile {slow:.2f} ms.")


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

    print_header("Server memory, learning with labels and ids. Target: under 400 MB, and flat.", "vectors", "MB")
    with local_server() as server, Client(server.address) as client:
        process = psutil.Process(server.process.pid)
        print_row("idle", f"{process.memory_info().rss / 1e6:.0f}")
        model = client.create("memory", "lvq", dim=DIM, neurons=NEURONS)
        for millions in (1, 1, 3, 5):
            for _ in model.stream(traffic(millions * 1_000_000, model.info().learned), learn=True):
                pass
            server.metrics_text()
            print_row(f"{model.info().learned / 1e6:.0f}M", f"{process.memory_info().rss / 1e6:.0f}")
