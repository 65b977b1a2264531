"""Predicted and observed benefit, in quarters of a trial's patients."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from posterisk.evidence.treatment.effects import QUARTERS, Comparison
from posterisk.report.charts.canvas import FAINT, INK, panels, swatch

ByArm = Mapping[str, Sequence[Comparison]]


def benefit_by_quarter(by_risk: ByArm, by_benefit: ByArm, colour: str) -> Figure:
    """A row of two panels for each arm, all on one scale."""
    shown = [
        (f"{arm}, by {what}", groups[arm])
        for arm in by_risk
        for what, groups in (("baseline risk", by_risk), ("predicted benefit", by_benefit))
    ]
    figure, made = panels(
        [title for title, _ in shown],
        "Quarter of the patients",
        "Benefit, in percentage points",
        columns=2,
        aspect=0.62 if len(by_risk) < 4 else 2.4 / len(by_risk),
        legend=[swatch("Observed", INK, marker="o"), swatch("Predicted", colour)],
    )
    ends = [0.0]
    for axes, (_, groups) in zip(made, shown, strict=True):
        x = [QUARTERS.index(each.level) for each in groups]
        rows = [(g.predicted, g.benefit.estimate, g.benefit.low, g.benefit.high) for g in groups]
        predicted, seen, low, high = figures = 100 * np.array(rows, dtype=float).reshape(-1, 4).T
        axes.axhline(0, color=FAINT, lw=0.9, zorder=0)
        axes.plot(x, predicted, color=colour, lw=1.6)
        axes.vlines(x, low, high, color=INK, lw=1.1)
        axes.plot(x, seen, "o", color=INK, ms=4)
        axes.set_xticks(range(len(QUARTERS)), QUARTERS)
        ends += figures[~np.isnan(figures)].tolist()
    margin = 0.06 * np.ptp(ends) or 1
    for axes in made:
        axes.set(xlim=(-0.5, len(QUARTERS) - 0.5), ylim=(min(ends) - margin, max(ends) + margin))
    return figure
