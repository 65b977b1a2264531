"""A prepared study, from its jobs to its results."""

from dataclasses import dataclass
from functools import partial
from typing import final

import pandas as pd
from threadpoolctl import threadpool_limits

from posterisk.cohort.checks.confirmations import by_column
from posterisk.cohort.dictionary.writing import dictionary_file
from posterisk.core.errors import PosteriskError
from posterisk.core.wording import when
from posterisk.evidence.predictions import predictions_table
from posterisk.models.keys import Key
from posterisk.scoring.model import RiskModel, from_bytes
from posterisk.study.assessing.assembly import assemble
from posterisk.study.assessing.external_cohorts import with_external_validation
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.assessing.model_words import with_signature, with_validation, with_words
from posterisk.study.jobs.all_rows import AllRowsJob, FinalJob, external_keys, presented_keys
from posterisk.study.jobs.base import AnyJob, StudyData
from posterisk.study.jobs.folds import BootstrapJob, SeedJob, fold_job
from posterisk.study.jobs.rivals import base_keys
from posterisk.study.jobs.size_path import size_path_jobs
from posterisk.study.jobs.visit_rivals import visit_keys
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.preparation import Prepared, training_of
from posterisk.study.results import Results
from posterisk.study.running.runner import Progress, Runner, device_of, effort_of, no_progress
from posterisk.study.running.store import Store

_LONG_EFFORT = 4  # the effort of a network, above which jobs are ranked alike


@final
@dataclass(frozen=True)
class Study:
    """What any command puts in an output folder."""

    results: Results
    predictions: pd.DataFrame | None = None
    model: RiskModel | None = None
    plan: Plan | None = None
    dictionary: bytes | None = None  # to be filled in


def fit_and_assess(
    prepared: Prepared, store: Store | None = None, progress: Progress = no_progress
) -> Study:
    return assessed(fitted(prepared, store, progress), progress)


def fitted(prepared: Prepared, store: Store | None, progress: Progress) -> FinishedJobs:
    plan, data = prepared.plan, study_data(prepared)
    runner = Runner(data, prepared.name_of_fits, store, progress, device_of(data))
    later = [job for key in plan.save_candidates[:1] for job in _refits(key, plan)]
    finished = FinishedJobs(prepared, runner.finish(_main_jobs(prepared), "Fitting", later))
    if not finished.keys:
        key, reason = next(iter(finished.failed.items()))
        raise PosteriskError(f"No model could be fitted. {key}: {reason}")
    for key in plan.save_candidates:
        if finished.saved is None and key in finished.keys and FinalJob(key) not in finished.by_job:
            finished.by_job.update(runner.finish([FinalJob(key)], f"Fitting {key} on all rows"))
    if finished.saved:
        refits = _refits(finished.saved[0], plan)
        finished.by_job.update(runner.finish(refits, "Refitting on bootstrap samples"))
    return finished


def assessed(finished: FinishedJobs, progress: Progress) -> Study:
    prepared, plan = finished.prepared, finished.prepared.plan
    heartbeat = partial(progress, "Assessing", 0, 1)
    heartbeat()
    model = from_bytes(finished.saved[1].model_file) if finished.saved else None
    model = model and with_signature(with_words(model, prepared.cohort, plan), prepared.cohort)
    with threadpool_limits(1):
        results = assemble(finished, model, heartbeat)
        results = with_external_validation(results, model, finished, heartbeat)
    how = results.part.how_tested + when(plan.design != "sites", " in the development cohort")
    return Study(
        results,
        predictions_table(
            prepared.cohort, finished.predictions | finished.rivals, prepared.folds.judged
        ),
        model and with_validation(model, results, plan.design, how),
        plan.model_copy(update={"confirm": by_column(plan.confirm, results.findings)}),
        dictionary_file(prepared.cohort),
    )


def study_data(prepared: Prepared) -> StudyData:
    """The data for the workers. Labels are left out, so that changing one needs no refit."""
    schema = prepared.schema_as_read
    everyone = training_of(prepared.cohort, schema, prepared.plan)
    return StudyData(everyone, schema, prepared.plan, prepared.folds)


def fold_jobs(prepared: Prepared) -> list[AnyJob]:
    plan, splits = prepared.plan, prepared.folds.splits
    keys = (*plan.keys, *base_keys(plan), *visit_keys(prepared.cohort, plan))
    return list(dict.fromkeys(fold_job(key, split) for key in keys for split in splits))


def _refits(saved: Key, plan: Plan) -> list[AnyJob]:
    return [BootstrapJob(saved, number) for number in range(plan.refits)]


def _main_jobs(prepared: Prepared) -> list[AnyJob]:
    plan, splits = prepared.plan, prepared.folds.splits
    saved = plan.save_candidates[:1]
    jobs = [*fold_jobs(prepared), *size_path_jobs(plan, prepared.folds)]
    jobs += [AllRowsJob(key.raw) for first in saved for key in presented_keys(plan, first)]
    if prepared.others:
        jobs += [AllRowsJob(key.raw) for key in external_keys(plan)]
    jobs += [
        SeedJob(key.fitted_as, split, seed)
        for key in plan.seeded_keys
        for seed in plan.stability_seeds
        for split in splits
        if split.repeat == 0
    ]
    # The final fit is the longest. While it compiles its program, other workers compile theirs.
    compiling = [key.reference.model for key in saved]
    jobs.sort(
        key=lambda job: (-min(effort_of(job), _LONG_EFFORT), job.key.reference.model in compiling)
    )
    return [*map(FinalJob, saved), *dict.fromkeys(jobs)]
