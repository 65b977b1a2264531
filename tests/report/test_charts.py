from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from posterisk.core.estimates import Interval
from posterisk.report.charts.curves import decision_curves
from posterisk.report.charts.export import house_style
from posterisk.report.charts.forest import Line, Scale, forest
from posterisk.report.charts.lettering import fit_text, width_of
from posterisk.report.lineup import Lineup
from tests.report.examples import LONG
from tests.report.reading import charts_of, papers_charts

PAGE = (7.201, 10.5)  # inches: a journal's two columns, and A4 inside the margins


def collisions(figure):
    """The labels that leave the figure or touch another, among those that are really drawn."""
    renderer, drawn = FigureCanvasAgg(figure).get_renderer(), []
    renderer.draw_text = lambda *arguments, **options: None
    original = Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            drawn.append((text.get_text(), text.get_window_extent(renderer)))
        original(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw(renderer)
    frame = figure.bbox.padded(0.5)
    clipped = [name for name, box in drawn if frame.count_contains(box.corners()) < 4]
    return clipped + [
        (a, b) for (a, one), (b, other) in combinations(drawn, 2) if one.overlaps(other)
    ]


def test_collisions_are_noticed():
    with house_style():
        figure = forest([Line("row", [Interval(estimate=1)])], [Scale("title")])
        assert collisions(figure) == []
        figure.text(0.5, 0.5, "one")
        figure.text(0.5, 0.5, "two")
        figure.text(0.99, 0.5, "outside")
        assert collisions(figure) == ["outside", ("one", "two")]


@pytest.mark.parametrize(
    ("kind", "only"),
    [
        ("crowded", ""),
        ("evaluate", ""),
        ("study", ("beeswarm", "waterfall", "odds")),
        ("hidden", ("essential", "uncertainty-map", "subgroups", "beeswarm", "leading", "risk-")),
        ("sites", "essential"),
        ("validate", ("case-mix", "calibration-curves", "decision-curves")),
    ],
)
def test_no_label_is_clipped_or_overlaps_and_each_figure_fits_a_page(kinds, kind, only):
    charts = [chart for chart in charts_of(kinds[kind]) if chart.name.startswith(only)]
    with house_style():
        figures = {chart.name: chart.draw() for chart in charts}
        faults = {name: collisions(figure) for name, figure in figures.items()}
    assert len(charts) >= 3
    assert [name for name, each in figures.items() if any(each.get_size_inches() > PAGE)] == []
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize("kind", ["study", "timed, hidden", "validate", "evaluate"])
def test_the_papers_own_figures_are_as_tidy(kinds, kind):
    with house_style():
        faults = [collisions(chart.draw()) for chart in papers_charts(kinds[kind])]
    assert faults == [[]] * 3


def drawn(results, name):
    with house_style():
        return next(chart for chart in charts_of(results) if chart.name == name).draw()


def test_curves_are_the_results_own_points_in_each_models_one_colour(results):
    colours = []
    for name, points in {
        "roc": lambda curves: curves.roc.sensitivity,
        "calibration-curves": lambda curves: curves.calibration.observed,
        "decision-curves": lambda curves: tuple(cut.net_benefit for cut in curves.sweep),
    }.items():
        lines = [line for axes in drawn(results, name).axes for line in axes.lines]
        by_points = {tuple(line.get_ydata()): line.get_color() for line in lines}
        keys = ("logistic", "logistic/weights", "single")
        colours.append(tuple(by_points[points(results.models[key].curves)] for key in keys))
    (logistic, weighted, single), *others = set(colours)
    assert not others
    assert logistic == weighted != single


def test_an_update_is_named_apart_from_its_model_in_the_papers_legend(kinds):
    chart = next(c for c in papers_charts(kinds["validate"]) if c.name == "manuscript-performance")
    with house_style():
        figure = chart.draw()
    original, updated, *_ = figure.legends[0].legend_handles
    assert updated.get_label() == original.get_label() + ", updated"


def test_variants_of_one_model_in_one_panel_each_have_their_own_line_and_name(results):
    lineup = Lineup(results)
    shown = [(lineup[key], results.models[key]) for key in ("logistic", "logistic/weights")]
    with house_style():
        figure = decision_curves({"": shown}, shown[0], 0.2)
    lines = {tuple(line.get_ydata()): line for line in figure.axes[0].lines}
    curves = [lines[tuple(cut.net_benefit for cut in model.curves.sweep)] for _, model in shown]
    keys = figure.legends[0].legend_handles[:2]
    assert [each.get_label() for each in keys] == [entry.label for entry, _ in shown]
    assert [each.get_linestyle() for each in keys] == ["-", "--"]
    assert [each.get_linestyle() for each in curves] == ["-", "--"]


@pytest.mark.parametrize("kind", ["study", "crowded"])
def test_the_waterfall_runs_from_the_baseline_to_the_risk(kinds, kind):
    reasons = kinds[kind].development.explanations
    bars = drawn(kinds[kind], "waterfall").axes[0].patches
    starts, stops = np.transpose([(bar.get_x(), bar.get_x() + bar.get_width()) for bar in bars])
    assert [*starts, reasons.example.risk.estimate] == pytest.approx([reasons.baseline, *stops])


def test_the_beeswarm_has_a_dot_for_each_patient_and_predictor(results):
    dots = drawn(results, "beeswarm").axes[0].collections[0].get_offsets()
    assert len(dots) == results.development.explanations.patients * len(
        results.development.explanations.importance
    )


def test_a_vast_interval_runs_off_a_forest_plot_and_an_absent_one_says_so():
    usual = [Interval(estimate=x, low=x / 2, high=2 * x) for x in (0.5, 1, 2)]
    values = [*usual, Interval(estimate=1, low=1e-200, high=1e200), Interval(reason="Separated.")]
    with house_style():
        figure = forest([Line("row", [each]) for each in values], [Scale("Ratio", 1, log=True)])
    (axes,) = figure.axes
    assert np.ptp(axes.get_xlim()) < 5
    assert {"<", ">"} <= {line.get_marker() for line in axes.lines}
    assert [text.get_text() for text in axes.texts] == ["see table"]


def test_long_names_fit_and_keep_the_ends_that_tell_them_apart():
    first, second = (fit_text(f"{LONG} {number}", 1.5, lines=2) for number in (17, 18))
    assert first != second
    assert first.startswith("=Highest")
    assert width_of(first) <= 1.5
    assert fit_text("tab\tand\x00bell\x07", 5) == "tab and bell"


def test_the_beeswarm_names_every_level_and_the_roc_legend_gives_aucs(results):
    labels = [text.get_text() for text in drawn(results, "beeswarm").texts]
    (category,) = (each for each in results.development.explanations.importance if not each.ordered)
    assert sum(label.startswith(category.label[:9]) for label in labels) == len(category.groups)
    legends = [axes.get_legend() for axes in drawn(results, "roc").axes]
    assert legends[0].get_texts()[0].get_text() == f"{results.models['logistic'].auc.value:.3f}"


def test_held_out_sites_are_named_beside_their_dots(kinds):
    names = [
        text.get_text() for text in drawn(kinds["sites"], "essential-auc-by-site").axes[0].texts
    ]
    assert {"south", "Mean over sites"} <= set(names)
