"""Chromium, driven by Playwright."""

import os
from unittest import mock
from urllib.parse import urlsplit

import pytest

from tests.servers.process import find_program

LOOPBACK = {"127.0.0.1", "localhost", "::1"}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="module")
def browser():
    """One for each module, because Playwright's event loop holds the main thread while it is open."""
    from playwright.sync_api import sync_playwright

    program = find_program("chromium", install="apt-get install chromium")
    # Django would take that loop for asynchronous code, and refuse queries.
    with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="true"), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def page_faults():
    """The script errors and outside requests seen so far. Any that is left at the end fails the test."""
    return []


@pytest.fixture
def page(browser, page_faults):
    def note_if_outside(request):
        url = urlsplit(request.url)
        if url.scheme in ("http", "https") and url.hostname not in LOOPBACK:
            page_faults.append(f"A request left loopback: {request.url}")

    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(20_000)
        context.on("request", note_if_outside)
        context.on("weberror", lambda failure: page_faults.append(f"A script failed: {failure.error}"))
        yield context.new_page()
    if page_faults:
        pytest.fail("\n".join(page_faults), pytrace=False)
