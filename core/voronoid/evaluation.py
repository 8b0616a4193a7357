"""Scores a model on rows that it then forgets."""

from collections import Counter

import numpy as np

from voronoid.engine import Engine
from voronoid.kernels.arrays import Floats
from voronoid.kernels.codebook import NONE
from voronoid.kernels.scorecard import EVER
from voronoid.labels import NO_LABEL, Label, LabelColumn
from voronoid.maps import are_adjacent
from voronoid.results import Evaluation


def evaluate(engine: Engine, x: Floats, truth: LabelColumn | None) -> Evaluation:
    batch = engine.batch(x)
    if truth is not None:
        engine.labels.check_type(truth)
    out = engine.answer(batch)
    outcomes = {} if truth is None else _outcomes(truth, LabelColumn(engine.labels.table, out.label))
    if len(x) == 0 or out.winner[0] == NONE:
        return Evaluation(len(x), None, None, None, outcomes)
    errors, topographic = np.sqrt(out.distance), None
    if engine.settings.grid and out.runner_up[0] != NONE:
        adjacent = are_adjacent(engine.settings, engine.slots_of(out.winner), engine.slots_of(out.runner_up))
        topographic = float(np.mean(~adjacent))
    return Evaluation(len(x), float(errors.mean()), float(errors.max()), topographic, outcomes)


def live_outcomes(engine: Engine) -> dict[tuple[Label, Label | None], int]:
    truth, answered = engine.state.outcomes[: engine.state.verdicts["count"][EVER]].T
    return _outcomes(LabelColumn(engine.labels.table, truth), LabelColumn(engine.labels.table, answered))


def _outcomes(truth: LabelColumn, answered: LabelColumn) -> dict[tuple[Label, Label | None], int]:
    labelled, width = truth.codes != NO_LABEL, len(answered.table)
    pairs = truth.codes[labelled].astype(np.int64) * width + answered.codes[labelled] % width
    outcomes: Counter[tuple[Label, Label | None]] = Counter()
    for pair, count in zip(*np.unique(pairs, return_counts=True), strict=True):
        outcomes[truth.table[pair // width], answered.table[pair % width]] += int(count)
    return dict(outcomes)
