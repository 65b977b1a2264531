"""The parts of a cohort's description that differ by its kind of target: follow-up and ratios."""

from functools import partial, singledispatch
from typing import Self, final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import Target, TimeToEvent
from posterisk.core.counts import Count, Reveals, is_small
from posterisk.core.estimates import HIDDEN, Interval, estimate_of
from posterisk.core.records import Ints, Record
from posterisk.evidence.cohort.hazard_ratios import hazard_ratios
from posterisk.evidence.cohort.ratios import Design, Ratios, odds_ratios
from posterisk.stats.survival.censoring.choice import Choice, Method, Setting
from posterisk.stats.survival.follow_up import COMPETING, EVENT
from posterisk.stats.survival.incidence import median_follow_up, observed_risk

FEWEST_COMPETING = 10  # events, for ratios of their own


@final
class RiskByHorizon(Record):
    """Crude estimates: one minus Kaplan-Meier or, when events compete, Aalen-Johansen's."""

    horizon: float
    event: Interval
    weighted: Interval | None = None  # by conditional censoring weights, if performance uses those
    competing: Interval | None  # none if no row had a competing event by then
    reveals: Reveals = (0, 0)  # the counts that the two risks would reveal

    def suppressed(self) -> Self:
        counts = dict(zip(("event", "competing"), self.reveals, strict=True))
        if self.weighted:
            counts["weighted"] = counts["event"]
        hidden = {name: HIDDEN for name, rows in counts.items() if is_small(rows)}
        return self.model_copy(update=hidden)


@final
class Censoring(Record):
    """Which censoring weights measure performance, and why."""

    setting: Setting = "marginal"
    method: Method = "marginal"
    p: float | None = None  # of the test of dependence; none if there is too little censoring
    depends_on: tuple[str, ...] = ()  # the columns that pass that test by themselves
    without_chance: float = 0.0  # the share of rows that could not reach the last horizon, to 5%

    @classmethod
    def of(cls, choice: Choice) -> Self:
        found = choice.dependence
        return cls(
            setting=choice.model.setting,
            method=choice.method,
            p=found and found.p,
            depends_on=found.columns if found else (),
            without_chance=choice.without_chance,
        )


@final
class FollowUpSummary(Record):
    """Counts at the first horizon, which with the events add up to the cohort's rows."""

    event_free: Count
    competing: Count
    censored: Count
    median: Interval  # by the reverse Kaplan-Meier, over all follow-up
    risks: tuple[RiskByHorizon, ...]
    censoring: Censoring = Censoring()

    def suppressed(self) -> Self:
        """Any of the counts follows from the other two, so none is hidden alone."""
        if is_small(self.event_free or 0, self.censored or 0):
            return self.model_copy(update=dict.fromkeys(("event_free", "competing", "censored")))
        if is_small(self.competing or 0):
            return self.model_copy(update=dict.fromkeys(("event_free", "competing")))
        return self


@singledispatch
def follow_up_summary(target: Target, patient: Ints) -> FollowUpSummary | None:
    return None


@follow_up_summary.register
def _follow_up(target: TimeToEvent, patient: Ints) -> FollowUpSummary:
    risks: list[RiskByHorizon] = []
    choice = target.censoring_choice(patient)
    censoring = Censoring.of(choice) if choice else Censoring()
    for horizon in target.horizons:
        as_weighted, weighted = target.follow_up(patient, horizon), None
        if censoring.method != "marginal":
            weighted = estimate_of(partial(observed_risk, as_weighted))
        follow_up = as_weighted.marginal
        event, competing = (
            estimate_of(partial(observed_risk, follow_up, cause)) for cause in (EVENT, COMPETING)
        )
        shown = competing if follow_up.competes else None
        events, others = (int(np.sum(follow_up.status == cause)) for cause in (EVENT, COMPETING))
        reveals = events if risks else 0, others
        risks.append(
            RiskByHorizon(
                horizon=horizon, event=event, weighted=weighted, competing=shown, reveals=reveals
            )
        )
    event_free, competing_rows, censored = target.follow_up(patient).without_event
    return FollowUpSummary(
        event_free=event_free,
        competing=competing_rows,
        censored=censored,
        median=estimate_of(partial(median_follow_up, target.follow_up(patient))),
        risks=tuple(risks),
        censoring=censoring,
    )


@singledispatch
def ratios_of(target: Target, cohort: Cohort) -> dict[str, Ratios]:
    """Return the odds or hazard ratios, keyed by their field in `CohortSummary`."""
    return {"odds_ratios": odds_ratios(cohort, target.observed(cohort.patient))}


@ratios_of.register
def _hazard_ratios(target: TimeToEvent, cohort: Cohort) -> dict[str, Ratios]:
    design, follow_up = (
        Design(cohort),
        target.follow_up(cohort.patient, max(target.horizons)).marginal,
    )
    found: dict[str, Ratios] = {"hazard_ratios": hazard_ratios(design, follow_up, EVENT)}
    if np.sum(follow_up.status == COMPETING) >= FEWEST_COMPETING:
        found["competing_hazard_ratios"] = hazard_ratios(design, follow_up, COMPETING)
    return found
