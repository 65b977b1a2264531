"""A random-effects summary of one estimate from each of several sites."""

from dataclasses import dataclass
from math import sqrt
from typing import final

import numpy as np
import scipy

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Floats


@final
@dataclass(frozen=True)
class RandomEffects:
    mean: float
    se: float
    tau: float
    i_squared: float
    sites: int
    influence: Floats  # each site's on the mean; see `site_influence`

    @property
    def limits(self) -> Floats:
        """95% limits of the mean, on sites - 1 degrees of freedom."""
        return self._around(self.se, self.sites - 1)

    @property
    def prediction_limits(self) -> Floats:
        """95% limits of the true value at a new site, on sites - 2 degrees of freedom."""
        if self.sites < 3:
            raise NotEstimable("A prediction interval needs three sites or more.")
        return self._around(sqrt(self.se**2 + self.tau**2), self.sites - 2)

    def _around(self, se: float, df: int) -> Floats:
        half_width = se * float(scipy.special.stdtrit(df, 0.975))
        return np.array([self.mean - half_width, self.mean + half_width])


def random_effects(estimates: Floats, se: Floats) -> RandomEffects:
    """Random-effects meta-analysis by REML, with Hartung and Knapp's standard error.

    It assumes that site i's estimate is normal about the mean, with variance se_i² + τ². The mean
    is weighted by w = 1 / (se² + τ²). Its variance is max(1, Q / (sites - 1)) / Σ w, where Q = Σ w
    (estimate - mean)², so it is never below the usual one (Hartung and Knapp, Statistics in
    Medicine 2001;20:1771-1782). This is metafor's `rma(method = "REML", test = "adhoc")`, with
    `pi.type = "riley"`.
    """
    sites, variance = len(estimates), se**2
    if sites < 2:
        raise NotEstimable("Fewer than two sites have an estimate with a standard error.")

    def fit(tau2: float) -> tuple[Floats, float, float]:
        weight = 1 / (variance + tau2)
        mean = float(np.average(estimates, weights=weight))
        return weight, mean, float(weight @ (estimates - mean) ** 2)

    def deviance(tau: float) -> float:
        weight, _, q = fit(tau**2)
        return float(q + np.log(weight.sum()) - np.log(weight).sum())

    # The restricted likelihood can have two modes, so a grid finds the one to refine.
    grid = np.linspace(0, 1, 33) ** 2 * 2 * (np.ptp(estimates) + se.min())
    best = int(np.argmin([deviance(tau) for tau in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    refined = scipy.optimize.minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-12})
    tau = float(refined.x) if refined.fun < deviance(0) - 1e-12 else 0.0

    weight, mean, q = fit(tau**2)
    precision = 1 / variance
    others = precision @ (precision.sum() - precision)
    typical = (sites - 1) * precision.sum() / others if others else 0.0
    i_squared = float(tau**2 / (tau**2 + typical)) if tau else 0.0
    mean_variance = max(1, q / (sites - 1)) / weight.sum()
    influence = site_influence(estimates, weight)
    return RandomEffects(mean, sqrt(mean_variance), tau, i_squared, sites, influence)


def site_influence(estimates: Floats, weight: Floats) -> Floats:
    """Each site's part in the error of a weighted mean.

    Their sum of squares is the mean's robust variance, with the small-sample correction HC2. With
    equal weights that is the usual variance of a mean.

    >>> float(np.linalg.norm(site_influence(np.array([1.0, 3.0]), np.ones(2))).round(9))
    1.0
    """
    share = weight / weight.sum()
    return np.asarray(share * (estimates - share @ estimates) / np.sqrt((1 - share).clip(1e-12)))
