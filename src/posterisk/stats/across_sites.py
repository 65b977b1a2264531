"""What a summary across sites needs of a metric: a scale, and each row's part in it.

A site's own standard error rises and falls with its outcomes. Weighting by it biases a summary when
events are few, and lets a site without any dominate a mean loss. So means, and every metric of
sparse sites, are weighted by size.
"""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np
import scipy

from posterisk.core.estimates import Estimate, NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.calibration import calibration_in_the_large
from posterisk.stats.forecast import Forecast
from posterisk.stats.inputs import log_odds, totals
from posterisk.stats.observed import Observed
from posterisk.stats.random_effects import RandomEffects, random_effects

# Two terms for each row. The ratio of their weighted sums over a site is the metric there.
RatioTerms = tuple[Floats, Floats]


class Transform(NamedTuple):
    """A scale on which a metric's true values may be taken as normal between sites."""

    name: str
    onto: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]

    def of(self, fit: RandomEffects) -> RandomEffects:
        """By the delta method, so that limits stay among the values that the metric can take."""
        mean = np.array([fit.mean]).round(12)
        with np.errstate(all="ignore"):
            onto, stretch = float(self.onto(mean)[0]), float(self.derivative(mean)[0])
        if not np.isfinite(onto):
            raise NotEstimable(f"It is {mean[0]:g} at every site, with no standard error.")
        return replace(fit, mean=onto, se=fit.se * stretch, tau=fit.tau * stretch)


def _expit(x: Floats) -> Floats:
    return np.asarray(scipy.special.expit(x))


PLAIN = Transform("plain", np.positive, np.positive, np.ones_like)
LOG = Transform("log", np.log, lambda x: np.exp(np.minimum(x, 700)), np.reciprocal)
LOGIT = Transform("logit", lambda x: np.log(x / (1 - x)), _expit, lambda x: 1 / (x * (1 - x)))


class Pooling(NamedTuple):
    transform: Transform
    terms: Callable[[Forecast, Ints], RatioTerms]  # given each row's site
    always_by_size: bool = False


def mean_terms(values: Floats) -> RatioTerms:
    return values, np.ones(len(values))


def auc_terms(forecast: Forecast, site: Ints) -> RatioTerms:
    """Mann and Whitney's statistic. A site with one class has no weight."""
    y, weight = forecast.observed.event, forecast.observed.weight
    excess = y - _site_means(y, weight, site)
    score = np.unique(forecast.risk, return_inverse=True)[1]
    place = np.unique(site * len(site) + score, return_inverse=True)[1]
    tied = totals(place, weight)
    rank = (tied.cumsum() - tied / 2)[place]
    centred = (rank - _site_means(rank, weight, site)) / totals(site, weight).clip(1e-300)[site]
    return excess**2 / 2 + excess * centred, excess**2


def shift_terms(forecast: Forecast, site: Ints) -> RatioTerms:
    """One Newton step from the intercept of all sites, which exists even without an event."""
    shift = calibration_in_the_large(forecast.observed, forecast.risk).value
    fitted = _expit(shift + log_odds(forecast.risk))
    information = fitted * (1 - fitted)
    return shift * information + forecast.observed.event - fitted, information


def slope_terms(forecast: Forecast, site: Ints) -> RatioTerms:
    """Likewise. Centring within each site leaves out the differences between them."""
    (intercept, slope), x = (each.value for each in forecast.line), log_odds(forecast.risk)
    fitted = _expit(intercept + slope * x)
    variance = (fitted * (1 - fitted)).clip(1e-300)
    centred = x - _site_means(x, variance * forecast.observed.weight, site)
    information = variance * centred**2
    return slope * information + centred * (forecast.observed.event - fitted), information


def _site_means(values: Floats | Bools, weight: Floats, site: Ints) -> Floats:
    return np.take(totals(site, values * weight) / totals(site, weight).clip(1e-300), site)


def weighted_by_size(terms: RatioTerms, site: Ints, observed: Observed) -> RandomEffects:
    """A site's variance is that of all patients over its size, the sum of its second terms."""
    top, bottom = (observed.weight / observed.weight.mean() * term for term in terms)
    sums, sizes = totals(site, top), totals(site, bottom)
    usable = sizes > 1e-12
    if usable.sum() < 2:
        raise NotEstimable("Fewer than two sites have an estimate.")
    residuals = totals(observed.unit, top - bottom * sums.sum() / sizes.sum())
    spread = sqrt(residuals @ residuals / sizes.sum())
    if spread < 1e-12:
        raise NotEstimable("The patients do not vary, so there is no standard error.")
    return random_effects(sums[usable] / sizes[usable], spread / np.sqrt(sizes[usable]))


def weighted_by_error(sites: list[Estimate], scale: Transform) -> RandomEffects:
    values, se = np.array([(each.estimate, each.se) for each in sites if each.se]).reshape(-1, 2).T
    return random_effects(scale.onto(values), se * scale.derivative(values))
