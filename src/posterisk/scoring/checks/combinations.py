"""Multivariate outliers: values that are ordinary one by one and unlikely together."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import NormalDist
from typing import final

import numpy as np

from posterisk.core.records import Floats, Record
from posterisk.scoring.checks.profile import Profile, Spread
from posterisk.scoring.graph.interpolation import FEW_ROWS, Curves

_MOST_ROWS = 5000
_FEWEST_OBSERVED = 30
# A floor on the eigenvalues, or rounding in a derived column would look like an outlier.
_LEAST_VARIANCE = 0.05
# Two levels that chance would have paired this often, and that never were, exclude each other.
_EXPECTED_TOGETHER = 20


@final
class Axis(Record):
    """A number as the normal score of its rank."""

    predictor: int
    knots: tuple[float, ...]
    scores: tuple[float, ...]

    @classmethod
    def of(cls, predictor: int, spread: Spread) -> "Axis":
        scores = tuple(round(NormalDist().inv_cdf(rank), 3) for rank in spread.ranks)
        return cls(predictor=predictor, knots=spread.knots, scores=scores)


def _scores(axes: Sequence[Axis], values: Floats) -> Floats:
    return np.column_stack([np.interp(values[:, a.predictor], a.knots, a.scores) for a in axes])


def _completed(z: Floats, precision: Floats) -> Floats:
    """Each missing score at its likeliest value, which gives the distance of the observed ones."""
    missing = np.isnan(z)
    z = np.nan_to_num(z)
    for row in np.flatnonzero(missing.any(axis=1)):
        gaps = precision[missing[row]]
        z[row, missing[row]] = -np.linalg.solve(gaps[:, missing[row]], gaps @ z[row])
    return z


def _distance(z: Floats, precision: Floats) -> Floats:
    return np.asarray(((z @ precision) * z).sum(axis=1))


@final
class Ellipsoid(Record):
    """Where the numbers' normal scores lie: a squared Mahalanobis distance within `limit`."""

    axes: tuple[Axis, ...]
    covariance: tuple[tuple[float, ...], ...]
    limit: float

    @cached_property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.covariance), dtype=np.float64)

    @cached_property
    def _curves(self) -> Curves:
        return Curves([(axis.knots, axis.scores) for axis in self.axes])

    def outside(self, values: Floats) -> Iterator[tuple[int, int]]:
        """(row, predictor) for each row beyond the limit, with its largest conditional residual."""
        if len(values) <= FEW_ROWS:
            z = self._curves(values[:, [axis.predictor for axis in self.axes]])
        else:
            z = _scores(self.axes, values)
        precision = self.precision
        # Any filling of the gaps gives an upper bound, so most rows need no solving.
        rows = np.flatnonzero(_distance(np.where(np.isnan(z), 0, z), precision) > self.limit)
        if not rows.size:
            return
        z = _completed(z[rows], precision)
        squared_residual = ((z @ precision) ** 2 / precision.diagonal()).round(6)
        for place in np.flatnonzero(_distance(z, precision) > self.limit):
            yield int(rows[place]), self.axes[squared_residual[place].argmax()].predictor


def fit_ellipsoid(profiles: Sequence[Profile], values: Floats) -> Ellipsoid | None:
    """None without two well-recorded measurements."""
    values = values[:: -(-len(values) // _MOST_ROWS)]
    axes = tuple(
        Axis.of(index, profile.spread)
        for index, (profile, x) in enumerate(zip(profiles, values.T, strict=True))
        if profile.spread and len(profile.spread.knots) > 2
        if np.isfinite(x).sum() >= _FEWEST_OBSERVED
    )
    if len(axes) < 2:
        return None
    z = _scores(axes, values)
    seen, filled = np.isfinite(z).astype(np.float64), np.nan_to_num(z)
    together = np.maximum(seen.T @ seen, _FEWEST_OBSERVED)
    variances, directions = np.linalg.eigh(filled.T @ filled / together)
    covariance = ((directions * variances.clip(_LEAST_VARIANCE)) @ directions.T).round(3)
    covariance = np.triu(covariance) + np.triu(covariance, 1).T
    precision = np.asarray(np.linalg.inv(covariance), dtype=np.float64)
    distance = _distance(_completed(z, precision), precision)
    # Leave-one-out distances, since new patients did not contribute to the covariance.
    left_out = distance / (1 - distance / len(z)).clip(0.1)
    # Wilson and Hilferty's 99.9th percentile of chi-square limits false alarms in small cohorts.
    skew = 2 / (9 * len(axes))
    expected = len(axes) * (1 - skew + 3.09 * skew**0.5) ** 3
    limit = max(expected, 1.2 * float(np.quantile(left_out, 0.995)))
    return Ellipsoid(axes=axes, covariance=covariance.tolist(), limit=round(limit, 1))


@final
class Exclusion(Record):
    """Two common levels that no training row had together."""

    predictors: tuple[int, int]
    codes: tuple[float, float]


def find_exclusions(profiles: Sequence[Profile], values: Floats) -> tuple[Exclusion, ...]:
    """Among categories and two-valued numbers, counting only rows in which both are known."""
    levels = [
        (index, float(code))
        for index, profile in enumerate(profiles)
        for code in _common_levels(profile, values[:, index])
    ]
    if not levels:
        return ()
    source, code = (np.array(part) for part in zip(*levels, strict=True))
    pairs, among, both = np.zeros((3, len(levels), len(levels)))
    for start in range(0, len(values), _MOST_ROWS):
        chunk = values[start : start + _MOST_ROWS, source]
        has, known = (chunk == code).astype(np.float32), np.isfinite(chunk).astype(np.float32)
        pairs += has.T @ has
        among += has.T @ known
        both += known.T @ known
    expected = among * among.T / both.clip(1)
    never = (pairs == 0) & (expected >= _EXPECTED_TOGETHER) & (source[:, None] < source)
    return tuple(
        Exclusion(predictors=(levels[a][0], levels[b][0]), codes=(levels[a][1], levels[b][1]))
        for a, b in np.argwhere(never)
    )


def _common_levels(profile: Profile, x: Floats) -> Floats:
    if profile.spread and len(profile.spread.knots) > 2:
        return np.empty(0)
    codes, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    common = counts >= max(_EXPECTED_TOGETHER, len(x) / 100)
    return codes[common] if profile.shares or len(codes) == 2 else np.empty(0)
