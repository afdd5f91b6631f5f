"""Debian's Chromium, driven by Playwright, for tests that measure or click."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

WIDTHS = (390, 1280, 1440)


@contextmanager
def chromium():
    """It can reach nothing but loopback. Pages come from `new_page(viewport=..., color_scheme=...)`."""
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags) as own,
    ):
        yield own
