"""The Chromium on PATH, for the page's benchmark and its tests."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
REBOUND = "rebound.test"
"""Another site's name, which this browser resolves to loopback. It resolves no other."""


@contextmanager
def chromium() -> Iterator[Browser]:
    names = f"--host-resolver-rules=MAP {REBOUND} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=CHROMIUM, args=[names, "--no-proxy-server", "--disable-gpu"]
        ) as browser,
    ):
        yield browser
