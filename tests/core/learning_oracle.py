"""The textbook rules, one vector at a time in NumPy, from a given codebook.

To add a rule, write a function that returns its (neuron, share of the rate) pairs, and enter it in `STEPS`.
"""

from collections import defaultdict

import numpy as np

from tests.core.search_oracle import as_points, squared_distances


class Oracle:
    def __init__(self, settings, weights, labels=None):
        self.settings = settings
        self.weights = as_points(weights, settings.cosine).astype(np.float32)
        self.labels = labels
        self.rates = np.full(len(weights), settings.learning_rate)
        self.heat = 1.0  # of a map
        self._rows, self._gathered = 0, defaultdict(list)

    def learn(self, vector, label=None, feature_weights=1.0, teach=True):
        """Return the winner and the runner-up, as they were before the step."""
        point = as_points(vector, self.settings.cosine)
        distances = squared_distances(point, self.weights, feature_weights)
        ranking = np.argsort(distances, kind="stable")
        if teach and (label is not None or self.settings.kind != "lvq"):
            self._step(point, STEPS[self.settings.rule](self, label, ranking, distances))
        return int(ranking[0]), int(ranking[1])

    def _step(self, point, shares):
        for neuron, share in shares:
            correction = point if self.settings.rule == "additive" else point - self.weights[neuron]
            self._gathered[neuron].append((share, share * np.nan_to_num(correction)))
        self._rows += 1
        if self._rows % (self.settings.update_every or 1) == 0:
            for neuron, gathered in self._gathered.items():
                share, correction = map(sum, zip(*gathered, strict=True))
                self._shift(neuron, self._take_rate(neuron, share) * correction / max(share, 1))
            self._gathered.clear()
        if self.settings.kind == "som":
            self.heat = self.heat * 0.5 ** (1 / self.settings.half_life) if self.heat > 1e-3 else 0

    def _shift(self, neuron, change):
        """Sums are taken in float64, and weights are kept in float32."""
        moved = self.weights[neuron] + change
        self.weights[neuron] = moved / np.linalg.norm(moved) if self.settings.cosine else moved

    def _take_rate(self, neuron, share):
        """A neuron's rate a, which then becomes a / (1 + s a), between the floor and the start."""
        floor, start, rate = self.settings.min_learning_rate, self.settings.learning_rate, self.rates[neuron]
        if self.settings.kind == "som":
            return floor + (start - floor) * self.heat
        sign = share if self.settings.rule == "olvq1" else 1
        self.rates[neuron] = np.clip(rate / (1 + sign * rate), floor, start)
        return rate


def squared_grid_distances(settings, unit):
    """From one unit to all. On a torus, to the nearest of each unit's nine images."""
    (rows, columns), hexagonal = settings.grid, settings.topology == "hexagonal"
    row, column = np.divmod(np.arange(rows * columns), columns)
    x = column + 0.5 * hexagonal * (row % 2)
    laps = (-1, 0, 1) if settings.toroidal else (0,)
    across = np.min([(x - x[unit] + lap * columns) ** 2 for lap in laps], axis=0)
    down = np.min([(row - row[unit] + lap * rows) ** 2 for lap in laps], axis=0)
    return across + down * (0.75 if hexagonal else 1)


def _winner(oracle, label, ranking, distances):
    return [(ranking[0], 1)]


def _map(oracle, label, ranking, distances):
    settings = oracle.settings
    radius = settings.min_radius + (settings.radius - settings.min_radius) * oracle.heat
    apart = squared_grid_distances(settings, ranking[0])
    shares = 1.0 * (apart <= radius**2) if settings.neighbourhood == "bubble" else np.exp(-apart / (2 * radius**2))
    return [(unit, share) for unit, share in enumerate(shares) if share >= 1e-3]


def _lvq1(oracle, label, ranking, distances):
    return [(ranking[0], 1 if oracle.labels[ranking[0]] == label else -1)]


def _lvq21(oracle, label, ranking, distances):
    (first, second), window = ranking[:2], oracle.settings.window
    signs = [1 if oracle.labels[neuron] == label else -1 for neuron in (first, second)]
    inside = distances[first] / distances[second] > (1 - window) / (1 + window)
    return list(zip((first, second), signs, strict=True)) if inside and sum(signs) == 0 else []


def _lvq3(oracle, label, ranking, distances):
    if all(oracle.labels[neuron] == label for neuron in ranking[:2]):
        return [(neuron, oracle.settings.epsilon) for neuron in ranking[:2]]
    return _lvq21(oracle, label, ranking, distances)


def _glvq(oracle, label, ranking, distances):
    right = next(neuron for neuron in ranking if oracle.labels[neuron] == label)
    wrong = next(neuron for neuron in ranking if oracle.labels[neuron] != label)
    both = distances[right] + distances[wrong]
    return [(right, distances[wrong] / both), (wrong, -distances[right] / both)]


STEPS = {
    "additive": _winner,
    "subtractive": _winner,
    None: _map,
    "lvq1": _lvq1,
    "olvq1": _lvq1,
    "lvq2.1": _lvq21,
    "lvq3": _lvq3,
    "glvq": _glvq,
}
