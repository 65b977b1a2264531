"""Whether risks by a horizon mean what they say, on average and along a line.

The line is van Geloven and others' (BMJ 2022;377:e069249): least squares of the pseudo-values,
with a complementary log-log link and sandwich errors, as R's `geepack::geese`.
"""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Floats
from posterisk.stats.inputs import CLIP
from posterisk.stats.intervals import joint_p, wald, wald_ratio
from posterisk.stats.matrix import invert
from posterisk.stats.newton import maximum_likelihood
from posterisk.stats.survival.follow_up import FollowUp
from posterisk.stats.survival.incidence import incidence
from posterisk.stats.survival.influence import Linearised
from posterisk.stats.survival.pseudo_values import pseudo_values


def oe_ratio(follow_up: FollowUp, risk: Floats) -> Interval:
    """The O:E ratio: the observed risk by the horizon over the mean predicted risk.

    Above 1, risks are too low. The limits are symmetric in ln(O/E), by the delta method (van
    Geloven et al., BMJ 2022;377:e069249). The mean risk is taken as fixed, as is usual,
    except in a survey, where the weights and clusters move both together.
    """
    observed, expected = incidence(follow_up), float(np.average(risk, weights=follow_up.weight))
    if not observed.value:
        raise NotEstimable("No row has the event.")
    if expected < CLIP:
        raise NotEstimable("Every risk is 0, so no event is expected.")
    relative = observed.influence / observed.value if observed.se else 0 * observed.influence
    if follow_up.sampling:
        weight = follow_up.weight / follow_up.weight.sum()
        relative = relative - follow_up.variance.deviations(weight * (risk / expected - 1))
    return wald_ratio(observed.value / expected, float(np.linalg.norm(relative)), follow_up.df)


def cloglog(risk: Floats) -> Floats:
    """The complementary log-log, ln(-ln(1 - risk)), of risks held within `CLIP` of 0 and 1."""
    logarithm: Floats = np.log(-np.log1p(-risk.clip(CLIP, 1 - CLIP)))
    return logarithm


def calibration_in_the_large(follow_up: FollowUp, risk: Floats) -> Interval:
    """The a in cloglog(observed risk) = a + cloglog(risk), the slope held at 1."""
    (shift,) = _fit(follow_up, np.ones((len(risk), 1)), cloglog(risk))
    return shift.estimate


@final
@dataclass(frozen=True)
class PseudoLine:
    intercept: Interval
    slope: Interval
    p: float  # Wald's test of an intercept of 0 and a slope of 1 together


def calibration_line(follow_up: FollowUp, risk: Floats) -> PseudoLine:
    """Fit cloglog(observed risk) = a + b cloglog(risk) to the pseudo-values.

    A slope below 1 means that the risks are too extreme. It assumes that the censoring weights are
    right, and that any miscalibration is linear on this scale.
    """
    x = cloglog(risk)
    if np.ptp(x) < 1e-9:
        raise NotEstimable("Every row has the same risk.")
    centre = float(x.mean())
    level, excess_slope = _fit(follow_up, np.column_stack([np.ones(len(x)), x - centre]), x)
    values = np.array([level.value, excess_slope.value])
    influence = np.stack([level.influence, excess_slope.influence])
    at_zero, df = np.array([1, -centre]), follow_up.df
    intercept = Linearised(float(at_zero @ values), at_zero @ influence, df=df)
    chi_square = float(values @ invert(influence @ influence.T) @ values)
    p = joint_p(chi_square, 2, max(df, 2))
    return PseudoLine(intercept.estimate, wald(1 + excess_slope.value, excess_slope.se, df=df), p)


def _fit(follow_up: FollowUp, design: Floats, offset: Floats) -> list[Linearised]:
    """Nonlinear least squares, with each coefficient's sandwich influence function."""
    follow_up.weighted().require_both_outcomes()
    pseudo, weight = pseudo_values(follow_up), follow_up.weight / follow_up.weight.mean()

    def curve(beta: Floats) -> tuple[Floats, Floats, Floats]:
        """The residuals, and the first two derivatives of the fitted risks."""
        hazard = np.exp((design @ beta + offset).clip(max=30))
        first = hazard * np.exp(-hazard)
        return pseudo + np.expm1(-hazard), first, first * (1 - hazard)

    def gram(values: Floats) -> Floats:
        products: Floats = design.T @ (design * (weight * values)[:, None])
        return products

    def derivatives(beta: Floats) -> tuple[Floats, Floats]:
        residual, first, second = curve(beta)
        # The sum of squares is not always convex. Where it is not, the step is Gauss-Newton's.
        gradient, exact = (weight * residual * first) @ design, gram(first**2 - residual * second)
        information = exact if np.linalg.eigvalsh(exact)[0] > 0 else gram(first**2)
        # A long step can land where the link is flat, and stay there.
        length = np.abs(design @ (invert(information) @ gradient)).mean()
        return gradient, information * max(1.0, length)

    def objective(beta: Floats) -> float:
        return -float(weight @ curve(beta)[0] ** 2) / 2

    fit = maximum_likelihood(objective, derivatives, design)
    residual, first, _ = curve(fit.coefficients)
    inverse = invert(gram(first**2))
    if fit.unbounded.any() or np.any(np.diag(inverse) * np.mean(design**2, axis=0) > 1e6):
        raise NotEstimable("The best fit takes risks to 0 or 1, so it has no bound.")
    influence = inverse @ design.T * (weight * residual * first)
    return [
        Linearised.of(follow_up, float(value), row)
        for value, row in zip(fit.coefficients, influence, strict=True)
    ]
