import numpy as np
import pytest

from tests.core.traffic import Blobs
from tests.core.watched import trained, watched
from voronoid import Model


def test_novelty_is_nan_and_nothing_is_flagged_until_calibrated():
    model, blobs = watched(rows=50)
    answers = model.classify(blobs.around(100, 5))
    assert not model.info().novelty_ready
    assert np.isnan(answers.novelty).all()
    assert not answers.novel.any()


def test_a_default_model_is_calibrated_within_two_thousand_rows():
    model = Model("kohonen", dim=8)
    model.learn(Blobs().rows(2000))
    assert model.info().novelty_ready


@pytest.mark.parametrize("flag_rate", [0.002, 0.01, 0.2])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_ordinary_traffic_is_flagged_at_the_flag_rate_while_the_model_learns(kind, metric, flag_rate):
    x, labels = Blobs().labelled(100_000)
    model = Model(kind, dim=8, metric=metric, flag_rate=flag_rate)
    novel = model.learn(x, labels if kind == "lvq" else None).novel
    assert novel[20_000:].mean() == pytest.approx(flag_rate, rel=0.35)


def test_novelty_is_the_share_of_ordinary_traffic_with_a_higher_activation():
    model, blobs = watched()
    answers = model.classify(blobs.rows(5000), observe=False)
    share = np.argsort(np.argsort(-answers.activation)) / len(answers)
    assert answers.novelty == pytest.approx(share, abs=0.04)
    assert answers.novelty[answers.novel].min() >= answers.novelty[~answers.novel].max()
    assert model.classify([blobs.centres[0], blobs.centres[0] + 100]).novelty.tolist() == [0, 1]


@pytest.mark.parametrize("verb", ["learn", "classify"])
@pytest.mark.parametrize("share", [1, 0.3, 0.03])
def test_a_lasting_flood_never_comes_to_look_normal(verb, share):
    model, blobs = watched()
    x, places = blobs.mixed_with(blobs.around(30, int(share * 60_000)), 60_000)
    assert getattr(model, verb)(x).novel[places].all()
    assert model.classify(blobs.rows(10_000)).novel.mean() < 0.02


@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_a_fault_that_comes_and_goes_among_labelled_rows_never_comes_to_look_normal(kind):
    model, blobs = trained(kind, rows=30_000)
    for _ in range(3):
        x, labels = blobs.named(15_000)
        x[::25], labels[::25] = blobs.around(30, 600), None
        assert model.learn(x, labels).novel[::25].all()
        model.learn(*blobs.named(10_000))


def test_a_slow_ramp_never_comes_to_look_normal():
    model, blobs = watched()
    x = blobs.around(0, 100_000) * np.linspace(1, 3, 100_000)[:, None] + blobs.centres[0]
    assert model.classify(x).novel[-5000:].mean() > 0.8


def test_flagged_rows_without_a_label_move_no_neuron():
    model, blobs = watched()
    before = model.weights
    model.learn(blobs.around(30, 1000))
    assert np.array_equal(model.weights, before)


@pytest.mark.parametrize(
    ("settings", "keywords"),
    [({"learn_novel": True}, {}), ({}, {"observe": False}), ({}, {"labels": ["a"] * 3000})],
    ids=["learn_novel", "not observed", "labelled"],
)
def test_new_inputs_that_are_learned_stop_being_flagged(settings, keywords):
    model, blobs = watched(**settings)
    model.learn(blobs.around(30, 3000), **keywords)
    assert model.classify(blobs.around(30, 1000)).novel.mean() < 0.05


def test_the_threshold_rises_to_fit_a_wider_class_that_is_taught():
    model, blobs = watched("lvq", rule="olvq1")
    novel = model.learn(blobs.around(30, 60_000, spread=3), ["wide"] * 60_000).novel
    assert novel[:100].mean() > 0.9
    assert novel[-10_000:].mean() < 0.02


def test_rebaseline_takes_the_next_rows_as_normal():
    model, blobs = watched()
    model.rebaseline()
    assert not model.info().novelty_ready
    assert model.classify(blobs.around(30, 20_000)).novel.mean() < 0.02
    assert model.info().novelty_ready


def test_traffic_that_sits_exactly_on_the_neurons_is_not_flagged():
    model = Model("kohonen", weights=np.eye(3))
    assert not model.learn(np.tile(np.eye(3), (2000, 1))).novel.any()
    assert model.classify([[1, 1, 0]]).novel[0]


def test_rows_that_had_no_winner_do_not_calibrate():
    model, blobs = Model("lvq", dim=8), Blobs()
    model.classify(blobs.rows(30_000))
    assert not model.info().novelty_ready
    assert not model.drift().ready
    model.learn(*blobs.labelled(10_000))
    assert model.classify(blobs.around(100, 1)).novel[0]


def test_a_map_does_not_drift_away_from_the_ordinary_inputs_that_it_serves_worst():
    shares = []
    for seed in range(6):
        x, classes = Blobs(classes=40, dim=12, seed=seed).labelled(150_000)
        novel = Model("som", dim=12).learn(x).novel[-40_000:]
        assert (np.bincount(classes[-40_000:], novel) / np.bincount(classes[-40_000:])).max() < 0.7
        shares.append(novel.mean())
    assert np.mean(shares) < 0.015  # single seeds range from 0.6% to 2.2%


@pytest.mark.parametrize(
    ("settings", "most"), [({}, 0.02), ({"start": "samples"}, 0.08), ({"neighbourhood": "bubble"}, 0.08)]
)
def test_a_large_map_flags_few_ordinary_rows_while_it_takes_up_its_order(settings, most):
    blobs, model = Blobs(), Model("som", grid=(32, 32), dim=8, **settings)
    shares = [model.learn(blobs.rows(3000)).novel.mean() for _ in range(5)]
    assert max(shares) < most
    assert model.candidates() == []
