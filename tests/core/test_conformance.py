"""The promises that every variant keeps."""

import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.snapshots import answer_bits, bits, differences, reloaded, saved, snapshot
from tests.core.story import IDS, LABELS, ROWS, X, new_model, play
from tests.core.traffic import Blobs
from tests.core.variants import DIM, VARIANTS, name_of

BUSY = 2900  # a row of the story at which there are candidates and drift


@pytest.fixture(params=VARIANTS, ids=name_of)
def make(request):
    kind, settings = request.param
    return lambda **more: new_model(kind, settings | more)


@pytest.fixture
def busy(make):
    return play(make(), until=BUSY)[0]


def assert_same_story(make, **telling):
    for until in (BUSY, ROWS):
        plain, expected = play(make(), until=until)
        model, answers = play(make(), until=until, **telling)
        assert differences(answer_bits(*answers), answer_bits(*expected)) == []
        assert differences(snapshot(model), snapshot(plain)) == []


def test_the_story_gives_the_monitors_work(busy):
    assert busy.info().flagged > 0
    assert any(candidate.example_ids for candidate in busy.candidates())
    assert busy.drift().drifting


def test_the_classes_are_learned(busy):
    x, classes = Blobs(dim=DIM).labelled(500)
    assert np.mean(busy.classify(x).label == [f"class {number}" for number in classes]) > 0.95


def test_each_row_is_answered_before_it_is_learned(make):
    model = make()
    for start, stop in ((0, 100), (1490, 1590)):
        model.learn(X[100:start], LABELS[100:start])
        for row in range(start, stop):
            expected = model.classify(X[row], observe=False)
            assert answer_bits(model.learn(X[row], LABELS[row : row + 1])) == answer_bits(expected)


def test_random_cuts_change_no_bit(make):
    assert_same_story(make, cuts=np.random.default_rng(0).integers(ROWS, size=150))


def test_one_row_a_call_changes_no_bit(make):
    assert_same_story(make, cuts=range(ROWS))


def test_saving_and_loading_between_calls_changes_no_bit(make):
    # The first rows, and those around the first reviews, are where the state changes its form.
    cuts = [1, 6, 7, 21, 22, 106, 128, 256, 505, 506, *np.random.default_rng(1).integers(ROWS, size=10)]
    assert_same_story(make, cuts=cuts, between=reloaded)


def test_reports_and_unobserved_rows_between_calls_change_no_bit(make):
    def look(model):
        snapshot(model)
        model.classify(X[::50] * 1e6, observe=False)
        return model

    assert_same_story(make, cuts=range(0, ROWS, 333), between=look)


def test_six_rows_in_one_call_or_in_six_give_the_same_model(make):
    whole, stepped = make(), make()
    answers = [stepped.learn(X[row], LABELS[row : row + 1]) for row in range(6)]
    assert answer_bits(whole.learn(X[:6], LABELS[:6])) == answer_bits(*answers)
    assert differences(snapshot(whole), snapshot(stepped)) == []


def test_classifying_without_observing_leaves_no_trace(busy):
    before = saved(busy)
    for row in range(1500, 2500):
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
    bad_rows = {"NaN": [np.nan] * DIM, "infinity": [-np.inf] * DIM, "width": [1.0] * (DIM + 1)}
    if busy.info().settings.cosine:
        bad_rows["zero vector"] = [0.0] * DIM
    for cause, row in bad_rows.items():
        with refused(busy, f"row 2 .*{cause}"):
            busy.learn([*good[:2], row, good[3]], labels, ids=ids)
        with refused(busy, f"row 2 .*{cause}"):
            busy.classify([*good[:2], row, good[3]], ids=ids)
    with refused(busy, "labels: row 2"):
        busy.learn(good, [*labels[:2], 7, None], ids=ids)
    with refused(busy, "ids: row 2"):
        busy.learn(good, labels, ids=["a", "b", None, "d"])


def test_an_empty_batch_changes_nothing(busy):
    before = saved(busy)
    assert len(busy.learn(X[:0], [], ids=[])) == len(busy.classify([])) == 0
    assert saved(busy) == before


def test_a_neuron_id_is_never_given_again(make):
    present, ever = set(), set()

    def check(model):
        ids = model.neuron_ids.tolist()
        assert len(set(ids)) == len(ids) <= 12
        assert not (set(ids) - present) & ever
        present.clear()
        present.update(ids)
        ever.update(ids)
        return reloaded(model)

    model, _ = play(make(max_neurons=12), cuts=range(0, ROWS, 200), between=check)
    assert "promoted" in model.neurons().labels
    assert ever - present


@pytest.mark.parametrize("magnitude", [1e30, 1e-30, 5e36])
def test_extreme_magnitudes_leave_everything_finite(make, magnitude):
    model = make()
    x = X[:1500].copy()
    x[::3] *= magnitude
    x[1::7, 2] = 10 * magnitude
    answers = model.learn(x, LABELS[:1500])
    assert np.isfinite(answers.activation[answers.winner >= 0]).all()
    neurons = reloaded(model).neurons()
    assert np.isfinite(neurons.weights).all()
    assert np.isfinite(neurons.feature_weights).all()
    assert np.isfinite(list(model.drift().scores.values())).all()


def test_the_state_stops_growing(make):
    model, blobs, sizes = make(max_neurons=12), Blobs(dim=DIM), []
    for _ in range(3):
        x, classes = blobs.labelled(30_000)
        x[::40] = blobs.around(0, len(x[::40]), spread=100)
        labels = np.where(np.arange(len(x)) % 40, classes.astype(str).astype(object), None)
        model.learn(x, labels, ids=np.arange(len(x)))
        sizes.append(len(saved(model)))
    assert sizes[2] < 1.15 * sizes[0]
