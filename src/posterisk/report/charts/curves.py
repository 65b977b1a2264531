"""ROC curves, decision curves and the threshold sweep, with the models overlaid."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.evidence.performance import Performance
from posterisk.report.charts.canvas import FAINT, FULL, INK, MUTED, panel, panels, swatch
from posterisk.report.charts.lettering import SIZE, fit_text
from posterisk.report.charts.scales import as_percent
from posterisk.report.lineup import Entry, Scored

Groups = Mapping[str, Sequence[Scored]]  # by the title of their panel
THRESHOLD: dict[str, Any] = {"color": MUTED, "ls": ":", "lw": 0.9}
_GREY = "#98a2ac"
_DASHES = "-", (0, (4, 1.2)), (0, (1, 1.2)), (0, (4, 1.2, 1, 1.2))
_TREAT_ALL: dict[str, Any] = {"color": _GREY, "lw": 1.0, "ls": (0, (6, 2))}


def stroke(entry: Entry, *, bold: bool = False) -> dict[str, Any]:
    return {
        "color": entry.colour,
        "ls": _DASHES[entry.dashes % len(_DASHES)],
        "lw": 1.8 if bold else 1.0,
        "zorder": 3 if bold else 2,
    }


def told_apart(groups: Groups) -> Groups:
    """Where a model's variants share a panel, give each its own name and line."""
    entries = {entry.key: entry for models in groups.values() for entry, _ in models}
    names = [[entry.model for entry, _ in models] for models in groups.values()]
    for name in {name for shown in names for name in shown if shown.count(name) > 1}:
        variants = [each for each in entries.values() if each.model == name]
        for place, each in enumerate(variants):
            dashes = each.dashes + sum(other.colour == each.colour for other in variants[:place])
            entries[each.key] = replace(
                each, model=each.label, condition="", recalibration="", dashes=dashes
            )
    return {
        title: [(entries[entry.key], performance) for entry, performance in models]
        for title, models in groups.items()
    }


def _models(groups: Groups) -> list[Line2D]:
    entries = {entry.model: entry for models in groups.values() for entry, _ in models}
    return [
        swatch(name, each.colour, lw=1.6, ls=stroke(each)["ls"]) for name, each in entries.items()
    ]


def _aucs(axes: Axes, models: Sequence[Scored], *, alone: bool) -> None:
    """List the AUCs below the diagonal. With several panels, the legend names the models."""
    key = []
    for entry, performance in models:
        if (auc := performance["auc"].estimate) is not None:
            label = when(alone, f"{fit_text(entry.label, 1.6, lines=2)}: ") + numbers.short_of_one(
                auc
            )
            key.append(swatch(label, entry.colour, lw=1.6, ls=stroke(entry)["ls"]))
    title = "Pooled AUC" if models[0][1].sites_held_out else "AUC"
    if key:
        size = SIZE if alone else SIZE - 1.5
        style = {"fontsize": size, "title_fontsize": size, "labelspacing": 0.4 if alone else 0.15}
        axes.legend(handles=key, loc="lower right", title=title, alignment="left", **style)


def roc(groups: Groups, focus: str, *, width: float = FULL, named: bool = True) -> Figure:
    groups, alone = told_apart(groups), len(groups) == 1
    figure, grid = panels(
        list(groups),
        "1 − specificity",
        "Sensitivity",
        columns=3 if len(groups) not in (2, 4) else 2,
        aspect=(1 if alone else 0.9) if named else 0.8,
        widest=width,
        legend=_models(groups) if named and not alone else (),
    )
    for axes, models in zip(grid, groups.values(), strict=True):
        axes.plot([0, 1], [0, 1], color=FAINT, lw=0.8)
        for entry, performance in models:
            if curve := performance.curves.roc:
                style = stroke(entry, bold=entry.key == focus)
                axes.plot(curve.false_positive_rate, curve.sensitivity, **style)
        if named:
            _aucs(axes, models, alone=alone)
        axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
        as_percent(axes, "x", "y")
    return figure


def _last_threshold(threshold: float, event_rate: float) -> float:
    """The end of the threshold axis: beyond the study's threshold and the usual clinical range."""
    usual = max(0.02, min(0.4, 12 * event_rate), 2 * event_rate)
    return max(threshold, min(0.95, max(threshold + min(threshold, 0.15), usual)))


def benefit_legend(groups: Groups) -> list[Line2D]:
    others = [Line2D([], [], label="Treat all", **_TREAT_ALL), swatch("Treat none", INK, lw=0.6)]
    return [*_models(groups), *others]


def draw_benefit(axes: Axes, models: Sequence[Scored], focus: Scored, rate: float) -> None:
    last = _last_threshold(focus[1].threshold, rate)
    everyone = max((performance.curves.sweep for _, performance in models), key=len)
    axes.plot([c.threshold for c in everyone], [c.treat_all for c in everyone], **_TREAT_ALL)
    axes.axhline(0, color=INK, lw=0.6)
    for entry, performance in models:
        sweep, bold = performance.curves.sweep, entry.key == focus[0].key
        x = [cut.threshold for cut in sweep]
        axes.plot(x, [cut.net_benefit for cut in sweep], **stroke(entry, bold=bold))
        if bold:
            low, high = [c.net_benefit_low for c in sweep], [c.net_benefit_high for c in sweep]
            axes.fill_between(x, low, high, color=entry.colour, alpha=0.14)
            axes.axvline(performance.threshold, **THRESHOLD)
    top = 1.12 * max(rate, 0.001)
    axes.set(xlim=(0, last), ylim=(-0.15 * top, top))
    as_percent(axes, "x")


def decision_curves(
    groups: Groups, focus: Scored, event_rate: float, *, width: float = FULL, named: bool = True
) -> Figure:
    groups = told_apart(groups)
    figure, grid = panels(
        list(groups),
        "Threshold",
        "Net benefit",
        columns=2 if len(groups) in (2, 4) else 3,
        aspect=0.8,
        widest=width,
        legend=benefit_legend(groups) if named else (),
    )
    for axes, models in zip(grid, groups.values(), strict=True):
        draw_benefit(axes, models, focus, event_rate)
    return figure


def sweep(entry: Entry, performance: Performance) -> Figure:
    lines: dict[str, tuple[str, dict[str, Any]]] = {
        "sensitivity": ("Sensitivity", {"color": entry.colour, "lw": 1.8}),
        "specificity": ("Specificity", {"color": entry.colour, "lw": 1.8, "ls": "--"}),
        "ppv": ("PPV", {"color": INK, "lw": 1.0}),
        "npv": ("NPV", {"color": INK, "lw": 1.0, "ls": "--"}),
        "f1": ("F1", {"color": _GREY, "lw": 1.2}),
        "mcc": ("MCC", {"color": _GREY, "lw": 1.2, "ls": "--"}),
    }
    legend = [Line2D([], [], label=label, **style) for label, style in lines.values()]
    figure, axes = panel("Threshold", "Value", width=5.6, aspect=0.5, legend=legend)
    cuts = performance.curves.sweep
    for name, (_, style) in lines.items():
        axes.plot([cut.threshold for cut in cuts], [getattr(cut, name) for cut in cuts], **style)
    axes.axvline(performance.threshold, **THRESHOLD)
    axes.set(xlim=(0, 1), ylim=(min(0, *(cut.mcc or 0 for cut in cuts), 0), 1.02))
    as_percent(axes, "x")
    return figure
