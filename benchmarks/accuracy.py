"""Test-then-train accuracy of the default LVQ on real streams, and how far its `confidence` can be trusted."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Dataset, read_folder
from benchmarks.harness import percent, print_header, print_row, print_skipped

LATE = 50
BINS = 10


class Outcome(NamedTuple):
    """One entry a row."""

    right: NDArray[np.bool_]
    confidence: NDArray[np.floating]


class Bin(NamedTuple):
    rows: int
    stated: float
    observed: float


def labels_at_once(data: Dataset) -> Outcome:
    answers = data.new_model().learn(data.x, labels=data.y)
    return Outcome(answers.label == data.y, answers.confidence)


def labels_late(data: Dataset) -> Outcome:
    """A row's label comes just before the row that is `LATE` places after it."""
    model, labels, confidences = data.new_model(), [], []
    for row, vector in enumerate(data.x):
        if (due := row - LATE) >= 0:
            model.feedback([due], [data.y[due]])
        answers = model.classify(vector, ids=[row])
        labels.append(answers.label[0])
        confidences.append(answers.confidence[0])
    return Outcome(np.array(labels, object) == data.y, np.array(confidences))


def reliability(outcomes: list[Outcome]) -> dict[int, Bin]:
    """Rows in equal ranges of confidence. One that got no label counts as wrong, with a confidence of 0."""
    right, confidence = map(np.concatenate, zip(*outcomes, strict=True))
    confidence = np.nan_to_num(confidence)
    places = np.minimum((confidence * BINS).astype(int), BINS - 1)
    members = {place: places == place for place in np.unique(places)}
    return {place: Bin(rows.sum(), confidence[rows].mean(), right[rows].mean()) for place, rows in members.items()}


def calibration_error(outcome: Outcome) -> float:
    rows, stated, observed = np.transpose(list(reliability([outcome]).values()))
    return np.average(abs(stated - observed), weights=rows)


def print_accuracy(streams: list[Dataset], prompt: list[Outcome], late: list[Outcome]) -> None:
    heading = "The default LVQ, test-then-train, in %. ECE is the expected calibration error of `confidence`."
    columns = ("accuracy", "repeat last label", "ECE", f"accuracy, labels {LATE} late", "repeat, late", "ECE, late")
    print_header(heading, "stream", "rows x dim", *columns)
    tables = []
    for data, *outcomes in zip(streams, prompt, late, strict=True):
        shares = []
        for outcome, lag in zip(outcomes, (1, LATE), strict=True):
            shares += outcome.right.mean(), np.mean(data.y[lag:] == data.y[:-lag]), calibration_error(outcome)
        print_row(data.name, data.size, *map(percent, shares))
        if data.metric == "euclidean":
            tables.append(shares)
    if tables:
        print_row(f"mean of the {len(tables)} tabular streams", "", *map(percent, np.mean(tables, axis=0)))


def print_reliability(prompt: list[Outcome], late: list[Outcome]) -> None:
    columns = ("rows", "stated %", "right %", "rows, late", "stated %, late", "right %, late")
    print_header("Stated `confidence` against observed accuracy, over the rows of all streams.", "confidence", *columns)
    both = reliability(prompt), reliability(late)
    for place in range(BINS):
        cells = []
        for found in (bins.get(place) for bins in both):
            cells += (f"{found.rows:,}", percent(found.stated), percent(found.observed)) if found else ("0", "", "")
        print_row(f"{place / BINS:g} to {(place + 1) / BINS:g}", *cells)


def main(folder: Path | None) -> None:
    if not (streams := read_folder(folder)):
        return print_skipped("accuracy", "--data DIR with .csv.gz or .npz files")
    prompt, late = list(map(labels_at_once, streams)), list(map(labels_late, streams))
    print_accuracy(streams, prompt, late)
    print_reliability(prompt, late)
