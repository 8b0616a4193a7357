"""Cheap calls run on the event loop, and dear ones on a thread. In process, since only here can a test see which."""

import asyncio
import threading

import pytest

from tests.service.support import PATIENCE, clusters, learn_request, vectors
from voronoid import Model, drift
from voronoid_proto.v1.common_pb2 import Labels
from voronoid_proto.v1.vectors_pb2 import ClassifyRequest, FeedbackRequest
from voronoid_service.registry import Registry
from voronoid_service.servicers.vectors import VectorServicer

X, WHICH = clusters(400, dim=32)
LAYER = {"kind": "kohonen", "weights": X}
MAP = {"kind": "som", "weights": X, "grid": (20, 20)}
LVQ = {"kind": "lvq", "weights": X, "weight_labels": WHICH, "scale": "standard"}
REQUESTS = {
    "learn": lambda rows: learn_request(X[:rows]),
    "classify": lambda rows: ClassifyRequest(model="m", vectors=vectors(X[:rows])),
    "feedback": lambda rows: FeedbackRequest(model="m", ids=["id"] * rows, labels=Labels(numbers=[1] * rows)),
}


def runs_on_the_loop(settings, verb, rows, observed=0):
    registry, model, threads = Registry(), Model(**settings), []
    model.classify(X[:observed])
    method = getattr(model, verb)

    def watched(*arguments, **keywords):
        threads.append(threading.current_thread())
        return method(*arguments, **keywords)

    async def scenario():
        await registry.add("m", lambda: model)
        await getattr(VectorServicer(registry), verb.title())(REQUESTS[verb](rows))

    setattr(model, verb, watched)
    asyncio.run(scenario())
    assert asyncio.run(registry.close(PATIENCE))
    return threads == [threading.current_thread()]


@pytest.mark.parametrize("verb", REQUESTS)
@pytest.mark.parametrize(
    "settings", [LAYER, MAP, LVQ, LVQ | {"allow_missing": True}], ids=["layer", "map", "lvq", "gaps"]
)
def test_a_few_rows_need_no_thread_and_many_get_one(settings, verb):
    assert runs_on_the_loop(settings, verb, 4)
    assert not runs_on_the_loop(settings, verb, 400)


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param(MAP, id="map"),
        pytest.param(LAYER | {"update_every": 1000}, id="deferred"),
        pytest.param(LAYER | {"allow_missing": True}, id="missing values"),
        pytest.param(LVQ, id="adaptive"),
    ],
)
def test_dear_rows_get_a_thread_sooner(settings):
    assert runs_on_the_loop(LAYER, "learn", 100)
    assert not runs_on_the_loop(settings, "learn", 100)


def test_a_map_is_dear_only_when_it_learns():
    assert runs_on_the_loop(MAP, "classify", 100)


def test_a_map_that_waits_for_its_principal_components_learns_on_a_thread():
    assert not runs_on_the_loop({"kind": "som", "dim": 32, "start": "pca"}, "learn", 1)
    assert runs_on_the_loop({"kind": "som", "dim": 32, "start": "samples"}, "learn", 1)


def test_only_the_batches_that_begin_and_end_the_drift_reference_get_a_thread(monkeypatch):
    settings, steps = LAYER | {"baseline_size": 40}, []
    model, review = Model(**settings), drift.review
    with monkeypatch.context() as patch:
        patch.setattr(drift, "review", lambda *arguments: (steps.append(model.info().observed), review(*arguments)))
        model.classify(X)
    assert len(steps) == 2
    for step in steps:
        assert runs_on_the_loop(settings, "classify", 2, observed=step - 3)
        assert not runs_on_the_loop(settings, "classify", 3, observed=step - 3)
        assert not runs_on_the_loop(settings, "learn", 3, observed=step - 3)
        assert runs_on_the_loop(settings, "feedback", 3, observed=step - 3)
        assert runs_on_the_loop(settings, "classify", 3, observed=step)
