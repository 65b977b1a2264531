import pytest
from playwright.sync_api import sync_playwright

from posterisk.service.calculator import render_calculator
from tests.programs import program
from tests.service.firefox import launched
from tests.service.pages import READY

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


# Playwright keeps an event loop running in this thread, so it must not outlive the module.
@pytest.fixture(scope="module")
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    with launched(program("firefox-esr", "firefox"), tmp_path_factory.mktemp("firefox")) as each:
        yield each


@pytest.fixture
def opened(request, tmp_path):
    """Opens a model's calculator, and afterwards checks that it asked for and logged nothing.

    It is in Chromium, unless the test is marked `in_each_browser`.
    """
    name, path = getattr(request, "param", "chromium"), tmp_path / "calculator.html"
    browser = request.getfixturevalue(name)
    if name == "firefox":
        page, noise = browser.new_page(), browser.logged
    else:
        page, noise = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), []
        page.on("request", lambda sent: sent.url == path.as_uri() or noise.append(sent.url))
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
