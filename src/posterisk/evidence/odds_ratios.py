"""Crude and adjusted odds ratios of the predictors as recorded, with nothing imputed."""

from math import exp
from typing import NamedTuple, Self, final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import UNSEEN
from posterisk.core.counts import Count
from posterisk.core.estimates import HIDDEN, Estimate, NotEstimable
from posterisk.core.records import Bools, Floats, Record
from posterisk.stats.intervals import normal_p
from posterisk.stats.logistic import ALL_SEPARATED, REDUNDANT, SEPARATED, log_odds_ratios
from posterisk.stats.observed import Observed

_MAX_LOG_ODDS = 700  # beyond this, exp overflows
_TOO_SPARSE = Estimate(
    reason="Left out of the adjusted model, which would otherwise keep under half of the rows."
)
_ENTANGLED = Estimate(
    reason="Earlier predictors determine one of its levels, so the levels cannot be compared."
)


@final
class OddsRatio(Record):
    """Per unit of a number, or for a level against the reference level."""

    predictor: str
    level: str | None = None
    reference: str | None = None
    sd: float | None = None  # of a number
    crude: Estimate
    adjusted: Estimate
    adjusted_per_sd: Estimate | None = None  # of a number: comparable in a forest plot
    p: float | None = None  # of the adjusted ratio

    def without(self, hidden_levels: set[str]) -> Self:
        """Blank, if it rests on a level whose count is hidden."""
        if not (hidden_levels & {self.level, self.reference} if self.level else hidden_levels):
            return self
        blank = dict.fromkeys(("adjusted_per_sd", "p", "sd"))
        return self.model_copy(update={"crude": HIDDEN, "adjusted": HIDDEN, **blank})


@final
class OddsRatios(Record):
    rows: Count  # in the adjusted model, which takes complete rows
    events: Count
    terms: tuple[OddsRatio, ...]
    separated: tuple[str, ...]  # predictors with an infinite estimate


class _Coefficient(NamedTuple):
    predictor: int
    level: int | None = None  # of a category


def odds_ratios(cohort: Cohort, observed: Observed) -> OddsRatios:
    predictors = cohort.schema.predictors
    is_category = np.array([predictor.kind == "category" for predictor in predictors])
    known = ~np.isnan(cohort.values) & ~((cohort.values == UNSEEN) & is_category)
    included, complete = _complete_rows(known)
    reference = {
        index: _reference(cohort.values[complete if index in included else known[:, index], index])
        for index in np.flatnonzero(is_category).tolist()
    }
    terms = [
        [
            _Coefficient(index, level)
            for level in range(len(each.levels))
            if level != reference[index]
        ]
        if index in reference
        else [_Coefficient(index)]
        for index, each in enumerate(predictors)
    ]
    crude: dict[_Coefficient, Estimate] = {}
    for index, own in enumerate(terms):
        alone = _fit(cohort, observed, own, known[:, index])
        crude |= {
            term: Estimate(reason=SEPARATED) if b.reason == ALL_SEPARATED else b
            for term, b in alone.items()
        }
    adjusted = _fit(
        cohort, observed, [term for index in included for term in terms[index]], complete
    )

    records = []
    for term, alone_value in crude.items():
        predictor, value = predictors[term.predictor], adjusted.get(term, _TOO_SPARSE)
        x = cohort.values[known[:, term.predictor], term.predictor]
        # An indicator, coded 0/1 or 1/2, is read per unit: its SD only says how common it is.
        measured = term.level is None and len(x) > 1 and not np.isin(x - x.min(), (0, 1)).all()
        sd = float(x.std(ddof=1)) if measured else None
        z = value.value / value.se if value.se else None
        levels = predictor.levels
        records.append(
            OddsRatio(
                predictor=predictor.name,
                level=None if term.level is None else levels[term.level],
                reference=None if term.level is None else levels[reference[term.predictor]],
                sd=sd,
                crude=_ratio(alone_value),
                adjusted=_ratio(value),
                adjusted_per_sd=_ratio(value, sd) if sd else None,
                p=None if z is None else normal_p(z),
            )
        )
    separated = [
        record.predictor
        for record in records
        if SEPARATED in (record.crude.reason, record.adjusted.reason)
    ]
    return OddsRatios(
        rows=int(complete.sum()),
        events=int(observed.event[complete].sum()),
        terms=tuple(records),
        separated=tuple(dict.fromkeys(separated)),
    )


def _reference(codes: Floats) -> int:
    """The first level, as in R, unless it is so rare that it would blur every ratio."""
    rows = np.bincount(codes.astype(np.int64), minlength=1)
    return 0 if rows[0] >= 0.05 * rows.sum() else int(rows.argmax())


def _complete_rows(known: Bools) -> tuple[list[int], Bools]:
    """The predictors, least missing first, that together leave half of the rows complete."""
    included, complete = [], np.ones(len(known), dtype=bool)
    for index in np.argsort(-known.sum(axis=0), kind="stable").tolist():
        if np.mean(complete & known[:, index]) >= 0.5:
            complete &= known[:, index]
            included.append(index)
    return sorted(included), complete


def _fit(
    cohort: Cohort, observed: Observed, terms: list[_Coefficient], rows: Bools
) -> dict[_Coefficient, Estimate]:
    columns = []
    for term in terms:
        x = cohort.values[rows, term.predictor]
        columns.append(x if term.level is None else (x == term.level).astype(float))
    try:
        fitted = log_odds_ratios(observed.take(rows), columns)
    except NotEstimable as error:
        return dict.fromkeys(terms, Estimate(reason=str(error)))
    # A level that is dropped as redundant joins the reference, which changes what the others mean.
    entangled = {
        term.predictor
        for term, value, column in zip(terms, fitted, columns, strict=True)
        if value.reason == REDUNDANT and term.level is not None and column.any()
    }
    return {
        term: _ENTANGLED if term.predictor in entangled else value
        for term, value in zip(terms, fitted, strict=True)
    }


def _ratio(value: Estimate, unit: float = 1.0) -> Estimate:
    logs = (value.estimate, value.low, value.high)
    if any(abs(each * unit) > _MAX_LOG_ODDS for each in logs if each is not None):
        return Estimate(reason="The ratio for one whole unit is too extreme to write as a number.")
    estimate, low, high = (None if each is None else exp(each * unit) for each in logs)
    return Estimate(estimate=estimate, low=low, high=high, reason=value.reason)
