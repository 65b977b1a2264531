"""What fitted models tell about themselves: effects, importance, training and margins."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from posterisk.models.diagnostics import Effect, Importance, LossCurve, Margins
from posterisk.report.charts.canvas import FAINT, INK, MUTED, TICKS, WIDTH, Canvas, panels, swatch
from posterisk.report.charts.curves import THRESHOLD
from posterisk.report.charts.lettering import LINE, SIZE, fit_text
from posterisk.report.lineup import Entry

MOST_BARS = 8
_DASHES = ("-", "--", (0, (1, 1)), "-.")


def effects(named: Sequence[tuple[str, Effect]], colour: str, scale: str) -> Figure:
    titles = [name for name, _ in named]
    figure, grid = panels(
        titles,
        "The predictor's value",
        f"Change in {scale}",
        columns=3,
        aspect=0.68,
        widest=2.4,
        shared=False,
    )
    reach = [
        abs(x or 0) for _, effect in named for at in effect.log_odds for x in (at.low, at.high)
    ]
    top = 1.05 * max(*reach, 0.1)
    for axes, (_, effect) in zip(grid, named, strict=True):
        middle, low, high = zip(
            *((e.estimate, e.low, e.high) for e in effect.log_odds), strict=True
        )
        axes.axhline(0, color=FAINT, lw=0.8)
        axes.fill_between(np.array(effect.at), low, high, color=colour, alpha=0.16)
        axes.plot(effect.at, middle, color=colour, lw=1.5)
        axes.set_ylim(-top, top)
    return figure


def importance(models: Sequence[tuple[Entry, Importance]]) -> Figure:
    half, names, row = WIDTH / 2, 1.6, LINE + 0.04
    bars = min(MOST_BARS, max(len(each.by_predictor) for _, each in models))
    heading = 3 * LINE + 0.12
    pitch = heading + bars * row + TICKS + 0.08
    canvas = Canvas(half * min(2, len(models)), ceil(len(models) / 2) * pitch)
    for index, (entry, each) in enumerate(models):
        left, top = index % 2 * half + 0.04, index // 2 * pitch + heading
        canvas.text(
            left, top - heading + 0.04, fit_text(entry.label, half - 0.6), va="top", weight="bold"
        )
        method = fit_text(each.method[:1].upper() + each.method[1:], half - 0.1, lines=2)
        canvas.text(left, top - 2 * LINE - 0.05, method, va="top", color=MUTED, size=SIZE - 1)
        ranked = sorted(each.by_predictor.items(), key=lambda item: -item[1])[:bars]
        for place, (name, _) in enumerate(ranked):
            canvas.text(left, top + (place + 0.5) * row, fit_text(name, names - 0.1), va="center")
        axes = canvas.axes(left + names, top, half - names - 0.35, bars * row)
        axes.barh(range(len(ranked)), [size for _, size in ranked], 0.65, color=entry.colour)
        axes.set(ylim=(bars - 0.5, -0.5), yticks=[])
    return canvas.figure


def losses(models: Sequence[tuple[Entry, Sequence[LossCurve]]]) -> Figure:
    names = list(dict.fromkeys(n for _, curves in models for each in curves for n in each.losses))
    dashes = dict(zip(names, cycle(_DASHES), strict=False))
    key = [swatch(name, INK, ls=dash) for name, dash in dashes.items()]
    titles = [entry.label for entry, _ in models]
    figure, grid = panels(
        titles,
        "Epoch",
        "Loss per patient",
        columns=3,
        aspect=0.7,
        widest=2.6,
        shared=False,
        legend=key,
    )
    for axes, (entry, curves) in zip(grid, models, strict=True):
        for curve in curves:
            for name, values in curve.losses.items():
                axes.plot(curve.epochs, values, color=entry.colour, ls=dashes[name], lw=0.9)
            axes.axvline(curve.kept_epoch, **THRESHOLD)
        axes.set_ylim(bottom=0)
    return figure


def margins(models: Sequence[tuple[Entry, Margins]]) -> Figure:
    key = [Patch(color=FAINT, label="Non-events"), swatch("Events", INK)]
    if any("synthetic" in each.counts for _, each in models):
        key.append(swatch("Synthetic rows", INK, ls="--"))
    titles = [entry.label for entry, _ in models]
    figure, grid = panels(
        titles,
        "Decision value",
        "Share of each group",
        columns=3,
        widest=2.8,
        shared=False,
        legend=key,
    )
    for axes, (entry, each) in zip(grid, models, strict=True):
        for group, counts in each.counts.items():
            shares = np.divide(counts, max(1, sum(counts)))
            if group == "non-events":
                axes.stairs(shares, each.edges, fill=True, color=FAINT)
            else:
                dash = "--" if group == "synthetic" else "-"
                axes.stairs(shares, each.edges, color=entry.colour, ls=dash, lw=1.2)
        for margin in (-1, 1):
            axes.axvline(margin, **THRESHOLD)
    return figure
