"""Calibration plots and histograms of predicted risk."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from posterisk.core import numbers
from posterisk.core.records import Floats
from posterisk.evidence.curves import Histogram, RiskBin, SmoothCurve
from posterisk.evidence.performance import Performance
from posterisk.report.charts.canvas import FAINT, INK, panels, show_message, swatch, with_strip
from posterisk.report.charts.curves import THRESHOLD
from posterisk.report.charts.scales import log_odds, log_odds_scale, risk_scale
from posterisk.report.lineup import Entry, Scored

_DASHES = ("--", ":", "-.")


def _dots(axes: Axes, bins: Sequence[RiskBin], colour: str) -> None:
    x = [each.mean_risk for each in bins]
    observed, low, high = (
        np.array([getattr(each.observed, part) for each in bins], dtype=float)
        for part in ("estimate", "low", "high")
    )
    axes.vlines(x, low, high, color=colour, lw=0.6, alpha=0.7)
    axes.plot(x, observed, "o", ms=2.8, color=colour, mfc="white", mew=0.8, clip_on=False)


def _square(axes: Axes, highest: float, root: bool) -> None:
    axes.plot([0, 1], [0, 1], color=FAINT, lw=0.8, zorder=0)
    risk_scale(axes, "x", highest, root=root)
    risk_scale(axes, "y", highest, root=root)


def _highest_risk(curve: SmoothCurve | None, bins: Sequence[RiskBin]) -> float:
    dots = [max(each.mean_risk, each.observed.estimate or 0) for each in bins]
    return max([0.0, *dots, *(curve.risk + curve.observed if curve else ())])


def _curve(axes: Axes, entry: Entry, performance: Performance) -> None:
    if curve := performance.curves.calibration:
        axes.fill_between(curve.risk, curve.low, curve.high, color=entry.colour, alpha=0.16)
        axes.plot(curve.risk, curve.observed, color=entry.colour, lw=1.5)
    else:
        show_message(axes, "No smooth curve")
    _dots(axes, performance.curves.tenths, entry.colour)


def _mirrored(axes: Axes, histogram: Histogram, edges: Floats, places: Floats, colour: str) -> None:
    """Draw events above the axis and non-events below. `places` are the edges' positions."""
    # Bins that were merged to hide small counts are wider, so heights are densities.
    above, below = (
        np.divide(rows, max(1, sum(rows))) / np.diff(places)
        for rows in (histogram.events, histogram.non_events)
    )
    axes.stairs(above, edges, fill=True, color=colour)
    axes.stairs(-below, edges, fill=True, color=FAINT)
    reach = 1.35 * max([0.01, *above, *below])
    axes.set(ylim=(-reach, reach))
    axes.set_yticks([-reach / 2, reach / 2], ["No event", "Event"])
    axes.tick_params(axis="y", length=0)


def full_size(entry: Entry, performance: Performance, *, root: bool) -> Figure:
    legend = [
        swatch("Ideal", FAINT, lw=0.8),
        swatch("Smoothed, with 95% band", entry.colour, lw=1.5),
        swatch("Tenths", entry.colour, marker="o", mfc="white", mew=0.8),
    ]
    figure, axes, under = with_strip("Predicted risk", "Observed rate", legend)
    draw_with_histogram(axes, under, entry, performance, root=root)
    return figure


def draw_with_histogram(
    axes: Axes, under: Axes, entry: Entry, performance: Performance, *, root: bool
) -> None:
    """Draw one model's calibration curve, O:E and slope above a histogram of its risks."""
    curves = performance.curves
    highest = _highest_risk(curves.calibration, curves.tenths)
    _square(axes, highest, root)
    _curve(axes, entry, performance)
    risk_scale(under, "x", highest, root=root)
    if not root:
        ticks = np.linspace(*axes.get_xlim(), 6)
        axes.set(xticks=ticks, yticks=ticks)
        under.set(xticks=ticks)
    # With held-out sites the reported figures are means over sites, which the pooled curve would
    # not match.
    if not performance.sites_held_out:
        figures = {"O:E": "oe_ratio"}
        figures |= {} if performance.rests_on_clipping else {"Slope": "calibration_slope"}
        lines = (
            f"{n} {numbers.with_limits(performance[m], numbers.two)}" for n, m in figures.items()
        )
        axes.text(0.03, 0.98, "\n".join(lines), transform=axes.transAxes, va="top", linespacing=1.5)
    histogram = curves.log_odds_distribution if root else curves.distribution
    edges = np.array(histogram.edges)
    _mirrored(under, histogram, edges, np.sqrt(edges) if root else edges, entry.colour)


def smooth(
    titled: Sequence[tuple[str, Sequence[Scored]]], columns: int, *, root: bool, width: float = 3.2
) -> Figure:
    """Draw a panel for each fit's calibration curve, with thin lines for its recalibrations."""
    groups = dict(titled)
    methods = list(dict.fromkeys(e.recalibration for g in groups.values() for e, _ in g[1:]))
    dashes = {method: _DASHES[place % len(_DASHES)] for place, method in enumerate(methods)}
    legend = [swatch(f"Recalibrated: {m}", INK, ls=dash, lw=0.9) for m, dash in dashes.items()]
    figure, grid = panels(
        list(groups),
        "Predicted risk",
        "Observed rate",
        columns=columns,
        aspect=0.8 if len(groups) == 1 else 0.95,
        widest=width,
        legend=legend,
    )
    everything = [performance.curves for models in groups.values() for _, performance in models]
    highest = max(_highest_risk(curves.calibration, curves.tenths) for curves in everything)
    for axes, ((entry, performance), *recalibrated) in zip(grid, groups.values(), strict=True):
        _square(axes, highest, root)
        _curve(axes, entry, performance)
        for other, its in recalibrated:
            if curve := its.curves.calibration:
                dash = dashes[other.recalibration]
                axes.plot(curve.risk, curve.observed, color=INK, lw=0.9, ls=dash)
    return figure


def binned(models: Sequence[Scored], columns: int) -> Figure:
    titles = [entry.label for entry, _ in models]
    figure, grid = panels(
        titles, "Mean risk in the bin", "Observed rate", columns=columns, widest=2.4
    )
    for axes, (entry, performance) in zip(grid, models, strict=True):
        _square(axes, 1, root=False)
        _dots(axes, performance.curves.bins, entry.colour)
    return figure


def distributions(
    models: Sequence[Scored], columns: int, *, width: float = 3.2, named: bool = True
) -> Figure:
    """Mirrored histograms, each as shares of its own class so that a rare one is seen."""
    figure, grid = panels(
        [entry.label if named else "" for entry, _ in models],
        "Predicted risk",
        "Share of each group" if named else "",
        columns=columns,
        aspect=0.8,
        widest=width,
    )
    histograms = [performance.curves.log_odds_distribution for _, performance in models]
    filled = [
        place
        for each in histograms
        for index in np.flatnonzero(np.add(each.events, each.non_events))
        for place in log_odds(each.edges[index : index + 2])
    ]
    span = [*filled, *log_odds([performance.threshold for _, performance in models])]
    for axes, (entry, performance), histogram in zip(grid, models, histograms, strict=True):
        edges = log_odds(histogram.edges)
        _mirrored(axes, histogram, edges, edges, entry.colour)
        axes.axvline(log_odds([performance.threshold])[0], **THRESHOLD)
        log_odds_scale(axes, min(span) - 0.5, max(span) + 0.5)
    return figure
