# mypy: allow-subclassing-any
"""scikit-learn estimators over `Model`. Its settings are their parameters, and a fitted one has it as `model_`."""

import math
from dataclasses import dataclass, fields, make_dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from voronoid.allowed import one_of
from voronoid.columns import is_whole
from voronoid.extras import importing_extra
from voronoid.model import Model
from voronoid.probabilities import class_probabilities
from voronoid.settings import ALLOWED, RULES, SCOPES
from voronoid.vectors import as_vectors

with importing_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin, OutlierMixin
    from sklearn.model_selection import KFold
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, validate_data

_UNSUPERVISED = ("kohonen", "som")
_USUAL_CLUSTERS = 8
_FOLDS = 5

# scikit-learn finds an estimator's parameters in the signature of __init__, which these write.
_AS_ESTIMATOR: dict[str, Any] = {"kw_only": True, "eq": False, "repr": False}


def _settings_of(*kinds: str, but: str = "") -> Any:
    """A base class with a parameter for each setting that can apply to these kinds."""
    methods = {*kinds, *(rule for kind in kinds for rule in RULES[kind])}
    names = [name for name in ALLOWED if name not in ("kind", "dim", "feature_names", "seed", but)]
    names = [name for name in names if name not in SCOPES or methods & set(SCOPES[name].values)]
    parameters = [*((name, Any, None) for name in names), ("epochs", Any, None), ("random_state", Any, 0)]
    return make_dataclass("Parameters", parameters, **_AS_ESTIMATOR)


_ClassifierSettings: Any = _settings_of("lvq")
_ClustererSettings: Any = _settings_of(*_UNSUPERVISED, but="neurons")
_DetectorSettings: Any = _settings_of(*_UNSUPERVISED)


class _Estimator(BaseEstimator):
    model_: Model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = bool(self.allow_missing)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _validated(self, *data: Any, reset: bool) -> Any:
        if reset:  # or a fit that fails would leave the earlier model under the new names
            self.__dict__.pop("model_", None)
        finite = "allow-nan" if self.allow_missing else True
        return validate_data(self, *data, reset=reset, dtype=[np.float32, np.float64], ensure_all_finite=finite)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _own_settings(self) -> dict[str, Any]:
        return {"kind": one_of(*_UNSUPERVISED).check("kind", self.kind)}

    def _new_model(self) -> Model:
        settings = {field.name: getattr(self, field.name) for field in fields(self) if field.name in ALLOWED}
        seed = self.random_state
        return Model(
            **settings | self._own_settings(),
            dim=self.n_features_in_,
            feature_names=getattr(self, "feature_names_in_", None),
            seed=seed if is_whole(type(seed)) else check_random_state(seed).randint(2**31 - 1),
        )

    def _fitted_model(self, x: Any, labels: Any = None) -> Model:
        model = self._new_model()
        model.fit(x, labels, epochs=self.epochs, progress=False)
        return model

    def _learn(self, x: Any, labels: Any = None, observe: bool = True) -> None:
        model = self.model_ if self.__sklearn_is_fitted__() else self._new_model()
        model.learn(x, labels, observe=observe)
        self.model_ = model


def _as_labels(y: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn also takes booleans and whole floats for classes."""
    check_classification_targets(y)
    return y.astype(np.int64) if y.dtype.kind in "bf" else y


@dataclass(**_AS_ESTIMATOR)
class LVQClassifier(ClassifierMixin, _Estimator, _ClassifierSettings):
    """Classifies with an LVQ model. `epochs` bounds `fit`, `random_state` is the seed, and the rest are settings."""

    def _own_settings(self) -> dict[str, Any]:
        return {"kind": "lvq"}

    def fit(self, X: Any, y: Any) -> Self:
        x, y = self._validated(X, y, reset=True)
        self.model_ = self._fitted_model(x, _as_labels(y))
        self.classes_ = np.unique(y)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn each row once, in order. `classes` is optional: a new class is welcome at any time."""
        first = not self.__sklearn_is_fitted__()
        x, y = self._validated(X, y, reset=first)
        labels = _as_labels(y)
        known = unique_labels(y, *([] if first else [self.classes_]), *([] if classes is None else [classes]))
        self._learn(x, labels)
        self.classes_ = known
        return self

    def _answer(self, X: Any) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        x = self._rows(X)
        answers = self.model_.classify(x, observe=False)
        column_of = {label: column for column, label in enumerate(self.classes_.tolist())}
        # A neuron that automatic growth has just added may have no label yet.
        columns = np.array([*map(column_of.__getitem__, answers.coded_label.labels), 0])
        return columns[answers.coded_label.codes], answers.confidence

    def predict(self, X: Any) -> Any:
        columns, _ = self._answer(X)
        return self.classes_[columns]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The answer's confidence, with the rest shared evenly by the other classes."""
        return class_probabilities(*self._answer(X), len(self.classes_))


@dataclass(**_AS_ESTIMATOR)
class KohonenClusterer(ClusterMixin, _Estimator, _ClustererSettings):
    """Each neuron of a Kohonen layer or a map is a cluster. A layer has `n_clusters` of them, or else 8."""

    kind: str = "kohonen"
    n_clusters: int | None = None

    def _own_settings(self) -> dict[str, Any]:
        usual = _USUAL_CLUSTERS if self.kind == "kohonen" else None
        count = usual if self.n_clusters is None else ALLOWED["neurons"].check("n_clusters", self.n_clusters)
        return super()._own_settings() | {"neurons": count}

    def fit(self, X: Any, y: Any = None) -> Self:
        x = self._validated(X, reset=True)
        self.model_ = self._fitted_model(x)
        return self._describe(x)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn each row once, in order, however unusual it is."""
        x = self._validated(X, reset=not self.__sklearn_is_fitted__())
        self._learn(x, observe=False)
        return self._describe(x)

    def _describe(self, x: Any) -> Self:
        self.cluster_centers_, self.labels_ = self.model_.weights, self._clusters(x)
        return self

    def _clusters(self, x: Any) -> NDArray[np.intp]:
        ids = self.model_.neuron_ids
        by_id = np.argsort(ids)
        return by_id[np.searchsorted(ids, self.model_.classify(x, observe=False).winner, sorter=by_id)]

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The row of `cluster_centers_` that is nearest, in the model's metric."""
        return self._clusters(self._rows(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean distance to the nearest centre."""
        return -float(_distances(self._rows(X), self.model_).mean())


def _distances(x: Any, model: Model) -> NDArray[np.float64]:
    """To the winner. An activation is too coarse to be compared with the threshold of novelty."""
    with model._lock:
        return np.sqrt(model._engine.answer(model._engine.batch(as_vectors(x, None))).distance)


@dataclass(**_AS_ESTIMATOR)
class NoveltyDetector(OutlierMixin, _Estimator, _DetectorSettings):
    """An outlier is a row that the model flags as novel. Of fresh ordinary rows, about `flag_rate` are."""

    kind: str = "kohonen"
    flag_rate: float = 0.05  # the rate that suits a stream leaves too few rows of a small data set to calibrate on

    def fit(self, X: Any, y: Any = None) -> Self:
        x = self._validated(X, reset=True)
        self.model_ = self._fitted_model(x)
        self.offset_ = self._model_offset() if self.model_.info().novelty_ready else self._cross_validated_offset(x)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Monitor and learn each row once, in order. From a fresh start, no row is an outlier until calibration."""
        first = not self.__sklearn_is_fitted__()
        self._learn(self._validated(X, reset=first))
        if first or self.model_.info().novelty_ready:
            self.offset_ = self._model_offset()
        return self

    def _model_offset(self) -> float:
        return -math.sqrt(self.model_._state.calibration.status["threshold"][0])

    def _cross_validated_offset(self, x: Any) -> float:
        """For a data set too small for the model to hold rows back. Fitted rows lie nearer than fresh ones do."""
        folds = KFold(max(2, min(_FOLDS, len(x))), shuffle=True, random_state=0).split(x)
        fresh = np.concatenate([_distances(x[held], self._fitted_model(x[kept])) for kept, held in folds])
        return -float(np.quantile(fresh, 1 - self.model_.info().settings.flag_rate))

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Minus the distance to the nearest neuron: the lower, the more unusual."""
        return -_distances(self._rows(X), self.model_)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """-1 for an outlier, and 1 otherwise."""
        return np.where(self.decision_function(X) < 0, -1, 1)
