"""An unpenalised regression's terms: their ratios and tests, alone or pooled over imputations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, final

import numpy as np
import scipy

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.stats.intervals import joint_p, wald
from posterisk.stats.matrix import independent_columns, invert
from posterisk.stats.newton import MaximumLikelihood

SEPARATED = "Separation: some of its values occur with one outcome only, so the ratio is unbounded."
REDUNDANT = "In these rows it is constant, or follows from earlier predictors."
ALL_SEPARATED = "Separation: the predictors together tell the outcomes apart without error."


class NestedTest(NamedTuple):
    test: Literal["likelihood-ratio", "Wald"]
    statistic: float  # chi-square
    df: int
    p: float


@final
@dataclass(frozen=True)
class Regression:
    """A logistic or Cox regression, without its intercept or baseline."""

    columns: int
    kept: list[int]  # the columns that are not redundant, which are those of `fit`
    fit: MaximumLikelihood
    has_sandwich: bool  # for weights or dependent rows, under which the likelihood is not one
    df: float  # of its variances
    events: int  # patients with the event or, in a logistic regression, with the rarer outcome

    @property
    def log_ratios(self) -> list[Interval]:
        """One a column, with Wald's interval, or the reason why it has none."""
        terms = {
            position: Interval(reason=SEPARATED)
            if unbounded
            else wald(float(value), float(se), df=self.df)
            for position, value, se, unbounded in zip(
                self.kept, self.fit.coefficients, self.fit.se, self.fit.unbounded, strict=True
            )
        }
        return [terms.get(position, Interval(reason=REDUNDANT)) for position in range(self.columns)]

    def test_against(self, base: "Regression") -> NestedTest:
        """That the columns beyond those of `base`, which come first here, have no effect.

        It is the likelihood-ratio test or, with a sandwich variance, Wald's.
        """
        tested = [place for place, column in enumerate(self.kept) if column >= base.columns]
        if not tested:
            raise NotEstimable(REDUNDANT)
        if not self.has_sandwich:
            gain = max(0.0, 2 * (self.fit.log_likelihood - base.fit.log_likelihood))
            p = joint_p(gain, len(tested), np.inf)
            return NestedTest("likelihood-ratio", gain, len(tested), p)
        if self.fit.unbounded[tested].any():
            raise NotEstimable(SEPARATED)
        beta, variance = self.fit.coefficients[tested], self.fit.covariance[np.ix_(tested, tested)]
        if len(independent_columns(variance)) < len(tested):
            raise NotEstimable("There are too few independent patients to test so many terms.")
        statistic = float(beta @ invert(variance) @ beta)
        return NestedTest("Wald", statistic, len(tested), joint_p(statistic, len(tested), self.df))


def pooled_estimate(imputations: Sequence[Interval], df: float) -> Interval:
    """By Rubin's rules. `df` is that of each one's variance, and bounds the pooled one's."""
    failed = [each for each in imputations if each.se is None]
    if failed or len(imputations) == 1:
        return (failed or imputations)[0]
    m, values = len(imputations), [each.value for each in imputations]
    within = np.mean([(each.se or 0) ** 2 for each in imputations])
    between = (1 + 1 / m) * np.var(values, ddof=1)
    df = min(df, (m - 1) * (1 + within / between) ** 2) if between > 1e-12 * within else df
    return wald(float(np.mean(values)), float(np.sqrt(within + between)), df=df)


def pooled_test(imputations: Sequence[NestedTest], df: float) -> NestedTest:
    """By Li, Meng, Raghunathan and Rubin's rule for chi-square statistics, D2.

    The statistic is its F times the number of terms. `df` is that of a survey's variances.
    """
    if len(imputations) == 1:
        return imputations[0]
    m, terms = len(imputations), max(each.df for each in imputations)
    statistics = np.array([each.statistic for each in imputations])
    increase = max(1e-12, (1 + 1 / m) * float(np.var(np.sqrt(statistics), ddof=1)))
    f = max(0.0, (statistics.mean() / terms - increase * (m + 1) / (m - 1)) / (1 + increase))
    left = min(1e9, terms ** (-3 / m) * (m - 1) * (1 + 1 / increase) ** 2)
    p = max(float(scipy.special.fdtrc(terms, left, f)), joint_p(f * terms, terms, df))
    return NestedTest(imputations[0].test, float(f * terms), terms, p)
