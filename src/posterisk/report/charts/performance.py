"""A paper's main figure: calibration beside decision curves, with a row for each cohort."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from matplotlib.figure import Figure

from posterisk.report.charts.calibration import draw_with_histogram
from posterisk.report.charts.canvas import TICKS, WIDTH, Canvas
from posterisk.report.charts.curves import benefit_legend, draw_benefit, told_apart
from posterisk.report.charts.lettering import LINE, fit_text
from posterisk.report.charts.scales import is_rare
from posterisk.report.lineup import Scored

_LEFT, _WIDE, _HIGH, _STRIP, _GAP, _HEADING = 0.8, 2.6, 2.2, 0.4, 0.1, 0.3  # inches


class CohortPanels(NamedTuple):
    title: str  # empty for a lone cohort
    models: Sequence[Scored]  # the main one first
    event_rate: float


def calibration_and_benefit(cohorts: Sequence[CohortPanels]) -> Figure:
    high = _HIGH + _GAP + _STRIP
    pitch = _HEADING + high + TICKS + LINE + 0.12
    groups = told_apart({each.title: each.models for each in cohorts})
    legend = benefit_legend(groups)
    canvas, letters = Canvas(WIDTH, pitch * len(cohorts), legend), iter(ascii_uppercase)

    def label(left: float, top: float, title: str, x: str, y: str, middle: float) -> None:
        canvas.text(left - _LEFT + 0.05, top - 0.08, next(letters), weight="bold", va="bottom")
        canvas.text(left, top - 0.08, fit_text(title, _WIDE + 0.15), va="bottom")
        canvas.text(left + _WIDE / 2, top + high + TICKS + 0.02, x, ha="center", va="top")
        canvas.upright(left - _LEFT + LINE + 0.08, top + middle, y)

    for row, (title, models, rate) in enumerate(cohorts):
        top, right, where = row * pitch + _HEADING, WIDTH / 2 + _LEFT, title and f": {title}"
        curve = canvas.axes(_LEFT, top, _WIDE, _HIGH)
        under = canvas.axes(_LEFT, top + _HIGH + _GAP, _WIDE, _STRIP)
        draw_with_histogram(curve, under, *models[0], root=is_rare(rate))
        curve.tick_params(labelbottom=False)
        label(_LEFT, top, f"Calibration{where}", "Predicted risk", "Observed risk", _HIGH / 2)
        draw_benefit(canvas.axes(right, top, _WIDE, high), groups[title], models[0], rate)
        label(right, top, f"Decision curves{where}", "Threshold", "Net benefit", high / 2)
    return canvas.figure
