"""somoclu's batch map."""

import _somoclu_wrap  # noqa: F401 - where its build fails, somoclu installs without this, and cannot train
import numpy as np
import somoclu

from benchmarks.harness import Vectors


class Peer:
    def load(self, grid: tuple[int, int], x: Vectors) -> None:
        self._grid, self._x = grid, x

    def fit(self, start: str, epochs: int) -> None:
        rows, columns = self._grid
        first = {"initialization": "pca"} if start == "pca" else {"initialcodebook": self._x[: rows * columns].copy()}
        self._map = somoclu.Somoclu(columns, rows, **first)
        self._map.train(self._x, epochs)

    def weights(self) -> np.ndarray:
        return self._map.codebook.reshape(-1, self._x.shape[1])
