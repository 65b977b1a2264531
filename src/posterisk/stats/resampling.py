"""Bootstrap resamples of patients, held as counts.

Every statistic here is a function of weighted totals over cells, and a row's cell never changes.
So rows are sorted into cells once, and a sparse product totals them in many resamples at a time.
"""

from collections.abc import Iterator
from typing import final

import numpy as np
import scipy

from posterisk.core.estimates import Estimate
from posterisk.core.records import Floats, Ints
from posterisk.stats.inputs import patient_codes
from posterisk.stats.intervals import NO_VARIATION

# Beyond this many patients, random groups of them are resampled. The groups are independent and
# alike, as patients are, so the intervals are the same and memory stays bounded.
_MAX_UNITS = 50_000
_CELLS_AT_ONCE = 1 << 20
_MAX_UNUSABLE = 0.1


@final
class Resamples:
    """Frozen counts, so that every model is judged on the same resamples."""

    def __init__(self, patient: Ints, count: int, rng: np.random.Generator) -> None:
        self.count = count
        self._unit = patient_codes(patient, len(patient))
        patients = int(self._unit.max()) + 1
        if patients > _MAX_UNITS:
            self._unit = rng.permutation(patients)[self._unit] % _MAX_UNITS
        self._units = units = min(patients, _MAX_UNITS)
        width = max(8, _CELLS_AT_ONCE // len(patient))
        self._blocks = []
        for start in range(0, count, width):
            block = np.empty((min(width, count - start), units), dtype=np.uint8)
            for resample in block:
                resample[:] = np.bincount(rng.integers(units, size=units), minlength=units)
            self._blocks.append(np.ascontiguousarray(block.T))

    def blocks(self, cell: Ints, cells: int, value: Floats | None = None) -> Iterator[Floats]:
        """The rows in each cell, or the sum of their values, shaped (cell, some resamples)."""
        entries = np.ones(len(cell)) if value is None else value
        matrix = scipy.sparse.csc_array((entries, (cell, self._unit)), shape=(cells, self._units))
        return (matrix @ block.astype(float) for block in self._blocks)

    def totals(self, cell: Ints, cells: int, value: Floats | None = None) -> Floats:
        """All of `blocks` at once, for when the cells are few."""
        return np.hstack(list(self.blocks(cell, cells, value)))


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
    reach = float(np.quantile(drift, 0.95))
    if reach < 1e-12:
        return Estimate(estimate, reason=NO_VARIATION)
    return Estimate(estimate, max(0.0, estimate - reach), min(1.0, estimate + reach))
