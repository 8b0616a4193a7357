"""Each test runs a Kohonen layer with upkeep beside one without."""

import numpy as np
import pytest

from tests.core.traffic import Blobs
from voronoid import Model


def pair(weights, **settings):
    return [Model("kohonen", weights=weights, upkeep=upkeep, **settings) for upkeep in (True, False)]


def test_the_conscience_lets_a_close_runner_up_learn_but_the_answer_is_the_true_winner():
    kept, plain = pair([[-1], [1]], learning_rate=0.001)
    for model in (kept, plain):
        model.learn([[-1]] * 10)
        assert model.learn([[-0.01]]).winner[0] == 0
        assert model.neurons().hits.tolist() == [11, 0]
    assert (kept.weights.ravel() != [-1, 1]).tolist() == [False, True]
    assert (plain.weights.ravel() != [-1, 1]).tolist() == [True, False]


@pytest.mark.parametrize("settings", [{}, {"metric": "cosine"}, {"update_every": 10}], ids=str)
def test_losers_are_reseeded_under_new_ids_where_they_are_needed(settings):
    blobs = Blobs()
    mean = blobs.centres.mean(axis=0)
    kept, plain = pair([mean, *blobs.around(-100 * mean, 3)], **settings)
    for model in (kept, plain):
        model.learn(blobs.rows(5000), observe=False)
    assert plain.neuron_ids.tolist() == [0, 1, 2, 3]
    assert kept.neuron_ids.max() > 3
    assert len(set(kept.classify(blobs.centres).winner)) == 4
    x = blobs.rows(500)
    assert kept.evaluate(x).mean_error < plain.evaluate(x).mean_error / 2


def test_twins_merge_and_free_a_neuron_for_a_crowded_place():
    rng = np.random.default_rng(0)
    x = rng.normal(rng.choice([0, 100, 120], (5000, 1)))
    kept, plain = pair([[-0.5], [0.5], [110]])
    for model in (kept, plain):
        model.learn(x, observe=False)
    assert np.sort(kept.weights.ravel()) == pytest.approx([0, 100, 120], abs=0.5)
    assert np.sort(plain.weights.ravel()) == pytest.approx([-0.8, 0.8, 110], abs=2)


def test_twins_with_different_labels_stay_apart():
    rng = np.random.default_rng(0)
    x = rng.normal(rng.choice([0, 100, 120], (5000, 1)))
    model = Model("kohonen", weights=[[-0.5], [0.5], [110]], upkeep=True)
    model.learn(x, np.digitize(x.ravel(), [0, 50]), observe=False)
    assert model.neuron_ids.tolist() == [0, 1, 2]


def test_a_layer_that_fits_its_traffic_keeps_its_neurons():
    blobs = Blobs()
    model = Model("kohonen", weights=blobs.centres, upkeep=True)
    model.learn(blobs.rows(30_000, shares=[0.7, 0.2, 0.08, 0.02]))
    assert model.neuron_ids.tolist() == [0, 1, 2, 3]


def test_a_promoted_neuron_is_left_alone_however_long_it_is_idle():
    blobs = Blobs()
    model = Model("kohonen", weights=[*blobs.centres, np.full(8, -100)], upkeep=True)
    model.classify(blobs.rows(3000))
    model.classify(blobs.around(40, 20, spread=0.1))
    (candidate,) = model.candidates()
    neuron_id = model.promote(candidate.id).neuron_id
    model.learn(blobs.rows(20_000))
    assert 4 not in model.neuron_ids  # the other idle one
    assert np.array_equal(model.weights[model.neuron_ids == neuron_id], [candidate.centre])
