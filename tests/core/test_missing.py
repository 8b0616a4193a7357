"""Missing values. The rules' steps and the search have their own tests of them."""

import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.traffic import Blobs
from tests.core.watched import watched
from voronoid import Model

NAN = np.nan


def test_without_the_setting_a_gap_is_refused_and_its_feature_named():
    model = Model("kohonen", feature_names=["speed", "heat"])
    with refused(model, r"row 1 has NaN in column 1 \('heat'\)"):
        model.learn([[1, 2], [3, NAN]])


@pytest.mark.parametrize(
    ("row", "cause"), [([NAN, NAN], "has no values"), ([NAN, np.inf], "has infinity"), ([0, NAN], "is a zero vector")]
)
def test_a_row_that_tells_nothing_is_refused_even_so(row, cause):
    model = Model("kohonen", dim=2, metric="cosine", allow_missing=True)
    with refused(model, f"row 1 {cause}"):
        model.learn([[1, NAN], row])


@pytest.mark.parametrize("x", [[[3, NAN]], [[3, None]], np.ma.array([[3, 7]], mask=[[0, 1]])], ids=str)
def test_a_gap_adds_no_distance_and_moves_nothing(x):
    model = Model("kohonen", weights=[[0, 1000], [10, 7]], learning_rate=0.5, allow_missing=True)
    answers = model.learn(x)
    assert (answers.winner[0], answers.activation[0]) == (0, 0.25)
    assert model.weights.tolist() == [[1.5, 1000], [10, 7]]


def test_a_new_neuron_fills_its_gaps_from_the_winner():
    model = Model("kohonen", dim=2, allow_missing=True)
    model.learn([[0, 5], [10, 50], [9, NAN]])
    assert model.weights.tolist() == [[0, 5], [10, 50], [9, 50]]


@pytest.mark.parametrize("update_every", [1, 2])
def test_neurons_made_without_a_feature_take_its_first_value(update_every):
    model = Model("kohonen", dim=2, neurons=2, allow_missing=True, update_every=update_every)
    model.learn([[0, NAN], [10, NAN], [0, 1000], [0, 1000]])
    assert model.weights.tolist() == [[0, 1000], [10, 1000]]


@pytest.mark.parametrize("rule", ["adaptive", "olvq1"])
def test_neurons_made_by_feedback_are_not_taken_for_placeholders(rule):
    model = Model("lvq", dim=2, rule=rule, allow_missing=True)
    model.learn([[0, 0], [10, 10]], ids=["a", "b"])
    model.feedback(["a", "b"], ["low", "high"])
    model.learn([[5, 5]])
    assert model.weights.tolist() == [[0, 0], [10, 10]]


def test_a_variance_is_that_of_the_values_present():
    rng = np.random.default_rng(0)
    x = rng.normal([0, 1000, -5], [1, 10, 0.1], (5000, 3))
    x[:, 1:][rng.random((5000, 2)) < [0.8, 0.3]] = NAN
    model = Model("kohonen", dim=3, allow_missing=True)
    model.learn(x, observe=False)
    np.testing.assert_allclose(model.neurons().feature_weights, 1 / np.nanvar(x, axis=0), rtol=0.05)


@pytest.mark.parametrize("kind", ["kohonen", "som", "lvq"])
def test_classes_are_learned_from_rows_that_all_have_gaps(kind):
    blobs = Blobs(dim=16)
    x, labels = blobs.labelled(4000)
    np.put_along_axis(x, blobs.rng.integers(16, size=(4000, 5)), NAN, axis=1)
    model = Model(kind, dim=16, allow_missing=True)
    model.learn(x, labels)
    assert model.info().recent_accuracy > 0.98


def test_a_candidate_of_rows_with_gaps_has_a_whole_centre():
    model, blobs = watched(allow_missing=True)
    x = blobs.around(40, 20, spread=0.1)
    x[:, 0] = NAN
    model.classify(x)
    (candidate,) = model.candidates()
    assert candidate.centre == pytest.approx([model.weights[candidate.nearest_neuron, 0], *[40] * 7], abs=0.2)
