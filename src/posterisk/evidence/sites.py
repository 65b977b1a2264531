"""Random-effects meta-analysis of a model's metrics across sites, and paired differences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, final

import numpy as np

from posterisk.core.counts import Shown
from posterisk.core.estimates import Interval, NotEstimable, averaged, estimate_of
from posterisk.core.records import Floats, Ints, Record
from posterisk.evidence.groups import Group
from posterisk.evidence.predictions import AssessedRows
from posterisk.stats.across_sites import Pooling, Transform, weighted_by_error, weighted_by_size
from posterisk.stats.decisions import row_benefit
from posterisk.stats.forecast import Forecast
from posterisk.stats.intervals import Difference, wald
from posterisk.stats.metrics import METRICS, metrics_for
from posterisk.stats.paired import student_test
from posterisk.stats.random_effects import RandomEffects, site_influence

# With m events per site, inverse-variance weights bias O:E upwards by about 1 / (2m). Below this
# many, sites are weighted by size.
_ENOUGH_EVENTS_PER_SITE = 25


@final
class SiteSummary(Record):
    """A random-effects summary of one metric over the sites where it can be estimated."""

    sites: Shown
    mean: Interval
    new_site: Interval  # the prediction interval
    tau: float | None = None  # the SD between sites, on `scale`
    i_squared: float | None = None
    scale: str


def across_sites(
    forecasts: Sequence[Forecast], tested: AssessedRows, sites: Sequence[Group]
) -> dict[str, SiteSummary]:
    """Pool each metric over the sites. `sites` holds each site's own estimates."""
    summaries = {}
    for name, metric in metrics_for(tested.observed).items():
        if metric.across_sites is None:
            continue
        scale = metric.across_sites.transform
        try:
            fit = _fit(metric.across_sites, forecasts, tested, [each[name] for each in sites])
        except NotEstimable as error:
            absent = Interval(reason=str(error))
            summaries[name] = SiteSummary(sites=0, mean=absent, new_site=absent, scale=scale.name)
        else:
            summaries[name] = _summary(fit, scale, len(sites))
    return summaries


def _fit(
    pooling: Pooling, forecasts: Sequence[Forecast], tested: AssessedRows, sites: list[Interval]
) -> RandomEffects:
    scale, terms, always_by_size = pooling
    if terms and (always_by_size or tested.rarer_outcome_by_site < _ENOUGH_EVENTS_PER_SITE):
        top, bottom = np.mean([terms(each, tested.by_site) for each in forecasts], axis=0)
        return scale.of(weighted_by_size((top, bottom), tested.by_site))
    return weighted_by_error(sites, scale)


def _summary(fit: RandomEffects, scale: Transform, sites: int) -> SiteSummary:
    note = None
    if fit.sites < sites:
        note = f"From {fit.sites} of {sites} sites; the rest give no estimate or no standard error."

    def around(limits: Floats) -> Interval:
        mean, low, high = scale.inverse(np.r_[fit.mean, limits]).tolist()
        return Interval(mean, low, high, reason=note)

    return SiteSummary(
        sites=fit.sites,
        mean=around(fit.limits),
        new_site=estimate_of(lambda: around(fit.prediction_limits)),
        tau=fit.tau,
        i_squared=fit.i_squared,
        scale=scale.name,
    )


def _mean_se(by_row: Callable[[Forecast], Floats]) -> Callable[[Forecast, Forecast], float]:
    return lambda a, b: a.observed.loss_test(by_row(a) - by_row(b)).se


def _concordance_se(first: Forecast, second: Forecast) -> float:
    one, other = (METRICS["c_index"].linearised(each) for each in (first, second))
    return one.minus(other).se if one and other else 0.0


# The metrics on which models are compared over held-out sites, with the standard error that their
# gap would have if the sites did not differ.
GAPS_OVER_SITES = {
    "auc": lambda a, b: a.observed.auc_test(a.risk, b.risk).se,
    "c_index": _concordance_se,
    "log_loss": _mean_se(lambda f: f.log_losses),
    "brier": _mean_se(lambda f: f.squared_errors),
    "net_benefit": _mean_se(lambda f: row_benefit(f.observed.event, f.positive, f.threshold)),
}


class SiteGap(NamedTuple):
    """The difference between two models' means over sites, with Student's interval and test."""

    value: float
    se: float
    df: int

    @property
    def interval(self) -> Interval:
        return wald(self.value, self.se, df=self.df)

    @property
    def test(self) -> Difference:
        if abs(self.value) < 1e-12:
            return Difference(self.value, self.se, 0.0, 1.0)
        return student_test(self.value, self.se, self.df)


@final
@dataclass(frozen=True)
class SiteMean:
    """A model's headline figure when sites are held out, with each site's influence on it."""

    metric: str
    forecasts: Sequence[Forecast]
    value: float
    influence: Floats
    sites: int

    def minus(self, other: "SiteMean") -> SiteGap:
        """The paired difference, with a cluster-robust standard error over the sites.

        A few sites can agree by chance, so the error is never below that of the pooled patients.
        """
        pairs = zip(self.forecasts, other.forecasts, strict=True)
        pooled = fmean(GAPS_OVER_SITES[self.metric](*pair) for pair in pairs)
        between = float(np.linalg.norm(self.influence - other.influence))
        df = min(self.sites, other.sites) - 1
        return SiteGap(self.value - other.value, max(between, pooled), df)


def site_mean(metric: str, forecasts: Sequence[Forecast], tested: AssessedRows) -> SiteMean:
    """Average a metric over sites. Raises `NotEstimable` if fewer than two have an estimate."""
    pooling, members = METRICS[metric].across_sites, tested.sites.values()
    sites = [_at_site(metric, forecasts, rows) for rows in members]
    if pooling:
        fit = _fit(pooling, forecasts, tested, sites)
        mean = pooling.transform.inverse(np.array([fit.mean]))
        influence = fit.influence / pooling.transform.derivative(mean)
        return SiteMean(metric, forecasts, float(mean[0]), influence, fit.sites)
    # Net benefit is a sum over patients, so each site counts by its size.
    known = np.array([each.estimate is not None for each in sites])
    if known.sum() < 2:
        raise NotEstimable("Fewer than two sites have an estimate.")
    sizes = known * np.array([tested.observed.without_ipcw.weight[rows].sum() for rows in members])
    influence = site_influence(np.array([each.estimate or 0.0 for each in sites]), sizes)
    value = averaged([METRICS[metric].of(each) for each in forecasts]).value
    return SiteMean(metric, forecasts, value, influence, int(known.sum()))


def _at_site(metric: str, forecasts: Sequence[Forecast], rows: Ints) -> Interval:
    return estimate_of(lambda: averaged([METRICS[metric].of(f.take(rows)) for f in forecasts]))
