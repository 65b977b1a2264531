"""Model updating in a new cohort: recalibration in the large, or of the intercept and slope."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple, cast, final, get_args

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import TimeToEvent, sampling_weight
from posterisk.core.counts import Shown
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Floats, OutcomeKind, Record
from posterisk.core.wording import when
from posterisk.evidence.verdicts.update_advice import SUPPORTED, UPDATED_MODEL
from posterisk.models.fold_assignment import assign_folds
from posterisk.models.keys import UPDATED
from posterisk.models.updating.hazards import updated_baseline, updated_slope
from posterisk.models.updating.recalibration import log_odds_draws
from posterisk.scoring.checks.signature import signatures_of
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import summarise
from posterisk.stats import NotEstimable
from posterisk.stats.forecast import Forecast
from posterisk.stats.intervals import mean_interval
from posterisk.stats.platt import (
    MIN_SLOPE,
    as_counts,
    fit_intercept,
    fit_platt,
    stratified_sample,
)
from posterisk.stats.scores import row_log_loss
from posterisk.study.jobs.held_out import risks_by

Kind = Literal["intercept", "both"]
Choice = Literal["none"] | Kind

_FOLDS = 5
_FEWEST_PATIENTS = 10  # of each outcome
# Two parameters need no more rows of each outcome than this, and every row holds all its draws.
_MOST_ROWS = 25_000
_AS_IT_IS = ": neither kind clearly does better here than the model as it is."
_REVERSED = "In this cohort, higher risks do not go with more events."


@final
class Update(Record):
    """Each draw's log-odds become intercept + slope × log-odds.

    A model of hazards has a new baseline in place of an intercept, and its slope is that of the
    event's log hazard ratio.
    """

    key: str
    kind: Kind
    intercept: float | None = None
    slope: float | None = None
    folds: Shown  # of the cross-validation behind its performance, `gains` and `supported`
    gains: dict[Kind, Interval]  # the fall in log loss from each
    supported: Choice


class Updated(NamedTuple):
    record: Update
    model: RiskModel  # fitted on all rows
    risks: Floats  # (horizon, row), each from an update without that patient


class _Fit(NamedTuple):
    posterior: FrozenPosterior
    intercept: float | None
    slope: float


Fitter = Callable[[Kind, Bools], _Fit]  # takes the mask of training rows


def updated(
    model: RiskModel, cohort: Cohort, before: Forecast, kind: Kind | None, rng: np.random.Generator
) -> Updated:
    """Update the model, and cross-validate both kinds of update whichever is asked for.

    `before` holds the original model's risks.
    """
    target, weight = cohort.target, sampling_weight(cohort.target)
    patients = (np.unique(cohort.patient[(target.strata == y) & (weight > 0)]) for y in (0, 1))
    if min(map(len, patients)) < _FEWEST_PATIENTS:
        raise NotEstimable(f"It needs {_FEWEST_PATIENTS} patients with each outcome.")
    updater = _UPDATERS[target.kind]
    kind, fit = kind or updater.default, updater.fitter(model, cohort, rng)
    final = fit(kind, np.ones(len(target), bool))
    if final.slope < 2 * MIN_SLOPE:
        raise NotEstimable(_REVERSED)
    fold = assign_folds(target.strata, cohort.patient, _FOLDS, rng, target.sampling)
    risks = {each: np.empty((len(target.horizons) or 1, len(target))) for each in get_args(Kind)}
    for held_out in (fold == number for number in np.unique(fold)):
        for each, risk in risks.items():
            filled = replace(model, posterior=fit(each, ~held_out).posterior).filled
            values = cohort.values[held_out]
            risk[:, held_out] = (
                risks_by(target.horizons, filled, values)
                or summarise(filled, values, model.threshold).risk
            )
    gains, supported = _compared(before, {each: risk[0] for each, risk in risks.items()})
    record = Update(
        key=model.key + UPDATED,
        kind=kind,
        intercept=final.intercept,
        slope=final.slope,
        folds=len(np.unique(fold)),
        gains=gains,
        supported=supported,
    )
    kept = weight > 0
    new = model.updated(final.posterior, cohort.values[kept], key=record.key, weight=weight[kept])
    learned_from = (*model.learned_from, *signatures_of(cohort.values))
    return Updated(record, replace(new, learned_from=learned_from), risks[kind])


def _compared(
    before: Forecast, risks: Mapping[Kind, Floats]
) -> tuple[dict[Kind, Interval], Choice]:
    """Choose the simplest update within one standard error of the best cross-validated log loss."""
    observed = before.observed
    losses: dict[Choice, Floats] = {"none": row_log_loss(observed.event, before.risk)}
    for kind, risk in risks.items():
        losses[kind] = row_log_loss(observed.event, risk)
    best = min(losses.values(), key=observed.mean)
    behind = {choice: mean_interval(loss - best, observed) for choice, loss in losses.items()}
    supported = next(choice for choice, gap in behind.items() if gap.value <= (gap.se or 0))
    return {k: mean_interval(losses["none"] - losses[k], observed) for k in risks}, supported


def _of_hazards(model: RiskModel, cohort: Cohort, rng: np.random.Generator) -> Fitter:
    completed, target = model.completed(cohort.values), cast(TimeToEvent, cohort.target)

    def fit(kind: Kind, kept: Bools) -> _Fit:
        rows = completed[kept], target.take(kept), cohort.patient[kept]
        posterior, slope = updated_baseline(model.posterior, *rows), 1.0
        if kind == "both":
            posterior, slope = updated_slope(posterior, *rows, rng)
        return _Fit(posterior, None, slope)

    return fit


def _of_log_odds(model: RiskModel, cohort: Cohort, rng: np.random.Generator) -> Fitter:
    y, sampled = cohort.target.event, sampling_weight(cohort.target)
    counts = as_counts(y, sampled) * len(np.unique(cohort.patient)) / len(y)
    rows, weight = stratified_sample(y, counts, _MOST_ROWS, rng)
    log_odds = log_odds_draws(model.filled, cohort.values[rows])

    def fit(kind: Kind, kept: Bools) -> _Fit:
        data = y[rows][kept[rows]], log_odds[:, kept[rows]], weight[kept[rows]]
        line = fit_platt(*data) if kind == "both" else (fit_intercept(*data), 1.0)
        return _Fit(model.posterior.recalibrated(*line), *line)

    return fit


class _Updater(NamedTuple):
    fitter: Callable[[RiskModel, Cohort, np.random.Generator], Fitter]
    default: Kind
    level: str  # what an update of the level alone refits


_UPDATERS = {
    "binary": _Updater(_of_log_odds, "both", "a new intercept"),
    "timed": _Updater(_of_hazards, "intercept", "a new baseline hazard"),
}


def update_words(outcome: OutcomeKind) -> dict[Choice, str]:
    level = _UPDATERS[outcome].level
    return {"none": "no update", "intercept": level, "both": f"{level} and slope"}


def no_update(reason: str) -> Finding:
    said = f"No updated model is offered. {reason}"
    return Finding(code=UPDATED_MODEL, status=Status.NOT_ASSESSED, message=said)


def update_findings(update: Update, cohort: Cohort) -> Iterator[Finding]:
    words = update_words(cohort.target.kind)
    made, supported = words[update.kind], words[update.supported]
    yield Finding(
        code=UPDATED_MODEL,
        status=Status.NOT_ASSESSED,
        message=f"The updated model has {made}, fitted to this cohort"
        + when(cohort.target.sampling, ", and gives risks for the population that it stands for")
        + ". Its figures are cross-validated within the cohort, so they are not an external "
        "validation of it.",
    )
    said = f"Judged out of sample, the data support {supported}"
    if update.supported in ("none", update.kind):
        said += ", as in the updated model." if update.supported == update.kind else _AS_IT_IS
        yield Finding(code=SUPPORTED, status=Status.PASS, message=said)
        return
    said += f"{when(update.kind == 'both', ' alone')}, but the updated model has {made}."
    repair = "Before using it, validate again with {update} and {overwrite}."
    repair = phrase(repair, update=update.supported, overwrite=True)
    yield Finding(code=SUPPORTED, status=Status.CONCERN, message=said, repair=repair)
