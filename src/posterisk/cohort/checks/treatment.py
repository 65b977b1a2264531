"""Checks on a treatment: one that was not named, is only a predictor, or does not look random."""

from collections.abc import Iterator

import numpy as np

from posterisk.cohort.arms import Arms
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.names import names_a_treatment
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.loading.treatment import MOST_ARMS
from posterisk.cohort.schema import Predictor
from posterisk.core.findings import Finding
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats, Ints
from posterisk.core.wording import quoted, when
from posterisk.stats.association import independence_p
from posterisk.stats.ranks import average_ranks
from posterisk.tables.cells import key

_FALSE_ALARMS = 0.0005  # of each test: on the predictors one by one, and on them together
_FEWEST_EXPECTED = 5  # of a level in the smallest arm
_SLIGHT = 0.1  # the usual limit for a standardised difference between balanced groups
_MOST_NAMED = 8


def check_treatment(cohort: Cohort) -> Iterator[Finding]:
    treatment = cohort.schema.treatment
    if treatment is None:
        yield from _unnamed(cohort)
    elif treatment.control is None:
        yield concern(
            "not-randomised",
            f"The treatment {treatment.name!r} is not analysed as randomised, so it is only a "
            "predictor. Its effect on the risk may reflect who was chosen for it, and have the "
            "wrong sign.",
            "Never compare a patient's risks with and without it, and report it as a limitation.",
            [treatment.name],
        )
    else:
        yield check_arms(cohort)


def _unnamed(cohort: Cohort) -> Iterator[Finding]:
    names = [
        predictor.name
        for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True)
        if (names_a_treatment(predictor.name, predictor.label) or _has_placebo(predictor))
        and 2 <= len(np.unique(x[~np.isnan(x)])) <= MOST_ARMS
    ]
    if names:
        message = (
            f"{quoted(names)} may be a treatment. As an ordinary predictor, changing it does not "
            "show what the treatment would do."
        )
        repair = phrase(
            "If it is one, {treatment:use}. Add {randomised} only if chance decided who got it; "
            "each patient's benefit is then given.",
            treatment=names[0],
        )
        yield concern("maybe-treatment", message, repair, names)


def _has_placebo(predictor: Predictor) -> bool:
    return "placebo" in map(key, predictor.levels)


def check_arms(cohort: Cohort) -> Finding:
    """Whether the predictors, their blanks or the site tell the arms apart, alone or together."""
    arms = Arms.of(cohort.schema.predictors)
    assert arms is not None
    allocated = arms.allocated(cohort.values)
    rows = np.unique(cohort.patient * len(arms.names) + allocated, return_index=True)[1]
    arm = np.unique(allocated[rows], return_inverse=True)[1]
    fewest = _FEWEST_EXPECTED * len(rows) / np.bincount(arm).min()
    terms = {
        predictor.name: _terms(x, bool(predictor.levels), fewest)
        for predictor, x in zip(cohort.schema.predictors, cohort.values[rows].T, strict=True)
        if not predictor.is_treatment
    }
    if cohort.site is not None:
        sites = np.unique(cohort.site[rows], return_inverse=True)[1]
        terms[str(cohort.schema.site)] = _terms(sites.astype(float), True, fewest)
    p = {name: independence_p(x, arm) for name, x in terms.items()}
    ranked = sorted(p, key=p.__getitem__)
    names = [name for name in ranked if p[name] * len(p) < _FALSE_ALARMS]
    if not names and independence_p(np.hstack([*terms.values()]), arm) >= _FALSE_ALARMS:
        return note("arms-differ", "The predictors do not tell the arms apart.")
    is_slight = _distance(np.hstack([terms[name] for name in names or terms]), arm) < _SLIGHT
    message = (
        f"The arms differ {when(not names, 'in the predictors together, and most ')}in "
        f"{quoted(names or ranked[:3], _MOST_NAMED)}, by more than randomisation allows"
        f"{when(is_slight, ', though only slightly')}."
    )
    repair = phrase(
        "If chance did not decide the treatment, leave out {randomised}. If the ratio of "
        "allocation varied, as between sites or phases, keep patients who shared one ratio, with "
        "{where}. Name a column in {drop} only if it restates the arm or was recorded after "
        "randomisation."
    )
    return concern("arms-differ", message, repair, names or ranked[:3], is_minor=is_slight)


def _distance(terms: Floats, arm: Ints) -> float:
    """The largest Mahalanobis distance between two arms' means."""
    means = np.array([terms[arm == each].mean(axis=0) for each in np.unique(arm)])
    gaps, precision = means[:, None] - means, np.linalg.pinv(np.atleast_2d(np.cov(terms.T)))
    return float(np.sqrt(np.sum(gaps @ precision * gaps, axis=2).max()))


def _terms(x: Floats, is_category: bool, fewest: float) -> Floats:
    """Shaped (row, term): a number's ranks, and an indicator of each common level or of a blank."""
    blank, distinct = np.isnan(x), np.unique(x[~np.isnan(x)])
    has_levels = is_category or len(distinct) <= 2
    marks = (blank, *(x == level for level in distinct if has_levels))
    terms = [mark for mark in marks if fewest <= mark.sum() <= len(x) - fewest]
    if not has_levels and np.sum(~blank & (x != np.nanmedian(x))) >= fewest:
        ranks = average_ranks(x)
        terms.append(np.where(blank, np.nanmean(ranks), ranks) / len(x))
    return np.array(terms, dtype=np.float64).reshape(-1, len(x)).T
