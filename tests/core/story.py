"""One short life of a model, in which every part of it has work to do."""

import itertools

import numpy as np

from tests.core.traffic import Blobs
from tests.core.variants import DIM
from voronoid import Model

QUICK_MONITORING = {"flag_rate": 0.05, "baseline_size": 400, "drift_window": 100}
ROWS = 3600


def _script():
    blobs = Blobs(dim=DIM)
    x, classes = blobs.labelled(ROWS)
    x[2400:3000], classes[2400:3000] = blobs.labelled(600, shares=[1, 0, 0, 0])
    labels = np.array([f"class {number}" for number in classes], object)
    labels[blobs.rng.random(ROWS) < 0.2] = None
    for strangers, centre in (
        (range(1500, 2400, 20), 40),
        (range(1510, 2400, 20), -40),
        (range(2600, 2900, 15), np.resize([200, -200], DIM)),
    ):
        x[strangers], labels[strangers] = blobs.around(centre, len(strangers), 0.3), None
    labels[3300] = "late class"
    return x, labels, np.array([f"row {row}" for row in range(ROWS)])


X, LABELS, IDS = _script()


def _review(model):
    first, second, *_ = model.candidates()
    model.promote(first.id, "promoted")
    model.dismiss(second.id)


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
_EVENTS = {2300: _review, 3000: Model.rebaseline}


def new_model(kind, settings):
    return Model(kind, **{"dim": DIM, **QUICK_MONITORING, **settings})


def play(model, cuts=(), between=lambda model: model, until=ROWS):
    """Return the model and the answers to each call. Calls also end at `cuts`, and `between` follows each one."""
    edges = sorted({row for row in (*_CHAPTERS, *_EVENTS, *map(int, cuts)) if row < until} | {until})
    answers = []
    for start, stop in itertools.pairwise(edges):
        if start in _EVENTS:
            _EVENTS[start](model)
        verb, observe = _CHAPTERS[max(row for row in _CHAPTERS if row <= start)]
        columns = (X[start:stop], LABELS[start:stop]) if verb == "learn" else (X[start:stop],)
        answers.append(getattr(model, verb)(*columns, ids=IDS[start:stop], observe=observe))
        model = between(model)
    return model, answers
