import numpy as np
import pytest

from tests.core.learning_oracle import Oracle
from tests.core.snapshots import reloaded
from tests.core.traffic import Blobs
from voronoid import Model, settings

CLASSIC_LVQ = ["lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"]
RULES = [
    ("kohonen", "additive", "cosine"),
    ("kohonen", "subtractive", "cosine"),
    ("kohonen", "subtractive", "euclidean"),
    *(("lvq", rule, metric) for rule in CLASSIC_LVQ for metric in ("cosine", "euclidean")),
]


def lesson(neurons, dim, rows):
    """A labelled codebook, and rows of which some have a wrong label and some have none."""
    blobs = Blobs(dim=dim)
    weights, weight_labels = blobs.labelled(neurons)
    x, classes = blobs.labelled(rows)
    chance = blobs.rng.random(rows)
    labels = np.where(chance < 0.1, None, np.where(chance > 0.85, (classes + 1) % 4, classes))
    return {"weights": weights, "weight_labels": np.r_[0:4, weight_labels[4:]]}, x, labels


def oracle_for(model, codebook):
    return Oracle(model.info().settings, codebook["weights"], codebook["weight_labels"])


def assert_agrees(model, answers, oracle, expected):
    assert list(zip(answers.winner.tolist(), answers.runner_up.tolist(), strict=True)) == expected
    np.testing.assert_allclose(model.weights, oracle.weights, rtol=1e-6, atol=1e-7)


def test_every_rule_but_the_adaptive_one_has_an_oracle():
    assert {rule for _, rule, _ in RULES} == {*settings.RULES["kohonen"], *settings.RULES["lvq"]} - {"adaptive"}


@pytest.mark.parametrize("rates", [{}, {"learning_rate": 0.2}], ids=["decaying", "given"])
@pytest.mark.parametrize(("neurons", "dim", "rows"), [(5, 2, 1500), (67, 33, 600), (150, 1100, 40)])
@pytest.mark.parametrize(("kind", "rule", "metric"), RULES)
def test_learning_equals_a_one_at_a_time_loop(kind, rule, metric, neurons, dim, rows, rates):
    codebook, x, labels = lesson(neurons, dim, rows)
    model = Model(kind, rule=rule, metric=metric, **codebook, **rates)
    oracle = oracle_for(model, codebook)
    expected = [oracle.learn(*row) for row in zip(x, labels, strict=True)]
    assert_agrees(model, model.learn(x, labels, observe=False), oracle, expected)


@pytest.mark.parametrize(("kind", "rule"), [(kind, rule) for kind, rule, metric in RULES if metric == "euclidean"])
def test_standardisation_changes_only_who_wins(kind, rule):
    codebook, x, labels = lesson(21, 5, 500)
    units = np.float32([1e-3, 1, 10, 1e3, 1e5])
    codebook["weights"] *= units
    x *= units
    model, twin = (Model(kind, rule=rule, scale="standard", **codebook) for _ in range(2))
    oracle, expected = oracle_for(model, codebook), []
    for vector, label in zip(x, labels, strict=True):
        expected.append(oracle.learn(vector, label, twin.neurons().feature_weights))
        twin.learn(vector, [label], observe=False)
    assert_agrees(model, model.learn(x, labels, observe=False), oracle, expected)


@pytest.mark.parametrize(("kind", "rule", "metric"), RULES)
def test_monitoring_holds_back_only_flagged_rows_without_a_label(kind, rule, metric):
    codebook, x, labels = lesson(21, 5, 1500)
    model = Model(kind, rule=rule, metric=metric, flag_rate=0.2, **codebook)
    oracle, answers = oracle_for(model, codebook), model.learn(x, labels)
    held_back = answers.novel & np.equal(labels, None)
    assert 0 < held_back.sum() < answers.novel.sum()
    expected = [oracle.learn(x[row], labels[row], teach=not held_back[row]) for row in range(len(x))]
    assert_agrees(model, answers, oracle, expected)


@pytest.mark.parametrize(("kind", "rule", "metric"), RULES)
def test_a_missing_component_is_left_out_of_distance_and_update(kind, rule, metric):
    codebook, x, labels = lesson(21, 5, 500)
    x[:, 1:][np.random.default_rng(0).random((500, 4)) < 0.2] = np.nan
    model = Model(kind, rule=rule, metric=metric, allow_missing=True, **codebook)
    oracle = oracle_for(model, codebook)
    expected = [oracle.learn(*row) for row in zip(x, labels, strict=True)]
    assert_agrees(model, model.learn(x, labels, observe=False), oracle, expected)


@pytest.mark.parametrize("every", [2, 25])
@pytest.mark.parametrize(("rule", "metric"), [(rule, metric) for kind, rule, metric in RULES if kind == "kohonen"])
def test_deferred_updates_apply_each_winners_mean_correction(rule, metric, every):
    codebook, x, _ = lesson(21, 5, 510)
    model = Model("kohonen", rule=rule, metric=metric, update_every=every, **codebook)
    oracle = oracle_for(model, codebook)
    assert_agrees(model, model.learn(x, observe=False), oracle, [oracle.learn(row) for row in x])


def test_a_deferred_step_matches_the_sum_on_paper():
    model = Model("kohonen", weights=[[1, 0], [0, 1]], rule="additive", learning_rate=0.25, update_every=2)
    model.learn([[3, 4]])
    assert model.weights.tolist() == [[1, 0], [0, 1]]
    model.learn([[5, 12]])
    assert model.weights == pytest.approx(np.array([[1, 0], [0.100751, 0.994912]]), abs=1e-6)


def test_lvq21_moves_both_neurons_only_for_a_row_inside_the_window():
    model = Model("lvq", rule="lvq2.1", weights=[[0], [1.6]], weight_labels=["A", "B"], window=0.3, learning_rate=0.1)
    model.learn([[0.6]], ["A"])
    assert model.weights.ravel() == pytest.approx([0, 1.6])
    model.learn([[0.75]], ["A"])
    assert model.weights.ravel() == pytest.approx([0.075, 1.685])


@pytest.mark.parametrize("rule", ["adaptive", *CLASSIC_LVQ])
def test_one_point_with_two_labels_leaves_the_weights_finite(rule):
    model = Model("lvq", rule=rule, dim=2, scale="none")
    model.learn([[1, 1]] * 3, ["a", "b", "a"])
    assert model.weights.tolist() == [[1, 1], [1, 1]]


def test_glvq_pulls_a_neuron_that_has_no_rival():
    model = Model("lvq", rule="glvq", weights=[[0]], weight_labels=["a"], learning_rate=0.25)
    model.learn([[4]], ["a"])
    assert model.weights.tolist() == [[1]]


def test_cosine_weights_have_length_one():
    model = Model("kohonen", weights=[[0.2, 0.1, 1.4, 0.2]], metric="cosine")
    assert model.weights[0] == pytest.approx([0.1397, 0.0698, 0.9778, 0.1397], abs=5e-5)


@pytest.mark.parametrize(("rule", "moved"), [("additive", [0.124035, 0.992278]), ("subtractive", [0.155963, 0.987763])])
def test_one_kohonen_step_matches_the_sum_on_paper(rule, moved):
    model = Model("kohonen", weights=[[1, 0], [0, 1]], metric="cosine", rule=rule, learning_rate=0.25)
    answers = model.learn([[3, 4]])
    assert (answers.winner[0], answers.activation[0]) == (1, pytest.approx(0.8))
    assert model.weights[0].tolist() == [1, 0]
    assert model.weights[1] == pytest.approx(moved, abs=1e-6)


@pytest.mark.parametrize("between", [lambda model: model, reloaded], ids=["in memory", "saved and loaded"])
def test_the_olvq1_rate_falls_when_right_and_rises_to_its_cap_when_wrong(between):
    model = Model("lvq", rule="olvq1", weights=[[0], [1000]], weight_labels=["a", "b"], learning_rate=0.3)
    steps = []
    for label in "aabbbb":
        model = between(model)
        before = model.weights[0, 0]
        model.learn([[before + 1]], [label])
        steps.append(model.weights[0, 0] - before)
    assert steps == pytest.approx([0.3, 0.230769, -0.1875, -0.230769, -0.3, -0.3], abs=1e-6)


def test_a_default_rate_decays_but_never_stops_following_the_stream():
    blobs = Blobs(classes=1)
    model = Model("kohonen", weights=blobs.rows(1))
    model.learn(blobs.rows(20_000), observe=False)
    assert model.weights[0] == pytest.approx(blobs.centres[0], abs=0.4)
    model.learn(blobs.rows(2000) + 50, observe=False)
    assert model.weights[0] == pytest.approx(blobs.centres[0] + 50, abs=0.4)


def test_a_step_that_would_cancel_a_unit_vector_leaves_it_in_place():
    model = Model("kohonen", weights=[[1, 0]], metric="cosine", rule="subtractive", learning_rate=0.5)
    model.learn([[-1, 0]])
    assert model.weights.tolist() == [[1, 0]]


@pytest.mark.parametrize("rule", ["adaptive", *CLASSIC_LVQ])
def test_random_labels_do_not_drive_neurons_away_from_the_data(rule):
    rng = np.random.default_rng(0)
    model = Model("lvq", rule=rule, dim=4)
    model.learn(rng.normal(size=(50_000, 4)), rng.integers(10, size=50_000))
    assert np.abs(model.weights).max() < 20


def test_endless_pushes_leave_a_given_codebook_finite():
    model = Model("lvq", rule="lvq1", weights=[[1], [-1]], weight_labels=["a", "b"], learning_rate=0.9)
    model.learn(np.zeros((2000, 1)), ["a", "b", "b", "a"] * 500)
    model.learn(np.full((2000, 1), 3e38), ["b"] * 2000)
    assert np.isfinite(reloaded(model).weights).all()


def test_confidence_follows_how_often_the_winner_is_right():
    model = Model("lvq", rule="lvq1", weights=[[0], [100]], weight_labels=["a", "b"])
    model.learn([[0], [100]] * 500, ["a", "b", "a", "b", "a", "b", "a", "a"] * 125)
    assert model.classify([[0], [100]]).confidence == pytest.approx([1, 0.75], abs=0.05)
