"""Neurons that a user adds, relabels or removes."""

import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.search_oracle import assert_exact
from tests.core.snapshots import reloaded
from tests.core.traffic import NAMES, Blobs
from tests.core.watched import FAR, KINDS, trained, watched
from voronoid import Model, Promotion
from voronoid.settings import RULES

LAYERS = [(kind, rule) for kind, rules in RULES.items() for rule in rules]


def label_of(model, neuron_id):
    neurons = model.neurons()
    return neurons.labels[neurons.ids == neuron_id].item()


@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_a_neuron_added_after_a_removal_and_a_load_has_a_new_id_and_no_hits(kind):
    model = Model(kind, weights=[[0], [10], [20]], weight_labels=["a", "b", "c"])
    model.classify([[1], [11], [19], [21]])
    model.remove_neuron(2)
    model = reloaded(model)
    assert (model.neuron_ids.tolist(), model.info().neurons) == ([0, 1], 2)
    assert model.add_neuron([30], "d") == Promotion(3, None)
    neurons = model.neurons()
    assert (neurons.ids.tolist(), neurons.hits.tolist()) == ([0, 1, 3], [1, 1, 0])
    assert model.readings().wins.tolist() == [1, 1, 2]  # these belong to the slot


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_added_neuron_answers_at_once_and_outlasts_other_traffic(kind, metric):
    model, blobs = trained(kind, metric=metric)
    before = set(model.neuron_ids)
    added = model.add_neuron(FAR, "new")
    assert set(model.neuron_ids) == before - {added.replaced_id} | {added.neuron_id}
    assert (added.replaced_id is None) == (kind != "som")
    assert model.classify(FAR).activation[0] == pytest.approx(1)
    for _ in range(2):
        answers = model.classify(FAR)
        assert (answers.winner[0], answers.label[0]) == (added.neuron_id, "new")
        model.learn(*blobs.named(10_000))


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_model_takes_a_neuron(kind):
    model = Model(kind, dim=2)
    assert model.add_neuron([1, 2], 7) == Promotion(0, None)
    assert reloaded(model).classify([1, 3]).label.tolist() == [7]


def test_a_maps_pca_start_leaves_an_added_neuron_as_it_is():
    model = Model("som", dim=2, grid=(2, 2))
    model.add_neuron([50, 50], "new")
    model.learn([[0, 1], [2, 0], [3, 3]])
    assert (model.weights[0].tolist(), label_of(model, 0)) == ([50, 50], "new")
    assert [0, 1] not in model.weights.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_relabelled_neuron_answers_with_its_new_label(kind):
    model, _ = trained(kind)
    neuron_id, weights = model.neuron_ids[3], model.weights
    for label in ("renamed", None, "a"):
        model.relabel_neuron(neuron_id, label)
        assert reloaded(model).classify(weights[3]).label.tolist() == [label]
        assert label_of(model, neuron_id) == label
    assert np.array_equal(model.weights, weights)


@pytest.mark.parametrize(("kind", "rule"), LAYERS)
def test_after_removals_the_winners_are_exact_and_learning_goes_on(kind, rule):
    model, blobs = trained(kind, rule=rule)
    removed = model.neuron_ids[::2]
    kept = model.weights[1::2]
    for neuron_id in removed:
        model.remove_neuron(neuron_id)
    assert np.array_equal(model.weights, kept)
    x = blobs.rows(200)
    assert_exact(model.classify(x), x, model.neurons(), model.info().settings.cosine)
    answers = model.learn(*blobs.named(3000))
    assert not np.isin(removed, [answers.winner, answers.runner_up]).any()
    assert model.info().neurons == len(model.neuron_ids)
    assert model.evaluate(*blobs.named(200)).accuracy > 0.95


def test_a_removed_neurons_deferred_correction_does_not_reach_the_next_in_its_slot():
    model = Model("kohonen", weights=[[0], [10]], learning_rate=0.5, update_every=2)
    model.learn([[14]])
    model.remove_neuron(1)
    model.add_neuron([100])
    model.learn([[2]])
    assert model.weights.tolist() == [[1], [100]]


def test_an_lvq_label_that_has_lost_its_last_neuron_gets_another():
    model, blobs = watched("lvq", rows=0, rule="lvq1")
    model.remove_neuron(1)
    model.learn(blobs.centres[1], ["b"])
    assert label_of(model, 4) == "b"


def test_a_model_with_an_empty_slot_can_be_fitted():
    model, blobs = Model("kohonen", dim=8, neurons=12), Blobs()
    model.learn(blobs.rows(100))
    model.remove_neuron(model.neuron_ids[0])
    model.fit(blobs.rows(500))
    assert (model.info().neurons, model.neurons().hits.sum()) == (11, 500)


@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_the_last_neuron_cannot_be_removed(kind):
    model, _ = watched(kind, rows=100)
    for neuron_id in (0, 3, 1):
        model.remove_neuron(neuron_id)
    with refused(model, "neuron 2 is the model's last"):
        model.remove_neuron(2)


def test_no_unit_of_a_map_can_be_removed():
    model, _ = watched("som", rows=100, grid=(2, 2))
    with refused(model, "grid is fixed"):
        model.remove_neuron(0)


@pytest.mark.parametrize("unknown", [1, 4, -1, 2**70, None, "0", 0.0, False, [0]])
def test_an_unknown_or_removed_neuron_is_refused(unknown):
    model, _ = watched(rows=100)
    model.remove_neuron(1)
    with refused(model, "no neuron has id"):
        model.remove_neuron(unknown)
    with refused(model, "no neuron has id"):
        model.relabel_neuron(unknown, "never seen")


@pytest.mark.parametrize("label", [7, 1.5, NAMES, "x" * 1000])
def test_a_bad_label_is_refused(label):
    model, _ = watched(rows=100)
    with refused(model, "^label"):
        model.add_neuron(FAR, label)
    with refused(model, "^label"):
        model.relabel_neuron(0, label)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, 2], "width 2"),
        ([FAR, FAR], "one vector, not 2"),
        ([], "one vector, not 0"),
        ([np.nan, *FAR[1:]], "NaN"),
        (FAR * 1e38, "infinity"),
        (FAR * 0, "zero vector"),
    ],
)
def test_bad_weights_are_refused(weights, cause):
    model, _ = watched(rows=100, metric="cosine", allow_missing=True)
    with refused(model, f"^weights.*{cause}"):
        model.add_neuron(weights, "never seen")
