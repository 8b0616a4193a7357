"""`fit` of a map beside somoclu, on one core: the time that each needs to reach one quantization error."""

import itertools
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.affinity import ONE_CORE, on_cores
from benchmarks.harness import (
    DATA,
    USUAL,
    Shape,
    Vectors,
    endless_batches,
    milliseconds,
    percent,
    print_header,
    print_row,
    take_rows,
    take_turns,
    times,
)
from benchmarks.maps import errors
from benchmarks.peers import Call, hosted
from voronoid import Model

SHAPES = [Shape(64, 16), Shape(108, 37), USUAL, Shape(300, 200)]  # at 1,024 x 384, somoclu needs minutes for this
ROWS_A_UNIT, LEAST_ROWS = 16, 8192
EPOCHS = (2, 3, 4, 6, 8, 10, 20)  # a schedule needs a start and an end
USUAL_EPOCHS, SLACK = 10, 1.01
STARTS = ("pca", "samples")
LAST_RADII = (0.5, 0.4, 0.3)  # the first matches somoclu's last Gaussian; the others are tried if it misses the goal


class Side(NamedTuple):
    fit: Callable[[str, int], None]
    weights: Callable[[], Vectors]


class Outcome(NamedTuple):
    start: str
    epochs: int
    quantization: float
    topographic: float


def own_side(shape: Shape, x: Vectors, last_radius: float) -> Side:
    latest = []

    def fit(start: str, epochs: int) -> None:
        latest[:] = [Model("som", dim=shape.dim, grid=shape.grid, scale="none", start=start, min_radius=last_radius)]
        latest[0].fit(x, epochs=epochs, progress=False)

    return Side(fit, lambda: latest[0].weights)


def compare(shape: Shape, data: str, somoclu: Call) -> None:
    x = take_rows(endless_batches(shape.dim, data), max(LEAST_ROWS, ROWS_A_UNIT * shape.neurons))
    somoclu("load", shape.grid, x)
    theirs = Side(partial(somoclu, "fit"), partial(somoclu, "weights"))

    @cache
    def attempt(side: Side, start: str, epochs: int) -> Outcome:
        side.fit(start, epochs)
        return Outcome(start, epochs, *errors(shape, side.weights(), x))

    def usual(side: Side) -> Outcome:
        return min((attempt(side, start, USUAL_EPOCHS) for start in STARTS), key=lambda outcome: outcome.quantization)

    def quickest(side: Side) -> Outcome:
        """The first to reach the goal, or else the last."""
        for epochs in EPOCHS:
            if (outcome := attempt(side, usual(side).start, epochs)).quantization <= goal:
                break
        return outcome

    goal = SLACK * usual(theirs).quantization
    for radius in LAST_RADII:
        if quickest(ours := own_side(shape, x, radius)).quantization <= goal:
            break
    outcomes = {side: quickest(side) for side in (theirs, ours)}
    seconds = take_turns({side: partial(side.fit, *outcome[:2]) for side, outcome in outcomes.items()}, rounds=2)
    cells = [
        (f"{milliseconds(seconds[side])} ({epochs})", f"{quantization:.3f}", percent(topographic))
        for side, (_, epochs, quantization, topographic) in outcomes.items()
    ]
    lead = times(seconds[theirs] / seconds[ours]) if outcomes[ours].quantization <= goal else "not reached"
    print_row(shape, data, radius, *map(", ".join, zip(*cells, strict=True)), lead)


def main(shapes: list[Shape] | None, peers: Path | None) -> None:
    heading = (
        f"`fit` of a map to within {SLACK - 1:.0%} of the quantization error of somoclu's {USUAL_EPOCHS} epochs, on at "
        f"least {LEAST_ROWS:,} rows. Each takes its fewest epochs from its better start. "
        "somoclu comes first. Target: 2x."
    )
    columns = ("our `min_radius`", "ms (epochs)", "quantization error", "topographic error, %", "ratio")
    with on_cores(ONE_CORE), hosted("somoclu", peers) as somoclu:
        if somoclu:
            print_header(heading, "units x dim", "data", *columns)
            for shape, data in itertools.product(shapes or SHAPES, DATA):
                compare(shape, data, somoclu)
