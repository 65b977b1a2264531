"""The cohorts that a study validates its models on, read before anything is fitted."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from posterisk.cohort.checks.censoring import check_censoring, with_censoring
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.loading.other_cohorts import (
    options_for_external,
    table_for,
    validation_cohort,
)
from posterisk.cohort.mapping.applying import checked_rows
from posterisk.cohort.mapping.files import read_mapping
from posterisk.cohort.mapping.sources import columns_named
from posterisk.cohort.options import CohortOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Counted, Option, Phrase, phrase, pieces_of
from posterisk.core.wording import quoted, suggest
from posterisk.evidence.validation.external import in_words
from posterisk.evidence.validation.seen_before import OTHER_VALUES, shared_rows
from posterisk.scoring.matching.misfit import Misfit
from posterisk.scoring.matching.reading import matched_file
from posterisk.scoring.matching.reference import Reference, of_cohort
from posterisk.scoring.model import RiskModel
from posterisk.study.planning.equations import IMPUTED
from posterisk.study.planning.other_scores import NOT_COMPARED, with_scores
from posterisk.study.planning.plan import Plan
from posterisk.tables.options import ReadOptions
from posterisk.tables.sources import Source

LATER = "later"
Frames = Mapping[str, pd.DataFrame]
# Notes on another cohort that the study's own checks show too, beside its concerns.
_WORTH_SAYING = (
    "overlap",
    "sampling",
    "eligibility",
    "not-carried",
    NOT_COMPARED,
    "missing-score",
    IMPUTED,
    "mapping",
)
_OWN_OPTIONS = phrase(
    " A study's options describe its own file, so save this one in the same form, or leave it out "
    "and give it to {@validation} with options of its own."
)


class Other(NamedTuple):
    cohort: Cohort
    source: str | None  # the file's name


def with_mappings_read(plan: Plan, frames: Frames) -> Plan:
    """With each mapping's rows in place of its file, so that the written plan repeats them."""
    names, given = [*(Path(file).stem for file in plan.external), *frames], dict(plan.mappings)
    if plan.mapping is not None:
        if len(names) != 1:
            message = (
                "In a study, {mapping} is for its one {external} file, and it has {}. With "
                "several, give each its own in a plan, with {mappings}."
            )
            raise PosteriskError(phrase(message, len(names) or "none"))
        given[names[0]] = plan.mapping
    for name in given.keys() - names:
        hint = suggest(name, names) if names else phrase("Give its file with {external}.")
        message = "{mappings} names {!r}, which is not an external cohort. {}"
        raise PosteriskError(phrase(message, name, hint))
    rows = {name: read_mapping(each) for name, each in given.items()}
    return plan.model_copy(update={"mapping": None, "mappings": rows})


def other_cohorts(
    source: Source, own: Cohort, plan: Plan, frames: Frames, equations: Mapping[str, RiskModel]
) -> dict[str, Other]:
    """`own` is the development cohort, which was read from `source`."""
    found = {}
    if plan.split_at:
        with _refused_as(phrase("Among the patients from {split_at} on, in ")):
            table = table_for(source, own.schema, plan, plan.outcome)
            options = plan.model_copy(update={"compare": ()})
            later = validation_cohort(table, own.schema, options)
            later = with_scores(later, table, options, own, equations, plan.seed)
        found[LATER] = Other(later, plan.cohort and Path(plan.cohort).name)
    files: list[tuple[str, Source]] = [(Path(file).stem, Path(file)) for file in plan.external]
    reference = cache(partial(of_cohort, own, plan.how_blanks))
    for name, file in (*files, *frames.items()):
        if name in found:
            said = (
                "Two cohorts would both be called {!r} in the results. Rename an {external} file."
            )
            raise PosteriskError(phrase(said, name))
        with _refused_as(f"The external cohort {name!r}: ", _OWN_OPTIONS):
            cohort = _external(name, file, own, plan, reference(), equations)
        found[name] = Other(cohort, file.name if isinstance(file, Path) else None)
    return {name: each._replace(cohort=_ready(each.cohort, own)) for name, each in found.items()}


def as_study_findings(name: str, cohort: Cohort, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Another cohort's findings, as they stand among the study's."""
    for each in findings:
        if each.status is Status.CONCERN or each.confirmed or each.code in _WORTH_SAYING:
            message = Phrase(f"In {in_words(name, cohort.excluded)}: ", each.message)
            yield each.model_copy(update={"message": message, "cohort": name})


@contextmanager
def _refused_as(subject: str, about_options: str = "") -> Iterator[None]:
    try:
        yield
    except Misfit as error:
        error.args = (Phrase(subject, error.message),)
        raise
    except PosteriskError as error:
        named = {piece.key for piece in pieces_of(error.message) if isinstance(piece, Option)}
        more = about_options if named - {"external", "missing", "mapping"} else ""
        raise PosteriskError(Phrase(subject, error.message, more)) from error


def _ready(cohort: Cohort, own: Cohort) -> Cohort:
    cohort = with_censoring(cohort, setting=own.options.censoring)
    return replace(cohort, words=own.words, findings=(*cohort.findings, *check_censoring(cohort)))


def _external(
    name: str,
    file: Source,
    own: Cohort,
    plan: Plan,
    reference: Reference,
    equations: Mapping[str, RiskModel],
) -> Cohort:
    rows = checked_rows(
        read_mapping(plan.mappings.get(name)), own.schema, (*plan.subgroup, *plan.compare)
    )
    table = table_for(file, own.schema, ReadOptions(), also=columns_named(rows))
    options = options_for_external(plan, table, rows)
    try:
        mapped = matched_file(table, reference, options, rows)
    except Misfit as error:
        error.stem, error.otherwise = name, []
        error.external = None if len(plan.external) == 1 and isinstance(file, Path) else name
        raise
    table, cohort = mapped.table, mapped.cohort()
    shared = shared_rows(own, cohort)
    if shared is None:
        said = "Many rows are alike by chance, so patients who are in both files cannot be told."
        overlap = Finding(code="overlap", status=Status.NOT_ASSESSED, message=said)
    elif not shared.any():
        said = "No more rows match a development row than chance would give."
        overlap = note("overlap", f"{said} {OTHER_VALUES}")
    else:
        shared = np.isin(cohort.patient, cohort.patient[shared])
        count = Counted(int(shared.sum()), "row", len(shared))
        if not {0, 1} <= set(cohort.target.strata[~shared].tolist()):
            said = "{} are in the development cohort too. Give {external} a file of other patients."
            raise table.refusal(phrase(said, count))
        table = table.where(~np.isin(table.rows + 1, cohort.row[shared]))
        cohort = replace(mapped, table=table).cohort()
        excluded = cohort.excluded.model_copy(update={"in_development": count.number})
        cohort = replace(cohort, excluded=excluded)
        said = phrase("Excluded {} that are in the development cohort too.", count)
        overlap = concern("overlap", said, "Check that the rest are the patients whom you meant.")
    cohort = with_scores(cohort, table, mapped.options, own, equations, plan.seed)
    return replace(
        cohort, findings=(*cohort.findings, overlap, *_about_sampling(plan, cohort.options))
    )


def _about_sampling(study: CohortOptions, passed: CohortOptions) -> Iterator[Finding]:
    repair = phrase("If it is a sample, give it to {@validation}, with {weight} or {prevalence}.")
    applied = passed.sampling_design
    if lacking := [name for role, name in study.sampling_design.items() if role not in applied]:
        said = f"It lacks {quoted(lacking)}, so that part of the study's sampling is not applied."
    elif study.prevalence is not None:
        said = "The prevalence describes the development file, so this one is taken as it is."
    else:
        return
    yield Finding(code="sampling", status=Status.NOT_ASSESSED, message=said, repair=repair)
