"""Assess a saved model, or risks that were given, without fitting anything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from posterisk.cohort.cohort import Cohort, Patients
from posterisk.core.findings import Finding
from posterisk.evidence.assess import Evidence, assess
from posterisk.evidence.contrasts import Question
from posterisk.evidence.predictions import AssessedRows, HeldOut, Repeat
from posterisk.evidence.scores import reading_of
from posterisk.models.keys import GIVEN, Key
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import summarise
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed
from posterisk.study.jobs.held_out import risks_by
from posterisk.study.jobs.kept_fits import KeptFit
from posterisk.study.jobs.rivals import base_columns
from posterisk.study.planning.plan import Plan


def at_first_horizon(model: RiskModel, cohort: Cohort) -> RiskModel:
    return model.at(next(iter(cohort.target.horizons), None))


def predict_with_model(model: RiskModel, cohort: Cohort, observed: Observed) -> Repeat:
    scores = at_first_horizon(model, cohort).assess(Patients(cohort.values, flags=cohort.flags))
    held_out = HeldOut(
        scores.summary,
        scores.unfamiliar,
        scores.referred,
        model.referral,
        other_risks=risks_by(cohort.target.horizons[1:], model.filled, cohort.values),
        reads_not_measured=bool(model.states),
    )
    return Repeat.joined([held_out], None, observed, model.threshold)


def predict_with_fit(
    fit: KeptFit, key: Key, cohort: Cohort, observed: Observed, plan: Plan
) -> Repeat:
    """Apply a study's fit on all rows to a cohort that has all of the study's predictors."""
    values, name = cohort.values, str(key.untagged)
    is_unrecorded = np.array(
        [p.name in cohort.mapping.unrecorded for p in cohort.schema.predictors]
    )
    if key.tag:
        base = base_columns(cohort.schema.predictors, plan)
        values, is_unrecorded = values[:, base], is_unrecorded[base]
    unrecorded = np.flatnonzero(is_unrecorded).tolist()
    posterior = fit.model.filled(fit.maps[name], plan.how_blanks, unrecorded)
    risk = summarise(posterior, fit.model.inputs(values), threshold=0.5).risk.copy()
    threshold = fit.choices.at_threshold(plan.threshold).thresholds[name]
    others = risks_by(cohort.target.horizons[1:], posterior, fit.model.inputs(values))
    return Repeat(Forecast(observed, risk, threshold), other_risks=others)


def assess_as_given(
    cohort: Cohort,
    tested: AssessedRows,
    models: Mapping[str, list[Repeat]],
    references: Sequence[str],
    plan: Plan,
) -> tuple[Evidence, list[Finding]]:
    """Assess the models and the cohort's scores, without recalibrating the scores.

    The focus is the first model. With no model it is the first score, and then every score is
    assessed on discrimination alone.
    """
    observed, scores, questions = tested.observed, {}, []
    findings: list[Finding] = []
    focus = next(iter([*models, *(str(Key(GIVEN, tag=name)) for name in cohort.scores)]))
    threshold = models[focus][0].forecast.threshold if models else observed.rate
    by_order = []
    for name, score in cohort.scores.items():
        key, reading = str(Key(GIVEN, tag=name)), reading_of(observed, score)
        reading = reading if models else replace(reading, form="ranks")
        scores[key] = [Repeat(reading.forecast(observed, score.values, threshold))]
        findings += reading.notes(name)
        if reading.form == "ranks":
            by_order.append(key)
        if key != focus:
            questions.append(Question("score", (name,), focus, key, {key: reading.form}))
    evidence = assess(
        tested,
        {**models, **scores},
        focus=focus,
        references=references,
        seed=plan.seed,
        resamples=plan.resamples,
        questions=questions,
        scores=by_order,
    )
    return evidence, findings


def with_model_predictors(cohort: Cohort, model: RiskModel) -> Cohort:
    """Keep only the model's predictors. The cohort may have others that it did not select."""
    names = [predictor.name for predictor in cohort.schema.predictors]
    kept = [names.index(predictor.name) for predictor in model.schema.predictors]
    starts = tuple(f"{column.name}: " for column in model.schema.columns)
    flags = {
        row: tuple(f for f in said if f.startswith(starts)) for row, said in cohort.flags.items()
    }
    schema = cohort.schema.keeping(kept)
    return replace(cohort, schema=schema, values=cohort.values[:, kept], flags=flags)
