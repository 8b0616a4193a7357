import numpy as np
import pytest
from sklearn.datasets import load_digits

from tests.core.refusals import refused
from tests.core.snapshots import reloaded
from tests.core.traffic import NAMES, Blobs
from tests.core.watched import FAR, KINDS, watched
from voronoid import Model


def with_candidate(kind="kohonen", **settings):
    model, blobs = watched(kind, **settings)
    model.classify(blobs.around(FAR, 30, spread=0.3))
    (candidate,) = model.candidates()
    return model, blobs, candidate


@pytest.mark.parametrize("verb", ["learn", "classify"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_tight_group_becomes_a_candidate_and_a_stray_does_not(metric, verb):
    model, blobs = watched(metric=metric)
    group = blobs.around(FAR, 12, spread=0.1)
    x, places = blobs.mixed_with([*group[:6], -FAR, *group[6:]], 3000)
    answers = getattr(model, verb)(x, ids=range(3000))
    assert answers.novel[places].all()

    (candidate,) = model.candidates()
    assert model.info().candidates == 1
    assert candidate.support == 12
    assert candidate.centre == pytest.approx(FAR / np.linalg.norm(FAR) if metric == "cosine" else FAR, rel=0.01)
    assert candidate.example_ids == [str(place) for place in np.delete(places, 6)]
    assert (candidate.first_seen, candidate.last_seen) == (10_001, 13_000)
    nearest = model.classify(candidate.centre, observe=False)
    assert (candidate.nearest_neuron, candidate.nearest_label) == (nearest.winner[0], nearest.label[0])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_one_far_input_sent_fifty_times_is_flagged_each_time_but_is_no_candidate(metric):
    model, blobs = watched(metric=metric)
    x, places = blobs.mixed_with([FAR] * 50, 1000)
    assert model.learn(x).novel[places].all()
    assert model.candidates() == []


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dim", [8, 64])
def test_the_flags_of_ordinary_traffic_make_no_candidate(dim, metric):
    model = Model("kohonen", dim=dim, metric=metric)
    model.learn(Blobs(dim=dim).rows(100_000))
    assert model.info().flagged > 500
    assert model.candidates() == []


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_with_few_features_ordinary_flags_make_no_candidate_and_a_group_still_does(kind, dim):
    model, blobs = Model(kind, dim=dim), Blobs(dim=dim)
    model.learn(*blobs.labelled(50_000))
    assert model.info().flagged > 250
    assert model.events(kinds="candidate_ready").events == []
    model.learn(blobs.mixed_with(blobs.around(40, 12, spread=0.1), 3000)[0])
    assert [candidate.support for candidate in model.candidates()] == [12]


def announced(model):
    return [event.candidate_id for event in model.events(kinds="candidate_ready").events]


def one_class_apart(seed):
    """The adaptive rule gives nearly all its neurons to the three classes that overlap."""
    blobs = Blobs(seed=seed)
    blobs.centres[:] = 0
    blobs.centres[0] = -5, -5, 2, -4, -4, -3, -2, -2
    blobs.centres[1] = 2, 2, -1, 1, 2, 1, 1, 1
    blobs.centres[2] = 0, -4, 1, 3, -1, 1, 0, 1
    return blobs


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("verb", [Model.learn, Model.fit])
def test_a_class_with_few_neurons_takes_most_flags_but_seldom_makes_a_candidate(verb, seed):
    model, blobs = Model("lvq", dim=8), one_class_apart(seed)
    verb(model, *blobs.labelled(30_000 if verb is Model.learn else 5000))
    x, classes = blobs.labelled(20_000)
    assert np.mean(classes[model.classify(x).novel] == 0) > 0.5
    model.rebaseline()
    model.classify(blobs.rows(10_000))
    assert len(announced(model)) <= 1

    beyond = blobs.centres[0] - 3
    model.classify(blobs.mixed_with(blobs.around(beyond, 15, spread=0.5), 1500)[0])
    assert any(candidate.centre == pytest.approx(beyond, abs=1) for candidate in model.candidates())


@pytest.mark.parametrize("verb", [Model.learn, Model.fit])
@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_many_features_that_vary_in_two_directions_seldom_make_a_candidate(kind, verb):
    model, blobs = Model(kind, dim=32), Blobs(dim=2)
    blobs.centres[:3] /= 4
    x, classes = blobs.labelled(30_000)
    x = x @ blobs.rng.normal(size=(2, 32)) + blobs.rng.normal(0, 0.05, (len(x), 32))
    verb(model, x[:5000], classes[:5000])
    assert model.classify(x[5000:]).novel.sum() > 100
    assert len(announced(model)) <= 1


def test_a_class_that_arrives_in_several_groups_is_announced_once():
    pixels, digits = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    order = rng.permutation(len(digits))
    known, fours = order[digits[order] != 4], order[digits[order] == 4]
    model = Model("lvq", dim=64, scale="none", flag_rate=0.03)
    model.learn(pixels[known[:1000]], digits[known[:1000]])
    model.classify(pixels[rng.permutation(np.r_[known[1000:1180], fours[:120]])])
    (candidate,) = model.candidates()
    assert announced(model) == [candidate.id]


def test_of_two_candidates_that_grow_together_the_earlier_keeps_its_id():
    model, blobs, first = with_candidate()
    model.classify(blobs.around(FAR + 10, 30, spread=0.3))
    (second,) = [candidate for candidate in model.candidates() if candidate.id != first.id]
    model.classify(blobs.around(FAR + np.linspace(10, 0, 3000)[:, None], 3000, spread=0.3))
    assert [candidate.id for candidate in model.candidates()] == [first.id]
    assert announced(model) == [first.id, second.id]
    with refused(model, f"no candidate has id {second.id}; .* merged"):
        model.promote(second.id)


@pytest.mark.parametrize("spread", [30, 1000])
@pytest.mark.parametrize("dim", [2, 4, 8, 32])
def test_bursts_of_wide_noise_make_no_candidate(dim, spread):
    model, blobs = Model("kohonen", dim=dim), Blobs(dim=dim)
    for _ in range(3):
        model.learn(blobs.rows(7000))
        assert model.learn(blobs.around(0, 500, spread)).novel.mean() > 0.9
    assert model.candidates() == []


@pytest.mark.parametrize("spread", [0.3, 1, 4])
@pytest.mark.parametrize("dim", [2, 8, 64])
def test_a_group_of_any_width_is_one_candidate_and_does_not_return_once_dismissed(dim, spread):
    model, blobs = watched(dim=dim)
    model.learn(blobs.mixed_with(blobs.around(40, 100, spread), 2000)[0])
    (candidate,) = model.candidates()
    model.dismiss(candidate.id)
    model.learn(blobs.mixed_with(blobs.around(40, 1000, spread), 20_000)[0])
    assert model.candidates() == []


def test_a_dismissal_does_not_hide_another_group():
    model, blobs, candidate = with_candidate()
    model.dismiss(candidate.id)
    model.classify(blobs.around(FAR + 10, 30, spread=0.3))
    (other,) = model.candidates()
    assert other.centre == pytest.approx(FAR + 10, abs=0.3)


def test_support_that_comes_too_slowly_fades():
    model, blobs = watched()
    model.classify(blobs.mixed_with(blobs.around(FAR, 15, spread=0.3), 150_000)[0])
    assert model.candidates() == []
    model.classify(blobs.around(FAR, 8, spread=0.3))
    assert len(model.candidates()) == 1


def test_a_candidate_names_the_features_that_set_it_apart():
    model, blobs = watched(feature_names=list("stuvwxyz"))
    model.classify(blobs.around(blobs.centres[1] + [0, 0, 6, 0, 0, 0, -9, 0], 30, spread=0.3))
    (candidate,) = model.candidates()
    assert candidate.nearest_label == "b"
    assert [shift.feature for shift in candidate.features] == ["y", "u"]
    assert [shift.reference for shift in candidate.features] == pytest.approx(blobs.centres[1, [6, 2]])
    assert [shift.current for shift in candidate.features] == candidate.centre[[6, 2]].tolist()


def test_a_group_is_found_among_many_more_strays():
    model, blobs = watched(dim=32)
    x = blobs.around(0, 3000, spread=1000)
    x[::100] = blobs.around(40, 30, spread=0.3)
    model.classify(x)
    assert [candidate.support for candidate in model.candidates()] == [30]


def test_candidates_are_listed_best_supported_first_and_keep_their_ids():
    model, blobs, first = with_candidate()
    model.classify(blobs.around(-FAR, 50, spread=0.3))
    assert [(c.id == first.id, c.support) for c in model.candidates()] == [(False, 50), (True, 30)]
    model.classify(blobs.around(FAR, 70, spread=0.3), ids=range(70))
    assert [(c.id == first.id, c.support) for c in model.candidates()] == [(True, 100), (False, 50)]
    examples = model.candidates()[0].example_ids
    assert examples == [str(row) for row in range(70 - len(examples), 70)]
    assert 0 < len(examples) < 70


def test_the_list_stays_bounded_and_takes_in_the_newest_group():
    model, blobs = watched()
    for centre in blobs.around(0, 600, spread=1000):
        model.classify(blobs.around(centre, 12, spread=0.1))
    candidates = model.candidates()
    assert 0 < len(candidates) < 300
    assert max(candidates, key=lambda candidate: candidate.last_seen).centre == pytest.approx(centre, abs=1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_a_promoted_candidate_is_a_neuron_that_answers_for_its_group(kind, metric):
    model, blobs, candidate = with_candidate(kind, metric=metric)
    promotion = model.promote(candidate.id, label="refund")
    assert (promotion.neuron_id, promotion.replaced_id) == (4, None)
    assert model.weights[-1] == pytest.approx(candidate.centre)
    answers = model.classify(blobs.around(FAR, 50, spread=0.3))
    assert set(zip(answers.winner, answers.label, answers.novel, strict=True)) == {(4, "refund", False)}
    assert model.candidates() == []


@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_a_neuron_promoted_without_a_label_takes_one_from_the_stream(kind):
    model, blobs, candidate = with_candidate(kind)
    neuron_id = model.promote(candidate.id).neuron_id
    assert model.classify(FAR).label[0] is None
    model.learn(blobs.around(FAR, 5, spread=0.3), ["a"] * 5)
    neurons = model.neurons()
    assert neurons.labels[neurons.ids == neuron_id].tolist() == ["a"]


def test_in_a_full_model_the_neuron_idle_longest_gives_way():
    model, blobs, candidate = with_candidate(max_neurons=4)
    model.classify(blobs.centres[[0, 1, 3]])
    promotion = model.promote(candidate.id)
    assert (promotion.neuron_id, promotion.replaced_id) == (4, 2)
    assert sorted(model.neuron_ids) == [0, 1, 3, 4]
    assert model.classify(FAR).winner[0] == 4


def test_a_dismissed_candidate_stays_away_though_its_inputs_are_still_flagged():
    model, blobs, candidate = with_candidate()
    model.dismiss(candidate.id)
    model = reloaded(model)
    assert model.learn(blobs.around(FAR, 500, spread=0.3)).novel.all()
    assert (model.candidates(), model.info().candidates, model.info().neurons) == ([], 0, 4)


def test_a_candidate_that_a_neuron_has_reached_leaves_the_list_but_can_still_be_reviewed():
    model, blobs, candidate = with_candidate("lvq", rule="olvq1")
    model.learn(blobs.around(FAR, 5, spread=0.3), ["taught"] * 5)
    model.classify(blobs.rows(10_000))
    assert model.candidates() == []
    assert model.promote(candidate.id).neuron_id == model.neuron_ids.max()


@pytest.mark.parametrize("verb", [Model.promote, Model.dismiss])
@pytest.mark.parametrize("verdict", [Model.promote, Model.dismiss])
def test_a_candidate_is_reviewed_once(verdict, verb):
    model, _, candidate = with_candidate()
    verdict(model, candidate.id)
    with refused(model, f"no candidate has id {candidate.id}"):
        verb(model, candidate.id)


@pytest.mark.parametrize("verb", [Model.promote, Model.dismiss])
def test_a_candidate_that_newer_ones_have_pushed_out_is_refused(verb):
    model, blobs, candidate = with_candidate()
    for centre in blobs.around(0, 200, spread=1000):
        model.classify(blobs.around(centre, 12, spread=0.1))
    with refused(model, f"no candidate has id {candidate.id}; .* forgotten"):
        verb(model, candidate.id)


@pytest.mark.parametrize("verb", [Model.promote, Model.dismiss])
def test_an_unknown_candidate_is_refused(verb):
    model, _, candidate = with_candidate()
    for unknown in (-1, 10**30, None, str(candidate.id), float(candidate.id), candidate):
        with refused(model, "no candidate has id"):
            verb(model, unknown)


@pytest.mark.parametrize("label", [7, 1.5, NAMES, "x" * 1000])
def test_a_promotion_with_a_bad_label_keeps_the_candidate(label):
    model, _, candidate = with_candidate()
    with refused(model, "^label"):
        model.promote(candidate.id, label)
