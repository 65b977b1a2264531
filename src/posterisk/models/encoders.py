"""Fit encoding steps on training rows."""

from collections.abc import Callable, Collection, Sequence
from statistics import NormalDist

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import sampling_weight
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Floats
from posterisk.models.training import Training
from posterisk.scoring.checks.profile import mid_ranks, winsorised
from posterisk.scoring.graph.encoding import (
    MISSING_LEVEL,
    Encoding,
    Indicators,
    Interpolated,
    MissingFlag,
    Standardised,
    Step,
)

# Fewer missing values than this say nothing reliable about the outcome.
FEWEST_MISSING_FOR_FLAG = 5
MOST_KNOTS = 32
# A value past this many standard deviations is more likely an error than a stronger signal.
STANDARD_LIMIT = 8.0
_BENDS = np.logspace(-1, 3, 17)[:, None]  # from nearly straight to a logarithm over three decades

ContinuousSteps = Callable[[int, Floats], Sequence[Step]]


def coarsen(points: Floats, observed: Floats) -> Floats:
    """Round to about a hundredth of the data's spread, so that no patient's value is saved."""
    distinct = np.unique(observed)
    if len(distinct) < 2:
        return points
    spread = np.subtract(*np.quantile(observed, [0.75, 0.25])) or np.subtract(
        *np.quantile(distinct, [0.75, 0.25])
    )
    return points.round(2 - int(np.floor(np.log10(spread))))


def median_of(x: Floats) -> float:
    """Of the observed values, coarsened; 0 when there are none."""
    observed = x[~np.isnan(x)]
    return float(coarsen(np.median(observed, keepdims=True), observed)[0]) if observed.size else 0.0


def z_score(predictor: int, x: Floats, limit: float | None = STANDARD_LIMIT) -> Standardised:
    """The z-score within ±`limit`, whose centre and scale come from the winsorised values."""
    fill = median_of(x)
    filled = np.where(np.isnan(x), fill, winsorised(x))
    return Standardised(
        predictor=predictor, fill=fill, centre=filled.mean(), scale=filled.std() or 1.0, limit=limit
    )


def normal_score(predictor: int, x: Floats) -> Interpolated:
    """The rank-based inverse normal transform, interpolated through knots that omit extremes."""
    fill = median_of(x)
    observed = np.sort(winsorised(x[~np.isnan(x)]))
    edge = -NormalDist().inv_cdf(min(max(0.002, 3 / len(observed)), 0.25))
    levels = [NormalDist().cdf(z) for z in np.linspace(-edge, edge, MOST_KNOTS)]
    knots = np.unique(coarsen(np.quantile(observed, levels), observed))
    scores = np.array([NormalDist().inv_cdf(p) for p in mid_ranks(observed, knots)])
    scored = np.interp(np.where(np.isnan(x), fill, x), knots, scores)
    scores = (scores - scored.mean()) / (scored.std() if len(knots) > 1 else 1.0)
    return Interpolated(predictor=predictor, fill=fill, knots=tuple(knots), scores=tuple(scores))


def smooth_score(predictor: int, x: Floats) -> Interpolated:
    """The shifted logarithm that best matches the normal score.

    The normal score itself is steep wherever values crowd, which a monotonic effect could not undo.
    """
    ranked = normal_score(predictor, x)
    if len(ranked.knots) < 3:
        return ranked
    knots, filled = np.array(ranked.knots), np.where(np.isnan(x), ranked.fill, x)
    along = (knots - knots[0]) / np.ptp(knots)
    curves = [*np.log1p(_BENDS * along), *-np.log1p(_BENDS * (1 - along))]
    best = max(curves, key=lambda curve: np.corrcoef(curve, ranked.scores)[0, 1])
    scored = np.interp(filled, knots, best)
    scores = (best - scored.mean()) / scored.std()
    return Interpolated(
        predictor=predictor, fill=ranked.fill, knots=ranked.knots, scores=tuple(scores)
    )


def rank_score(training: Training, predictor: int, x: Floats) -> Interpolated:
    return (smooth_score if training.signs[predictor] else normal_score)(predictor, x)


def _two_valued(predictor: int, x: Floats, distinct: Floats) -> Step:
    """A number with at most two values, scaled like an indicator. A constant gives zeros."""
    if len(distinct) < 2:
        return Standardised(predictor=predictor, fill=0.0, centre=0.0, scale=1.0, limit=0.0)
    mean = float(np.nanmean(x))
    return Standardised(
        predictor=predictor, fill=mean, centre=mean, scale=np.ptp(distinct) / 2, limit=4.0
    )


def _indicators(predictor: int, x: Floats, weight: Floats, always: int) -> Indicators:
    """The first `always` levels have a place even if no row has them."""
    codes = np.nan_to_num(x, nan=MISSING_LEVEL).astype(int)
    levels = np.union1d(codes, np.arange(always))
    totals = np.bincount(np.searchsorted(levels, codes), weight, len(levels))
    first = int(len(levels) == 2)
    return Indicators(
        predictor=predictor,
        levels=tuple(levels[first:].tolist()),
        shares=tuple(totals[first:] / weight.sum()),
        omitted=int(levels[0]) if first else None,
    )


def _standardised(predictor: int, x: Floats) -> list[Step]:
    return [z_score(predictor, x)]


def encode(training: Training, continuous: ContinuousSteps = _standardised) -> Encoding:
    """An unseen level is scored as the average one, so the levels' shares are sampling-weighted."""
    once = training.first_imputation
    weight = sampling_weight(once.target)
    return fit_encoding(once.values, once.predictors, continuous, weight, training.directions)


def fit_encoding(
    values: Floats,
    predictors: Sequence[Predictor],
    continuous: ContinuousSteps = _standardised,
    weight: Floats | None = None,
    ordered: Collection[str] = (),
) -> Encoding:
    """Encode every predictor; `continuous` gives the steps for a number with over two values."""
    steps: list[Step] = []
    weight = np.ones(len(values)) if weight is None else weight
    for index, (predictor, x) in enumerate(zip(predictors, values.T, strict=True)):
        if predictor.kind == "category":
            # An absent level would score as the average one, which is out of its order.
            always = len(predictor.levels) * (predictor.name in ordered)
            steps.append(_indicators(index, x, weight, always))
            continue
        missing = np.isnan(x)
        distinct = np.unique(x[~missing])
        # The centre and scale of so few values would disclose them, and carry no information.
        if (~missing).sum() < PRIVACY_FLOOR <= missing.sum():
            distinct = distinct[:1]
        steps += continuous(index, x) if len(distinct) > 2 else [_two_valued(index, x, distinct)]
        if FEWEST_MISSING_FOR_FLAG <= missing.sum() < len(x):
            steps.append(MissingFlag(predictor=index, share=missing.mean()))
    return Encoding(steps=tuple(steps))
