"""Crude and adjusted odds ratios of the predictors as recorded, with nothing imputed."""

from math import exp
from typing import NamedTuple

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import UNSEEN
from posterisk.core.estimates import Estimate, NotEstimable
from posterisk.core.records import Bools, Floats
from posterisk.evidence.cohort_records import OddsRatio, OddsRatios
from posterisk.stats.intervals import normal_p
from posterisk.stats.odds import ALL_SEPARATED, REDUNDANT, SEPARATED, log_odds_ratios

_MAX_LOG_ODDS = 700  # beyond this, exp overflows
_TOO_SPARSE = "Left out of the adjusted model, which would otherwise keep under half of the rows."
_ENTANGLED = "Earlier predictors determine one of its levels, so the levels cannot be compared."


class _Term(NamedTuple):
    predictor: int
    level: int | None = None  # of a category


def odds_ratios(cohort: Cohort) -> OddsRatios:
    predictors = cohort.schema.predictors
    is_category = np.array([predictor.kind == "category" for predictor in predictors])
    known = ~np.isnan(cohort.values) & ~((cohort.values == UNSEEN) & is_category)
    included, complete = _complete_rows(known)
    reference = {
        index: _reference(cohort.values[complete if index in included else known[:, index], index])
        for index in np.flatnonzero(is_category).tolist()
    }
    terms = [
        [_Term(index, level) for level in range(len(each.levels)) if level != reference[index]]
        if index in reference
        else [_Term(index)]
        for index, each in enumerate(predictors)
    ]
    crude: dict[_Term, Estimate | str] = {}
    for index, own in enumerate(terms):
        alone = _fit(cohort, own, known[:, index])
        crude |= {term: SEPARATED if b == ALL_SEPARATED else b for term, b in alone.items()}
    adjusted = _fit(cohort, [term for index in included for term in terms[index]], complete)

    records = []
    for term, alone_value in crude.items():
        predictor, value = predictors[term.predictor], adjusted.get(term, _TOO_SPARSE)
        x = cohort.values[known[:, term.predictor], term.predictor]
        # An indicator, coded 0/1 or 1/2, is read per unit: its SD only says how common it is.
        measured = term.level is None and len(x) > 1 and not np.isin(x - x.min(), (0, 1)).all()
        sd = float(x.std(ddof=1)) if measured else None
        z = value.value / value.se if isinstance(value, Estimate) and value.se else None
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
        events=int(cohort.target.event[complete].sum()),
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


def _fit(cohort: Cohort, terms: list[_Term], rows: Bools) -> dict[_Term, Estimate | str]:
    columns = []
    for term in terms:
        x = cohort.values[rows, term.predictor]
        columns.append(x if term.level is None else (x == term.level).astype(float))
    try:
        fitted = log_odds_ratios(cohort.target.event[rows] == 1, columns, cohort.patient[rows])
    except NotEstimable as error:
        return dict.fromkeys(terms, str(error))
    # A level that is dropped as redundant joins the reference, which changes what the others mean.
    entangled = {
        term.predictor
        for term, value, column in zip(terms, fitted, columns, strict=True)
        if value == REDUNDANT and term.level is not None and column.any()
    }
    return {
        term: _ENTANGLED if term.predictor in entangled else value
        for term, value in zip(terms, fitted, strict=True)
    }


def _ratio(value: Estimate | str, unit: float = 1.0) -> Estimate:
    if isinstance(value, str):
        return Estimate(reason=value)
    logs = (value.estimate, value.low, value.high)
    if any(abs(each * unit) > _MAX_LOG_ODDS for each in logs if each is not None):
        return Estimate(reason="The ratio for one whole unit is too extreme to write as a number.")
    estimate, low, high = (None if each is None else exp(each * unit) for each in logs)
    return Estimate(estimate=estimate, low=low, high=high, reason=value.note)
