"""Turn a score on any scale into a risk, without changing the order of the patients."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, final

import numpy as np
import scipy

from posterisk.core.records import Bools, Floats
from posterisk.stats.discrimination import auc
from posterisk.stats.newton import maximise
from posterisk.stats.outcomes import WeightedOutcomes

Transform = Callable[[Floats], Floats]

# The prior SD of a slope for each SD of the score. It only keeps a separated fit finite.
_SLOPE_SD = 10.0
# The prior SDs of the change in a spline's slope at a knot, from nearly straight to free.
_BEND_SDS = (0.3, 1.0, 3.0)
_FEWEST_SEGMENTS, _MOST_SEGMENTS = 4, 30
# How far a new patient's linear predictor may lie beyond those of the training rows.
_EXTRAPOLATION = 1.0
_NEAREST_TO_CERTAIN = 1e-9


class _Link(NamedTuple):
    of_risk: Transform
    risk: Transform
    slope: Transform  # of the risk, at a linear predictor


_LOGIT = _Link(
    lambda risk: np.log(risk) - np.log1p(-risk),
    lambda eta: 0.5 + 0.5 * np.tanh(eta / 2),
    lambda eta: 0.25 * (1 - np.tanh(eta / 2) ** 2),
)
_CLOGLOG = _Link(
    lambda risk: np.log(-np.log1p(-risk)),
    lambda eta: -np.expm1(-np.exp(eta.clip(max=30))),
    lambda eta: np.exp(eta - np.exp(eta.clip(max=30))),
)


class _Form(NamedTuple):
    link: _Link
    basis: Transform  # from scores to columns with which the risk may only rise
    bend_sd: float = np.inf


@final
@dataclass(frozen=True)
class _Curve:
    """A fitted form."""

    form: _Form
    coefficients: Floats  # the intercept, and then slopes that are not negative
    limits: tuple[float, float]  # of the linear predictor
    aic: float

    def __call__(self, score: Floats) -> Floats:
        eta = self.coefficients[0] + self.form.basis(score) @ self.coefficients[1:]
        return _risk(self.form.link, eta.clip(*self.limits))


@final
@dataclass(frozen=True)
class ScoreRecalibration:
    """A monotone map from a score to a risk. A blank score gets the event rate."""

    curves: tuple[_Curve, ...]
    rate: float

    def __call__(self, score: Floats) -> Floats:
        risk, known = np.full(len(score), self.rate), ~np.isnan(score)
        if self.curves:
            shares = scipy.special.softmax([-curve.aic / 2 for curve in self.curves])
            risk[known] = sum(
                share * curve(score[known])
                for share, curve in zip(shares, self.curves, strict=True)
            )
        return risk


def recalibrate_score(observed: WeightedOutcomes, score: Floats) -> ScoreRecalibration:
    """Regress the outcome on a score, averaging monotone forms by their Akaike weights.

    The forms are lines, under the logit and the complementary log-log link, in the score, its
    logarithm, the normal scores of its ranks and, if it lies between 0 and 1, its own link. Linear
    splines in the normal scores, with three penalties on their bends, cover any other shape. Each
    is fitted with the rows' weights, so with censoring weights it gives the risk by the horizon.

    Raises `NotEstimable` if the rows with a score all have one outcome.

    >>> from posterisk.stats.observed import Observed
    >>> died = np.r_[[1] * 60, [0] * 40, [1] * 10, [0] * 90]
    >>> recalibration = recalibrate_score(Observed.of(died), np.repeat([3.0, 15.0], 100))
    >>> recalibration(np.array([3, 15, np.nan])).round(2).tolist()
    [0.6, 0.1, 0.35]
    """
    used = ~np.isnan(score) & (observed.weight > 0)
    rows, score = observed.take(used), score[used]
    rows.require_both_outcomes()
    sign, weight = 1 if auc(rows, score) >= 0.5 else -1, _effective_weights(rows)
    forms = _forms(score, sign, rows.minority_class_size) if np.ptp(score) else ()
    curves = tuple(_fit(form, score, rows.event, weight) for form in forms)
    return ScoreRecalibration(curves, observed.rate)


def _effective_weights(rows: WeightedOutcomes) -> Floats:
    """Scaled to the information that the rows hold, since AIC takes them as counts."""
    spread = rows.weight * (rows.event - rows.rate) ** 2
    return np.asarray(rows.weight * spread.sum() / (spread @ rows.weight) * rows.units / len(rows))


def _forms(score: Floats, sign: int, events: int) -> Iterator[_Form]:
    """`sign` is -1 if the risk falls as the score rises."""
    values, counts = np.unique(score, return_counts=True)
    normal = scipy.special.ndtri((counts.cumsum() - counts / 2) / len(score))
    # A score of 0, or a risk of 1, was probably rounded, and is put half way to its neighbour.
    least = values[values > 0].min(initial=np.inf) / 2
    most = (1 + values[values < 1].max(initial=0)) / 2

    def normal_score(x: Floats) -> Floats:
        return np.asarray(np.interp(x, values, normal))

    def linked(link: _Link, x: Floats) -> Floats:
        risk = x.clip(least, most) if sign > 0 else 1 - x.clip(least, most)
        return sign * link.of_risk(risk.clip(_NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN))

    for link in (_LOGIT, _CLOGLOG):
        scales: list[Transform] = [np.asarray, normal_score]
        if values[0] >= 0:
            scales.append(lambda x: np.log(x.clip(min=least)))
        if values[0] >= 0 and values[-1] <= 1:
            scales.append(partial(linked, link))
        yield from (_line(link, scale, score, sign) for scale in scales)

    segments = int(np.clip(np.sqrt(events), _FEWEST_SEGMENTS, _MOST_SEGMENTS))
    knots = normal
    if len(values) > segments + 1:
        knots = np.unique(np.quantile(normal_score(score), np.linspace(0, 1, segments + 1)))

    def ramps(x: Floats) -> Floats:
        return np.asarray(sign * (normal_score(x)[:, None] - knots[:-1]).clip(0, np.diff(knots)))

    if len(knots) > 2:
        yield from (_Form(_LOGIT, ramps, sd) for sd in _BEND_SDS)


def _line(link: _Link, scale: Transform, score: Floats, sign: int) -> _Form:
    x = scale(score)
    mean, sd = x.mean(), x.std() or 1.0
    return _Form(link, lambda new: sign * (scale(new)[:, None] - mean) / sd)


def _risk(link: _Link, eta: Floats) -> Floats:
    return _NEAREST_TO_CERTAIN + (1 - 2 * _NEAREST_TO_CERTAIN) * link.risk(eta)


def _fit(form: _Form, score: Floats, event: Bools, weight: Floats) -> _Curve:
    """By Fisher scoring. The degrees of freedom in its AIC are the trace of the hat matrix."""
    link, design = form.link, np.column_stack([np.ones(len(score)), form.basis(score)])
    slopes = np.eye(design.shape[1])[1:]
    bends = np.diff(slopes, axis=0) / form.bend_sd
    penalty = bends.T @ bends + slopes.T @ slopes / (len(slopes) * _SLOPE_SD**2)

    def log_likelihood(beta: Floats) -> float:
        risk = _risk(link, design @ beta)
        return float(weight @ np.log(np.where(event, risk, 1 - risk)))

    def derivatives(beta: Floats) -> tuple[Floats, Floats]:
        eta = design @ beta
        risk, slope = _risk(link, eta), link.slope(eta)
        factor = weight * slope / (risk * (1 - risk))
        return (factor * (event - risk)) @ design, (design.T * (factor * slope)) @ design

    start = np.zeros(design.shape[1])
    start[0] = link.of_risk(np.asarray(np.average(event, weights=weight)))
    beta = maximise(
        log_likelihood, derivatives, start, penalty=penalty, constraints=slopes, tolerance=1e-6
    )
    information, eta = derivatives(beta)[1], design @ beta
    df = float(np.trace(np.linalg.solve(information + penalty, information)))
    limits = float(eta.min()) - _EXTRAPOLATION, float(eta.max()) + _EXTRAPOLATION
    return _Curve(form, beta, limits, 2 * (df - log_likelihood(beta)))
