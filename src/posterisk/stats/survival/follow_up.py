"""Censored follow-up, seen from a horizon, with inverse probability of censoring weights.

A case has the event at or before the horizon. At a tie, events of either kind come before
censoring. These are the conventions of R's `riskRegression::Score`.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Protocol, final

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import patient_codes, totals, vector
from posterisk.stats.outcomes import WeightedOutcomes
from posterisk.stats.sampling import Sampling
from posterisk.stats.variance import Variance, variance_of

CENSORED, EVENT, COMPETING = 0, 1, 2
NOT_REACHED = "Nobody was followed as far as the horizon."


def ratio_or_zero(part: Floats, whole: Floats) -> Floats:
    """part / whole, and 0 where the whole is 0."""
    ratio: Floats = np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)
    return ratio


def tail_sums(values: Floats) -> Floats:
    """Along the first axis, the sum of each value and all later ones."""
    return np.cumsum(values[::-1], axis=0)[::-1]


def following(values: Floats) -> Floats:
    """The value at the next step, and 0 after the last."""
    return np.append(values[1:], 0.0)


def products_before(factors: Floats) -> Floats:
    """The product of all earlier factors."""
    return np.concatenate([[1.0], np.cumprod(factors[:-1])])


@final
@dataclass(frozen=True)
class LifeTable:
    """The weight of the rows that leave at each step, by cause.

    A step is a distinct time up to the horizon. One more, the last, holds all who passed it.
    """

    censored: Floats
    events: Floats
    competing: Floats

    @classmethod
    def of(cls, step: Ints, cause: Ints, weight: Floats, steps: int) -> "LifeTable":
        return cls(*np.bincount(cause * steps + step, weight, 3 * steps).reshape(3, steps))

    @cached_property
    def at_risk(self) -> Floats:
        return tail_sums(self.censored + self.events + self.competing)

    @cached_property
    def survivors(self) -> Floats:
        """Those at risk who have no event of either kind at the step."""
        return self.censored + following(self.at_risk)

    @cached_property
    def event_free(self) -> Floats:
        """Kaplan-Meier's chance of no event of either kind before each step."""
        return products_before(ratio_or_zero(self.survivors, self.at_risk))

    @cached_property
    def censoring_survival(self) -> Floats:
        """G, the reverse Kaplan-Meier chance of not being censored before each step."""
        return products_before(1 - ratio_or_zero(self.censored, self.survivors))

    @cached_property
    def incidence(self) -> Floats:
        """Aalen-Johansen's risk by each step. With one cause it is one minus Kaplan-Meier."""
        return np.cumsum(self.event_free * ratio_or_zero(self.events, self.at_risk)).clip(max=1)


class CensoringWeights(Protocol):
    """G(t), each row's probability of remaining uncensored until t, as estimated from some rows."""

    @property
    def weight(self) -> Floats:
        """Inverse probability of censoring weights: 1 / G where the outcome is known, else 0."""

    @property
    def score(self) -> Floats | None:
        """All that G depends on in each row, or None if it is the same for every row."""

    @property
    def strata(self) -> int:
        """How many groups of rows have a curve of their own."""

    def influence(self, direct: Floats) -> Floats:
        """Each row's influence on a statistic, from its `direct` influence if G were known."""


class CensoringEstimator(Protocol):
    def take(self, rows: Ints | Bools) -> "CensoringEstimator":
        """The estimator for these rows, which learns nothing from the others."""

    def for_groups(self, follow_up: "FollowUp") -> "GroupCensoring":
        """The estimator for a group of these rows, which may borrow from them all."""

    def fit(self, follow_up: "FollowUp") -> CensoringWeights: ...


class CensoringCurves(CensoringWeights, Protocol):
    def later_times(self, chance: Floats) -> Floats:
        """When each row's probability of staying uncensored from its own time falls to `chance`."""


class GroupCensoring(CensoringEstimator, Protocol):
    """An estimator that needs no regression, and so suits any number of rows."""

    def fit(self, follow_up: "FollowUp") -> CensoringCurves: ...


@final
@dataclass(frozen=True)
class CensoringCurve:
    """One reverse Kaplan-Meier curve, and the rows that it was estimated from."""

    table: LifeTable
    step_times: Floats
    step: Ints
    lost: Bools
    case_weight: Floats
    score: ClassVar[None] = None
    strata: ClassVar[int] = 1

    @property
    def weight(self) -> Floats:
        return ratio_or_zero((~self.lost).astype(float), self.table.censoring_survival[self.step])

    def influence(self, direct: Floats) -> Floats:
        """Staying at risk lowers the weights of later rows, and being censored raises them."""
        table, step = self.table, self.step
        later = following(tail_sums(totals(step, direct, len(table.at_risk))))
        by_leaving = ratio_or_zero(later, table.survivors)
        by_staying = by_leaving - ratio_or_zero(later, following(table.at_risk))
        indirect = (by_staying.cumsum() - by_staying)[step] + self.lost * by_leaving[step]
        return np.asarray(direct + self.case_weight * indirect)

    def later_times(self, chance: Floats) -> Floats:
        uncensored = self.table.censoring_survival  # before each step
        step = np.searchsorted(-uncensored, -chance * uncensored[self.step], "right") - 1
        return np.take(self.step_times, step)


@final
@dataclass(frozen=True)
class ReverseKaplanMeier:
    """G(t) = Π (1 - censored / at risk), over the times before t, and the same for every row.

    It assumes that censoring is independent of both the outcome and the predictors. It is
    `cens.model = "km"` in R's `riskRegression::Score`.
    """

    def take(self, rows: Ints | Bools) -> "ReverseKaplanMeier":
        return self

    def for_groups(self, follow_up: "FollowUp") -> "ReverseKaplanMeier":
        return self

    def fit(self, follow_up: "FollowUp") -> CensoringCurve:
        return CensoringCurve(
            follow_up.table, follow_up.step_times, follow_up.step, follow_up.lost, follow_up.weight
        )


@final
@dataclass(frozen=True)
class FollowUp:
    """How long each row was followed, and why that ended."""

    time: Floats
    cause: Ints  # CENSORED, EVENT or COMPETING
    horizon: float
    unit: Ints  # each row's patient, numbered from 0
    case_weight: Floats | None = None  # not counts, so their scale means nothing
    sampling: Sampling | None = None  # whose weights are part of `case_weight`
    censoring: CensoringEstimator = field(default_factory=ReverseKaplanMeier)

    @classmethod
    def of(
        cls, time: ArrayLike, cause: ArrayLike, horizon: float, patient: ArrayLike | None = None
    ) -> "FollowUp":
        """From arrays, which are checked. By default each row is a patient."""
        causes = vector(cause, "cause")
        times = vector(time, "time", len(causes))
        if not np.isin(causes, (CENSORED, EVENT, COMPETING)).all():
            raise ValueError("cause must be 0 (censored), 1 (the event) or 2 (a competing event).")
        if not np.all(np.isfinite(times) & (times >= 0)):
            raise ValueError("time must be finite and not negative.")
        if not 0 < horizon < np.inf:
            raise ValueError(f"horizon must be a positive time, not {horizon}.")
        return cls(times, causes.astype(np.int64), horizon, patient_codes(patient, len(times)))

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints | Bools) -> "FollowUp":
        """These rows, whose censoring is then estimated among themselves."""
        variance = self.variance.take(rows)
        return replace(
            self,
            time=self.time[rows],
            cause=self.cause[rows],
            unit=variance.unit,
            case_weight=None if self.case_weight is None else self.case_weight[rows],
            sampling=variance.sampling,
            censoring=self.censoring.for_groups(self).take(rows),
        )

    @property
    def marginal(self) -> "FollowUp":
        """With one curve of censoring for every row, which gives the crude estimates."""
        crude = ReverseKaplanMeier()
        return self if self.censoring == crude else replace(self, censoring=crude)

    @property
    def variance(self) -> Variance:
        return variance_of(self.unit, self.sampling)

    @property
    def df(self) -> float:
        return self.variance.df

    @cached_property
    def weight(self) -> Floats:
        return np.ones(len(self)) if self.case_weight is None else self.case_weight

    @cached_property
    def event(self) -> Bools:
        """The cases."""
        cases: Bools = (self.cause == EVENT) & (self.time <= self.horizon)
        return cases

    @cached_property
    def censored_early(self) -> Bools:
        """The rows censored before the horizon."""
        early: Bools = (self.cause == CENSORED) & (self.time < self.horizon)
        return early

    @cached_property
    def past_horizon(self) -> Bools:
        """The rows that count as followed past the horizon.

        A row censored exactly at the horizon is known to be event-free, but R treats it as lost. We
        do so too, with two exceptions. If follow-up was cut at the horizon, few rows or none would
        be left to carry the weights. If no row was censored earlier, no weights are needed at all.
        """
        past = self.time > self.horizon
        just = (self.cause == CENSORED) & (self.time == self.horizon)
        harmless = self.censored_early.any() and self.weight @ just < self.weight @ past
        return past if harmless else past | just

    @cached_property
    def status(self) -> Ints:
        """The cause, with follow-up cut at the horizon."""
        return np.where(self.past_horizon, CENSORED, self.cause)

    @property
    def competes(self) -> bool:
        """Whether any row had a competing event by the horizon."""
        return bool(np.any(self.status == COMPETING))

    @property
    def without_event(self) -> tuple[int, int, int]:
        """How many rows were event-free at the horizon, had a competing event, or left early."""
        competing, censored = int(np.sum(self.status == COMPETING)), int(self.censored_early.sum())
        return int(np.sum(~self.event)) - competing - censored, competing, censored

    @cached_property
    def lost(self) -> Bools:
        """The rows whose outcome by the horizon does not count as known."""
        lost: Bools = (self.cause == CENSORED) & ~self.past_horizon
        return lost

    @cached_property
    def step_times(self) -> Floats:
        """The time of each step of the life table. The last is infinite."""
        return np.append(np.unique(self.time[~self.past_horizon]), np.inf)

    @cached_property
    def step(self) -> Ints:
        """The step at which each row leaves."""
        return np.searchsorted(self.step_times, np.where(self.past_horizon, np.inf, self.time))

    @cached_property
    def table(self) -> LifeTable:
        return LifeTable.of(self.step, self.status, self.weight, len(self.step_times))

    @cached_property
    def censoring_fit(self) -> CensoringWeights:
        return self.censoring.fit(self)

    @cached_property
    def censoring_weight(self) -> Floats:
        return self.censoring_fit.weight

    @property
    def is_marginal(self) -> bool:
        """Whether the weights are the life table's, so that its exact formulas hold."""
        return self.censoring_fit.score is None

    @property
    def is_stratified(self) -> bool:
        """Whether scores and net benefit come from pseudo-values, for the reason in `imputed`."""
        return self.censoring_fit.strata > 1

    @cached_property
    def reaches_horizon(self) -> Bools:
        """The rows followed as far as the horizon, or all of them when nobody is censored.

        A group's risk by the horizon is estimable only if it holds such a row. Otherwise an event
        in the last patient at risk would take Kaplan-Meier's survival to 0.
        """
        return (self.weight > 0) & ((self.time >= self.horizon) | (not self.weight @ self.lost))

    def patients_among(self, rows: Bools) -> int:
        return int(np.count_nonzero(np.bincount(self.unit[rows], self.weight[rows])))

    def require_horizon(self) -> None:
        if not self.reaches_horizon.any():
            raise NotEstimable(NOT_REACHED)

    def weighted(self) -> WeightedOutcomes:
        """The outcome by the horizon, weighted so that its rate is the observed risk."""
        self.require_horizon()
        weight = self.weight * self.censoring_weight
        return WeightedOutcomes(self.event, weight, self.variance)
