import pytest

from tests.report.examples import SCRIPT


@pytest.fixture(scope="module")
def opened(chromium, files, tmp_path_factory):
    """The report in Chromium, with all that it asked for or complained of."""
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_bytes(files["report.html"])
    page, events = chromium.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    for trouble in ("console", "pageerror", "dialog"):
        page.on(trouble, events.append)
    page.goto(path.as_uri())
    return page, events


def test_the_page_makes_no_request_logs_nothing_and_shows_every_figure(opened, files):
    page, events = opened
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == sum(name.endswith(".svg") for name in files)
    assert min(widths) > 0
    assert page.inner_text("h1") == f"A title with {SCRIPT}"
    assert events == [page.url]


def test_the_first_screen_fits_a_laptop(opened):
    page, _ = opened
    page.set_viewport_size({"width": 1280, "height": 800})
    assert (
        page.evaluate("document.querySelector('.judgement').getBoundingClientRect().bottom") < 800
    )


def test_a_phone_needs_no_sideways_scrolling(opened):
    page, _ = opened
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_printing_unfolds_everything_within_the_paper(opened):
    page, _ = opened
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 inside the margins
    assert not page.locator("#tripod").is_visible()
    page.emulate_media(media="print")
    unfolded = page.evaluate("document.querySelector('#tripod').checkVisibility()")
    width = page.evaluate("document.documentElement.scrollWidth")
    page.emulate_media(media="screen")
    assert unfolded
    assert width == 688
