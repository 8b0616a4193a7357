"""The textbook drift tests. Each sums up blocks of rows once, and then measures any window of them."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist
from scipy.stats import kstwo

from benchmarks.traffic import Vectors

STEP, WINDOW = 100, 500
WINDOW_BLOCKS = WINDOW // STEP
FREQUENCIES = 1024
BANDWIDTH_ROWS = 1000
PERMUTATIONS = 5000

Blocks = NDArray[np.float32]


class KolmogorovSmirnov:
    """The largest statistic of any feature. It equals `scipy.stats.ks_2samp`'s, but sorts the reference only once."""

    def __init__(self, reference: Vectors) -> None:
        self.columns = np.sort(np.ascontiguousarray(reference.T))

    def summarise(self, x: Vectors) -> Blocks:
        """For each value, the shares of the reference below it and up to it, as (block, side, feature, row)."""
        ranks = np.empty((2, *x.T.shape), np.float32)
        for feature, values in enumerate(np.ascontiguousarray(x.T)):
            distinct, places = np.unique(values, return_inverse=True)  # sorted keys are much faster to look up
            for at, side in enumerate(("left", "right")):
                ranks[at, feature] = np.searchsorted(self.columns[feature], distinct, side)[places]
        return np.array(np.split(ranks / self.columns.shape[1], len(x) // STEP, axis=2))

    def distance(self, window: Blocks) -> float:
        shares = np.concatenate(window, axis=2)
        shares.sort()
        steps = np.arange(WINDOW + 1, dtype=np.float32) / WINDOW
        return max((shares[0].max(axis=0) - steps[:-1]).max(), (steps[1:] - shares[1].min(axis=0)).max())

    def bonferroni_threshold(self, level: float) -> float:
        """Where the asymptotic p-value of `ks_2samp` falls to `level` over the number of features that vary."""
        rows, varying = self.columns.shape[1], np.sum(self.columns[:, 0] < self.columns[:, -1])
        return kstwo.isf(level / varying, round(rows * WINDOW / (rows + WINDOW)))


class MaximumMeanDiscrepancy:
    """With an RBF kernel as wide as the median distance, through random Fourier features."""

    def __init__(self, reference: Vectors, standardise: bool, rng: np.random.Generator) -> None:
        spread = reference.std(axis=0)
        scale = np.where(standardise & (spread > 0), spread, 1)
        bandwidth = np.median(pdist(rng.choice(reference, BANDWIDTH_ROWS, replace=False) / scale))
        self.frequencies = (rng.normal(size=(FREQUENCIES, len(scale))) / (scale * bandwidth)).T.astype(np.float32)
        self.usual = self.summarise(reference).mean(axis=0)

    def summarise(self, x: Vectors) -> Blocks:
        phases = (x @ self.frequencies).reshape(-1, STEP, FREQUENCIES)
        return np.hstack([np.cos(phases).mean(axis=1), np.sin(phases).mean(axis=1)]) / FREQUENCIES**0.5

    def distance(self, window: Blocks) -> float:
        return np.linalg.norm(window.mean(axis=0) - self.usual)


Test = KolmogorovSmirnov | MaximumMeanDiscrepancy


def permutation_threshold(test: Test, reference: Vectors, level: float, rng: np.random.Generator) -> float:
    """The distance that `level` of all windows pass, when they are made of random blocks of the reference.

    Blocks keep their bursts. For the usual test, which takes rows to be independent, shuffle the reference first.
    """
    blocks = test.summarise(reference)
    picks = (rng.choice(len(blocks), WINDOW_BLOCKS, replace=False) for _ in range(PERMUTATIONS))
    threshold = np.quantile([test.distance(blocks[pick]) for pick in picks], 1 - level)
    # These windows are part of the reference, so they lie closer to it than fresh ones will.
    return threshold * np.sqrt((len(reference) + WINDOW) / (len(reference) - WINDOW))
