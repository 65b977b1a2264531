"""Crude and adjusted odds or hazard ratios of the predictors, by complete-case analysis."""

from collections.abc import Callable, Mapping
from math import exp, floor, log10
from typing import NamedTuple, Self, final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.cohort.target import sampling_weight
from posterisk.core.counts import Count, is_small
from posterisk.core.estimates import HIDDEN, Interval, NotEstimable
from posterisk.core.records import Bools, Floats, Record
from posterisk.stats.intervals import two_sided_p
from posterisk.stats.logistic import log_odds_ratios
from posterisk.stats.observed import Observed
from posterisk.stats.regression import ALL_SEPARATED, REDUNDANT, SEPARATED
from posterisk.stats.sampling import design_df

# Takes a mask of rows and their columns, and returns each column's log ratio.
Regression = Callable[[Bools, list[Floats]], list[Interval]]

_MAX_LOG_RATIO = 700  # beyond this, exp overflows
_TOO_SPARSE = Interval(
    reason="Left out of the adjusted model, which would otherwise keep under half of the rows."
)
_ALIASED = Interval(
    reason="Earlier predictors determine one of its levels, so the levels cannot be compared."
)


@final
class Ratio(Record):
    """The ratio per `step` of a numeric predictor, or for a level against the reference level."""

    predictor: str
    level: str | None = None
    reference: str | None = None
    step: float = 1.0  # a round number near the SD
    sd: float | None = None  # of a number
    crude: Interval
    adjusted: Interval
    adjusted_per_sd: Interval | None = None  # of a number: comparable in a forest plot
    p: float | None = None  # of the adjusted ratio

    def without(self, hidden_levels: set[str]) -> Self:
        """Hide the ratio if it depends on a level whose count is hidden."""
        if not (hidden_levels & {self.level, self.reference} if self.level else hidden_levels):
            return self
        blank = dict.fromkeys(("adjusted_per_sd", "p", "sd"))
        return self.model_copy(update={"crude": HIDDEN, "adjusted": HIDDEN, **blank})


class Ratios(Record):
    rows: Count  # in the adjusted model, which takes complete rows
    events: Count
    terms: tuple[Ratio, ...]
    separated: tuple[str, ...]  # predictors with an infinite estimate

    def without(self, hidden_levels: Mapping[str, set[str]], rows: int, events: int) -> Self:
        """Hide whatever would reveal a small count, given the cohort's rows and events."""
        update: dict[str, object] = {
            "terms": tuple(term.without(hidden_levels[term.predictor]) for term in self.terms)
        }
        used, used_events = self.rows or 0, self.events or 0
        lost_events = events - used_events
        if is_small(used_events, used - used_events, lost_events, rows - used - lost_events):
            update |= {"rows": None, "events": None}
        return self.model_copy(update=update)


class Term(NamedTuple):
    predictor: int
    level: int | None = None  # of a category


@final
class Design:
    """The terms of a cohort's regressions, and the rows that each regression can use."""

    def __init__(self, cohort: Cohort) -> None:
        self.predictors, self.values = cohort.schema.predictors, cohort.values
        is_category = np.array([predictor.kind == "category" for predictor in self.predictors])
        self.known = ~np.isnan(self.values) & ~((self.values == UNSEEN) & is_category)
        self.weight, self.df = sampling_weight(cohort.target), design_df(cohort.target.sampling)
        self.known &= self.weight[:, None] > 0
        included, self.complete = _complete_rows(self.known, self.weight > 0)
        self.reference: dict[int, int] = {}
        self.terms = [[Term(index)] for index in range(len(self.predictors))]
        for index in np.flatnonzero(is_category).tolist():
            rows = self.complete if index in included else self.known[:, index]
            predictor = self.predictors[index]
            first = self.reference[index] = _reference(predictor, self.values[rows, index])
            levels = range(len(predictor.levels))
            self.terms[index] = [Term(index, level) for level in levels if level != first]
        self.adjusted = [term for index in included for term in self.terms[index]]

    def columns(self, terms: list[Term], rows: Bools) -> list[Floats]:
        columns = []
        for term in terms:
            x = self.values[rows, term.predictor]
            columns.append(x if term.level is None else (x == term.level).astype(float))
        return columns


def odds_ratios(cohort: Cohort, observed: Observed) -> Ratios:
    def logistic(rows: Bools, columns: list[Floats]) -> list[Interval]:
        return log_odds_ratios(observed.take(rows), columns)

    return ratios(Design(cohort), logistic, observed.event)


def ratios(design: Design, regression: Regression, event: Bools) -> Ratios:
    adjusted, records = _fit(design, regression, design.adjusted, design.complete), []
    for own, known in zip(design.terms, design.known.T, strict=True):
        for term, crude in _fit(design, regression, own, known).items():
            alone = Interval(reason=SEPARATED) if crude.reason == ALL_SEPARATED else crude
            records.append(_record(design, term, alone, adjusted.get(term, _TOO_SPARSE)))
    separated = [
        record.predictor
        for record in records
        if SEPARATED in (record.crude.reason, record.adjusted.reason)
    ]
    return Ratios(
        rows=int(design.complete.sum()),
        events=int(event[design.complete].sum()),
        terms=tuple(records),
        separated=tuple(dict.fromkeys(separated)),
    )


def _record(design: Design, term: Term, crude: Interval, adjusted: Interval) -> Ratio:
    """Build a term's record from its log ratios."""
    index, predictor = term.predictor, design.predictors[term.predictor]
    x, weight = (each[design.known[:, index]] for each in (design.values[:, index], design.weight))
    step, sd = step_and_sd(x, weight) if term.level is None else (1.0, None)
    return Ratio(
        predictor=predictor.name,
        level=None if term.level is None else predictor.levels[term.level],
        reference=None if term.level is None else predictor.levels[design.reference[index]],
        step=step,
        sd=sd,
        crude=ratio_per(crude, step),
        adjusted=ratio_per(adjusted, step),
        adjusted_per_sd=ratio_per(adjusted, sd) if sd else None,
        p=two_sided_p(adjusted.value / adjusted.se, design.df) if adjusted.se else None,
    )


def step_and_sd(x: Floats, weight: Floats) -> tuple[float, float | None]:
    """Return the increment for which a numeric predictor's ratio is quoted, and its SD."""
    # An indicator, coded 0/1 or 1/2, is read per unit: its SD only says how common it is.
    if len(x) < 2 or np.isin(x - x.min(), (0, 1)).all():
        return 1.0, None
    sd = float(np.cov(x, aweights=weight)) ** 0.5
    return _round_step(x, sd) if sd else 1.0, sd


def _round_step(x: Floats, sd: float) -> float:
    """One or five times a power of ten, and at least 1 for whole numbers."""
    power = floor(log10(1.5 * sd))
    step = float(f"{5 if 1.5 * sd >= 5 * 10.0**power else 1}e{power}")
    return max(step, 1.0) if (x == x.round()).all() else step


def _reference(predictor: Predictor, codes: Floats) -> int:
    """A control, or the first level as in R, unless it is so rare as to blur every ratio."""
    if predictor.control is not None:
        control = predictor.levels.index(predictor.control)
        if control in codes:
            return control
    rows = np.bincount(codes.astype(np.int64), minlength=1)
    return 0 if rows[0] >= 0.05 * rows.sum() else int(rows.argmax())


def _complete_rows(known: Bools, counted: Bools) -> tuple[list[int], Bools]:
    """Choose the predictors of the adjusted model, and return them with their complete rows.

    Predictors are added, least missing first, as long as half of the rows stay complete.
    """
    included, complete = [], counted.copy()
    for index in np.argsort(-known.sum(axis=0), kind="stable").tolist():
        if np.sum(complete & known[:, index]) >= counted.sum() / 2:
            complete &= known[:, index]
            included.append(index)
    return sorted(included), complete


def _fit(
    design: Design, regression: Regression, terms: list[Term], rows: Bools
) -> dict[Term, Interval]:
    columns = design.columns(terms, rows)
    try:
        fitted = regression(rows, columns)
    except NotEstimable as error:
        return dict.fromkeys(terms, Interval(reason=str(error)))
    return without_aliased(terms, fitted, columns)


def without_aliased(
    terms: list[Term], fitted: list[Interval], columns: list[Floats]
) -> dict[Term, Interval]:
    """Withhold all the ratios of a category that has an aliased (collinear) level.

    The regression drops that level, so it joins the reference and changes what the others mean.
    """
    aliased = {
        term.predictor
        for term, value, column in zip(terms, fitted, columns, strict=True)
        if value.reason == REDUNDANT and term.level is not None and column.any()
    }
    return {
        term: _ALIASED if term.predictor in aliased else value
        for term, value in zip(terms, fitted, strict=True)
    }


def ratio_per(value: Interval, unit: float) -> Interval:
    """Turn a log ratio per 1 into the ratio per `unit`."""
    logs = (value.estimate, value.low, value.high)
    if any(abs(each * unit) > _MAX_LOG_RATIO for each in logs if each is not None):
        return Interval(reason="The ratio is too extreme to write as a number.")
    estimate, low, high = (None if each is None else exp(each * unit) for each in logs)
    return Interval(estimate=estimate, low=low, high=high, reason=value.reason)
