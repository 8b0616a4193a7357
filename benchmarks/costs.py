"""What the other verbs cost, in the library and over gRPC, on an adaptive LVQ model that is drifting."""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    BATCH_ROWS,
    USUAL,
    Shape,
    endless_batches,
    milliseconds,
    print_header,
    print_row,
    take,
    take_turns,
)
from benchmarks.rules import settle, sized
from voronoid import Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client, RemoteModel

SHAPES = [USUAL, Shape(10 * USUAL.neurons, USUAL.dim), Shape(USUAL.neurons, 10 * USUAL.dim)]
VERBS = ("save", "load", f"`feedback`, {BATCH_ROWS:,} rows", "`candidates`", "`drift`")
ROUNDS = 7


def busy_model(shape: Shape) -> Model:
    """New clusters have arrived, so that there is drift to report, and candidates to list."""
    model = Model(**sized("adaptive", shape))
    settle({model: "adaptive"}, endless_batches(shape.dim))
    for x, _ in take(endless_batches(shape.dim, seed=1), 2):
        model.classify(x)
    assert model.drift().drifting
    return model


def measure(model: Model | RemoteModel, load: Callable[[Path], object], shape: Shape, path: Path) -> list[float]:
    saving = take_turns({"save": lambda: model.save(path), "load": lambda: load(path)}, ROUNDS)
    reading = take_turns({"candidates": model.candidates, "drift": model.drift}, ROUNDS)
    source, numbers, waiting = endless_batches(shape.dim), itertools.count(step=BATCH_ROWS), []

    def classify() -> None:
        (x, labels), ids = next(source), np.arange(BATCH_ROWS) + next(numbers)
        model.classify(x, ids=ids)
        waiting[:] = ids, labels

    def feedback() -> None:
        assert model.feedback(*waiting)[-1].value == "learned"

    teaching = take_turns({"feedback": feedback}, ROUNDS, before_round=classify)
    return list((saving | teaching | reading).values())


def main(shapes: list[Shape] | None) -> None:
    heading = "Milliseconds in the library / over gRPC, where save is a download to a file and load a stored upload."
    with tempfile.TemporaryDirectory() as folder, local_server() as server, Client(server.address) as client:
        print_header(heading, "neurons x dim", "file, MB", "candidates", *VERBS)
        path = Path(folder, "model.npz")
        for shape in shapes or SHAPES:
            model = busy_model(shape)
            model.save(path)
            size, listed = path.stat().st_size, len(model.candidates())
            remote = client.upload("busy", path, replace=True)
            local = measure(model, Model.load, shape, path)
            served = measure(remote, lambda path: client.upload("copy", path, replace=True), shape, path)
            cells = (" / ".join(map(milliseconds, pair)) for pair in zip(local, served, strict=True))
            print_row(shape, f"{size / 1e6:.1f}", listed, *cells)
