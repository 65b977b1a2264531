"""What a fit depends on, as a name. Two runs share a fit only if they give it the same name."""

import json
from dataclasses import fields, is_dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from pydantic import BaseModel

from posterisk.cohort.options import CohortOptions
from posterisk.cohort.words import WordOptions
from posterisk.models.keys import BASE
from posterisk.models.training import Training
from posterisk.study.jobs import FinalJob, FoldJob, Job, RivalJob, SeedJob, StudyData
from posterisk.study.plan import Plan
from posterisk.study.results import library_versions
from posterisk.study.shortening import guests_of, host_of

# Any key that is not listed here counts for every fit, so a new one can never leave a stale fit.
_SHOWN_BY_THE_ROWS = {*CohortOptions.model_fields, "cohort"}
_SAID_OF_EACH_JOB = {
    "models", "conditions", "save", "settings", "grid", "short", "stability_seeds", "stability_of",
    "refits", "design", "folds", "repeats", "test_share", "test_rows",
}  # fmt: skip
_USED_AFTER_FITTING = {
    *WordOptions.model_fields, "threshold", "focus", "external", "resamples", "hide_small_counts",
    "authors",
}  # fmt: skip


def name_of_fits(everyone: Training, plan: Plan) -> str:
    """Of what every job of a study depends on."""
    shared = plan.model_dump(exclude=_SHOWN_BY_THE_ROWS | _SAID_OF_EACH_JOB | _USED_AFTER_FITTING)
    return _digest(everyone, shared, library_versions())


def name_of_job(job: Job, data: StudyData) -> str:
    """Of what else this job depends on."""
    plan, host = data.plan, host_of(job.key)
    guests = guests_of(host.raw, plan)
    parts = [str(job), plan.settings.get(host.model), plan.grid.get(host.model)]
    own: list[object] = [sorted(map(str, guests)), plan.short if guests else None]
    if isinstance(job, FoldJob | SeedJob | RivalJob):
        own.append(data.folds.held_out(job.split))
    if isinstance(job, RivalJob):
        own.append(plan.added if job.key.tag == BASE else data.scores[str(job.key.tag)].values)
    if isinstance(job, FinalJob):
        own.append(data.schema)
    return _digest(parts, own)[:24]


def _digest(*parts: object) -> str:
    # Unsorted, since the order of a grid breaks its ties.
    return sha256(json.dumps(parts, default=_content).encode()).hexdigest()


def _content(part: Any) -> object:
    if isinstance(part, np.ndarray):
        return part.shape, part.dtype.str, sha256(np.ascontiguousarray(part).data).hexdigest()
    if isinstance(part, BaseModel):
        return part.model_dump(mode="json")
    if is_dataclass(part):
        return {each.name: getattr(part, each.name) for each in fields(part)}
    return np.asarray(part).item()
