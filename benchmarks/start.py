"""How long a new process waits: with no kernel compiled, and with all of them in the cache."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.harness import milliseconds, print_header, print_row
from voronoid_cli.local_server import local_server

TRIES = 5
STEPS = ("import", "first `learn`", "second `learn`", "`warm_up` of the rest")
PROGRAM = """
from time import perf_counter
moments = [perf_counter()]
import numpy as np
from voronoid import Model
from voronoid.warm_up import warm_up
moments.append(perf_counter())
rng, model = np.random.default_rng(0), Model("kohonen", dim=16)
for _ in range(2):
    model.learn(rng.random((1024, 16)))
    moments.append(perf_counter())
warm_up()
print(np.diff([*moments, perf_counter()]).tolist())
"""


def steps(cache: str) -> list[float]:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    return json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment))


def until_serving() -> float:
    began = time.perf_counter()
    with local_server():
        return time.perf_counter() - began


def main() -> None:
    print_header("Milliseconds in a new process. The cold start is timed once.", "cache of kernels", *STEPS)
    with tempfile.TemporaryDirectory() as cache:
        print_row("cold", *map(milliseconds, steps(cache)))
        tries = [steps(cache) for _ in range(TRIES)]
        print_row("warm", *(milliseconds(statistics.median(step)) for step in zip(*tries, strict=True)))
    seconds = statistics.median(until_serving() for _ in range(TRIES))
    print(f"\nA server's start to SERVING, with a warm cache: {seconds:.2f} s. Target: 3 s.")
