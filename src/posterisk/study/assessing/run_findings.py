"""Findings about how a study was run, as opposed to its data or its models' performance."""

from collections.abc import Iterator

from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Phrase, phrase
from posterisk.evidence.verdicts.design import sites_not_held_out
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.jobs.all_rows import FinalJob
from posterisk.study.jobs.folds import BootstrapJob, SeedJob
from posterisk.study.jobs.results import Failure
from posterisk.study.planning.plan import why_not_saved

# Riley and Collins's advice for an instability analysis.
_ADVISED_REFITS = 200


def study_findings(finished: FinishedJobs) -> Iterator[Finding]:
    yield from _failures(finished)
    yield from _from_fits(finished)
    yield from _saving(finished)
    plan = finished.prepared.plan
    if plan.design != "sites":
        yield from sites_not_held_out(finished.prepared.cohort)
    if plan.threshold_stands_in:
        yield event_rate_threshold(
            finished.predictions[str(finished.keys[0])][0].forecast.threshold
        )
    if 0 < plan.refits < _ADVISED_REFITS:
        yield Finding(
            code="few-refits",
            status=Status.CONCERN,
            message=f"Optimism and instability rest on only {plan.refits} refits.",
            repair=phrase("{refits:Use} or more for publication.", refits=_ADVISED_REFITS),
        )


def event_rate_threshold(rate: float) -> Finding:
    return Finding(
        code="threshold",
        status=Status.CONCERN,
        message=f"No threshold was given, so the event rate ({rate:.1%}) stands in for one. The "
        "threshold is a clinical choice: it weighs a missed case against a needless treatment.",
        repair=phrase("Give the risk at which you would act, with {threshold}."),
    )


def _failures(finished: FinishedJobs) -> Iterator[Finding]:
    for key, reason in finished.failed.items():
        if not key.recalibration:
            message = phrase("{} failed, and has no results. {}", str(key), reason)
            yield Finding(
                code="model-failed", status=Status.CONCERN, message=message, subject=str(key)
            )
    kinds = {FinalJob: "fits on all rows", SeedJob: "seed runs", BootstrapJob: "bootstrap refits"}
    for kind, name in kinds.items():
        done = {job: done for job, done in finished.by_job.items() if isinstance(job, kind)}
        reasons = sorted(f"{j.key}: {d.reason}" for j, d in done.items() if isinstance(d, Failure))
        if reasons:
            text = f"{len(reasons)} of {len(done)} {name} failed, and are left out. {reasons[0]}"
            yield Finding(code="refit-failed", status=Status.CONCERN, message=text)


def _from_fits(finished: FinishedJobs) -> Iterator[Finding]:
    """Report each kind of finding once for a model, with the number of its fits that raised it."""
    saved, final = finished.saved or (None, None)
    for key in dict.fromkeys(key.raw.fitted_as for key in finished.keys):
        fits = [fold.findings for fold in finished.folds(key).values()]
        if saved and final and saved.raw.fitted_as == key:
            fits.insert(0, final.findings)
        by_code: dict[str, list[Finding]] = {}
        for finding in (finding for fit in fits for finding in fit):
            by_code.setdefault(finding.code, []).append(finding)
        for raised in by_code.values():
            message = Phrase(f"{key}, in {len(raised)} of {len(fits)} fits: ", raised[0].message)
            yield raised[0].model_copy(update={"message": message, "subject": str(key)})


def _saving(finished: FinishedJobs) -> Iterator[Finding]:
    if finished.saved:
        return
    plan = finished.prepared.plan
    reason = "every model that could be saved failed"
    if not plan.save_candidates:
        reason = f"for {plan.keys[0]}, {why_not_saved(plan.keys[0])}"
    refits = " Without one there are no bootstrap refits." if plan.refits else ""
    message = f"No model was saved: {reason}.{refits}"
    yield Finding(code="no-saved-model", status=Status.NOT_ASSESSED, message=message)
