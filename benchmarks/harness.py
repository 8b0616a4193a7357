"""Traffic, timing and tables that the benchmarks share."""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BATCH_ROWS = 1024
METRICS = ("euclidean", "cosine")
DATA = ("clustered", "noise")
Vectors = NDArray[np.float32]
Batch = tuple[Vectors, NDArray[np.str_]]
Runners = Mapping[Hashable, Callable[[], object]]


class Shape(NamedTuple):
    neurons: int
    dim: int

    def __str__(self) -> str:
        return f"{self.neurons:,} x {self.dim}"

    @property
    def weights(self) -> int:
        return self.neurons * self.dim

    @property
    def grid(self) -> tuple[int, int]:
        """The squarest map of this many units."""
        rows = max(rows for rows in range(1, math.isqrt(self.neurons) + 1) if self.neurons % rows == 0)
        return rows, self.neurons // rows

    @property
    def batches_a_round(self) -> int:
        """Enough for some tens of milliseconds."""
        return max(2, 600_000 // (self.weights + 16_000))


USUAL = Shape(256, 64)
SHAPES = [Shape(64, 16), Shape(100, 37), USUAL, Shape(1000, 20), Shape(64, 384), Shape(300, 200)]
SHAPES += [Shape(1024, 384), Shape(4096, 768)]


def endless_batches(dim: int, data: str = "clustered", labels: int = 10, seed: int = 0) -> Iterator[Batch]:
    """Overlapping Gaussian clusters of unequal spread, five to each text label. In "noise" they all coincide."""
    rng, clusters = np.random.default_rng(seed), 5 * labels
    centres, spreads = rng.normal(size=(clusters, dim)), rng.uniform(0.5, 1, size=(clusters, 1))
    names = np.array([f"class-{cluster % labels}" for cluster in range(clusters)])
    while True:
        cluster, noise = rng.integers(clusters, size=BATCH_ROWS), rng.normal(size=(BATCH_ROWS, dim))
        x = noise if data == "noise" else centres[cluster] + spreads[cluster] * noise
        yield x.astype(np.float32), names[cluster]


def take(batches: Iterator[Batch], count: int) -> list[Batch]:
    return list(itertools.islice(batches, count))


def take_rows(batches: Iterator[Batch], rows: int) -> Vectors:
    return np.concatenate([x for x, _ in take(batches, math.ceil(rows / BATCH_ROWS))])[:rows]


def make_batches(dim: int, count: int, seed: int = 0) -> list[Batch]:
    return take(endless_batches(dim, seed=seed), count)


def seconds_of(runner: Callable[[], object]) -> float:
    start = time.perf_counter()
    runner()
    return time.perf_counter() - start


def take_turns(runners: Runners, rounds: int = 7, *, before_round=None, pause: float = 0) -> dict:
    """Each runner's median seconds. They take turns, so that noise hits all alike; a first round warms up.

    A `pause` before each turn lets the last runner's idle threads stop spinning.
    """
    seconds = {name: [] for name in runners}
    for _ in range(rounds + 1):
        if before_round:
            before_round()
        for name, runner in runners.items():
            if pause:
                time.sleep(pause)
            seconds[name].append(seconds_of(runner))
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def race(runners: Runners, rows: int, rounds: int = 7, **options) -> dict:
    """Like `take_turns`, in rows a second."""
    return {name: rows / seconds for name, seconds in take_turns(runners, rounds, **options).items()}


def rate(per_second: float) -> str:
    if per_second >= 1e6:
        return f"{per_second / 1e6:.2f}M"
    if per_second < 1e3:
        return f"{per_second:.0f}"
    return f"{per_second / 1e3:.0f}k" if per_second >= 1e4 else f"{per_second / 1e3:.2f}k"


def times(*ratios: float) -> str:
    """Rounded down, so that a near miss never reads as a target met."""
    return " / ".join(f"{int(ratio)}x" if ratio >= 20 else f"{int(10 * ratio) / 10}x" for ratio in ratios)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def print_skipped(what: str, needs: str) -> None:
    print(f"\nSkipped: {what}, which needs {needs}.")


def print_header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
