"""A cohort described before any model: its outcomes, Table 1, ratios and the size it needs."""

from collections import defaultdict
from typing import Self, cast, final

import numpy as np

from posterisk import stats
from posterisk.cohort.checks.few_events import needed_for_development
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import TimeToEvent
from posterisk.core.counts import Shown, is_small
from posterisk.core.estimates import Interval
from posterisk.core.records import Record
from posterisk.core.wording import counted
from posterisk.evidence.cohort.characteristics import Characteristic, Codes, characteristics
from posterisk.evidence.cohort.hazard_ratios import HazardRatios
from posterisk.evidence.cohort.outcomes import FollowUpSummary, follow_up_summary, ratios_of
from posterisk.evidence.cohort.ratios import Ratios
from posterisk.evidence.cohort.sample_design import SampleDesign, sample_design
from posterisk.stats.intervals import weighted_proportion
from posterisk.stats.sample_size import DevelopmentSize, ValidationSize
from posterisk.stats.survival.follow_up import EVENT


@final
class SampleSize(Record):
    """Riley's minimum numbers of patients, at 15% of the greatest possible Cox-Snell R²."""

    parameters: Shown
    event_rate: float  # with a time to event, the share seen to have it by the last horizon
    cox_snell_r2: float
    for_shrinkage: Shown
    for_optimism: Shown
    for_overall_risk: Shown | None  # a time to event has no such criterion
    development: Shown
    validation: Shown  # for the model that was assessed, or else for O:E alone


@final
class CohortSummary(Record):
    rows: Shown
    events: Shown  # with a time to event, those seen by the first horizon
    predictors: Shown
    patients: Shown
    visits: "VisitCounts | None" = None  # if the rows are visits, and Table 1 is of first ones
    observed_risk: Interval | None = None  # in a sample's population, or by the first horizon
    sampling: SampleDesign | None = None
    follow_up: FollowUpSummary | None = None
    derived: dict[str, str] = {}  # the expression of each derived column, in any role
    table: tuple[Characteristic, ...] = ()
    odds_ratios: Ratios | None = None
    hazard_ratios: HazardRatios | None = None
    competing_hazard_ratios: HazardRatios | None = None
    sample_size: SampleSize | None = None

    @property
    def size(self) -> str:
        if self.visits:
            return f"{self.rows:,} visits of {counted(self.patients, 'patient')}"
        return f"{self.rows:,} rows"

    @property
    def tabulated(self) -> "CohortSummary":
        """The counts of the rows that Table 1 describes."""
        return self.visits.first if self.visits else self

    def suppressed(self) -> Self:
        hidden = defaultdict(set, {each.name: each.hidden_levels for each in self.table})
        update: dict[str, Ratios] = {}
        if odds := self.odds_ratios:
            update["odds_ratios"] = odds.without(hidden, self.rows, self.events)
        if own := self.hazard_ratios:
            update["hazard_ratios"] = own.without(hidden, self.rows, own.cohort_events or 0)
        if other := self.competing_hazard_ratios:
            for each in self.table:
                counts = each.endings["competing"].levels if "competing" in each.endings else {}
                hidden[each.name] |= {k for k, n in counts.items() if is_small(n.rows or 0)}
            events = other.cohort_events or 0
            update["competing_hazard_ratios"] = other.without(hidden, self.rows, events)
        return self.model_copy(update=update)


@final
class VisitCounts(Record):
    """The patients behind a cohort's visits."""

    with_event: Shown  # at any time
    each: tuple[float, float, float]  # the quartiles of a patient's number of visits
    carried_forward: tuple[str, ...]  # the columns in which a value was
    first: CohortSummary  # the first visits alone


def _visit_counts(cohort: Cohort) -> VisitCounts | None:
    if cohort.visits is None:
        return None
    first, each = cohort.at_first_visits(), np.bincount(cohort.patient)
    carried = (f.columns for f in cohort.findings if f.code == "carried-forward")
    return VisitCounts(
        with_event=np.sum(cast(TimeToEvent, first.target).cause == EVENT),
        each=np.quantile(each, [0.25, 0.5, 0.75], method="inverted_cdf").tolist(),
        carried_forward=next(carried, ()),
        first=count_cohort(first),
    )


def count_cohort(cohort: Cohort, *, predictors: int | None = None) -> CohortSummary:
    """Summarise a cohort's size and outcomes, without its predictors."""
    target = cohort.target
    followed = follow_up_summary(target, cohort.patient)
    return CohortSummary(
        rows=len(target),
        events=int(target.event.sum()),
        predictors=len(cohort.schema.predictors) if predictors is None else predictors,
        patients=int(cohort.patient.max()) + 1,
        visits=_visit_counts(cohort),
        observed_risk=followed.risks[0].event if followed else _in_population(cohort),
        sampling=sample_design(cohort),
        follow_up=followed,
        derived=dict(cohort.derived),
    )


def _in_population(cohort: Cohort) -> Interval | None:
    """The event rate in the population that a sample stands for."""
    if (sampling := cohort.target.sampling) is None:
        return None
    if sampling.prevalence and sampling.prevalence == cohort.options.prevalence:
        return Interval(sampling.prevalence, reason="It was given, and not estimated.")
    observed = cohort.target.observed(cohort.patient)
    return weighted_proportion(observed.event, observed)


def tabulate_cohort(cohort: Cohort, seed: int, codes: Codes | None = None) -> CohortSummary:
    """Summarise a cohort with its Table 1, tabulated by development's `codes` if given."""
    table = characteristics(cohort.at_first_visits(), np.random.default_rng(seed), codes)
    return count_cohort(cohort).model_copy(update={"table": table})


def describe_cohort(
    cohort: Cohort,
    *,
    seed: int = 0,
    needed: ValidationSize | None = None,
    codes: Codes | None = None,
) -> CohortSummary:
    """Summarise a cohort with its Table 1, odds or hazard ratios, and required sample size."""
    summary, target = tabulate_cohort(cohort, seed, codes), cohort.target
    if not (summary.predictors and 0 < summary.events < summary.rows):
        return summary
    parts = {**ratios_of(target, cohort), "sample_size": _sample_size(cohort, needed)}
    return summary.model_copy(update=parts)


def _sample_size(cohort: Cohort, needed: ValidationSize | None) -> SampleSize:
    size, rate = needed_for_development(cohort)
    return SampleSize(
        parameters=cohort.schema.parameters,
        event_rate=rate,
        cox_snell_r2=size.cox_snell_r2,
        for_shrinkage=size.for_shrinkage,
        for_optimism=size.for_optimism,
        for_overall_risk=size.for_overall_risk if isinstance(size, DevelopmentSize) else None,
        development=size.patients,
        validation=needed.patients
        if needed
        else stats.validation_size(cohort.target.observed(cohort.patient).rate),
    )
