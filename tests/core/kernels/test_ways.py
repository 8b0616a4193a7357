"""The ways to the bounds. No answer shows which one was taken, so these tests look at the index itself."""

import numpy as np
import pytest

from tests.core.hard_data import DATA, draw
from tests.core.search_oracle import as_points, assert_exact, squared_distances
from tests.core.snapshots import answer_bits, differences, snapshot
from voronoid import Model
from voronoid.kernels.codebook import COARSE, FINE, PROJECTED
from voronoid.kernels.cpu import TARGET

needs_bytes = pytest.mark.skipif(TARGET.byte_instruction is None, reason="int8 is not used on this CPU")
SHORT_CUTS = [
    pytest.param(PROJECTED, 700, 2, id="projected in 2"),
    pytest.param(PROJECTED, 300, 5, id="projected in 5"),
    pytest.param(COARSE, 530, 131, id="int8", marks=needs_bytes),
]


def status(model):
    return model._state.layer.book.status[0]


def with_short_cut(model):
    """However much it costs."""
    status(model)["debt"] = status(model)["rest"] = 0
    return model


def without_short_cut(model):
    status(model)["rest"] = 2**60
    return model


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("way", "neurons", "dim"), SHORT_CUTS)
@pytest.mark.parametrize("data", DATA)
def test_each_short_cut_finds_what_a_full_search_does(data, way, neurons, dim, metric):
    weights, x = draw(data, neurons, 48, dim)
    x[::7, 1::2] = x[3::14, 0] = np.nan
    x[np.nansum(x != 0, axis=1, where=~np.isnan(x)) == 0] = weights[0]
    model = Model("kohonen", weights=weights, metric=metric, allow_missing=True)
    for rows in np.split(x, [1, 2, 8, 14, 15, 21, 27, 33, 39, 45]):
        assert_exact(with_short_cut(model).classify(rows, observe=False), rows, model.neurons(), metric == "cosine")
        assert status(model)["way"] == way


@needs_bytes
@pytest.mark.parametrize("data", DATA)
def test_int8_bounds_are_never_above_the_distance(data):
    weights, x = draw(data, 530, 20, 131)
    model = Model("kohonen", weights=weights)
    for row in x:
        with_short_cut(model).classify(row, observe=False)
        distances = squared_distances(as_points(row, cosine=False), weights) * status(model)["gain"]
        assert np.all(model._state.layer.book.lookup.bounds[0, : len(weights)] <= distances)


@needs_bytes
@pytest.mark.parametrize("features", [np.s_[:], np.s_[:64], np.s_[:2], np.flatnonzero(np.arange(64) % 4 < 2)], ids=str)
def test_int8_sums_do_not_overflow_when_a_row_lies_along_a_neuron(features):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.01, (400, 256))
    weights[:2, features] += [[1], [-1]]  # all the length is in the features that share one int16
    model, x = Model("kohonen", weights=weights), weights[[0, 1, 0, 1]] * [[1], [1], [3], [0.6]]
    assert model.classify(x).winner.tolist() == [0, 1, 0, 1]
    assert status(model)["way"] == COARSE
    distances = [squared_distances(point, weights) for point in as_points(x, cosine=False)]
    bounds = model._state.layer.book.lookup.bounds[:4, :400]
    assert np.all(bounds <= distances)
    assert np.all(bounds >= distances - 0.2 * (x**2).sum(axis=1, keepdims=True) - 0.2 * (weights**2).sum(axis=1))


LEARNERS = {
    "kohonen": lambda neurons: ("kohonen", {"neurons": neurons}),
    "deferred": lambda neurons: ("kohonen", {"neurons": neurons, "update_every": 5, "metric": "cosine"}),
    "map": lambda neurons: ("som", {"grid": (neurons // 20, 21), "radius": 0.4}),
    "lvq3": lambda neurons: ("lvq", {"rule": "lvq3", "neurons": neurons}),
    "adaptive": lambda neurons: ("lvq", {"max_neurons": neurons + 40}),
}


@pytest.mark.parametrize(("way", "neurons", "dim"), SHORT_CUTS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_learning_does_not_depend_on_the_way(learner, way, neurons, dim):
    rng = np.random.default_rng(1)
    x, labels = rng.normal(size=(2400, dim)) * np.linspace(1, 3, dim), rng.integers(4, size=2400)
    kind, settings = LEARNERS[learner](neurons)
    short, full = Model(kind, dim=dim, **settings), without_short_cut(Model(kind, dim=dim, **settings))
    parts, expected = [], []
    for rows in np.split(np.arange(2400), 60):
        parts.append(with_short_cut(short).learn(x[rows], labels[rows]))
        expected.append(full.learn(x[rows], labels[rows]))
        if rows[0] == 1600 and kind != "som":
            for model in (short, full):
                model.remove_neuron(model.neuron_ids[5])
    with_short_cut(short).classify(x[0], observe=False)
    assert (status(short)["way"], status(full)["way"]) == (way, FINE)
    assert answer_bits(*parts) == answer_bits(*expected)
    assert differences(snapshot(short), snapshot(full)) == []


@pytest.mark.parametrize("widest", range(3))
def test_the_projection_takes_the_widest_axis_and_visits_few_neurons(widest):
    rng = np.random.default_rng(widest)
    weights, x = np.split(rng.uniform(size=(5100, 3)) * np.where(np.arange(3) == widest, 20, 1), [5000])
    weights[0, widest - 1] = 1e4  # one wild neuron does not decide
    model, visited = Model("kohonen", weights=weights), []
    for row in x:
        model.classify(row)
        visited.append(status(model)["last"] - status(model)["first"])
    assert (status(model)["way"], status(model)["axis"]) == (PROJECTED, widest)
    assert np.mean(visited) < len(weights) / 20


@pytest.mark.parametrize(
    ("data", "neurons", "dim"), [("normal", 1000, 12), pytest.param("tight clusters", 600, 200, marks=needs_bytes)]
)
def test_a_way_that_does_not_pay_is_left_and_later_tried_again(data, neurons, dim):
    weights, x = draw(data, neurons, 500, dim)
    model = Model("kohonen", weights=weights)
    model.classify(x[:1])
    tried = status(model)["way"]
    model.classify(x)
    assert (tried != FINE, status(model)["way"]) == (True, FINE)
    status(model)["rest"] = 1
    model.classify(x[:1])
    assert status(model)["way"] == tried


@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_empty_places_do_not_send_the_projection_over_every_neuron(kind):
    weights = np.arange(1001.0)[:, None]
    model = Model(kind, weights=weights, weight_labels=np.arange(1001) % 2)
    model.classify(weights[-1] + 0.25)
    assert status(model)["way"] == PROJECTED
    assert status(model)["last"] - status(model)["first"] <= 64
