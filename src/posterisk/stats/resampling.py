"""Bootstrap resamples of patients, held as counts.

Every statistic here is a function of weighted totals over cells, and a row's cell never changes.
So rows are sorted into cells once, and a sparse product totals them in many resamples at a time.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import final

import numpy as np
import scipy

from posterisk.core.estimates import Estimate
from posterisk.core.records import Floats, Ints
from posterisk.stats.intervals import NO_VARIATION
from posterisk.stats.observed import Observed

# Beyond this many patients, random groups of them are resampled. The groups are independent and
# alike, as patients are, so the intervals are the same and memory stays bounded.
_MAX_UNITS = 50_000
_CELLS_AT_ONCE = 1 << 20
_MAX_UNUSABLE = 0.1


@final
class Resamples:
    """Frozen counts, so that every model is judged on the same resamples."""

    def __init__(self, observed: Observed, count: int, rng: np.random.Generator) -> None:
        self._observed, self._unit, patients = observed, observed.unit, observed.units
        if patients > _MAX_UNITS:
            self._unit = rng.permutation(patients)[self._unit] % _MAX_UNITS
        self._units = units = min(patients, _MAX_UNITS)
        width = max(8, _CELLS_AT_ONCE // len(observed))
        self._blocks = []
        for start in range(0, count, width):
            block = np.empty((min(width, count - start), units), dtype=np.uint8)
            for resample in block:
                resample[:] = np.bincount(rng.integers(units, size=units), minlength=units)
            self._blocks.append(np.ascontiguousarray(block.T))

    @cached_property
    def classes(self) -> Floats:
        """Each resample's total weight of controls, and of cases."""
        return self.totals(self._observed.event.astype(np.int64), 2)

    def blocks(self, cell: Ints, cells: int, entries: Floats | None = None) -> Iterator[Floats]:
        """The sum in each cell, of the weights by default, shaped (cell, some resamples)."""
        entries = self._observed.weight if entries is None else entries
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


def percentile_interval(estimate: float, replicates: Floats) -> Estimate:
    """The 2.5th and 97.5th percentiles of the replicates; NaN marks an unusable resample."""
    usable = replicates[np.isfinite(replicates)]
    lost = len(replicates) - len(usable)
    note = f"It was undefined in {lost:,} of {len(replicates):,} resamples." if lost else None
    if lost > _MAX_UNUSABLE * len(replicates):
        return Estimate(estimate, reason=f"No interval. {note}")
    low, high = np.quantile(usable, [0.025, 0.975]).tolist()
    if high - low <= 1e-12 * abs(high):
        return Estimate(estimate, reason=NO_VARIATION)
    return Estimate(estimate, low, high, reason=note)


def distance_interval(estimate: float, drift: Floats) -> Estimate:
    """Limits for a distance from perfect calibration, from how far each resample's curve drifts.

    Noise adds to such a distance, and resampling adds noise again, so a percentile interval lies
    too high and never reaches 0. By the triangle inequality, the estimate errs by no more than
    the distance between the estimated and the true curve. That distance is resampled instead.
    """
    reach = float(np.nanquantile(drift, 0.95))
    if reach < 1e-12:
        return Estimate(estimate, reason=NO_VARIATION)
    return Estimate(estimate, max(0.0, estimate - reach), min(1.0, estimate + reach))
