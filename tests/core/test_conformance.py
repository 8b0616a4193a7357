"""The promises that every variant keeps."""

import functools

import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.search_oracle import assert_exact
from tests.core.snapshots import answer_bits, bits, differences, reloaded, saved, saved_arrays, snapshot
from tests.core.story import BUSY, IDS, LABELS, ROWS, X, new_model, play, rows_for
from tests.core.traffic import Blobs
from tests.core.variants import DIM, VARIANTS, name_of
from voronoid import Model, Status
from voronoid.settings import RULES


@pytest.fixture(params=VARIANTS, ids=name_of, scope="module")
def make(request):
    kind, settings = request.param
    return lambda **more: new_model(kind, settings | more)


@pytest.fixture
def busy(make):
    return play(make(), until=BUSY).model


def outcome(told):
    answers = {f"answers: {name}": value for name, value in answer_bits(*told.answers).items()}
    return snapshot(told.model) | answers | {"statuses": told.statuses, "reports": told.reports}


@functools.lru_cache(2)
def plain_outcome(make, until):
    return outcome(play(make(), until=until))


def assert_same_story(make, ends=(BUSY, ROWS), **telling):
    for until in ends:
        assert differences(outcome(play(make(), until=until, **telling)), plain_outcome(make, until)) == []


def test_every_kind_and_rule_is_among_the_variants():
    covered = {(kind, new_model(kind, settings).info().settings.rule) for kind, settings in VARIANTS}
    assert covered == {(kind, rule) for kind, rules in RULES.items() for rule in rules or [None]}


def test_the_story_gives_every_part_work(make):
    model, _, statuses, reports = play(make(), until=BUSY)
    assert model.info().flagged > 0
    assert any(candidate.example_ids for candidate in model.candidates())
    events = model.events(limit=1000).events
    assert model.drift().drifting
    for part in ("moved", "labels", "features", "accuracy"):
        assert any(getattr(report, part) for report in reports), part
    assert {"user", "promotion", "traffic"} <= {event.cause for event in events}
    assert "relabelled" in model.neurons().labels or "relabelled" in {event.label for event in events}
    assert set(statuses) == set(Status) - ({Status.EXPIRED} if model.info().settings.max_pending > ROWS else set())


def test_the_classes_are_learned(busy):
    x, classes = Blobs(dim=DIM).labelled(500)
    assert np.mean(busy.classify(x).label == [f"class {number}" for number in classes]) > 0.95


def test_each_row_gets_its_true_winners_before_it_is_learned(make):
    model = make()
    x, cosine = rows_for(model), model.info().settings.cosine
    for start, stop in ((0, 60), (1490, 1550)):
        model.learn(x[60:start], LABELS[60:start])
        for row in range(start, stop):
            expected, neurons = model.classify(x[row], observe=False), model.neurons()
            assert answer_bits(model.learn(x[row], LABELS[row : row + 1])) == answer_bits(expected)
            if len(neurons.ids):
                assert_exact(expected, x[row : row + 1], neurons, cosine)


def test_a_label_comes_with_a_confidence_and_nothing_else_does(make):
    for answers in play(make()).answers:
        labelled = np.not_equal(answers.label, None)
        assert np.isnan(answers.confidence[~labelled]).all()
        assert np.all((answers.confidence[labelled] >= 0) & (answers.confidence[labelled] <= 1))


def test_random_cuts_change_no_bit(make):
    rng = np.random.default_rng(0)
    assert_same_story(make, cuts=rng.integers(ROWS, size=150), feedback_cuts=rng.integers(100, size=10))


def test_one_row_a_call_changes_no_bit(make):
    assert_same_story(make, [ROWS], cuts=range(ROWS), feedback_cuts=range(110))


def test_saving_and_loading_between_calls_changes_no_bit(make):
    # The first rows, and those around the first reviews, are where the state changes its form.
    cuts = [1, 6, 7, 13, 21, 22, 128, 145, 146, 256, 505, 506, 3040, 3400]
    cuts += np.random.default_rng(1).integers(ROWS, size=6).tolist()
    assert_same_story(make, [ROWS], cuts=cuts, feedback_cuts=[5], between=reloaded)


def test_reports_and_unobserved_rows_between_calls_change_no_bit(make):
    def look(model):
        model.info(), model.neurons(), model.candidates(), model.drift(), model.relevances(), model.events()
        model.classify(X[::50] * 1e6, ids=IDS[::50], observe=False)
        model.evaluate(X[:3], ["class 0", "only evaluated", None])
        return model

    assert_same_story(make, cuts=range(0, ROWS, 333), between=look)


def test_six_rows_in_one_call_or_in_six_give_the_same_model(make):
    whole, stepped = make(), make()
    answers = [stepped.learn(X[row], LABELS[row : row + 1]) for row in range(6)]
    assert answer_bits(whole.learn(X[:6], LABELS[:6])) == answer_bits(*answers)
    assert differences(snapshot(whole), snapshot(stepped)) == []


def test_classifying_without_observing_leaves_no_trace(busy):
    before = saved(busy)
    for row in range(1500, 2500, 5):
        busy.classify(X[row], ids=IDS[row : row + 1], observe=False)
    assert saved(busy) == before


def test_classifying_moves_no_neuron_and_keeps_the_metric(busy):
    before, counts = busy.neurons(), busy.info()
    busy.classify(X * 3)
    after = busy.neurons()
    for part in ("ids", "weights", "labels", "feature_weights"):
        assert bits(getattr(after, part)) == bits(getattr(before, part))
    assert (busy.info().learned, busy.info().observed) == (counts.learned, counts.observed + ROWS)


def test_counts_and_wins_take_each_monitored_row_once(make):
    model = make()
    model.learn(X[:200], LABELS[:200], observe=False)
    answers = [model.learn(X[200:2000], LABELS[200:2000]), model.classify(X[2000:2500])]
    info = model.info()
    assert (info.learned, info.observed) == (2000, 2300)
    assert info.flagged == sum(part.novel.sum() for part in answers)
    assert model.readings().wins.sum() == 2300


def test_a_bad_batch_is_refused_whole(busy):
    good, labels, ids = X[:4].tolist(), ["never seen"] * 4, ["a", "b", "c", "d"]
    gap = "every one is missing" if busy.info().settings.allow_missing else "NaN"
    bad_rows = {gap: [np.nan] * DIM, "infinity": [-np.inf] * DIM, "width": [1.0] * (DIM + 1)}
    if busy.info().settings.cosine:
        bad_rows["zero vector"] = [0.0] * DIM
    for cause, row in bad_rows.items():
        with refused(busy, f"row 2 .*{cause}"):
            busy.learn([*good[:2], row, good[3]], labels, ids=ids)
    bad = [*good[:2], bad_rows["infinity"], good[3]]
    for call in (lambda: busy.classify(bad, ids=ids), lambda: busy.fit(bad, labels)):
        with refused(busy, "row 2 .*infinity"):
            call()
    with refused(busy, "labels: row 2"):
        busy.learn(good, [*labels[:2], 7, None], ids=ids)
    with refused(busy, "labels: row 2"):
        busy.feedback(IDS[BUSY - 4 : BUSY], [*labels[:2], None, "class 0"])
    with refused(busy, "ids: row 2"):
        busy.learn(good, labels, ids=["a", "b", None, "d"])


def test_an_empty_batch_changes_nothing(busy):
    before = saved(busy)
    assert len(busy.learn(X[:0], [], ids=[])) == len(busy.classify([])) == 0
    assert busy.feedback([], []) == []
    assert saved(busy) == before


def small(make, **more):
    """A model that is soon full. A map always is."""
    return make(**more) if make().info().settings.grid else make(max_neurons=12, **more)


def test_a_neuron_id_is_never_given_again(make):
    present, ever = set(), set()

    def check(model):
        ids = model.neuron_ids.tolist()
        assert len(set(ids)) == len(ids) <= model.info().settings.max_neurons
        assert not (set(ids) - present) & ever
        present.clear()
        present.update(ids)
        ever.update(ids)
        return model

    model = play(small(make), cuts=range(0, ROWS, 20), between=check).model
    assert "promoted" in model.neurons().labels or model.info().settings.growth == "auto"
    assert ever - present


def test_a_fitted_model_knows_the_classes_and_goes_on_from_its_file(make):
    model = make()
    x = rows_for(model)
    model.fit(x[:1200], LABELS[:1200], epochs=6)
    fresh, classes = Blobs(dim=DIM).labelled(500)
    assert model.evaluate(fresh, [f"class {number}" for number in classes]).accuracy > 0.95
    copy = reloaded(model)
    assert answer_bits(copy.learn(x[1200:], LABELS[1200:])) == answer_bits(model.learn(x[1200:], LABELS[1200:]))
    assert differences(snapshot(copy), snapshot(model)) == []


@pytest.mark.parametrize("magnitude", [1e30, 1e-30, 5e36])
def test_extreme_magnitudes_leave_everything_finite(make, magnitude):
    model = make()
    x = rows_for(model)[:1500].copy()
    x[::3] *= magnitude
    x[1::7, 2] = 10 * magnitude
    answers = model.learn(x, LABELS[:1500], ids=IDS[:1500])
    model.feedback(IDS[1450:1500], ["class 0"] * 50)
    assert np.isfinite(answers.activation[answers.winner >= 0]).all()
    assert np.isfinite(answers.confidence[np.not_equal(answers.label, None)]).all()
    assert np.isfinite(list(model.drift().scores.values())).all()
    model = reloaded(model)
    assert np.isfinite(model.fit(x, LABELS[:1500], epochs=3).mean_error)
    neurons = reloaded(model).neurons()
    assert np.isfinite(neurons.weights).all()
    assert np.isfinite(neurons.feature_weights).all()


def test_the_state_stops_growing(make):
    model, blobs, sizes = small(make, max_pending=100), Blobs(dim=DIM), []
    for _ in range(4):
        x, classes = blobs.labelled(30_000)
        x[::40] = blobs.around(0, len(x[::40]), spread=100)
        labels = np.where(np.arange(len(x)) % 40, classes.astype(str).astype(object), None)
        model.learn(x, labels, ids=np.arange(len(x)))
        # Novelty's round in progress fills and empties, so its size depends on where the stream stops.
        sizes.append(len(saved(model)) - saved_arrays(model)["novelty.recent"].nbytes)
    assert sizes[3] < 1.1 * sizes[1]


@pytest.mark.parametrize("kind", ["kohonen", "som", "lvq"])
def test_a_model_of_256_neurons_by_64_takes_under_10_mb_in_every_phase(kind):
    size = {"grid": (16, 16)} if kind == "som" else {"neurons": 256, "max_neurons": 256}
    model, blobs = Model(kind, dim=64, **size), Blobs(classes=50, dim=64)
    for rows in (5900, 19_000, 5000):
        model.learn(*blobs.labelled(rows))
        assert len(saved(model)) < 10_000_000
    assert (model.info().neurons, model.drift().ready) == (256, True)
