import numpy as np
import pytest

from tests.core.hard_data import DATA, draw
from tests.core.search_oracle import assert_exact
from tests.core.snapshots import answer_bits, reloaded
from voronoid import Model

METRICS = ["euclidean", "cosine"]


def check_search(model, x):
    """In one call, then row by row, which takes another path and meets an index that has adapted to the traffic."""
    answers = model.classify(x, observe=False)
    assert_exact(answers, x, model.neurons(), model.info().settings.cosine)
    assert answer_bits(*(model.classify(row, observe=False) for row in x)) == answer_bits(answers)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("neurons", "dim"),
    [(1, 2), (1, 1100), (2, 3), (3, 1), (15, 17), (16, 16), (17, 31), (33, 33), (65, 2), (257, 129), (1025, 7),
     (130, 1100), (5000, 2), (5000, 65), (5000, 1100)],
)  # fmt: skip
def test_winners_are_exact_on_odd_shapes(neurons, dim, metric):
    weights, x = draw("normal", neurons, 11 if neurons * dim > 10**6 else 75, dim)
    check_search(Model("kohonen", weights=weights, metric=metric), x)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("neurons", "dim"), [(300, 2), (97, 19), (45, 1100)])
@pytest.mark.parametrize("data", DATA)
def test_winners_are_exact_on_hard_data(data, neurons, dim, metric):
    weights, x = draw(data, neurons, 150, dim)
    check_search(Model("kohonen", weights=weights, metric=metric), x)


@pytest.mark.parametrize("data", DATA)
def test_winners_are_exact_under_standardisation(data):
    weights, x = draw(data, 97, 450, 19)
    model = Model("kohonen", weights=weights, scale="standard")
    model.learn(x[:300], observe=False)
    assert np.all(model.neurons().feature_weights != 1)
    check_search(model, x[300:])


@pytest.mark.parametrize("geometry", [{"scale": "none"}, {"scale": "standard"}, {"metric": "cosine"}], ids=str)
@pytest.mark.parametrize("data", DATA)
def test_winners_stay_exact_while_neurons_are_added_moved_and_replaced(data, geometry):
    _, x = draw(data, 10, 200, 5)
    labels = np.random.default_rng(0).integers(50, size=len(x))  # more labels than neurons, so slots are reused
    stepped, batched = (Model("lvq", dim=5, rule="olvq1", max_neurons=40, **geometry) for _ in range(2))
    steps = [stepped.learn(x[0], labels[:1])]
    for row in range(1, len(x)):
        neurons = stepped.neurons()
        steps.append(stepped.learn(x[row], labels[row : row + 1]))
        assert_exact(steps[-1], x[row : row + 1], neurons, "metric" in geometry)
    assert stepped.neuron_ids.max() >= 40
    assert answer_bits(batched.learn(x, labels)) == answer_bits(*steps)


@pytest.mark.parametrize("geometry", [{"scale": "none"}, {"scale": "standard"}, {"metric": "cosine"}], ids=str)
@pytest.mark.parametrize(("grid", "radius"), [((3, 7), 2), ((15, 11), 0.5)], ids=["without the index", "with it"])
@pytest.mark.parametrize("data", DATA)
def test_winners_stay_exact_while_a_map_learns(data, grid, radius, geometry):
    weights, x = draw(data, grid[0] * grid[1], 50, 19)
    x[::3, 1::4] = np.nan
    settings = {"grid": grid, "weights": weights, "radius": radius, "allow_missing": True, **geometry}
    stepped, steps = Model("som", **settings), []
    for row in x:
        neurons = stepped.neurons()
        steps.append(stepped.learn(row))
        assert_exact(steps[-1], [row], neurons, "metric" in geometry)
    assert np.isfinite(stepped.weights).all()
    assert answer_bits(Model("som", **settings).learn(x)) == answer_bits(*steps)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("data", DATA)
def test_winners_are_exact_with_missing_values(data, metric):
    weights, x = draw(data, 97, 100, 19)
    x[::2, 1:][np.random.default_rng(0).random((50, 18)) < 0.3] = np.nan
    check_search(Model("kohonen", weights=weights, metric=metric, allow_missing=True), x)


@pytest.mark.parametrize("data", DATA)
def test_winners_are_exact_under_learned_relevance(data):
    _, x = draw(data, 10, 700, 19)
    model = Model("lvq", dim=19)
    model.learn(x[:600], np.random.default_rng(0).integers(3, size=600))
    assert np.ptp(model.neurons().relevances) > 0
    check_search(model, x[600:])


def test_winners_stay_exact_when_the_traffic_jumps_between_scales():
    rng = np.random.default_rng(0)
    places = [(0, 1e-30), (1e30, 1e25), (0, 1), (1e4, 1e-2), (0, 1e-40), (-3e38, 1e33)]
    weights = np.concatenate([rng.normal(centre, spread, (50, 6)) for centre, spread in places])
    x = np.concatenate([rng.normal(centre, spread, (300, 6)) for centre, spread in places])
    check_search(Model("kohonen", weights=weights), np.concatenate([x, rng.permutation(x)[:300]]))


@pytest.mark.parametrize("dim", [2, 16, 64, 1100])
def test_winners_are_exact_when_rounding_errors_all_point_one_way(dim):
    # Vectors near a diagonal have equal components, which a shortened number format rounds alike.
    rng = np.random.default_rng(dim)
    drawn = rng.uniform(0.99, 1.01, (400, 1)) + rng.normal(0, 1e-5, (400, dim))
    drawn[:, 0] *= rng.uniform(0.99, 1.01, 400)
    for start in range(200, 400, 10):  # a new model each time, before its index adapts
        model, x = Model("kohonen", weights=drawn[:200]), drawn[start : start + 10]
        assert_exact(model.classify(x), x, model.neurons(), cosine=False)


def test_equal_distances_go_to_the_lowest_ids():
    rng = np.random.default_rng(0)
    weights, x = rng.integers(3, size=(500, 6)), rng.integers(3, size=(300, 6))
    expected = np.argsort(((x[:, None] - weights) ** 2).sum(axis=2), kind="stable")
    answers = Model("kohonen", weights=weights).classify(x)
    assert answers.winner.tolist() == expected[:, 0].tolist()
    assert answers.runner_up.tolist() == expected[:, 1].tolist()


def test_a_tie_goes_by_id_and_not_by_slot():
    model = Model("lvq", rule="lvq1", weights=[[9.0], [1.0]], weight_labels=["a", "b"], max_neurons=2)
    model.classify([[1.0]])
    model.learn([[-1.0]], ["a new label"], observe=False)
    model.learn([[3.0]], ["another"], observe=False)
    ids, middle = model.neuron_ids, model.weights.mean(axis=0)
    assert ids[0] > ids[1]
    assert model.classify(middle).winner[0] == reloaded(model).classify(middle).winner[0] == ids[1]


def test_close_neurons_far_from_the_origin_are_told_apart():
    answers = Model("kohonen", weights=[[10000], [10001]]).classify([[10000.6]])
    assert (answers.winner[0], answers.runner_up[0]) == (1, 0)
    assert 1 / answers.activation[0] - 1 == pytest.approx(0.4, abs=1e-3)


def test_activation_is_the_cosine_whatever_the_length():
    answers = Model("kohonen", weights=[[2, 0]], metric="cosine").classify([[5, 0], [3e30, 4e30], [0, 1e-30], [-1, 0]])
    assert answers.activation == pytest.approx([1, 0.6, 0, -1], abs=1e-6)
