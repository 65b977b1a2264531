"""Summaries across sites.

A site's own standard error rises and falls with its outcomes. Weighting by it biases a summary when
events are few, and lets a site without any dominate a mean loss. So means, and every metric of
sparse sites, are weighted by size.
"""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from posterisk import stats
from posterisk.core.estimates import Estimate
from posterisk.core.records import Bools, Floats, Ints
from posterisk.evidence.estimate import estimate_of, recorded
from posterisk.evidence.groups import Partition
from posterisk.evidence.records import SiteSummary
from posterisk.evidence.sample import Measured, Sample
from posterisk.stats.inputs import log_odds
from posterisk.stats.random_effects import RandomEffects, random_effects
from posterisk.stats.scores import row_log_loss

# With m events a site, weighting by the sites' own errors raises O:E by about 1 / 2m.
_WELL_FILLED = 25

# Two terms for each row. The ratio of their sums over a site is the metric there.
Terms = tuple[Floats, Floats]


class Scale(NamedTuple):
    """A scale on which a metric's true values may be taken as normal between sites."""

    name: str
    onto: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]


def _auc(y: Bools, p: Floats, site: Ints) -> Terms:
    """Mann and Whitney's statistic. A site with one class has no weight."""
    excess = y - _site_means(y, np.ones(len(y)), site)
    rank = np.asarray(pd.Series(p).groupby(site).rank(pct=True), np.float64)
    centred = rank - _site_means(rank, np.ones(len(y)), site)
    return excess**2 / 2 + excess * centred, excess**2


def _shift(y: Bools, p: Floats, site: Ints) -> Terms:
    """One Newton step from the intercept of all sites, which exists even without an event."""
    shift = stats.calibration_in_the_large(y, p).value
    fitted = expit(shift + log_odds(p))
    information = fitted * (1 - fitted)
    return shift * information + y - fitted, information


def _slope(y: Bools, p: Floats, site: Ints) -> Terms:
    """Likewise. Centring within each site leaves out the differences between them."""
    intercept, slope = (each.value for each in stats.cox_calibration(y, p))
    x = log_odds(p)
    fitted = expit(intercept + slope * x)
    variance = (fitted * (1 - fitted)).clip(1e-300)
    centred = x - _site_means(x, variance, site)
    information = variance * centred**2
    return slope * information + centred * (y - fitted), information


def _site_means(values: Floats | Bools, weight: Floats, site: Ints) -> Floats:
    means: Floats = (np.bincount(site, values * weight) / np.bincount(site, weight))[site]
    return means


_PLAIN = Scale("plain", np.positive, np.positive, np.ones_like)
_LOG = Scale("log", np.log, lambda x: np.exp(np.minimum(x, 700)), np.reciprocal)
_LOGIT = Scale("logit", logit, expit, lambda x: 1 / (x * (1 - x)))
_METRICS: dict[str, tuple[Scale, Callable[[Bools, Floats, Ints], Terms]]] = {
    "auc": (_LOGIT, _auc),
    "log_loss": (_LOG, lambda y, p, _: (row_log_loss(y, p), np.ones(len(y)))),
    "brier": (_LOGIT, lambda y, p, _: ((y - p) ** 2, np.ones(len(y)))),
    "oe_ratio": (_LOG, lambda y, p, _: (y.astype(float), p)),
    "calibration_in_the_large": (_PLAIN, _shift),
    "calibration_slope": (_PLAIN, _slope),
}
_MEANS = ("log_loss", "brier")


def across_sites(
    sample: Sample, sites: Partition, measured: list[Measured]
) -> dict[str, SiteSummary]:
    """`measured` holds each site's own metrics."""
    site = site_of_rows(sites)
    rarer = [
        min(len(np.unique(sample.patient[rows][sample.y[rows] == value])) for value in (0, 1))
        for rows in sites.values()
    ]
    sparse, summaries = np.mean(rarer) < _WELL_FILLED, {}
    for name, (scale, terms) in _METRICS.items():
        try:
            if sparse or name in _MEANS:
                top, bottom = np.mean([terms(sample.y, p, site) for p in sample.risk], axis=0)
                fit = _rescaled(weighted_by_size((top, bottom), site, sample.patient), scale)
            else:
                fit = _weighted_by_error([each[name] for each in measured], scale)
        except stats.NotEstimable as error:
            absent = Estimate(reason=str(error))
            summaries[name] = SiteSummary(sites=0, mean=absent, new_site=absent, scale=scale.name)
        else:
            summaries[name] = _summary(fit, scale, len(sites))
    return summaries


def site_of_rows(sites: Partition) -> Ints:
    site = np.empty(sum(map(len, sites.values())), dtype=np.int64)
    for number, rows in enumerate(sites.values()):
        site[rows] = number
    return site


def weighted_by_size(terms: Terms, site: Ints, patient: Ints) -> RandomEffects:
    """A site's variance is that of all patients over its size, the sum of its second terms."""
    totals, sizes = (np.bincount(site, term) for term in terms)
    usable = sizes > 1e-12
    if usable.sum() < 2:
        raise stats.NotEstimable("Fewer than two sites have an estimate.")
    residuals = np.bincount(patient, terms[0] - terms[1] * totals.sum() / sizes.sum())
    spread = sqrt(residuals @ residuals / sizes.sum())
    if spread < 1e-12:
        raise stats.NotEstimable("The patients do not vary, so there is no standard error.")
    return random_effects(totals[usable] / sizes[usable], spread / np.sqrt(sizes[usable]))


def _rescaled(fit: RandomEffects, scale: Scale) -> RandomEffects:
    """By the delta method, so that limits stay among the values that the metric can take."""
    mean = np.array([fit.mean]).round(12)
    with np.errstate(all="ignore"):
        onto, stretch = float(scale.onto(mean)[0]), float(scale.derivative(mean)[0])
    if not np.isfinite(onto):
        raise stats.NotEstimable(f"It is {mean[0]:g} at every site, with no standard error.")
    return replace(fit, mean=onto, se=fit.se * stretch, tau=fit.tau * stretch)


def _weighted_by_error(sites: list[Estimate | str], scale: Scale) -> RandomEffects:
    usable = [site for site in sites if isinstance(site, Estimate) and site.se]
    values, se = np.array([(site.estimate, site.se) for site in usable]).reshape(-1, 2).T
    return random_effects(scale.onto(values), se * scale.derivative(values))


def _summary(fit: RandomEffects, scale: Scale, sites: int) -> SiteSummary:
    note = None
    if fit.sites < sites:
        note = f"From {fit.sites} of {sites} sites; the rest give it no standard error."

    def around(limits: Floats) -> Estimate:
        mean, low, high = scale.back(np.r_[fit.mean, limits]).tolist()
        return Estimate(mean, low, high, reason=note)

    return SiteSummary(
        sites=fit.sites,
        mean=recorded(around(fit.limits)),
        new_site=estimate_of(lambda: around(fit.prediction_limits)),
        tau=fit.tau,
        i_squared=fit.i_squared,
        scale=scale.name,
    )
