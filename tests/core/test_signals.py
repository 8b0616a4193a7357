"""Each drift signal on the change that it is for, and what the report then names."""

import numpy as np
import pytest

from tests.core.traffic import Blobs
from tests.core.watched import watched
from voronoid import Model

FEATURES = [f"f{column}" for column in range(8)]


@pytest.fixture
def ready():
    return watched(baseline_size=8000, feature_names=FEATURES)


def alarms(model):
    drift = model.drift()
    assert (drift.drifting, drift.events) == (True, 1)
    return {signal for signal, score in drift.scores.items() if score > 1}


def test_steady_traffic_moves_nothing(ready):
    model, blobs = ready
    model.classify(blobs.rows(1500))
    drift = model.drift()
    assert set(drift.scores) == {"winners", "cell", "activation", "correlation", "features"}
    assert (drift.drifting, drift.since, drift.accuracy) == (False, None, None)
    assert drift.moved == drift.labels == drift.features == ()
    assert drift.distance_ratio == pytest.approx(1, abs=0.05)


def test_a_new_mix_raises_winners_and_names_the_neurons(ready):
    model, blobs = ready
    winners = model.classify(blobs.rows(1500, [0.25, 0.05, 0.45, 0.25])).winner
    assert {"winners"} <= alarms(model) <= {"winners", "cell"}
    moved = sorted(model.drift().moved, key=lambda shift: shift.neuron_id)
    assert [(shift.neuron_id, shift.label) for shift in moved] == [(1, "b"), (2, "c")]
    assert [shift.current_share for shift in moved] == pytest.approx(np.bincount(winners[-500:])[1:3] / 500)
    assert [shift.reference_share for shift in moved] == pytest.approx([0.25, 0.25], abs=0.02)


def test_the_neurons_of_one_label_are_summed_and_those_without_one_left_out():
    blobs = Blobs()
    model = Model("kohonen", weights=blobs.centres, weight_labels=["a", "a", "b", None], baseline_size=8000)
    model.classify(blobs.rows(10_000))
    model.classify(blobs.rows(500, [0.5, 0.5, 0, 0]))
    labels = model.drift().labels
    assert [(shift.label, shift.current_share) for shift in labels] == [("a", 1), ("b", 0)]
    assert [shift.reference_share for shift in labels] == pytest.approx([0.5, 0.25], abs=0.02)


def test_a_small_new_class_raises_cell():
    blobs = Blobs(classes=40)
    model = Model("kohonen", weights=blobs.centres, baseline_size=8000)
    model.classify(blobs.rows(10_000))
    model.classify(blobs.mixed_with(blobs.around(blobs.centres[2] + 1.5, 25), 500)[0])
    assert alarms(model) == {"cell"}
    assert model.drift().moved[0].neuron_id == 2


@pytest.mark.parametrize("spread", [0.9, 1.1])
def test_rows_that_lie_nearer_or_further_raise_activation(ready, spread):
    model, blobs = ready
    model.classify(blobs.around(blobs.centres[blobs.labelled(1500)[1]], 1500, spread))
    assert "activation" in alarms(model)
    assert model.events(kinds="drift_began").events[0].cause == "activation"
    drift = model.drift()
    assert drift.distance_ratio == pytest.approx(spread, abs=0.04)
    assert drift.moved == drift.features == ()


def test_a_broken_relation_raises_correlation_though_each_feature_keeps_its_values():
    blobs = Blobs(classes=1, dim=16)
    x = blobs.around(0, 10_500)
    x[:, 1] = x[:, 0] + 0.05 * x[:, 1]
    x[10_000:, 1] = blobs.rng.permutation(x[10_000:, 1])
    model = Model("kohonen", weights=np.zeros((1, 16)), baseline_size=8000)
    model.classify(x)
    assert alarms(model) == {"correlation"}


@pytest.mark.parametrize("shift", [0.4, -0.4, 3])
def test_a_shifted_feature_raises_features_and_is_named(ready, shift):
    """The small shifts are far less than the differences between the classes."""
    model, blobs = ready
    model.classify(blobs.rows(1500) + shift * np.eye(8)[5])
    assert "features" in alarms(model)
    (feature,) = model.drift().features
    assert feature.feature == "f5"
    assert feature.reference == pytest.approx(blobs.centres[:, 5].mean(), abs=0.2)
    assert feature.current - feature.reference == pytest.approx(shift, rel=0.3)


def test_features_are_ranked_by_their_own_spread_and_given_in_the_inputs_units():
    blobs, units = Blobs(classes=1, dim=4), np.array([1, 1000, 0.001, 1])
    model = Model("kohonen", dim=4, neurons=8, baseline_size=8000)
    model.learn(blobs.around(5, 10_001) * units)  # the first row has no winner, and is not counted
    x = blobs.around([5, 6, 3, 5], 500) * units
    model.classify(x)
    features = model.drift().features
    assert [shift.feature for shift in features] == [2, 1]
    assert [shift.current for shift in features] == pytest.approx(x.mean(axis=0)[[2, 1]], rel=1e-3)
    assert [shift.reference for shift in features] == pytest.approx([0.005, 5000], rel=0.01)


def test_a_stray_row_raises_no_signal(ready):
    model, blobs = ready
    x = blobs.rows(1500)
    x[1000] = 1e9
    model.classify(x)
    assert model.drift().events == 0


@pytest.mark.parametrize("route", ["learn", "feedback", "frozen"])
def test_falling_accuracy_is_a_signal_however_the_labels_arrive(route):
    model, blobs = watched(rows=0, baseline_size=8000)
    if route == "frozen":
        model.freeze()

    def send(rows, wrong):
        for _ in range(rows // 50):
            x, labels = blobs.named(50)
            labels[:wrong] = "other"
            if route == "feedback":
                model.classify(x, ids=range(50))
                model.feedback(range(50), labels)
            else:
                model.learn(x, labels)

    send(10_000, wrong=2)
    assert not model.drift().drifting
    send(1000, wrong=10)
    assert alarms(model) == {"accuracy"}
    accuracy = model.drift().accuracy
    assert (accuracy.reference, accuracy.current) == pytest.approx((0.96, 0.8), abs=0.01)


def test_rising_accuracy_is_no_alarm():
    model, blobs = watched(rows=0, baseline_size=8000)
    x, labels = blobs.named(12_000)
    labels[:10_000:5] = "other"
    model.learn(x, labels)
    assert (model.drift().events, model.drift().scores["accuracy"], model.drift().accuracy.current) == (0, 0, 1)
