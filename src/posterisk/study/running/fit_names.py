"""Cache keys for fits. Two runs share a fit only if they give it the same name."""

from functools import cache
from pathlib import Path

from posterisk.core.options.rows import Stage
from posterisk.core.options.table import keys_at
from posterisk.models.devices import CPU, Device
from posterisk.models.training import Training
from posterisk.study.jobs.all_rows import FinalJob
from posterisk.study.jobs.base import AnyJob, StudyData
from posterisk.study.jobs.development import needs_inner_fits
from posterisk.study.jobs.folds import FoldJob, RivalJob, SeedJob
from posterisk.study.planning.plan import Plan
from posterisk.study.results import library_versions
from posterisk.study.running.digests import digest

SAMPLED = "bayes"  # the model whose fits depend on the device
# Hexadecimal digits. A kept fit is named by two hashes, and Windows limits a path's length.
_DIGITS = 16
_PACKAGE = Path(__file__).parents[2]


def name_of_fits(everyone: Training, plan: Plan) -> str:
    """Hash what every job of a study depends on: the data, the plan and the software."""
    shared = plan.model_dump(include=keys_at(Stage.FITS))
    return digest(everyone, shared, name_of_software())[:_DIGITS]


def name_of_settings(plan: Plan) -> str:
    """Hash what the models' settings depend on. The cohort need not have been read."""
    return digest(plan.model_dump(include={"models", "settings", "grid"}), name_of_software())


def name_of_software() -> str:
    return digest(library_versions(), _name_of_code(_PACKAGE))


@cache
def _name_of_code(package: Path) -> str:
    """Hash the source, since two installs from a clone can share a version number."""
    return digest([file.read_text("utf-8") for file in sorted(package.rglob("*.py"))])


def name_of_job(job: AnyJob, data: StudyData, device: Device = CPU) -> str:
    """Hash what this job depends on, beyond what `name_of_fits` covers."""
    plan, model = data.plan, job.key.reference.model
    parts: list[object] = [str(job), plan.settings.get(model), plan.grid.get(model)]
    if model == SAMPLED:
        parts.append(device)
    if job.needs:
        parts.append(name_of_job(job.needs, data, device))
    if model != job.key.model:
        parts.append(plan.short)
    if plan.projections_of(job.key) and needs_inner_fits(job.key, plan):
        parts.append("with its inner fits")
    if isinstance(job, FoldJob | SeedJob | RivalJob):
        parts.append(data.folds.held_out(job.split))
    if job.key.tag:
        parts.append(plan.added)
    if isinstance(job, FinalJob):
        parts.append(data.schema)
    return digest(parts)[:_DIGITS]
