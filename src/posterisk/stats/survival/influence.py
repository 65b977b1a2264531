"""Standard errors by the infinitesimal jackknife, allowing for estimated censoring weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import fmean
from typing import final

import numpy as np

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Bools, Floats
from posterisk.stats.intervals import Difference, lesser, two_sided_p, wald
from posterisk.stats.survival.follow_up import FollowUp

_ROUNDING = 1e-12


@final
@dataclass(frozen=True)
class Linearised:
    """A statistic with its influence function, by cluster. The variance is the sum of squares.

    Two statistics on the same rows can be subtracted, which gives a paired test.
    """

    value: float
    influence: Floats
    within: tuple[float, float] = (-np.inf, np.inf)
    df: float = np.inf
    runner_up: Interval | None = None  # of a minimum: the quantity that was not the smaller

    @classmethod
    def of(
        cls,
        follow_up: FollowUp,
        value: float,
        influence: Floats,
        within: tuple[float, float] = (-np.inf, np.inf),
        *,
        bessel: bool = False,
    ) -> "Linearised":
        """From the rows' influences. R applies Bessel's correction to some statistics only."""
        deviations = follow_up.variance.deviations(influence, bessel=bessel)
        return cls(value, deviations, within, follow_up.df)

    @property
    def se(self) -> float:
        se = sqrt(self.influence @ self.influence)
        return se if se > _ROUNDING else 0.0

    @property
    def estimate(self) -> Interval:
        own = wald(self.value, self.se, self.within, self.df)
        return own if self.runner_up is None else lesser(own, self.runner_up)

    def or_less(self, other: "Linearised") -> "Linearised":
        """The minimum of two statistics."""
        smaller, larger = sorted((self, other), key=lambda each: each.value)
        return replace(smaller, runner_up=larger.estimate)

    def minus(self, other: "Linearised") -> "Linearised":
        return Linearised(self.value - other.value, self.influence - other.influence, df=self.df)

    @classmethod
    def mean(cls, repeats: Sequence["Linearised"]) -> "Linearised":
        influence = np.mean([each.influence for each in repeats], axis=0)
        return cls(fmean(each.value for each in repeats), influence, df=repeats[0].df)

    @property
    def test(self) -> Difference:
        p = self.p
        return Difference(self.value, self.se, self.value / self.se if p < 1 else 0.0, p)

    @property
    def p(self) -> float:
        """Wald's two-sided test of a difference against 0."""
        if abs(self.value) < _ROUNDING:
            return 1.0
        if not self.se:
            raise NotEstimable("The difference does not vary, so it cannot be tested.")
        return two_sided_p(self.value / self.se, self.df)


def mean_and_influence(
    follow_up: FollowUp, values: Floats | Bools, among: Bools | None = None
) -> tuple[float, Floats]:
    """The censoring-weighted mean of values that depend on the outcome by the horizon."""
    observed = follow_up.weighted()
    if among is not None:
        observed = replace(observed, weight=observed.weight * among)
    mean = observed.mean(values)
    direct = observed.weight * (values - mean) / observed.weight.sum()
    return mean, follow_up.censoring_fit.influence(direct)
