"""The page's calls and files, without a browser."""

import json
import re
import socket
from urllib.parse import urlsplit

import pytest

from tests.service.guarded import fetch, post
from tests.service.support import PATIENCE, ROOT, metric, wait_until
from voronoid_service.http_api import CALLS

FREEZE = "ModelService/FreezeModel"
SERVED = {f"{service}/{call}" for service, calls in CALLS.items() for call in calls}


def test_the_port_has_just_the_calls_that_the_page_makes_and_the_manual_lists():
    scripts = "".join(path.read_text() for path in (ROOT / "service/voronoid_service/page").glob("*.js"))
    assert set(re.findall(r'"(\w+Service/\w+)"', scripts)) == SERVED
    rows = re.findall(r"^\| `(\w+Service)` \|(.*)", (ROOT / "docs/page.md").read_text(), re.MULTILINE)
    assert {f"{service}/{call}" for service, calls in rows for call in re.findall(r"\w+", calls)} == SERVED


def test_the_manuals_example_runs(server):
    body, call = re.search(r"--json '(.*)' \S+/api/(\S+)", (ROOT / "docs/page.md").read_text()).groups()
    assert post(server, call, body.encode())[0] == 200


def test_a_change_is_counted_and_audited(server, model):
    def counts():
        return [metric(server, "voronoid_requests_total", method="FreezeModel", code=c) for c in ("OK", "NOT_FOUND")]

    before = counts()
    assert post(server, FREEZE, {"name": "other"})[:2] == (404, "no model is named 'other'\n")
    status, text, _ = post(server, FREEZE, {"name": "m"})
    assert (status, json.loads(text), model.info().frozen) == (200, {"revision": "2"}, True)
    assert counts() == [count + 1 for count in before]
    line = server.log_lines()[-1]
    assert (line["event"], line["call"], line["model"], line["revision"]) == ("audit", "FreezeModel", "m", 2)
    assert line["peer"].startswith("http:127.0.0.1:")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[1]",
        b"7",
        b"\xff",
        b'{"name": 7}',
        b'{"nam": "m"}',
        rb'{"name": "\ud800"}',
        rb'{"\ud800": 1}',
        b"[" * 60_000,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_a_bad_request_is_refused_briefly(server, body):
    status, text, _ = post(server, FREEZE, body)
    assert (status, "is not a FreezeModelRequest in JSON" in text, len(text) < 400) == (400, True, True)


def test_a_large_request_is_refused(server):
    assert post(server, FREEZE, b" " * 70_000)[:2] == (400, "the request is over the limit of 65,536 bytes\n")


def test_a_caller_that_leaves_halfway_is_no_fault(server, model):
    def refusals():
        return metric(server, "voronoid_requests_total", method="FreezeModel", code="INVALID_ARGUMENT")

    before, url = refusals(), urlsplit(server.metrics_url)
    head = f"POST /api/{FREEZE} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99\r\n"
    with socket.create_connection((url.hostname, url.port), PATIENCE) as connection:
        connection.sendall(f'{head}Expect: 100-continue\r\n\r\n{{"name": "m"}}'.encode())
        assert b"100 Continue" in connection.recv(100)
    wait_until(lambda: refusals() > before)
    assert not model.info().frozen


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://behind-a-proxy.invalid"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "site.invalid", "Origin": "http://site.invalid", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
    ],
    ids=str,
)
def test_each_guard_against_other_sites_holds_alone(server, model, headers, status):
    assert post(server, FREEZE, {"name": "m"}, headers)[0] == status
    assert model.info().frozen == (status == 200)


def test_there_are_no_other_calls_or_files(server):
    assert post(server, "ModelService/DeleteModel", {"name": "m"})[:2] == (404, "this port has no such call\n")
    assert fetch(server, f"/api/{FREEZE}?name=m")[0] == 405
    for path in ("/static/../roles.py", "/static/..%2Froles.py", "/static/vendor", "/static/"):
        assert fetch(server, path)[0] == 404


def test_the_policy_allows_only_the_servers_own_files(server):
    policy = dict(rule.split(" ", 1) for rule in fetch(server, "/")[2]["Content-Security-Policy"].split("; "))
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert set(policy.values()) == {"'self'", "'none'"}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
