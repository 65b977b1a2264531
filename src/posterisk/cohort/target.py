"""What is predicted, for each row of a cohort."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, final

import numpy as np

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints, OutcomeKind, Record
from posterisk.stats.association import chi_square, wilcoxon
from posterisk.stats.inputs import patient_codes
from posterisk.stats.logistic import logistic_regression
from posterisk.stats.observed import Censored, Observed
from posterisk.stats.ranks import average_ranks
from posterisk.stats.regression import Regression
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival.censoring.choice import Choice, ModelledCensoring
from posterisk.stats.survival.cox import cox_regression, log_rank
from posterisk.stats.survival.follow_up import (
    CENSORED,
    COMPETING,
    EVENT,
    CensoringEstimator,
    FollowUp,
    ReverseKaplanMeier,
)

Ending = Literal["event_free", "competing", "censored"]


@final
class Association(Record):
    """A test of one predictor against the outcome."""

    test: Literal["chi-square", "wilcoxon", "log-rank", "cox-score"]
    statistic: float | None = None
    p: float | None = None
    p_monte_carlo: float | None = None
    cramers_v: float | None = None
    reason: str | None = None


@final
@dataclass(frozen=True)
class BinaryTarget:
    event: Ints  # 1 for the event
    sampling: Sampling | None = None
    kind: ClassVar[OutcomeKind] = "binary"
    horizons: ClassVar[tuple[float, ...]] = ()
    ratio: ClassVar[str] = "odds ratio"  # what a regression's coefficient gives
    competes: ClassVar[bool] = False
    time_at_risk: ClassVar[None] = None

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: Ints | Bools) -> "BinaryTarget":
        return BinaryTarget(self.event[rows], self.sampling and self.sampling.take(rows))

    @property
    def strata(self) -> Ints:
        """What folds and samples keep in proportion: 1 for a row with the event, else 0."""
        return self.event

    @property
    def columns(self) -> dict[str, Ints | Floats]:
        """All that is recorded of each row's outcome, under its names in predictions.csv."""
        return {"outcome": self.event}

    @property
    def imputation_terms(self) -> list[Floats]:
        """The outcome as predictors of a missing value."""
        return [self.event.astype(float)]

    def censoring_weight(self, patient: Ints) -> Floats:
        return np.ones(len(self))

    def observed(self, patient: Ints) -> Observed:
        return Observed.of(self.event, patient).sampled_by(self.sampling)

    @property
    def endings(self) -> dict[Ending, Bools]:
        return {}

    def short_follow_up(self, patient: Ints) -> None:
        return None

    def association(
        self, x: Floats, patient: Ints, rng: np.random.Generator, *, categorical: bool
    ) -> Association:
        """The chi-square test for a category, and Wilcoxon's rank-sum test for a number."""
        observed = self.observed(patient)
        try:
            if not categorical:
                ranks = wilcoxon(observed, x)
                return Association(test="wilcoxon", statistic=ranks.statistic, p=ranks.p)
            table = chi_square(observed, x, rng=rng)
        except NotEstimable as error:
            return Association(test="chi-square" if categorical else "wilcoxon", reason=str(error))
        return Association(
            test="chi-square",
            statistic=table.statistic,
            p=table.p,
            p_monte_carlo=table.p_monte_carlo,
            cramers_v=table.cramers_v,
        )

    def regression(self, patient: Ints, columns: list[Floats]) -> Regression:
        return logistic_regression(self.observed(patient), columns)

    def for_cause(self, cause: int) -> "BinaryTarget":
        """The event is the only cause."""
        return self

    def censoring_choice(self, patient: Ints) -> None:
        return None

    def for_groups(self, patient: Ints) -> "BinaryTarget":
        return self

    def as_subdistribution(self, patient: Ints, rng: np.random.Generator) -> "BinaryTarget":
        return self


@final
@dataclass(frozen=True)
class TimeToEvent:
    time: Floats
    cause: Ints  # 0 censored, 1 the event, 2 a competing event
    horizons: tuple[float, ...]  # the first is the primary one, and need not be the smallest
    sampling: Sampling | None = None
    censoring: CensoringEstimator = field(default_factory=ReverseKaplanMeier)
    kind: ClassVar[OutcomeKind] = "timed"
    ratio: ClassVar[str] = "hazard ratio"

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints | Bools) -> "TimeToEvent":
        sampling = self.sampling and self.sampling.take(rows)
        censoring = self.censoring.take(rows)
        return TimeToEvent(self.time[rows], self.cause[rows], self.horizons, sampling, censoring)

    @property
    def event(self) -> Ints:
        """1 where the event came by the first horizon. A 0 may be a censored row."""
        return np.where((self.cause == EVENT) & (self.time <= self.horizons[0]), 1, 0)

    @property
    def strata(self) -> Ints:
        """By the first horizon: 1 with the event, 0 known to be without it, -1 censored earlier."""
        return np.where((self.cause == CENSORED) & (self.time < self.horizons[0]), -1, self.event)

    @property
    def competes(self) -> bool:
        """Whether any row had a competing event, at any time."""
        return bool(np.any(self.cause == COMPETING))

    @property
    def time_at_risk(self) -> Floats:
        """Up to the first horizon."""
        return self.time.clip(max=self.horizons[0])

    @property
    def columns(self) -> dict[str, Ints | Floats]:
        return {"time": self.time, "outcome": self.cause}

    @property
    def imputation_terms(self) -> list[Floats]:
        """Each cause, and the time's rank in place of White and Royston's cumulative hazard."""
        rank = average_ranks(self.time) / (len(self) + 1)
        return [(self.cause == EVENT) * 1.0, (self.cause == COMPETING) * 1.0, -np.log1p(-rank)]

    def censoring_weight(self, patient: Ints) -> Floats:
        """Inverse probability of censoring weights, for the outcome by the first horizon."""
        return self.follow_up(patient).censoring_weight

    def follow_up(self, patient: Ints, horizon: float | None = None) -> FollowUp:
        by = self.horizons[0] if horizon is None else horizon
        unit, weight = patient_codes(patient, len(self)), self.sampling and self.sampling.weight
        return FollowUp(self.time, self.cause, by, unit, weight, self.sampling, self.censoring)

    def observed(self, patient: Ints, horizon: float | None = None) -> Observed:
        return Censored.from_follow_up(self.follow_up(patient, horizon))

    @property
    def endings(self) -> dict[Ending, Bools]:
        """The rows in which the event was not seen by the first horizon, by the reason."""
        competing = (self.cause == COMPETING) & (self.time <= self.horizons[0])
        event_free = (self.strata == 0) & ~competing
        return {"event_free": event_free, "competing": competing, "censored": self.strata < 0}

    def short_follow_up(self, patient: Ints) -> float | None:
        """The longest follow-up, if nobody's reaches the last horizon."""
        follow_up = self.follow_up(patient, max(self.horizons))
        return None if follow_up.reaches_horizon.any() else float(follow_up.time.max())

    def association(
        self, x: Floats, patient: Ints, rng: np.random.Generator, *, categorical: bool
    ) -> Association:
        """The log-rank test for a category, and Cox's score test for a number."""
        test: Literal["log-rank", "cox-score"] = "log-rank" if categorical else "cox-score"
        try:
            score = log_rank(self.follow_up(patient), x, categorical=categorical)
        except NotEstimable as error:
            return Association(test=test, reason=str(error))
        return Association(test=test, statistic=score.statistic, p=score.p)

    def regression(self, patient: Ints, columns: list[Floats]) -> Regression:
        """Cox's, of the event's cause-specific hazard up to the last horizon."""
        return cox_regression(self.follow_up(patient, max(self.horizons)), columns).terms

    def for_cause(self, cause: int) -> "TimeToEvent":
        """For a cause-specific hazard: other causes are censoring, as is the last horizon."""
        last = float(max(self.horizons))
        event = (self.cause == cause) & (self.time <= last)
        time = self.time.clip(max=last)
        return TimeToEvent(time, event.astype(np.int64), (last,), self.sampling)

    def censoring_choice(self, patient: Ints) -> Choice | None:
        """Which weights these rows get, and why. None if the estimator has no choice."""
        if not isinstance(self.censoring, ModelledCensoring):
            return None
        return self.censoring.choice(self.follow_up(patient, max(self.horizons)))

    def for_groups(self, patient: Ints) -> "TimeToEvent":
        """So that any rows taken from it are weighted as a subgroup is, with all these in view."""
        follow_up = self.follow_up(patient, max(self.horizons))
        return replace(self, censoring=self.censoring.for_groups(follow_up))

    def as_subdistribution(self, patient: Ints, rng: np.random.Generator) -> "TimeToEvent":
        """For Fine and Gray's subdistribution hazard, by Ruan and Gray's imputation.

        A row with a competing event stays at risk until a censoring time, which is drawn from the
        reverse Kaplan-Meier curve, or its stratum's, given that it comes after that event.
        """
        last = max(self.horizons)
        follow_up = self.follow_up(patient, last)
        rows = np.flatnonzero(follow_up.status == COMPETING)
        if not len(rows):
            return replace(self, cause=np.where(self.cause == COMPETING, CENSORED, self.cause))
        # Evenly spaced quantiles, so that the imputation adds little noise.
        chance = np.ones(len(self))
        chance[rows] = (rng.permutation(len(rows)) + 0.5) / len(rows)
        later = self.censoring.for_groups(follow_up).fit(follow_up).later_times(chance)
        time, cause = self.time.copy(), np.where(self.cause == COMPETING, CENSORED, self.cause)
        time[rows] = later[rows].clip(max=last)
        return replace(self, time=time, cause=cause)


Target = BinaryTarget | TimeToEvent


def sampling_weight(target: Target) -> Floats:
    """How much of the population each row stands for, on any scale."""
    return np.ones(len(target)) if target.sampling is None else target.sampling.weight
