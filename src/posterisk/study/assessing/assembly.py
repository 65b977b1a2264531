"""Assemble a study's results from its finished jobs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from posterisk.core.findings import Finding
from posterisk.evidence.assess import Evidence, assess
from posterisk.evidence.cohort.description import describe_cohort
from posterisk.evidence.explanations import Explanations, relabelled
from posterisk.evidence.marker_association import marker_association
from posterisk.evidence.missing_data import missing_data, reliance_on_blanks, rests_on_blanks
from posterisk.evidence.shortening import Shortening, shortening
from posterisk.evidence.stability import Instability, instability, seed_stability
from posterisk.evidence.verdicts.judge import judged, with_answers
from posterisk.evidence.verdicts.plausibility import plausibility
from posterisk.evidence.verdicts.proportional_hazards import proportional_hazards
from posterisk.evidence.verdicts.rivals import baselines_for
from posterisk.evidence.verdicts.usefulness import value_of_information
from posterisk.evidence.visit_gains import VisitGains, visit_gains, visit_judgements
from posterisk.models.keys import Key
from posterisk.models.missing.imputation import learned_states
from posterisk.scoring.model import RiskModel
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.assessing.not_done import not_done
from posterisk.study.assessing.run_findings import study_findings
from posterisk.study.assessing.treatment import trial_in_study
from posterisk.study.jobs.results import FinalFit
from posterisk.study.jobs.size_path import SHORT
from posterisk.study.parts import Development, Fits, SplitSize
from posterisk.study.planning.equations import with_files
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.preparation import Prepared
from posterisk.study.planning.splits import Split, bootstrap_rows
from posterisk.study.results import Results


def assemble(
    finished: FinishedJobs, model: RiskModel | None, heartbeat: Callable[[], None] = lambda: None
) -> Results:
    prepared = finished.prepared
    cohort, plan = prepared.cohort, prepared.plan
    saved = finished.saved[0] if finished.saved else None
    named = [Key.parse(plan.focus)] if plan.focus else []
    leading = (*named, saved, *plan.save_candidates, *finished.keys)
    focus = str(next(key for key in leading if key in finished.keys))
    baselines = baselines_for(finished.tested.observed)
    evidence = assess(
        finished.tested,
        finished.predictions | finished.rivals,
        focus=focus,
        references=baselines,
        seed=plan.seed,
        resamples=plan.resamples,
        questions=[each for each in finished.questions(focus) if each.rival in finished.rivals],
        heartbeat=heartbeat,
    )
    failed = {str(key): why for key, why in finished.failed.items()}
    association = marker_association(cohort, plan.added, plan.seed)
    evidence = evidence.model_copy(update={"failed": failed, "association": association})
    source = None if plan.cohort is None else Path(plan.cohort).name
    summary = describe_cohort(cohort, seed=plan.seed, needed=evidence.assessed.needed)
    about_results = (
        *_plausibility_findings(finished, evidence),
        *proportional_hazards(summary.hazard_ratios),
    )
    predictions = finished.predictions[focus]
    reliance = reliance_on_blanks(predictions, finished.tested, plan.resamples, plan.seed)
    states = [
        cohort.schema.predictors[at].name for at in learned_states(cohort.values, plan.how_blanks)
    ]
    about_results += (*rests_on_blanks(focus, reliance), *_information_findings(finished))
    about_results += tuple(finished.presentations.findings.values())
    trial = trial_in_study(finished, model, focus)
    evidence = with_answers(evidence, trial.judgements)
    evidence = judged(evidence, finished.tested.observed, baselines, "study", cohort)
    evidence = trial.with_safe_advice(evidence)
    rivals = finished.visit_rivals()
    gains = visit_gains(finished.tested, finished.predictions, rivals, plan.resamples, plan.seed)
    return Results.of(
        with_answers(evidence, visit_judgements(gains, evidence) if gains else ()),
        cohort,
        plan,
        source,
        command="study",
        saved_model=str(saved) if saved else None,
        cohort=summary,
        findings=(
            *not_done(finished, focus),
            *prepared.checks,
            *study_findings(finished),
            *(note for each in finished.scores for note in each.reading.notes(each.name)),
            *about_results,
            *trial.findings,
        ),
        treatment=trial.effects,
        missing_data=missing_data(cohort, states, reliance),
        development=_development(finished, model, gains),
    )


def _development(
    finished: FinishedJobs, model: RiskModel | None, gains: VisitGains | None
) -> Development:
    prepared, presentations, plan = (
        finished.prepared,
        finished.presentations,
        finished.prepared.plan,
    )
    final = finished.saved[1] if finished.saved else None
    return Development(
        plan=_shareable(plan),
        perfect_information=final.perfect_information if final else None,
        explanations=_explanations(final, model),
        splits=tuple(_size(split, prepared) for split in prepared.folds.splits),
        fits={str(key): _fits(key, finished) for key in finished.keys if not key.recalibration},
        seeds={
            str(key): seed_stability(runs)
            for key in plan.seeded_keys
            if len(runs := finished.seed_runs(key)) > 1
        },
        instability=_instability(finished),
        shortening=_shortening(finished),
        visit_gains=gains,
        equations={k: x for k, x in presentations.equations.items() if k in finished.predictions},
        cards={k: x for k, x in presentations.cards.items() if k in finished.predictions},
    )


def _shareable(plan: Plan) -> Plan:
    """Remove folder names from the plan, and anything that identifies a patient."""
    shown = {
        "cohort": plan.cohort and Path(plan.cohort).name,
        "dictionary": plan.dictionary and Path(plan.dictionary).name,
        "compare": with_files(plan, lambda path: path.name),
        "mappings": {},  # each cohort's results have its own, without rare labels
        "external": tuple(Path(each).name for each in plan.external),
        "test_rows": (),
        "where": {
            name: ("the chosen values",) if name == plan.id else wanted
            for name, wanted in plan.where.items()
        },
    }
    return plan.model_copy(update=shown)


def _explanations(final: FinalFit | None, model: RiskModel | None) -> Explanations | None:
    found = final.explanations if final else None
    return relabelled(found, model) if found and model else None


def _plausibility_findings(finished: FinishedJobs, evidence: Evidence) -> list[Finding]:
    """Check that the AUC is plausible, using the saved model's ranking of the predictors."""
    explained = finished.saved[1].explanations if finished.saved else None
    ranking = [each.predictor for each in explained.importance] if explained else []
    auc = evidence.models[evidence.focus].headline("auc").estimate
    cohort = finished.prepared.cohort
    return [] if auc is None else [plausibility(cohort, evidence.focus, auc, ranking)]


def _information_findings(finished: FinishedJobs) -> list[Finding]:
    saved, final = finished.saved or (None, None)
    if final is None or final.perfect_information is None:
        return []
    threshold = final.choices.thresholds[str(saved)]
    return [value_of_information(str(saved), final.perfect_information, threshold)]


def _instability(finished: FinishedJobs) -> Instability | None:
    saved, final = finished.saved or (None, None)
    if not (saved and final and final.apparent):
        return None
    refits = finished.refits(saved)
    if len(refits) < 2:
        return None
    patient, seed = finished.prepared.cohort.patient, finished.prepared.plan.seed
    samples = partial(
        bootstrap_rows, patient, seed, sampling=finished.prepared.cohort.target.sampling
    )
    return instability(str(saved), final.apparent, refits, samples)


def _shortening(finished: FinishedJobs) -> Shortening | None:
    size = finished.prepared.plan.short
    if size is None or SHORT not in finished.keys:
        return None
    full, points = (
        [repeat.forecast for repeat in finished.predictions.get(key, ())]
        for key in (str(SHORT.reference), "points")
    )
    chosen = [path.order[:size] for path in finished.size_paths.values()]
    return shortening(finished.tested, full, finished.by_size(), size, chosen, points)


def _size(split: Split, prepared: Prepared) -> SplitSize:
    cohort, by_site = prepared.cohort, prepared.plan.design == "sites"
    training, test = prepared.folds.training(split), prepared.folds.held_out(split)
    return SplitSize(
        repeat=split.repeat + 1,
        fold=split.fold + 1,
        site=cohort.site[test[0]] if by_site and cohort.site is not None else None,
        training_rows=len(training),
        training_events=int(cohort.target.event[training].sum()),
        test_rows=len(test),
        test_events=int(cohort.target.event[test].sum()),
    )


def _fits(key: Key, finished: FinishedJobs) -> Fits:
    folds = list(finished.folds(key).values())
    final = finished.saved[1] if finished.saved and finished.saved[0].raw == key else None
    return Fits(
        folds=tuple(fold.choices for fold in folds),
        final=final.choices if final else None,
        diagnostics=(final or folds[0]).diagnostics,
        same_as=None if key.fitted_as == key else str(key.fitted_as),
        timing=folds[0].timing,
    )
