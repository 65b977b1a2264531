"""All that can be settled, or refused, before the first model is fitted."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, final

import pandas as pd

from posterisk.cohort.checks import check_cohort
from posterisk.cohort.checks.censoring import with_censoring
from posterisk.cohort.checks.confirmations import with_confirmations
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.reader import open_source
from posterisk.cohort.loading.selection import select
from posterisk.cohort.schema import Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.options.rows import Stage
from posterisk.core.options.table import keys_at
from posterisk.core.phrases import phrase
from posterisk.core.wording import suggest, when
from posterisk.models.registry import MODELS
from posterisk.models.settings import checked
from posterisk.models.training import Training
from posterisk.scoring.equation.file import is_equation_file
from posterisk.study.planning.directions import (
    direction_findings,
    direction_options,
    with_directions,
)
from posterisk.study.planning.equations import (
    compared_equations,
    with_equations,
    with_files,
    without_equations,
)
from posterisk.study.planning.other_cohorts import (
    Frames,
    Other,
    as_study_findings,
    other_cohorts,
    with_mappings_read,
)
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import Folds, divide
from posterisk.study.planning.trials import refuse_with_trial
from posterisk.study.results import library_versions
from posterisk.study.running.fit_names import name_of_fits
from posterisk.study.running.kept_settings import Settings


@final
@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    plan: Plan  # with every default and every decision about the data written out
    folds: Folds
    checks: tuple[Finding, ...]
    fingerprint: str
    name_of_fits: str
    schema_as_read: Schema  # before the words
    others: Mapping[str, Other] = field(default_factory=dict)  # to validate on, by name

    @property
    def contents(self) -> str:
        """The fingerprint with any other cohorts, which identifies the study in a folder."""
        digests = {name: other.cohort.digest for name, other in self.others.items()}
        return self.fingerprint + when(digests, "+" + fingerprint(self.cohort, digests))


def prepare(
    plan: Plan,
    table: pd.DataFrame | None = None,
    frames: Frames | None = None,
    settings: Callable[[], Settings] | None = None,
) -> Prepared:
    """Read the plan's cohort, or `table` in its place. `frames` are further external cohorts.

    `settings` gives `settings_of(plan)` from elsewhere, which spares importing the models here.
    """
    if plan.update:
        raise PosteriskError(phrase("{update} is for validating a saved model. Leave it out here."))
    source = Path(str(plan.cohort)).expanduser() if table is None else table
    equations, cohort = compared_equations(plan), load_cohort(source, without_equations(plan))
    refuse_with_trial(plan, cohort)
    if equations:
        reader = select(open_source(source, cohort.options)).reader
        cohort = with_equations(cohort, reader, equations, plan.seed)
    where = str(source.absolute()) if isinstance(source, Path) else plan.cohort
    assert isinstance(cohort.options, Plan)
    folds, found = divide(cohort, cohort.options), check_cohort(cohort)
    cohort = with_censoring(cohort, found)
    assert isinstance(cohort.options, Plan)
    settled: dict[str, Any] = {"cohort": where, "keep": _kept(plan, cohort)}
    settled["external"] = tuple(str(Path(each).expanduser().absolute()) for each in plan.external)
    files = with_files(plan, lambda path: path.expanduser().absolute())
    settled["compare"] = (*cohort.options.compare, *filter(is_equation_file, files))
    if plan.dictionary:
        settled["dictionary"] = str(Path(plan.dictionary).expanduser().absolute())
    everyone = training_of(cohort, cohort.schema, plan)
    plan = cohort.options.model_copy(update=settled | direction_options(everyone))
    # The checks and the fingerprint use the file's own labels, not those that the user gave.
    in_words, about_words = attach_words(cohort, plan)
    plan = with_mappings_read(plan, frames or {})
    others = other_cohorts(source, in_words, without_equations(plan), frames or {}, equations)
    checks = [*(_advised(each, plan) for each in found), *about_words]
    checks += direction_findings(everyone, plan)
    for name, (other, _) in others.items():
        checks += as_study_findings(name, other, other.findings)
    plan = plan.model_copy(update={"settings": settings() if settings else settings_of(plan)})
    key, fits = fingerprint(cohort, choices_of(plan)), name_of_fits(everyone, plan)
    findings = with_confirmations(checks, cohort)
    return Prepared(in_words, plan, folds, findings, key, fits, cohort.schema, others)


def training_of(cohort: Cohort, schema: Schema, plan: Plan) -> Training:
    """Every row, with the plan's directions."""
    rows = len(cohort.target)
    everyone = Training(
        schema.predictors, cohort.values, cohort.target, cohort.patient, capacity=rows
    )
    return with_directions(everyone, schema, plan)


def _advised(finding: Finding, plan: Plan) -> Finding:
    """Reword the advice on a mostly missing column, if the plan imputes every blank."""
    if not (finding.code == "mostly-missing" and finding.repair and plan.how_blanks == "unknown"):
        return finding
    said = "{drop:Use}: the effect of a mostly imputed column looks surer than it is."
    return finding.model_copy(update={"repair": phrase(said, drop=finding.columns)})


def choices_of(plan: Plan) -> dict[str, Any]:
    """The plan's options that can change a number."""
    files = {"cohort", "external", "dictionary"}
    chosen = plan.model_dump(exclude=files | keys_at(Stage.NO_NUMBER))
    return chosen | {"compare": with_files(plan, lambda path: path.name)}


def fingerprint(cohort: Cohort, *choices: Any) -> str:
    """A hash that is equal for two runs only if their data, choices and software are."""
    parts = [cohort.digest, cohort.schema.model_dump(), *choices, library_versions()]
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _kept(plan: Plan, cohort: Cohort) -> tuple[str, ...]:
    names = {predictor.name.casefold(): predictor.name for predictor in cohort.schema.predictors}
    for name in plan.keep:
        if name.strip().casefold() not in names:
            raise PosteriskError(
                f"`keep` names {name!r}, which is not a predictor. {suggest(name, names.values())}"
            )
    return tuple(names[name.strip().casefold()] for name in plan.keep)


def settings_of(plan: Plan) -> Settings:
    """Each model's settings with their defaults; those that are tuned are left out."""
    written = {}
    for model in (name for name in plan.models if not MODELS[name].projects):
        given, grid = plan.settings.get(model, {}), plan.grid.get(model, {})
        defaults = MODELS[model].estimator().get_params()
        del defaults["random_state"]
        for name in (*given, *grid):
            if name not in defaults:
                raise PosteriskError(
                    f"{model!r} has no setting {name!r}. {suggest(name, defaults)}"
                )
        for point in ({name: value} for name, values in grid.items() for value in values):
            checked(MODELS[model].estimator(**given | point))
        values = checked(MODELS[model].estimator(**given)).get_params()
        written[model] = {
            name: values[name] for name in defaults if name not in grid and values[name] is not None
        }
    return written
