"""The smooth calibration curve of `rms::val.prob`: R's `lowess(risk, outcome, iter = 0)`.

Written here so that one set of windows can smooth every bootstrap resample in a matrix product.
"""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import risks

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
            tilted = kernel * gap
            moments[0] += kernel @ rows[part]
            moments[1] += tilted @ rows[part]
            moments[2] += (tilted * gap) @ rows[part]
            moments[3] += kernel @ events[part]
            moments[4] += tilted @ events[part]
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


def lowess(y: Bools, p: Floats) -> Lowess:
    x, place, rows = np.unique(p, return_inverse=True, return_counts=True)
    windows = _windows(x, np.repeat(x, rows))
    events = np.bincount(place, y).astype(float)
    return Lowess(windows, windows.smooth(x, rows[:, None].astype(float), events[:, None])[:, 0])


def _windows(distinct: Floats, ordered: Floats) -> Windows:
    spacing = _ANCHOR_SPACING * (distinct[-1] - distinct[0])
    chosen = [0]
    while (last := chosen[-1]) < len(distinct) - 1:
        within = int(np.searchsorted(distinct, distinct[last] + spacing, side="right")) - 1
        chosen.append(max(last + 1, within))
    anchors = distinct[chosen]
    size = min(len(ordered), max(2, int(_SPAN * len(ordered) + 1e-7)))
    # A window of `size` rows slides right until the row gained is no nearer than the row lost.
    first = np.searchsorted(ordered[:-size] + ordered[size:], 2 * anchors)
    widths = np.maximum(anchors - ordered[first], ordered[first + size - 1] - anchors)
    return Windows(anchors, widths)


def _errors(outcome: ArrayLike, risk: ArrayLike) -> Floats:
    y, p = risks(outcome, risk)
    return lowess(y, p).errors(p)


def ici(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The integrated calibration index: the mean of |lowess(risk) - risk|; `val.prob`'s Eavg.

    >>> ici([1, 0, 0, 0], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    return float(_errors(outcome, risk).mean())


def e90(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The 90th percentile, linearly interpolated, of |lowess(risk) - risk|."""
    return float(np.quantile(_errors(outcome, risk), 0.9))


def emax(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The largest |lowess(risk) - risk|."""
    return float(_errors(outcome, risk).max())
