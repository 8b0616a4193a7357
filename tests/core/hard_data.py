"""Data on which a search that takes short cuts would go wrong."""

import numpy as np

FLOAT32_MAX = float(np.finfo(np.float32).max)


def _clusters(rng, shape, spread, apart=1.0):
    return rng.normal(0, apart, (3, shape[1]))[rng.integers(3, size=shape[0])] + rng.normal(0, spread, shape)


def _spikes(rng, shape):
    """One feature holds all the length, so the others round to nothing in a short integer."""
    x = rng.uniform(-1.4e-5, 1.4e-5, shape)
    x[:, 0] = rng.choice([-1, 1], shape[0])
    return x


def _with_outliers(rng, shape):
    return rng.normal(size=shape) * np.where(rng.random((shape[0], 1)) < 0.1, 1e30, 1)


DATA = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "far from the origin": lambda rng, shape: 1e6 + rng.normal(size=shape),
    "a few roundings apart": lambda rng, shape: 1e4 + rng.integers(4, size=shape) / 1024,
    "tight clusters": lambda rng, shape: _clusters(rng, shape, 1e-5),
    "clusters far apart": lambda rng, shape: _clusters(rng, shape, 1, apart=1e5),
    "duplicates": lambda rng, shape: rng.normal(size=(7, shape[1]))[rng.integers(7, size=shape[0])],
    "corners of a cube": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    "spikes": _spikes,
    "huge": lambda rng, shape: rng.normal(0, 1e30, shape),
    "tiny": lambda rng, shape: rng.normal(0, 1e-30, shape),
    "subnormal": lambda rng, shape: rng.integers(1, 1000, shape) * 1.4e-45,
    "the whole range of float32": lambda rng, shape: rng.uniform(-FLOAT32_MAX, FLOAT32_MAX, shape),
    "features of mixed magnitudes": lambda rng, shape: rng.normal(size=shape) * np.logspace(-30, 30, shape[1]),
    "rows of mixed magnitudes": lambda rng, shape: rng.normal(size=shape) * 10 ** rng.uniform(-30, 30, (shape[0], 1)),
    "outliers": _with_outliers,
}


def draw(data, neurons, rows, dim):
    """Weights and inputs from one distribution. Some inputs lie on a neuron, and some halfway between two."""
    rng = np.random.default_rng([neurons, dim])
    drawn = DATA[data](rng, (neurons + rows, dim))
    weights, x = drawn[:neurons], drawn[neurons:]
    first, second = weights[rng.integers(neurons, size=(2, rows))]
    halfway = (first + second) / 2
    x[::5], x[1::5] = first[::5], np.where(halfway.any(axis=1, keepdims=True), halfway, first)[1::5]
    return weights.astype(np.float32), x.astype(np.float32)
