"""SMOTE: synthetic rows of the rarer outcome, each between a real row and a near neighbour."""

import numpy as np

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.models.training import Training
from posterisk.scoring.checks.profile import winsorised

_NEIGHBOURS = 5


def shortfall(training: Training) -> tuple[int, int]:
    """The rarer outcome, and how many rows of weight one would bring it level with the other."""
    totals = np.bincount(training.target.event, training.weight, minlength=2)
    return int(totals.argmin()), round(float(np.ptp(totals)))


def interpolated_rows(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """SMOTE on the rarer outcome's `points`. With five or fewer, all are neighbours."""
    from imblearn.over_sampling import SMOTE

    if len(points) < 2:
        raise PosteriskError(
            phrase(
                "SMOTE needs two rows of the rarer outcome in every fit. {conditions:Use}, "
                "or move the threshold instead.",
                conditions=["weights"],
            )
        )
    smote = SMOTE(
        sampling_strategy={1: len(points) + count},
        k_neighbors=min(_NEIGHBOURS, len(points) - 1),
        random_state=int(rng.integers(2**31)),
    )
    # The commoner outcome plays no part, so a single placeholder row is enough.
    given = np.vstack([points, points[:1]])
    resampled: Floats = smote.fit_resample(given, np.append(np.ones(len(points), int), 0))[0]
    return resampled[len(given) :]


def whole_rows(training: Training, outcome: int, count: int, rng: np.random.Generator) -> Floats:
    """Coded rows whose measurements are interpolated and whose other cells are the nearer parent's.

    Those other cells are categories, two-valued numbers and gaps, so every one is a possible value.
    """
    columns = [
        _Column(x, predictor.kind == "category")
        for predictor, x in zip(training.predictors, training.values.T, strict=True)
    ]
    real = training.values[training.target.event == outcome]
    points = [column.points(x) for column, x in zip(columns, real.T, strict=True)]
    synthetic = interpolated_rows(np.hstack(points), count, rng)
    parts = np.hsplit(synthetic, np.cumsum([part.shape[1] for part in points[:-1]], dtype=int))
    return np.column_stack([c.values(part) for c, part in zip(columns, parts, strict=True)])


class _Column:
    """One predictor in the space where neighbours are sought, and the way back from it.

    A measurement is its z-score beside a gap indicator; anything else is one-hot.
    """

    def __init__(self, x: Floats, is_category: bool) -> None:
        self.states = np.unique(x)
        self.whole = is_category or np.isfinite(self.states).sum() <= 2
        if not self.whole:
            x = winsorised(x)
            self.centre, self.scale = np.nanmedian(x), np.nanstd(x)
            self.range = np.nanmin(x), np.nanmax(x)

    def points(self, x: Floats) -> Floats:
        if self.whole:
            return np.eye(len(self.states))[np.searchsorted(self.states, x)]
        z = (x.clip(*self.range) - self.centre) / self.scale
        return np.column_stack([np.nan_to_num(z), np.isnan(x)])

    def values(self, points: Floats) -> Floats:
        if self.whole:
            return np.asarray(self.states[points.argmax(axis=1)])
        return np.where(points[:, 1] > 0.5, np.nan, self.centre + self.scale * points[:, 0])
