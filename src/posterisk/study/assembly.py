"""A study's predictions become its results."""

from pathlib import Path

from posterisk.evidence.assess import assess
from posterisk.evidence.description import describe_cohort
from posterisk.evidence.patients import patient_evidence
from posterisk.evidence.seeds import seed_stability
from posterisk.models.keys import Key
from posterisk.study.harvest import Harvest
from posterisk.study.instability import instability
from posterisk.study.preparation import Prepared
from posterisk.study.remarks import study_findings
from posterisk.study.results import Fits, Results, SplitSize, finished, provenance_of
from posterisk.study.splits import Split


def assemble(harvest: Harvest) -> Results:
    prepared, predictions = harvest.prepared, harvest.predictions
    cohort, plan = prepared.cohort, prepared.plan
    saved, final = harvest.saved or (None, None)
    focus = str(saved or harvest.keys[0])
    if plan.focus is not None and Key.parse(plan.focus) in harvest.keys:
        focus = str(Key.parse(plan.focus))
    evidence = assess(
        predictions,
        seed=plan.seed,
        focus=focus,
        sites_held_out=plan.design == "sites",
        resamples=plan.resamples,
    )
    groups = dict(cohort.subgroups)
    if plan.site is not None and cohort.site is not None:
        groups[plan.site] = cohort.site
    patients = {
        str(key): patient_evidence(
            str(key),
            harvest.held_out(key),
            cohort.target.event,
            cohort.patient,
            groups,
            threshold=predictions.models[str(key)].threshold,
        )
        for key in harvest.keys
    }
    refitted = None
    if saved and final and final.apparent and len(refits := harvest.refits(saved)) > 1:
        refitted = instability(
            str(saved),
            cohort,
            final.apparent,
            {number: (refit.risk, refit.threshold) for number, refit in refits.items()},
            plan.seed,
        )
    source = None if plan.cohort is None else Path(plan.cohort).name
    results = Results(
        command="study",
        title=plan.title,
        simulated=plan.simulated,
        saved_model=str(saved) if saved else None,
        focus=focus,
        outcome=cohort.schema.outcome,
        cohort=describe_cohort(cohort, seed=plan.seed),
        excluded=cohort.excluded,
        assessed=evidence.assessed,
        findings=(
            *prepared.checks,
            *study_findings(harvest),
            *evidence.findings,
            *patients[focus].findings,
        ),
        models=evidence.models,
        failed={str(key): reason for key, reason in harvest.failed.items()},
        comparisons=evidence.comparisons,
        rebalancing=evidence.rebalancing,
        patients=patients,
        explanations=final.explanations if final else None,
        splits=tuple(_size(split, prepared) for split in prepared.folds.splits),
        fits={str(key): _fits(key, harvest) for key in harvest.keys if not key.recalibration},
        seeds={
            str(key): seed_stability(predictions.outcome, runs)
            for key in plan.seeded_keys
            if len(runs := harvest.seed_runs(key)) > 1
        },
        instability=refitted,
        plan=plan.model_copy(update={"cohort": source, "test_rows": ()}),
        provenance=provenance_of(cohort, source, plan.seed),
    )
    return finished(results, hide_counts=plan.hide_small_counts)


def _size(split: Split, prepared: Prepared) -> SplitSize:
    cohort, by_site = prepared.cohort, prepared.plan.design == "sites"
    training, test = prepared.folds.training(split), prepared.folds.held_out(split)
    sizes = {
        "training_rows": len(training),
        "training_events": int(cohort.target.event[training].sum()),
        "test_rows": len(test),
        "test_events": int(cohort.target.event[test].sum()),
    }
    return SplitSize(
        repeat=split.repeat + 1,
        fold=split.fold + 1,
        site=cohort.site[test[0]] if by_site and cohort.site is not None else None,
        # One fold's size can be worked out from the others', so all go or none.
        **(dict.fromkeys(sizes) if prepared.plan.hide_small_counts else sizes),
    )


def _fits(key: Key, harvest: Harvest) -> Fits:
    folds = list(harvest.judged(key).values())
    final = harvest.saved[1] if harvest.saved and harvest.saved[0].raw == key else None
    return Fits(
        folds=tuple(fold.choices for fold in folds),
        final=final.choices if final else None,
        diagnostics=(final or folds[0]).diagnostics,
        same_as=None if key.fitted_as == key else str(key.fitted_as),
        timing=folds[0].timing,
    )
