"""A validation cohort's predictors beside the aggregates that the model kept of its own."""

from math import sqrt
from typing import Literal, final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.core.counts import is_small
from posterisk.core.records import Record
from posterisk.evidence.description import UNSEEN_LABEL
from posterisk.scoring.familiarity import Familiarity
from posterisk.scoring.profile import Profile, profile_of


@final
class Outline(Record):
    """One predictor in one cohort, rounded. Shares are absent when small counts are hidden."""

    missing: float | None
    mean: float | None = None
    sd: float | None = None
    quartiles: tuple[float, float, float] | None = None
    shares: dict[str, float] = {}  # of the rows that have a value


@final
class PredictorShift(Record):
    name: str
    label: str | None
    kind: Literal["number", "category"]
    development: Outline
    validation: Outline
    # Validation minus development, in pooled SDs; for a category, that of the level that differs
    # most. None when either has no summary, or neither varies.
    standardised_difference: float | None


@final
class CaseMix(Record):
    development_rows: int
    validation_rows: int
    predictors: tuple[PredictorShift, ...]


def is_development_cohort(development: Familiarity, cohort: Cohort) -> bool:
    profiles = tuple(map(profile_of, cohort.schema.predictors, cohort.values.T))
    return development.rows == len(cohort.target) and development.profiles == profiles


def case_mix(development: Familiarity, cohort: Cohort, *, hide_counts: bool) -> CaseMix:
    shifts = []
    for predictor, old, x in zip(
        cohort.schema.predictors, development.profiles, cohort.values.T, strict=True
    ):
        if predictor.kind == "category" and np.any(x == UNSEEN):
            x = np.where(x == UNSEEN, len(predictor.levels), x)
            predictor = predictor.model_copy(update={"levels": (*predictor.levels, UNSEEN_LABEL)})
            old = old.model_copy(update={"shares": (*old.shares, 0.0)})
        new = profile_of(predictor, x)
        before = _outline(predictor, old, development.rows, hide_counts)
        after = _outline(predictor, new, len(cohort.target), hide_counts)
        shifts.append(
            PredictorShift(
                name=predictor.name,
                label=predictor.label,
                kind=predictor.kind,
                development=before,
                validation=after,
                standardised_difference=_difference(before, after),
            )
        )
    return CaseMix(
        development_rows=development.rows,
        validation_rows=len(cohort.target),
        predictors=tuple(shifts),
    )


def _outline(predictor: Predictor, profile: Profile, rows: int, hide_counts: bool) -> Outline:
    def hides(among: float, *shares: float) -> bool:
        return hide_counts and is_small(*(round(share * among) for share in shares))

    observed, spread = rows * (1 - profile.missing), profile.spread
    missing = None if hides(rows, profile.missing, 1 - profile.missing) else profile.missing
    # A summary of under five values would quote the patients' own.
    if observed < 4.5 or hides(observed, *profile.shares):
        return Outline(missing=missing)
    if spread is None:
        shares = dict(zip(predictor.levels, profile.shares, strict=True))
        return Outline(missing=missing, shares=shares)
    if spread.codes and hides(observed, *(abs(spread.mean - code) for code in spread.codes)):
        return Outline(missing=missing)
    return Outline(missing=missing, mean=spread.mean, sd=spread.sd, quartiles=spread.quartiles)


def _moments(outline: Outline) -> list[tuple[float, float]]:
    if outline.mean is None or outline.sd is None:
        return [(share, share * (1 - share)) for share in outline.shares.values()]
    return [(outline.mean, outline.sd**2)]


def _difference(before: Outline, after: Outline) -> float | None:
    gaps = [
        (new - old) / sqrt((old_variance + new_variance) / 2)
        for (old, old_variance), (new, new_variance) in zip(
            _moments(before), _moments(after), strict=False
        )
        if old_variance + new_variance > 0
    ]
    return max(gaps, key=abs, default=None)
