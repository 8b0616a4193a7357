"""A scrape of many large models."""

import statistics
import time

import numpy as np

from benchmarks.affinity import children_on_one_core
from benchmarks.harness import make_batches, print_header, print_row
from voronoid_cli.local_server import local_server
from voronoid_client import Client

MODELS, NEURONS, DIM, SCRAPES = 100, 1024, 16, 20


def main() -> None:
    weights, *traffic = (x for x, _ in make_batches(DIM, 5))
    with children_on_one_core(), local_server() as server, Client(server.address) as client:
        for number in range(MODELS):
            model = client.create(f"model-{number}", "kohonen", weights=weights[:NEURONS], baseline_size=2000)
            model.learn(np.concatenate(traffic))
        seconds = []
        for _ in range(SCRAPES):
            start = time.perf_counter()
            text = server.metrics_text()
            seconds.append(time.perf_counter() - start)
    series = [line for line in text.splitlines() if not line.startswith("#")]
    assert sum(line.startswith("voronoid_neuron_wins_total") for line in series) == MODELS * NEURONS
    assert sum(line.startswith("voronoid_drifting") for line in series) == MODELS  # so drift is ready
    heading = f"A scrape of {MODELS} models with {NEURONS:,} neurons each, over HTTP on one core. Target: under 1 s."
    print_header(heading, "series", "MB", "median, ms", f"slowest of {SCRAPES}, ms")
    times = (f"{1000 * pick(seconds):.0f}" for pick in (statistics.median, max))
    print_row(f"{len(series):,}", f"{len(text) / 1e6:.1f}", *times)
