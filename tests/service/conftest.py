import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from posterisk.service.calculator import render_calculator
from tests.service.pages import READY

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


# Playwright keeps an event loop running in this thread, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's calculator, and afterwards checks that it asked for and logged nothing."""
    page, noise, path = browser.new_page(), [], tmp_path / "calculator.html"
    page.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda said: noise.append(said))

    def open_calculator(model, edit=str):
        path.write_text(edit(render_calculator(model)), encoding="utf-8")
        page.goto(path.as_uri())
        page.wait_for_selector(READY)
        return page

    yield open_calculator
    page.close()
    assert not noise
