"""The alerts, their cases and their runbook."""

import re

import pytest
import yaml

from tests.deploy.support import DASHBOARD, DEPLOY, needs, promtool
from tests.service.support import ROOT


def rules_in(name):
    groups = yaml.safe_load((DEPLOY / "prometheus" / name).read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]


ALERTS = {rule["alert"]: rule for rule in rules_in("alerts.yml")}
CASES = yaml.safe_load((ROOT / "tests/deploy/alert_cases.yml").read_text())["tests"]
CHECKS = [check for case in CASES for check in case.get("alert_rule_test", [])]
RUNBOOK = dict(re.findall(r"^## (Voronoid\w+)\n\n(.*)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE))


@needs("promtool")
def test_promtool_accepts_the_rules_and_their_cases_pass():
    promtool("check", "config", "--syntax-only", "deploy/prometheus/prometheus.yml")
    promtool("check", "rules", "--lint-fatal", "deploy/prometheus/rules.yml", "deploy/prometheus/alerts.yml")
    promtool("test", "rules", "tests/deploy/alert_cases.yml")


def test_the_alerts_the_runbook_and_the_cases_have_the_same_names():
    assert list(RUNBOOK) == list(ALERTS)
    assert {check["alertname"] for check in CHECKS} == set(ALERTS)


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_has_a_hold_time_a_runbook_entry_and_cases_that_fire_and_do_not(name):
    alert = ALERTS[name]
    assert alert["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"
    assert RUNBOOK[name].startswith(f"`{alert['labels']['severity']}`, after {alert['for']}. ")
    assert {bool(check.get("exp_alerts")) for check in CHECKS if check["alertname"] == name} == {True, False}


def test_every_series_that_is_read_is_recorded_or_in_the_manual():
    """The service's tests hold the manual to what is exported."""
    manual = (ROOT / "docs/metrics.md").read_text()
    known = set(re.findall(r"^\| `([\w:]+)`", manual, re.MULTILINE))
    known |= {f"{name}_bucket" for name in re.findall(r"`(\w+)` \| histogram", manual)}
    recorded = rules_in("rules.yml")
    known |= {rule["record"] for rule in recorded}
    targets = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
    queries = " ".join(each["expr"] for each in [*recorded, *ALERTS.values(), *targets])
    read = set(re.findall(r"[\w:]*voronoid_[\w:]+", queries))
    assert read
    assert read - known == set()
    assert [
        rule["record"] for rule in recorded if f"`{rule['record']}`" not in (ROOT / "docs/deploy.md").read_text()
    ] == []
