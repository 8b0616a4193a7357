import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.snapshots import answer_bits, reloaded, saved
from tests.core.traffic import Blobs
from voronoid import Model
from voronoid.settings import RULES

KINDS = list(RULES)
METHODS = [(kind, rule) for kind, rules in RULES.items() for rule in rules or [None]]
X, LABELS = Blobs().labelled(600)


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_result(kind):
    first, again, other = (Model(kind, dim=8, seed=seed) for seed in (1, 1, 2))
    for model in (first, again, other):
        model.fit(X, LABELS, epochs=4)
    assert saved(first) == saved(again)
    assert not np.array_equal(first.weights, other.weights)


@pytest.mark.parametrize(("kind", "rule"), METHODS)
def test_a_data_set_sorted_by_class_is_learned_until_the_weights_settle(kind, rule):
    order, model = np.argsort(LABELS), Model(kind, dim=8, rule=rule)
    fit = model.fit(X[order], LABELS[order])
    assert fit.settled
    assert 1 < fit.epochs < 100
    assert fit.mean_error == pytest.approx(model.evaluate(X).mean_error)
    assert model.evaluate(*Blobs().labelled(2000)).accuracy > 0.98


@pytest.mark.parametrize("epochs", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_it_stops_at_the_given_epochs_and_counts_each_row_once(kind, epochs):
    model = Model(kind, dim=8)
    fit = model.fit(X, LABELS, epochs=epochs)
    assert (fit.epochs, fit.settled) == (epochs, False)
    info = model.info()
    assert (info.learned, info.observed, info.judged, info.pending) == (600, 0, 0, 0)
    winners = model.classify(X, observe=False).winner
    assert model.neurons().hits.tolist() == [np.sum(winners == neuron_id) for neuron_id in model.neuron_ids]


def test_at_a_constant_rate_it_stops_unsettled():
    assert not Model("kohonen", dim=8, learning_rate=0.5).fit(X).settled


@pytest.mark.parametrize("epochs", [1, 3])
def test_per_epoch_moves_a_neuron_once_an_epoch_by_its_mean_correction(epochs):
    model = Model("kohonen", weights=[[0], [100]], learning_rate=0.5)
    model.fit([[4], [8], [12], [108]], per_epoch=True, epochs=epochs)
    moved = 8 * (1 - 0.5**epochs)
    assert model.weights.ravel().tolist() == [moved, 100 + moved]
    model.learn([[moved + 2]], observe=False)
    assert model.weights[0, 0] == moved + 1


@pytest.mark.parametrize("kind", ["kohonen", "som"])
def test_per_epoch_does_about_as_well_as_per_row(kind):
    errors = [Model(kind, dim=8).fit(X, per_epoch=per_epoch).mean_error for per_epoch in (True, False)]
    assert errors[0] < 1.15 * errors[1]


def test_deferred_corrections_are_applied_at_the_end_of_each_epoch():
    model = Model("kohonen", weights=[[0]], learning_rate=0.5, update_every=100)
    assert not model.fit([[4], [12]], epochs=3).settled
    assert model.weights.tolist() == [[7]]


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), (None, False)])
def test_away_from_a_terminal_the_progress_bar_shows_only_if_asked_for(capsys, progress, shown):
    Model("kohonen", dim=8).fit(X, epochs=2, progress=progress)
    printed = capsys.readouterr()
    assert (printed.out, " rows" in printed.err) == ("", shown)


@pytest.mark.parametrize("kind", KINDS)
def test_novelty_is_calibrated_for_fresh_rows(kind):
    """With few rows a neuron and many features, the fitted rows lie much nearer than fresh ones."""
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(7000, 32)), rng.integers(2, size=2000)
    model = Model(kind, dim=32, flag_rate=0.05, **({"neurons": 400} if kind == "kohonen" else {}))
    model.fit(x[:2000], labels)
    assert model.info().novelty_ready
    assert 0.02 < model.classify(x[2000:], observe=False).novel.mean() < 0.08


def test_monitoring_starts_afresh():
    model = Model("kohonen", dim=8, baseline_size=100)
    model.learn(X)
    assert model.drift().ready
    model.fit(X[:20])
    assert (model.drift().ready, model.info().novelty_ready) == (False, False)


@pytest.mark.parametrize("x", [X[:1], X[:3], X[[0] * 30]], ids=["one row", "three rows", "one row repeated"])
@pytest.mark.parametrize(("kind", "rule"), METHODS)
def test_a_tiny_data_set_is_learned_by_heart(kind, rule, x):
    model = Model(kind, dim=8, rule=rule, **({"grid": (3, 3)} if kind == "som" else {}))
    labels = [str(row) for row in x]
    assert np.isfinite(model.fit(x, labels).mean_error)
    assert reloaded(model).evaluate(x, labels).accuracy == 1


@pytest.mark.parametrize("per_epoch", [False, True])
def test_a_map_with_more_units_than_rows_is_filled_even_in_one_epoch(per_epoch):
    model = Model("som", dim=8)
    model.fit(X[:30], epochs=1, per_epoch=per_epoch)
    assert (model.info().neurons, model.info().learned) == (100, 30)


@pytest.mark.parametrize(("kind", "per_epoch"), [("kohonen", True), ("som", True), ("som", False), ("lvq", False)])
def test_an_interrupted_fit_leaves_a_model_that_goes_on_as_its_file_does(kind, per_epoch, monkeypatch):
    model = Model(kind, dim=8)

    def interrupt(bar, rows):
        if model.info().learned == len(X):
            raise KeyboardInterrupt

    monkeypatch.setattr("tqdm.tqdm.update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, LABELS, per_epoch=per_epoch)
    copy = reloaded(model)
    assert answer_bits(model.learn(X, LABELS)) == answer_bits(copy.learn(X, LABELS))
    assert saved(model) == saved(copy)


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        ("kohonen", {"x": X[:0]}, "x has no rows"),
        ("kohonen", {"epochs": 0}, "epochs must be"),
        ("kohonen", {"epochs": 1.5}, "epochs must be"),
        ("kohonen", {"per_epoch": "yes"}, "per_epoch must be"),
        ("kohonen", {"labels": LABELS[:5]}, "labels has 5 entries for 600 rows"),
        ("lvq", {}, "needs labels"),
        ("lvq", {"labels": [None] * 600}, "needs labels"),
        ("lvq", {"labels": LABELS, "per_epoch": True}, "per_epoch does not apply to an lvq model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_call_is_refused_with_the_cause(kind, arguments, cause):
    model = Model(kind, dim=8)
    with refused(model, cause):
        model.fit(**{"x": X} | arguments)
