"""The textbook rules, one vector at a time in NumPy, from a given codebook.

To add a rule, write its step and enter it in `STEPS`.
"""

import numpy as np

from tests.core.search_oracle import as_points, squared_distances


class Oracle:
    def __init__(self, settings, weights, labels=None):
        self.settings = settings
        self.weights = as_points(weights, settings.cosine).astype(np.float32)
        self.labels = labels
        self.rates = np.full(len(weights), settings.learning_rate)

    def learn(self, vector, label=None, feature_weights=1.0, teach=True):
        """Return the winner and the runner-up, as they were before the step."""
        point = as_points(vector, self.settings.cosine)
        ranking = np.argsort(squared_distances(point, self.weights, feature_weights), kind="stable")
        if teach and (label is not None or self.settings.kind != "lvq"):
            STEPS[self.settings.rule](self, point, label, ranking)
        return int(ranking[0]), int(ranking[1])

    def shift(self, neuron, change):
        """Sums are taken in float64, and weights are kept in float32."""
        moved = self.weights[neuron] + change
        self.weights[neuron] = moved / np.linalg.norm(moved) if self.settings.cosine else moved

    def take_rate(self, neuron, sign=1):
        """A neuron's rate a, which then becomes a / (1 + sign a), between the floor and the start."""
        rate = self.rates[neuron]
        self.rates[neuron] = np.clip(
            rate / (1 + sign * rate), self.settings.min_learning_rate, self.settings.learning_rate
        )
        return rate


def _additive(oracle, point, label, ranking):
    oracle.shift(ranking[0], oracle.take_rate(ranking[0]) * point)


def _subtractive(oracle, point, label, ranking):
    winner = ranking[0]
    oracle.shift(winner, oracle.take_rate(winner) * (point - oracle.weights[winner]))


def _lvq1(oracle, point, label, ranking):
    winner = ranking[0]
    sign = 1 if oracle.labels[winner] == label else -1
    oracle.shift(winner, sign * oracle.take_rate(winner) * (point - oracle.weights[winner]))


def _olvq1(oracle, point, label, ranking):
    winner = ranking[0]
    sign = 1 if oracle.labels[winner] == label else -1
    oracle.shift(winner, sign * oracle.take_rate(winner, sign) * (point - oracle.weights[winner]))


STEPS = {"additive": _additive, "subtractive": _subtractive, "lvq1": _lvq1, "olvq1": _olvq1}
