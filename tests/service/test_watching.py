"""What watchers and clock times cost. In process, since only here can a test count readings and marks."""

import asyncio
import itertools
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.service.support import PATIENCE
from voronoid import Model
from voronoid.kernels.journal import KEPT
from voronoid_proto.v1.monitoring_pb2 import WatchRequest
from voronoid_service import bell, timeline
from voronoid_service.registry import Registry
from voronoid_service.servicers.monitoring import MonitoringServicer


@pytest.fixture
def scenario(monkeypatch):
    """Runs a coroutine that takes a served model, whose readings of events are counted, and a way to watch it."""
    monkeypatch.setattr(bell, "_DELAY_SECONDS", 0)
    registry, model = Registry(), Model("kohonen", weights=[[0], [1]], max_neurons=2)
    servicer, model.events = MonitoringServicer(registry), Mock(wraps=model.events)

    async def run(play):
        await play(await registry.add("m", lambda: model), lambda: servicer.Watch(WatchRequest(model="m")))

    yield lambda play: asyncio.run(run(play))
    assert asyncio.run(registry.close(PATIENCE))


async def apply(served, action):
    await served.change(action, brief=True)
    for _ in range(10):  # enough passes of the loop for any watcher to wake and read
        await asyncio.sleep(0)


def test_watchers_share_their_readings_and_take_none_while_nothing_happens(scenario):
    async def play(served, watch):
        watches = [watch() for _ in range(50)]
        await asyncio.gather(*map(anext, watches))
        waiting = asyncio.gather(*map(anext, watches))
        for _ in range(20):
            await apply(served, lambda model: model.classify([[0]]))
        assert served.model.events.call_count == 1
        await apply(served, lambda model: model.remove_neuron(0))
        assert [response.page.after for response in await waiting] == [3] * 50
        assert served.model.events.call_count == 2

    scenario(play)


def test_nothing_is_read_or_held_for_a_stalled_watcher(scenario):
    async def play(served, watch):
        await anext(stalled := watch())
        for value in range(KEPT):  # two events each
            await apply(served, lambda model, value=value: model.add_neuron([value]))
        assert served.model.events.call_count == 1
        page = (await anext(stalled)).page
        assert (page.missed, page.events[0].sequence) == (True, 2 + KEPT + 1)

    scenario(play)


def test_a_watcher_that_leaves_takes_nobodys_reading_with_it(scenario):
    async def play(served, watch):
        leaving, staying = (asyncio.ensure_future(anext(watch())) for _ in range(2))
        await asyncio.sleep(0)
        leaving.cancel()
        assert (await staying).page.after == 2

    scenario(play)


def test_marks_are_bounded_and_every_kept_event_keeps_its_time(monkeypatch):
    model = Model("lvq", weights=[[0], [1]], weight_labels=[0, 1], max_neurons=4, scale="none")
    times, calls = timeline.Timeline(start=2), itertools.count(1)
    monkeypatch.setattr(timeline, "time", SimpleNamespace(time=lambda: next(calls)))
    expected = {}

    def note():
        before = times.latest
        times.mark(model, model.info().latest_event)
        expected.update(dict.fromkeys(range(before + 1, times.latest + 1), times.seconds[-1]))
        assert len(times.sequences) <= timeline.MOST_MARKS

    model.remove_neuron(0)  # this event outlives thousands of routine ones
    note()
    for label in range(2, timeline.MOST_MARKS + 100):
        model.learn([[label]], [label], observe=False)  # a new label gets a neuron
        note()
    assert len(set(expected.values())) > timeline.MOST_MARKS
    events = times.with_times(model.events(limit=1000)).events
    assert events[0].sequence == 3
    assert [event.time.timestamp() for event in events] == [expected[event.sequence] for event in events]
