"""`watch`, and the clock times of events."""

import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.service.support import PATIENCE, clusters, file_of, metric, strangers, wait_until
from voronoid import InvalidInput, Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client, LimitReached, ModelNotFound, Unavailable


@pytest.fixture
def model(client):
    """Its two neurons are events 1 and 2."""
    return client.create("m", "kohonen", weights=[[0], [1]])


@pytest.fixture
def distant(relay, model):
    """The same model, through the relay."""
    with Client(relay.address, patience=3600) as client:
        yield client.model("m")


def sequences(page):
    return [event.sequence for event in page.events]


def events_until(watch, last):
    events = []
    while not events or events[-1].sequence < last:
        page = next(watch)
        assert not page.missed
        events += page.events
    return events


def upload(client, neurons):
    file = file_of(Model("kohonen", weights=np.arange(neurons)[:, None]))
    return client.upload("m", io.BytesIO(file), replace=True)


@pytest.mark.parametrize(("after", "expected"), [(None, [3]), (0, [1, 2, 3]), (1, [2, 3]), (2, [3])])
def test_a_watch_begins_where_it_is_asked_to(model, after, expected):
    with model.watch(after) as watch:
        model.add_neuron([5])
        assert [event.sequence for event in events_until(watch, 3)] == expected


@pytest.mark.parametrize("kinds", [None, ["drift_began", "candidate_ready"]], ids=["all", "some"])
def test_a_watcher_is_told_what_a_stream_causes(client, kinds):
    model = client.create("m", "kohonen", dim=8, neurons=4, growth="auto", baseline_size=400)
    with model.watch(kinds=kinds) as watch:
        list(model.stream([*np.split(clusters(3000)[0], 30), strangers(200, at=40)], learn=True))
        listed = model.events(kinds=kinds).events
        watched = events_until(watch, listed[-1].sequence)
    assert {"drift_began", "candidate_ready"} <= {event.kind for event in watched}
    assert list(map(vars, watched)) == list(map(vars, listed))  # with their times


def test_a_backlog_of_several_pages_needs_no_new_event_to_arrive(client):
    model = client.create("m", "kohonen", weights=np.arange(1020)[:, None])
    with model.watch(0) as watch:
        assert sequences(next(watch)) + sequences(next(watch)) == list(range(1, 1021))


def test_forgotten_events_are_reported(client):
    model = client.create("m", "kohonen", weights=np.arange(1030)[:, None])
    with model.watch(5) as late, model.watch(6) as in_time:
        pages = [next(late), next(in_time)]
    assert [(page.missed, page.events[0].sequence) for page in pages] == [(True, 7), (False, 7)]


def test_an_event_has_the_time_of_its_call_unless_it_was_uploaded(client):
    def times():
        return [event.time for event in model.events().events]

    clock = [datetime.now(UTC)]
    model = client.create("m", "kohonen", weights=[[0]])
    clock.append(datetime.now(UTC))
    model.add_neuron([1])
    clock.append(datetime.now(UTC))
    assert clock[0] <= times()[0] <= clock[1] <= times()[1] <= clock[2]
    upload(client, neurons=2).add_neuron([5])
    assert times()[:2] == [None, None]
    assert times()[2] >= clock[2]


def test_a_watch_that_cannot_begin_fails_at_once(client, model):
    with pytest.raises(InvalidInput, match="latest event is 2"):
        model.watch(3)
    with pytest.raises(InvalidInput, match="a kind of event"):
        model.watch(kinds=["drift"])
    client.delete("m")
    with pytest.raises(ModelNotFound):
        model.watch()


def test_a_watch_ends_when_its_model_is_deleted_even_if_the_name_is_taken_again(client, model):
    with model.watch() as watch:
        client.delete("m")
        client.create("m", "kohonen", weights=[[0]])
        with pytest.raises(ModelNotFound, match="'m' was deleted"):
            next(watch)


@pytest.mark.parametrize("neurons", [1, 2, 7], ids=["fewer events", "as many", "more"])
def test_a_watch_goes_on_with_a_replacement_and_says_so(client, model, neurons):
    with model.watch() as watch:
        upload(client, neurons)
        assert vars(next(watch)) == {"events": [], "after": neurons, "missed": True}
        model.add_neuron([50])
        page = next(watch)
    assert (sequences(page), page.missed) == ([neurons + 1], False)


def test_a_watch_resumes_after_a_break_with_nothing_lost_or_repeated(model, distant, relay):
    with ThreadPoolExecutor(1) as threads, distant.watch() as watch:
        for latest in (3, 4):  # the first break comes before any event
            relay.turned_away.clear()
            with relay.broken():
                model.add_neuron([latest])
                reading = threads.submit(next, watch)
                assert relay.turned_away.wait(PATIENCE)
            page = reading.result(PATIENCE)
            assert (sequences(page), page.missed) == ([latest], False)


def test_a_replacement_during_a_break_is_noticed(client, distant, relay):
    with distant.watch() as watch:
        with relay.broken():
            upload(client, neurons=7).add_neuron([50])
        page = next(watch)
    assert (sequences(page), page.missed) == ([8], True)


def test_a_watch_gives_up_when_the_clients_patience_ends(model, relay):
    with (
        Client(relay.address, patience=0.3) as client,
        client.model("m").watch() as watch,
        relay.broken(),
        pytest.raises(Unavailable, match=relay.address),
    ):
        next(watch)


def test_closing_frees_a_reader_that_waits_for_the_server(distant, relay):
    with ThreadPoolExecutor(1) as threads, distant.watch() as watch, relay.broken():
        reading = threads.submit(list, watch)
        assert relay.turned_away.wait(PATIENCE)
        watch.close()
        assert reading.result(PATIENCE) == []


def test_closing_frees_a_reader_that_waits_for_events_and_the_servers_stream(server, model):
    with ThreadPoolExecutor(1) as threads, model.watch() as watch:
        reading = threads.submit(list, watch)
        wait_until(lambda: reading.running() and metric(server, "voronoid_open_streams") == 1)
    assert reading.result() == []
    wait_until(lambda: metric(server, "voronoid_open_streams") == 0)


def test_a_watch_counts_as_a_stream_and_does_not_delay_a_stop():
    with local_server("--grace", "3600", "--max-streams", "1") as server, Client(server.address, patience=0) as client:
        model = client.create("m", "kohonen", dim=1)
        with model.watch() as watch:
            with pytest.raises(LimitReached, match="--max-streams"):
                model.watch()
            server.process.terminate()
            with pytest.raises(Unavailable, match="the server is stopping"):
                next(watch)
        assert server.process.wait(PATIENCE) == 0
        assert {line["level"] for line in server.log_lines()} == {"INFO"}, server.log()
