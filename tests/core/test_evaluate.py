"""`evaluate`, and the live figures in `info`."""

from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix

from tests.core.refusals import refused
from tests.core.search_oracle import as_points, squared_distances
from voronoid import Evaluation, Model


def overlapping(rows, seed=0):
    rng = np.random.default_rng(seed)
    classes = rng.integers(4, size=rows)
    return rng.normal(np.eye(4)[classes] * 2) * [1, 10, 100, 1], classes


def two_neurons():
    return Model("lvq", rule="lvq1", weights=[[0], [100]], weight_labels=["a", "b"])


@pytest.mark.parametrize("names", [np.array([7, -1, 30, 4, 5]), np.array(["d", "b", "a", "c", "e"])], ids=str)
@pytest.mark.parametrize("kind", ["kohonen", "som", "lvq"])
def test_accuracy_and_confusion_equal_scikit_learns(kind, names):
    x, classes = overlapping(5500)
    classes[-20:] = 4  # one that the model has never seen
    model = Model(kind, dim=4)
    model.learn(x[:5000], names[classes[:5000]])
    truth, answers = names[classes[5000:]], model.classify(x[5000:], observe=False).label.tolist()
    evaluation = model.evaluate(x[5000:], truth)
    assert evaluation.labels == sorted(names)
    assert np.array_equal(evaluation.confusion, confusion_matrix(truth, answers))
    assert evaluation.accuracy == accuracy_score(truth, answers)
    assert (evaluation.topographic_error is None) == (kind != "som")


def test_errors_are_plain_distances_to_the_winner():
    evaluation = Model("som", grid=(1, 1), weights=[[0, 0]]).evaluate([[3, 4], [6, 8]])
    assert (evaluation.rows, evaluation.mean_error, evaluation.largest_error) == (2, 7.5, 10)
    assert (evaluation.accuracy, evaluation.topographic_error, evaluation.confusion.shape) == (None, None, (0, 0))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_errors_are_in_the_models_own_metric(metric):
    model = Model("lvq", dim=4, metric=metric)
    model.learn(*overlapping(1000))
    neurons, (x, _) = model.neurons(), overlapping(200, seed=1)
    points = as_points(x, metric == "cosine")
    errors = np.sqrt([squared_distances(point, neurons.weights, neurons.feature_weights).min() for point in points])
    evaluation = model.evaluate(x)
    assert (evaluation.mean_error, evaluation.largest_error) == pytest.approx((errors.mean(), errors.max()))


def test_rows_without_a_label_are_left_out_of_the_accuracy_and_no_answer_counts_as_wrong():
    model = Model("kohonen", weights=[[0], [100]], weight_labels=["a", None])
    evaluation = model.evaluate([[0], [0], [100], [100]], ["a", None, "a", None])
    assert (evaluation.rows, evaluation.accuracy, evaluation.labels) == (4, 0.5, ["a", None])
    assert evaluation.confusion.tolist() == [[1, 1], [0, 0]]


def test_without_rows_or_neurons_there_are_no_errors():
    assert two_neurons().evaluate([], []) == Evaluation(0, None, None, None, {})
    assert Model("som", dim=1).evaluate([[1]], [5]) == Evaluation(1, None, None, None, {(5, None): 1})


def test_the_evaluations_of_parts_combine_to_that_of_the_whole():
    x, classes = overlapping(1000)
    model = Model("som", dim=4)
    model.learn(x, classes)
    whole = model.evaluate(x, classes)
    combined = Evaluation.combine([model.evaluate(x[part], classes[part]) for part in np.s_[:10, 10:10, 10:]])
    assert combined.outcomes == whole.outcomes
    for name in ("rows", "mean_error", "largest_error", "topographic_error"):
        assert getattr(combined, name) == pytest.approx(getattr(whole, name))


@pytest.mark.parametrize(("labels", "cause"), [(["a"], "1 entries for 2 rows"), ([1, 2], "model's labels are text")])
def test_labels_of_the_wrong_count_or_type_are_refused(labels, cause):
    model = two_neurons()
    with refused(model, cause):
        model.evaluate([[1], [2]], labels)


def test_a_new_model_has_no_live_figures():
    info = two_neurons().info()
    assert (info.accuracy, info.recent_accuracy, info.mean_error, info.largest_error) == (None,) * 4


def test_live_figures_are_those_of_the_answers_as_they_were_given():
    x, classes = overlapping(3500)
    model = Model("lvq", dim=4)
    answers = model.learn(x, classes)
    right, errors, info = answers.label == classes, 1 / answers.activation[2001:] - 1, model.info()
    assert (info.judged, info.correct, info.accuracy) == (3500, right.sum(), right.mean())
    assert info.recent_accuracy == right[2000:].mean()
    assert (info.mean_error, info.largest_error) == pytest.approx((errors.mean(), errors.max()), rel=1e-5)


def test_a_late_label_judges_the_answer_that_was_given_and_only_once():
    model = two_neurons()
    model.classify([[45], [1]], ids=["x", "y"])
    model.learn([[55]] * 20, ["b"] * 20, observe=False)
    assert model.classify([[45]]).label[0] == "b"
    model.feedback(["x", "y", "y"], ["b", "a", "b"])
    assert (model.info().judged, model.info().correct) == (2, 1)


@pytest.mark.parametrize("rows", [0, 50, 2000, 4321])
def test_the_live_confusion_counts_the_latest_judged_answers(rows):
    rng = np.random.default_rng(0)
    model, labels = Model("lvq", dim=2), rng.choice(["a", "b", "c"], rows).tolist()
    answers = model.learn(rng.normal(size=(rows, 2)), labels).label
    model.learn(rng.normal(size=(9, 2)))
    assert model.confusion() == Counter(list(zip(labels, answers, strict=True))[-2000:])
