"""The smooth calibration curve of `rms::val.prob`: R's `lowess(risk, outcome, iter = 0)`.

Written here so that one set of windows can smooth every bootstrap resample in a matrix product.
"""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import totals
from posterisk.stats.outcomes import Outcomes, WeightedOutcomes, risks

_SPAN = 2 / 3
_ANCHOR_SPACING = 0.01  # of the range of the risks
_KERNEL_CELLS = 1 << 18


@final
@dataclass(frozen=True)
class Windows:
    """The risks at which a local line is fitted, and the half-width of each one's window."""

    anchors: Floats
    widths: Floats

    def smooth(self, x: Floats, rows: Floats, events: Floats) -> Floats:
        """Tricube-weighted lines, shaped (anchor, sample), from counts shaped (x, sample).

        A window that holds no row gives NaN.
        """
        moments = np.zeros((5, len(self.anchors), rows.shape[1]))
        width = self.widths[:, None].clip(np.finfo(float).tiny)
        at_once = _KERNEL_CELLS // len(self.anchors)
        for start in range(0, len(x), at_once):
            part = slice(start, start + at_once)
            gap = x[part] - self.anchors[:, None]
            distance = np.minimum(np.abs(gap), width) / width
            kernel = 1 - distance * distance * distance * (distance > 0.001)
            kernel *= kernel * kernel * (distance <= 0.999)
            first_moment = kernel * gap
            moments[0] += kernel @ rows[part]
            moments[1] += first_moment @ rows[part]
            moments[2] += (first_moment * gap) @ rows[part]
            moments[3] += kernel @ events[part]
            moments[4] += first_moment @ events[part]
        with np.errstate(divide="ignore", invalid="ignore"):
            centre, square, level, product = moments[1:] / moments[0]
            variance = square - centre**2
            slope = (product - centre * level) / variance
        # As in R, a window too narrow to carry a slope gives its weighted mean.
        sloped = variance > (0.001 * np.ptp(self.anchors)) ** 2
        fitted: Floats = level - centre * np.where(sloped, slope, 0)
        return fitted


@final
@dataclass(frozen=True)
class Lowess:
    windows: Windows
    fitted: Floats  # at the anchors; not cut to 0..1

    def errors(self, p: Floats) -> Floats:
        """|smoothed event rate - risk| at each risk."""
        gaps: Floats = np.abs(np.interp(p, self.windows.anchors, self.fitted) - p)
        return gaps


def lowess(values: Floats | Bools, p: Floats, weight: Floats) -> Lowess:
    """Cleveland's lowess of the values on risk, with a span of 2/3 and no robustness steps.

    In sizing the windows, the smallest weight counts as one row.
    """
    counted = weight > 0
    x, place = np.unique(p[counted], return_inverse=True)
    copies = weight[counted] / weight[counted].min()
    rows, events = totals(place, copies), totals(place, copies * values[counted])
    windows = _windows(x, rows)
    return Lowess(windows, windows.smooth(x, rows[:, None], events[:, None])[:, 0])


def _windows(x: Floats, rows: Floats) -> Windows:
    spacing = _ANCHOR_SPACING * (x[-1] - x[0])
    chosen = [0]
    while (last := chosen[-1]) < len(x) - 1:
        chosen.append(max(last + 1, int(np.searchsorted(x, x[last] + spacing, side="right")) - 1))
    anchors, reached = x[chosen], rows.cumsum()
    size = min(reached[-1], max(2, int(_SPAN * reached[-1] + 1e-7)))
    ends = np.searchsorted(reached, reached - rows + size - 1e-7)  # of the window from each x
    stop = x[ends[ends < len(x)]]
    # The narrowest window around an anchor is the last that leans left or the first that does not.
    first = np.searchsorted(x[: len(stop)] + stop, 2 * anchors)
    either = np.stack([first - 1, first]).clip(0, len(stop) - 1)
    return Windows(anchors, np.maximum(anchors - x[either], stop[either] - anchors).min(axis=0))


def _errors(observed: WeightedOutcomes, p: Floats) -> Floats:
    return lowess(observed.event, p, observed.weight).errors(p)


def ici(outcome: Outcomes, risk: ArrayLike) -> float:
    """The integrated calibration index: Eavg of R's `rms::val.prob`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.

    Returns
    -------
    float

    Notes
    -----
    The mean of abs(f(risk) - risk), where the calibration curve f is R's
    `lowess(risk, outcome, iter = 0)`. It assumes only that the curve is smooth. Sampling noise
    inflates it, so even a calibrated model's is above 0.

    Examples
    --------
    >>> ici([1, 0, 0, 0], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    observed, p = risks(outcome, risk)
    return observed.mean(_errors(observed, p))


def e90(outcome: Outcomes, risk: ArrayLike) -> float:
    """The 90th percentile of the calibration errors: E90 of R's `rms::val.prob`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.

    Returns
    -------
    float

    Notes
    -----
    The errors are abs(f(risk) - risk), where f is the lowess curve of `ici`. The percentile is
    linearly interpolated, as R's type 7.

    Examples
    --------
    >>> e90([1, 0, 0, 0], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    observed, p = risks(outcome, risk)
    return float(observed.quantile(_errors(observed, p), 0.9))
