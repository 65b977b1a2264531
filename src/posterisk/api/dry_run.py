"""All that a command would refuse or doubt, found without doing its work."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, final

import numpy as np

from posterisk.cohort.checks.follow_up import check_censoring
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.loading.other_cohorts import load_validation_cohort
from posterisk.cohort.loading.patients import read_patients
from posterisk.cohort.loading.reader import open_source
from posterisk.cohort.loading.selection import select
from posterisk.cohort.schema import Schema
from posterisk.core.finding_catalogue import Severity
from posterisk.core.findings import Finding, Status
from posterisk.core.options.validation import validated
from posterisk.evidence.cohort.description import CohortSummary, count_cohort
from posterisk.evidence.validation.new_patients import shifted_columns
from posterisk.evidence.validation.seen_before import seen_before
from posterisk.evidence.verdicts.steps import Step, steps_for
from posterisk.scoring.model import RiskModel
from posterisk.study.planning.plan import Plan, assessment_plan
from posterisk.study.planning.preparation import prepare
from posterisk.tables.options import ReadOptions


@final
@dataclass(frozen=True)
class Rehearsal:
    cohort: CohortSummary | None = None
    steps: tuple[Step, ...] = ()  # the concerns, the most severe first
    notes: tuple[Finding, ...] = ()

    @property
    def is_void(self) -> bool:
        """Whether a concern could make every figure misleading."""
        return any(step.severity is Severity.VOIDS for step in self.steps)


def rehearse_study(path: Path, options: Mapping[str, Any]) -> Rehearsal:
    # The models' own settings are left for the run to judge, which spares importing them.
    prepared = prepare(validated(Plan, {**options, "cohort": str(path)}), settings=dict)
    return _of(prepared.cohort, prepared.checks)


def rehearse_question(path: Path, options: Mapping[str, Any]) -> Rehearsal:
    """Of the outcome, the follow-up and the sampling, before there are predictors."""
    selection = select(open_source(path, validated(Plan, options)))
    schema = Schema(predictors=(), outcome=selection.definition)
    cohort = selection.cohort(schema, np.empty((len(selection.target), 0)), (), {}, {})
    return _of(cohort, cohort.findings)


def rehearse_validation(model: RiskModel, path: Path, options: Mapping[str, Any]) -> Rehearsal:
    """Without the doubts that need the model's risks, which take too long to follow each change."""
    plan = assessment_plan(options)
    cohort = load_validation_cohort(path, model.schema, plan)
    shifts = shifted_columns(model.with_blanks(plan.blanks), cohort.values)
    doubts = seen_before(model, cohort), *shifts, *check_censoring(cohort)
    return _of(cohort, (*cohort.findings, *doubts))


def rehearse_scoring(model: RiskModel, path: Path, options: Mapping[str, Any]) -> Rehearsal:
    """Only the first rows are read, as scoring goes a part at a time."""
    for horizon in options.get("horizon", ()):
        model.at(horizon)
    model.with_blanks(options.get("blanks"))
    reading = {key: options[key] for key in ReadOptions.model_fields.keys() & options}
    next(read_patients(path, model.schema, validated(ReadOptions, reading)))
    return Rehearsal()


def _of(cohort: Cohort, findings: tuple[Finding, ...]) -> Rehearsal:
    concerns = [each for each in findings if each.status == Status.CONCERN]
    return Rehearsal(
        count_cohort(cohort),
        steps_for(concerns, has_visits=cohort.ids is not None),
        tuple(each for each in findings if each.status != Status.CONCERN),
    )
