import numpy as np
import pytest

from tests.core.snapshots import differences, reloaded, snapshot
from tests.core.traffic import Blobs
from tests.core.watched import FAR, KINDS, trained, watched
from voronoid import Drift, Model

SIZES = {"baseline_size": 4000, "drift_window": 200}
ONLY_THE_FIRST = [1, 0, 0, 0]


def share_drifting(model, x, labels=None):
    """Of the moments after each 1,000 rows. They are learned if they have labels."""
    states = []
    for start in range(0, len(x), 1000):
        rows = slice(start, start + 1000)
        model.classify(x[rows]) if labels is None else model.learn(x[rows], labels[rows])
        states.append(model.drift().drifting)
    assert model.drift().ready
    return np.mean(states)


def test_a_model_that_is_not_ready_gives_no_figure_that_could_pass_for_fine():
    model, blobs = watched(rows=0, **SIZES)
    blank = Drift(False, False, 0, {}, None, None, None, None, None, (), (), ())
    for rows in (5000, 4000):  # the model settles only the first time
        for part in (0, 500, 1500, rows - 2001, 1):
            assert model.drift() == model.readings().drift == blank
            model.classify(blobs.rows(part))
        assert model.drift().ready
        assert min(model.drift().scores.values()) > 0
        model.rebaseline()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_by_default_a_score_comes_within_50000_vectors_and_steady_traffic_is_seldom_drifting(kind, metric):
    model, blobs = Model(kind, dim=8, metric=metric), Blobs()
    model.learn(*blobs.labelled(50_000))
    assert model.info().settings.baseline_size <= 25_000
    assert model.drift().ready
    assert 0 <= model.drift().scores["winners"] < 1
    assert share_drifting(model, *blobs.labelled(100_000)) <= 0.02
    assert model.drift().events <= 2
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
        model.classify(blobs.rows(3000, shares))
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
    assert share_drifting(model, blobs.around(blobs.centres[classes], len(classes))) <= 0.02
    assert model.drift().events <= 2
    model.classify(blobs.rows(1500, ONLY_THE_FIRST))
    assert model.drift().drifting


@pytest.mark.parametrize(("cycles", "quiet"), [(0.25, False), (1, True), (7, True), (10, True)])
def test_a_reference_of_whole_cycles_takes_the_cycle_as_ordinary(cycles, quiet):
    """Of a long reference only some stretches are kept. With ten cycles, even spacing would miss every peak."""
    cycle = 30_000
    model, blobs = watched(rows=0, baseline_size=int(cycles * cycle))
    model.rebaseline()

    def traffic(start, rows):
        share = 0.5 + 0.4 * np.sin(2 * np.pi * (start + np.arange(rows)) / cycle)
        return blobs.around(blobs.centres[(blobs.rng.random(rows) < share).astype(int)], rows)

    model.classify(traffic(-1000, int(cycles * cycle)))
    share = share_drifting(model, traffic(cycles * cycle - 1000, 2 * cycle))
    assert share < 0.05 if quiet else share > 0.3


def test_a_lull_in_a_lasting_change_does_not_split_it_into_two_events():
    model, blobs = watched(**SIZES)
    model.classify(blobs.rows(3000, ONLY_THE_FIRST))
    model.classify(blobs.rows(1000))
    assert max(model.drift().scores.values()) < 1
    model.classify(blobs.rows(1000, ONLY_THE_FIRST))
    assert (model.drift().drifting, model.drift().events) == (True, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_learning_and_edits_change_no_score_of_the_inputs(kind):
    """The twin gets the same rows and learns none. Accuracy is left out, since it does depend on the neurons."""
    model, blobs = trained(kind, growth="auto", **SIZES)
    model.learn(*blobs.named(100))
    twin = reloaded(model)
    for neuron_id in model.neuron_ids[: 0 if kind == "som" else 3]:
        model.remove_neuron(neuron_id)
    model.add_neuron(blobs.centres[0], "a")
    x, labels = blobs.named(6000)
    x[1::200], labels[1::200] = blobs.around(FAR, 30, spread=0.3), None
    model.learn(x, labels)
    twin.classify(x)
    assert {"promotion", "user"} <= {event.cause for event in model.events(limit=1000).events}
    assert model.drift().scores | {"accuracy": 0} == twin.drift().scores | {"accuracy": 0}
    assert model.drift().events == 0


@pytest.mark.parametrize("edit", ["add", "remove", "upkeep"])
def test_a_change_to_a_model_that_only_classified_raises_no_alarm(edit):
    """Until then, its own distances were part of the test."""
    blobs = Blobs()
    model = Model("kohonen", weights=[*blobs.centres, FAR], upkeep=True, **SIZES)
    model.classify(blobs.rows(6000))
    if edit == "add":
        model.add_neuron(blobs.centres[0] + 0.5)
    if edit == "remove":
        model.remove_neuron(0)
    (model.learn if edit == "upkeep" else model.classify)(blobs.rows(5000))
    assert model.neuron_ids.tolist() != [0, 1, 2, 3, 4]
    assert (model.drift().ready, model.drift().events) == (True, 0)


def test_cuts_and_loads_change_no_bit_with_a_long_reference_and_a_model_that_only_classifies():
    """The conformance story has neither."""
    whole, blobs = watched(rows=0, baseline_size=6000, drift_window=25)
    model, x = reloaded(whole), np.r_[blobs.rows(8000), blobs.rows(300) * 1.2]
    whole.classify(x)
    for part in np.split(x, np.sort(blobs.rng.integers(len(x), size=25))):
        model.classify(part)
        model = reloaded(model)
    assert whole.drift().drifting
    assert differences(snapshot(model), snapshot(whole)) == []


def test_a_model_with_many_neurons_sees_drift():
    blobs = Blobs()
    model = Model("kohonen", weights=blobs.rows(1000), **SIZES)
    model.classify(blobs.rows(10_000))
    assert not model.drift().drifting
    model.classify(blobs.rows(400, ONLY_THE_FIRST))
    assert model.drift().drifting


def test_one_neuron_and_constant_traffic_give_finite_scores():
    model = Model("kohonen", weights=[[0]], **SIZES)
    model.classify(np.zeros((6000, 1)))
    assert all(0 <= score < 0.1 for score in model.drift().scores.values())
    model.classify(np.ones((200, 1)))
    assert model.drift().drifting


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
