"""A self-organizing map's neighbourhood and schedule. Kohonen, Self-Organizing Maps (3rd edition, 2001), chapter 3."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Records, record_type
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.layer import PLACED, Layer, plan_step

LEAST_SHARE = 1e-3
"""A Gaussian neighbourhood ends where it falls below this."""

COLD = 1e-3
_RECENT_WINS = 16
_LOOSENING = 1e-3  # with each full pull, so that a unit that wins no more is not held for ever

SHAPE = record_type(
    rows="i8",
    columns="i8",
    hexagonal="?",
    toroidal="?",
    bubble="?",
    radius="f8",
    least_radius="f8",
    tabled_radius="f8",
)

STATUS = record_type(
    heat="f8",  # falls from 1 to 0, and takes rate and radius from their starts to their floors
    unarranged="?",  # the map waits to be full, to be laid out by PCA
)


class Grid(NamedTuple):
    down: Doubles  # the Gaussian is a product of two tables: by rows apart,
    across: Doubles  # and by half columns apart
    shape: Records
    status: Records


@inline
def map_rate(layer: Layer, grid: Grid) -> float:
    config = layer.config[0]
    return config.least_rate + (config.rate - config.least_rate) * grid.status[0].heat


@inline
def cool(layer: Layer, grid: Grid) -> None:
    status = grid.status[0]
    status.heat = status.heat * layer.config[0].cooling if status.heat > COLD else 0.0


@inline
def _stretch(centre: int, reach: int, size: int, toroidal: bool) -> tuple[int, int]:
    """The offsets from `centre` that are in reach. On a torus, each place comes once."""
    if toroidal:
        return -min(reach, (size - 1) // 2), min(reach, size // 2) + 1
    return -min(reach, centre), min(reach, size - 1 - centre) + 1


@inline
def _wrap(place: int, size: int) -> int:
    return place + size if place < 0 else place - size if place >= size else place


@inline
def _tabulate(table: Doubles, count: int, squared_step: float, radius: float) -> None:
    table[0] = 1.0
    for apart in range(1, min(count, len(table))):
        table[apart] = np.exp(-apart * apart * squared_step / (2 * radius * radius))


@inline
def withhold(layer: Layer, winner: int) -> None:
    """Note a row that teaches nothing. Its winner loses a pull toward its inputs, so its neighbours' must weaken.

    Otherwise they would drag it further off, more of its rows would be flagged, and in the end all of them.
    """
    neuron = layer.neurons[winner]
    neuron.withheld += (1 - neuron.withheld) / _RECENT_WINS


@inner
def plan_neighbourhood(layer: Layer, grid: Grid, winner: int) -> int:
    shape = grid.shape[0]
    radius = shape.least_radius + (shape.radius - shape.least_radius) * grid.status[0].heat
    limit = radius * radius * (1.0 if shape.bubble else -2 * np.log(LEAST_SHARE))
    pitch = 0.75 if shape.hexagonal else 1.0  # between two rows, squared
    reach = int(np.sqrt(limit / pitch)) + 1
    if radius != shape.tabled_radius and not shape.bubble:
        _tabulate(grid.down, reach + 1, pitch, radius)
        _tabulate(grid.across, 2 * reach + 2, 0.25, radius)
        shape.tabled_radius = radius

    centre_row, centre_column = divmod(winner, shape.columns)
    top, bottom = _stretch(centre_row, reach, shape.rows, shape.toroidal)
    left, right = _stretch(centre_column, reach, shape.columns, shape.toroidal)
    steps = 0
    for down in range(top, bottom):
        row = _wrap(centre_row + down, shape.rows)
        shift = (row & 1) - (centre_row & 1) if shape.hexagonal else 0
        for across in range(left, right):
            halves = abs(2 * across + shift)
            if shape.toroidal:
                halves = min(halves, 2 * shape.columns - halves)
            if down * down * pitch + halves * halves * 0.25 > limit:
                continue
            slot = row * shape.columns + _wrap(centre_column + across, shape.columns)
            neuron = layer.neurons[slot]
            if slot == winner:
                neuron.withheld = max(0.0, neuron.withheld - neuron.withheld / _RECENT_WINS - 1e-9)
                steps = plan_step(layer, steps, slot, 1.0)
            elif neuron.origin != PLACED:  # it lies far from its neighbours, whose rows would drag it from its own
                share = 1.0 if shape.bubble else grid.down[abs(down)] * grid.across[halves]
                steps = plan_step(layer, steps, slot, share * (1 - neuron.withheld))
                neuron.withheld *= 1 - share * _LOOSENING
    return steps
