"""Real data through a real server, with default settings: test-then-train accuracy and the share flagged."""

import csv
import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import print_header, print_row
from voronoid_cli.local_server import local_server
from voronoid_client import Client


def read_streams(folder: Path) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """Tables (.csv.gz, the label last) in their own order, and embeddings (.npz of train_x and train_y) shuffled."""
    for path in sorted(folder.glob("*.csv.gz")):
        with gzip.open(path, "rt") as file:
            table = np.array(list(csv.reader(file))[1:])
        yield path.name.removesuffix(".csv.gz"), "euclidean", table[:, :-1].astype(np.float32), table[:, -1]
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as file:
            order = np.random.default_rng(0).permutation(len(file["train_y"]))
            yield path.stem, "cosine", file["train_x"][order], file["train_y"][order]


def main(folder: Path) -> None:
    columns = ("stream", "rows x dim", "neurons", "accuracy %", "repeat last label %", "flagged %")
    print_header("The default LVQ on real streams, each row answered before it is learned.", *columns)
    with local_server() as server, Client(server.address) as client:
        for name, metric, x, y in read_streams(folder):
            model = client.create(name, "lvq", dim=x.shape[1], metric=metric)
            batches = ((x[at : at + 500], y[at : at + 500]) for at in range(0, len(x), 500))
            answered = np.concatenate([answers.label for answers in model.stream(batches, learn=True)])
            info = model.info()
            shares = np.mean(answered == y), np.mean(y[1:] == y[:-1]), info.flagged / info.observed
            print_row(
                name, f"{len(x):,} x {x.shape[1]}", str(info.neurons), *(f"{100 * share:.1f}" for share in shares)
            )
