"""A validation cohort's predictors beside the aggregates that the model kept of its own."""

from math import sqrt
from typing import Literal, Self, final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.core.counts import PRIVACY_FLOOR, Shown, is_small
from posterisk.core.records import Record
from posterisk.evidence.characteristics import UNSEEN_LABEL
from posterisk.scoring.familiarity import Familiarity
from posterisk.scoring.profile import Profile, profile_of


@final
class Outline(Record):
    """One predictor in one cohort, rounded."""

    missing: float | None
    mean: float | None = None
    sd: float | None = None
    quartiles: tuple[float, float, float] | None = None
    shares: dict[str, float] = {}  # of the rows that have a value
    codes: tuple[float, ...] = ()  # of a number with two values, whose mean is then a share

    def among(self, rows: int) -> "Outline":
        """Without what would reveal a small count among this many rows."""
        absent, mean = self.missing or 0.0, self.mean or 0.0
        missing = None if is_small(round(absent * rows), round((1 - absent) * rows)) else absent
        shares = (*self.shares.values(), *(abs(mean - code) for code in self.codes))
        if is_small(*(round(share * rows * (1 - absent)) for share in shares)):
            return Outline(missing=missing)
        return self.model_copy(update={"missing": missing})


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
    development_rows: Shown
    validation_rows: Shown
    predictors: tuple[PredictorShift, ...]

    def suppressed(self) -> Self:
        shifts = []
        for shift in self.predictors:
            before = shift.development.among(self.development_rows)
            after = shift.validation.among(self.validation_rows)
            gap = {"standardised_difference": _difference(before, after)}
            shifts.append(
                shift.model_copy(update={"development": before, "validation": after, **gap})
            )
        return self.model_copy(update={"predictors": tuple(shifts)})


def is_development_cohort(development: Familiarity, cohort: Cohort) -> bool:
    profiles = tuple(map(profile_of, cohort.schema.predictors, cohort.values.T))
    return development.rows == len(cohort.target) and development.profiles == profiles


def case_mix(development: Familiarity, cohort: Cohort) -> CaseMix:
    shifts = []
    for predictor, old, x in zip(
        cohort.schema.predictors, development.profiles, cohort.values.T, strict=True
    ):
        if predictor.kind == "category" and np.any(x == UNSEEN):
            x = np.where(x == UNSEEN, len(predictor.levels), x)
            predictor = predictor.model_copy(update={"levels": (*predictor.levels, UNSEEN_LABEL)})
            old = old.model_copy(update={"shares": (*old.shares, 0.0)})
        new = profile_of(predictor, x)
        before = _outline(predictor, old, development.rows)
        after = _outline(predictor, new, len(cohort.target))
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


def _outline(predictor: Predictor, profile: Profile, rows: int) -> Outline:
    missing, spread = profile.missing, profile.spread
    if round(rows * (1 - missing)) < PRIVACY_FLOOR:
        return Outline(missing=missing)
    if spread is None:
        shares = dict(zip(predictor.levels, profile.shares, strict=True))
        return Outline(missing=missing, shares=shares)
    return Outline(
        missing=missing, **spread.model_dump(include={"mean", "sd", "quartiles", "codes"})
    )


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
