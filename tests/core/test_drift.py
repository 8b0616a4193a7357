import numpy as np
import pytest

from tests.core.traffic import Blobs
from tests.core.watched import watched
from voronoid import Model

SIZES = {"baseline_size": 4000, "drift_window": 200}
ONLY_THE_FIRST = [1, 0, 0, 0]


def test_a_model_that_is_not_ready_says_so():
    drift = watched(rows=100)[0].drift()
    assert drift.ready is drift.drifting is False
    assert (drift.events, drift.scores, drift.since, drift.moved) == (0, {}, None, ())


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_by_default_a_score_comes_within_50000_vectors_and_steady_traffic_raises_no_event(kind, metric):
    model, blobs = Model(kind, dim=8, metric=metric), Blobs()
    model.learn(*blobs.labelled(50_000))
    assert model.info().settings.baseline_size <= 25_000
    assert model.drift().ready
    assert 0 <= model.drift().scores["winners"] < 1
    model.learn(*blobs.labelled(100_000))
    assert model.drift().events == 0
    model.learn(*blobs.labelled(3000, shares=[0.55, 0.15, 0.15, 0.15]))
    assert model.drift().drifting


@pytest.mark.parametrize("verb", ["learn", "classify"])
def test_a_lasting_move_to_another_neuron_is_one_event_until_rebaseline(verb):
    model, blobs = watched(rows=0, **SIZES)
    send = getattr(model, verb)
    send(blobs.rows(6000, ONLY_THE_FIRST))
    for _ in range(20):
        send(blobs.rows(1000, [0, 1, 0, 0]))
        drift = model.drift()
        assert (drift.drifting, drift.events) == (True, 1)
    assert 1 < drift.scores["winners"] < np.inf
    assert 6000 < drift.since <= 6200

    model.rebaseline()
    drift = model.drift()
    assert (drift.ready, drift.drifting, drift.events, drift.since) == (False, False, 1, None)
    send(blobs.rows(10_000, [0, 1, 0, 0]))
    drift = model.drift()
    assert (drift.ready, drift.drifting, drift.events) == (True, False, 1)


def test_drift_ends_when_the_traffic_returns_and_a_second_move_is_a_second_event():
    model, blobs = watched(**SIZES)
    states = []
    for shares in (ONLY_THE_FIRST, None, ONLY_THE_FIRST):
        model.classify(blobs.rows(2000, shares))
        states.append((model.drift().drifting, model.drift().events, model.drift().since is None))
    assert states == [(True, 1, False), (False, 1, True), (True, 2, False)]


def test_the_report_names_what_moved_most():
    model, blobs = watched(**SIZES)
    model.classify(blobs.rows(1000, [0, 0, 1, 0]))
    first, *others = model.drift().moved
    assert (first.neuron_id, first.label, first.current_share) == (2, "c", 1)
    assert first.reference_share == pytest.approx(0.25, abs=0.03)
    assert {(shift.label, shift.current_share) for shift in others} == {("a", 0), ("b", 0), ("d", 0)}


def test_learning_does_not_hide_a_slow_shift():
    blobs = Blobs(classes=1)
    model = Model("kohonen", dim=8, neurons=16, learn_novel=True, **SIZES)
    model.learn(blobs.rows(6000))
    model.learn(blobs.rows(50_000) + np.linspace(0, 2, 50_000)[:, None])
    assert model.drift().drifting


def test_traffic_that_always_came_in_bursts_is_not_drift():
    model, blobs = watched(rows=0)
    classes = np.repeat(blobs.rng.integers(4, size=5000), 20)
    model.classify(blobs.around(blobs.centres[classes], len(classes)))
    assert (model.drift().ready, model.drift().events) == (True, 0)


def test_a_model_with_many_neurons_sees_drift():
    blobs = Blobs()
    model = Model("kohonen", weights=blobs.rows(1000), **SIZES)
    model.classify(blobs.rows(10_000))
    assert not model.drift().drifting
    model.classify(blobs.rows(400, ONLY_THE_FIRST))
    assert model.drift().drifting


def test_one_neuron_has_a_finite_score():
    model = Model("kohonen", weights=[[0]], **SIZES)
    model.classify(np.zeros((6000, 1)))
    assert model.drift().scores["winners"] == 0


def test_after_rebaseline_the_reference_is_exactly_the_next_rows():
    model, blobs = watched(**SIZES)
    model.rebaseline()
    model.classify(blobs.rows(SIZES["baseline_size"] - 1))
    model.learn(blobs.rows(100), observe=False)
    assert not model.drift().ready
    model.classify(blobs.rows(1))
    assert model.drift().ready


@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_rebaseline_on_an_empty_model_waits_for_neurons(kind):
    model, blobs = Model(kind, dim=8, **SIZES), Blobs()
    model.rebaseline()
    model.learn(*blobs.labelled(6000))
    model.classify(blobs.rows(400, ONLY_THE_FIRST))
    assert model.drift().drifting


def test_readings_carry_the_same_scores_as_the_report():
    model, blobs = watched(**SIZES)
    model.classify(blobs.rows(1000, ONLY_THE_FIRST))
    brief, full = model.readings().drift, model.drift()
    assert (brief.drifting, brief.events, brief.scores) == (True, full.events, full.scores)
