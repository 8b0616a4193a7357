"""The searches that only the rules use. No answer shows their results, so they are called directly."""

import numba
import numpy as np
import pytest

from tests.core.hard_data import DATA, draw
from tests.core.search_oracle import ROUNDING, squared_distances
from voronoid import Model
from voronoid.kernels.neighbours import NEIGHBOURS, nearest_by_label


@pytest.fixture(params=[(5, 3, False), (300, 2, False), (97, 19, False), (97, 19, True), (45, 300, False)], ids=str)
def shape(request):
    """Neurons, features, and whether the rows have gaps."""
    return request.param


def searches(data, shape, rule):
    """After each row is classified: the model's state, and the true distances to its neurons."""
    neurons, dim, gaps = shape
    weights, x = draw(data, neurons, 40, dim)
    if gaps:
        x[:, 1:][np.random.default_rng(0).random((40, dim - 1)) < 0.3] = np.nan
    model = Model("lvq", rule=rule, weights=weights, weight_labels=np.arange(neurons) % 4, allow_missing=gaps)
    for row in x:
        model.classify(row, observe=False)
        yield model._state, squared_distances(row.astype(np.float64), weights)


@pytest.mark.parametrize("data", DATA)
def test_the_adaptive_rule_finds_the_true_nearest_neurons(data, shape):
    for state, distances in searches(data, shape, "adaptive"):
        slots, count = state.rules.adaptive.near.slots, min(NEIGHBOURS, len(distances))
        assert len(set(slots[:count])) == count
        assert np.all(slots[count:] == -1)
        np.testing.assert_allclose(distances[slots[:count]], np.sort(distances)[:count], rtol=ROUNDING)
        if data in ("duplicates", "corners of a cube"):  # their ties are exact, and go to the lowest id
            assert slots[:count].tolist() == np.argsort(distances, kind="stable")[:count].tolist()


@pytest.fixture(scope="module")
def by_label():
    @numba.njit
    def search(book, neurons, points, label, same):
        return nearest_by_label(book, neurons, points, 0, label, same)

    return search


@pytest.mark.parametrize("data", DATA)
def test_glvq_finds_the_true_nearest_neuron_with_a_label_and_without(data, shape, by_label):
    for row, (state, distances) in enumerate(searches(data, shape, "glvq")):
        for same in (True, False):
            slot, found = by_label(state.layer.book, state.layer.neurons, state.points, row % 4, same)
            allowed = (np.arange(len(distances)) % 4 == row % 4) == same
            assert allowed[slot]
            np.testing.assert_allclose([found, distances[slot]], distances[allowed].min(), rtol=ROUNDING)
