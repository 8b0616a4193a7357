"""The compose file's server, demo and Prometheus, run together with the credentials that it makes."""

import json
import os
import re
import shutil
import sys
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.deploy.support import DASHBOARD, DEPLOY, SERVICES, Outside, dashboard_queries, needs
from tests.service.support import PATIENCE, wait_until
from voronoid_cli.live_demo import MODEL

pytestmark = needs("prometheus")

_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def prometheus(outside):
    """Gives a function that calls its API. Intervals and hold times are cut to seconds; no expression changes."""
    for file in shutil.copytree(DEPLOY / "prometheus", outside.path("/etc/prometheus")).iterdir():
        file.write_text(re.sub(r"(interval|for): \d+[smh]", r"\1: 2s", outside.moved(file.read_text())))
    log = outside.path("prometheus.log")
    with log.open("w") as file, outside.started(["prometheus", *SERVICES["prometheus"]["command"]], stderr=file) as run:
        wait_until(lambda: "ready to receive" in log.read_text() or run.poll() is not None)
        assert run.poll() is None, log.read_text()
        address = wait_until(lambda: re.search(r"Listening on.*address=(\S+)", log.read_text()))[1]

        def api(path, **parameters):
            time.sleep(0.05)  # so that polling leaves the others some CPU
            url = f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
            with _NO_PROXY.open(url, timeout=PATIENCE) as response:
                return json.load(response)["data"]

        yield api


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """Of a Prometheus that has seen the demo's drift alert fire."""
    root = tmp_path_factory.mktemp("stack")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    outside = Outside(root, PATH=path, XDG_DATA_HOME=str(root / "var/lib"))
    outside.path("/opt").mkdir()
    outside.path("/opt/voronoid").symlink_to(DEPLOY)  # for credentials.py
    demo = [word.replace("$$", "$") for word in SERVICES["demo"]["entrypoint"] + SERVICES["demo"]["command"]]
    with outside.serving(), outside.started([*demo, "--rate", "800"]) as feeding, prometheus(outside) as api:
        wait_until(lambda: api("query", query="voronoid_drifting == 1")["result"])
        wait_until(lambda: firing(api))
        yield api
    assert feeding.returncode == 0


def firing(api):
    alerts = api("alerts")["alerts"]
    return [each for each in alerts if (each["state"], each["labels"]["alertname"]) == ("firing", "VoronoidDrifting")]


def test_the_drift_alert_fires_for_the_demo(api):
    (alert,) = firing(api)
    assert alert["labels"]["model"] == MODEL
    assert MODEL in alert["annotations"]["summary"]


def test_every_dashboard_query_returns_data(api):
    def results(query):
        now = time.time()
        return api("query_range", query=query, start=now - 60, end=now, step=2)["result"]

    queries = dashboard_queries(MODEL, interval="4s", rate_interval="1m")
    for query in queries.values():
        wait_until(lambda: results(query))  # noqa: B023
    wait_until(lambda: "VoronoidDrifting" in str(results(queries["Firing alerts", "{{alertname}}"])))
    assert any(float(wins) > 0 for row in results(queries["Winner counts", "{{slot}}"]) for _, wins in row["values"])


def test_the_model_variable_offers_the_demo(api):
    (query,) = [each["query"] for each in DASHBOARD["templating"]["list"] if each["name"] == "model"]
    series, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", query).groups()
    assert api(f"label/{label}/values", **{"match[]": series}) == [MODEL]


def test_every_rule_is_evaluated_and_those_with_short_windows_give_data(api):
    def rules():
        return [rule for group in api("rules")["groups"] for rule in group["rules"]]

    wait_until(lambda: all(rule["health"] != "unknown" for rule in rules()))
    assert [rule for rule in rules() if rule["health"] != "ok"] == []
    for name in {rule["name"] for rule in rules() if rule["type"] == "recording"}:
        if name != "model:voronoid_idle_neurons:ratio1h":  # which needs an hour of history
            wait_until(lambda: api("query", query=name)["result"])  # noqa: B023
