"""An online map beside numbasom and MiniSom, on one core. Our cosine map runs beside their Euclidean ones too."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
from minisom import MiniSom

from benchmarks.affinity import ONE_CORE, on_cores
from benchmarks.harness import (
    BATCH_ROWS,
    DATA,
    METRICS,
    USUAL,
    Shape,
    Vectors,
    endless_batches,
    print_header,
    print_row,
    race,
    rate,
    take_rows,
    times,
)
from benchmarks.maps import errors
from benchmarks.peers import Call, hosted
from voronoid import Model

SHAPES = [Shape(64, 16), Shape(108, 37), USUAL, Shape(1000, 20), Shape(1024, 384), Shape(4096, 768)]
ROUNDS = 3  # few, since the peers are slow
RADII, RATE = (1, 3), 0.1  # MiniSom's default radius and a wide one: it moves every unit, and we those in reach
MEAN_SHARE = 0.856  # of numbasom's step within its radius, where the share falls only from 1 to 0.61


def learn(model: Model, x: Vectors, observe: bool = True) -> None:
    for start in range(0, len(x), BATCH_ROWS):
        model.learn(x[start : start + BATCH_ROWS], observe=observe)


def like_numbasom(shape: Shape, steps: int) -> dict:
    """Its radius falls geometrically from half the longer side to 1, and its rate from 0.1 to 0.1 / e.

    Ours falls along another curve, so the half-life is the one that gives the same mean area within the radius.
    """
    first, passed = max(shape.grid) / 2, np.linspace(0, 1, 200)
    lives = np.linspace(0.02, 1, 200)
    areas = np.mean((1 + (first - 1) * 0.5 ** (passed / lives[:, None])) ** 2, axis=1)
    life = lives[np.argmin(abs(areas - np.mean(first ** (2 - 2 * passed))))]
    radii = {"neighbourhood": "bubble", "radius": first, "min_radius": 1, "half_life": round(life * steps)}
    return radii | {"learning_rate": RATE * MEAN_SHARE, "min_learning_rate": RATE * MEAN_SHARE / np.e}


def beside_numbasom(shape: Shape, data: str, numbasom: Call) -> None:
    """Each round trains a new map from uniform random weights, as numbasom must."""
    source, steps = endless_batches(shape.dim, data), int(np.clip(1e9 // shape.weights, 512, 32 * BATCH_ROWS))
    x, fresh = take_rows(source, steps), take_rows(source, BATCH_ROWS)
    settings, models = like_numbasom(shape, steps), {}

    def train(observe: bool, metric: str) -> None:
        start = np.random.default_rng(0).random(shape, np.float32)
        model = Model("som", grid=shape.grid, weights=start, metric=metric, learn_novel=True, **settings)
        learn(model, x, observe)
        models[metric] = model

    numbasom("load", shape.grid, x)
    ours = {way: partial(train, *way) for way in itertools.product((False, True), METRICS)}
    rates = race(ours | {"peer": partial(numbasom, "run")}, steps, ROUNDS)
    leads = (times(*(rates[observe, metric] / rates["peer"] for metric in METRICS)) for observe in (False, True))
    both = (f"{errors(shape, weights, fresh)[0]:.2f}" for weights in (numbasom("weights"), models["euclidean"].weights))
    print_row(shape, data, f"{steps:,}", rate(rates["peer"]), *leads, ", ".join(both))


def beside_minisom(shape: Shape, data: str, radius: float) -> list[str]:
    """Both start from the same weights and keep rate and radius constant, so they should end alike."""
    source, rows = endless_batches(shape.dim, data), int(np.clip(3e7 // shape.weights, 16, 2 * BATCH_ROWS))
    weights, fresh = take_rows(source, shape.neurons), take_rows(source, BATCH_ROWS)
    peer = MiniSom(*shape.grid, shape.dim, sigma=radius, learning_rate=RATE, neighborhood_function="gaussian")
    peer.get_weights()[:] = weights.reshape(*shape.grid, shape.dim)
    # MiniSom learns from every row, so flagged rows must teach here too.
    settings = {"grid": shape.grid, "weights": weights, "radius": radius, "learning_rate": RATE, "learn_novel": True}
    models = {metric: Model("som", metric=metric, baseline_size=2000, **settings) for metric in METRICS}
    for model in models.values():
        while not model.drift().ready:  # so that every timed row is fully monitored
            model.classify(next(source)[0])
    x = np.empty((rows, shape.dim), np.float32)

    def refill() -> None:
        x[:] = take_rows(source, rows)

    def run_minisom() -> None:
        for row in x:
            peer.update(row, peer.winner(row), 0, 1)  # always its first step, so nothing decays

    runners = {metric: partial(learn, model, x) for metric, model in models.items()} | {"peer": run_minisom}
    rates = race(runners, rows, ROUNDS, before_round=refill)
    ends = peer.get_weights().reshape(shape), models["euclidean"].weights
    both = (f"{errors(shape, weights, fresh)[0]:.2f}" for weights in ends)
    return [rate(rates["peer"]), times(*(rates[metric] / rates["peer"] for metric in METRICS)), ", ".join(both)]


def main(shapes: list[Shape] | None, peers: Path | None) -> None:
    cases, errors_column = list(itertools.product(shapes or SHAPES, DATA)), "error: theirs, ours"
    with on_cores(ONE_CORE), hosted("numbasom", peers) as numbasom:
        if numbasom:
            heading = (
                "A new map on numbasom's schedule, as a multiple of its speed (Euclidean / cosine). Target: 5x. "
                "The error is the quantization error on fresh rows."
            )
            columns = ("steps", "numbasom, rows/s", "`observe=False`", "monitored", errors_column)
            print_header(heading, "units x dim", "data", *columns)
            for case in cases:
                beside_numbasom(*case, numbasom)

        columns = [name for radius in RADII for name in ("MiniSom, rows/s", f"radius {radius}", errors_column)]
        print_header("A monitored Gaussian map beside MiniSom, likewise. Target: 50x.", "units x dim", "data", *columns)
        for case in cases:
            print_row(*case, *(cell for radius in RADII for cell in beside_minisom(*case, radius)))
