"""Every verb gives over the wire what it gives in process, bit for bit."""

import io
import queue
from dataclasses import asdict

import numpy as np
import pytest

from tests.service.support import (
    assert_same_answers,
    assert_same_bits,
    clusters,
    file_of,
    state_of,
    strangers,
    with_gaps,
)
from voronoid import EventKind, InvalidInput, Model, Status
from voronoid.settings import RULES
from voronoid_client import Client, RemoteModel

QUICK = {"dim": 8, "baseline_size": 400, "drift_window": 100}
KINDS = {
    "kohonen": {"kind": "kohonen", "neurons": 12},
    "som": {"kind": "som", "grid": (3, 4)},
    "lvq": {"kind": "lvq"},
    "cosine lvq1": {"kind": "lvq", "rule": "lvq1", "metric": "cosine"},
}
METHODS = {rule or kind: {"kind": kind, "rule": rule} for kind, rules in RULES.items() for rule in rules or [None]} | {
    "deferred": {"kind": "kohonen", "start": "random", "update_every": 7},
    "torus": {"kind": "som", "grid": (4, 5), "topology": "hexagonal", "toroidal": True, "neighbourhood": "bubble"},
    "cosine adaptive": {"kind": "lvq", "metric": "cosine"},
}
LABELS = {
    "text": lambda which: np.array(["007", "", "naïve ☃", "None"])[which],
    "numbers": lambda which: np.array([0, -1, 2**63 - 1, -(2**63)])[which],
    "some text": lambda which: [["a", "b", "c", None][k] for k in which],
    "some numbers": lambda which: [[None, 0, 1, 2][k] for k in which],
    "all missing": lambda which: [None] * len(which),
    "none": lambda which: None,
}


def twins(client, **settings):
    return client.create("m", **settings), Model(**settings)


def plain(candidate):
    return asdict(candidate) | {"centre": (candidate.centre.dtype, candidate.centre.tobytes())}


def test_a_remote_model_has_the_verbs_of_a_local_one():
    in_process_only = {"load", "readings", "rows_until_baseline_step", "fit"}
    assert {name for name in vars(Model) if name[0] != "_"} - in_process_only <= set(vars(RemoteModel))


@pytest.mark.parametrize("labelled", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize("settings", KINDS.values(), ids=KINDS)
def test_learning_and_classifying(client, settings, labelled):
    remote, local = twins(client, **settings, **QUICK)
    x, which = clusters(1500)
    assert_same_answers([remote.learn(x, labelled(which))], local.learn(x, labelled(which)))
    x, _ = clusters(300, seed=1)
    assert_same_answers([remote.classify(x)], local.classify(x))
    assert remote.info() == local.info()
    assert remote.drift() == local.drift()
    assert remote.confusion() == local.confusion()
    assert state_of(remote) == state_of(local)


@pytest.mark.parametrize("allow_missing", [False, True], ids=["whole rows", "missing values"])
@pytest.mark.parametrize("settings", METHODS.values(), ids=METHODS)
def test_every_method_from_its_first_row_to_a_copy(client, settings, allow_missing):
    remote, local = twins(client, **settings, **QUICK, allow_missing=allow_missing, max_pending=200)
    x, which = clusters(1200)
    x, labels = with_gaps(x) if allow_missing else x, LABELS["some text"](which)
    parts = [slice(0, 1), slice(1, 40), slice(40, 700)]
    answers = list(remote.stream(((x[rows], labels[rows], range(700)[rows]) for rows in parts), learn=True))
    assert_same_answers(answers, local.learn(x[:700], labels[:700], ids=range(700)))

    ids, late = range(0, 700, 3), ["a", "b"] * 117
    statuses = remote.feedback(ids, late)
    assert statuses == local.feedback(ids, late)
    assert set(statuses) == set(Status) - {Status.FROZEN}
    assert remote.evaluate(x, labels) == local.evaluate(x, labels)
    assert remote.relevances() == local.relevances()
    assert remote.events(limit=1000) == local.events(limit=1000)
    assert remote.info() == local.info()

    copy = client.upload("copy", io.BytesIO(file_of(remote)))
    assert copy.feedback([698, 699], ["new", "c"]) == local.feedback([698, 699], ["new", "c"])
    assert_same_answers([copy.learn(x[700:], labels[700:])], local.learn(x[700:], labels[700:]))
    assert state_of(copy) == state_of(local)


@pytest.mark.parametrize("labelled", [LABELS["text"], LABELS["numbers"]], ids=["text", "numbers"])
def test_feedback_that_is_sent_in_parts(client, labelled):
    remote, local = twins(client, kind="lvq", **QUICK)
    x, which = clusters(10_000)
    for model in (remote, local):
        model.classify(x, ids=range(len(x)))
    ids = np.r_[np.argsort(which, kind="stable"), 0:7000]  # each part has other labels, and some ids come twice
    labels = labelled(np.r_[np.sort(which), which[:6900], (which[6900:7000] + 1) % 4])
    statuses = remote.feedback(ids, labels)
    assert statuses == local.feedback(ids, labels)
    assert statuses == ["learned"] * 10_000 + ["repeated"] * 6900 + ["corrected"] * 100
    assert set(map(type, statuses)) == {Status}
    assert state_of(remote) == state_of(local)


def test_feedback_between_the_batches_of_an_open_stream(client):
    remote, local = twins(client, kind="lvq", **QUICK)
    x, which = clusters(60)
    parts, waiting = np.split(np.arange(len(x)), 20), queue.SimpleQueue()
    with remote.stream(iter(waiting.get, None)) as stream:
        try:
            for rows in parts:
                waiting.put((x[rows], None, rows))
                assert_same_answers([next(stream)], local.classify(x[rows], ids=rows))
                assert remote.feedback(rows, which[rows]) == local.feedback(rows, which[rows])
        finally:
            waiting.put(None)
    assert state_of(remote) == state_of(local)


@pytest.mark.parametrize("labelled", LABELS.values(), ids=LABELS)
def test_evaluating_leaves_no_trace_and_joins_its_parts(client, labelled):
    remote, local = twins(client, **KINDS["som"], **QUICK, allow_missing=True)
    x, which = clusters(20_000)
    x, labels = with_gaps(x), labelled(which)
    assert remote.evaluate(x[:9], labelled(which[:9])) == local.evaluate(x[:9], labelled(which[:9]))  # no neurons yet
    for model in (remote, local):
        model.learn(x[:500], labelled(which[:500]))
    actual, expected = remote.evaluate(x, labels), local.evaluate(x, labels)
    means = {name: pytest.approx(getattr(expected, name), rel=1e-12) for name in ("mean_error", "topographic_error")}
    assert vars(actual) == vars(expected) | means
    assert state_of(remote) == state_of(local)


@pytest.mark.parametrize("rows", [0, 5, 3000], ids=["empty", "filling", "full"])
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_the_tables_of_a_map(client, topology, rows):
    remote, local = twins(client, kind="som", dim=8, grid=(42, 50), topology=topology)  # its neurons come in two parts
    for model in (remote, local):
        model.learn(clusters(rows)[0])
    tables = remote.map()
    for name, expected in vars(local.map()).items():
        assert_same_bits(getattr(tables, name), expected)


def test_reports_follow_the_model_that_has_the_name_now(client):
    handle, local = client.create("m", "kohonen", dim=2), Model("lvq", feature_names=["signal", "noise"])
    x = np.random.default_rng(0).normal(size=(2000, 2))
    local.learn(x, (x[:, 0] > 0).astype(int))
    client.upload("m", io.BytesIO(file_of(local)), replace=True)
    relevances = handle.relevances()
    assert relevances == local.relevances()
    assert relevances["signal"] > relevances["noise"]


@pytest.mark.parametrize("labelled", LABELS.values(), ids=LABELS)
def test_a_stream_of_uneven_batches(client, labelled):
    remote, local = twins(client, kind="lvq", **QUICK)
    x, which = clusters(30_000)
    parts = np.split(np.arange(len(x)), [0, 1, 1, *range(5, 900, 13), 2000, 29_000])
    answers = list(remote.stream(((x[rows], labelled(which[rows]), rows) for rows in parts), learn=True))
    assert list(map(len, answers)) == list(map(len, parts))
    assert_same_answers(answers, local.learn(x, labelled(which), ids=np.arange(len(x))))
    assert_same_answers(list(remote.stream(x[rows] for rows in parts)), local.classify(x))
    assert state_of(remote) == state_of(local)


@pytest.mark.parametrize("labelled", LABELS.values(), ids=LABELS)
def test_a_large_array_that_is_sent_in_parts(client, labelled):
    remote, local = twins(client, kind="lvq", **QUICK)
    x, which = clusters(40_000)
    order = np.argsort(which, kind="stable")  # so that each part has other labels
    x, labels, ids = x[order], labelled(which[order]), [f"row {row}" for row in order]
    assert_same_answers([remote.learn(x, labels, ids=ids)], local.learn(x, labels, ids=ids))
    assert_same_answers([remote.classify(x, ids=ids)], local.classify(x, ids=ids))
    assert state_of(remote) == state_of(local)


def test_an_array_larger_than_any_message(client):
    remote, local = twins(client, kind="kohonen", dim=1024, neurons=2)
    x = np.random.default_rng(0).random((17_000, 1024), np.float32)
    assert_same_answers([remote.learn(x)], local.learn(x))


@pytest.mark.parametrize("rows", [50, 20_000])
def test_without_observing(client, rows):
    remote, local = twins(client, kind="lvq", **QUICK)
    x, which = clusters(rows)
    assert_same_answers([remote.learn(x, which, observe=False)], local.learn(x, which, observe=False))
    assert_same_answers(
        list(remote.stream([(x, which)], learn=True, observe=False)), local.learn(x, which, observe=False)
    )
    expected = local.classify(x, observe=False)
    assert_same_answers([remote.classify(x, observe=False)], expected)
    assert_same_answers(list(remote.stream([x], observe=False)), expected)
    assert remote.info().observed == 0
    assert state_of(remote) == state_of(local)


@pytest.mark.parametrize(
    "x",
    [
        pytest.param([], id="empty list"),
        pytest.param(np.empty((0, 2)), id="no rows"),
        pytest.param([1, 2], id="one vector"),
        pytest.param([[0.1, 1e30], [True, 1e-30]], id="lists"),
        pytest.param(np.arange(12.0).reshape(2, 6).T[::2], id="strided"),
        pytest.param(np.arange(4, dtype=">f4").reshape(2, 2), id="big-endian"),
    ],
)
def test_every_form_of_input(client, x):
    remote, local = twins(client, kind="kohonen", dim=2)
    assert_same_answers([remote.classify(x)], local.classify(x))
    assert_same_answers([remote.learn(x)], local.learn(x))
    assert state_of(remote) == state_of(local)


def test_an_empty_batch_with_labels_and_ids(client):
    remote, local = twins(client, kind="lvq", dim=2)
    assert_same_answers([remote.learn([], [], ids=[])], local.learn([], [], ids=[]))
    assert remote.feedback([], []) == local.feedback([], [])
    assert remote.evaluate([], []) == local.evaluate([], [])
    assert_same_bits(remote.weights, local.weights)


def test_one_batch_six_batches_and_two_connections_agree(server, client):
    x, which = clusters(6)
    whole, single, shared = (client.create(name, "lvq", dim=8, neurons=2) for name in ("whole", "single", "shared"))
    expected = whole.learn(x, which)
    assert_same_answers([single.learn(x[[row]], which[[row]]) for row in range(6)], expected)
    with Client(server.address) as other:
        turns = [shared, other.model("shared")]
        assert_same_answers([turns[row % 2].learn(x[[row]], which[[row]]) for row in range(6)], expected)
    assert state_of(whole) == state_of(single) == state_of(shared)


@pytest.mark.parametrize("labelled", [LABELS["text"], LABELS["some numbers"]], ids=["text", "some numbers"])
def test_neurons_from_a_given_codebook(client, labelled):
    weights, which = clusters(5000)
    remote, local = twins(client, kind="lvq", weights=weights, weight_labels=labelled(which), scale="standard")
    for model in (remote, local):
        model.learn(weights[:1000])
    assert_same_bits(remote.weights, local.weights)
    assert_same_bits(remote.neuron_ids, local.neuron_ids)
    for name in ("hits", "feature_weights", "relevances"):
        assert_same_bits(getattr(remote.neurons(), name), getattr(local.neurons(), name))
    assert remote.neurons().labels.tolist() == local.neurons().labels.tolist()


@pytest.mark.parametrize("most", [4, 10], ids=["full", "with room"])
@pytest.mark.parametrize("label", ["new", "", 0, None])
def test_reviewing_candidates(client, label, most):
    remote, local = twins(client, kind="kohonen", neurons=4, max_neurons=most, **QUICK)
    for model in (remote, local):
        model.learn(clusters(3000)[0])
        model.classify(strangers(30, at=40), ids=range(30))
        model.classify(strangers(20, at=-40))
    first = next(candidate for candidate in local.candidates() if candidate.example_ids)
    second = next(candidate for candidate in local.candidates() if candidate.centre[0] < -30)
    assert list(map(plain, remote.candidates())) == list(map(plain, local.candidates()))
    assert remote.promote(first.id, label) == local.promote(first.id, label)
    remote.dismiss(second.id)
    local.dismiss(second.id)
    assert_same_answers([remote.classify(first.centre)], local.classify(first.centre))
    assert state_of(remote) == state_of(local)


def test_drift_and_a_new_baseline(client):
    remote, local = twins(client, kind="lvq", **QUICK)
    assert remote.drift() == local.drift()
    x, which = clusters(2000)
    for model in (remote, local):
        model.learn(x, which)
        model.classify(x[which == 0])
    assert local.drift().drifting
    assert remote.drift() == local.drift()
    remote.rebaseline()
    local.rebaseline()
    assert remote.drift() == local.drift()
    assert state_of(remote) == state_of(local)


@pytest.mark.parametrize("names", [None, ["", *"bcdefgh"]], ids=["columns", "names"])
@pytest.mark.parametrize("labelled", [LABELS["text"], LABELS["numbers"]], ids=["text", "numbers"])
def test_reports_that_have_every_detail(client, labelled, names):
    remote, local = twins(client, kind="lvq", feature_names=names, **QUICK)
    x, which = clusters(2000)
    for model in (remote, local):
        model.learn(x, labelled(which))
        model.classify(strangers(30, at=40))
        model.learn(x[which == 0][:200], labelled(which[:200]))
    assert all(vars(local.drift()).values())
    assert remote.drift() == local.drift()
    assert local.candidates()[0].features
    assert list(map(plain, remote.candidates())) == list(map(plain, local.candidates()))


@pytest.mark.parametrize("most", [4, 10], ids=["full", "with room"])
@pytest.mark.parametrize("label", ["new", "", 0, None])
def test_editing_neurons(client, label, most):
    remote, local = twins(client, kind="kohonen", weights=np.eye(4), max_neurons=most)
    assert remote.add_neuron([1, 2, 3, 4], label) == local.add_neuron([1, 2, 3, 4], label)
    first, second = local.neuron_ids[:2]
    for model in (remote, local):
        model.relabel_neuron(first, label)
        model.relabel_neuron(4, None)
        model.remove_neuron(second)
    assert remote.events() == local.events()
    assert state_of(remote) == state_of(local)


def test_freezing(client):
    remote, local = twins(client, kind="lvq", **QUICK)
    x, which = clusters(300)
    for model in (remote, local):
        model.learn(x[:100], which[:100])
        model.freeze()
    assert_same_answers([remote.learn(x, ids=range(300))], local.learn(x, ids=range(300)))
    assert remote.feedback([0], [1]) == local.feedback([0], [1]) == [Status.FROZEN]
    assert remote.info() == local.info()
    remote.unfreeze()
    local.unfreeze()
    assert remote.feedback([0], [1]) == local.feedback([0], [1]) == [Status.LEARNED]
    assert state_of(remote) == state_of(local)


@pytest.mark.parametrize("kinds", [None, [], "neuron_added", [EventKind.DRIFT_BEGAN, "candidate_ready"]], ids=str)
def test_automatic_growth_and_its_events_page_by_page(client, kinds):
    remote, local = twins(client, kind="kohonen", neurons=4, growth="auto", **QUICK)
    for model in (remote, local):
        model.learn(np.r_[clusters(3000)[0], strangers(100, at=40)])
        model.rebaseline()
        model.remove_neuron(model.neuron_ids[0])
    assert {event.kind for event in local.events().events} == set(EventKind)
    after = 0
    while (page := local.events(after, limit=2, kinds=kinds)).events:
        assert remote.events(after, limit=2, kinds=kinds) == page
        after = page.after
    assert remote.events(after, kinds=kinds) == page
    assert state_of(remote) == state_of(local)


def test_a_model_goes_on_unchanged_after_an_upload_and_a_download(client, tmp_path):
    local, path = Model("lvq", **QUICK), tmp_path / "model.npz"
    local.learn(*clusters(700))
    local.save(path)
    remote = client.upload("m", path)
    assert_same_answers([remote.learn(*clusters(700, seed=1))], local.learn(*clusters(700, seed=1)))
    remote.save(str(path))
    assert_same_answers([Model.load(path).learn(*clusters(700, seed=2))], local.learn(*clusters(700, seed=2)))


def test_wide_vectors_and_a_large_model_need_no_settings(client):
    weights, x = (np.random.default_rng(rows).random((rows, 1536), np.float32) for rows in (1024, 1000))
    remote, local = twins(client, kind="kohonen", weights=weights)
    assert_same_answers([remote.learn(x)], local.learn(x))
    assert_same_bits(remote.weights, local.weights)
    assert state_of(client.upload("copy", io.BytesIO(file_of(remote)))) == state_of(local)


def with_row(rows, row, values):
    x = clusters(rows, dim=2)[0].tolist()
    x[row] = values
    return x


@pytest.mark.parametrize(("rows", "row"), [(4, 2), (20_000, 19_998)], ids=["one message", "several"])
@pytest.mark.parametrize("values", [[1, np.nan], [np.inf, 1], [1e300, 1], [1, 2, 3], [0, 0]], ids=str)
def test_a_bad_row_is_named_and_nothing_is_learned(client, values, rows, row):
    remote, local = twins(client, kind="lvq", dim=2, metric="cosine")
    x, before = with_row(rows, row, values), state_of(remote)
    with pytest.raises(InvalidInput, match=f"row {row} ") as expected:
        local.learn(x, ["a"] * rows)
    with pytest.raises(InvalidInput) as actual:
        remote.learn(x, ["a"] * rows)
    assert str(actual.value) == str(expected.value)
    assert state_of(remote) == before


@pytest.mark.parametrize("verb", ["learn", "evaluate"])
@pytest.mark.parametrize(("rows", "row"), [(4, 2), (20_000, 19_998)], ids=["one message", "several"])
@pytest.mark.parametrize(("values", "cause"), [([np.nan, np.inf], "'flow'"), ([np.nan] * 2, "no values")], ids=str)
def test_a_row_that_is_bad_even_where_values_may_be_missing(client, values, cause, rows, row, verb):
    remote, local = twins(client, kind="som", feature_names=["heat", "flow"], allow_missing=True)
    x = [[np.nan, 1], *with_row(rows, row, values)[1:]]
    with pytest.raises(InvalidInput, match=f"row {row} .*{cause}") as expected:
        getattr(local, verb)(x)
    with pytest.raises(InvalidInput) as actual:
        getattr(remote, verb)(x)
    assert str(actual.value) == str(expected.value)
    assert state_of(remote) == state_of(local)


@pytest.mark.parametrize(
    "misuse",
    [
        pytest.param(lambda model: model.learn([[1, 2, 3]]), id="width"),
        pytest.param(lambda model: model.learn([[1, 2]], ["a", "b"]), id="label count"),
        pytest.param(lambda model: model.learn([[1, 2]], [1.5]), id="label type"),
        pytest.param(lambda model: model.learn([[1, 2]], [7]), id="other kind of label"),
        pytest.param(lambda model: model.learn([[1, 2]], ["\ud800"]), id="broken label"),
        pytest.param(lambda model: model.classify([[1, 2]], ids=["x" * 1000]), id="long id"),
        pytest.param(lambda model: model.feedback([0, 1], ["b"]), id="feedback count"),
        pytest.param(lambda model: model.feedback([0], None), id="feedback without labels"),
        pytest.param(lambda model: model.feedback("0", ["b"]), id="feedback with a bare id"),
        pytest.param(lambda model: model.feedback([0], [7]), id="feedback of another kind"),
        pytest.param(lambda model: model.feedback(range(9000), ["b"] * 8999 + [None]), id="feedback with a late gap"),
        pytest.param(lambda model: model.evaluate([[1, 2, 3]]), id="evaluate width"),
        pytest.param(lambda model: model.evaluate([[1, 2]], [7]), id="evaluate with another kind of label"),
        pytest.param(lambda model: model.map(), id="map"),
        pytest.param(lambda model: model.promote(123, "a"), id="promote"),
        pytest.param(lambda model: model.dismiss(123), id="dismiss"),
        pytest.param(lambda model: model.dismiss(-1), id="dismiss an impossible id"),
        pytest.param(lambda model: model.add_neuron([1, 2, 3]), id="neuron width"),
        pytest.param(lambda model: model.add_neuron([[1, 2], [3, 4]]), id="two neurons"),
        pytest.param(lambda model: model.add_neuron([1, np.nan]), id="neuron with a gap"),
        pytest.param(lambda model: model.add_neuron([1, 2], 7), id="neuron with another kind of label"),
        pytest.param(lambda model: model.add_neuron([1, 2], 1.5), id="neuron label type"),
        pytest.param(lambda model: model.relabel_neuron(123, "a"), id="relabel"),
        pytest.param(lambda model: model.relabel_neuron("0", "a"), id="relabel an impossible id"),
        pytest.param(lambda model: model.relabel_neuron(0, 7), id="relabel with another kind"),
        pytest.param(lambda model: model.remove_neuron(0), id="remove the last"),
        pytest.param(lambda model: model.remove_neuron(2**63), id="remove an impossible id"),
        pytest.param(lambda model: model.events(2), id="events to come"),
        pytest.param(lambda model: model.events(-1), id="events before the first"),
        pytest.param(lambda model: model.events(limit=1001), id="too many events"),
        pytest.param(lambda model: model.events(kinds=["drift"]), id="kind of event"),
    ],
)
def test_errors_read_the_same(client, misuse):
    remote, local = twins(client, kind="lvq", weights=[[0, 0]], weight_labels=["a"])
    for model in (remote, local):
        model.classify([[1, 1]], ids=[0])
    with pytest.raises(InvalidInput) as expected:
        misuse(local)
    with pytest.raises(InvalidInput) as actual:
        misuse(remote)
    assert str(actual.value) == str(expected.value)
    assert state_of(remote) == state_of(local)


def test_a_label_that_only_the_server_can_refuse_stops_all_parts_of_a_batch(client):
    remote = client.create("m", "lvq", weights=[[0, 0]], weight_labels=["a"])
    before = state_of(remote)
    with pytest.raises(InvalidInput, match="labels are text"):
        remote.learn(np.ones((20_000, 2)), [None] * 19_999 + [7])
    assert state_of(remote) == before
