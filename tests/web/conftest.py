import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.site import client_of, serving

PATIENCE_MS = 60_000
# Without these Chromium calls its maker's hosts at every start.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def site(settings, engine):
    with serving(settings, engine) as url:
        yield url


@pytest.fixture
def client(site):
    with client_of(site) as client:
        yield client


# Not for the whole session: Playwright keeps an event loop running in the main thread.
@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def tab(chromium, site):
    """A browser tab. A script's error or a breach of the content policy fails the test."""
    with chromium.new_context(base_url=site) as context:
        context.set_default_timeout(PATIENCE_MS)
        tab, faults = context.new_page(), []
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield tab
    assert not faults
