import numpy as np
import pytest

from tests.core.snapshots import reloaded
from tests.core.traffic import Blobs
from voronoid import Model


def chequerboard(rows, noise_features=0, seed=0):
    """Two classes that no single neuron or straight line can tell apart."""
    x = np.random.default_rng(seed).random((rows, 2 + noise_features))
    return x, (x[:, :2] * 3).astype(int).sum(axis=1) % 2


def test_it_grows_until_it_can_trace_the_border():
    model = Model("lvq", dim=2)
    model.learn(*chequerboard(5000))
    assert model.info().neurons > 9
    assert model.evaluate(*chequerboard(1000, seed=1)).accuracy > 0.93


def test_classes_that_lie_apart_need_few_neurons():
    model = Model("lvq", dim=8)
    model.learn(*Blobs().labelled(10_000))
    assert model.info().neurons < 40
    assert model.info().recent_accuracy == 1


def test_a_full_model_evicts_old_neurons_to_follow_a_change():
    x, labels = chequerboard(4000)
    model = Model("lvq", dim=2, max_neurons=60)
    model.learn(x, labels)
    before = set(model.neuron_ids)
    model.learn(x, 1 - labels)
    assert len(before) == model.info().neurons == 60
    assert len(before - set(model.neuron_ids)) > 10
    assert model.info().recent_accuracy > 0.8


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("max_neurons", [8, 1024])
def test_a_new_class_is_learned_from_a_few_rows_late_in_the_stream(metric, max_neurons):
    blobs = Blobs(classes=5)
    model = Model("lvq", dim=8, metric=metric, max_neurons=max_neurons)
    model.learn(*blobs.labelled(5000, shares=[0.25] * 4 + [0]))
    model.learn(blobs.around(blobs.centres[4], 3), [4] * 3)
    assert model.evaluate(*blobs.labelled(500)).accuracy > 0.98


def test_a_given_codebook_answers_with_the_winners_label_even_against_its_neighbours():
    labels = ["many"] * 10 + ["alone"] + ["many"] * 10
    model = Model("lvq", weights=np.arange(21)[:, None], weight_labels=labels)
    assert model.classify(np.arange(21)[:, None] + 0.49).label.tolist() == labels


def test_a_promoted_neuron_answers_with_its_label_and_outlasts_evictions():
    blobs = Blobs()
    model = Model("lvq", dim=8, max_neurons=20)
    model.learn(*blobs.labelled(3000))
    model.classify(blobs.around(40, 20, spread=0.1))
    neuron_id = model.promote(model.candidates()[0].id, label=0).neuron_id
    model.learn(blobs.rows(3000), blobs.rng.integers(4, size=3000))
    assert model.neuron_ids.max() > neuron_id + 100
    answers = model.classify(blobs.around(40, 20, spread=0.1))
    assert set(zip(answers.winner, answers.label, strict=True)) == {(neuron_id, 0)}


def test_a_neuron_without_a_label_has_no_vote():
    x, labels = chequerboard(2000)
    model = Model("lvq", weights=[[0, 0], [5, 5]], weight_labels=[0, None])
    answers = model.learn(x, labels, ids=range(2000))
    assert None not in answers.label.tolist()
    assert reloaded(model).neurons().labels[1] is None


def test_relevance_singles_out_the_features_that_matter():
    names = ["across", "down", *(f"noise {number}" for number in range(6))]
    x, labels = chequerboard(10_000, noise_features=6)
    model, plain = (Model("lvq", feature_names=names, learn_relevance=learns) for learns in (True, False))
    model.learn(x, labels)
    plain.learn(x, labels)
    relevances = reloaded(model).relevances()
    assert list(relevances) == names
    assert min(relevances["across"], relevances["down"]) > 5 * max(relevances[name] for name in names[2:])
    assert np.mean(list(relevances.values())) == pytest.approx(1, abs=0.02)
    assert set(plain.relevances().values()) == {1}
    assert model.info().recent_accuracy > plain.info().recent_accuracy + 0.1


def test_a_features_weight_is_its_relevance_over_its_variance():
    x, labels = chequerboard(5000, noise_features=1)
    x *= [1, 1000, 0.001]
    model = Model("lvq", dim=3)
    model.learn(x, labels)
    neurons = model.neurons()
    assert model.relevances() == dict(enumerate(neurons.relevances))
    np.testing.assert_allclose(neurons.feature_weights, neurons.relevances / x.var(axis=0), rtol=0.02)


@pytest.mark.parametrize("noise", [0.05, 0.2, 0.4])
def test_confidence_shows_the_share_of_labels_that_are_noise(noise):
    blobs = Blobs()
    x, classes = blobs.labelled(15_000)
    labels = np.where(blobs.rng.random(len(x)) < noise, (classes + blobs.rng.integers(1, 4, len(x))) % 4, classes)
    answers = Model("lvq", dim=8).learn(x, labels)
    assert np.mean(answers.label[5000:] == classes[5000:]) > 0.97
    assert answers.confidence[5000:].mean() == pytest.approx(1 - noise, abs=0.03)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_answers_at_each_level_of_confidence_are_right_that_often(metric):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=30_000)
    answers = Model("lvq", dim=4, metric=metric).learn(rng.normal(np.eye(2, 4)[labels] * 1.5), labels)
    right, confidence = (answers.label == labels)[5000:], answers.confidence[5000:]
    assert np.ptp(np.quantile(confidence, [0.1, 0.9])) > 0.25
    for fifth in np.array_split(np.argsort(confidence), 5):
        assert confidence[fifth].mean() == pytest.approx(right[fifth].mean(), abs=0.03)


def test_coin_flips_stay_at_chance_and_the_confidence_says_so():
    rng = np.random.default_rng(0)
    model = Model("lvq", dim=4)
    answers = model.learn(rng.normal(size=(20_000, 4)), rng.integers(2, size=20_000))
    assert model.info().accuracy == pytest.approx(0.5, abs=0.015)
    assert answers.confidence[5000:].mean() == pytest.approx(0.5, abs=0.02)


def test_more_labels_than_neurons_are_survived():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(300), 10)
    model = Model("lvq", dim=3, max_neurons=10)
    model.learn(rng.normal(0, 50, (300, 3))[labels] + rng.normal(size=(3000, 3)), labels)
    assert reloaded(model).info().accuracy > 0.8


def test_relevances_of_many_like_features_stay_level():
    rng = np.random.default_rng(0)
    centres, model = rng.normal(size=(50, 1200)), Model("lvq", dim=1200, neurons=128, max_neurons=128)
    for _ in range(6):
        cluster = rng.integers(50, size=1200)
        model.learn(rng.normal(centres[cluster], 0.75), cluster % 10)
        assert np.median(model.neurons().relevances) > 0.3
