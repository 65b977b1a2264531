"""What happened to each row, with the statistics that depend on whether it was censored.

Callers use `Observed`, and never ask which subclass they have. The estimator of variance is a
field, and that of censoring comes with the follow-up.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, final

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.counts import is_small
from posterisk.core.estimates import Interval, NotEstimable, estimate_of
from posterisk.core.records import Bools, Floats, Ints, OutcomeKind
from posterisk.stats import calibration, decisions, discrimination, scores
from posterisk.stats.inputs import log_odds
from posterisk.stats.intervals import Difference, lesser, mean_interval, weighted_proportion
from posterisk.stats.outcomes import Outcomes, WeightedOutcomes
from posterisk.stats.paired import paired_test
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival import calibration as survival_calibration
from posterisk.stats.survival import decisions as survival_decisions
from posterisk.stats.survival import discrimination as survival_discrimination
from posterisk.stats.survival import incidence
from posterisk.stats.survival import scores as survival_scores
from posterisk.stats.survival.follow_up import FollowUp
from posterisk.stats.survival.imputed import scored_outcome
from posterisk.stats.survival.influence import Linearised
from posterisk.stats.survival.pseudo_values import pseudo_values
from posterisk.stats.variance import SurveyVariance

# A linearised statistic can be paired with another model's without a bootstrap.
Statistic = Interval | Linearised | float

_NEEDS_FOLLOW_UP = "It needs each patient's time of follow-up."


class LineTerms(NamedTuple):
    """Each row's part in the estimating equation of a calibration line, before any weights."""

    x: Floats  # the risk on the line's scale
    score: Floats
    information: Floats


@dataclass(frozen=True)
class Observed(WeightedOutcomes, ABC):
    """Each method's formula and source are with the function that a subclass calls for it."""

    counts_censored: bool = False  # with the non-events, in tables of counts and in no estimate
    kind: ClassVar[OutcomeKind]

    @staticmethod
    def of(
        outcome: Outcomes, patient: ArrayLike | None = None, weight: ArrayLike | None = None
    ) -> "Uncensored":
        """From arrays, which are checked. By default each row is a patient, of weight one."""
        rows = WeightedOutcomes.of(outcome, patient, weight)
        return Uncensored(rows.event, rows.weight, rows.variance)

    def take(self, rows: Ints | Bools) -> "Uncensored":
        return Observed.of(super().take(rows))

    @property
    def counted(self) -> Bools:
        """The rows that tables of counts hold."""
        return np.ones_like(self.event) if self.counts_censored else self.known

    @cached_property
    def scored_outcome(self) -> Floats:
        """What a row's loss is computed from, for `mean_loss` and `loss_test`."""
        return self.event.astype(float)

    def hiding_small_counts(self) -> Self:
        """Any total of the known outcomes would reveal how many were event-free or censored."""
        event_free, _, censored = self.without_event
        return replace(self, counts_censored=censored > 0 and is_small(event_free, censored))

    def risk_among(self, rows: Ints | Bools) -> Interval:
        """The observed risk in these rows, with Wilson's limits where its standard error is 0."""
        part = self.within(rows)
        risk = part.observed_risk()
        return risk if risk.se else weighted_proportion(part.event, part)

    @abstractmethod
    def within(self, rows: Ints | Bools) -> "Observed":
        """These rows as a cohort of their own. `NotEstimable` if none reaches the horizon."""

    @abstractmethod
    def at(self, horizon: float) -> "Observed":
        """The outcomes by another horizon. `NotEstimable` if no row reaches it."""

    @property
    @abstractmethod
    def without_ipcw(self) -> "Observed":
        """Without the censoring weights, for a figure that does not read the outcome."""

    @property
    @abstractmethod
    def is_reweighted(self) -> bool:
        """Whether estimates allow for censoring or sampling, and so may differ from raw counts."""

    @property
    @abstractmethod
    def known(self) -> Bools:
        """The rows that were not censored before the horizon."""

    @property
    @abstractmethod
    def without_event(self) -> tuple[int, int, int]:
        """How many rows were event-free, had a competing event, or were censored early."""

    @abstractmethod
    def awaits_follow_up(self, rows: Ints, fewest: int) -> bool:
        """Whether some of these rows are censored, and under `fewest` have reached the horizon."""

    @abstractmethod
    def follow_up_by(self, group: Ints) -> dict[int, FollowUp]:
        """The follow-up of each group that has any, for curves of incidence over time."""

    @abstractmethod
    def response(self) -> Floats:
        """A value for every row, whose mean under `without_ipcw` is the observed risk."""

    @abstractmethod
    def observed_risk(self) -> Interval: ...

    @abstractmethod
    def incidence_among(self, rows: Ints) -> Interval | None:
        """`risk_among`, or None where the counts of events and rows already give it."""

    @abstractmethod
    def auc(self, risk: Floats) -> Statistic: ...

    @abstractmethod
    def auc_test(self, risk: Floats, other: Floats) -> Difference:
        """The paired test of AUC(risk) - AUC(other)."""

    @abstractmethod
    def harrell_c(self, risk: Floats) -> Statistic: ...

    @abstractmethod
    def weighted_c(self, risk: Floats) -> Statistic: ...

    @abstractmethod
    def mean_loss(self, loss: Floats, most: float = np.inf) -> Statistic:
        """The mean of a loss that lies between 0 and `most`."""

    @abstractmethod
    def loss_test(self, differences: Floats) -> Difference:
        """The paired test that two models' losses have the same mean."""

    @abstractmethod
    def scaled_brier(self, risk: Floats) -> Statistic: ...

    @abstractmethod
    def oe_ratio(self, risk: Floats) -> Interval: ...

    @abstractmethod
    def calibration_in_the_large(self, risk: Floats) -> Interval: ...

    @abstractmethod
    def calibration_line(self, risk: Floats) -> tuple[Interval, Interval]:
        """The intercept and the slope, fitted jointly."""

    @abstractmethod
    def calibration_test(self, risk: Floats) -> Interval | None:
        """The p of an intercept of 0 and a slope of 1 together, where it is usual to give it."""

    @abstractmethod
    def line_terms(
        self, risk: Floats, response: Floats, intercept: float, slope: float
    ) -> LineTerms:
        """At this calibration line."""

    @abstractmethod
    def net_benefit(self, treated: Bools, threshold: float) -> Statistic: ...

    @abstractmethod
    def net_benefit_gain(self, treated: Bools, threshold: float) -> Statistic:
        """Over the better of treating all and treating none."""

    @abstractmethod
    def decision_curve(self, risk: Floats, thresholds: Floats) -> Floats:
        """Net benefit at ascending thresholds; NaN where the treated do not reach the horizon."""


@final
@dataclass(frozen=True)
class Uncensored(Observed):
    """A yes-or-no outcome that is known for every row."""

    kind: ClassVar[OutcomeKind] = "binary"

    def sampled_by(self, sampling: Sampling | None) -> Observed:
        if sampling is None:
            return self
        variance = SurveyVariance(self.unit, sampling)
        return replace(self, weight=self.weight * sampling.weight, variance=variance)

    def within(self, rows: Ints | Bools) -> Observed:
        return self.take(rows)

    def at(self, horizon: float) -> Observed:
        raise NotEstimable(_NEEDS_FOLLOW_UP)

    @property
    def without_ipcw(self) -> Observed:
        return self

    @property
    def is_reweighted(self) -> bool:
        return self.sampling is not None

    @property
    def known(self) -> Bools:
        return np.ones_like(self.event)

    @property
    def without_event(self) -> tuple[int, int, int]:
        return int(np.sum(~self.event)), 0, 0

    def awaits_follow_up(self, rows: Ints, fewest: int) -> bool:
        return False

    def follow_up_by(self, group: Ints) -> dict[int, FollowUp]:
        return {}

    def response(self) -> Floats:
        return self.event.astype(float)

    def observed_risk(self) -> Interval:
        return weighted_proportion(self.event, self)

    def incidence_among(self, rows: Ints) -> None:
        return None

    def auc(self, risk: Floats) -> Interval:
        return discrimination.auc_interval(self, risk)

    def auc_test(self, risk: Floats, other: Floats) -> Difference:
        return discrimination.delong_test(self, risk, other)

    def harrell_c(self, risk: Floats) -> Statistic:
        raise NotEstimable(_NEEDS_FOLLOW_UP)

    def weighted_c(self, risk: Floats) -> Statistic:
        raise NotEstimable(_NEEDS_FOLLOW_UP)

    def mean_loss(self, loss: Floats, most: float = np.inf) -> Interval:
        return mean_interval(loss, self, within=(0, most))

    def loss_test(self, differences: Floats) -> Difference:
        return paired_test(differences, self)

    def scaled_brier(self, risk: Floats) -> float:
        return scores.scaled_brier(self, risk)

    def oe_ratio(self, risk: Floats) -> Interval:
        return calibration.oe_ratio(self, risk)

    def calibration_in_the_large(self, risk: Floats) -> Interval:
        return calibration.calibration_in_the_large(self, risk)

    def calibration_line(self, risk: Floats) -> tuple[Interval, Interval]:
        return calibration.cox_calibration(self, risk)

    def calibration_test(self, risk: Floats) -> None:
        return None

    def line_terms(
        self, risk: Floats, response: Floats, intercept: float, slope: float
    ) -> LineTerms:
        """Of the logistic likelihood."""
        x = log_odds(risk)
        fitted = scipy.special.expit(intercept + slope * x)
        return LineTerms(x, response - fitted, fitted * (1 - fitted))

    def net_benefit(self, treated: Bools, threshold: float) -> Interval:
        by_row = decisions.row_benefit(self.event, treated, threshold)
        return mean_interval(by_row, self, (-np.inf, 1))

    def net_benefit_gain(self, treated: Bools, threshold: float) -> Interval:
        over_none = decisions.row_benefit(self.event, treated, threshold)
        over_all = -decisions.row_benefit(self.event, ~treated, threshold)
        return lesser(mean_interval(over_none, self), mean_interval(over_all, self))

    def decision_curve(self, risk: Floats, thresholds: Floats) -> Floats:
        cells = decisions.sweep(self, risk, thresholds)
        return decisions.benefits(cells, thresholds)["net_benefit"]


@final
@dataclass(frozen=True)
class Censored(Observed):
    """The event by a horizon, with inverse probability of censoring weights."""

    follow_up: FollowUp = field(kw_only=True)
    kind: ClassVar[OutcomeKind] = "timed"

    @classmethod
    def from_follow_up(cls, follow_up: FollowUp) -> "Censored":
        rows = follow_up.weighted()
        return cls(rows.event, rows.weight, rows.variance, follow_up=follow_up)

    def within(self, rows: Ints | Bools) -> Observed:
        part = self.from_follow_up(self.follow_up.take(rows))
        return replace(part, counts_censored=self.counts_censored)

    def at(self, horizon: float) -> Observed:
        return self.from_follow_up(replace(self.follow_up, horizon=horizon))

    @property
    def without_ipcw(self) -> Observed:
        return Uncensored(self.event, self.follow_up.weight, self.variance, self.counts_censored)

    @property
    def is_reweighted(self) -> bool:
        return True

    @property
    def known(self) -> Bools:
        return ~self.follow_up.censored_early

    @property
    def without_event(self) -> tuple[int, int, int]:
        return self.follow_up.without_event

    def awaits_follow_up(self, rows: Ints, fewest: int) -> bool:
        part = self.follow_up.take(rows)
        return bool(part.censored_early.any() and part.reaches_horizon.sum() < fewest)

    def follow_up_by(self, group: Ints) -> dict[int, FollowUp]:
        present = np.unique(group[self.follow_up.weight > 0]).tolist()
        return {each: self.follow_up.take(group == each) for each in present}

    @cached_property
    def scored_outcome(self) -> Floats:
        return scored_outcome(self.follow_up)

    def response(self) -> Floats:
        return pseudo_values(self.follow_up)

    def observed_risk(self) -> Interval:
        return incidence.observed_risk(self.follow_up)

    def incidence_among(self, rows: Ints) -> Interval:
        return estimate_of(lambda: self.risk_among(rows))

    def auc(self, risk: Floats) -> Linearised:
        return survival_discrimination.auc(self.follow_up, risk)

    def auc_test(self, risk: Floats, other: Floats) -> Difference:
        return self.auc(risk).minus(self.auc(other)).test

    def harrell_c(self, risk: Floats) -> Linearised:
        return survival_discrimination.harrell_c(self.follow_up, risk)

    def weighted_c(self, risk: Floats) -> Linearised:
        return survival_discrimination.weighted_c(self.follow_up, risk)

    def mean_loss(self, loss: Floats, most: float = np.inf) -> Linearised:
        """The upper limit is not cut at `most`. Only pseudo-values could take the mean below 0."""
        mean = survival_scores.mean_loss(self.follow_up, loss)
        return replace(mean, value=max(mean.value, 0.0), within=(0.0, np.inf))

    def loss_test(self, differences: Floats) -> Difference:
        return survival_scores.mean_loss(self.follow_up, differences).test

    def scaled_brier(self, risk: Floats) -> Linearised:
        return survival_scores.scaled_brier(self.follow_up, risk)

    def oe_ratio(self, risk: Floats) -> Interval:
        return survival_calibration.oe_ratio(self.follow_up, risk)

    def calibration_in_the_large(self, risk: Floats) -> Interval:
        return survival_calibration.calibration_in_the_large(self.follow_up, risk)

    def calibration_line(self, risk: Floats) -> tuple[Interval, Interval]:
        line = survival_calibration.calibration_line(self.follow_up, risk)
        return line.intercept, line.slope

    def calibration_test(self, risk: Floats) -> Interval:
        return estimate_of(lambda: survival_calibration.calibration_line(self.follow_up, risk).p)

    def line_terms(
        self, risk: Floats, response: Floats, intercept: float, slope: float
    ) -> LineTerms:
        """Of least squares on the pseudo-values, with a complementary log-log link."""
        x = survival_calibration.cloglog(risk)
        hazard = np.exp((intercept + slope * x).clip(max=30))
        derivative = hazard * np.exp(-hazard)
        return LineTerms(x, derivative * (response + np.expm1(-hazard)), derivative**2)

    def net_benefit(self, treated: Bools, threshold: float) -> Linearised:
        return survival_decisions.net_benefit(self.follow_up, treated, threshold)

    def net_benefit_gain(self, treated: Bools, threshold: float) -> Linearised:
        return survival_decisions.net_benefit_gain(self.follow_up, treated, threshold)

    def decision_curve(self, risk: Floats, thresholds: Floats) -> Floats:
        curve = survival_decisions.decision_curve(self.follow_up, risk, thresholds)
        return np.array([each.estimate for each in curve], dtype=float)


def interval_of(statistic: Statistic) -> Interval:
    if isinstance(statistic, Linearised):
        return statistic.estimate
    return estimate_of(lambda: statistic)
