"""A map's grid, and the tables that show what the map has learned."""

import itertools

import numpy as np
from numpy.typing import NDArray

from voronoid.errors import InvalidInput
from voronoid.results import MapTables, Neurons
from voronoid.settings import Settings

Units = NDArray[np.int64]

_SHALLOW = 0.6  # two peaks are one cluster if the pass between them is above this share of the lower
_GAPS_AT_ONCE = 2**20  # components


def _shape(settings: Settings) -> tuple[int, int]:
    if settings.grid is None:
        raise InvalidInput(f'only a "som" model has a map, and this is a "{settings.kind}" model')
    return settings.grid


def positions(settings: Settings) -> NDArray[np.float64]:
    """(x, y) of each unit. In a hexagonal grid, odd rows lie half a unit to the right."""
    rows, columns = _shape(settings)
    y, x = np.divmod(np.arange(rows * columns, dtype=np.float64), columns)
    return np.column_stack((x + y % 2 / 2, y * np.sqrt(0.75)) if settings.topology == "hexagonal" else (x, y))


def are_adjacent(settings: Settings, first: Units, second: Units) -> NDArray[np.bool_]:
    """A unit touches six others in a hexagonal grid, and eight in a rectangular one."""
    (rows, columns), places = _shape(settings), positions(settings)
    gaps = abs(places[first] - places[second])
    if settings.toroidal:
        height = rows * (np.sqrt(0.75) if settings.topology == "hexagonal" else 1)
        gaps = np.minimum(gaps, [columns, height] - gaps)
    adjacent: NDArray[np.bool_] = (gaps.max(axis=1) < 1.01) & (first != second)
    return adjacent


def _links(settings: Settings, units: int) -> tuple[Units, Units]:
    """Every adjacent pair among the first `units`, both ways round, in order of the first."""
    rows, columns = _shape(settings)
    row, column = np.divmod(np.arange(units), columns)
    around = itertools.product((-1, 0, 1), repeat=2)
    others = np.stack([(row + down) % rows * columns + (column + across) % columns for down, across in around], axis=1)
    first, second = np.divmod(np.unique(np.arange(units)[:, None] * rows * columns + others), rows * columns)
    kept = are_adjacent(settings, first, second) & (second < units)
    return first[kept], second[kept]


def _u_matrix(neurons: Neurons, first: Units, second: Units) -> NDArray[np.float64]:
    units, dim = neurons.weights.shape
    distances, step = np.empty(len(first)), _GAPS_AT_ONCE // dim
    for start in range(0, len(first), step):
        part = slice(start, start + step)
        gaps = neurons.weights[first[part]].astype(np.float64) - neurons.weights[second[part]]
        distances[part] = np.sqrt((gaps**2 * neurons.feature_weights).sum(axis=1))
    return np.bincount(first, distances, units) / np.maximum(np.bincount(first, minlength=units), 1)


def _clusters(hits: NDArray[np.int64], first: Units, second: Units) -> NDArray[np.int64]:
    """Flood the smoothed table from the top down. Each unit joins its highest neighbour's peak."""
    units = len(hits)
    around = np.bincount(first, hits[second], units) / np.maximum(np.bincount(first, minlength=units), 1)
    heights = np.where(hits > 0, (hits + around) / 2, 0).tolist()
    neighbours = np.split(second, np.searchsorted(first, np.arange(1, units)))
    parent: dict[int, int] = {}

    def peak_of(unit: int) -> int:
        while parent[unit] != unit:
            parent[unit] = unit = parent[parent[unit]]
        return unit

    for unit in sorted(np.flatnonzero(hits).tolist(), key=lambda unit: -heights[unit]):
        higher = sorted((other for other in neighbours[unit].tolist() if other in parent), key=lambda u: -heights[u])
        parent[unit] = peak_of(higher[0]) if higher else unit
        for other in higher[1:]:
            low, high = sorted((peak_of(unit), peak_of(other)), key=heights.__getitem__)
            if heights[unit] > _SHALLOW * heights[low]:
                parent[low] = high

    numbers: dict[int, int] = {}
    clusters = np.full(units, -1)
    for unit in parent:
        clusters[unit] = numbers.setdefault(peak_of(unit), len(numbers))
    return clusters


def map_tables(settings: Settings, neurons: Neurons) -> MapTables:
    shape, units = _shape(settings), len(neurons.ids)
    tables = MapTables(np.full(shape, -1), np.zeros(shape, np.int64), np.full(shape, np.nan), np.full(shape, -1))
    first, second = _links(settings, units)
    tables.neuron_ids.flat[:units], tables.hits.flat[:units] = neurons.ids, neurons.hits
    tables.u_matrix.flat[:units] = _u_matrix(neurons, first, second)
    tables.clusters.flat[:units] = _clusters(neurons.hits, first, second)
    return tables
