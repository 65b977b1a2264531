"""How far the risks move under refitting, and under fewer draws."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from posterisk.evidence.stability import CurveSpread, Instability
from posterisk.models.diagnostics import Convergence
from posterisk.report.charts.canvas import FAINT, INK, mosaic, swatch
from posterisk.report.charts.curves import THRESHOLD, stroke
from posterisk.report.charts.scales import as_percent
from posterisk.report.lineup import Entry


def _spread(axes: Axes, curve: CurveSpread, colour: str) -> None:
    axes.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.2)
    axes.plot(curve.x, curve.original, color=colour, lw=1.5)


def instability(found: Instability, colour: str) -> Figure:
    saved = "The saved model's risk"
    labels = [
        ("Risks", saved, "Refitted risk"),
        ("Decisions", saved, "Refits that cross the threshold"),
        ("Calibration", "Predicted risk", "Observed rate"),
        ("Net benefit", "Threshold", "Net benefit"),
    ]
    key = [
        swatch("The saved model", colour, lw=1.5),
        Patch(color=colour, alpha=0.2, label="95% of refits"),
        swatch("95% posterior interval", INK, ls="--", lw=0.9),
    ]
    figure, (risks, crossing, calibration, benefit) = mosaic(labels, columns=2, legend=key)
    x, low, high, *posterior, crossed = (
        np.array([getattr(band, name) for band in found.bands], dtype=float)
        for name in (
            "risk",
            "refit_low",
            "refit_high",
            "posterior_low",
            "posterior_high",
            "crossing",
        )
    )
    risks.fill_between(x, low, high, color=colour, alpha=0.2)
    risks.plot(x, x, color=colour, lw=1.5)
    for limit in posterior:
        risks.plot(x, limit, color=INK, ls="--", lw=0.9)
    crossing.plot(x, crossed, "o-", color=colour)
    crossing.axvline(found.threshold, **THRESHOLD)
    _spread(calibration, found.calibration, colour)
    calibration.axline((0, 0), slope=1, color=FAINT, lw=0.8, zorder=0)
    _spread(benefit, found.net_benefit, colour)
    benefit.axhline(0, color=INK, lw=0.6)
    for axes in (risks, crossing, calibration):
        axes.set(xlim=(0, None), ylim=(0, None))
        as_percent(axes, "x", "y")
    as_percent(benefit, "x")
    return figure


def convergence(models: Sequence[tuple[Entry, Sequence[Convergence]]]) -> Figure:
    labels = [
        ("A patient's risk", "Draws", "SD over repeats"),
        ("Mean epistemic variance", "Draws", "SD over repeats"),
    ]
    key = [Line2D([], [], label=entry.label, marker="o", **stroke(entry)) for entry, _ in models]
    figure, grid = mosaic(labels, columns=2, aspect=0.62, legend=key)
    counts = sorted({point.draws for _, points in models for point in points})
    for axes, name in zip(grid, ("risk_sd", "epistemic_sd"), strict=True):
        for entry, points in models:
            x = np.log([point.draws for point in points])
            axes.plot(x, [getattr(point, name) for point in points], marker="o", **stroke(entry))
        axes.set_xticks(np.log(counts), [str(count) for count in counts])
        axes.set_ylim(bottom=0)
    return figure
