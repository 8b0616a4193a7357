import numpy as np
import pytest
from minisom import MiniSom

from tests.core.learning_oracle import Oracle, squared_grid_distances
from tests.core.snapshots import reloaded
from tests.core.traffic import Blobs
from voronoid import InvalidInput, Model

SHAPES = [
    {"topology": topology, "toroidal": toroidal}
    for topology in ("rectangular", "hexagonal")
    for toroidal in (False, True)
]


def counting(grid, **settings):
    """A map of one feature, whose weights are the numbers of its units."""
    return Model("som", grid=grid, weights=np.arange(grid[0] * grid[1])[:, None], **settings)


def as_minisom(weights, grid, **settings):
    """MiniSom's first index is the column. With an odd number of rows, it shifts the same ones."""
    rows, columns = grid
    peer = MiniSom(columns, rows, weights.shape[1], **settings)
    peer.get_weights()[:] = weights.reshape(rows, columns, -1).swapaxes(0, 1)
    return peer


@pytest.mark.parametrize("more", [{}, {"update_every": 7}, {"metric": "cosine"}], ids=str)
@pytest.mark.parametrize("neighbourhood", ["gaussian", "bubble"])
@pytest.mark.parametrize("grid", [(6, 9), (2, 1), (4, 2), (2, 22)], ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_learning_equals_a_one_at_a_time_loop(shape, grid, neighbourhood, more):
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(grid[0] * grid[1], 3)), rng.normal(size=(150, 3))
    schedule = {"learning_rate": 0.3, "min_learning_rate": 0.02, "radius": 3, "min_radius": 0.6, "half_life": 12}
    model = Model("som", grid=grid, weights=weights, neighbourhood=neighbourhood, **schedule, **shape, **more)
    oracle = Oracle(model.info().settings, weights)
    assert model.learn(x, observe=False).winner.tolist() == [oracle.learn(row)[0] for row in x]
    np.testing.assert_allclose(model.weights, oracle.weights, atol=1e-6)


# The Gaussian is cut at 1e-3, so its radius is wide enough to cover the grid. MiniSom's bubble is an open square.
@pytest.mark.parametrize(
    ("topology", "neighbourhood", "radius", "sigma"),
    [("rectangular", "gaussian", 1.5, 1.5), ("hexagonal", "gaussian", 1.5, 1.5), ("rectangular", "bubble", 1.5, 2)],
)
def test_learning_equals_minisom(topology, neighbourhood, radius, sigma):
    rng, grid = np.random.default_rng(0), (5, 4)
    weights, x = rng.normal(size=(20, 3)).astype(np.float32), rng.normal(size=(500, 3)).astype(np.float32)
    shared = {"topology": topology, "learning_rate": 0.1}
    model = Model("som", grid=grid, weights=weights, neighbourhood=neighbourhood, radius=radius, **shared)
    peer = as_minisom(weights, grid, neighborhood_function=neighbourhood, sigma=sigma, **shared)
    for row in x:
        peer.update(row, peer.winner(row), 0, 1)  # always its first step, so nothing decays
    model.learn(x, observe=False)
    np.testing.assert_allclose(model.weights, peer.get_weights().swapaxes(0, 1).reshape(20, 3), atol=1e-5)


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_the_reports_equal_minisoms(topology):
    rng, grid = np.random.default_rng(0), (5, 7)
    weights, x = rng.normal(size=(35, 3)).astype(np.float32), rng.normal(size=(500, 3)).astype(np.float32)
    model = Model("som", grid=grid, weights=weights, topology=topology)
    peer = as_minisom(weights, grid, topology=topology)
    model.classify(x)
    tables, evaluation = model.map(), model.evaluate(x)
    assert np.array_equal(tables.hits, peer.activation_response(x).T)
    np.testing.assert_allclose(tables.u_matrix / tables.u_matrix.max(), peer.distance_map("mean").T)
    assert evaluation.mean_error == pytest.approx(peer.quantization_error(x))
    assert evaluation.topographic_error == pytest.approx(peer.topographic_error(x))


def test_units_go_row_by_row():
    model = counting((2, 5))
    answers = model.classify([[7.1]])
    assert (answers.winner[0], answers.runner_up[0]) == (7, 8)
    assert model.map().neuron_ids[1, 2] == 7
    assert np.argwhere(model.map().hits).tolist() == [[1, 2]]
    assert model.evaluate([[7.1]]).topographic_error == 0


def test_the_end_of_a_row_does_not_touch_the_start_of_the_next_unless_the_map_is_a_torus():
    errors = [counting((2, 5), toroidal=wraps).evaluate([[4.4]]).topographic_error for wraps in (False, True)]
    assert errors == [1, 0]


def test_a_hexagonal_bubble_of_radius_one_moves_the_winner_and_its_six_neighbours():
    model = counting((3, 3), topology="hexagonal", neighbourhood="bubble", radius=1)
    model.learn([[4.1]])
    assert np.flatnonzero(model.weights.ravel() != np.arange(9)).tolist() == [1, 2, 3, 4, 5, 7, 8]


@pytest.mark.parametrize("grid", [(4, 5), (2, 2), (2, 1)], ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_u_matrix_is_the_mean_distance_to_the_adjacent_units_in_the_models_metric(shape, grid):
    model = Model("som", dim=2, grid=grid, **shape)
    model.learn(np.random.default_rng(0).normal(0, [1, 100], (300, 2)))
    settings, neurons = model.info().settings, model.neurons()
    for unit, found in enumerate(model.map().u_matrix.ravel()):
        apart = squared_grid_distances(settings, unit)
        gaps = neurons.weights[(apart > 0) & (apart <= 2)] - neurons.weights[unit]
        assert found == pytest.approx(np.sqrt(gaps**2 @ neurons.feature_weights).mean(), rel=1e-5)


@pytest.mark.parametrize(
    ("hits", "toroidal", "clusters"),
    [
        ([2, 9, 2, 0, 5, 30, 5], False, [1, 1, 1, -1, 0, 0, 0]),
        ([40, 30, 2, 1, 1, 20, 25], False, [0, 0, 0, 0, 1, 1, 1]),
        ([40, 30, 2, 1, 1, 20, 25], True, [0] * 7),
        ([30, 31, 26, 25, 27, 30, 29], False, [0] * 7),
        ([0] * 7, False, [-1] * 7),
    ],
)
def test_clusters_form_around_peaks_that_a_deep_valley_parts(hits, toroidal, clusters):
    model = counting((1, 7), toroidal=toroidal)
    model.classify(np.repeat(np.arange(7), hits)[:, None])
    assert model.map().hits.tolist() == [hits]
    assert model.map().clusters.tolist() == [clusters]


def test_each_class_of_a_fitted_map_is_one_cluster():
    x, classes = Blobs().labelled(3000)
    model = Model("som", dim=8)
    model.fit(x)
    clusters = model.map().clusters.ravel()[model.classify(x, observe=False).winner]
    assert len(set(zip(classes, clusters, strict=True))) == len(set(clusters)) == 4


@pytest.mark.parametrize("start", ["pca", "samples"])
@pytest.mark.parametrize("neighbourhood", ["gaussian", "bubble"])
def test_a_map_unfolds_over_a_square(start, neighbourhood):
    x = np.random.default_rng(0).random((21_000, 2))
    model = Model("som", dim=2, grid=(8, 8), start=start, neighbourhood=neighbourhood, scale="none")
    model.learn(x[:20_000])
    evaluation = model.evaluate(x[20_000:])
    assert evaluation.topographic_error < 0.05
    assert evaluation.mean_error < 0.07  # a perfect lattice gives 0.048


def test_a_map_that_is_not_filled_yet_reports_the_units_it_has():
    model = Model("som", dim=1, grid=(2, 2), scale="none")
    assert model.map().neuron_ids.tolist() == [[-1, -1], [-1, -1]]
    model.learn([[0], [1], [5]])
    assert model.map().neuron_ids.tolist() == [[0, 1], [2, -1]]
    np.testing.assert_array_equal(model.map().u_matrix, [[3, 2.5], [4.5, np.nan]])


def test_a_promoted_candidate_takes_over_an_idle_unit_under_a_new_id():
    blobs = Blobs()
    model = Model("som", grid=(1, 5), weights=np.insert(blobs.centres, 2, -100, axis=0))
    model.classify(blobs.rows(3000))
    model.classify(blobs.around(40, 20, spread=0.1))
    assert model.promote(model.candidates()[0].id).replaced_id == 2
    assert reloaded(model).map().neuron_ids.tolist() == [[0, 1, 5, 3, 4]]


def test_a_promoted_unit_is_moved_by_its_own_rows_and_not_by_its_neighbours():
    blobs, model = Blobs(), Model("som", dim=8, grid=(4, 4))
    model.learn(blobs.rows(5000))
    model.classify(blobs.around(40, 20, spread=0.1))
    candidate = model.candidates()[0]
    neuron_id = model.promote(candidate.id).neuron_id
    model.learn(blobs.rows(5000))
    assert np.array_equal(model.weights[model.neuron_ids == neuron_id], [candidate.centre])
    model.learn(candidate.centre + 0.1)
    assert np.all(model.weights[model.neuron_ids == neuron_id] > candidate.centre)


@pytest.mark.parametrize(
    "settings",
    [{"radius": 0}, {"radius": 0, "neighbourhood": "bubble"}, {"radius": 262_144}, {"grid": (1, 1)}, {"half_life": 1}],
    ids=str,
)
@pytest.mark.parametrize("dim", [1, 8])
def test_degenerate_maps_stay_finite_in_one_epoch_and_in_a_stream(settings, dim):
    x = Blobs(dim=dim).rows(500)
    model = Model("som", dim=dim, **settings)
    model.fit(x, epochs=1)
    model.learn(x)
    assert np.isfinite(reloaded(model).weights).all()
    assert np.isfinite(model.map().u_matrix).all()


@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_other_kinds_have_no_map(kind):
    with pytest.raises(InvalidInput, match=f'this is a "{kind}" model'):
        Model(kind, dim=2).map()
