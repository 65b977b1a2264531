"""Judging what was made elsewhere: anyone's predictions, or a saved model on a new cohort."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, final

import numpy as np
import pandas as pd

from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats
from posterisk.evidence.assess import assess
from posterisk.evidence.case_mix import CaseMix, case_mix, is_development_cohort
from posterisk.evidence.cohort_records import CohortSummary
from posterisk.evidence.description import describe_cohort
from posterisk.evidence.findings import BASELINES
from posterisk.evidence.patients import patient_evidence
from posterisk.evidence.patients_folds import judge_new
from posterisk.evidence.predictions import Predicted, Predictions
from posterisk.evidence.records import Evidence
from posterisk.scoring.model import RiskModel
from posterisk.scoring.shift import ShiftMonitor
from posterisk.stats import NotEstimable
from posterisk.study.engine import Study
from posterisk.study.plan import Plan
from posterisk.study.remarks import event_rate_threshold
from posterisk.study.results import Results, finished, provenance_of
from posterisk.study.splits import stream
from posterisk.study.updating import Update, updated

# With more columns than this, each is compared with the first alone.
_MOST_FOR_ALL_PAIRS = 8


@final
class ValidationResults(Results):
    case_mix: CaseMix
    update: Update | None  # a finding says why, when there is none


def evaluate(cohort: Cohort, plan: Plan, source_name: str | None) -> Study:
    """`cohort` holds the columns of risks as its predictors."""
    names = [predictor.name for predictor in cohort.schema.predictors]
    risks = dict(zip(names, cohort.values.T, strict=True))
    threshold = plan.threshold or float(cohort.target.event.mean())
    others = [name for name in names if name not in BASELINES]
    references = others if len(names) <= _MOST_FOR_ALL_PAIRS else others[:1]
    references += [name for name in BASELINES if name in names]
    evidence = assess(
        _predictions(cohort, risks, threshold),
        seed=plan.seed,
        references=references,
        resamples=plan.resamples,
    )
    origin = Finding(
        code="out-of-sample",
        status=Status.NOT_ASSESSED,
        message="These predictions were made elsewhere. If their model learned from these "
        "patients, every figure here flatters it.",
    )
    default = [] if plan.threshold else [event_rate_threshold(threshold)]
    results = Results(
        command="evaluate",
        simulated=plan.simulated,
        focus=names[0],
        cohort=CohortSummary(
            rows=evidence.assessed.rows,
            events=evidence.assessed.events,
            predictors=0,
            patients=evidence.assessed.patients,
        ),
        findings=(*cohort.findings, *default, origin, *evidence.findings),
        **_common(cohort, plan, source_name, evidence),
    )
    return Study(finished(results, hide_counts=plan.hide_small_counts), _table(cohort, risks))


def validate(model: RiskModel, cohort: Cohort, plan: Plan, source_name: str | None) -> Study:
    """The study's model is the updated one, if there is one. The given model is left as it is."""
    model = replace(model, threshold=plan.threshold or model.threshold)
    held_out = judge_new(model, cohort.values, cohort.flags)
    risks = {model.key: held_out.summary.risk}
    try:
        new = updated(model, cohort, stream(plan.seed, "update"))
    except NotEstimable as error:
        update, new_model, about_update = None, None, f"No updated model is offered. {error}"
    else:
        update, new_model, risks[new.record.key] = new
        about_update = (
            f"{new.record.key} has an intercept and slope fitted to this cohort. Its figures are "
            "cross-validated within the cohort, so they are not an external validation of it."
        )
    evidence = assess(
        _predictions(cohort, risks, model.threshold),
        seed=plan.seed,
        references=[model.key] if update else [],
        focus=model.key,
        resamples=plan.resamples,
    )
    groups = dict(cohort.subgroups)
    if cohort.schema.site is not None and cohort.site is not None:
        groups[cohort.schema.site] = cohort.site
    everyone = [[(np.arange(len(cohort.target)), held_out)]]
    patients = patient_evidence(
        model.key, everyone, cohort.target.event, cohort.patient, groups, threshold=model.threshold
    )
    findings = (
        *cohort.findings,
        *_about_the_cohort(model, cohort),
        *evidence.findings,
        *patients.findings,
        Finding(code="updated-model", status=Status.NOT_ASSESSED, message=about_update),
    )
    results = ValidationResults(
        command="validate",
        simulated=plan.simulated or model.simulated,
        saved_model=model.key,
        focus=model.key,
        cohort=describe_cohort(cohort, seed=plan.seed),
        patients={model.key: patients},
        case_mix=case_mix(model.familiarity, cohort, hide_counts=plan.hide_small_counts),
        update=update,
        findings=findings,
        **_common(cohort, plan, source_name, evidence),
    )
    results = finished(results, hide_counts=plan.hide_small_counts)
    return Study(results, _table(cohort, risks), new_model)


def _about_the_cohort(model: RiskModel, cohort: Cohort) -> Iterator[Finding]:
    if is_development_cohort(model.familiarity, cohort):
        yield Finding(
            code="development-cohort",
            status=Status.CONCERN,
            message="This cohort matches the one that the model was developed on, in its size and "
            "in every predictor. The figures are then apparent performance, and flatter it.",
            repair="Validate on patients whom the model has not seen.",
        )
    monitor = ShiftMonitor(model.familiarity)
    monitor.add(cohort.values)
    for finding in monitor.findings():
        repair = "Check its units and coding. If they are right, report the difference."
        yield finding.model_copy(update={"repair": repair})


def _predictions(cohort: Cohort, risks: Mapping[str, Floats], threshold: float) -> Predictions:
    models = {key: Predicted(risk[None], threshold) for key, risk in risks.items()}
    return Predictions(
        cohort.target.event, cohort.patient, models, None, cohort.site, cohort.subgroups
    )


def _common(
    cohort: Cohort, plan: Plan, source_name: str | None, evidence: Evidence
) -> dict[str, Any]:
    return {
        "assessed": evidence.assessed,
        "models": evidence.models,
        "comparisons": evidence.comparisons,
        "title": plan.title,
        "outcome": cohort.schema.outcome,
        "excluded": cohort.excluded,
        "provenance": provenance_of(cohort, source_name, plan.seed),
    }


def _table(cohort: Cohort, risks: Mapping[str, Floats]) -> pd.DataFrame:
    """The rows of predictions.csv. A user's column gives way to ours of the same name."""
    table = pd.DataFrame({"row": cohort.row, "outcome": cohort.target.event})
    for key, risk in risks.items():
        table[f"risk:{key}" if key in table else key] = risk
    if cohort.ids is not None:
        name = cohort.schema.id
        table.insert(1, f"id:{name}" if name in table else name, cohort.ids)
    return table
