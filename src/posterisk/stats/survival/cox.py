"""Cause-specific Cox regression up to the horizon, and its score tests, as R's `coxph`.

When a patient has several rows, or the rows have unequal weights, variances are sandwiches.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Floats
from posterisk.stats.intervals import joint_p
from posterisk.stats.matrix import independent_columns, invert
from posterisk.stats.newton import MaximumLikelihood, maximum_likelihood
from posterisk.stats.regression import ALL_SEPARATED, REDUNDANT, Regression
from posterisk.stats.survival.follow_up import EVENT, FollowUp, products_before
from posterisk.stats.survival.partial_likelihood import CoxLikelihood, PartialLikelihood, RiskSets


@final
@dataclass(frozen=True)
class ScoreTest:
    rows: int
    statistic: float
    df: int
    p: float


@final
@dataclass(frozen=True)
class CoxRegression:
    follow_up: FollowUp
    cause: int
    columns: int
    kept: list[int]  # the columns that are not redundant
    fit: MaximumLikelihood
    likelihood: PartialLikelihood

    @property
    def terms(self) -> Regression:
        fit, follow_up = self.fit, self.follow_up
        has_sandwich = _needs_sandwich(follow_up)
        if has_sandwich:
            influence = follow_up.variance.deviations(self.likelihood.residuals()) @ fit.covariance
            fit = replace(fit, covariance=influence.T @ influence)
        events = len(np.unique(follow_up.unit[follow_up.status == self.cause]))
        return Regression(self.columns, self.kept, fit, has_sandwich, follow_up.df, events)

    @property
    def log_hazard_ratios(self) -> list[Interval]:
        return self.terms.log_ratios

    def proportional_hazards(self, columns: Sequence[int]) -> ScoreTest:
        """Grambsch and Therneau's test that these columns' effects stay the same over time.

        It is the score test for adding them times one minus Kaplan-Meier, as R's `cox.zph`.
        """
        bounded = {c: k for k, c in enumerate(self.kept) if not self.fit.unbounded[k]}
        tested = [bounded[column] for column in columns if column in bounded]
        if not tested or self.likelihood.sets.ties < 3:
            raise NotEstimable("The test needs a hazard ratio, and events at three or more times.")
        score, variance = self._time_interaction
        return _score_test(self.follow_up, score[tested], variance[np.ix_(tested, tested)])

    @cached_property
    def _time_interaction(self) -> tuple[Floats, Floats]:
        """The score for a change over time in each effect, and its variance given the effects."""
        at, sets = self.likelihood, self.likelihood.sets
        at_risk = sets.over_rows(sets.weight[:, None])[sets.efron_share == 0, 0]
        survival = products_before(1 - np.bincount(sets.tie, sets.tie_weight) / at_risk)[sets.tie]
        time = survival.mean() - survival
        shared = at.information(time)
        explained = self.fit.covariance @ shared
        if _needs_sandwich(self.follow_up):
            parts = self.follow_up.variance.deviations(
                at.residuals(time) - at.residuals() @ explained
            )
            return at.score(time), parts.T @ parts
        return at.score(time), at.information(time**2) - shared @ explained


def cox_regression(follow_up: FollowUp, columns: list[Floats], cause: int = EVENT) -> CoxRegression:
    """Fit hazard(t) = baseline(t) × exp(β'x) for one cause, by the partial likelihood.

    It assumes proportional hazards, and censoring that is independent given the columns (Cox,
    Journal of the Royal Statistical Society B 1972;34:187-220). Where the likelihood is monotone in
    some terms, the others converge and are given.
    """
    kept, null = _null_model(follow_up, columns, cause)
    cox = CoxLikelihood(null.sets, null.design)
    fit = maximum_likelihood(cox.logarithm, cox.derivatives, null.design)
    if fit.log_likelihood > -1e-6:
        raise NotEstimable(ALL_SEPARATED)
    return CoxRegression(follow_up, cause, len(columns), kept, fit, cox.at(fit.coefficients))


def log_rank(follow_up: FollowUp, values: Floats, *, categorical: bool = False) -> ScoreTest:
    """Cox's score test of one predictor, U'V⁻¹U at β = 0, on the rows where it is not NaN.

    For a category it is the log-rank test, with Efron's rule for ties.
    """
    known = ~np.isnan(values) & (follow_up.weight > 0)
    follow_up, values = follow_up.marginal.take(known), values[known]
    levels = np.unique(values)
    if len(levels) < 2:
        raise NotEstimable("The predictor has fewer than two distinct values.")
    columns = [(values == level).astype(float) for level in levels[1:]] if categorical else [values]
    _, null = _null_model(follow_up, columns, EVENT)
    if _needs_sandwich(follow_up):
        parts = follow_up.variance.deviations(null.residuals())
        return _score_test(follow_up, null.score(), parts.T @ parts)
    return _score_test(follow_up, null.score(), null.information())


def _null_model(
    follow_up: FollowUp, columns: list[Floats], cause: int
) -> tuple[list[int], PartialLikelihood]:
    """The columns that vary independently among the rows at risk, and their null likelihood."""
    sets = RiskSets.of(follow_up, cause)
    at_risk = (sets.times_at_risk > 0) & (sets.weight > 0)
    design = np.zeros((len(follow_up), len(columns)), order="F")
    for position, column in enumerate(columns):
        if np.ptp(column[at_risk]):
            design[:, position] = (column - column[at_risk].mean()) * at_risk
    kept = independent_columns(design.T @ design)
    if not kept:
        raise NotEstimable(REDUNDANT)
    by_row = np.ascontiguousarray(design[:, kept])  # or each sum over risk sets would copy it
    return kept, PartialLikelihood(sets, by_row, np.zeros(len(kept)))


def _needs_sandwich(follow_up: FollowUp) -> bool:
    repeated = follow_up.unit.max() + 1 < len(follow_up)
    return bool(repeated or follow_up.sampling or np.ptp(follow_up.weight))


def _score_test(follow_up: FollowUp, score: Floats, variance: Floats) -> ScoreTest:
    kept = independent_columns(variance)
    if not kept:
        raise NotEstimable("The score does not vary, so it cannot be tested.")
    statistic = float(score[kept] @ invert(variance[np.ix_(kept, kept)]) @ score[kept])
    return ScoreTest(
        len(follow_up), statistic, len(kept), joint_p(statistic, len(kept), follow_up.df)
    )
