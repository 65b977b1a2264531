"""The commands that write a report. Each takes a plan's keys, and the fields of `Controls`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from hashlib import sha256
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
from threadpoolctl import threadpool_limits

from posterisk.api.results import Controls, StudyResult, csv_bytes, files_of
from posterisk.core.errors import PosteriskError
from posterisk.core.options.table import StudyKeywords
from posterisk.core.options.validation import validated
from posterisk.core.phrases import phrase
from posterisk.scoring.matching.misfit import proposing
from posterisk.scoring.model import RiskModel, load
from posterisk.scoring.model_file import to_bytes
from posterisk.study.assessing import evaluation, validation
from posterisk.study.engine import Study, assessed, fitted
from posterisk.study.folder import Folder
from posterisk.study.planning.other_cohorts import Frames
from posterisk.study.planning.plan import Plan, assessment_plan
from posterisk.study.planning.plan_file import plan_from, read_plan
from posterisk.study.planning.preparation import (
    Prepared,
    choices_of,
    fingerprint,
    prepare,
    settings_of,
)
from posterisk.study.planning.validation_cohort import cohort_to_evaluate, cohort_to_validate
from posterisk.study.results import Results
from posterisk.study.running.kept_settings import keep_settings, kept_settings
from posterisk.study.running.store import Store
from posterisk.study.running.workers import map_locally, warming_up
from posterisk.tables.sources import Source

# A cohort that we made ourselves is written beside its plan, so that the plan can be run again.
_OWN_COHORT = "cohort.csv"


def run_study(
    table_or_path: Source, outcome: str | None = None, **keywords: Unpack[StudyKeywords]
) -> StudyResult:
    """Fit and validate risk models, and save the main one.

    Parameters
    ----------
    table_or_path : data frame or path
        The cohort, as a data frame or a file, or else a plan ending in `.toml`.
    outcome : str, optional
        The column to predict. A plan names its own.
    **keywords
        Any key of a plan, such as `models=["bayes"]`; the manual's page of options lists them.
        Also `out`, a folder to fill and to resume from; `overwrite`;
        `progress(stage, done, total)`; and `cancel`, a `threading.Event`.

    Returns
    -------
    StudyResult
        The saved model, the out-of-sample predictions and every number of the report.

    Raises
    ------
    PosteriskError
        For a mistake in the data or the options, before any fitting.
    """
    named = {} if outcome is None else {"outcome": outcome}
    controls, options = Controls.split({**keywords, **named})
    frames = _external_frames(options)
    if not isinstance(table_or_path, pd.DataFrame):
        return _fit({"": plan_from(table_or_path, options)}, None, controls, frames=frames)
    return _fit({"": validated(Plan, options)}, table_or_path, controls, frames=frames)


def _external_frames(options: dict[str, Any]) -> Frames:
    """Remove external data frames from the options and return them. A plan can name only files."""
    given = options.get("external")
    if isinstance(given, Mapping) and all(isinstance(x, pd.DataFrame) for x in given.values()):
        return {str(name): frame for name, frame in options.pop("external").items()}
    parts = given if isinstance(given, list | tuple) else [given]
    if any(isinstance(each, pd.DataFrame | Mapping) for each in parts):
        raise PosteriskError(
            '`external` takes files, or data frames by name, as in {"Oslo": table}.'
        )
    return {}


def validate(model: RiskModel | str | PathLike[str], cohort: Source, **options: Any) -> StudyResult:
    """Judge a saved model or a published equation on a new cohort, and update it.

    Parameters
    ----------
    model : RiskModel or path
        The model, its file or an equation file. It is left as it is.
    cohort : data frame or path
        Patients with outcomes, read by the model's own rules.
    **options
        The options that the manual lists for `validate`, and those of `run_study` for a folder.

    Returns
    -------
    StudyResult
        Its `model` is the updated one, if the cohort has enough patients with each outcome.
    """
    controls, options = Controls.split(options)
    plan, saved = assessment_plan(options), model if isinstance(model, RiskModel) else load(model)
    with proposing(cohort, controls.out):
        read = cohort_to_validate(saved, cohort, plan)
    choices = choices_of(plan) | {"mapping": read.mapping.model_dump()}
    key = fingerprint(read, "validate", sha256(to_bytes(saved)).hexdigest(), choices)
    judge = partial(validation.validate, saved, read, plan, _name(cohort), controls.step)
    return _assess(judge, key, _files(model, cohort, plan.dictionary), controls)


def evaluate(
    table: Source, outcome: str, risk: str | Sequence[str] = (), **options: Any
) -> StudyResult:
    """Judge and compare risks that were predicted elsewhere.

    Parameters
    ----------
    table : data frame or path
        A row for each patient, with the outcome and the risks.
    outcome : str
        The column that says what happened.
    risk : str or sequence of str
        The columns of risks, from 0 to 1. The first leads the report.
    **options
        The options that the manual lists for `evaluate`, and those of `run_study` for a folder.

    Returns
    -------
    StudyResult
        Its `model` is the first column's update, if `update` asked for one.
    """
    controls, options = Controls.split(options)
    plan = assessment_plan(options | {"outcome": outcome})
    if plan.date:
        raise PosteriskError(phrase("{date} needs a model file. Leave it out here."))
    if plan.mapping is not None:
        raise PosteriskError(phrase("{mapping} needs a model file. Leave it out here."))
    read = cohort_to_evaluate(table, plan, [risk] if isinstance(risk, str) else list(risk))
    key = fingerprint(read, "evaluate", choices_of(plan))
    judge = partial(evaluation.evaluate, read, plan, _name(table), controls.step)
    return _assess(judge, key, _files(table, plan.dictionary), controls)


def demo(**options: Any) -> StudyResult:
    """Study the breast cancer cohort that scikit-learn ships."""
    from posterisk.replications import wdbc

    controls, options = Controls.split(options)
    plan = {"cohort": _OWN_COHORT, **wdbc.DEMO}
    return _fit({"": validated(Plan, plan | options)}, wdbc.wdbc_table(), controls, own_table=True)


def replicate(paper: str, cohort: Path | None, plan: Path | None, **options: Any) -> StudyResult:
    """Run a paper's studies, and set its figures beside ours."""
    from posterisk.replications.replicate import replication

    controls, options = Controls.split(options)
    edited = None if plan is None else read_plan(plan, {"cohort": str(cohort)} if cohort else {})
    chosen = replication(paper, cohort, options.pop("seed", None), edited)
    plans = {name: validated(Plan, p.model_dump() | options) for name, p in chosen.plans.items()}
    return _fit(plans, chosen.table, controls, chosen.compare, own_table=chosen.table is not None)


def _fit(
    plans: Mapping[str, Plan],
    table: pd.DataFrame | None,
    controls: Controls,
    compare: Callable[[dict[str, Study]], Results] | None = None,
    own_table: bool = False,
    frames: Frames | None = None,
) -> StudyResult:
    """Run the plans. The first fills the output folder, and each other one a named subfolder."""
    notes = Store(Folder(Path(controls.out).expanduser(), "").notes) if controls.out else None
    with proposing(next(iter(plans.values())).cohort if table is None else None, controls.out):
        prepared = {name: _prepare(plan, table, frames, notes) for name, plan in plans.items()}
    main, *others = prepared
    key = "+".join(each.contents for each in prepared.values())
    inputs = _files(plans[main].cohort if table is None else None, plans[main].dictionary)
    inputs += _files(*plans[main].external)
    fits = [each.name_of_fits for each in prepared.values()]
    with controls.claim(key, fits) as folder:
        controls.checked(prepared[main].checks)
        if notes:
            keep_settings(notes, plans[main], prepared[main].plan)
        studies = {name: _studied(each, folder, controls) for name, each in prepared.items()}
        study = replace(studies[main], results=compare(studies)) if compare else studies[main]
        if folder:
            files = _report(study, folder.path, plans[main], controls, 0, len(studies), notes)
            for done, name in enumerate(others, start=1):
                above = {"cohort": f"../{_OWN_COHORT}"} if own_table else {}
                inner = replace(studies[name], plan=prepared[name].plan.model_copy(update=above))
                own = _report(inner, folder.path / name, plans[name], controls, done, len(studies))
                files |= {f"{name}/{path}": content for path, content in own.items()}
            if own_table and table is not None:
                files[_OWN_COHORT] = csv_bytes(table)
            folder.fill(files, inputs)
    return controls.finished(StudyResult(study, key, inputs, fits))


def _prepare(
    plan: Plan, table: pd.DataFrame | None, frames: Frames | None, notes: Store | None
) -> Prepared:
    """Prepare a study. The workers import the models while the cohort is being read."""
    if notes and (kept := kept_settings(notes, plan)):
        return prepare(plan, table, frames, lambda: kept)
    # A local worker is used even with a cluster, since an import here would claim the GPU.
    with warming_up(partial(settings_of, plan), 1 if plan.scheduler else plan.jobs) as settings:
        return prepare(plan, table, frames, settings)


def _studied(prepared: Prepared, folder: Folder | None, controls: Controls) -> Study:
    """Fit, and then assess, while the idle workers import what draws the figures."""
    finished = fitted(prepared, Store(folder.finished_jobs) if folder else None, controls.step)
    plan = prepared.plan
    with warming_up(_load_charts, plan.jobs) if folder and not plan.scheduler else nullcontext():
        return assessed(finished, controls.step)


def _report(
    study: Study,
    folder: Path,
    plan: Plan,
    controls: Controls,
    done: int,
    total: int,
    notes: Store | None = None,
) -> dict[str, bytes]:
    """Render a study's files, using its workers to draw the figures."""
    heartbeat = partial(controls.step, "Writing the report", done, total)
    heartbeat()
    from posterisk.api.kept_figures import KeptFigures
    from posterisk.report.publish import Drawing, on_threads

    by_workers = partial(map_locally, workers=plan.jobs, heartbeat=heartbeat)
    drawing: Drawing = on_threads if plan.scheduler else by_workers
    return files_of(study, folder, KeptFigures(drawing, folder, notes) if notes else drawing)


def _load_charts() -> None:
    import_module("posterisk.report.charts.export")


def _assess(
    work: Callable[[], Study], key: str, inputs: list[Path], controls: Controls
) -> StudyResult:
    with controls.claim(key) as folder:
        controls.step("Assessing", 0, 1)
        # Threads gain little on such small matrices, and wait on each other if a core is busy.
        with threadpool_limits(1):
            study = work()
        if folder:
            controls.step("Writing the report", 0, 1)
            folder.fill(files_of(study, folder.path), inputs)
    return controls.finished(StudyResult(study, key, inputs))


def _files(*sources: object) -> list[Path]:
    return [Path(s).expanduser().absolute() for s in sources if isinstance(s, str | PathLike)]


def _name(source: Source) -> str | None:
    return None if isinstance(source, pd.DataFrame) else Path(source).name
