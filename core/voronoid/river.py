"""River estimators over `Model`. They take its kind and settings, and have it as `model` once features are known."""

import warnings
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np

from voronoid.allowed import NAMES
from voronoid.errors import InvalidInput, quoted
from voronoid.extras import importing_extra
from voronoid.model import Model
from voronoid.probabilities import class_probabilities
from voronoid.results import Answers

with importing_extra("river"):
    from river import base

Features = dict[Hashable, Any]


class _Estimator(base.Estimator):
    def __init__(self, kind: str = "kohonen", **settings: Any) -> None:
        if settings.get("weights") is not None and settings.get("feature_names") is None:
            raise InvalidInput("weights needs feature_names here, since the features of a dict have no order")
        self.kind, self.settings = kind, settings
        self.model: Model | None = None
        self._names: dict[str, Hashable] = {}  # as they came, by their text
        self._warned = False
        if settings.get("feature_names") is not None:
            self._start(NAMES.check("feature_names", settings["feature_names"]))

    def _start(self, keys: Iterable[Hashable]) -> Model:
        self._names = {str(key): key for key in keys}
        names = list(self._names)
        self.model = Model(self.kind, **{"allow_missing": True, **self.settings, "feature_names": names})
        return self.model

    def _vector(self, x: Features) -> list[Any]:
        named = {str(name): value for name, value in x.items()}
        if not (self._warned or self.settings.get("feature_names") is not None or named.keys() <= self._names.keys()):
            late = quoted([name for name in named if name not in self._names])
            warnings.warn(f"features that the first row lacked are ignored: {late}. Give feature_names", stacklevel=4)
            self._warned = True
        for name in self._names:
            if not isinstance(value := named.get(name), float | Real | np.bool_ | None):
                raise InvalidInput(f"x: feature {quoted(name)} is {quoted(value)}, not a real number")
        return list(map(named.get, self._names))

    def _learn(self, x: Features, label: Any = None, observe: bool = True) -> None:
        earlier = self.model
        model = earlier or self._start(sorted(x, key=str))
        try:
            model.learn(self._vector(x), [label], observe=observe)
        except InvalidInput:
            self.model = earlier  # a first row that is refused does not decide the features
            raise

    def _answer(self, x: Features) -> Answers | None:
        return self.model.classify(self._vector(x), observe=False) if self.model else None


class Classifier(_Estimator, base.Classifier):
    """Classifies with an LVQ model, or another `kind`. The keywords are settings of `Model`."""

    def __init__(self, kind: str = "lvq", **settings: Any) -> None:
        super().__init__(kind, **settings)
        self._classes: dict[Any, Any] = {}  # as they came, by the model's label

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Features, y: Any) -> None:
        whole = isinstance(y, bool | np.bool_) or (isinstance(y, float | np.floating) and y.is_integer())
        self._learn(x, label := int(y) if whole else y)
        if y is not None:
            self._classes.setdefault(label, y)

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        """The answer's confidence, with the rest shared evenly by the other classes. Empty without an answer."""
        answers = self._answer(x)
        if answers is None or (label := answers.label[0]) is None:
            return {}
        classes = {label: label, **self._classes}
        (shares,) = class_probabilities([0], answers.confidence, len(classes)).tolist()
        return dict(zip(classes.values(), shares, strict=True))


class Clusterer(_Estimator, base.Clusterer):
    """Each neuron is a cluster, known by its id. The keywords are settings of `Model`."""

    def learn_one(self, x: Features) -> None:
        self._learn(x, observe=False)

    def predict_one(self, x: Features) -> int:
        """-1 while there is no neuron."""
        return int(answers.winner[0]) if (answers := self._answer(x)) else -1

    @property
    def centers(self) -> dict[int, Features]:
        if self.model is None:
            return {}
        neurons = self.model.neurons()
        rows = [dict(zip(self._names.values(), row, strict=True)) for row in neurons.weights.tolist()]
        return dict(zip(neurons.ids.tolist(), rows, strict=True))


class AnomalyDetector(_Estimator, base.AnomalyDetector):
    """Scores a row by its novelty. The keywords are settings of `Model`."""

    def learn_one(self, x: Features) -> None:
        self._learn(x)

    def score_one(self, x: Features) -> float:
        """The share of ordinary traffic that lies nearer to its winner; 0 until that is calibrated."""
        return float(np.fmax(answers.novelty[0], 0)) if (answers := self._answer(x)) else 0.0
