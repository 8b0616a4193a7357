"""How neurons come to be."""

import numpy as np
import pytest

from tests.core.traffic import Blobs
from voronoid import Model
from voronoid.settings import RULES


@pytest.mark.parametrize("kind", ["kohonen", "som", "lvq"])
def test_a_model_without_neurons_still_answers(kind):
    model = Model(kind, dim=2)
    answers = model.classify([[1, 2]])
    assert (answers.winner[0], answers.runner_up[0], answers.label[0], answers.novel[0]) == (-1, -1, None, False)
    assert np.isnan([answers.activation, answers.novelty, answers.confidence]).all()
    assert model.weights.shape == (0, 2)


def test_kohonen_neurons_start_on_the_first_distinct_rows():
    model = Model("kohonen", dim=1, neurons=3)
    model.learn([[5], [5], [7], [5], [9]])
    assert model.weights.tolist() == [[5], [7], [9]]
    model.learn([[100]])
    assert model.info().neurons == 3


def test_rows_of_one_direction_start_one_cosine_neuron():
    model = Model("kohonen", dim=3, neurons=5, metric="cosine")
    model.learn(np.outer([1, 2, 3, 7, 1000], [1, 2, 3]))
    assert model.info().neurons == 1


def test_a_random_start_is_unit_vectors_that_the_seed_decides():
    first, again, other = (Model("kohonen", dim=5, neurons=200, start="random", seed=n).weights for n in (1, 1, 2))
    assert np.linalg.norm(first, axis=1) == pytest.approx(np.ones(200))
    assert first.mean(axis=0) == pytest.approx(np.zeros(5), abs=0.1)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_map_from_samples_takes_the_first_rows_even_if_they_repeat():
    model = Model("som", dim=1, grid=(2, 2), start="samples")
    model.learn([[5], [5], [7], [9]])
    assert model.weights.ravel().tolist() == [5, 5, 7, 9]


@pytest.mark.parametrize("grid", [(2, 6), (6, 2), (4, 4)], ids=str)
def test_a_pca_start_lies_in_the_plane_of_the_data_with_its_long_side_on_the_main_axis(grid):
    main, minor, normal = np.array([[1, 2, 2], [2, 1, -2], [2, -2, 1]])
    corners = [100 + t * main + u * minor for t in (-5, 5) for u in (-1, 1)]
    model = Model("som", dim=3, grid=grid, start="pca", scale="none")
    model.learn(corners * (grid[0] * grid[1] // 4))
    offsets = model.weights - 100
    assert abs(offsets @ normal).max() < 1e-3
    assert abs(offsets.mean(axis=0)).max() < 1e-3
    assert [np.std(offsets @ axis / 9) for axis in (main, minor)] == pytest.approx([5, 1], abs=1e-3)
    along_main = (offsets @ main).reshape(grid)
    assert np.all(np.diff(along_main, axis=int(grid[1] >= grid[0])) > 0)


@pytest.mark.parametrize("rule", RULES["lvq"])
def test_a_given_lvq_neuron_without_a_label_answers_none_until_it_wins_a_labelled_row(rule):
    model = Model("lvq", rule=rule, weights=[[0], [10], [20]], weight_labels=["a", None, "b"])
    model.learn([[0], [20]] * 30, ["a", "b"] * 30)
    answers = model.classify([[1], [10], [19]])
    assert answers.label.tolist() == ["a", None, "b"]
    assert np.isnan(answers.confidence).tolist() == [False, True, False]
    model.learn([[10]], ["c"])
    assert model.neurons().labels.tolist() == ["a", "c", "b"]


def test_a_given_codebook_is_copied_in_and_out():
    weights = np.float32([[1, 2], [3, 4]])
    model = Model("lvq", weights=weights, weight_labels=["a", "b"])
    weights[:] = model.weights[:] = model.neuron_ids[:] = model.neurons().feature_weights[:] = 0
    neurons = model.neurons()
    assert neurons.weights.tolist() == [[1, 2], [3, 4]]
    assert neurons.ids.tolist() == [0, 1]
    assert neurons.labels.tolist() == ["a", "b"]
    assert neurons.feature_weights.tolist() == [1, 1]


def test_lvq_neurons_learn_nothing_from_rows_without_a_label():
    model = Model("lvq", dim=8)
    model.learn(Blobs().rows(100))
    assert (model.info().neurons, model.info().learned) == (0, 100)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("rule", RULES["lvq"])
def test_classes_that_arrive_one_after_another_are_all_learned(rule, metric):
    blobs = Blobs()
    x, labels = blobs.labelled(2000)
    order = np.argsort(labels)
    model = Model("lvq", dim=8, rule=rule, metric=metric)
    model.learn(x[order], labels[order])
    x, labels = blobs.labelled(500)
    assert np.mean(model.classify(x).label == labels) > 0.98


def test_neurons_sets_how_many_an_lvq_model_starts_with():
    model = Model("lvq", dim=8, rule="olvq1", neurons=20)
    model.learn(*Blobs().labelled(1000))
    assert model.info().neurons == 20


def test_a_new_label_gets_a_neuron_in_a_full_model_and_no_label_loses_its_last():
    model = Model("lvq", rule="lvq1", weights=[[0], [10], [11]], weight_labels=["idle", "b", "b"], max_neurons=3)
    model.learn([[10], [11], [50]], ["b", "b", "new"])
    assert model.classify([[0], [10], [50]]).label.tolist() == ["idle", "b", "new"]
    assert sorted(model.neuron_ids) == [0, 2, 3]
