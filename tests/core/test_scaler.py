import numpy as np
import pytest

from tests.core.snapshots import answer_bits
from tests.core.traffic import Blobs
from tests.core.watched import watched
from voronoid import Model


def feature_weights(model):
    return model.neurons().feature_weights


def test_each_feature_is_weighted_by_one_over_its_variance():
    x = np.random.default_rng(0).normal([0, 1e6, -5, 0], [1e-20, 10, 1, 1e20], (5000, 4))
    model = Model("kohonen", dim=4)
    model.learn(x, observe=False)
    np.testing.assert_allclose(feature_weights(model), 1 / x.var(axis=0), rtol=0.05)


@pytest.mark.parametrize("settings", [{"scale": "none"}, {"metric": "cosine"}], ids=str)
def test_without_scaling_every_feature_has_weight_one(settings):
    model = Model("kohonen", dim=8, **settings)
    model.learn(Blobs().rows(500))
    assert feature_weights(model).tolist() == [1] * 8


def test_a_change_of_units_changes_no_answer_and_weights_stay_in_the_inputs_units():
    x, labels = Blobs(dim=4).labelled(3000)
    units = np.float32([2**-40, 1, 2**10, 2**50])  # powers of two, so that nothing rounds differently
    plain, scaled = (Model("lvq", dim=4, rule="olvq1") for _ in range(2))
    # The first rows are searched before any variance is known.
    plain.learn(x[:2], labels[:2])
    scaled.learn(x[:2] * units, labels[:2])
    assert answer_bits(plain.learn(x[2:], labels[2:])) == answer_bits(scaled.learn(x[2:] * units, labels[2:]))
    assert np.array_equal(scaled.weights, plain.weights * units)


@pytest.mark.parametrize("magnitude", [1, 1e30, 1e-30])
def test_a_constant_feature_brings_no_nan_or_overflow(magnitude):
    model = Model("kohonen", dim=2, neurons=2, scale="standard")
    answers = model.learn(np.tile([[1, 5], [2, 5], [3, 5]], (20, 1)) * magnitude)
    assert np.isfinite(answers.activation[1:]).all()
    assert model.weights[:, 1].tolist() == [np.float32(5 * magnitude)] * 2
    assert np.isfinite(model.weights).all()
    assert feature_weights(model)[1] == 1


@pytest.mark.parametrize("row", [0, 5, 20, 1000])
def test_one_wild_value_does_not_mute_its_feature(row):
    x = np.random.default_rng(0).normal(size=(5000, 2))
    x[row, 0] = 1e30
    model = Model("kohonen", dim=2)
    model.learn(x, observe=False)
    assert feature_weights(model) == pytest.approx([1, 1], rel=0.15)


def test_a_feature_that_starts_to_vary_late_is_scaled_too():
    x = np.random.default_rng(0).normal(0, 100, (6000, 2))
    x[:1000, 1] = 0
    model = Model("kohonen", dim=2)
    model.learn(x, observe=False)
    np.testing.assert_allclose(feature_weights(model), 1 / x.var(axis=0), rtol=0.15)


def test_flagged_rows_without_a_label_do_not_reach_the_scaler():
    model, blobs = watched(scale="standard", rows=0)
    model.learn(blobs.rows(5000))
    before = feature_weights(model)
    assert model.learn(blobs.around(100, 10_000)).novel.all()
    assert np.array_equal(feature_weights(model), before)
