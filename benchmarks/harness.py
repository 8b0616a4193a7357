"""Traffic, timing and tables that the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

BATCH_ROWS = 1024
Batch = tuple[NDArray[np.float32], NDArray[np.str_]]


def make_batches(dim: int, count: int, seed: int = 0) -> list[Batch]:
    """Overlapping Gaussian clusters of unequal spread, five to each of ten text labels."""
    rng = np.random.default_rng(seed)
    centres, spreads = rng.normal(size=(50, dim)), rng.uniform(0.5, 1, size=(50, 1))
    names = np.array([f"class-{cluster % 10}" for cluster in range(50)])
    batches = []
    for _ in range(count):
        cluster = rng.integers(50, size=BATCH_ROWS)
        x = centres[cluster] + spreads[cluster] * rng.normal(size=(BATCH_ROWS, dim))
        batches.append((x.astype(np.float32), names[cluster]))
    return batches


def race(runners: Sequence[Callable[[], object]], rows: int, rounds: int = 7) -> list[float]:
    """Each runner's median rows a second. They take turns, so that noise hits all alike; a first round warms up."""
    seconds: list[list[float]] = [[] for _ in runners]
    for _ in range(rounds + 1):
        for runner, times in zip(runners, seconds, strict=True):
            start = time.perf_counter()
            runner()
            times.append(time.perf_counter() - start)
    return [rows / statistics.median(times[1:]) for times in seconds]


def rate(per_second: float) -> str:
    if per_second >= 1e6:
        return f"{per_second / 1e6:.2f}M"
    return f"{per_second / 1e3:.0f}k" if per_second >= 1e4 else f"{per_second / 1e3:.2f}k"


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def print_skipped(what: str, needs: str) -> None:
    print(f"\nSkipped: {what}, which needs {needs}.")


def print_header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
