"""FAISS's flat index."""

from functools import partial

import faiss
import numpy as np

from benchmarks.harness import Vectors, take_turns
from benchmarks.machine import blas_kernels

BLOCKS = [(4096, 1024), (256, 1024), (1024, 4096)]  # rows and neurons in one product; the first is its default


class Peer:
    def describe(self) -> str:
        return f"FAISS {faiss.__version__}: {faiss.SIMDConfig.get_level_name()}, with {blas_kernels('faiss')}"

    def load(self, weights: Vectors, metric: str, batches: list[Vectors]) -> np.ndarray:
        """Take the fastest of `BLOCKS`, and return the best two for the first batch."""
        self._index = (faiss.IndexFlatIP if metric == "cosine" else faiss.IndexFlatL2)(weights.shape[1])
        self._index.add(weights)
        self._batches = batches
        seconds = take_turns({blocks: partial(self._try, blocks) for blocks in BLOCKS}, rounds=1)
        return self._try(min(seconds, key=seconds.get))

    def _try(self, blocks: tuple[int, int]) -> np.ndarray:
        faiss.cvar.distance_compute_blas_query_bs, faiss.cvar.distance_compute_blas_database_bs = blocks
        return self._index.search(self._batches[0], 2)[1]

    def run(self) -> None:
        for x in self._batches:
            self._index.search(x, 2)
