"""The added columns' association with the outcome, adjusted for the other predictors.

An association is easier to show than a gain in out-of-sample prediction, and does not imply one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self, final

import numpy as np
import scipy

from posterisk.cohort.cohort import Cohort
from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN, Count, Reveals, Shown, is_small
from posterisk.core.estimates import HIDDEN, Interval, NotEstimable
from posterisk.core.records import Bools, Floats, Record
from posterisk.evidence.cohort.ratios import Design, Term, ratio_per, step_and_sd, without_aliased
from posterisk.models.missing.imputation import imputations, imputed
from posterisk.models.training import Training
from posterisk.stats.regression import pooled_estimate, pooled_test
from posterisk.stats.survival.follow_up import EVENT

# A number is logged if its skewness is above this, and its logarithm's is nearer to 0.
_SKEWED = 1.0
_FEWEST_VALUES_TO_LOG = 6
# Events per term: below the first there is no test, and below the second it has a caveat.
_FEWEST_EVENTS_PER_TERM, _ENOUGH_EVENTS_PER_TERM = 2, 5
_IMPUTATIONS, _IMPUTATIONS_IF_LARGE, _LARGE_COHORT = 20, 5, 20_000
_NOTHING_TO_ADJUST_FOR = "No other predictor is recorded in half of the patients who have it."


@final
class MarkerRatio(Record):
    """The ratio for a level against the reference, or for a step or a doubling of a number."""

    predictor: str
    level: str | None
    reference: str | None
    step: float | None  # None for a level or a doubling
    log_offset: float | None  # for a doubling: what was added to the number, since it can be 0
    ratio: Interval

    @property
    def per(self) -> str:
        """The unit of a numeric predictor's ratio, such as "per doubling"."""
        if self.log_offset is None:
            return "per unit" if self.step == 1 else f"per {numbers.significant(self.step or 0)}"
        offset = numbers.significant(self.log_offset)
        return f"per doubling, after adding {offset}" if self.log_offset else "per doubling"


@final
class MarkerAssociation(Record):
    """From one unpenalised regression, on the rows in which the added columns are recorded."""

    ratio_name: str  # such as "odds ratio"
    terms: tuple[MarkerRatio, ...] = ()
    test: Literal["likelihood-ratio", "Wald"] | None = None  # of all the terms together
    statistic: float | None = None
    df: Shown | None = None
    p: float | None = None
    reason: str | None = None  # why there is no test
    few_events: bool = False  # for its terms, so that the ratios are exaggerated
    rows: Count = None
    events: Count = None  # with a time to event, by the last horizon
    adjusted_for: tuple[str, ...] = ()
    logged: tuple[str, ...] = ()  # of those predictors and the added ones
    imputed: tuple[str, ...] = ()
    imputations: Shown = 0
    left_out: tuple[str, ...] = ()  # predictors with too many blanks to adjust for
    reveals: Reveals = ()  # each level's rows with and without the event
    reveals_by_totals: Reveals = ()  # what `rows` and `events` give, less other published totals

    def suppressed(self) -> Self:
        update: dict[str, object] = {}
        if is_small(*self.reveals_by_totals):
            update |= {"rows": None, "events": None}
        if is_small(*self.reveals):
            terms = tuple(each.model_copy(update={"ratio": HIDDEN}) for each in self.terms)
            update |= {"terms": terms, "statistic": None, "p": None, "reason": WHY_HIDDEN}
        return self.model_copy(update=update)


def marker_association(cohort: Cohort, added: Sequence[str], seed: int) -> MarkerAssociation | None:
    """Regress the outcome on the added columns and the other predictors.

    Missing values in the other predictors are multiply imputed. Skewed predictors are
    log-transformed without looking at the outcome. Returns None if nothing was added.
    """
    if not added:
        return None
    name = ("cause-specific " if cohort.target.competes else "") + cohort.target.ratio
    whole, names = Design(cohort), np.array([each.name for each in cohort.schema.predictors])
    is_added = np.isin(names, added)
    measured = whole.known[:, is_added].all(axis=1)
    if not measured.any():
        return MarkerAssociation(ratio_name=name, reason="No patient has every added column.")
    recorded = whole.known[measured].mean(axis=0)
    adjusts = ~is_added & (recorded >= 0.5)
    if not adjusts.any():
        return MarkerAssociation(ratio_name=name, reason=_NOTHING_TO_ADJUST_FOR)
    # The markers come last, because the later of two collinear terms is dropped.
    order = [*np.flatnonzero(adjusts).tolist(), *np.flatnonzero(is_added).tolist()]
    used = replace(
        cohort,
        schema=cohort.schema.keeping(order),
        values=np.where(whole.known, cohort.values, np.nan)[np.ix_(measured, order)],
        target=cohort.target.take(measured),
        patient=cohort.patient[measured],
    )
    used, offsets = _with_logs(used)
    event = cohort.target.for_cause(EVENT).event == 1
    return MarkerAssociation(
        ratio_name=name,
        **_estimates(used, int(adjusts.sum()), offsets, np.random.default_rng(seed)),
        rows=int(measured.sum()),
        events=int(event[measured].sum()),
        adjusted_for=tuple(names[adjusts].tolist()),
        logged=tuple(offsets),
        imputed=tuple(names[adjusts & (recorded < 1)].tolist()),
        left_out=tuple(names[~adjusts & ~is_added].tolist()),
        reveals=tuple(_counts_by_level(used, int(adjusts.sum()), event[measured])),
        reveals_by_totals=tuple(
            int(np.sum(among & measured) - np.sum(among & total))
            for among in (event, ~event)
            for total in (False, True, whole.complete)
        ),
    )


def _estimates(
    cohort: Cohort, adjusters: int, offsets: Mapping[str, float], rng: np.random.Generator
) -> dict[str, Any]:
    """Pool the markers' ratios and their joint test over the imputations.

    The first `adjusters` predictors are the covariates, and the rest are the markers.
    """
    ratios, tests = [], []
    try:
        for values in _imputations(cohort, rng):
            design = Design(replace(cohort, values=values))
            base = [term for term in design.adjusted if term.predictor < adjusters]
            full, without = (
                cohort.target.regression(cohort.patient, design.columns(terms, design.complete))
                for terms in (design.adjusted, base)
            )
            if full.events < _FEWEST_EVENTS_PER_TERM * len(full.kept):
                raise NotEstimable("There are too few events for a regression on so many terms.")
            tests.append(full.test_against(without))
            ratios.append(full.log_ratios[len(base) :])
    except NotEstimable as error:
        return {"reason": str(error)}
    terms = design.adjusted[len(base) :]
    pooled = [pooled_estimate(each, design.df) for each in zip(*ratios, strict=True)]
    found = without_aliased(terms, pooled, design.columns(terms, design.complete))
    return {
        "terms": tuple(_marker_ratio(design, *each, offsets) for each in found.items()),
        **pooled_test(tests, design.df)._asdict(),
        "few_events": full.events < _ENOUGH_EVENTS_PER_TERM * len(full.kept),
        "imputations": len(tests) if len(tests) > 1 else 0,
    }


def _imputations(cohort: Cohort, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield multiply imputed copies of the values. Complete cases alone would waste events."""
    if not np.isnan(cohort.values).any():
        yield cohort.values
        return
    rows = Training(cohort.schema.predictors, cohort.values, cohort.target, cohort.patient)
    size = len(cohort.values)
    wanted = _IMPUTATIONS if size <= _LARGE_COHORT else _IMPUTATIONS_IF_LARGE
    for _ in range(-(-wanted // imputations(size, "unknown"))):
        stacked = imputed(rows, "unknown", rng).values
        yield from np.split(stacked, len(stacked) // size)


def _with_logs(cohort: Cohort) -> tuple[Cohort, dict[str, float]]:
    """Take log base 2 of the skewed predictors, and return the offset added to each.

    Covariates are transformed too, or a marker would get credit for correcting their form.
    """
    values, offsets = cohort.values.copy(), {}
    for predictor, column in zip(cohort.schema.predictors, values.T, strict=True):
        x = column[~np.isnan(column)]
        if predictor.kind == "category" or len(np.unique(x)) < _FEWEST_VALUES_TO_LOG or x.min() < 0:
            continue
        # Half of the smallest positive value, rounded so that it is no patient's own.
        offset = 0.0 if x.min() > 0 else float(f"{x[x > 0].min() / 2:.1g}")
        skewness = scipy.stats.skew(x / x.max())
        if skewness > _SKEWED and abs(scipy.stats.skew(np.log2(x + offset))) < skewness:
            column[:], offsets[predictor.name] = np.log2(column + offset), offset
    return replace(cohort, values=values), offsets


def _marker_ratio(
    design: Design, term: Term, log_ratio: Interval, offsets: Mapping[str, float]
) -> MarkerRatio:
    predictor, step = design.predictors[term.predictor], None
    level = reference = None
    if term.level is not None:
        level = predictor.levels[term.level]
        reference = predictor.levels[design.reference[term.predictor]]
    elif predictor.name not in offsets:
        step = step_and_sd(design.values[:, term.predictor], design.weight)[0]
    return MarkerRatio(
        predictor=predictor.name,
        level=level,
        reference=reference,
        step=step,
        log_offset=offsets.get(predictor.name),
        ratio=ratio_per(log_ratio, step or 1.0),
    )


def _counts_by_level(cohort: Cohort, adjusters: int, event: Bools) -> Iterator[int]:
    """Count the events and non-events at each level of a categorical or binary marker."""
    columns = list(zip(cohort.schema.predictors, cohort.values.T, strict=True))
    for predictor, x in columns[adjusters:]:
        levels, place = np.unique(x, return_inverse=True)
        if predictor.kind == "category" or len(levels) <= 2:
            yield from np.bincount(2 * place + event).tolist()
