"""The compared scores in another cohort, on the scales that they have in development."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from posterisk.cohort.cohort import Cohort, Score
from posterisk.cohort.loading.other_cohorts import validation_cohort, validation_reader
from posterisk.cohort.loading.selection import select
from posterisk.cohort.options import CohortOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.evidence.scores import reading_of
from posterisk.scoring.model import RiskModel
from posterisk.study.planning.equations import with_equations
from posterisk.study.running.digests import digest
from posterisk.tables.cells import key
from posterisk.tables.table import Table

NOT_COMPARED = "not-compared"


def with_scores(
    cohort: Cohort,
    table: Table,
    options: CohortOptions,
    own: Cohort,
    equations: Mapping[str, RiskModel],
    seed: int,
) -> Cohort:
    """Add the compared scores to `cohort`, which was read from `table` with `options`.

    A score that cannot be read gives a finding, and is not compared there.
    """
    scores, findings = {}, list(cohort.findings)
    for name, in_development in own.scores.items():
        if name in equations:
            continue
        formulas = {name: own.options.derive[name]} if name in own.options.derive else {}
        columns = formulas[name].columns if formulas else (name,)
        asking = {"compare": (name,), "derive": options.derive | formulas}
        try:
            read = validation_cohort(table, own.schema, options.model_copy(update=asking))
        except PosteriskError:
            why = "is blank in over 1% of its rows, or cannot be read as a score"
            why = why if all(map(table.matches, columns)) else "is not among its columns"
        else:
            (score,) = read.scores.values()
            values = _on_the_same_scale(score, in_development)
            why = "has another scale or other levels than in development"
            if values is not None and _runs_the_other_way(values, cohort, in_development, own):
                why = "runs the other way than in development"
            elif values is not None:
                scores[name] = replace(in_development, values=values)
                findings += [each for each in read.findings if each.code == "missing-score"]
                continue
        message = f"{name!r} {why}, so the model was not compared with it there."
        findings.append(_not_compared(name, message))
    cohort = replace(cohort, scores=scores, findings=(*findings,), digest=_digest(cohort, scores))
    for name, model in equations.items():
        reader = select(validation_reader(table, own.schema, options)[0]).reader
        try:
            cohort = with_equations(cohort, reader, {name: model}, seed)
        except PosteriskError as error:
            said = phrase("The model was not compared with {!r} there. {}", name, error.message)
            cohort = replace(cohort, findings=(*cohort.findings, _not_compared(name, said)))
    return cohort


def _not_compared(name: str, message: str) -> Finding:
    return Finding(code=NOT_COMPARED, status=Status.NOT_ASSESSED, message=message, columns=(name,))


def _on_the_same_scale(score: Score, in_development: Score) -> Floats | None:
    """Convert a score to development's scale or levels, or return None if that is not possible.

    Development's recalibration would make a score on another scale look worse than it is.
    """
    if score.levels or in_development.levels:
        place = {key(level): at for at, level in enumerate(in_development.levels)}
        if not (score.levels and place.keys() >= set(map(key, score.levels))):
            return None
        places = np.array([*(place[key(level)] for level in score.levels), np.nan])
        return np.take(places, np.nan_to_num(score.values, nan=-1).astype(int))
    values, reference = score.values, in_development.values
    if all(np.nanmin(each) >= 0 and np.nanmax(each) <= 100 for each in (values, reference)):
        # One file may give a risk as a fraction, and the other as a percentage.
        ratio = np.nanmean(values) / np.nanmean(reference)
        if ratio > 10 and np.nanmax(reference) <= 1:
            values = values / 100
        elif ratio < 0.1 and np.nanmax(values) <= 1:
            values = values * 100
    return values if np.nanmin(reference) <= np.nanmedian(values) <= np.nanmax(reference) else None


def _runs_the_other_way(values: Floats, cohort: Cohort, in_development: Score, own: Cohort) -> bool:
    """As when one file gives a risk, and the other the chance of no event."""

    def is_reversed(score: Score, where: Cohort) -> bool:
        return reading_of(where.target.observed(where.patient), score).is_reversed

    return is_reversed(Score(-values if is_reversed(in_development, own) else values), cohort)


def _digest(cohort: Cohort, scores: Mapping[str, Score]) -> str:
    values = [score.values for score in scores.values()]
    return digest(cohort.digest, values) if scores else cohort.digest
