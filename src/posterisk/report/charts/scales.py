"""Axes for shares and risks, which must stay legible when the outcome is rare."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from posterisk.records import Floats
from posterisk.report.numbers import level, significant

Side = Literal["x", "y"]
_RARE = 0.1
_ROOT_TICKS = {
    0.01: (0.001, 0.004),
    0.02: (0.002, 0.01),
    0.05: (0.005, 0.02),
    0.1: (0.01, 0.05),
    0.2: (0.02, 0.1),
    0.5: (0.05, 0.2),
    1.0: (0.05, 0.2, 0.5),
}


def _axis(axes: Axes, side: Side) -> Axis:
    return axes.xaxis if side == "x" else axes.yaxis


def as_percent(axes: Axes, *sides: Side) -> None:
    for side in sides:
        _axis(axes, side).set_major_formatter(lambda share, _: level(share))


def as_number(axes: Axes, *sides: Side) -> None:
    """Without the offset or power of ten that Matplotlib would set apart in a corner."""
    for side in sides:
        _axis(axes, side).set_major_formatter(lambda value, _: significant(round(value, 12), 4))


def is_rare(event_rate: float) -> bool:
    return event_rate < _RARE


def _root(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))


def risk_scale(axes: Axes, side: Side, highest: float, *, root: bool) -> None:
    """From 0 to a round risk. A square-root scale spreads out the low risks of a rare outcome."""
    top = next((top for top in _ROOT_TICKS if top >= highest), 1.0)
    if root:
        scale = axes.set_xscale if side == "x" else axes.set_yscale
        scale("function", functions=(_root, lambda values: values * np.abs(values)))
    _axis(axes, side).set_ticks((0, *(_ROOT_TICKS[top] if root else [top / 2]), top))
    axes.set(**{f"{side}lim": (0, top)})
    as_percent(axes, side)


def log_odds(risks: Sequence[float]) -> Floats:
    places = np.asarray(risks, dtype=float).clip(1e-5, 1 - 1e-5)
    return np.log(places / (1 - places))


def log_odds_scale(axes: Axes, low: float, high: float, ticks: int) -> None:
    """An x axis that is drawn in log-odds and labelled in risks, with at most so many `ticks`."""
    choices = (
        (0.001, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999),
        (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999),
        (0.0002, 0.01, 0.5, 0.99),
    )
    risks = next(
        (risks for risks in choices if np.diff(log_odds(risks)).min() * ticks >= high - low),
        (0.001, 0.5, 0.999),
    )
    axes.set_xticks(log_odds(risks), [level(risk) for risk in risks])
    axes.set_xlim(low, high)
