"""One short life of a model, in which every part of it has work to do."""

import itertools
from typing import NamedTuple

import numpy as np

from tests.core.traffic import Blobs
from tests.core.variants import DIM
from voronoid import Model

QUICK_MONITORING = {"flag_rate": 0.05, "baseline_size": 400, "drift_window": 100}
ROWS = 3600
BUSY = 2900  # a row at which there are candidates and drift


def _script():
    """Return the rows, their true labels, and the labels that come with them: some wrong and some missing."""
    blobs = Blobs(dim=DIM)
    x, classes = blobs.labelled(ROWS)
    x[2400:3000], classes[2400:3000] = blobs.labelled(600, shares=[1, 0, 0, 0])
    names, chance = np.array([f"class {number}" for number in range(4)], object), blobs.rng.random(ROWS)
    truth = names[classes]
    labels = np.where(chance < 0.2, None, np.where(chance > 0.98, names[classes - 1], truth))
    for strangers, centre in (
        (range(1500, 2400, 20), 40),
        (range(1510, 2400, 20), -40),
        (range(2600, 2900, 15), np.resize([200, -200], DIM)),
    ):
        x[strangers], labels[strangers], truth[strangers] = blobs.around(centre, len(strangers), 0.3), None, None
    labels[3300], truth[3300], truth[3510] = "late class", "late class", "later class"
    return x, truth, labels


X, _TRUTH, LABELS = _script()
IDS = np.array([f"row {row}" for row in range(ROWS)])

_X_WITH_GAPS = X.copy()
_X_WITH_GAPS[:, 1:][np.random.default_rng(0).random((ROWS, DIM - 1)) < 0.03] = np.nan
_X_WITH_GAPS[:20, 3] = np.nan  # a feature that the first neurons are made without


def rows_for(model):
    return _X_WITH_GAPS if model.info().settings.allow_missing else X


def _late_labels(stop):
    """For the latest rows, newest first. Among them are an id that was never sent, and a change of mind."""
    rows = [row for row in range(stop - 1, max(stop - 100, -1), -1) if _TRUTH[row] is not None]
    pairs = [(IDS[row], _TRUTH[row]) for row in rows]
    return [*pairs[:3], ("never sent", "unheard of"), (pairs[1][0], "class 3"), pairs[1], *pairs[3:]]


def _review(model):
    """The two groups of strangers lie on the diagonal. A small model may have other candidates too."""
    if model.info().settings.growth == "auto":
        return
    first, second, *_ = sorted(model.candidates(), key=lambda group: np.std(group.centre) / abs(group.centre).max())
    model.promote(first.id, "promoted")
    model.dismiss(second.id)


def _promote_without_a_label(model):
    if model.info().settings.growth != "auto":
        model.promote(model.candidates()[0].id)


_OWN_NEURON = np.resize([-30, 0, 30], DIM)


def _own_neuron(model):
    return model.classify(_OWN_NEURON, observe=False).winner[0]


def _remove(model):
    """This leaves an empty slot in the file at BUSY."""
    if model.info().settings.kind != "som":
        model.remove_neuron(_own_neuron(model))


# From each row on: the verb, and whether it observes.
_CHAPTERS = {
    0: ("classify", True),
    5: ("learn", True),
    900: ("learn", False),
    1000: ("learn", True),
    1300: ("classify", False),
    1400: ("learn", True),
    1900: ("classify", True),
    2200: ("learn", True),
    2600: ("classify", True),
    2900: ("learn", True),
}
_EVENTS = {
    700: lambda model: model.add_neuron(_OWN_NEURON),
    800: lambda model: model.relabel_neuron(_own_neuron(model), "relabelled"),
    1150: Model.freeze,
    1250: Model.unfreeze,
    2300: _review,
    2800: _remove,
    BUSY: _promote_without_a_label,
    3000: Model.rebaseline,
}
_FEEDBACK = {row: _late_labels(row) for row in (8, 60, 950, 1200, 1350, 2000, 2250, 3550)}


class Told(NamedTuple):
    model: Model
    answers: list  # of each call
    statuses: list
    reports: list  # of drift, at fixed rows


def new_model(kind, settings):
    return Model(kind, **{"dim": DIM, **QUICK_MONITORING, **settings})


def _stretches(cuts, stop):
    return itertools.pairwise(sorted({0, stop, *(int(cut) for cut in cuts if cut < stop)}))


def play(model, cuts=(), feedback_cuts=(), between=lambda model: model, until=ROWS):
    """Calls also end at `cuts`, each round of feedback is split at `feedback_cuts`, and `between` follows each call."""
    x, answers, statuses, reports = rows_for(model), [], [], []
    for start, stop in _stretches([*_CHAPTERS, *_EVENTS, *_FEEDBACK, *cuts], until):
        if start in _CHAPTERS:
            reports.append(model.drift())
        if start in _EVENTS:
            _EVENTS[start](model)
        pairs = _FEEDBACK.get(start, [])
        for first, last in _stretches(feedback_cuts, len(pairs)):
            statuses += model.feedback(*zip(*pairs[first:last], strict=True))
            model = between(model)
        verb, observe = _CHAPTERS[max(row for row in _CHAPTERS if row <= start)]
        columns = (x[start:stop], LABELS[start:stop]) if verb == "learn" else (x[start:stop],)
        answers.append(getattr(model, verb)(*columns, ids=IDS[start:stop], observe=observe))
        model = between(model)
    return Told(model, answers, statuses, reports)
