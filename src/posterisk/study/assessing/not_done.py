"""What a plan asked for by name, and the study could not do."""

from collections.abc import Iterator

from posterisk.core.findings import NOT_DONE, Finding, Status
from posterisk.core.phrases import Option, phrase
from posterisk.models.keys import Key
from posterisk.models.registry import default_models
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.jobs.all_rows import FinalJob
from posterisk.study.jobs.results import Failure
from posterisk.study.planning.plan import Plan, why_not_saved

_SHORT_MODELS = ("short", "points")


def not_done(finished: FinishedJobs, focus: str) -> Iterator[Finding]:
    """A default comparator is not asked for by name, so its failure is an ordinary finding."""
    for reasons in (_models(finished), _saving(finished), _questions(finished, focus)):
        for key, reason in reasons:
            yield not_done_finding(key, reason)


def not_done_finding(key: str, reason: str) -> Finding:
    option = Option(key)
    return Finding(
        code=NOT_DONE,
        status=Status.CONCERN,
        message=phrase("What {} asks for was not done. {}", option, reason),
        repair=phrase("The other results stand. Remove that cause, or change {}.", option),
    )


def _asked_for_by(key: Key, plan: Plan) -> str | None:
    """The option that names this result. A written plan lists the default models too."""
    if key in map(Key.parse, filter(None, [plan.focus])):
        return "focus"
    if key.model in _SHORT_MODELS:
        return "short"
    if set(plan.models) - set(_SHORT_MODELS) != set(default_models(plan.outcome_kind)):
        return "models"
    is_main = any(key.model == each.model for each in plan.save_candidates[:1])
    return "conditions" if is_main and key.condition != "none" else None


def _models(finished: FinishedJobs) -> Iterator[tuple[str, str]]:
    plan = finished.prepared.plan
    for key, reason in finished.failed.items():
        if key.tag or key in plan.save_candidates[:1]:
            continue
        option = _asked_for_by(key, plan)
        if option and (option == "focus" or not key.recalibration):
            yield option, phrase("{} failed: {}", str(key), reason)
    for name in _SHORT_MODELS:
        if name in finished.presentations.findings and Key(name) in finished.keys:
            yield "short", finished.presentations.findings[name].message
    for key in plan.seeded_keys if plan.stability_seeds else ():
        if len(finished.seed_runs(key)) < 2:
            yield "stability_seeds", f"Fewer than two of the runs of {key} could be fitted."


def _saving(finished: FinishedJobs) -> Iterator[tuple[str, str]]:
    """Report a failure of the model that was to be saved, and of each option that needs it."""
    plan = finished.prepared.plan
    saved = finished.saved[0] if finished.saved else None
    for key in plan.save_candidates[:1]:
        if key != saved:
            final = finished.by_job.get(FinalJob(key))
            reason = final.reason if isinstance(final, Failure) else finished.failed[key]
            instead = f"{saved} was saved in its place" if saved else "no model was saved"
            option = "save" if plan.save else "models"
            yield option, phrase("{} failed, so {}: {}", str(key), instead, reason)
    if saved is None:
        reason = "It needs a saved model, and there is none."
        if not plan.save_candidates:
            reason += f" For {plan.keys[0]}, {why_not_saved(plan.keys[0])}."
        externals = len(finished.prepared.others) - bool(plan.split_at)
        needs = {"split_at": plan.split_at, "external": externals, "refits": plan.refits}
        yield from ((option, reason) for option, asked in needs.items() if asked)
    elif plan.refits and len(finished.refits(saved)) < 2:
        yield "refits", "Fewer than two of the bootstrap samples could be fitted."


def _questions(finished: FinishedJobs, focus: str) -> Iterator[tuple[str, str]]:
    for question in finished.questions(focus):
        rival = Key.parse(question.rival)
        if question.model == focus and rival in finished.failed:
            option = "added" if question.topic == "added" else "compare"
            yield option, phrase("{} failed: {}", str(rival), finished.failed[rival])
