"""Estimators of variance, from each row's influence on a statistic (Taylor linearisation).

Both estimators total the influences within independent clusters, and both can draw a bootstrap
resample of those clusters. They differ in what the clusters are and how they were drawn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, sqrt
from typing import ClassVar, NamedTuple, final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import patient_codes, sums_by, totals
from posterisk.stats.sampling import Sampling

# Beyond this many clusters, random groups of them are resampled. The groups are independent and
# identically distributed, as the clusters are, so the intervals are the same in bounded memory.
_MAX_UNITS = 50_000


class Bootstrap(NamedTuple):
    unit: Ints  # of each row
    weight: Floats  # of one draw of each unit
    draw: Callable[[], Ints]  # the units in one resample


@final
@dataclass(frozen=True)
class ClusterVariance:
    """The cluster-robust, or sandwich, variance: the sum of each patient's squared influence.

    It assumes that patients are independent, and allows any correlation among one patient's rows.
    It is that of R's `sandwich::vcovCL(type = "HC0")`.
    """

    unit: Ints  # each row's patient, numbered from 0
    sampling: ClassVar[None] = None
    df: ClassVar[float] = inf

    @property
    def cluster(self) -> Ints:
        return self.unit

    def take(self, rows: Ints | Bools) -> "ClusterVariance":
        return ClusterVariance(_renumbered(self.unit[rows]))

    def deviations(self, influence: Floats, *, bessel: bool = False) -> Floats:
        """The clusters' totals along the first axis. Their squares sum to the variance.

        With `bessel`, that variance is multiplied by n / (n - 1) for n patients.
        """
        count = int(self.unit.max()) + 1
        total = (totals if influence.ndim == 1 else sums_by)(self.unit, influence, count)
        if not bessel:
            return total
        return total * (sqrt(count / (count - 1)) if count > 1 else 0.0)

    def design_effect(self, scores: Floats, weight: Floats) -> float:
        """The variance of Σ weight × score over that for independent rows, and at least 1.

        The scores are centred. If they are all zero, a patient's rows count as copies of one row.
        """
        if not (weight * scores).any():
            scores = np.ones(len(scores))
        by_patient = self.deviations(weight * scores)
        return max(1.0, float(by_patient @ by_patient / (weight @ scores**2)))

    def bootstrap(self, rng: np.random.Generator) -> Bootstrap:
        """The cluster bootstrap: patients are drawn with replacement."""
        unit, patients = self.unit, int(self.unit.max()) + 1
        units = min(patients, _MAX_UNITS)
        if patients > units:
            unit = rng.permutation(patients)[unit] % units
        return Bootstrap(unit, np.ones(units), lambda: rng.integers(units, size=units))


@final
@dataclass(frozen=True)
class SurveyVariance:
    """The design-based variance of R's `survey`: Σ n/(n - 1) Σ (total - its stratum's mean)².

    The outer sum is over strata, and the inner over a stratum's n clusters. It assumes that the
    clusters were drawn with replacement.
    """

    unit: Ints  # each row's patient, numbered from 0
    sampling: Sampling

    @property
    def df(self) -> float:
        return self.sampling.degrees_of_freedom

    @property
    def cluster(self) -> Ints:
        return self.sampling.cluster

    def take(self, rows: Ints | Bools) -> "SurveyVariance":
        return SurveyVariance(_renumbered(self.unit[rows]), self.sampling.take(rows))

    def deviations(self, influence: Floats, *, bessel: bool = False) -> Floats:
        """Bessel's correction is always applied, within each stratum."""
        return self.sampling.deviations(influence)

    def design_effect(self, scores: Floats, weight: Floats) -> float:
        """Stratification can take it below 1. Where the design shows no variance, patients do."""
        if independent := weight @ scores**2:
            by_cluster = self.deviations(weight * scores)
            if (effect := float(by_cluster @ by_cluster / independent)) > 1e-6:
                return effect
        return ClusterVariance(self.unit).design_effect(scores, weight)

    def bootstrap(self, rng: np.random.Generator) -> Bootstrap:
        """Rao and Wu's rescaling bootstrap: n - 1 of a stratum's n clusters, weighted up to match.

        A stratum's only cluster is drawn twice or not at all.
        """
        stratum = self.sampling.stratum
        clusters = np.bincount(stratum)
        size = np.minimum(clusters, np.ceil(clusters * _MAX_UNITS / clusters.sum()).astype(int) + 1)
        start = size.cumsum() - size
        position = np.lexsort((rng.permutation(len(stratum)), stratum)).argsort()
        unit = start[stratum] + position % size[stratum]
        drawn_from, alone = np.repeat(np.arange(len(size)), size - 1), start[size == 1]
        first, choices = start[drawn_from], size[drawn_from]

        def draw() -> Ints:
            doubled = alone.repeat(2 * rng.integers(2, size=len(alone)))
            return np.append(first + (rng.random(len(first)) * choices).astype(int), doubled)

        return Bootstrap(unit[self.cluster], np.repeat(size / np.maximum(size - 1, 1), size), draw)


Variance = ClusterVariance | SurveyVariance


def variance_of(unit: Ints, sampling: Sampling | None) -> Variance:
    """The estimator that suits how the rows were drawn."""
    return ClusterVariance(unit) if sampling is None else SurveyVariance(unit, sampling)


def _renumbered(unit: Ints) -> Ints:
    return patient_codes(unit, len(unit)) if len(unit) else unit
