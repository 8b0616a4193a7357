"""What the server works out for the page."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from tests.service.page.support import new_candidate, settled
from tests.service.support import clusters, wait_until
from voronoid import Model
from voronoid_proto import codec
from voronoid_proto.v1 import live_pb2 as pb
from voronoid_proto.v1.live_pb2_grpc import LiveServiceStub
from voronoid_service.live.pictures import Easel
from voronoid_service.live.projection import project
from voronoid_service.live.trends import KEPT, Trend, Trends
from voronoid_service.registry import Registry


@pytest.fixture
def live(channel):
    return LiveServiceStub(channel)


def cloud(seed, rows=300, dim=20):
    rng = np.random.default_rng(seed)
    return (
        rng.normal(size=(rows, dim)) * np.r_[9, 6, np.ones(dim - 2)] @ np.linalg.qr(rng.normal(size=(dim, dim))).Q
    ).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_the_projection_is_scikit_learns_pca_in_the_models_metric(seed):
    weights, metric = cloud(seed), np.random.default_rng(seed).uniform(0.5, 2, 20)
    pca, ours = PCA(2, svd_solver="full"), project(weights, metric)
    gaps, expected = pdist(ours.positions), pdist(pca.fit_transform(weights * np.sqrt(metric)))
    np.testing.assert_allclose(gaps / gaps.mean(), expected / expected.mean(), atol=1e-3)
    assert ours.variance_shown == pytest.approx(pca.explained_variance_ratio_.sum(), abs=1e-4)


def test_the_plane_keeps_still_until_a_much_better_one_appears():
    first = project(cloud(0), np.ones(20))
    assert np.array_equal(project(cloud(0) + cloud(1) / 20, np.ones(20), first.axes).axes, first.axes)
    assert project(cloud(1), np.ones(20), first.axes).variance_shown > 0.8


@pytest.mark.parametrize("size", [0, 1e-30, 1, 1e37])
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (5, 1), (1, 3), (2, 2), (2, 3), (9, 4), (3, 16_384)], ids=str)
def test_any_codebook_has_a_finite_projection(shape, size):
    weights = (np.random.default_rng(0).normal(size=shape) * size).astype(np.float32)
    first = project(weights, np.ones(shape[1]))
    for each in (first, project(weights, np.ones(shape[1]), first.axes)):
        assert each.positions.shape == (shape[0], 2)
        assert np.isfinite(each.positions).all()
        assert 0 <= each.variance_shown <= 1 + 1e-9


def test_traffic_follows_recent_hits():
    model, easel = Model("kohonen", weights=[[0], [10]]), Easel()

    def shares_after(x):
        model.learn(x)
        return np.frombuffer(easel.draw(model.info().settings, model.neurons()).traffic, "<f4")

    assert shares_after([[0]] * 30_000 + [[10]] * 10_000).tolist() == [0.75, 0.25]
    assert shares_after([[10]] * 1000) == pytest.approx([0.75 / np.e, 1 - 0.75 / np.e])


def test_a_trend_gives_rates_and_shares_and_is_bounded():
    start = replace(Model("kohonen", dim=1).info(), novelty_ready=True)
    trend = Trend(start, 0)
    for n in range(1, 1001):
        trend.note(replace(start, observed=200 * n, learned=50 * n, flagged=6 * n, recent_accuracy=0.5), 2 * n)
    times, *curves = trend.curves()
    assert (len(times), times[-1]) == (KEPT, 2000)
    assert [set(curve) for curve in curves] == [{100}, {25}, {0.5}, {0.03}]
    trend.note(start, 2002, replaced=True)
    assert trend.observed_rate(2).tolist() == [100, 80]


def test_trends_ask_nothing_of_an_idle_model(monkeypatch):
    async def follow():
        registry = Registry()
        served = await registry.add("m", lambda: Model("kohonen", dim=1))
        monkeypatch.delattr(Model, "info")
        return Trends(registry).of(served.key)

    assert asyncio.run(follow()) is not None


def test_a_maps_picture_is_its_grid(client, live):
    model = client.create("m", "som", dim=8, grid=(3, 4))
    model.learn(*clusters(2000))
    picture, tables = live.GetPicture(pb.GetPictureRequest(model="m")), model.map()
    assert codec.read_vectors(picture.positions).tolist() == [[x, y] for y in range(3) for x in range(4)]
    assert (picture.ids, picture.hits) == (tables.neuron_ids.tobytes(), tables.hits.tobytes())
    assert picture.u_matrix == tables.u_matrix.astype("<f4").tobytes()
    assert codec.read_labels(picture.labels, 12).decode().tolist() == model.neurons().labels.tolist()


def test_a_large_model_shows_its_busiest_neurons_and_a_callers_own_change(client, live):
    x, _ = clusters(5000)
    model = client.create("m", "kohonen", weights=x)
    model.learn(x[-100:])
    picture = live.GetPicture(pb.GetPictureRequest(model="m"))
    assert (picture.neurons, picture.positions.rows) == (5000, 4096)
    assert set(np.frombuffer(picture.ids, "<i8")) > set(range(4900, 5000))
    model.remove_neuron(0)
    assert live.GetPicture(pb.GetPictureRequest(model="m", least_revision=picture.revision + 1)).neurons == 4999


def test_the_overview_puts_first_what_needs_attention(client, live):
    models = {name: settled(client, name) for name in ("a calm", "b waiting", "d drifting")}
    new_candidate(models["b waiting"])
    models["d drifting"].classify(clusters(1000)[0] + 2)
    client.create("c new", "som", dim=2).freeze()
    overview = live.GetOverview(pb.GetOverviewRequest())
    assert [(line.name, pb.ModelState.Name(line.state), line.frozen) for line in overview.models] == [
        ("d drifting", "MODEL_STATE_DRIFTING", False),
        ("c new", "MODEL_STATE_WARMING_UP", True),
        ("b waiting", "MODEL_STATE_FINE", False),
        ("a calm", "MODEL_STATE_FINE", False),
    ]
    assert [count.models for count in overview.counts] == [1, 1, 2]
    assert overview.models[0].drift_score == max(models["d drifting"].drift().scores.values())
    assert [line.name for line in live.GetOverview(pb.GetOverviewRequest(name_contains="CAL")).models] == ["a calm"]


def test_a_rollback_is_no_negative_rate(client, live):
    def rates():
        return np.frombuffer(live.GetStatus(pb.GetStatusRequest(model="m")).trend.learned_rate, "<f4")

    model = client.create("m", "kohonen", dim=8)
    model.snapshot("empty")
    model.learn(clusters(1000)[0])
    wait_until(lambda: len(rates()))
    model.rollback("empty")
    seen = len(rates())
    wait_until(lambda: len(rates()) > seen)
    assert rates().min() >= 0
