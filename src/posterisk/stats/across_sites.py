"""Random-effects meta-analysis of a metric across sites: its scale, and the sites' weights.

A site's own standard error is correlated with its estimate. Inverse-variance weights therefore bias
the summary when events are few, and let a site without any dominate a mean loss. So means, and
every metric of sparse sites, are weighted by size. For that, the metric is written as a ratio of
two sums over a site's rows.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import sqrt
from typing import NamedTuple, final

import numpy as np
import scipy

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.forecast import Forecast
from posterisk.stats.inputs import totals
from posterisk.stats.observed import Observed
from posterisk.stats.outcomes import WeightedOutcomes
from posterisk.stats.random_effects import RandomEffects, random_effects
from posterisk.stats.scores import row_log_loss

# Two weighted terms for each row. The ratio of their sums over a site is the metric there.
RatioTerms = tuple[Floats, Floats]


class Transform(NamedTuple):
    """A scale on which a metric's true values may be taken as normal between sites."""

    name: str
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]

    def of(self, fit: RandomEffects) -> RandomEffects:
        """The fit on this scale, by the delta method, so that its limits are possible values."""
        mean = np.array([fit.mean]).round(12)
        with np.errstate(all="ignore"):
            transformed, derivative = float(self.forward(mean)[0]), float(self.derivative(mean)[0])
        if not np.isfinite(transformed):
            raise NotEstimable(f"It is {mean[0]:g} at every site, with no standard error.")
        se, tau, influence = fit.se * derivative, fit.tau * derivative, fit.influence * derivative
        return replace(fit, mean=transformed, se=se, tau=tau, influence=influence)


def _expit(x: Floats) -> Floats:
    return np.asarray(scipy.special.expit(x))


PLAIN = Transform("plain", np.positive, np.positive, np.ones_like)
LOG = Transform("log", np.log, lambda x: np.exp(np.minimum(x, 700)), np.reciprocal)
LOGIT = Transform("logit", lambda x: np.log(x / (1 - x)), _expit, lambda x: 1 / (x * (1 - x)))


@final
@dataclass(frozen=True)
class BySite:
    """Outcomes with censoring estimated by site. A site that misses the horizon has no weight."""

    site: Ints
    observed: WeightedOutcomes
    response: Floats
    response_weight: Floats

    @classmethod
    def of(cls, observed: Observed, sites: Iterable[Ints]) -> "BySite":
        site, (weight, values, plain) = (
            np.zeros(len(observed), np.int64),
            np.zeros((3, len(observed))),
        )
        for number, rows in enumerate(sites):
            site[rows] = number
            with suppress(NotEstimable):
                own = observed.within(rows)
                weight[rows], values[rows], plain[rows] = (
                    own.weight,
                    own.response(),
                    own.without_ipcw.weight,
                )
        scale = observed.weight.mean()
        by_site = WeightedOutcomes(observed.event, weight / scale, observed.variance)
        return cls(site, by_site, values, plain / scale)


class Pooling(NamedTuple):
    transform: Transform
    terms: Callable[[Forecast, BySite], RatioTerms] | None  # None weights by inverse variance
    always_by_size: bool = False


def mean_terms(values: Floats, by: BySite) -> RatioTerms:
    """For a mean: Σ w × value / Σ w."""
    return by.observed.weight * values, by.observed.weight


def log_loss_terms(forecast: Forecast, by: BySite) -> RatioTerms:
    return mean_terms(row_log_loss(by.observed.event, forecast.risk), by)


def brier_terms(forecast: Forecast, by: BySite) -> RatioTerms:
    return mean_terms((by.observed.event - forecast.risk) ** 2, by)


def ratio_terms(forecast: Forecast, by: BySite) -> RatioTerms:
    """For the O:E ratio: Σ w × response / Σ w × risk."""
    return by.response_weight * by.response, by.response_weight * forecast.risk


def auc_terms(forecast: Forecast, by: BySite) -> RatioTerms:
    """For the AUC, as the Mann-Whitney statistic. A site with one class has no weight."""
    y, weight, site = by.observed.event, by.observed.weight, by.site
    excess = y - _site_means(y, weight, site)
    score = np.unique(forecast.risk, return_inverse=True)[1]
    place = np.unique(site * len(site) + score, return_inverse=True)[1]
    tied = totals(place, weight)
    rank = (tied.cumsum() - tied / 2)[place]
    centred = (rank - _site_means(rank, weight, site)) / totals(site, weight).clip(1e-300)[site]
    return weight * (excess**2 / 2 + excess * centred), weight * excess**2


def shift_terms(forecast: Forecast, by: BySite) -> RatioTerms:
    """For calibration in the large: a one-step estimator from the pooled intercept.

    Unlike a site's own maximum likelihood estimate, it is finite even when the site has no event.
    """
    shift = forecast.observed.calibration_in_the_large(forecast.risk).value
    _, score, information = _along_line(forecast, by, shift, 1.0)
    return shift * information + score, information


def slope_terms(forecast: Forecast, by: BySite) -> RatioTerms:
    """For the slope: a one-step estimator from the pooled line, with risks centred by site."""
    intercept, slope = (each.value for each in forecast.line)
    x, score, information = _along_line(forecast, by, intercept, slope)
    centred = x - _site_means(x, information, by.site)
    return slope * information * centred**2 + centred * score, information * centred**2


def _along_line(
    forecast: Forecast, by: BySite, intercept: float, slope: float
) -> tuple[Floats, Floats, Floats]:
    """The risks on the calibration line's scale, and each row's score and information there."""
    x, score, information = forecast.observed.line_terms(
        forecast.risk, by.response, intercept, slope
    )
    return x, by.response_weight * score, by.response_weight * information.clip(1e-300)


def _site_means(values: Floats | Bools, weight: Floats, site: Ints) -> Floats:
    return np.take(totals(site, values * weight) / totals(site, weight).clip(1e-300), site)


def weighted_by_size(terms: RatioTerms, by: BySite) -> RandomEffects:
    """Pool the sites' ratios, each with the pooled variance of a patient over the site's size.

    The size is the sum of the site's denominator terms. This assumes that patients vary alike at
    every site. In a survey, the variance also grows with the weights of the site's rows.
    """
    numerator, denominator = terms
    sums, sizes = totals(by.site, numerator), totals(by.site, denominator)
    usable = sizes > 1e-12
    if usable.sum() < 2:
        raise NotEstimable("Fewer than two sites have an estimate.")
    residuals, sampling = numerator - denominator * sums.sum() / sizes.sum(), by.observed.sampling
    by_unit = by.observed.variance.deviations(residuals)
    noise = (
        totals(by.site, denominator * sampling.weight / sampling.weight.mean())
        if sampling
        else sizes
    )
    spread = sqrt(by_unit @ by_unit / noise.sum())
    if spread < 1e-12:
        raise NotEstimable("The patients do not vary, so there is no standard error.")
    sums, sizes, noise = sums[usable], sizes[usable], noise[usable]
    return _among_all(random_effects(sums / sizes, spread * np.sqrt(noise) / sizes), usable)


def weighted_by_error(sites: list[Interval], scale: Transform) -> RandomEffects:
    """Pool by inverse variance, with standard errors carried to `scale` by the delta method."""
    values, se = np.array([(each.estimate, each.se) for each in sites if each.se]).reshape(-1, 2).T
    fit = random_effects(scale.forward(values), se * scale.derivative(values))
    return _among_all(fit, np.array([bool(each.se) for each in sites]))


def _among_all(fit: RandomEffects, usable: Bools) -> RandomEffects:
    """With no influence for a site that was left out, so that two fits can be paired."""
    influence = np.zeros(len(usable))
    influence[usable] = fit.influence
    return replace(fit, influence=influence)
