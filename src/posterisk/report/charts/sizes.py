"""Held-out performance against the number of predictors."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from posterisk.evidence.shortening import Shortening
from posterisk.report.charts.canvas import INK, mosaic, swatch
from posterisk.report.lineup import Entry

_MEASURES = {"log_loss": "Log loss", "auc": "AUC"}


def by_size(found: Shortening, short: Entry, full: Entry) -> Figure:
    """Each bar is the paired interval of the difference, laid about the full model's figure."""
    key = [
        swatch(short.label, short.colour, marker="o"),
        swatch(f"The short model ({found.size})", INK, marker="o", mfc="none", ms=8),
        swatch(full.label, full.colour, ls="--"),
    ]
    labels = [("", "Predictors", name) for name in _MEASURES.values()]
    figure, grid = mosaic(labels, columns=2, legend=key)
    x = [size.predictors for size in found.sizes]
    for axes, name in zip(grid, _MEASURES, strict=True):
        level = getattr(found, f"full_{name}").estimate or np.nan
        gaps = [getattr(size.less_full, name) for size in found.sizes]
        y, low, high = level + np.array([(g.estimate, g.low, g.high) for g in gaps], float).T
        axes.axhline(level, color=full.colour, ls="--", lw=1)
        axes.vlines(x, low, high, color=short.colour, lw=1)
        axes.plot(x, y, "o-", color=short.colour, lw=0.8)
        axes.plot(found.size, y[found.size - 1], "o", color=INK, mfc="none", ms=8)
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    return figure
