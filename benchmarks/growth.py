"""Time and memory of monitored learning, when one size at a time is ten times the usual."""

import tracemalloc
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.affinity import ONE_CORE, on_cores
from benchmarks.harness import BATCH_ROWS, USUAL, Shape, endless_batches, print_header, print_row, take, take_turns
from benchmarks.rules import sized
from voronoid import Model
from voronoid.warm_up import warm_up


class Job(NamedTuple):
    neurons: int = USUAL.neurons
    dim: int = USUAL.dim
    batch: int = BATCH_ROWS
    labels: int = 10
    models: int = 1


JOBS = {"usual": Job()} | {size: Job(**{size: 10 * usual}) for size, usual in Job._field_defaults.items()}
KINDS = {
    "kohonen": lambda shape: sized("subtractive", shape),
    "som": lambda shape: {"kind": "som", "dim": shape.dim, "grid": shape.grid},
    "lvq, adaptive": lambda shape: sized("adaptive", shape),
}
SETTLING_ROWS, ROUNDS = 30 * BATCH_ROWS, 4  # the first completes the drift reference
ROUND_ROWS = 10 * BATCH_ROWS


def prepare(kind: str, job: Job) -> tuple[Callable[[], None], int, int]:
    """Return a runner that takes fresh rows each time, the bytes that the models hold, and the most on the way."""
    count = (SETTLING_ROWS + (ROUNDS + 1) * ROUND_ROWS) // BATCH_ROWS
    columns = map(np.concatenate, zip(*take(endless_batches(job.dim, labels=job.labels), count), strict=True))
    batches = zip(*(np.split(column, len(column) // job.batch) for column in columns), strict=True)

    def run(rows: int = ROUND_ROWS) -> None:
        for _ in range(rows // job.batch):
            x, labels = next(batches)
            for model in models:
                assert len(model.learn(x, labels).label) == job.batch

    tracemalloc.start()  # it sees NumPy's arrays, and kernels allocate nothing
    # The room for rows that await feedback would hide all else, though it stays untouched without ids.
    models = [Model(max_pending=0, **KINDS[kind](Shape(job.neurons, job.dim))) for _ in range(job.models)]
    run(SETTLING_ROWS)
    held, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert all(model.drift().ready and model.info().neurons == job.neurons for model in models)
    return run, held, most


def column(kind: str) -> list[str]:
    runners, held, most = zip(*(prepare(kind, job) for job in JOBS.values()), strict=True)
    seconds = take_turns(dict(zip(JOBS, runners, strict=True)), ROUNDS)
    a_call = [1000 * seconds[size] * job.batch / ROUND_ROWS for size, job in JOBS.items()]
    figures = np.column_stack([a_call, np.divide(held, 1e6), np.divide(most, 1e6)])
    grown = (", ".join(f"{ratio:.1f}x" for ratio in ratios) for ratios in figures[1:] / figures[0])
    return ["{:.2f} ms, {:.1f} MB, {:.1f} MB".format(*figures[0]), *grown]


def main() -> None:
    warm_up()  # or the compiler's memory would count
    heading = "Learning with labels and `max_pending=0`: the time of a batch to each model, memory held, and its peak."
    with on_cores(ONE_CORE):
        columns = list(map(column, KINDS))
    print_header(heading, "ten times the", *KINDS)
    names = (f"{size} ({getattr(job, size):,})" if size in Job._fields else "(usual)" for size, job in JOBS.items())
    for cells in zip(names, *columns, strict=True):
        print_row(*cells)
