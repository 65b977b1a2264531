"""Risk against its uncertainty, the two variances, and what referral removes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from posterisk.evidence.referral import ReferralEvidence
from posterisk.evidence.tallies import Binned
from posterisk.evidence.uncertainty import Uncertainty
from posterisk.report.charts.canvas import FAINT, INK, MUTED, mosaic, panel, panels, swatch
from posterisk.report.charts.curves import THRESHOLD
from posterisk.report.charts.dots import dots
from posterisk.report.charts.scales import as_percent
from posterisk.report.lineup import Entry

_OTHERS = "#a9b2bb"
RISK, SD = "Predicted risk", "Posterior SD of the risk"


def _by_outcome(axes: Axes, grid: Binned, colour: str, size: float) -> None:
    known = [(cell, cell.events) for cell in grid.cells if cell.events is not None]
    hidden = [(cell, cell.rows) for cell in grid.cells if cell.events is None]
    dots(
        axes,
        grid,
        [(cell, cell.rows - events) for cell, events in known],
        size,
        -0.2,
        color=_OTHERS,
    )
    dots(axes, grid, known, size, 0.2, color=colour)
    dots(axes, grid, hidden, size, color=MUTED, mfc="none", mew=0.6)


def _key(grid: Binned, colour: str) -> list[Line2D]:
    key = [swatch("No event", _OTHERS, marker="o"), swatch("Event", colour, marker="o")]
    if any(cell.events is None for cell in grid.cells):
        key.append(swatch("Outcomes hidden", MUTED, marker="o", mfc="none"))
    return key


def risk_map(entry: Entry, grid: Binned, referral: ReferralEvidence) -> Figure:
    zones = referral.plan.zones
    regions = {
        "Low-risk zone": ("#e2f1ec", (0, 0), zones.low_risk, zones.low_sd),
        "High-risk zone": ("#e9e4f2", (zones.high_risk, 0), 1, zones.uncertain_sd),
        "High-SD zone": ("#fdf7e8", (0, zones.uncertain_sd), 1, 1),
    }
    shades = [Patch(color=shade, label=name) for name, (shade, *_) in regions.items()]
    figure, axes = panel(
        RISK, SD, width=6.0, aspect=0.5, legend=[*_key(grid, entry.colour), *shades]
    )
    for shade, corner, width, height in regions.values():
        axes.add_patch(Rectangle(corner, width, height, color=shade, zorder=0))
    _by_outcome(axes, grid, entry.colour, size=7)
    axes.axvline(referral.threshold, **THRESHOLD)
    as_percent(axes, "x")
    return figure


def risk_maps(models: Sequence[tuple[Entry, Binned]], columns: int) -> Figure:
    titles = [entry.label for entry, _ in models]
    figure, grid = panels(titles, RISK, "Posterior SD", columns=columns, widest=2.6, shared=False)
    for axes, (entry, cells) in zip(grid, models, strict=True):
        # A dozen panels of several hundred dots each would outweigh the rest of the page.
        axes.set_rasterization_zorder(1)
        dots(axes, cells, ((c, c.rows) for c in cells.cells), 4, color=entry.colour, zorder=0)
        as_percent(axes, "x")
    return figure


def variances(entry: Entry, uncertainty: Uncertainty) -> Figure:
    labels = [
        ("Doubt about the model", "Epistemic variance", "Patients"),
        ("Chance in the outcome", "Aleatoric variance", "Patients"),
        ("Both", "Epistemic variance", "Aleatoric variance"),
    ]
    figure, (*histograms, both) = mosaic(
        labels, columns=3, aspect=1, legend=_key(uncertainty.variances, entry.colour)
    )
    for axes, each in zip(histograms, (uncertainty.epistemic, uncertainty.aleatoric), strict=True):
        edges = each.histogram.x_edges
        rows = np.zeros(len(edges) - 1)
        for cell in each.histogram.cells:
            rows[cell.x] += cell.rows
        axes.stairs(rows, edges, fill=True, color=entry.colour, alpha=0.45)
        axes.axvline(each.mean, color=INK, lw=0.8, ls="--")
        axes.set_xlim(edges[0], edges[-1])
    _by_outcome(both, uncertainty.variances, entry.colour, size=5)
    return figure


def coverage(entry: Entry, referral: ReferralEvidence) -> Figure:
    legend = [
        swatch("Most doubtful first", entry.colour, lw=1.8),
        swatch("Nearest the threshold first", MUTED, ls="--"),
        swatch("The rule", entry.colour, marker="o", ms=6),
    ]
    figure, axes = panel(
        "Share of patients decided", "Errors among them", width=5.2, aspect=0.5, legend=legend
    )
    x = [point.coverage for point in referral.coverage]
    axes.plot(x, [point.nearest for point in referral.coverage], color=MUTED, ls="--")
    axes.plot(x, [point.rule for point in referral.coverage], color=entry.colour, lw=1.8)
    referred, errors = referral.rule.referred.share.estimate, referral.rule.errors.share.estimate
    if referred is not None and errors is not None:
        axes.axvline(1 - referred, color=FAINT, lw=0.8, zorder=0)
        axes.plot(1 - referred, errors, "o", color=entry.colour, ms=6, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, max(0.01, axes.get_ylim()[1])))
    as_percent(axes, "x", "y")
    return figure
