"""A cohort described before any model: Table 1, odds ratios and the sample size it needs."""

from typing import Literal, Self, final

import numpy as np

from posterisk import stats
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.core.counts import PRIVACY_FLOOR, WHY_HIDDEN, Count, Shown, is_small, to_hide
from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Record
from posterisk.evidence.odds_ratios import OddsRatios, odds_ratios
from posterisk.stats.observed import Observed
from posterisk.stats.sample_size import ValidationSize

UNSEEN_LABEL = "(not seen in development)"


@final
class Distribution(Record):
    mean: float
    sd: float
    q1: float
    median: float
    q3: float


@final
class Frequency(Record):
    rows: Count
    share: float | None


@final
class Breakdown(Record):
    """One predictor in one column of Table 1."""

    missing: Frequency
    spread: Distribution | None = None  # of a number with five values or more
    levels: dict[str, Frequency] = {}  # of a category; shares are of the rows that have a value

    @property
    def counts(self) -> tuple[Frequency, ...]:
        return self.missing, *self.levels.values()


@final
class Association(Record):
    test: Literal["chi-square", "wilcoxon"]
    statistic: float | None = None
    p: float | None = None
    p_monte_carlo: float | None = None
    cramers_v: float | None = None
    reason: str | None = None


@final
class Characteristic(Record):
    """One predictor of Table 1."""

    name: str
    label: str | None
    kind: Literal["number", "category"]
    overall: Breakdown
    events: Breakdown
    non_events: Breakdown
    association: Association

    def suppressed(self) -> Self:
        """The missing are one more level, since all the levels add up to a known total."""
        by_outcome = [
            [count.rows or 0 for count in c.counts] for c in (self.events, self.non_events)
        ]
        hidden = to_hide(list(zip(*by_outcome, strict=True)))
        if not hidden:
            return self

        def masked(column: Breakdown) -> Breakdown:
            # A share would give away its denominator, and with it the number missing.
            missing, *levels = (
                Frequency(
                    rows=None if index in hidden else count.rows,
                    share=None if hidden & {0, index} else count.share,
                )
                for index, count in enumerate(column.counts)
            )
            named = dict(zip(column.levels, levels, strict=True))
            return Breakdown(missing=missing, spread=column.spread, levels=named)

        update: dict[str, Record] = {
            name: masked(getattr(self, name)) for name in ("overall", "events", "non_events")
        }
        if self.kind == "category":
            update["association"] = Association(test=self.association.test, reason=WHY_HIDDEN)
        return self.model_copy(update=update)


@final
class SampleSize(Record):
    """Riley's minimum numbers of patients, at 15% of the greatest possible Cox-Snell R²."""

    parameters: Shown
    event_rate: float
    cox_snell_r2: float
    for_shrinkage: Shown
    for_optimism: Shown
    for_overall_risk: Shown
    development: Shown
    validation: Shown  # for the model that was assessed, or else for O:E alone


@final
class CohortSummary(Record):
    rows: Shown
    events: Shown
    predictors: Shown
    patients: Shown
    table: tuple[Characteristic, ...] = ()
    odds_ratios: OddsRatios | None = None
    sample_size: SampleSize | None = None

    def suppressed(self) -> Self:
        ratios = self.odds_ratios
        if ratios is None:
            return self
        levels = {each.name: each.suppressed().overall.levels for each in self.table}
        hidden = {
            name: {k for k, n in each.items() if n.rows is None} for name, each in levels.items()
        }
        update: dict[str, object] = {
            "terms": tuple(term.without(hidden[term.predictor]) for term in ratios.terms)
        }
        events, rows = ratios.events or 0, ratios.rows or 0
        lost_events = self.events - events
        if is_small(events, rows - events, lost_events, self.rows - rows - lost_events):
            update |= {"rows": None, "events": None}
        return self.model_copy(update={"odds_ratios": ratios.model_copy(update=update)})


def describe_cohort(
    cohort: Cohort, *, seed: int = 0, needed: ValidationSize | None = None
) -> CohortSummary:
    observed, predictors = cohort.target.observed(cohort.patient), cohort.schema.predictors
    y, rng = observed.event, np.random.default_rng(seed)
    estimable = bool(predictors) and 0 < y.sum() < len(y)
    return CohortSummary(
        rows=len(y),
        events=int(y.sum()),
        predictors=len(predictors),
        patients=observed.units,
        table=tuple(
            _characteristic(predictor, np.ascontiguousarray(x), observed, rng)
            for predictor, x in zip(predictors, cohort.values.T, strict=True)
        ),
        odds_ratios=odds_ratios(cohort, observed) if estimable else None,
        sample_size=_sample_size(cohort.schema.parameters, observed.rate, needed)
        if estimable
        else None,
    )


def _characteristic(
    predictor: Predictor, x: Floats, observed: Observed, rng: np.random.Generator
) -> Characteristic:
    levels: dict[float, str] = dict(enumerate(predictor.levels))
    if predictor.kind == "category" and np.any(x == UNSEEN):
        levels[UNSEEN] = UNSEEN_LABEL
    if predictor.kind == "number":
        # Counts say more about two values than quartiles do, and a mean would give them away.
        known = x[~np.isnan(x)]
        values = set(np.unique(known)[:3].tolist())
        if values <= {0, 1}:
            levels = {0: "0", 1: "1"}
        elif len(values) == 2 and len(known) >= PRIVACY_FLOOR:
            levels = {code: f"{code:.15g}" for code in sorted(values)}
    y = observed.event
    return Characteristic(
        name=predictor.name,
        label=predictor.label,
        kind="category" if levels else "number",
        overall=_column(x, observed, levels),
        events=_column(x[y], observed.take(y), levels),
        non_events=_column(x[~y], observed.take(~y), levels),
        association=_association(x, observed, rng if levels else None),
    )


def _frequency(hit: Bools, among: Observed) -> Frequency:
    return Frequency(rows=int(hit.sum()), share=among.mean(hit) if among.weight.any() else None)


def _column(x: Floats, observed: Observed, levels: dict[float, str]) -> Breakdown:
    missing = _frequency(np.isnan(x), observed)
    x, observed = x[~np.isnan(x)], observed.take(~np.isnan(x))
    # The quartiles of fewer values are the patients' own values.
    if levels or np.count_nonzero(observed.weight) < PRIVACY_FLOOR:
        named = {name: _frequency(x == code, observed) for code, name in levels.items()}
        return Breakdown(missing=missing, levels=named)
    q1, median, q3 = observed.quantile(x, [0.25, 0.5, 0.75])
    sd = float(np.cov(x, aweights=observed.weight)) ** 0.5
    spread = Distribution(mean=observed.mean(x), sd=sd, q1=q1, median=median, q3=q3)
    return Breakdown(missing=missing, spread=spread)


def _association(x: Floats, observed: Observed, rng: np.random.Generator | None) -> Association:
    """The chi-square test when there is a generator for its simulation, else the rank-sum test."""
    try:
        if rng is None:
            ranks = stats.wilcoxon(observed, x)
            return Association(test="wilcoxon", statistic=ranks.statistic, p=ranks.p)
        table = stats.chi_square(observed, x, rng=rng)
    except NotEstimable as error:
        return Association(test="wilcoxon" if rng is None else "chi-square", reason=str(error))
    return Association(
        test="chi-square",
        statistic=table.statistic,
        p=table.p,
        p_monte_carlo=table.p_monte_carlo,
        cramers_v=table.cramers_v,
    )


def _sample_size(parameters: int, event_rate: float, needed: ValidationSize | None) -> SampleSize:
    size = stats.development_size(parameters, event_rate)
    return SampleSize(
        parameters=parameters,
        event_rate=event_rate,
        cox_snell_r2=size.cox_snell_r2,
        for_shrinkage=size.for_shrinkage,
        for_optimism=size.for_optimism,
        for_overall_risk=size.for_overall_risk,
        development=size.patients,
        validation=needed.patients if needed else stats.validation_size(event_rate),
    )
