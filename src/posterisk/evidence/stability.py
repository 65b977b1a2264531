"""Bootstrap optimism (Harrell), instability (Riley and Collins), and variation between seeds."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Self, final

import numpy as np

from posterisk.core.counts import Count, Shown
from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Floats, Ints, Record
from posterisk.scoring.summary import Summary, limits
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS

_CORRECTED = ("auc", "log_loss", "brier", "calibration_slope", "calibration_in_the_large")
_BY_SEED = ("auc", "log_loss", "brier", "sensitivity", "specificity")
_BANDS = 20
_FEWEST_IN_BAND = 10
_ROWS_AT_ONCE = 10_000


@final
class Optimism(Record):
    """Optimism is a refit's metric on its bootstrap sample minus that on the cohort, averaged."""

    apparent: float | None = None
    optimism: float | None = None
    corrected: float | None = None
    refits: Shown = 0  # those in which the metric could be estimated
    reason: str | None = None


@final
class RiskInstability(Record):
    """How far risks move under refitting, averaged over a group of rows.

    A row's refit limits span 95% of its refitted risks. `absolute_change` is the mean absolute
    prediction error, and `crossing` is the classification instability index.
    """

    rows: Count
    risk: float
    refit_low: float
    refit_high: float
    posterior_low: float | None
    posterior_high: float | None
    absolute_change: float
    crossing: float  # the share of refits that put the row on the other side of the threshold


@final
class CurveSpread(Record):
    """A curve of the saved model on the cohort, and the limits of 95% of the refits' curves."""

    x: tuple[float, ...]
    original: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@final
class Instability(Record):
    key: str
    refits: Shown
    threshold: float
    optimism: dict[str, Optimism]  # by metric
    overall: RiskInstability
    bands: tuple[RiskInstability, ...]  # of equal size, by the saved model's risk
    calibration: CurveSpread  # observed rate against risk
    net_benefit: CurveSpread  # against the threshold


@final
class OverSeeds(Record):
    values: tuple[float, ...]
    mean: float
    sd: float


@final
class SeedStability(Record):
    seeds: tuple[Shown, ...]
    metrics: dict[str, OverSeeds]
    risk_sd: float  # the SD over seeds of a patient's risk, averaged over patients

    def suppressed(self) -> Self:
        """Hide metrics at the threshold, since two seeds' rates differ by only a few patients."""
        kept = {name: x for name, x in self.metrics.items() if not METRICS[name].at_threshold}
        return self.model_copy(update={"metrics": kept})


def seed_stability(runs: Mapping[int, Forecast]) -> SeedStability:
    """Summarise how the out-of-sample metrics vary between seeds."""
    columns = {name: [METRICS[name].of(run).value for run in runs.values()] for name in _BY_SEED}
    return SeedStability(
        seeds=tuple(runs),
        metrics={
            name: OverSeeds(values=tuple(values), mean=fmean(values), sd=stdev(values))
            for name, values in columns.items()
        },
        risk_sd=np.std([run.risk for run in runs.values()], axis=0, ddof=1).mean(),
    )


def instability(
    key: str,
    original: Summary,
    refits: Mapping[int, Forecast],
    sample_of: Callable[[int], Ints],
) -> Instability:
    """Compare the saved model with its bootstrap refits, each of which predicts the whole cohort.

    `sample_of` takes a refit's number and returns its training rows.
    """
    forecasts = list(refits.values())
    apparent = Forecast(forecasts[0].observed, original.risk, original.threshold)
    by_row = _instability_by_row(original, forecasts)
    order, weight = np.argsort(original.risk, kind="stable"), apparent.observed.without_ipcw.weight
    order = order[weight[order] > 0]
    bands = max(1, min(_BANDS, len(order) // _FEWEST_IN_BAND))
    everyone = [apparent, *forecasts]
    return Instability(
        key=key,
        refits=len(refits),
        threshold=original.threshold,
        optimism={name: _optimism(name, apparent, refits, sample_of) for name in _CORRECTED},
        overall=_mean_instability(by_row, order, weight),
        bands=tuple(
            _mean_instability(by_row, rows, weight) for rows in np.array_split(order, bands)
        ),
        calibration=_calibration_spread(everyone),
        net_benefit=_benefit_spread(everyone),
    )


def _optimism(
    name: str, original: Forecast, refits: Mapping[int, Forecast], sample_of: Callable[[int], Ints]
) -> Optimism:
    metric = METRICS[name]
    apparent, gaps, reason = metric.of(original), [], None
    if apparent.estimate is None:
        return Optimism(reason=apparent.reason)
    for number, refit in refits.items():
        try:
            gaps.append(metric.of(refit.take(sample_of(number))).value - metric.of(refit).value)
        except NotEstimable as error:
            reason = f"Not estimable in some refits. {error}"
    found = Optimism(apparent=apparent.estimate, refits=len(gaps), reason=reason)
    # Those that fail are the most overfitted, so many failures would understate the optimism.
    if len(gaps) < 0.9 * len(refits):
        return found
    optimism = fmean(gaps)
    return found.model_copy(update={"optimism": optimism, "corrected": apparent.value - optimism})


def _instability_by_row(original: Summary, refits: Sequence[Forecast]) -> dict[str, Floats | None]:
    thresholds = np.array([refit.threshold for refit in refits])[:, None]
    low, high, change, crossing = np.empty((4, len(original.risk)))
    for start in range(0, len(original.risk), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        risk, refitted = original.risk[rows], np.array([refit.risk[rows] for refit in refits])
        low[rows], high[rows] = limits(refitted)
        change[rows] = np.abs(refitted - risk).mean(axis=0)
        crossing[rows] = ((refitted >= thresholds) != (risk >= original.threshold)).mean(axis=0)
    return {
        "risk": original.risk,
        "refit_low": low,
        "refit_high": high,
        "posterior_low": original.low,
        "posterior_high": original.high,
        "absolute_change": change,
        "crossing": crossing,
    }


def _mean_instability(
    by_row: Mapping[str, Floats | None], rows: Ints, weight: Floats
) -> RiskInstability:
    means = {
        name: None if x is None else np.average(x[rows], weights=weight[rows])
        for name, x in by_row.items()
    }
    return RiskInstability.model_validate({"rows": len(rows), **means})


def _calibration_spread(forecasts: list[Forecast]) -> CurveSpread:
    lowest, highest = np.quantile(forecasts[0].risk, [0.01, 0.99]).round(3)
    grid = np.linspace(lowest, highest, 40)
    smooths = (each.curve for each in forecasts)
    return _spread(grid, [np.interp(grid, s.windows.anchors, s.fitted).clip(0, 1) for s in smooths])


def _benefit_spread(forecasts: list[Forecast]) -> CurveSpread:
    grid = np.linspace(0, min(0.9, max(0.2, 3 * forecasts[0].threshold)), 31)[1:]
    curves = np.array([each.decision_curve(grid) for each in forecasts])
    estimable = ~np.isnan(curves).any(axis=0)
    return _spread(grid[estimable], list(curves[:, estimable]))


def _spread(grid: Floats, curves: list[Floats]) -> CurveSpread:
    """Summarise the refits' curves around the saved model's, which comes first in `curves`."""
    low, high = limits(np.array(curves[1:]))
    return CurveSpread(x=tuple(grid), original=tuple(curves[0]), low=tuple(low), high=tuple(high))
