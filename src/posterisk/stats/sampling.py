"""How a cohort's rows were drawn from their population, and the variance that follows from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import patient_codes, totals


@final
@dataclass(frozen=True)
class Sampling:
    """Clusters are drawn within strata, with replacement, as in R's `survey`."""

    weight: Floats  # of each row; not counts, so their scale means nothing
    cluster: Ints  # of each row: its primary sampling unit, or else its patient
    stratum: Ints  # of each cluster of the whole sample, whichever rows are taken
    prevalence: float | None = None  # if the weights only bring cases and controls to this rate

    @classmethod
    def of(
        cls, weight: Floats, cluster: Ints | None = None, stratum: Ints | None = None
    ) -> "Sampling":
        """From each row's labels. The same cluster label in two strata means two clusters."""
        rows = len(weight)
        cluster = patient_codes(cluster, rows)
        stratum = np.zeros(rows, np.int64) if stratum is None else patient_codes(stratum, rows)
        _, first, nested = np.unique(
            stratum * rows + cluster, return_index=True, return_inverse=True
        )
        return cls(weight, nested, stratum[first])

    @classmethod
    def case_control(
        cls, event: Ints, patient: Ints, prevalence: float, sampled: Ints | None = None
    ) -> "Sampling":
        """A case-control sample, in which the cases are one stratum and the controls another.

        The weights bring the event rate to `prevalence`. If these rows are part of a sample,
        `sampled` counts all its controls and cases, and `prevalence` is of all its population. The
        rows keep the sample's weights, so the rate in their part of the population is estimated, as
        for any domain of a survey.
        """
        here = np.bincount(event, minlength=2)
        sampled = here if sampled is None else sampled
        share = sampled[1] / sampled.sum()
        weight = np.where(event, prevalence / share, (1 - prevalence) / (1 - share))
        is_case = (np.bincount(patient, event) > 0).astype(np.int64)
        own = cls.of(weight, patient, is_case[patient])
        if np.array_equal(here, sampled):
            return replace(own, prevalence=prevalence)
        others = np.bincount(is_case, minlength=2) * (sampled / here - 1)
        empty = np.repeat([0, own.stratum.max()], others.round().astype(np.int64))
        rate = float(np.average(event, weights=weight))
        return replace(own, stratum=np.append(own.stratum, empty), prevalence=rate)

    def take(self, rows: Ints | Bools) -> "Sampling":
        """A domain of the sample: a cluster without any of these rows still counts, as a zero."""
        return replace(self, weight=self.weight[rows], cluster=self.cluster[rows])

    def deviations(self, influence: Floats) -> Floats:
        """The clusters' totals of the rows' influences, scaled so that squares sum to the variance.

        A stratum of one cluster is measured from zero, which errs on the wide side.
        """
        if influence.ndim > 1:
            return np.column_stack([self.deviations(column) for column in influence.T])
        total, size = totals(self.cluster, influence, len(self.stratum)), np.bincount(self.stratum)
        centre = np.where(size > 1, totals(self.stratum, total) / size, 0)
        scale = np.sqrt(size / np.maximum(size - 1, 1))
        return np.asarray((total - centre[self.stratum]) * scale[self.stratum])

    def effective_size(self, patient: Ints) -> float:
        """Kish's effective sample size, (Σw)² / Σw², over the patients' total weights."""
        each = totals(patient, self.weight / self.weight.max())
        return float(each.sum() ** 2 / (each @ each))

    @cached_property
    def degrees_of_freedom(self) -> int:
        """Clusters less strata, counting those that hold any weight."""
        held = totals(self.cluster, self.weight, len(self.stratum)) > 0
        free = np.maximum(np.bincount(self.stratum) - 1, 1)
        return max(1, int(np.minimum(totals(self.stratum, held.astype(float)), free).sum()))


def design_df(sampling: Sampling | None) -> float:
    """Infinite for a cohort that was taken whole, whose limits are the normal ones."""
    return inf if sampling is None else sampling.degrees_of_freedom
