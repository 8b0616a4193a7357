"""Candidates that become neurons: in a full model, and by themselves."""

import numpy as np
import pytest

from tests.core.traffic import NAMES
from tests.core.watched import FAR, KINDS, trained, watched
from voronoid import Model


def send_groups(model, blobs, count):
    for centre in blobs.around(0, count, spread=100):
        model.learn(blobs.around(centre, 30, spread=0.3))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_promotion_in_a_full_model_names_the_neuron_that_gave_way(kind, metric):
    model, blobs = trained(kind, metric=metric, max_neurons=16)
    before = set(model.neuron_ids)
    model.classify(blobs.around(FAR, 30, spread=0.3))
    (candidate,) = model.candidates()
    promotion = model.promote(candidate.id, "new")
    assert len(before) == model.info().neurons == 16
    assert (before - set(model.neuron_ids), set(model.neuron_ids) - before) == (
        {promotion.replaced_id},
        {promotion.neuron_id},
    )
    answers = model.classify(blobs.around(FAR, 20, spread=0.3))
    assert set(zip(answers.winner, answers.label, answers.novel, strict=True)) == {(promotion.neuron_id, "new", False)}
    assert model.evaluate(*blobs.named(200)).accuracy > 0.95


@pytest.mark.parametrize("kind", KINDS)
def test_a_labels_last_neuron_stays_however_idle_it_is(kind):
    size = {"grid": (2, 2)} if kind == "som" else {"max_neurons": 4}
    model = Model(kind, weights=[[0], [10], [20], [30]], weight_labels=["rare", "a", "a", "a"], **size)
    model.classify([[10], [20], [30]])
    assert model.add_neuron([1]).replaced_id == 1


def test_in_a_map_the_nearest_of_the_idle_units_gives_way():
    model = Model("som", weights=np.arange(12)[:, None], grid=(1, 12))
    model.classify(np.delete(np.arange(12), [1, 4, 8])[:, None])
    assert model.add_neuron([100]).replaced_id == 8


@pytest.mark.parametrize("kind", KINDS)
def test_automatic_growth_promotes_a_group_within_the_batch(kind):
    model, blobs = trained(kind, growth="auto")
    known = model.neuron_ids
    answers = model.learn(blobs.around(FAR, 30, spread=0.3))
    assert answers.novel.tolist() == np.isin(answers.winner, known).tolist() == [True] * 10 + [False] * 20
    assert model.candidates() == []


@pytest.mark.parametrize("kind", KINDS)
def test_by_default_a_candidate_waits_for_review(kind):
    model, blobs = trained(kind)
    assert model.learn(blobs.around(FAR, 300, spread=0.3)).novel.all()
    assert len(model.candidates()) == 1


def test_a_group_found_while_classifying_is_promoted_by_the_next_row_that_is_learned():
    model, blobs = watched(growth="auto")
    model.classify(blobs.around(FAR, 30, spread=0.3))
    model.learn(blobs.rows(0))
    assert (model.info().candidates, model.info().neurons) == (1, 4)
    assert model.learn(FAR).winner[0] == 4


def test_automatic_growth_gives_the_label_that_most_of_the_group_had():
    model, blobs = watched(growth="auto")
    model.freeze()
    model.learn(blobs.around(FAR, 12, spread=0.3), ["odd", None, "new", "new"] * 3)
    model.unfreeze()
    assert model.learn(FAR).label[0] == "new"


def test_automatic_growth_passes_over_a_dismissed_group():
    model, blobs = watched(growth="auto")
    model.classify(blobs.around(FAR, 30, spread=0.3))
    model.dismiss(model.candidates()[0].id)
    assert model.learn(blobs.around(FAR, 300, spread=0.3)).novel.all()


@pytest.mark.parametrize("kind", KINDS)
def test_automatic_growth_stays_within_max_neurons_and_spares_labels_and_its_own_neurons(kind):
    model, blobs = trained(kind, growth="auto", max_neurons=16)
    send_groups(model, blobs, 30)
    added = [event.neuron_id for event in model.events(kinds="neuron_added").events if event.cause == "promotion"]
    assert (model.info().neurons, len(added)) == (16, 12)
    assert set(added) < set(model.neuron_ids)
    assert set(NAMES) < set(model.neurons().labels)
    assert len(model.candidates()) > 10


def test_a_candidate_that_had_no_room_is_promoted_once_there_is_some():
    model, blobs = watched(growth="auto", max_neurons=4)
    model.learn(blobs.around(FAR, 30, spread=0.3))
    assert model.neuron_ids.tolist() == [0, 1, 2, 3]
    model.remove_neuron(0)
    assert model.learn(FAR).winner[0] == 4
