"""`Model.learn` beside scikit-learn's `MiniBatchKMeans.partial_fit`, on one core, with fresh rows in every round."""

import itertools
from functools import partial

from sklearn.cluster import MiniBatchKMeans

from benchmarks.affinity import ONE_CORE, on_cores
from benchmarks.chart import Point, Target
from benchmarks.harness import (
    BATCH_ROWS,
    DATA,
    METRICS,
    SHAPES,
    Batch,
    Shape,
    endless_batches,
    print_header,
    print_row,
    race,
    rate,
    take,
    take_rows,
    times,
)
from benchmarks.rules import for_rule, settle, sized
from voronoid import Model

ROUNDS = 5
TARGETS = {False: Target("learn, observe=False", "partial_fit", 4), True: Target("learn, monitored", "partial_fit", 3)}
PEERS = {"defaults": {}, "unlabelled": {"compute_labels": False}}


def learn(model: Model, rule: str, observe: bool, batches: list[Batch]) -> None:
    for batch in batches:
        answers = model.learn(*for_rule(rule, batch), observe=observe)
        assert len(answers.label) == BATCH_ROWS  # labels are decoded on first use, which belongs in the time


def partial_fit(peer: MiniBatchKMeans, batches: list[Batch]) -> None:
    for x, _ in batches:
        peer.partial_fit(x)


def measure(shape: Shape, data: str, ways: list[tuple[str, bool]]) -> dict:
    """Rows a second for each of `PEERS`, and by (rule, observe, metric)."""
    source, batches = endless_batches(shape.dim, data), []
    models = {(*way, metric): Model(metric=metric, **sized(way[0], shape)) for way in ways for metric in METRICS}
    settle({model: rule for (rule, _, _), model in models.items()}, source)
    runners = {key: partial(learn, model, *key[:2], batches) for key, model in models.items()}
    start = take_rows(source, 2 * shape.neurons)
    for name, settings in PEERS.items():
        peer = MiniBatchKMeans(shape.neurons, init=start[: shape.neurons], random_state=0, **settings)
        runners[name] = partial(partial_fit, peer.partial_fit(start), batches)

    def refill() -> None:
        batches[:] = take(source, shape.batches_a_round)

    rates = race(runners, shape.batches_a_round * BATCH_ROWS, ROUNDS, before_round=refill)
    assert all(model.info().neurons == shape.neurons for model in models.values())
    return rates


def ratios(rates: dict, way: tuple[str, bool], peer: str = "defaults") -> list[float]:
    return [rates[*way, metric] / rates[peer] for metric in METRICS]


def kohonen(shapes: list[Shape]) -> list[Point]:
    heading = (
        "A Kohonen layer's `learn`, as a multiple of `partial_fit` (Euclidean / cosine). "
        "Targets: 4x with `observe=False`, 3x monitored. In brackets, against `compute_labels=False`."
    )
    print_header(heading, "neurons x dim", "data", "`partial_fit`, rows/s", "`observe=False`", "monitored")
    ways, points = [("subtractive", observe) for observe in TARGETS], []
    for shape, data in itertools.product(shapes, DATA):
        rates = measure(shape, data, ways)
        cells = (f"{times(*ratios(rates, way))} ({times(*ratios(rates, way, 'unlabelled'))})" for way in ways)
        print_row(shape, data, f"{rate(rates['defaults'])} ({rate(rates['unlabelled'])})", *cells)
        for way in ways:
            points += map(partial(Point, TARGETS[way[1]], shape, data), METRICS, ratios(rates, way), strict=True)
    return points


def lvq(shapes: list[Shape]) -> None:
    heading = "An LVQ model's `learn` with text labels, monitored, on clustered data, likewise."
    ways = [("olvq1", True), ("adaptive", True)]
    print_header(heading, "neurons x dim", "`partial_fit`, rows/s", *(rule for rule, _ in ways))
    for shape in shapes:
        rates = measure(shape, "clustered", ways)
        print_row(shape, rate(rates["defaults"]), *(times(*ratios(rates, way)) for way in ways))


def main(shapes: list[Shape] | None) -> list[Point]:
    with on_cores(ONE_CORE):
        points = kohonen(shapes or SHAPES)
        lvq(shapes or SHAPES)
    return points
