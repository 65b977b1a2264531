import pytest

from tests.report.examples import SCRIPT
from tests.report.reading import parts_of, rows_of

COPY = """async (name) => {
  getSelection().selectAllChildren(document.querySelector(`#${name} .scroll`));
  document.execCommand("copy");
  const [item] = await navigator.clipboard.read();
  const read = async (type) => (await item.getType(type)).text();
  const pasted = new DOMParser().parseFromString(await read("text/html"), "text/html");
  const rows = [...pasted.querySelectorAll("tr")];
  return [await read("text/plain"), rows.map((r) => [...r.cells].map((c) => c.textContent))];
}"""
SIZE = "[...pasted.images].flatMap((x) => [x.width, x.height, x.style.width])"


@pytest.fixture(scope="module")
def opened(chromium, files, tmp_path_factory):
    """The report in Chromium, with all that it asked for or complained of."""
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_bytes(files["report.html"])
    page, events = chromium.new_page(permissions=["clipboard-read", "clipboard-write"]), []
    page.on("request", lambda request: events.append(request.url))
    for trouble in ("console", "pageerror", "dialog"):
        page.on(trouble, events.append)
    page.goto(path.as_uri())
    return page, events


def test_the_page_makes_no_request_logs_nothing_and_shows_every_figure(opened, files):
    page, events = opened
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == sum(name.endswith(".svg") and "manuscript" not in name for name in files)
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


@pytest.mark.parametrize("name", ["models", "characteristics"])
def test_a_copied_table_keeps_its_cells(opened, results, name):
    page, _ = opened
    page.set_viewport_size({"width": 1280, "height": 800})
    table = next(part for part in parts_of(results) if getattr(part, "name", "") == name)
    expected = [table.columns] + [
        [cell.printed + table.footnotes.get(cell.note, "") for cell in row] for row in table.cells
    ]
    plain, marked_up = page.evaluate(COPY, name)
    assert [[cell.replace("\u00a0", " ") for cell in row] for row in marked_up] == expected
    lines = plain.replace("\u00a0", " ").strip("\n").split("\n")
    assert [line.split("\t") for line in lines] == expected


def test_a_copied_figure_fits_a_page_and_the_screens_is_larger(opened):
    page, _ = opened
    page.set_viewport_size({"width": 1280, "height": 800})
    name = page.evaluate("[...document.images].find(x => x.width > 800).closest('.chart').id")
    script = COPY.replace("rows.map((r) => [...r.cells].map((c) => c.textContent))", SIZE)
    width, height, styled = page.evaluate(script, name)[1]
    assert (width, styled) == (600, "")
    assert 0 < height <= 864


def test_a_table_and_a_figure_download_from_the_page_alone(opened, results, files):
    page, _ = opened

    def downloaded(name):
        with page.expect_download() as started:
            page.click(f"#{name} .download")
        return started.value.path().read_bytes()

    assert downloaded("roc") == files["figures/roc.svg"]
    auc = results.models["logistic"].auc
    shown = f"{auc.estimate:.3f} ({auc.low:.3f} to {auc.high:.3f})"
    assert shown in [row["AUC"] for row in rows_of(downloaded("models"))]


def test_the_contents_stay_within_reach(opened):
    page, _ = opened
    page.evaluate("document.querySelector('#decisions').scrollIntoView()")
    assert page.evaluate("document.querySelector('nav').getBoundingClientRect().top") == 0


def test_a_phone_cuts_no_table_and_shrinks_no_figure_past_reading(opened):
    page, _ = opened
    page.set_viewport_size({"width": 390, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    cut = "[...document.querySelectorAll('.table .scroll')].map(x => x.scrollWidth - x.clientWidth)"
    assert set(page.evaluate(cut)) == {0}
    shown = "parseInt(x.style.getPropertyValue('--shown'))"
    scales = page.evaluate(f"[...document.images].map(x => x.width / {shown})")
    assert min(scales) * 120 * 7 / 72 >= 7  # pixels, for a tick label of 7 points
