import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from PIL import Image

from posterisk.report.charts.export import exported
from posterisk.report.document import Chart, Section
from posterisk.report.overview import overview_of
from posterisk.report.page import report_page

IN_STIX_ONLY = "の"


@pytest.fixture(autouse=True)
def only_matplotlibs_own_fonts(monkeypatch):
    own = [f for f in fontManager.ttflist if f.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(fontManager, "ttflist", own)


def chart_of(label):
    def draw():
        figure = Figure(figsize=(1, 0.5))
        figure.add_axes((0.8, 0.4, 0.1, 0.5)).set_yticks([0.5], [label])
        return figure

    return Chart("labelled", "A label", "", draw)


def picture_of(label):
    return exported(chart_of(label), simulated=False)


@pytest.mark.parametrize(
    ("label", "font"), [("年龄", "CJK"), ("อายุ", "Thai"), ("나이 आयु", "CJK and Devanagari")]
)
def test_letters_that_no_font_has_are_reported_with_the_font_to_install(label, font):
    picture = picture_of(label)
    assert f"Noto Sans font for {font}," in picture.note
    assert label in picture.svg.decode()


def test_letters_that_our_font_has_need_no_note():
    assert picture_of("Âge ≥ 65\nвозраст, μg").note is None


def test_an_installed_font_lends_its_letters_to_the_png_alone(monkeypatch):
    lent = picture_of(IN_STIX_ONLY)
    without = [font for font in fontManager.ttflist if "STIX" not in font.name]
    monkeypatch.setattr(fontManager, "ttflist", without)
    boxed = picture_of(IN_STIX_ONLY)
    assert lent.note is None
    assert IN_STIX_ONLY in boxed.note
    assert lent.svg == boxed.svg
    assert not np.array_equal(*(Image.open(io.BytesIO(each.png)) for each in (lent, boxed)))


def test_the_note_stands_beside_its_figure(results):
    overview, chart = overview_of(results), chart_of("อายุ")
    pictures = dict.fromkeys((each.chart.name for each in overview.measures), picture_of("age"))
    pictures[chart.name] = exported(chart, simulated=False)
    page = report_page(overview, [Section("part", "Part", (chart,))], pictures, {})
    before, beside = page.split(f'id="{chart.name}"')
    assert "The SVG file is right" in beside
    assert "The SVG file is right" not in before
