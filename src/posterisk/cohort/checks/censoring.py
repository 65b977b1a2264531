"""Give a cohort its estimator of censoring, and say which weights that chooses and why."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import TimeToEvent
from posterisk.core import numbers
from posterisk.core.findings import KEEP, Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import duration, quoted, when
from posterisk.stats.survival.calibration import cloglog
from posterisk.stats.survival.censoring.choice import Choice, Method, ModelledCensoring, Setting
from posterisk.stats.survival.follow_up import EVENT
from posterisk.stats.survival.incidence import incidence

_CODE = "dependent-censoring"
# A column that one of these names was recorded after the start, so it would predict censoring well.
_FROM_FOLLOW_UP = ("follow-up-time", "restated-outcome")
_LEAST_BIAS = 0.02  # as a share of the observed risk
_SHORTER = (0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)  # the horizons to try, as shares of the last
_FEWEST_EVENTS = 10  # by a horizon that is offered
_WEIGHTS: dict[Method, str] = {
    "marginal": "one Kaplan-Meier curve of censoring",
    "cox": "a Cox model of censoring",
    "stratified": "Kaplan-Meier curves of censoring within strata of risk, since a Cox model's "
    "weights did not stand for every patient",
}


def with_censoring(
    cohort: Cohort,
    findings: Iterable[Finding] = (),
    *,
    setting: Setting | None = None,
    holds_risks: bool = False,
) -> Cohort:
    """Let the censoring weights depend on the predictors, as far as the cohort's option allows.

    Columns that `findings` suspect of coming from follow-up are left out. With `holds_risks` the
    columns are risks, which are read as log hazards.
    """
    target, predictors = cohort.target, cohort.schema.predictors
    if not isinstance(target, TimeToEvent):
        return cohort
    doubts = (each for each in findings if each.status is Status.CONCERN)
    later = {name for each in doubts if each.code in _FROM_FOLLOW_UP for name in each.columns}
    estimator = ModelledCensoring(
        values=cloglog(cohort.values) if holds_risks else cohort.values,
        rows=np.arange(len(target)),
        names={at: each.name for at, each in enumerate(predictors) if each.name not in later},
        categories=tuple(at for at, each in enumerate(predictors) if each.kind == "category"),
        horizons=target.horizons,
        setting=setting or cohort.options.censoring,
    )
    return replace(cohort, target=replace(target, censoring=estimator))


def check_censoring(cohort: Cohort) -> list[Finding]:
    """For a cohort from `with_censoring`. A yes-or-no outcome gives no findings."""
    choice = cohort.target.censoring_choice(cohort.patient)
    if choice is None:
        return []
    return [_weights_used(choice), *_without_chance(choice, cohort.schema.outcome.time_unit)]


def _weights_used(choice: Choice) -> Finding:
    found, status, columns = choice.dependence, Status.PASS, _columns(choice)
    if not choice.matters:
        why = "Too few were censored before the horizon for their weights to matter."
    elif found is None:
        why = "There is too little to tell whether censoring depends on the predictors."
        status = Status.NOT_ASSESSED
    else:
        depends = "depends" if choice.is_dependent else "does not clearly depend"
        on = quoted(columns, 4) or ("risk" if choice.is_dependent else "the predictors")
        why = f"Censoring {depends} on {on} ({numbers.p_phrase(found.p)})."
    setting, is_modelled = choice.model.setting, choice.method != "marginal"
    is_asked = setting != "auto" and is_modelled == (setting == "conditional")
    message = f"{why} The weights are from {_WEIGHTS[choice.method]}"
    message += when(is_asked and choice.method != "stratified", ", as was asked") + "."
    if setting == "conditional" and not is_modelled:
        message += " A model of censoring was asked for, but there is too little to fit one."
    if setting == "marginal" and choice.is_dependent:
        return _ignored_dependence(choice, message)
    return Finding(code=_CODE, status=status, message=message, columns=columns)


def _columns(choice: Choice) -> tuple[str, ...]:
    return choice.dependence.columns if choice.dependence else ()


def _ignored_dependence(choice: Choice, message: str) -> Finding:
    """A concern if conditional weights would move the observed risk by any horizon."""
    columns, model = _columns(choice), replace(choice.model, setting="conditional")
    for horizon in model.horizons:
        follow_up = replace(choice.follow_up, horizon=horizon)
        if not follow_up.reaches_horizon.any():
            continue
        crude, weighted = incidence(follow_up), incidence(replace(follow_up, censoring=model))
        bias = crude.minus(weighted).estimate
        if abs(bias.value) >= _LEAST_BIAS * weighted.value and bias.side_of(0):
            message += (
                f" They assume otherwise, so the observed risk is probably too "
                f"{'high' if bias.value > 0 else 'low'}, by {abs(bias.value) / weighted.value:.0%} "
                "of itself, and every measure of performance is biased."
            )
            repair = phrase("{}{censoring:Use}, which allows for it.", KEEP, censoring="auto")
            return Finding(
                code=_CODE, status=Status.CONCERN, message=message, repair=repair, columns=columns
            )
    message += " Allowing for it would not clearly change the observed risk."
    return Finding(code=_CODE, status=Status.PASS, message=message, columns=columns)


def _without_chance(choice: Choice, unit: str | None) -> Iterator[Finding]:
    if not choice.without_chance:
        return
    last, columns = choice.follow_up.horizon, _columns(choice)
    message = (
        f"About {choice.without_chance:.0%} of the rows had next to no chance of being followed "
        f"to {duration(last, unit)}{when(columns, f', to judge by {quoted(columns, 4)}')}. Others "
        "must stand for them, so no weights can be exact."
    )
    if shorter := _shorter_horizon(choice):
        repair = phrase(
            "{}If a shorter horizon is of clinical use, {horizon:use} or less, which nearly all "
            "could reach. Otherwise report it as a limitation.",
            KEEP,
            horizon=shorter,
        )
    else:
        repair = phrase(
            "{}A shorter {horizon} would lessen this, but none with enough events avoids it. "
            "Report it as a limitation.",
            KEEP,
        )
    yield Finding(
        code="no-chance", status=Status.CONCERN, message=message, repair=repair, columns=columns
    )


def _shorter_horizon(choice: Choice) -> float | None:
    """The longest of a few round horizons at which this check passes."""
    whole = choice.follow_up
    for share in _SHORTER:
        horizon = float(f"{share * whole.horizon:.2g}")
        follow_up = replace(whole, horizon=horizon)
        if follow_up.patients_among(follow_up.status == EVENT) < _FEWEST_EVENTS:
            return None
        model = replace(choice.model, horizons=(horizon,))
        if not model.choice(follow_up).without_chance:
            return int(horizon) if horizon.is_integer() else horizon
    return None
