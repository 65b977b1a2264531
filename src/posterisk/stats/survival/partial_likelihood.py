"""Cox's partial likelihood for one cause up to the horizon, with Efron's rule for ties."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import sums_by
from posterisk.stats.matrix import matrix_of
from posterisk.stats.survival.follow_up import FollowUp, ratio_or_zero, tail_sums


@final
@dataclass(frozen=True)
class RiskSets:
    """Who is at risk at each event. Other causes count as censoring."""

    weight: Floats
    times_at_risk: Ints  # how many of the distinct event times each row is at risk for
    cases: Ints  # the rows with an event, in order of time
    tie: Ints  # each case's place among the distinct event times
    efron_share: Floats  # the share of its tie that Efron's rule takes to have left before a case
    tie_weight: Floats  # the mean weight of each case's tie

    @classmethod
    def of(cls, follow_up: FollowUp, cause: int) -> "RiskSets":
        return cls.in_order(follow_up.step, follow_up.status == cause, follow_up.weight)

    @classmethod
    def in_order(cls, step: Ints, is_case: Bools, weight: Floats) -> "RiskSets":
        """`step` orders the rows by when they leave."""
        cases = np.flatnonzero(is_case & (weight > 0))
        if not len(cases):
            raise NotEstimable("No row has the event.")
        weight = weight / weight.mean()
        cases = cases[np.argsort(step[cases], kind="stable")]
        steps, first, tie, size = np.unique(step[cases], True, True, True)
        times_at_risk = np.searchsorted(steps, step, side="right")
        efron_share = (np.arange(len(cases)) - first[tie]) / size[tie]
        return cls(
            weight,
            times_at_risk,
            cases,
            tie,
            efron_share,
            (np.bincount(tie, weight[cases]) / size)[tie],
        )

    @property
    def ties(self) -> int:
        return int(self.tie[-1]) + 1

    def over_rows(self, values: Floats) -> Floats:
        """For each case, the total of the rows at risk. Both are shaped (row, column)."""
        at_risk = tail_sums(sums_by(self.times_at_risk, values, self.ties + 1))[1:]
        tied = sums_by(self.tie, values[self.cases], self.ties)
        totals: Floats = at_risk[self.tie] - self.efron_share[:, None] * tied[self.tie]
        return totals

    def over_cases(self, values: Floats) -> Floats:
        """For each row, the total of the cases that it is at risk for."""
        totals: Floats = sums_by(self.tie + 1, values, self.ties + 1).cumsum(axis=0)[
            self.times_at_risk
        ]
        totals[self.cases] -= sums_by(self.tie, self.efron_share[:, None] * values, self.ties)[
            self.tie
        ]
        return totals


@final
@dataclass(frozen=True)
class PartialLikelihood:
    """The log partial likelihood and its derivatives, at one value of the coefficients.

    `by_time`, a factor for each case, gives the derivatives for the design times that factor.
    """

    sets: RiskSets
    design: Floats
    coefficients: Floats

    @cached_property
    def linear_predictor(self) -> Floats:
        return self.design @ self.coefficients

    @cached_property
    def _log_hazard(self) -> Floats:
        log_hazard = self.linear_predictor
        centred: Floats = log_hazard - log_hazard[self.sets.cases].mean()
        return centred.clip(-300, 300)

    @cached_property
    def relative_hazard(self) -> Floats:
        return np.exp(self._log_hazard)

    @cached_property
    def baseline_steps(self) -> Floats:
        """Each case's step in the cumulative hazard of a row whose relative hazard is 1."""
        return np.asarray(self.sets.tie_weight / self._at_risk[:, 0])

    @cached_property
    def _hazard(self) -> Floats:
        return (self.sets.weight * self.relative_hazard)[:, None]

    @cached_property
    def _at_risk(self) -> Floats:
        return self.sets.over_rows(self._hazard)

    @cached_property
    def expected(self) -> Floats:
        """The mean of the design in each case's risk set."""
        return self.sets.over_rows(self._hazard * self.design) / self._at_risk

    @property
    def logarithm(self) -> float:
        sets = self.sets
        own = sets.weight[sets.cases] @ self._log_hazard[sets.cases]
        return float(own - sets.tie_weight @ np.log(self._at_risk[:, 0]))

    def score(self, by_time: Floats | float = 1.0) -> Floats:
        sets = self.sets
        observed = (by_time * sets.weight[sets.cases]) @ self.design[sets.cases]
        score: Floats = observed - (by_time * sets.tie_weight) @ self.expected
        return score

    def exposure(self, by_time: Floats | float = 1.0) -> Floats:
        """Each row's expected number of events."""
        counted = (by_time * self.sets.tie_weight)[:, None]
        return (self._hazard * self.sets.over_cases(counted / self._at_risk))[:, 0]

    def exposure_change(self, change: Floats) -> Floats:
        """The derivative of `exposure` along a change in each row's log hazard."""
        sets, own = self.sets, change[:, None]
        increment = sets.tie_weight[:, None] / self._at_risk
        mean = sets.over_rows(self._hazard * own) / self._at_risk
        return (
            self._hazard * (own * sets.over_cases(increment) - sets.over_cases(increment * mean))
        )[:, 0]

    def information(self, by_time: Floats | float = 1.0) -> Floats:
        counted = (by_time * self.sets.tie_weight)[:, None]
        squares = matrix_of(self.design).gram(self.exposure(by_time))
        information: Floats = squares - self.expected.T @ (self.expected * counted)
        return information

    def residuals(self, by_time: Floats | float = 1.0) -> Floats:
        """The score residuals, whose sum is the score."""
        sets = self.sets
        increment = (by_time * sets.tie_weight)[:, None] / self._at_risk
        residuals = sets.over_cases(increment * self.expected) - self.design * sets.over_cases(
            increment
        )
        residuals *= self._hazard
        size = np.bincount(sets.tie).astype(float)[:, None]
        of_tie = ratio_or_zero(sums_by(sets.tie, self.expected, sets.ties), size)[sets.tie]
        own = (by_time * sets.weight[sets.cases])[:, None]
        residuals[sets.cases] += own * (self.design[sets.cases] - of_tie)
        return residuals


@final
@dataclass(frozen=True)
class CoxLikelihood:
    """The partial likelihood as a function of the coefficients, for the solver."""

    sets: RiskSets
    design: Floats

    def at(self, beta: Floats) -> PartialLikelihood:
        return PartialLikelihood(self.sets, self.design, beta)

    def logarithm(self, beta: Floats) -> float:
        return self.at(beta).logarithm

    def derivatives(self, beta: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""
        at = self.at(beta)
        return at.score(), at.information()
