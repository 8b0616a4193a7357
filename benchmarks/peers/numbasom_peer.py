"""numbasom's online map."""

import numbasom
import numpy as np

from benchmarks.harness import Vectors


class Peer:
    def load(self, grid: tuple[int, int], x: Vectors) -> None:
        self._map, self._x = numbasom.SOM(grid), x

    def run(self) -> None:
        """A new map takes as many steps as there are rows."""
        self._lattice = self._map.train(self._x, len(self._x))

    def weights(self) -> np.ndarray:
        return self._lattice.reshape(-1, self._x.shape[1])
