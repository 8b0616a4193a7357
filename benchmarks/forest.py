"""The adaptive rule beside River's adaptive random forest, on one core."""

from pathlib import Path

import numpy as np
from river.forest import ARFClassifier
from river.preprocessing import StandardScaler

from benchmarks.affinity import ONE_CORE, on_cores
from benchmarks.datasets import Dataset, digits, read_folder
from benchmarks.harness import (
    BATCH_ROWS,
    percent,
    print_header,
    print_row,
    print_skipped,
    race,
    rate,
    seconds_of,
    times,
)


def compare_with_forest(data: Dataset) -> None:
    """Each run starts afresh and answers every row before learning it. The forest is so slow that it runs once."""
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

    peer, own = len(rows) / seconds_of(run_forest), race({"own": run_own}, len(rows))["own"]
    accuracies = (percent(np.mean(np.array(answers[side], object) == data.y)) for side in ("forest", "own"))
    print_row(data.name, data.size, rate(peer), f"{rate(own)} ({times(own / peer)})", *accuracies)


def main(folder: Path | None) -> None:
    tables = [data for data in read_folder(folder) if data.metric == "euclidean"]  # a forest is no peer on embeddings
    heading = "The adaptive rule beside River's `ARFClassifier`, test-then-train. Target: 20x, at higher accuracy."
    columns = ("stream", "rows x dim", "ARF, rows/s", "adaptive, rows/s", "ARF, accuracy %", "adaptive, accuracy %")
    print_header(heading, *columns)
    with on_cores(ONE_CORE):
        for data in (digits(), *tables):
            compare_with_forest(data)
    if not tables:
        print_skipped("the forest on real streams", "--data DIR with .csv.gz files")
