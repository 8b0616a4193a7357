import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.snapshots import reloaded, saved, saved_arrays
from tests.core.traffic import Blobs
from voronoid import Model
from voronoid.settings import RULES


def two_neurons(**settings):
    return Model("lvq", rule="lvq1", weights=[[0], [100]], weight_labels=["a", "b"], learning_rate=0.5, **settings)


def test_each_id_gets_its_status():
    model = two_neurons(max_pending=3)
    model.learn([[1], [2], [3], [4]], [None, None, "a", "a"], ids=["old", "bare", "right", "wrong"])
    statuses = model.feedback(["old", "bare", "right", "wrong", "stranger"], ["a", "a", "a", "b", "a"])
    assert statuses == ["expired", "learned", "repeated", "corrected", "unknown"]
    assert model.info().learned == 4 + 2


def test_an_id_may_come_several_times_in_one_call():
    model = two_neurons()
    model.classify([[8]], ids=[7])
    assert model.feedback([7, "7", 7, 7], ["a", "a", "b", "a"]) == ["learned", "repeated", "corrected", "corrected"]
    assert model.weights[0, 0] == 5  # pulled to 4, pushed to 2, and pulled again


def test_ids_that_teach_nothing_leave_no_trace():
    model = two_neurons(max_pending=1)
    model.learn([[1], [2]], ["a", "a"], ids=["old", "known"])
    before = saved(model)
    assert model.feedback(["old", "known", "stranger"], ["new", "a", "newer"]) == ["expired", "repeated", "unknown"]
    assert saved(model) == before


def test_an_id_that_is_used_again_means_its_latest_row():
    model = two_neurons()
    model.classify([[8], [90]], ids=["x", "x"])
    model.feedback(["x"], ["b"])
    assert model.weights.ravel().tolist() == [0, 95]


def test_a_row_is_kept_as_it_was_sent():
    model, x = two_neurons(), np.float32([[8]])
    model.classify(x, ids=["x"])
    x[:] = 1000
    model.feedback(["x"], ["a"])
    assert model.weights[0, 0] == 4


def test_a_row_classified_without_observing_is_not_kept():
    model = two_neurons()
    model.classify([[8]], ids=["x"], observe=False)
    assert model.feedback(["x"], ["a"]) == ["unknown"]


@pytest.mark.parametrize("rule", RULES["lvq"])
def test_a_label_straight_after_its_answer_teaches_what_learn_does(rule):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=300)
    x = rng.normal(np.eye(3)[labels] * 2)
    prompt, late = (Model("lvq", dim=3, rule=rule) for _ in range(2))
    prompt.learn(x, labels)
    for row in range(300):
        late.classify(x[row], ids=[row])
        late.feedback([row], labels[row : row + 1])
    assert np.array_equal(late.weights, prompt.weights)
    assert np.array_equal(late.classify(x).confidence, prompt.classify(x).confidence)
    assert late.info().accuracy == prompt.info().accuracy


@pytest.mark.parametrize("kind", ["kohonen", "som", "lvq"])
def test_a_model_without_neurons_keeps_the_ids_and_learns_from_feedback_alone(kind):
    blobs, model = Blobs(), Model(kind, dim=8)
    x, labels = blobs.labelled(2000)
    assert np.all(model.classify(x, ids=range(2000)).winner == -1)
    model = reloaded(model)
    assert set(model.feedback(range(2000), labels)) == {"learned"}
    assert model.evaluate(*blobs.labelled(500)).accuracy > 0.95
    assert (model.info().observed, model.info().learned) == (2000, 2000)


@pytest.mark.parametrize(("kind", "rule"), [("kohonen", None), *(("lvq", rule) for rule in RULES["lvq"])])
def test_a_correction_relabels_the_neuron_that_the_row_became(kind, rule):
    model = Model(kind, dim=1, rule=rule)
    model.learn([[0], [10]], ["a", "typo"], ids=[1, 2])
    assert model.feedback([2], ["b"]) == ["corrected"]
    assert model.neurons().labels.tolist() == ["a", "b"]


def test_a_correction_spares_the_neuron_that_has_since_taken_the_slot():
    model = Model("lvq", dim=1, rule="lvq1", max_neurons=2)
    model.learn([[0], [10], [10], [50]], ["a", "b", "b", "c"], ids=range(4))
    assert model.neurons().labels.tolist() == ["c", "b"]
    model.feedback([0], ["b"])
    assert model.neurons().labels.tolist() == ["c", "b"]


@pytest.mark.parametrize("sizes", [[25], [1] * 25, [7, 11, 7]], ids=["one call", "row by row", "uneven"])
def test_the_latest_rows_wait_and_as_many_before_them_are_known_to_have_expired(sizes):
    model = two_neurons(max_pending=10)
    for ids in np.split(np.arange(25), np.cumsum(sizes)[:-1]):
        model.classify(ids[:, None], ids=ids)
        assert model.feedback(["stranger"], ["a"]) == ["unknown"]
    assert model.info().pending == 10
    for copy in (reloaded(model), model):
        assert copy.feedback(range(25), ["a"] * 25) == ["unknown"] * 5 + ["expired"] * 10 + ["learned"] * 10


def test_wide_rows_are_bounded_in_bytes():
    model = Model("lvq", dim=1000, max_pending_bytes=100_000)
    model.classify(np.ones((100, 1000)), ids=range(100))
    held = sum(array.nbytes for name, array in saved_arrays(model).items() if name.startswith("pending."))
    assert 90_000 < held <= 100_000
    assert model.feedback(range(100), ["a"] * 100).count("learned") == model.info().pending


@pytest.mark.parametrize("bound", ["max_pending", "max_pending_bytes"])
def test_a_bound_of_zero_keeps_nothing(bound):
    model = two_neurons(**{bound: 0})
    model.classify([[1]], ids=["x"])
    assert reloaded(model).feedback(["x"], ["a"]) == ["unknown"]


@pytest.mark.parametrize(
    ("ids", "labels", "cause"),
    [
        (["x", "y"], ["new"], "labels has 1 entries for 2 rows"),
        (["x", "y"], ["new", None], "row 1 has no label"),
        (["x", "y"], ["new", 1], "labels: row 1 is 1"),
        (["x", "y"], [1, 2], "the model's labels are text"),
        (["x", "y"], ["new", "z" * 300], "row 1 is 300 characters long"),
        (["x", 1.5], ["new", "a"], "ids: row 1"),
        ("xy", ["a", "a"], "ids must be a flat sequence"),
        (5, ["a"], "ids must be a flat sequence"),
        (["x"], "a", "labels must be a flat sequence"),
        (["x"], None, "needs ids, and a label for each"),
        (None, ["a"], "needs ids, and a label for each"),
    ],
)
def test_a_bad_call_is_refused_whole(ids, labels, cause):
    model = two_neurons()
    model.classify([[1], [2]], ids=["x", "y"])
    with refused(model, cause):
        model.feedback(ids, labels)
