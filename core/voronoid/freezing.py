"""Chooses the neurons that drift is measured against, and the frame that they are held in."""

import numpy as np

from voronoid.kernels.arrays import Doubles, Longs
from voronoid.kernels.cells import CELLS, REGIONS, index_cells
from voronoid.kernels.codebook import used_slots
from voronoid.kernels.drift import Watch
from voronoid.kernels.layer import Layer
from voronoid.kernels.products import REACH

_LARGE_MODEL = 512  # neurons; in a smaller one, half the cells keep the second search cheap beside the first
_POOL = 6  # neurons considered for each cell
_HEADROOM = 4  # times the usual extent of a row, before its components are cut off
_FAR_SHARE, _ODDEST_SHARE = 0.12, 0.03
_MOST_RELATED = 512  # features among which quiet directions are sought
_LARGEST = float(np.finfo(np.float32).max)
LEAST_STRETCH = float(np.finfo(np.float32).tiny)  # the report divides by it


def freeze(watch: Watch, layer: Layer, dim: int, seed: int, distances: Doubles) -> None:
    """`distances` are those from the samples to their winners."""
    cells, status, scale = watch.cells, watch.status[0], np.sqrt(layer.book.metric[:dim])
    rng = np.random.default_rng(seed)
    slots = _choose(layer, scale, rng)
    neurons = layer.book.vectors[slots, :dim].astype(np.float64)
    centre = np.median(neurons, axis=0).astype(np.float32)
    neurons, samples = (neurons - centre) * scale, np.nan_to_num(watch.samples[:, :dim] - centre) * scale
    # Medians and quantiles, since a wild input may be among the samples or have become a neuron.
    extent = max(np.quantile(abs(rows).max(axis=1), 0.9, method="lower") for rows in (neurons, samples)) or 1.0
    gain = float(cells.status["most_steps"][0]) / (_HEADROOM * extent)
    neurons, samples = (neurons * gain).clip(-REACH, REACH), (samples * gain).clip(-REACH, REACH)

    count = cells.status["count"] = len(slots)
    cells.centre[:dim], cells.stretch[:dim] = centre, (scale * gain).clip(LEAST_STRETCH, _LARGEST)
    cells.vectors[:count, :dim], cells.ids[:count] = neurons, layer.book.ids[slots]
    cells.labels[:count] = layer.neurons["label"][slots]
    hubs = neurons[_spread_out(neurons, np.ones(count), min(REGIONS, count), rng)]
    cells.regions[:count] = np.argmin([((neurons - hub) ** 2).sum(axis=1) for hub in hubs], axis=0)
    index_cells(cells)
    status["intact"] = True
    status["odd"], status["oddest"] = np.quantile(distances, [1 - _FAR_SHARE, 1 - _ODDEST_SHARE])

    gaps = np.min([((samples - neuron) ** 2).sum(axis=1) for neuron in neurons], axis=0)
    typical = max(np.median(gaps), np.quantile(gaps, 0.9, method="lower") / 4, 1.0)
    status["typical"], status["far"] = typical, np.quantile(gaps, 1 - _FAR_SHARE) * 1.001
    status["clip"] = np.sqrt(typical * min(4, 64 / dim))

    # Half the samples find the directions, and the other half shows how quiet they really are.
    most = float(cells.status["most_steps"][0])
    quiet = cells.quiet[:, :dim] = _quiet_directions(np.r_[samples[::2], neurons].clip(-most, most), rng)
    lengths = samples[1::2] @ quiet.T
    status["quiet_centre"] = middle = np.median(lengths, axis=0)
    status["typical_noise"] = max(np.median(((lengths - middle) ** 2).sum(axis=1)), 1.0)


def _quiet_directions(rows: Doubles, rng: np.random.Generator) -> Doubles:
    """The last two principal components of the correlations. Noise and broken relations show there first."""
    directions, spreads = np.zeros((2, rows.shape[1])), rows.std(axis=0)
    columns = np.sort(rng.permutation(np.flatnonzero(spreads > 1))[:_MOST_RELATED])
    if len(columns) > 1:
        variances, axes = np.linalg.eigh(np.corrcoef(rows[:, columns].T))
        # An exact relation, as among one-hot columns, would hold whatever happens.
        exact = np.count_nonzero(variances < 1e-6) if len(rows) > len(columns) else 0
        chosen = axes[:, exact : exact + min(2, len(columns) // 2)].T / spreads[columns]
        directions[: len(chosen), columns] = chosen / np.linalg.norm(chosen, axis=1, keepdims=True)
    return directions


def _choose(layer: Layer, scale: Doubles, rng: np.random.Generator) -> Longs:
    slots = used_slots(layer.book)
    count = CELLS if len(slots) >= _LARGE_MODEL else CELLS // 2
    if len(slots) <= count:
        return slots
    hits = layer.neurons["hits"][slots] + 1.0
    pool = rng.choice(len(slots), min(len(slots), _POOL * count), replace=False, p=hits / hits.sum())
    vectors = layer.book.vectors[slots[pool], : len(scale)].astype(np.float64)
    return np.sort(slots[pool[_spread_out((vectors - np.median(vectors, axis=0)) * scale, hits[pool], count, rng)]])


def _spread_out(vectors: Doubles, weights: Doubles, count: int, rng: np.random.Generator) -> list[int]:
    """Draw rows that are heavy and lie apart, as in Arthur and Vassilvitskii's k-means++. The rows must be centred."""
    norms = (vectors**2).sum(axis=1)
    gaps = np.full(len(vectors), 4 * np.median(norms) or 1.0)
    chosen: list[int] = []
    for _ in range(count):
        odds = weights * gaps + 1e-300
        odds[chosen] = 0
        chosen.append(rng.choice(len(vectors), p=odds / odds.sum()))
        gaps = np.minimum(gaps, (norms + norms[chosen[-1]] - 2 * vectors @ vectors[chosen[-1]]).clip(0))
    return chosen
