import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.snapshots import reloaded
from tests.core.watched import FAR, watched
from voronoid import Event, EventKind, Model

KEPT = 1024


def history(model, after=0, **query):
    """Every page from `after` on."""
    pages = [model.events(after, **query)]
    while pages[-1].after < model.info().latest_event:
        pages.append(model.events(pages[-1].after, **query))
    return [event for page in pages for event in page.events]


def churn(model, rows):
    """Labels that mean nothing make a full model replace neurons all the time."""
    rng = np.random.default_rng(0)
    model.learn(rng.normal(size=(rows, 8)), rng.choice(["a", "b"], rows), observe=False)


@pytest.fixture
def edited():
    """Events 1 to 4 are the given neurons. Then come ten pairs of an addition and a removal."""
    model, _ = watched(rows=0)
    for _ in range(10):
        model.remove_neuron(model.add_neuron(FAR).neuron_id)
    return model


def test_each_event_says_what_happened_when_and_why():
    model, blobs = watched(baseline_size=4000, max_neurons=4)
    start = model.info().latest_event
    model.classify(blobs.around(FAR, 10, spread=0.3))
    (candidate,) = model.candidates()
    replaced = model.promote(candidate.id, "new").replaced_id
    model.remove_neuron(4)
    model.classify(blobs.centres[[0] * 90])
    model.rebaseline()
    began = model.events(start, kinds="drift_began").events[0].cause
    assert model.events(start).events == [
        Event(5, EventKind.CANDIDATE_READY, 10_010, "traffic", None, candidate.id, None),
        Event(6, EventKind.NEURON_REMOVED, 10_010, "promotion", replaced, None, "abcd"[replaced]),
        Event(7, EventKind.NEURON_ADDED, 10_010, "promotion", 4, None, "new"),
        Event(8, EventKind.NEURON_REMOVED, 10_010, "user", 4, None, "new"),
        Event(9, EventKind.DRIFT_BEGAN, 10_100, began, None, None, None),
        Event(10, EventKind.DRIFT_ENDED, 10_100, "rebaseline", None, None, None),
    ]


def test_drift_that_passes_ends_by_the_traffic_and_a_calm_rebaseline_is_no_event():
    model, blobs = watched(baseline_size=8000)
    model.classify(blobs.rows(500, [1, 0, 0, 0]))
    drift = model.drift()
    model.classify(blobs.rows(2000))
    model.rebaseline()
    began, ended = model.events(4).events
    assert (began.kind, began.observed) == ("drift_began", drift.since)
    assert (ended.kind, ended.cause) == ("drift_ended", "traffic")


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [("kohonen", {"neurons": 16, "start": "random"}, "upkeep"), ("lvq", {"max_neurons": 16}, "learning")],
)
def test_replaying_the_events_gives_the_present_neurons(kind, settings, cause):
    model, present = Model(kind, dim=8, **settings), set()
    rng = np.random.default_rng(0)
    model.learn(rng.normal(5, 1, (600, 8)), rng.integers(2, size=600))
    events = history(model, kinds=["neuron_added", "neuron_removed"])
    for event in events:
        (present.add if event.kind == "neuron_added" else present.remove)(event.neuron_id)
    assert present == set(model.neuron_ids)
    assert {event.cause for event in events if event.kind == "neuron_removed"} == {cause}


@pytest.mark.parametrize("limit", [1, 5, 12, 24, 1000])
def test_pages_give_every_event_once_and_in_order(edited, limit):
    assert len(edited.events(limit=limit).events) == min(limit, 24)
    assert [event.sequence for event in history(edited, limit=limit)] == list(range(1, 25))
    assert [event.sequence for event in history(edited, limit=limit, kinds="neuron_removed")] == list(range(6, 25, 2))


def test_a_page_passes_over_events_of_other_kinds(edited):
    page = edited.events(kinds=[EventKind.DRIFT_BEGAN, "candidate_ready"])
    assert (page.events, page.after, page.missed) == ([], 24, False)
    assert edited.events(kinds=[]) == edited.events(kinds=EventKind) == edited.events()


def test_a_reader_resumes_after_a_save_and_load(edited):
    after = edited.events().after
    model = reloaded(edited)
    assert (model.events(after).events, model.events(after).after) == ([], after)
    model.remove_neuron(0)
    assert [(event.sequence, event.neuron_id) for event in model.events(after).events] == [(25, 0)]


def test_the_history_is_bounded_and_says_exactly_when_a_reader_has_missed_some():
    model = Model("kohonen", dim=1, max_neurons=2000)
    for number in range(KEPT):
        model.add_neuron([number])
    assert not model.events().missed
    for number in range(3):
        model.add_neuron([number])
    model = reloaded(model)
    assert [event.sequence for event in history(model)] == list(range(4, KEPT + 4))
    assert [model.events(after).missed for after in (0, 2, 3, 4)] == [True, True, False, False]


def test_routine_events_do_not_crowd_out_the_others():
    model, blobs = watched("lvq", max_neurons=8)
    model.classify(blobs.around(FAR, 10, spread=0.3))
    model.add_neuron(-FAR)
    churn(model, 10_000)
    assert model.info().latest_event > 5 * KEPT
    events = history(model)
    assert [event.cause for event in events] == ["traffic", "user", *["learning"] * KEPT]
    assert model.events().missed
    assert not model.events(kinds="candidate_ready").missed


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"after": -1}, "after must be"),
        ({"after": 1.5}, "after must be"),
        ({"after": 25}, "latest event is 24"),
        ({"limit": 0}, "limit must be"),
        ({"limit": 1001}, "limit must be"),
        ({"kinds": ["drift"]}, "a kind of event must be"),
        ({"kinds": 3}, "kinds must be a list"),
    ],
)
def test_a_bad_query_is_refused(edited, query, cause):
    with refused(edited, cause):
        edited.events(**query)
