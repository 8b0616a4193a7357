import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, chromium
from tests.service.support import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, this thread cannot start another event loop."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    with browser.new_context(color_scheme="light") as context:
        context.set_default_timeout(PATIENCE * 1000)
        yield context.new_page()


@pytest.fixture
def page(tab):
    """A tab in which no script may fail, and nothing may break the content security policy."""
    faults = []
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
    yield tab
    assert [fault for fault in faults if not fault.startswith("Failed to load resource")] == []
