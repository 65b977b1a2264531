import html
import io
import re
from xml.etree import ElementTree

import matplotlib
import pytest
from PIL import Image

from posterisk.report.charts import export
from posterisk.report.charts.export import exported
from posterisk.report.publish import summary_html
from tests.report.examples import DOLLARS, SCRIPT, SCRIPTS, changed
from tests.report.reading import COARSE, charts_of, rows_of


def named(files, suffix):
    return {name: content for name, content in files.items() if name.endswith(suffix)}


def words_in(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [text.text for text in texts]


def test_the_page_names_exactly_the_files_beside_it(files):
    mentioned = set(re.findall(r"(?:figures|tables)/[\w-]+\.\w+", files["report.html"].decode()))
    papers = {name for name in files if "manuscript" in name}
    unrounded = "tables/characteristics-unrounded.csv"
    pictures = {name.replace(".svg", ".png") for name in mentioned}
    assert {"report.html", *mentioned, *pictures, *papers, unrounded} == set(files)
    assert len(papers) == 1 + 2 * 3


@pytest.mark.parametrize("name", ["essential-roc", "beeswarm", "leading-reasons"])
def test_the_bytes_depend_on_the_results_alone_and_no_setting_is_left_changed(
    results, files, name, monkeypatch
):
    monkeypatch.setattr(export, "_PNG_DPI", COARSE)
    chart = next(chart for chart in charts_of(results) if chart.name == name)
    users = {"font.size": 30, "axes.grid": True, "svg.fonttype": "path", "savefig.bbox": "tight"}
    with matplotlib.rc_context(users):
        before = dict(matplotlib.rcParams)
        again = exported(chart, simulated=True)
        assert dict(matplotlib.rcParams) == before
    assert (again.svg, again.png) == (files[f"figures/{name}.svg"], files[f"figures/{name}.png"])


def test_pngs_are_opaque_and_300_dpi(results):
    picture = exported(charts_of(results)[0], simulated=True)
    image = Image.open(io.BytesIO(picture.png))
    assert image.mode == "RGB"
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert image.size == pytest.approx((300 * picture.width, 300 * picture.height), abs=1)


def test_every_file_of_simulated_data_says_so(results, files):
    assert "The data are simulated" in files["report.html"].decode().split("</header>")[0]
    assert all("Simulated data" in words_in(svg) for svg in named(files, ".svg").values())
    assert all(b"(simulated data)" in png for png in named(files, ".png").values())
    assert all(rows_of(table)[0]["Data"] == "simulated" for table in named(files, ".csv").values())
    assert b"imulated" not in exported(charts_of(results)[0], simulated=False).svg
    assert "imulated" not in summary_html(changed(results, simulated=False))


def test_users_text_stays_text(results, files):
    assert {SCRIPT, DOLLARS, SCRIPTS} <= set(words_in(files["figures/importance-plot.svg"]))
    for page in (files["report.html"].decode(), summary_html(results)):
        assert SCRIPT in html.unescape(page)
        assert not re.search("<img src=x|</script>|<i>|<b>'", page)


def test_no_cell_of_a_table_is_a_formula(files):
    cells = {c for t in named(files, ".csv").values() for row in rows_of(t) for c in row.values()}
    assert any(cell.startswith("'=Highest") for cell in cells)
    assert not [cell for cell in cells if cell.startswith("=")]


def test_the_page_gives_its_caveats_and_provenance(results, files):
    page = files["report.html"].decode()
    assert page.count("research software, not a medical device") == 1
    assert "leave out the variance of refitting" in page.split("</header>")[0]
    assert "leaves out modelling choices and population shift" in page
    assert results.provenance.data_hash in page
    assert f"numpy {results.provenance.versions['numpy']}" in page


def test_every_link_has_one_target(files):
    page = files["report.html"].decode()
    targets = re.findall(r' id="([^"]+)"', page)
    assert len(targets) == len(set(targets))
    assert {"checks", "splits"} <= set(re.findall(r' href="#([^"]+)"', page)) <= set(targets)


@pytest.mark.parametrize("kind", ["study", "hidden", "sites", "validate", "evaluate", "replicate"])
def test_the_notebook_summary_is_small_and_styles_only_itself(kinds, kind):
    fragment = summary_html(kinds[kind])
    style = re.sub(r"/\*.*?\*/", "", re.search("<style>(.*)</style>", fragment, re.S)[1])
    selectors = [
        each.strip() for rule in re.findall(r"([^{}]+)\{", style) for each in rule.split(",")
    ]
    assert all(selector.startswith(".posterisk") for selector in selectors)
    assert "Are its risks calibrated?" in fragment
    assert len(fragment) < 20_000


def test_table_one_is_written_as_it_is_printed(results, files):
    first, spread = rows_of(files["tables/characteristics.csv"])[0], results.cohort.table[0].overall
    quartiles = (spread.spread.median, spread.spread.q1, spread.spread.q3)
    assert first["All (n = 1,500)"] == "{:.3g} ({:.3g} to {:.3g})".format(*quartiles)
    assert len(first) <= 7
