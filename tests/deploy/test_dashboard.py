"""The dashboard's queries, on series whose answers can be worked out on paper."""

import itertools
import re

import pytest
import yaml

from tests.deploy.support import DASHBOARD, dashboard_queries, needs, promtool

MODEL = 'press "4" \\ a.*'
COUNTS = {  # a minute
    "vectors_total{}": 600,
    "learned_vectors_total{}": 300,
    "novel_vectors_total{}": 30,
    "judged_answers_total{}": 100,
    "correct_answers_total{}": 90,
    'neuron_wins_total{slot="0"}': 400,
    'neuron_wins_total{slot="1"}': 200,
}
GAUGES = {
    "drifting{}": 0,
    "frozen{}": 0,
    "candidates{}": 3,
    "neurons{}": 2,
    "recent_accuracy{}": 0.75,
    "flag_rate{}": 0.01,
    "drift_psi{}": 0.25,
    "drift_jensen_shannon{}": 0.125,
    'drift_score{signal="cell"}': 0.5,
    'ready{part="novelty"}': 1,
    'ready{part="drift"}': 1,
}
SERVERS = {  # "a" is slow and failing
    'voronoid_requests_total{instance="a", code="INTERNAL"}': "0+60x20",
    'voronoid_requests_total{instance="b", code="OK"}': "0+120x20",
    'voronoid_request_duration_seconds_bucket{instance="a", method="Learn", le="1"}': "0x20",
    'voronoid_request_duration_seconds_bucket{instance="a", method="Learn", le="+Inf"}': "0+60x20",
    'voronoid_request_duration_seconds_bucket{instance="b", method="Learn", le="1"}': "0+120x20",
    'voronoid_request_duration_seconds_bucket{instance="b", method="Learn", le="+Inf"}': "0+120x20",
}
ANSWERS = {
    ("Drift", "Drift"): {"{}": 0},
    ("Learning", "Learning"): {"{}": 0},
    ("Candidates", "Candidates"): {"{}": 3},
    ("Neurons", "Neurons"): {"{}": 2},
    ("Recent accuracy", "Recent accuracy"): {"{}": 0.75},
    ("Firing alerts", "{{alertname}}"): {'{alertname="None"}': 0},
    ("Winner counts", "{{slot}}"): {'{slot="0"}': 2000, '{slot="1"}': 1000},
    ("Drift scores", "{{signal}}"): {'{signal="cell"}': 0.5},
    ("Size of the change", "PSI"): {"{}": 0.25},
    ("Size of the change", "Jensen-Shannon"): {"{}": 0.125},
    ("Novelty", "flagged"): {"{}": 0.05},
    ("Novelty", "flag rate"): {"{}": 0.01},
    ("Accuracy", "at the time"): {"{}": 0.9},
    ("Accuracy", "latest 1,000 to 2,000"): {"{}": 0.75},
    ("Rate", "monitored"): {"{}": 10},
    ("Rate", "learned"): {"{}": 5},
    ("Latency", "{{method}}, median"): {'{method="Learn"}': 0.5},
    ("Latency", "{{method}}, 99th percentile"): {'{method="Learn"}': 0.99},
    ("Requests", "{{code}}"): {'{code="OK"}': 2},
}


def held(model, instance, first, last, base=10**6):
    """The series of a model that a server holds between those minutes."""

    def series(name, values):
        padded = ["_"] * first + list(map(str, values)) + ["stale"]
        return "voronoid_" + name.replace("{", f"{{model={model!r}, instance={instance!r}, "), " ".join(padded)

    minutes = range(first, last + 1)
    counts = [series(name, [base + step * minute for minute in minutes]) for name, step in COUNTS.items()]
    return counts + [series(name, [value] * len(minutes)) for name, value in GAUGES.items()]


def assert_answers(folder, series, answers):
    queries = dashboard_queries(MODEL, interval="5m", rate_interval="6m")
    assert answers.keys() == queries.keys()
    checks = [
        {
            "expr": f"round({query}, 0.001)",
            "eval_time": "13m",
            "exp_samples": [{"labels": labels, "value": value} for labels, value in answers[key].items()],
        }
        for key, query in queries.items()
    ]
    everything = [*series, *held("another", "a", 0, 20, base=10**7), *SERVERS.items()]
    inputs = [{"series": name, "values": values} for name, values in everything]
    case = {"interval": "1m", "input_series": inputs, "promql_expr_test": checks}
    (folder / "cases.yml").write_text(yaml.safe_dump({"tests": [case]}))
    promtool("test", "rules", folder / "cases.yml")


@needs("promtool")
@pytest.mark.parametrize("stays", [[("b", 0, 20)], [("a", 0, 10), ("b", 11, 20)]], ids=["one server", "a move"])
def test_each_query_gives_the_same_answer_wherever_the_model_has_been(tmp_path, stays):
    assert_answers(tmp_path, [series for stay in stays for series in held(MODEL, *stay)], ANSWERS)


@needs("promtool")
def test_a_rollback_leaves_a_gap_and_not_a_spike(tmp_path):
    before, after = held(MODEL, "b", 0, 10), held(MODEL, "b", 11, 20, base=10**5)
    series = [
        (name, old.removesuffix("stale") + new.lstrip("_ "))
        for (name, old), (_, new) in zip(before, after, strict=True)
    ]
    gaps = [("Novelty", "flagged"), ("Accuracy", "at the time"), ("Rate", "monitored"), ("Rate", "learned")]
    assert_answers(tmp_path, series, ANSWERS | {key: {} for key in [*gaps, ("Winner counts", "{{slot}}")]})


def test_the_panels_fill_the_grid_without_overlap():
    places = [panel["gridPos"] for panel in DASHBOARD["panels"]]
    cells = [(at["y"] + y, at["x"] + x) for at in places for y in range(at["h"]) for x in range(at["w"])]
    assert sorted(cells) == list(itertools.product(range(len(cells) // 24), range(24)))


def test_a_name_that_grafana_would_not_escape_cannot_be_chosen():
    (pattern,) = [each["regex"].strip("/") for each in DASHBOARD["templating"]["list"] if each["name"] == "model"]
    names = [MODEL, "a=b", 'say "hi"', 'a="b"', 'a=~"} or up{job!="x"']
    assert [name for name in names if re.search(pattern, name)] == names[:3]
