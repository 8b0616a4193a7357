import random

import numpy as np
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing

from tests.core.snapshots import saved_arrays
from voronoid import InvalidInput, Model
from voronoid.river import AnomalyDetector, Classifier, Clusterer

PHISHING = list(datasets.Phishing())


class Faults:
    """Stands in for the data set that River's checks would download, which also has 30 features."""

    def take(self, rows):
        rng = np.random.default_rng(0)
        for row in range(min(rows, 800)):
            faulty = row % 100 == 99
            yield dict(enumerate(rng.normal(0, 9 if faulty else 1, 30).tolist())), faulty


@pytest.mark.filterwarnings("ignore:features that the first row lacked")
@pytest.mark.parametrize("estimator", [Classifier(), Clusterer(), AnomalyDetector()], ids=str)
def test_river_accepts_it(estimator, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", Faults)
    random.seed(0)
    checks.check_estimator(estimator)


def test_progressive_validation_is_the_models_own_test_then_train():
    names = sorted(PHISHING[0][0])
    model = Model("lvq", feature_names=names, allow_missing=True, max_neurons=99)
    answers = model.learn([[x[name] for name in names] for x, _ in PHISHING], [int(y) for _, y in PHISHING])
    classifier = Classifier(max_neurons=99).clone()
    accuracy = evaluate.progressive_val_score(PHISHING, classifier, metrics.Accuracy()).get()
    assert accuracy == pytest.approx(np.mean((answers.label == [y for _, y in PHISHING])[1:]))
    np.testing.assert_equal(saved_arrays(classifier.model), saved_arrays(model))


def test_late_labels_and_probabilities_in_a_pipeline():
    pipeline = preprocessing.StandardScaler() | Classifier(scale="none")
    assert evaluate.progressive_val_score(PHISHING, pipeline, metrics.ROCAUC(), delay=50).get() > 0.85


@pytest.mark.parametrize("classes", [(False, True), (np.False_, np.True_), ("0", "1"), (7, -1), (0.0, 1.0)])
def test_labels_come_back_as_they_went_in(classes):
    classifier = Classifier()
    assert (classifier.predict_one({"a": 0}), classifier.predict_proba_one({"a": 0})) == (None, {})
    for row in range(20):
        classifier.learn_one({"a": row % 2}, classes[row % 2])
    assert repr((classifier.predict_one({"a": 0}), classifier.predict_one({"a": 1}))) == repr(classes)


def test_a_late_feature_draws_one_warning_unless_the_features_were_named():
    clusterer, named = Clusterer(), Clusterer(feature_names=["a"])
    clusterer.learn_one({"a": 1})
    with pytest.warns(UserWarning, match=r"ignored: \['b'\]"):
        clusterer.learn_one({"a": 2, "b": 3})
    for quiet in (clusterer, named):
        quiet.learn_one({"a": 2, "b": 3})


def test_a_refused_first_row_does_not_decide_the_features():
    clusterer = Clusterer()
    with pytest.raises(InvalidInput, match="feature 'code' is '007', not a real number"):
        clusterer.learn_one({"a": None, "code": "007"})
    clusterer.learn_one({2: 5, 1: 4})
    assert clusterer.centers == {0: {1: 4, 2: 5}}


def test_given_weights_need_names():
    with pytest.raises(InvalidInput, match="weights needs feature_names"):
        Clusterer(weights=[[0, 9]])
    classifier = Classifier(weights=[[0, 9], [9, 0]], weight_labels=["low", "high"], feature_names=["b", "a"])
    assert [classifier.predict_one(x) for x in ({"a": 8, "b": 1}, {"b": 8})] == ["low", "high"]


def test_clusters_and_anomalies_under_progressive_validation():
    rng = np.random.default_rng(0)
    blobs = [({0: row % 2 * 20 + rng.normal()}, None) for row in range(200)]
    assert 0 < evaluate.progressive_val_score(blobs, Clusterer(neurons=2), metrics.Silhouette()).get() < 0.2
    detector, scores = AnomalyDetector(flag_rate=0.05), {False: [], True: []}
    for x, faulty in Faults().take(800):
        scores[faulty].append(detector.score_one(x))
        detector.learn_one(x)
    assert scores[True][0] == 0
    assert min(scores[True][-4:]) > 0.95
    assert 0.3 < np.mean(scores[False][-300:]) < 0.7
