"""Traffic for the drift benchmark, drawn with replacement from rows that the model has not learned."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Dataset

Vectors = NDArray[np.float32]

MEAN_RUN = 5
NEW_SHARE = 0.05
BOOST = 3
NOISE, SHIFT = 0.2, 0.5  # in standard deviations of a feature
SHIFTED_FEATURES = 3


@dataclass
class Traffic:
    """Each public method returns that many rows. A change picks its classes or features anew on each call."""

    known: Dataset
    unknown: Dataset
    rng: np.random.Generator

    def steady(self, rows: int) -> Vectors:
        return self.rng.choice(self.known.x, rows)

    def bursty(self, rows: int) -> Vectors:
        """Runs of one class with geometric lengths. Over time, the mix is that of steady traffic."""
        _, sizes = np.unique(self.known.y, return_counts=True)
        runs = self.rng.choice(len(sizes), rows, p=sizes / sizes.sum())
        classes = np.repeat(runs, self.rng.geometric(1 / MEAN_RUN, rows))[:rows]
        by_class, ends = np.argsort(self.known.y, kind="stable"), np.cumsum(sizes)
        return self.known.x[by_class[self.rng.integers((ends - sizes)[classes], ends[classes])]]

    def new_class(self, rows: int) -> Vectors:
        x, new = self.steady(rows), self.rng.random(rows) < NEW_SHARE
        x[new] = self.rng.choice(self.unknown.x[self.unknown.y == self.rng.choice(self.unknown.y)], new.sum())
        return x

    def class_mix(self, rows: int) -> Vectors:
        """A tenth of the classes get `BOOST` times their weight."""
        classes = self.rng.permutation(np.unique(self.known.y))
        weights = np.where(np.isin(self.known.y, classes[: max(len(classes) // 10, 1)]), BOOST, 1)
        return self.rng.choice(self.known.x, rows, p=weights / weights.sum())

    def noise(self, rows: int) -> Vectors:
        x = self.steady(rows)
        return x + NOISE * self.known.x.std(axis=0) * self.rng.standard_normal(x.shape, np.float32)

    def shift(self, rows: int) -> Vectors:
        x, features = self.steady(rows), self._lively_features(SHIFTED_FEATURES)
        x[:, features] += SHIFT * self.known.x[:, features].std(axis=0)
        return x

    def correlation(self, rows: int) -> Vectors:
        """A tenth of the features, at least two, come from another row. Each alone looks as it did."""
        x = self.steady(rows)
        features = self._lively_features(max(x.shape[1] // 10, 2))
        x[:, features] = self.steady(rows)[:, features]
        return x

    def _lively_features(self, count: int) -> NDArray[np.intp]:
        """A change to a feature that is nearly constant would be no change."""
        spread = self.known.x.std(axis=0)
        return self.rng.choice(np.flatnonzero(spread > spread.mean() / 3), count, replace=False)


CHANGES: dict[str, Callable[[Traffic, int], Vectors]] = {
    f"new class at {NEW_SHARE:.0%}": Traffic.new_class,
    "class mix": Traffic.class_mix,
    "noise": Traffic.noise,
    "shift": Traffic.shift,
    "correlation": Traffic.correlation,
    "no change": Traffic.steady,  # shows how soon a detector would seem to notice by chance
}


def split(data: Dataset, rng: np.random.Generator) -> tuple[Dataset, Traffic]:
    """Hold a tenth of the classes back. Half of the other rows are for learning, and half make the traffic."""
    classes = rng.permutation(np.unique(data.y))
    held_back = np.isin(data.y, classes[: max(len(classes) // 10, 1)])
    learned, unseen = np.array_split(rng.permutation(np.flatnonzero(~held_back)), 2)
    return data.take(learned), Traffic(data.take(unseen), data.take(held_back), rng)
