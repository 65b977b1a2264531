"""A validation cohort's case mix, beside the summaries that the model kept of its own cohort."""

from collections.abc import Sequence
from math import sqrt
from typing import Annotated, Literal, Self, final

import numpy as np
from pydantic import Field

from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.core.counts import PRIVACY_FLOOR, Shown, is_small
from posterisk.core.records import Floats, Record
from posterisk.evidence.cohort.characteristics import UNSEEN_LABEL
from posterisk.scoring.checks.familiarity import Familiarity
from posterisk.scoring.checks.profile import Profile, profile_of


@final
class PredictorSummary(Record):
    """Rounded summary statistics of one predictor in one cohort."""

    missing: float | None
    mean: float | None = None
    sd: float | None = None
    quartiles: tuple[float, float, float] | None = None
    shares: dict[str, float] = {}  # of the rows that have a value
    codes: tuple[float, ...] = ()  # of a number with two values, whose mean is then a share

    def suppressed_for(
        self, rows: int, unweighted: "PredictorSummary | None" = None
    ) -> "PredictorSummary":
        """Hide whatever would reveal a small count in a cohort of this many rows."""
        counted = unweighted or self
        absent, mean = counted.missing or 0.0, counted.mean or 0.0
        small = is_small(round(absent * rows), round((1 - absent) * rows))
        missing = None if small else self.missing
        shares = (*counted.shares.values(), *(abs(mean - code) for code in counted.codes))
        if is_small(*(round(share * rows * (1 - absent)) for share in shares)):
            return PredictorSummary(missing=missing)
        return self.model_copy(update={"missing": missing})


@final
class PredictorShift(Record):
    name: str
    label: str | None
    kind: Literal["number", "category"]
    development: PredictorSummary
    validation: PredictorSummary
    # Validation minus development, in pooled SDs; for a category, that of the level that differs
    # most. None when either has no summary, or neither varies.
    standardised_difference: float | None
    sample: Annotated[PredictorSummary | None, Field(exclude=True)] = (
        None  # `validation`, without weights
    )


@final
class CaseMix(Record):
    development_rows: Shown
    validation_rows: Shown
    predictors: tuple[PredictorShift, ...]

    @property
    def differences(self) -> dict[str, float]:
        gaps = {each.name: each.standardised_difference for each in self.predictors}
        return {name: gap for name, gap in gaps.items() if gap is not None}

    def suppressed(self) -> Self:
        shifts = []
        for shift in self.predictors:
            before = shift.development.suppressed_for(self.development_rows)
            after = shift.validation.suppressed_for(self.validation_rows, shift.sample)
            gap = {"standardised_difference": _difference(before, after)}
            shifts.append(
                shift.model_copy(update={"development": before, "validation": after, **gap})
            )
        return self.model_copy(update={"predictors": tuple(shifts)})


def case_mix(
    development: Familiarity, predictors: Sequence[Predictor], values: Floats, weight: Floats
) -> CaseMix:
    """Compare each predictor, weighted to the population, by its standardised mean difference."""
    shifts, counted = [], weight > 0
    weight, rows = weight[counted], int(counted.sum())
    for predictor, old, column in zip(predictors, development.profiles, values.T, strict=True):
        x = column[counted]
        if predictor.kind == "category" and np.any(x == UNSEEN):
            x = np.where(x == UNSEEN, len(predictor.levels), x)
            predictor = predictor.model_copy(update={"levels": (*predictor.levels, UNSEEN_LABEL)})
            old = old.model_copy(update={"shares": (*old.shares, 0.0)})
        before = _summary(predictor, old, development.rows)
        after = sample = _summary(predictor, profile_of(predictor, x), rows)
        if np.ptp(weight) and sample != PredictorSummary(missing=sample.missing):
            after = _summary(predictor, profile_of(predictor, x, weight), rows)
        shifts.append(
            PredictorShift(
                name=predictor.name,
                label=predictor.label,
                kind=predictor.kind,
                development=before,
                validation=after,
                standardised_difference=_difference(before, after),
                sample=sample,
            )
        )
    return CaseMix(
        development_rows=development.rows, validation_rows=rows, predictors=tuple(shifts)
    )


def _summary(predictor: Predictor, profile: Profile, rows: int) -> PredictorSummary:
    missing, spread = profile.missing, profile.spread
    if round(rows * (1 - missing)) < PRIVACY_FLOOR:
        return PredictorSummary(missing=missing)
    if spread is None:
        shares = dict(zip(predictor.levels, profile.shares, strict=True))
        return PredictorSummary(missing=missing, shares=shares)
    return PredictorSummary(
        missing=missing, **spread.model_dump(include={"mean", "sd", "quartiles", "codes"})
    )


def _moments(summary: PredictorSummary) -> list[tuple[float, float]]:
    if summary.mean is None or summary.sd is None:
        return [(share, share * (1 - share)) for share in summary.shares.values()]
    return [(summary.mean, summary.sd**2)]


def _difference(before: PredictorSummary, after: PredictorSummary) -> float | None:
    gaps = [
        (new - old) / sqrt((old_variance + new_variance) / 2)
        for (old, old_variance), (new, new_variance) in zip(
            _moments(before), _moments(after), strict=False
        )
        if old_variance + new_variance > 0
    ]
    return max(gaps, key=abs, default=None)
