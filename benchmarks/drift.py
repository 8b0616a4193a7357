"""How soon drift is noticed and how often it is imagined, beside per-feature Kolmogorov-Smirnov and MMD."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Dataset, digits, read_folder
from benchmarks.detectors import Detectors
from benchmarks.harness import percent, print_header, print_row, print_skipped
from benchmarks.traffic import CHANGES, Traffic, split
from benchmarks.two_sample import STEP, WINDOW, WINDOW_BLOCKS

REAL_DATA = ("pendigits", "clinc150")
LEAD_IN = 2 * WINDOW
TRIALS, PATIENCE = 11, 5000  # an odd count, so that the median is one of them
QUIET_ROWS, CHUNK_ROWS = 500_000, 10_000

Columns = list[dict[str, str]]  # each has a cell for every detector


def median_delay(trials: list[NDArray[np.bool_]]) -> str:
    delay = np.median([STEP * (alarms.argmax() + 1) if alarms.any() else np.inf for alarms in trials])
    return f"{delay:,.0f}" if np.isfinite(delay) else f"> {PATIENCE:,}"


def count_events(alarms: NDArray[np.bool_]) -> int:
    """Alarms within a window of each other are one event, since only Voronoid has hysteresis of its own."""
    return int(np.sum(np.diff(np.flatnonzero(alarms), prepend=-np.inf) > WINDOW_BLOCKS))


def delays(detectors: Detectors, traffic: Traffic) -> Columns:
    columns = []
    for change in CHANGES.values():
        trials = [detectors.alarms(traffic.steady(LEAD_IN), [change(traffic, PATIENCE)]) for _ in range(TRIALS)]
        columns.append({name: median_delay([trial[name] for trial in trials]) for name in trials[0]})
    return columns


def false_alarms(alarms: dict[str, NDArray[np.bool_]]) -> Columns:
    return [
        {name: f"{count_events(states) * 1e6 / QUIET_ROWS:.0f}" for name, states in alarms.items()},
        {name: percent(states.mean()) for name, states in alarms.items()},
    ]


def measure(data: Dataset) -> tuple[Columns, Columns]:
    """The delays and the false alarms. A reference comes from the kind of traffic that follows it."""
    rng = np.random.default_rng(0)
    learned, traffic = split(data, rng)
    model = data.new_model(drift_window=WINDOW)
    model.learn(learned.x, labels=learned.y)
    rows = model.info().settings.baseline_size
    detectors = {draw: Detectors(model, draw(rows), rng) for draw in (traffic.steady, traffic.bursty)}
    imagined = []
    for draw, watching in detectors.items():
        chunks = (draw(CHUNK_ROWS) for _ in range(QUIET_ROWS // CHUNK_ROWS))
        imagined += false_alarms(watching.alarms(draw(LEAD_IN), chunks))
    return delays(detectors[traffic.steady], traffic), imagined


def print_table(heading: str, titles: list[str], datasets: list[Dataset], results: tuple[Columns, ...]) -> None:
    print_header(heading, "data", "detector", *titles)
    for data, columns in zip(datasets, results, strict=True):
        for detector in columns[0]:
            print_row(data.name, detector, *(column[detector] for column in columns))


def main(folder: Path | None) -> None:
    datasets = [digits(), *(data for data in read_folder(folder) if data.name in REAL_DATA)]
    noticed, imagined = zip(*map(measure, datasets), strict=True)
    heading = f"Vectors from a change in steady traffic to the first alarm: the median of {TRIALS} trials."
    print_table(heading, list(CHANGES), datasets, noticed)
    titles = [f"{kind}, {what}" for kind in ("steady", "bursty") for what in ("events per million", "% in alarm")]
    print_table(f"False alarms in {QUIET_ROWS:,} vectors of each kind of traffic.", titles, datasets, imagined)
    if missing := [name for name in REAL_DATA if name not in {data.name for data in datasets}]:
        print_skipped(f"drift on {' and '.join(missing)}", "--data DIR with that data")
