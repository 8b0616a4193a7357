"""`Model.classify` with `observe=False`, beside NumPy's matmul and FAISS's flat index. All find the best two."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.affinity import ONE_CORE, TWO_CORES, on_cores
from benchmarks.chart import Point, Target
from benchmarks.harness import (
    BATCH_ROWS,
    DATA,
    METRICS,
    SHAPES,
    USUAL,
    Shape,
    Vectors,
    endless_batches,
    print_header,
    print_row,
    print_skipped,
    race,
    rate,
    take,
    take_rows,
    take_turns,
    times,
)
from benchmarks.machine import peak
from benchmarks.peers import Call, hosted
from benchmarks.rules import sized
from voronoid import Model

TARGET = Target("classify, best two", "NumPy or FAISS", 2)
PEERS = ("NumPy", "FAISS")
NUMPY_BLOCKS = (128, 1024, 4096)  # rows in one product; the fastest is taken
LARGE_CALL_SHAPES = [SHAPES[0], USUAL, *SHAPES[-2:]]


def numpy_search(weights: Vectors, metric: str, block: int) -> Callable[[Vectors], np.ndarray]:
    """It checks nothing and gives no distances, both of which `classify` does."""
    columns, halves = weights.T.copy(), (weights**2).sum(axis=1) / 2
    scratch, numbers = np.empty((block, len(weights)), np.float32), np.arange(block)

    def search(x: Vectors) -> np.ndarray:
        best = np.empty((2, len(x)), np.intp)
        for start in range(0, len(x), block):
            rows, (first, second) = x[start : start + block], best[:, start : start + block]
            scores = np.matmul(rows, columns, out=scratch[: len(rows)])
            if metric == "euclidean":
                scores -= halves
            scores.argmax(axis=1, out=first)
            scores[numbers[: len(rows)], first] = -np.inf
            scores.argmax(axis=1, out=second)
        return best.T

    return search


def fastest_numpy_search(weights: Vectors, metric: str, x: Vectors) -> Callable[[Vectors], np.ndarray]:
    searches = [numpy_search(weights, metric, block) for block in NUMPY_BLOCKS if block <= len(x)]
    seconds = take_turns({search: partial(search, x) for search in searches}, 1 if weights.size > 1e5 else 5)
    return min(seconds, key=seconds.get)


def measure(shape: Shape, data: str, metric: str, faiss: Call | None, calls: int, rows: int, **options) -> dict:
    """Rows a second for "own" and each of `PEERS`, against the weights of a layer that has learned such data."""
    source = endless_batches(shape.dim, data)
    teacher = Model(metric=metric, scale="none", **sized("subtractive", shape))
    for x, _ in take(source, 4 + 2 * shape.neurons // BATCH_ROWS):
        teacher.learn(x, observe=False)
    weights, batches = teacher.weights, [take_rows(source, rows) for _ in range(calls)]
    assert weights.shape == shape
    model = Model("kohonen", metric=metric, weights=weights)
    classify, search = partial(model.classify, observe=False), fastest_numpy_search(weights, metric, batches[0])

    runners = {"own": lambda: list(map(classify, batches)), "NumPy": lambda: list(map(search, batches))}
    answers, found = classify(batches[0]), [search(batches[0])]
    if faiss:
        found.append(faiss("load", weights, metric, batches))
        runners["FAISS"] = partial(faiss, "run")
    for best_two in found:  # the peers' distances are not exact
        assert np.mean(best_two == np.column_stack([answers.winner, answers.runner_up])) > 0.99
    return race(runners, calls * rows, **options)


def lead(rates: dict) -> float:
    return rates["own"] / max(rates.get(peer, 0) for peer in PEERS)


def cells(by_metric: list[dict]) -> list[str]:
    speeds = (" / ".join(rate(rates[side]) for rates in by_metric if side in rates) for side in (*PEERS, "own"))
    return [*(speed or "skipped" for speed in speeds), times(*map(lead, by_metric))]


def one_core(shapes: list[Shape], faiss: Call | None) -> list[Point]:
    heading = (
        f"`classify` on one core, {BATCH_ROWS:,} rows a call, in rows a second (Euclidean / cosine). Target: 2x. "
        "The share of the float32 peak counts neurons x dim multiply-adds a row; integer bounds can take it past 100."
    )
    print_header(heading, "neurons x dim", "data", *PEERS, "`classify`", "to the faster", "% of peak")
    points, peaks, measured = [], [], {}
    for shape, data in itertools.product(shapes, DATA):
        calls = shape.batches_a_round
        measured[shape, data] = [measure(shape, data, metric, faiss, calls, BATCH_ROWS, rounds=5) for metric in METRICS]
        peaks.append(peak())  # again and again, since a shared core has slow spells
    for (shape, data), by_metric in measured.items():
        shares = " / ".join(f"{100 * rates['own'] * shape.weights / max(peaks):.0f}" for rates in by_metric)
        print_row(shape, data, *cells(by_metric), shares)
        points += map(partial(Point, TARGET, shape, data), METRICS, map(lead, by_metric), strict=True)
    print(f"\nOne core's peak is {max(peaks) / 1e9:.0f} billion float32 multiply-adds a second.")
    return points


def two_cores(shapes: list[Shape], faiss: Call | None) -> None:
    heading = "One large `classify` of clustered data, with two cores for each side, likewise."
    print_header(heading, "neurons x dim", "rows", *PEERS, "`classify`", "to the faster")
    for shape in shapes:
        rows = 2 * shape.batches_a_round * BATCH_ROWS
        by_metric = [measure(shape, "clustered", metric, faiss, 1, rows, rounds=3, pause=0.15) for metric in METRICS]
        print_row(shape, f"{rows:,}", *cells(by_metric))


def main(shapes: list[Shape] | None, peers: Path | None) -> list[Point]:
    with on_cores(ONE_CORE), hosted("FAISS", peers) as faiss:
        points = one_core(shapes or SHAPES, faiss)
        if faiss:
            print(f"\n{faiss('describe')}.")
    if len(TWO_CORES) < 2:
        print_skipped("a large `classify`", "two cores")
        return points
    with on_cores(TWO_CORES), hosted("FAISS", peers) as faiss:
        two_cores(shapes or LARGE_CALL_SHAPES, faiss)
    return points
