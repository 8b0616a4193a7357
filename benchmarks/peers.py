"""The adaptive rule beside River's adaptive random forest, and an online map beside MiniSom, on one core each."""

from pathlib import Path

import numpy as np
from minisom import MiniSom
from river.forest import ARFClassifier
from river.preprocessing import StandardScaler

from benchmarks.datasets import Dataset, digits, read_folder
from benchmarks.harness import BATCH_ROWS, make_batches, percent, print_header, print_row, print_skipped, race, rate
from voronoid import Model

ROUNDS = 3  # few, since the peers are slow
MAPS = [(8, 16), (16, 64), (32, 384)]  # the side of a square grid, and the features
RADII = (1, 3)  # MiniSom's default and a wide one: it moves every unit, while a map here moves only those in reach
MAP_RATE = 0.1
MAP_BATCHES = 4


def compare_with_forest(data: Dataset) -> None:
    """Each round starts afresh and answers every row before learning it."""
    rows, labels = [dict(enumerate(row)) for row in data.x.tolist()], data.y.tolist()
    answers = {}

    def run_forest() -> None:
        forest = StandardScaler() | ARFClassifier(seed=0)
        answers["forest"] = []
        for row, label in zip(rows, labels, strict=True):
            answers["forest"].append(forest.predict_one(row))
            forest.learn_one(row, label)

    def run_own() -> None:
        model, cuts = data.new_model(rule="adaptive"), range(BATCH_ROWS, len(rows), BATCH_ROWS)
        batches = zip(np.split(data.x, cuts), np.split(data.y, cuts), strict=True)
        answers["own"] = np.concatenate([model.learn(*batch).label for batch in batches])

    peer, own = race([run_forest, run_own], len(rows), ROUNDS)
    accuracies = (percent(np.mean(np.array(answers[side], object) == data.y)) for side in ("forest", "own"))
    print_row(data.name, data.size, rate(peer), f"{rate(own)} ({own / peer:.0f}x)", *accuracies)


def compare_with_minisom(side: int, dim: int, radius: float) -> None:
    """Both start from the same weights and keep rate and radius constant, so they should end alike."""
    start, fresh, *batches = (x for x, _ in make_batches(dim, MAP_BATCHES + 2))
    weights = start[: side * side]
    peer = MiniSom(side, side, dim, sigma=radius, learning_rate=MAP_RATE, neighborhood_function="gaussian")
    peer.get_weights()[:] = weights.reshape(side, side, dim)
    # MiniSom learns from every row, so flagged rows must teach here too.
    model = Model("som", grid=(side, side), weights=weights, radius=radius, learning_rate=MAP_RATE, learn_novel=True)
    while not model.drift().ready:  # so that every timed row is fully monitored
        model.classify(fresh)

    def run_minisom() -> None:
        for x in batches:
            for row in x:
                peer.update(row, peer.winner(row), 0, 1)  # always its first step, so nothing decays

    def run_own() -> None:
        for x in batches:
            model.learn(x)

    theirs, own = race([run_minisom, run_own], MAP_BATCHES * BATCH_ROWS, ROUNDS)
    errors = (f"{error:.3f}" for error in (peer.quantization_error(fresh), model.evaluate(fresh).mean_error))
    print_row(f"{side} x {side}", str(dim), str(radius), rate(theirs), f"{rate(own)} ({own / theirs:.0f}x)", *errors)


def main(folder: Path | None) -> None:
    tables = [data for data in read_folder(folder) if data.metric == "euclidean"]  # a forest is no peer on embeddings
    columns = ("stream", "rows x dim", "ARF, rows/s", "adaptive, rows/s", "ARF, accuracy %", "adaptive, accuracy %")
    print_header("The adaptive rule beside River's `ARFClassifier`, test-then-train. Target: 20x.", *columns)
    for data in (digits(), *tables):
        compare_with_forest(data)
    if not tables:
        print_skipped("the forest on real streams", "--data DIR with .csv.gz files")

    columns = ("grid", "dim", "radius", "MiniSom, rows/s", "som, rows/s", "MiniSom, error", "som, error")
    print_header("An online Gaussian map beside MiniSom, with the quantization error. Target: 20x.", *columns)
    for side, dim in MAPS:
        for radius in RADII:
            compare_with_minisom(side, dim, radius)
