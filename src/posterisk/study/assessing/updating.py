"""Model updating in a new cohort: cross-validate each kind, and name the simplest sound one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, cast, final, get_args

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import TimeToEvent, sampling_weight
from posterisk.core.findings import Finding
from posterisk.core.records import Bools, Floats, Ints
from posterisk.evidence.predictions import Repeat
from posterisk.evidence.validation.update import (
    Choice,
    Line,
    Update,
    compared,
    no_update,
    update_findings,
)
from posterisk.models.fold_assignment import assign_folds
from posterisk.models.keys import UPDATED
from posterisk.models.updating.hazards import updated_baseline, updated_slope
from posterisk.models.updating.recalibration import log_odds_draws
from posterisk.scoring.checks.signature import signatures_of
from posterisk.scoring.graph.posterior import FrozenPosterior, Posterior
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import summarise
from posterisk.stats import NotEstimable
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.platt import (
    MIN_SLOPE,
    as_counts,
    fit_intercept,
    fit_platt,
    stratified_sample,
)
from posterisk.study.assessing.not_done import not_done_finding
from posterisk.study.jobs.held_out import mean_risks
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import stream
from posterisk.study.running.runner import Progress

MEASURES = ("auc", "oe_ratio", "calibration_slope")

_FOLDS = 5
_FEWEST_PATIENTS = 10  # of each outcome
# Two parameters need no more rows of each outcome than this, and every row holds all its draws.
_MOST_ROWS = 25_000
_REVERSED = "In this cohort, higher risks do not go with more events."


class Updated(NamedTuple):
    record: Update
    model: RiskModel  # fitted on all rows
    risks: Floats  # (horizon, row), each from an update without that patient

    def beside(self, before: Forecast) -> dict[str, list[Repeat]]:
        risk, *others = self.risks
        forecast = Forecast(before.observed, risk, before.threshold)
        return {self.record.key: [Repeat(forecast, other_risks=others)]}

    @property
    def how_tested(self) -> str:
        return f"by {self.record.folds}-fold cross-validation in the cohort that it was updated on"


class _Fit(NamedTuple):
    posterior: FrozenPosterior
    intercept: float | None
    slope: float


Fitter = Callable[[Line, Bools], _Fit]  # takes the mask of training rows


@final
@dataclass(frozen=True)
class Rows:
    """One cohort, with the predictors that each kind of update reads."""

    own: Cohort  # the model's
    extended: Cohort  # those, and then the added ones
    for_scratch: Cohort | None  # none if the model's own predictors are not in the file


def updated(model: RiskModel, rows: Rows, before: Forecast, plan: Plan, step: Progress) -> Updated:
    """Update the model, and cross-validate the simpler updates too.

    `before` holds the original model's risks.
    """
    cohort, rng = rows.own, stream(plan.seed, "update")
    target, weight = cohort.target, sampling_weight(cohort.target)
    patients = (np.unique(cohort.patient[(target.strata == y) & (weight > 0)]) for y in (0, 1))
    if min(map(len, patients)) < _FEWEST_PATIENTS:
        raise NotEstimable(f"It needs {_FEWEST_PATIENTS} patients with each outcome.")
    # A new slope would change a randomised treatment's effect.
    lines: tuple[Line, ...] = ("intercept",) if model.arms else get_args(Line)
    usual = "intercept" if model.arms else _UPDATERS[target.kind].default
    kind, key = plan.update or usual, model.key + UPDATED
    fit = line_fitter(model, cohort, rng)
    line = fit("both" if kind == "full" else kind, np.ones(len(target), bool))
    if line.slope < 2 * MIN_SLOPE:
        raise NotEstimable(_REVERSED)
    fold = assign_folds(target.strata, cohort.patient, _FOLDS, rng, target.sampling)

    def by_a_line(each: Line, kept: Bools) -> Posterior:
        return replace(model, posterior=fit(each, kept).posterior).filled

    rivals: dict[Choice, _Rival] = {x: (partial(by_a_line, x), cohort) for x in lines}
    added = tuple(p.name for p in rows.extended.schema.predictors[len(model.schema.predictors) :])
    if kind == "full":
        from posterisk.study.assessing import full_update  # slow to import

        full = full_update.FullUpdate(model, rows.extended, stream(plan.seed, "full update"))
        if added:
            rivals["revised"] = replace(full, cohort=cohort).scorer, cohort
        rivals["full"] = full.scorer, rows.extended
        new, fitted = full.final(key), {}
    else:
        kept, fitted = weight > 0, {"intercept": line.intercept, "slope": line.slope}
        new = model.updated(line.posterior, cohort.values[kept], key=key, weight=weight[kept])
    local, folds = rows.for_scratch if kind == "full" else None, len(np.unique(fold))

    def told(done: int) -> None:
        if kind == "full":  # the others take no time
            step("Updating the model", done, folds * (2 if local else 1))

    risks = _cross_validated(rivals, fold, told)
    if local:
        # It may learn from blanks only if the model that it is set beside does.
        alike = plan.model_copy(update={"blanks": "learned" if model.states else "unknown"})
        risks["scratch"] = full_update.risks_from_scratch(
            local, fold, alike, lambda done: told(folds + done)
        )
    forecasts: dict[Choice, Forecast] = {"none": before}
    forecasts |= {x: Forecast(before.observed, r[0], before.threshold) for x, r in risks.items()}
    gains, supported = compared(forecasts)
    record = Update(
        key=key,
        kind=kind,
        **fitted,
        folds=folds,
        added=added,
        gains=gains,
        measures={
            choice: {name: METRICS[name].of(each) for name in MEASURES}
            for choice, each in forecasts.items()
        },
        supported=supported,
    )
    # The older signatures are of rows without the added predictors, and would match nothing.
    earlier = () if added else model.learned_from
    learned_from = (*earlier, *signatures_of(rows.extended.values))
    schema = new.schema.model_copy(update={"eligibility": rows.extended.schema.eligibility})
    # A plain copy of the posterior, which remembers none of these patients.
    new = replace(new, schema=schema, posterior=replace(new.posterior), learned_from=learned_from)
    return Updated(record, new, risks[kind])


_Rival = tuple[Callable[[Bools], Posterior], Cohort]  # a fit to some rows, and the rows it reads


def _cross_validated(
    rivals: Mapping[Choice, _Rival], fold: Ints, told: Callable[[int], None]
) -> dict[Choice, Floats]:
    """Each one's held-out risks, shaped (horizon, row)."""
    risks: dict[Choice, Floats] = {}
    for done, number in enumerate(np.unique(fold)):
        told(done)
        for choice, (fit, cohort) in rivals.items():
            horizons, held_out = cohort.target.horizons, fold == number
            posterior, values = fit(~held_out), cohort.values[held_out]
            risk = risks.setdefault(choice, np.empty((len(horizons) or 1, len(fold))))
            risk[:, held_out] = mean_risks(horizons, posterior, values)
    return risks


def line_fitter(model: RiskModel, cohort: Cohort, rng: np.random.Generator) -> Fitter:
    return _UPDATERS[cohort.target.kind].fitter(model, cohort, rng)


def _of_hazards(model: RiskModel, cohort: Cohort, rng: np.random.Generator) -> Fitter:
    completed, target = model.completed(cohort.values), cast(TimeToEvent, cohort.target)
    risk = summarise(model.posterior, completed, threshold=0.5).risk

    def fit(kind: Line, kept: Bools) -> _Fit:
        rows = completed[kept], target.take(kept), cohort.patient[kept]
        posterior, slope = updated_baseline(model.posterior, *rows, risk[kept]), 1.0
        if kind == "both":
            posterior, slope = updated_slope(posterior, *rows, risk[kept], rng)
        return _Fit(posterior, None, slope)

    return fit


def _of_log_odds(model: RiskModel, cohort: Cohort, rng: np.random.Generator) -> Fitter:
    y, sampled = cohort.target.event, sampling_weight(cohort.target)
    counts = as_counts(y, sampled) * len(np.unique(cohort.patient)) / len(y)
    rows, weight = stratified_sample(y, counts, _MOST_ROWS, rng)
    # Each row's draws lie together, since the solvers take a few rows at a time.
    log_odds = np.asfortranarray(log_odds_draws(model.filled, cohort.values[rows]))

    def fit(kind: Line, kept: Bools) -> _Fit:
        data = y[rows], log_odds, weight * kept[rows]
        line = fit_platt(*data) if kind == "both" else (fit_intercept(*data), 1.0)
        return _Fit(model.posterior.recalibrated(*line), *line)

    return fit


class _Updater(NamedTuple):
    fitter: Callable[[RiskModel, Cohort, np.random.Generator], Fitter]
    default: Line


_UPDATERS = {
    "binary": _Updater(_of_log_odds, "both"),
    "timed": _Updater(_of_hazards, "intercept"),
}


def attempted(
    model: RiskModel, rows: Rows, before: Forecast, plan: Plan, step: Progress, why_not: str = ""
) -> tuple[Updated | None, list[Finding]]:
    """An update that cannot be made is a failure only if it was asked for."""
    if not why_not:
        try:
            result = updated(model, rows, before, plan, step)
            return result, list(update_findings(result.record, rows.own))
        except NotEstimable as error:
            why_not = str(error)
    asked = [not_done_finding("update", why_not)] if plan.update else []
    return None, [no_update(why_not), *asked]
