import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from tests.core.snapshots import saved_arrays
from voronoid import InvalidInput, Model
from voronoid.probabilities import class_probabilities
from voronoid.settings import RULES
from voronoid.sklearn import KohonenClusterer, LVQClassifier, NoveltyDetector

X, Y = make_blobs(6000, n_features=5, centers=3, random_state=0)
ESTIMATORS = [LVQClassifier(), KohonenClusterer(), NoveltyDetector()]


def assert_same_model(first, second):
    np.testing.assert_equal(saved_arrays(first), saved_arrays(second))


@pytest.mark.parametrize("estimator", [*ESTIMATORS, LVQClassifier(rule="glvq", allow_missing=True)], ids=repr)
def test_scikit_learn_accepts_it(estimator):
    results = check_estimator(estimator, on_skip=None)
    # scikit-learn runs that one only if SciPy was imported in a special mode.
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= {"check_array_api_input"}
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    ("estimator", "kinds"), [(LVQClassifier(), ["lvq"]), (NoveltyDetector(), ["kohonen", "som"])], ids=["lvq", "others"]
)
def test_the_parameters_are_the_settings_that_apply(estimator, kinds):
    models = [Model(kind, dim=1, rule=rule) for kind in kinds for rule in RULES[kind] or [None]]
    in_use = {name for model in models for name, value in vars(model.info().settings).items() if value is not None}
    assert {*estimator.get_params(), "kind", "dim", "seed"} == {*in_use, "neurons", "epochs", "random_state"}


def test_fit_and_partial_fit_are_those_of_the_model():
    frame, labels = pd.DataFrame(X[:600], columns=list("abcde")), np.array(["x", "y", "z"])[Y[:600]]
    classifier = LVQClassifier(rule="lvq3", window=0.2, epochs=3, random_state=7).fit(frame, labels)
    model = Model("lvq", dim=5, rule="lvq3", window=0.2, seed=7)
    model.fit(frame, labels, epochs=3)
    assert classifier.predict(frame).tolist() == model.classify(frame, observe=False).label.tolist()
    model.learn(frame, labels)
    assert_same_model(classifier.partial_fit(frame, labels).model_, model)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_pickle_holds_the_model_file_and_goes_on_as_the_original_would(estimator):
    original = clone(estimator).partial_fit(X[:700], Y[:700])
    original.model_.save(file := io.BytesIO())
    pickled = pickle.dumps(original)
    assert file.getvalue() in pickled
    twin = pickle.loads(pickled)
    assert_same_model(twin.partial_fit(X, Y).model_, original.partial_fit(X, Y).model_)
    assert not hasattr(clone(original), "model_")


@pytest.mark.parametrize("classes", [["b", "c", "a"], [5, 9, -1], [5.0, 9.0, -1.0], [True, True, False]])
def test_a_class_may_come_late_and_keeps_its_type(classes):
    y, early = np.array(classes)[Y], Y < 2
    classifier = LVQClassifier().partial_fit(X[early], y[early]).partial_fit(X, y)
    predicted = classifier.predict(X)
    assert (predicted.dtype, classifier.classes_.tolist()) == (y.dtype, sorted(set(classes)))
    assert np.mean(predicted == y) > 0.99
    assert np.array_equal(classifier.classes_[classifier.predict_proba(X).argmax(axis=1)], predicted)


def test_a_class_that_is_only_announced_has_a_column():
    classifier = LVQClassifier().partial_fit(X[:99], Y[:99], classes=[-1, 0, 1, 2])
    np.testing.assert_allclose(
        classifier.predict_proba(X[:1])[0, 1 + Y[0]], classifier.model_.classify(X[0]).confidence[0]
    )


def test_probabilities_on_paper():
    shares = class_probabilities([2, 0, 1], np.float32([0.5, 0.1, np.nan]), 3)
    np.testing.assert_allclose(shares, [[0.25, 0.25, 0.5], [1 / 3] * 3, [1 / 3] * 3], atol=1e-5)
    assert shares.argmax(axis=1).tolist() == [2, 0, 1]
    assert class_probabilities([0], np.float32([0.5]), 1).tolist() == [[1]]


def test_a_refused_fit_leaves_no_earlier_model_behind():
    classifier = LVQClassifier().fit(X[:99], Y[:99])
    with pytest.raises(InvalidInput, match="window does not apply"):
        classifier.set_params(window=0.2).fit(X[:99, :2], Y[:99])
    with pytest.raises(NotFittedError):
        classifier.predict(X[:, :2])
    with pytest.raises(InvalidInput, match='kind must be "kohonen" or "som"'):
        KohonenClusterer(kind="lvq").fit(X)
    with pytest.raises(InvalidInput, match="n_clusters must be a whole number"):
        KohonenClusterer(n_clusters=0).fit(X)


def test_a_search_over_a_pipeline_finds_the_clusters():
    pipeline = make_pipeline(StandardScaler(), KohonenClusterer())
    search = GridSearchCV(pipeline, {"kohonenclusterer__n_clusters": [1, 3, 2]}, cv=2).fit(X[:600])
    assert adjusted_rand_score(Y, search.predict(X)) > 0.99


@pytest.mark.parametrize("settings", [{"n_clusters": 30}, {"kind": "som", "grid": (2, 3)}])
def test_a_cluster_is_a_row_of_the_centres_also_after_neurons_were_replaced(settings):
    clusterer = KohonenClusterer(scale="none", **settings).partial_fit(X)
    for _ in range(2):
        clusterer.partial_fit(moved := X + 50)
    assert "kind" in settings or np.any(np.diff(clusterer.model_.neuron_ids) < 0)
    nearest = pairwise_distances_argmin(moved.astype(np.float32).astype(float), clusterer.cluster_centers_)
    assert np.array_equal(clusterer.labels_, nearest)


@pytest.mark.parametrize("verb", ["fit", "partial_fit"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_an_outlier_is_what_the_model_flags(verb, metric):
    detector = getattr(NoveltyDetector(metric=metric), verb)(X[:3000])
    flagged = detector.predict(X[3000:]) == -1
    assert np.array_equal(flagged, detector.model_.classify(X[3000:], observe=False).novel)
    assert 0.02 < flagged.mean() < 0.1


def test_a_small_data_set_still_sets_a_threshold_for_fresh_rows():
    detector = NoveltyDetector().fit(X[:50]).partial_fit(X[50:51])
    assert not detector.model_.info().novelty_ready
    assert np.mean(detector.predict(X[51:]) == -1) < 0.15
    assert np.all(detector.predict(X + 50) == -1)
    assert np.all(NoveltyDetector().partial_fit(X[:50]).predict(X + 50) == 1)
