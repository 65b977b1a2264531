"""A prepared study, from its jobs to its results."""

from dataclasses import dataclass
from typing import final

import pandas as pd
from threadpoolctl import threadpool_limits

from posterisk.cohort.dictionary.writing import dictionary_file
from posterisk.core.errors import PosteriskError
from posterisk.evidence.predictions import predictions_table
from posterisk.scoring.model import RiskModel, from_bytes
from posterisk.study.assembly import assemble
from posterisk.study.elsewhere import with_others
from posterisk.study.finished_jobs import FinishedJobs
from posterisk.study.jobs import BootstrapJob, FinalJob, FoldJob, Job, RivalJob, SeedJob, StudyData
from posterisk.study.model_words import design_of, with_signature, with_validation, with_words
from posterisk.study.plan import Plan
from posterisk.study.preparation import Prepared, training_of
from posterisk.study.results import Results
from posterisk.study.rivals import rival_keys
from posterisk.study.runner import Progress, Runner, Store, quietly
from posterisk.study.shortening import host_of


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
    prepared: Prepared, store: Store | None = None, progress: Progress = quietly
) -> Study:
    plan = prepared.plan
    runner = Runner(study_data(prepared), store, progress)
    finished = FinishedJobs(prepared, runner.finish(_main_jobs(prepared), "Fitting"))
    if not finished.keys:
        key, reason = next(iter(finished.failed.items()))
        raise PosteriskError(f"No model could be fitted. {key}: {reason}")
    for key in plan.save_candidates:
        if finished.saved is None and key in finished.keys and FinalJob(key) not in finished.by_job:
            finished.by_job.update(runner.finish([FinalJob(key)], f"Fitting {key} on all rows"))
    if finished.saved:
        refits = [BootstrapJob(finished.saved[0], number) for number in range(plan.refits)]
        finished.by_job.update(runner.finish(refits, "Refitting on bootstrap samples"))

    progress("Assessing", 0, 1)
    model = from_bytes(finished.saved[1].model_file) if finished.saved else None
    model = model and with_signature(with_words(model, prepared.cohort, plan), prepared.cohort)
    with threadpool_limits(1):
        results = with_others(assemble(finished, model), model, prepared.others, plan)
    return Study(
        results,
        predictions_table(
            prepared.cohort, finished.predictions | finished.rivals, prepared.folds.judged
        ),
        model and with_validation(model, results, design_of(results, plan)),
        plan,
        dictionary_file(prepared.cohort),
    )


def study_data(prepared: Prepared) -> StudyData:
    """Without a user's words, so that a kept fit serves whatever they become."""
    schema = prepared.schema_as_read
    everyone = training_of(prepared.cohort, schema, prepared.plan)
    return StudyData(everyone, schema, prepared.plan, prepared.folds, prepared.cohort.scores)


def fold_jobs(prepared: Prepared) -> list[Job]:
    """Keys that share a fit share its jobs."""
    plan, splits = prepared.plan, prepared.folds.splits
    hosts = dict.fromkeys(host_of(key.raw.fitted_as) for key in (*plan.keys, *rival_keys(plan)))
    return [(RivalJob if key.tag else FoldJob)(key, split) for key in hosts for split in splits]


def _main_jobs(prepared: Prepared) -> list[Job]:
    """The final fit leads, as it is the longest."""
    plan, splits = prepared.plan, prepared.folds.splits
    jobs: list[Job] = [*(FinalJob(key) for key in plan.save_candidates[:1]), *fold_jobs(prepared)]
    jobs += [
        SeedJob(key.fitted_as, split, seed)
        for key in plan.seeded_keys
        for seed in plan.stability_seeds
        for split in splits
        if split.repeat == 0
    ]
    return list(dict.fromkeys(jobs))
