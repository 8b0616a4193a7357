"""Another site in the same browser, against a server with no token. The site is a second server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from benchmarks.browser import REBOUND
from tests.service.page.support import address

FREEZE = "api/ModelService/FreezeModel"
FETCH = """([url, options]) => fetch(url, options).then(
    async (reply) => `${reply.status} ${await reply.text()}`, () => "blocked")"""
AS_JSON = {"method": "POST", "body": '{"name": "m"}', "headers": {"Content-Type": "application/json"}}


class Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Another site</title><body>")

    def log_message(self, *_):
        pass


@pytest.fixture(params=["127.0.0.1", REBOUND], ids=["another port", "another name"])
def site(request, tab):
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, args=[0.01]).start()
        try:
            tab.goto(f"http://{request.param}:{other.server_port}/")
            yield tab
        finally:
            other.shutdown()


def test_the_pages_own_origin_can_do_what_the_others_try(tab, server, model):
    tab.goto(address(server))
    assert tab.evaluate(FETCH, [address(server) + FREEZE, AS_JSON]).startswith("200 ")
    assert model.info().frozen
    assert "voronoid_frozen" in tab.evaluate(FETCH, [server.metrics_url, {}])


def test_it_cannot_fetch_or_post(site, server, model):
    url, plain = address(server), {"method": "POST", "body": AS_JSON["body"]}
    tries = [(FREEZE, AS_JSON), (FREEZE, plain), ("api/LiveService/GetOverview", AS_JSON | {"body": "{}"})]
    for path, options in [*tries, ("metrics", {}), ("healthz", {}), ("", {})]:
        for mode in ("cors", "no-cors"):
            assert site.evaluate(FETCH, [url + path, options | {"mode": mode}]) == "blocked"
    assert not model.info().frozen


def test_it_cannot_submit_a_form(site, server, model):
    site.set_content(
        f'<form method=post enctype=text/plain action="{address(server)}{FREEZE}"><button></button></form>'
    )
    site.click("button")
    expect(site.locator("body")).to_have_text("the request comes from another site")
    assert not model.info().frozen


def test_it_cannot_frame_the_page(site, server):
    with site.expect_console_message(lambda line: "frame-ancestors" in line.text):
        site.set_content(f'<iframe src="{address(server)}"></iframe>')
    assert site.frames[1].locator("#app").count() == 0


def test_it_keeps_no_hold_on_a_window_that_it_opens(site, server):
    with site.context.expect_page() as opened:
        site.evaluate("url => { window.opened = open(url) }", address(server))
    expect(opened.value.get_by_text("No models yet")).to_be_visible()
    assert opened.value.evaluate("opener") is None


def test_a_name_that_resolves_to_loopback_gets_nothing(tab, server, model):
    url = address(server).replace("127.0.0.1", REBOUND)
    assert tab.goto(url).status == 403
    # After DNS rebinding, the site's scripts would run in this origin.
    for path, options in [(FREEZE, AS_JSON), ("metrics", {})]:
        assert tab.evaluate(FETCH, [url + path, options]).startswith("403 without credentials")
    assert not model.info().frozen
