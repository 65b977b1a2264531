"""Dry runs: find a command's errors and concerns without fitting or scoring anything."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, final

import numpy as np

from posterisk.cohort.checks.censoring import check_censoring, with_censoring
from posterisk.cohort.checks.confirmations import with_confirmations
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.loading.reader import open_source
from posterisk.cohort.loading.selection import select
from posterisk.cohort.schema import Schema
from posterisk.core.finding_catalogue import Severity
from posterisk.core.findings import Finding, Status
from posterisk.core.options.table import keys_for
from posterisk.core.options.validation import validated
from posterisk.core.phrases import Option, pieces_of
from posterisk.evidence.cohort.description import CohortSummary, count_cohort
from posterisk.evidence.validation.new_patients import shifted_columns
from posterisk.evidence.validation.seen_before import seen_before
from posterisk.evidence.verdicts.steps import Step, steps_for
from posterisk.scoring.matching.reading import batch_for
from posterisk.scoring.model import RiskModel
from posterisk.study.assessing.without_refitting import with_model_predictors
from posterisk.study.planning.equations import without_equations
from posterisk.study.planning.plan import Plan, assessment_plan
from posterisk.study.planning.preparation import prepare
from posterisk.study.planning.validation_cohort import cohort_to_validate


@final
@dataclass(frozen=True)
class DryRun:
    cohort: CohortSummary | None = None
    steps: tuple[Step, ...] = ()  # the concerns, the most severe first
    notes: tuple[Finding, ...] = ()

    @property
    def is_void(self) -> bool:
        """Whether a concern could make every figure misleading."""
        return any(step.severity is Severity.VOIDS for step in self.steps)

    @property
    def confirmable(self) -> list[str]:
        """The entries of `confirm` that the concerns offer."""
        repairs = (each.repair or "" for step in self.steps for each in step.findings)
        options = (
            piece for each in repairs for piece in pieces_of(each) if isinstance(piece, Option)
        )
        return [entry for each in options if each.key == "confirm" for entry in each.value]


def check_study(path: Path, options: Mapping[str, Any]) -> DryRun:
    # The models' settings are checked only by the real run, which avoids importing JAX here.
    prepared = prepare(validated(Plan, {**options, "cohort": str(path)}), settings=dict)
    return _dry_run(prepared.cohort, prepared.checks)


def check_question(path: Path, options: Mapping[str, Any]) -> DryRun:
    """Check the outcome, the follow-up and the sampling, before predictors are chosen."""
    plan = without_equations(validated(Plan, options))
    plan = plan.model_copy(update={"drop": tuple(filter(plan.predicts, plan.derive))})
    selection = select(open_source(path, plan))
    schema = Schema(predictors=(), outcome=selection.definition)
    cohort = selection.cohort(schema, np.empty((len(selection.target), 0)), (), {}, {})
    return _dry_run(cohort, cohort.findings)


def check_validation(model: RiskModel, path: Path, options: Mapping[str, Any]) -> DryRun:
    """Check a validation, except for what needs the model's risks, which is too slow."""
    plan = assessment_plan(options)
    model = model.with_blanks(plan.blanks)
    cohort = with_censoring(cohort_to_validate(model, path, plan))
    own = with_model_predictors(cohort, model)
    shifts = shifted_columns(model.with_unrecorded(cohort.mapping.unrecorded), own.values)
    doubts = seen_before(model, own), *shifts, *check_censoring(cohort)
    return _dry_run(cohort, (*cohort.findings, *doubts))


def check_scoring(model: RiskModel, path: Path, options: Mapping[str, Any]) -> DryRun:
    """Check the options and the first chunk of the file to score."""
    for horizon in options.get("horizon", ()):
        model.at(horizon)
    model.with_blanks(options.get("blanks"))
    reading = {key: options[key] for key in keys_for("score") & options.keys() - {"blanks"}}
    batch = batch_for(model, path, reading, proposes=False)
    model.with_unrecorded(batch.unrecorded)
    next(batch.parts)
    return DryRun()


def _dry_run(cohort: Cohort, findings: tuple[Finding, ...]) -> DryRun:
    findings = with_confirmations(findings, cohort)
    concerns = [each for each in findings if each.status == Status.CONCERN]
    return DryRun(
        count_cohort(cohort),
        steps_for(concerns, has_visits=cohort.ids is not None),
        tuple(each for each in findings if each.status != Status.CONCERN),
    )
