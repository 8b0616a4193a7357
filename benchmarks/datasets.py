"""Labelled data: scikit-learn's digits, and the files in the folder that `--data` names.

- NAME.csv.gz: a header, then rows of features with the label last. They keep their order.
- NAME.npz: embeddings `train_x` and labels `train_y`. They are shuffled, and compared by cosine.
"""

import csv
import gzip
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

from voronoid import Model


class Dataset(NamedTuple):
    name: str
    metric: str
    x: NDArray[np.float32]
    y: NDArray[Any]

    @property
    def size(self) -> str:
        return f"{len(self.x):,} x {self.x.shape[1]}"

    def take(self, rows: NDArray[Any]) -> Self:
        return self._replace(x=self.x[rows], y=self.y[rows])

    def shuffled(self) -> Self:
        return self.take(np.random.default_rng(0).permutation(len(self.y)))

    def new_model(self, **settings: Any) -> Model:
        return Model("lvq", dim=self.x.shape[1], metric=self.metric, **settings)


def digits() -> Dataset:
    x, y = load_digits(return_X_y=True)
    return Dataset("digits", "euclidean", x.astype(np.float32), y).shuffled()


def read_folder(folder: Path | None) -> list[Dataset]:
    if folder is None:
        return []
    return [*map(_read_table, sorted(folder.glob("*.csv.gz"))), *map(_read_embeddings, sorted(folder.glob("*.npz")))]


def _read_table(path: Path) -> Dataset:
    with gzip.open(path, "rt") as file:
        _, *rows = csv.reader(file)
    x, y = np.array([row[:-1] for row in rows], np.float32), np.array([row[-1] for row in rows])
    return Dataset(path.name.removesuffix(".csv.gz"), "euclidean", x, y)


def _read_embeddings(path: Path) -> Dataset:
    with np.load(path) as file:
        return Dataset(path.stem, "cosine", file["train_x"].astype(np.float32), file["train_y"]).shuffled()
