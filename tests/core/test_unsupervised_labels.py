"""Labels in Kohonen layers and maps."""

import numpy as np
import pytest

from tests.core.traffic import Blobs
from voronoid import Model


@pytest.fixture(params=[("kohonen", {}), ("som", {"grid": (1, 2), "radius": 0})], ids=lambda param: param[0])
def model(request):
    kind, settings = request.param
    return Model(kind, weights=[[0], [100]], **settings)


def test_a_neuron_takes_the_label_of_most_rows_that_it_wins(model):
    model.learn([[0]] * 300, ["rare", "usual", "usual", "other", "usual"] * 60)
    answers = model.classify([[0], [100]])
    assert answers.label.tolist() == ["usual", None]
    assert answers.confidence == pytest.approx([0.6, np.nan], abs=0.05, nan_ok=True)


def test_the_most_frequent_label_needs_no_majority(model):
    model.learn([[0]] * 600, [label for rare in range(200) for label in (-1, 2 * rare, 2 * rare + 1)])
    assert model.neurons().labels[0] == -1


def test_a_label_outlasts_a_few_other_rows_but_follows_a_lasting_change(model):
    model.learn([[0]] * 1010, ["old"] * 1000 + ["new"] * 10)
    assert model.neurons().labels[0] == "old"
    model.learn([[0]] * 100, ["new"] * 100)
    assert model.neurons().labels[0] == "new"


@pytest.mark.parametrize("kind", ["kohonen", "som"])
def test_labels_move_no_neuron_whether_they_come_at_once_or_late(kind):
    x, labels = Blobs().labelled(1000)
    plain, prompt, late = (Model(kind, dim=8, **({"upkeep": False} if kind == "kohonen" else {})) for _ in range(3))
    plain.learn(x, observe=False)
    prompt.learn(x, labels, observe=False)
    late.learn(x, ids=range(1000), observe=False)
    late.feedback(range(1000), labels)
    for labelled in (prompt, late):
        assert np.array_equal(labelled.weights, plain.weights)
        assert labelled.evaluate(x, labels).accuracy > 0.97


def test_a_late_label_goes_to_the_rows_winner_and_not_to_the_unit_that_it_seeded():
    model = Model("som", dim=1, grid=(1, 4), start="pca")
    model.learn([[3], [2], [1], [0]], ids=list("abcd"))
    model.feedback(["a"], ["high"])
    assert model.neurons().labels.tolist() == [None, None, None, "high"]
