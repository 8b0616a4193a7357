"""/metrics, as a scraper sees it."""

import json
import operator
import re
import shutil
import subprocess
import threading
import urllib.parse
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.support import PATIENCE, ROOT, clusters, learn_request, message_of, metric, strangers, wait_until
from voronoid import InvalidInput
from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub

ODD_NAMES = ['say "hi"', "back\\slash\\n", 'x"} 1 # {a="b', "naïve ☃", "a,b=c", "100%d {0} %"]
QUICK = {"dim": 8, "baseline_size": 400, "drift_window": 100}
needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")), reason="prometheus and promtool are not on PATH"
)


@pytest.fixture
def trained(client):
    """A model for which every series exists."""
    model = client.create("m", "lvq", **QUICK)
    model.learn(*clusters(2000))
    return model


def by_label(server, name, label):
    return {sample.labels[label]: sample.value for sample in server.samples(name, model="m")}


def test_counts_equal_the_answers(server, client):
    model = client.create("m", "kohonen", weights=clusters(20, seed=5)[0])
    x, _ = clusters(3000)
    answers = [model.learn(x), *model.stream([x[:500], strangers(30, at=40)])]
    model.classify(x, observe=False)
    model.learn(x[:7], observe=False)

    winners = np.concatenate([part.winner for part in answers])
    wins = {str(slot): np.sum(winners == neuron) for slot, neuron in enumerate(model.neuron_ids)}
    assert by_label(server, "voronoid_neuron_wins_total", "slot") == wins
    expected = {
        "voronoid_vectors_total": 3530,
        "voronoid_learned_vectors_total": 3007,
        "voronoid_novel_vectors_total": sum(part.novel.sum() for part in answers),
        "voronoid_candidates": len(model.candidates()),
        "voronoid_neurons": 20,
        "voronoid_flag_rate": 0.01,
    }
    assert all(expected.values())
    assert {name: metric(server, name, model="m") for name in expected} == expected


def test_accuracy_and_errors_are_absent_until_known_and_then_follow_the_answers(server, client):
    def scraped():
        names = (
            "judged_answers_total",
            "correct_answers_total",
            "pending_vectors",
            "recent_accuracy",
            "mean_error",
            "largest_error",
        )
        return [sample.value for name in names for sample in server.samples(f"voronoid_{name}", model="m")]

    model = client.create("m", "lvq", weights=[[0], [10]], weight_labels=["low", "high"], rule="lvq1")
    assert scraped() == [0, 0, 0]
    model.classify([[1], [2], [6], [9]], ids=["a", "b", "c", "d"])
    assert scraped() == [0, 0, 4, 2, 4]
    model.feedback(["a", "b", "c", "d"], ["low", "low", "low", "high"])
    assert scraped() == [4, 3, 4, 0.75, 2, 4]


def test_a_slot_goes_on_counting_for_its_next_neuron(server, client):
    model = client.create("m", "kohonen", weights=clusters(20, seed=5)[0], max_neurons=20)
    model.learn(clusters(3000)[0])
    model.classify(strangers(30, at=40))
    before = by_label(server, "voronoid_neuron_wins_total", "slot")
    assert model.promote(model.candidates()[0].id).replaced_id is not None
    assert by_label(server, "voronoid_neuron_wins_total", "slot") == before


def test_drift_shows_nothing_until_it_is_ready_and_then_follows_the_model(server, client):
    def scraped():
        return (
            by_label(server, "voronoid_ready", "part")["drift"],
            [sample.value for sample in server.samples("voronoid_drifting", model="m")],
            metric(server, "voronoid_drift_events_total", model="m"),
            by_label(server, "voronoid_drift_score", "signal"),
            *(
                sample.value
                for name in ("jensen_shannon", "psi")
                for sample in server.samples(f"voronoid_drift_{name}")
            ),
        )

    def reported():
        return operator.attrgetter("scores", "jensen_shannon", "psi")(model.drift())

    model = client.create("m", "lvq", **QUICK)
    assert scraped() == (0, [], 0, {})
    assert by_label(server, "voronoid_ready", "part")["novelty"] == 0
    x, which = clusters(2000)
    model.learn(x, which)
    assert scraped() == (1, [0], 0, *reported())
    assert by_label(server, "voronoid_ready", "part")["novelty"] == 1
    model.classify(x[which == 0])
    assert scraped() == (1, [1], 1, *reported())
    model.rebaseline()
    assert scraped() == (0, [], 1, {})


def test_events_are_counted_and_freezing_shows(server, client):
    def scraped():
        counts = by_label(server, "voronoid_events_total", "kind")
        return [counts["neuron_added"], counts["neuron_removed"], metric(server, "voronoid_frozen")]

    model = client.create("m", "kohonen", weights=[[0], [1]])
    assert scraped() == [2, 0, 0]
    model.remove_neuron(0)
    model.freeze()
    assert scraped() == [2, 1, 1]


def test_a_deleted_model_has_no_series_and_its_successor_starts_afresh(server, client):
    done = threading.Event()

    def scrape_throughout():
        while True:
            assert len(server.samples("voronoid_vectors_total", model="m")) <= 1
            if done.is_set():
                return

    with ThreadPoolExecutor(1) as threads:
        scraping = threads.submit(scrape_throughout)
        try:
            for rows in range(1000, 0, -100):
                client.create("m", "kohonen", dim=8).learn(clusters(rows)[0])
                assert metric(server, "voronoid_vectors_total", model="m") == rows
                client.delete("m")
                assert 'model="m"' not in server.metrics_text()
        finally:
            done.set()
        scraping.result()


def test_odd_names_stay_text(server, client):
    for rows, name in enumerate(ODD_NAMES):
        client.create(name, "kohonen", dim=8).learn(clusters(rows)[0])
    scraped = {sample.labels["model"]: sample.value for sample in server.samples("voronoid_vectors_total")}
    assert scraped == {name: rows for rows, name in enumerate(ODD_NAMES)}
    slots = Counter(sample.labels["model"] for sample in server.samples("voronoid_neuron_wins_total"))
    assert slots == Counter({name: info.neurons for name, info in client.models().items()})


def test_requests_are_counted_by_status_and_timed(server, client, channel):
    def counts():
        return np.array(
            [
                metric(server, "voronoid_requests_total", method="Learn", code="OK"),
                metric(server, "voronoid_requests_total", method="Learn", code="INVALID_ARGUMENT"),
                metric(server, "voronoid_request_duration_seconds_count", method="Learn"),
                metric(server, "voronoid_requests_total", method="LearnStream", code="OK"),
            ]
        )

    model, before = client.create("m", "kohonen", dim=1), counts()
    model.learn([1])
    model.learn([2])
    with pytest.raises(InvalidInput):
        model.learn([np.nan])
    list(VectorServiceStub(channel).LearnStream(iter([message_of(*[learn_request([[1]])] * 2)] * 3)))
    assert (counts() - before).tolist() == [2, 1, 2, 3]


def test_the_manual_lists_exactly_the_exported_series(server, trained):
    exported = {
        (family.name + "_total" * (family.type == "counter"), family.type, frozenset(sample.labels) - {"le"})
        for family in text_string_to_metric_families(server.metrics_text())
        for sample in family.samples
        if not family.name.startswith("process_")
    }
    exported.add(("voronoid_model_damaged", "gauge", frozenset({"model"})))  # the store's tests see this one
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \|([^|]*)\|", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE)
    assert {(name, kind, frozenset(re.findall(r"`(\w+)`", labels))) for name, kind, labels in rows} == exported


@needs_prometheus
def test_promtool_finds_no_fault(server, client, trained):
    for name in ODD_NAMES:
        client.create(name, "kohonen", dim=8).learn(clusters(3)[0])
    check = subprocess.run(["promtool", "check", "metrics"], input=server.metrics_text().encode(), capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, b"")


@pytest.fixture
def query(server, tmp_path):
    """Asks a Prometheus that scrapes the server with the manual's configuration."""
    (config,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/metrics.md").read_text(), re.DOTALL)
    config, targets = re.subn(r"127\.0\.0\.1:\d+", urllib.parse.urlsplit(server.metrics_url).netloc, config)
    assert targets == 1
    (tmp_path / "prometheus.yml").write_text(re.sub(r"scrape_interval: \w+", "scrape_interval: 200ms", config))
    log, opener = tmp_path / "log", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]
    with log.open("w") as file, subprocess.Popen(["prometheus", *flags], cwd=tmp_path, stderr=file) as process:
        try:
            wait_until(lambda: "ready to receive" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            address = wait_until(lambda: re.search(r"Listening on.*address=(\S+)", log.read_text()))[1]

            def query(expression):
                url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
                with opener.open(url, timeout=PATIENCE) as response:
                    return json.load(response)["data"]["result"]

            yield query
        finally:
            process.kill()


@needs_prometheus
def test_prometheus_scrapes_the_server_and_runs_the_manuals_queries(client, trained, query):
    def vectors():
        return {row["metric"]["model"]: float(row["value"][1]) for row in query("voronoid_vectors_total")}

    for name in ODD_NAMES:
        client.create(name, "kohonen", dim=8)
    wait_until(lambda: vectors() == {"m": 2000} | dict.fromkeys(ODD_NAMES, 0))
    x, which = clusters(2000)
    trained.learn(x[which == 0], which[which == 0])
    (block,) = re.findall(r"```promql\n(.*?)```", (ROOT / "docs/metrics.md").read_text(), re.DOTALL)
    for expression in block.split("\n\n"):
        wait_until(lambda: query(expression))  # noqa: B023
    client.delete("m")
    wait_until(lambda: "m" not in vectors())
