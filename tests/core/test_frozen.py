"""`freeze` and `unfreeze`."""

import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.snapshots import answer_bits, bits, reloaded
from tests.core.watched import FAR, KINDS, trained
from voronoid import Status

pytestmark = pytest.mark.parametrize("kind", KINDS)


def codebook(model):
    neurons = model.neurons()
    return [bits(part) for part in (neurons.ids, neurons.weights, neurons.labels, neurons.feature_weights)]


def test_a_frozen_model_learns_nothing_until_it_is_unfrozen(kind):
    model, blobs = trained(kind)
    model.freeze()
    model = reloaded(model)
    before, learned, x = codebook(model), model.info().learned, blobs.rows(500) * 2
    for observe in (True, False):
        model.learn(x, ["new"] * 500, observe=observe)
    assert (model.info().frozen, model.info().learned) == (True, learned)
    assert codebook(model) == before

    model.unfreeze()
    model.learn(x, ["new"] * 500)
    assert (model.info().frozen, model.info().learned) == (False, learned + 500)
    assert "new" in model.neurons().labels


def test_a_frozen_model_answers_monitors_and_keeps_score(kind):
    model, blobs = trained(kind)
    twin, before = reloaded(model), model.info()
    model.freeze()
    x, labels = blobs.named(300)
    x[:30], labels[:30] = blobs.around(FAR, 30, spread=0.3), "new"
    answers = model.learn(x, labels)
    assert answer_bits(answers) == answer_bits(twin.classify(x))
    info = model.info()
    assert (info.observed, info.judged, info.candidates) == (before.observed + 300, before.judged + 300, 1)
    assert info.correct - before.correct == np.sum(answers.label == labels) <= 270


def test_feedback_to_a_frozen_model_can_be_sent_again_later(kind):
    model, blobs = trained(kind)
    model.learn(blobs.centres[:2], ["a", None], ids=["taught", "waiting"])
    model.freeze()
    before = codebook(model)
    statuses = model.feedback(["taught", "taught", "waiting", "other"], ["a", "c", "b", "a"])
    assert statuses == [Status.REPEATED, Status.FROZEN, Status.FROZEN, Status.UNKNOWN]
    assert codebook(model) == before
    model.unfreeze()
    assert model.feedback(["taught", "waiting"], ["c", "b"]) == [Status.CORRECTED, Status.LEARNED]


def test_late_labels_are_scored_while_frozen_and_each_answer_only_once(kind):
    model, blobs = trained(kind)
    model.freeze()
    before, (x, labels) = model.info(), blobs.named(30)
    labels[:5] = "other"
    answers = model.learn(x, [*labels[:10], *[None] * 20], ids=range(30))
    for _ in range(2):
        model.feedback(range(30), labels)
    expected = (before.judged + 30, before.correct + np.sum(answers.label == labels))
    assert (model.info().judged, model.info().correct, model.info().learned) == (*expected, before.learned)
    model.unfreeze()
    assert set(model.feedback(range(30), labels)) == {Status.LEARNED}
    assert (model.info().judged, model.info().correct) == expected


def test_a_frozen_model_refuses_to_fit(kind):
    model, blobs = trained(kind)
    model.freeze()
    with refused(model, "frozen; unfreeze it"):
        model.fit(blobs.rows(10), ["never seen"] * 10)


def test_freezing_stops_automatic_growth_but_not_the_user(kind):
    model, blobs = trained(kind, growth="auto")
    model.freeze()
    before = codebook(model)
    model.learn(blobs.around(FAR, 30, spread=0.3))
    assert codebook(model) == before
    (candidate,) = model.candidates()
    assert model.promote(candidate.id).neuron_id == model.classify(FAR).winner[0]
