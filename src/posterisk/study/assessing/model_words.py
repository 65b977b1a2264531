"""Add a study's labels, validation record and conclusion to a fitted model."""

from dataclasses import replace

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.dictionary.matching import with_outcome_words
from posterisk.core.counts import is_small
from posterisk.core.findings import Status
from posterisk.core.numbers import level
from posterisk.evidence.assess import Evidence
from posterisk.evidence.validation.external import in_words
from posterisk.scoring.about import About, Design, Validation
from posterisk.scoring.checks.signature import signatures_of
from posterisk.scoring.equation.building import UNNAMED
from posterisk.scoring.model import RiskModel
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

_UPDATED = " (updated)"


def with_words(model: RiskModel, cohort: Cohort, plan: Plan) -> RiskModel:
    """Add the cohort's labels and the plan's title, population and action to the model.

    How the model reads a file is unchanged, and so is anything that the plan does not give.
    """
    here, outcome = cohort.schema, model.schema.outcome
    if is_same_outcome(model, cohort) and here.outcome.column:
        outcome = with_outcome_words(outcome, here.outcome.column, None)
    outcome = outcome.model_copy(update={"event_label": plan.outcome_label or outcome.event_label})
    names = {predictor.name for predictor in model.schema.predictors}
    kept = here.keeping(at for at, each in enumerate(here.predictors) if each.name in names)
    words: dict[str, object] = {
        "predictors": kept.predictors,
        "columns": kept.columns,
        "outcome": outcome,
    }
    words["design"] = model.schema.design | cohort.options.sampling_design
    about = {
        k: getattr(plan, k) or getattr(model.about, k) for k in ("title", "population", "action")
    }
    about["threshold_stands_in"] = False if plan.threshold else model.about.threshold_stands_in
    about["published"] = model.about.published
    return replace(model, schema=model.schema.model_copy(update=words), about=About(**about))


def marked_as_updated(title: str) -> str:
    """An update must never pass for the equation whose name it has."""
    return title.removesuffix(_UPDATED) + _UPDATED


def with_cohorts_outcome(model: RiskModel, cohort: Cohort) -> RiskModel:
    """An equation learns here how its outcome is recorded, so that an update of it knows."""
    own, here = model.schema.outcome, cohort.schema
    if own.column or not model.about.published:
        return model
    label = None if own.event_label == UNNAMED else own.event_label
    frame = here.outcome.follow_up
    frame = frame and frame.model_copy(update={"horizons": own.horizons})
    changes = {"follow_up": frame, "event_label": label, "column": here.outcome.rules}
    roles = {"outcome": here.outcome.model_copy(update=changes), "id": here.id, "site": here.site}
    model = replace(model, schema=model.schema.model_copy(update=roles))
    return model.with_primary_horizon(here.outcome.horizons[0]) if frame else model


def is_same_outcome(model: RiskModel, cohort: Cohort) -> bool:
    saved, here = model.schema.outcome, cohort.schema.outcome
    return (saved.name, saved.event) == (here.name, here.event)


def with_saved_outcome_words(cohort: Cohort, model: RiskModel) -> Cohort:
    """Copy the model's outcome labels to a validation cohort, which was read without them."""
    saved = model.schema.outcome
    if not (is_same_outcome(model, cohort) and saved.column):
        return cohort
    outcome = with_outcome_words(cohort.schema.outcome, saved.column, saved.event_label)
    return replace(cohort, schema=cohort.schema.model_copy(update={"outcome": outcome}))


def with_signature(model: RiskModel, cohort: Cohort) -> RiskModel:
    names = [predictor.name for predictor in cohort.schema.predictors]
    kept = [names.index(predictor.name) for predictor in model.schema.predictors]
    return replace(model, learned_from=signatures_of(cohort.values[:, kept]))


def with_validation(model: RiskModel, results: Results, design: Design, how: str) -> RiskModel:
    """Record the model's own performance in it. An updated model's differs from the original's."""

    def recorded(evidence: Evidence, design: Design, how: str) -> Validation:
        performance, assessed = evidence.models[model.key], evidence.assessed
        events = assessed.patients_with_event
        is_hidden = results.small_counts_hidden and is_small(events, assessed.patients - events)
        return Validation(
            design=design,
            how=how,
            patients=assessed.patients,
            events=None if is_hidden else events,
            auc=performance.headline("auc"),
            calibration_slope=performance.headline("calibration_slope"),
            oe_ratio=performance.headline("oe_ratio"),
            horizon=next(iter(results.outcome.horizons), None),
            concerns=sum(
                each.status is Status.CONCERN and each.subject in (None, model.key)
                for each in evidence.findings
            ),
        )

    tested: dict[str, object] = {
        "conclusion": results.conclusion_for(model.key),
        "sampling": _correction(results),
        "may_be_sampled": any(
            each.code == "sampled-cohort" and each.status is Status.CONCERN
            for each in results.findings
        ),
        "validation": recorded(results, design, how),
        "external": tuple(
            recorded(there, "external", f"in {in_words(name, there.excluded)}")
            for name, there in results.external.items()
        ),
    }
    if model.about.published and model.about.title:
        tested["title"] = marked_as_updated(model.about.title)
    if results.development:
        tested["threshold_stands_in"] = results.development.plan.threshold_stands_in
    return replace(model, about=model.about.model_copy(update=tested))


def _correction(results: Results) -> str | None:
    """Say which population the risks are for, if the cohort was a sample."""
    design = results.cohort.sampling
    if design and design.prevalence:
        rate = level(design.implied_prevalence or design.prevalence)
        return f"Risks are for a population in which {rate} have the outcome."
    if design and design.weight:
        return "Risks are for the population that its study's sampling weights describe."
    return None
