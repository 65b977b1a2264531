"""Bootstrap resamples of patients, or of a survey's clusters, held as counts.

Every statistic here is a function of weighted totals over cells, and a row's cell never changes.
So rows are sorted into cells once, and a sparse product totals them in many resamples at a time.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import final

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.estimates import Interval
from posterisk.core.records import Floats, Ints
from posterisk.stats.intervals import NO_VARIATION, critical, two_sided_p
from posterisk.stats.outcomes import WeightedOutcomes

_CELLS_AT_ONCE = 1 << 20
_MAX_UNUSABLE = 0.1
_TAIL = 0.025


@final
class Resamples:
    """Bootstrap counts that are drawn once, so that all models share the same resamples."""

    def __init__(self, observed: WeightedOutcomes, count: int, rng: np.random.Generator) -> None:
        self._observed = observed
        self._unit, self._scale, draw = observed.variance.bootstrap(rng)
        self._units = units = len(self._scale)
        # With few clusters, percentiles are widened as Student's limits are (Hesterberg 2015).
        self.tail = two_sided_p(critical(observed.df)) / 2
        width = max(8, _CELLS_AT_ONCE // len(observed))
        self._blocks = []
        for start in range(0, count, width):
            block = np.empty((min(width, count - start), units), dtype=np.uint8)
            for resample in block:
                resample[:] = np.bincount(draw(), minlength=units)
            self._blocks.append(np.ascontiguousarray(block.T))

    @cached_property
    def classes(self) -> Floats:
        """Each resample's total weight of controls, and of cases."""
        return self.totals(self._observed.event.astype(np.int64), 2)

    def blocks(self, cell: Ints, cells: int, entries: Floats | None = None) -> Iterator[Floats]:
        """The sum in each cell, of the weights by default, shaped (cell, some resamples)."""
        entries = self._observed.weight if entries is None else entries
        entries = entries * self._scale[self._unit]
        matrix = scipy.sparse.csc_array((entries, (cell, self._unit)), shape=(cells, self._units))
        return (matrix @ block.astype(float) for block in self._blocks)

    def totals(self, cell: Ints, cells: int, entries: Floats | None = None) -> Floats:
        """All of `blocks` at once, for when the cells are few."""
        return np.hstack(list(self.blocks(cell, cells, entries)))

    def mean(self, values: Floats) -> Floats:
        """The weighted mean in each resample; NaN in one that has no weight."""
        with np.errstate(invalid="ignore"):
            total = self.totals(np.zeros(len(values), np.int64), 1, self._observed.weight * values)[
                0
            ]
            return np.asarray(total / self.classes.sum(axis=0))

    def interval(self, estimate: float, replicates: Floats) -> Interval:
        """The percentile interval, which for a survey is the bias-corrected (BC) one.

        A few rows with large weights would otherwise bias a statistic such as average precision.
        """
        if self._observed.sampling is None or not (usable := np.isfinite(replicates)).any():
            return percentile_interval(estimate, replicates)
        below = np.clip(np.mean(np.sign(estimate - replicates[usable]) + 1) / 2, 0.2, 0.8)
        levels = scipy.special.ndtri([self.tail, 1 - self.tail]) + 2 * scipy.special.ndtri(below)
        return percentile_interval(estimate, replicates, scipy.special.ndtr(levels))


def percentile_interval(
    estimate: float, replicates: Floats, levels: ArrayLike = (_TAIL, 1 - _TAIL)
) -> Interval:
    """The percentile bootstrap interval. NaN marks a resample where it is undefined."""
    usable = replicates[np.isfinite(replicates)]
    lost = len(replicates) - len(usable)
    note = f"It was undefined in {lost:,} of {len(replicates):,} resamples." if lost else None
    if lost > _MAX_UNUSABLE * len(replicates):
        return Interval(estimate, reason=f"No interval. {note}")
    low, high = np.quantile(usable, np.asarray(levels)).tolist()
    if high - low <= 1e-12 * abs(high):
        return Interval(estimate, reason=NO_VARIATION)
    return Interval(estimate, low, high, reason=note)


def distance_interval(estimate: float, deviation: Floats, tail: float = _TAIL) -> Interval:
    """Limits for a distance from perfect calibration, from how far each resample's curve moves.

    Noise adds to such a distance, and resampling adds noise again, so a percentile interval lies
    too high and never reaches 0. By the triangle inequality, the estimate errs by no more than
    the distance between the estimated and the true curve. That distance is resampled instead.
    """
    half_width = float(np.nanquantile(deviation, 1 - 2 * tail))
    if half_width < 1e-12:
        return Interval(estimate, reason=NO_VARIATION)
    return Interval(estimate, max(0.0, estimate - half_width), min(1.0, estimate + half_width))
