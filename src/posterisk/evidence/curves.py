"""One model's ROC, calibration and decision curves, on grids that show no patient's own risk."""

from functools import partial
from typing import Annotated, final

import numpy as np
from pydantic import Field

from posterisk.core.counts import BinCount
from posterisk.core.estimates import Interval, estimate_of
from posterisk.core.records import Floats, Record
from posterisk.evidence.risk_groups import RiskGroup, risk_groups
from posterisk.stats.calibration import BIN_EDGES, bin_of
from posterisk.stats.decisions import benefits, rates, sweep
from posterisk.stats.discrimination import roc_points
from posterisk.stats.forecast import Forecast
from posterisk.stats.inputs import totals
from posterisk.stats.observed import Observed
from posterisk.stats.replicates import Replicates

_ROC_STEPS = 200
_CURVE_POINTS = 81
_ROWS_BEYOND_CURVE = 4
# Every hundredth, and finer where the thresholds of a rare outcome lie.
_THRESHOLDS = np.union1d(np.arange(1, 100) / 100, np.array([1, 2, 3, 5, 7, 15, 25, 35, 45]) / 1000)
_EVEN_EDGES = np.arange(51) / 50
_LOG_ODDS_EDGES = 1 / (1 + np.exp(-np.arange(-18, 19) / 2))


@final
class Roc(Record):
    """A thinned curve from (0, 0) to (1, 1)."""

    false_positive_rate: tuple[float, ...]
    sensitivity: tuple[float, ...]


@final
class SmoothCurve(Record):
    """Lowess of the outcome on risk, with a pointwise 95% band."""

    risk: tuple[float, ...]
    observed: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@final
class RiskBin(Record):
    """The rows whose risk lies in [start, stop). Empty bins are left out.

    `rows` counts those with a known outcome. The risks take censored rows into account too.
    """

    start: float
    stop: float
    rows: BinCount
    events: BinCount
    mean_risk: float
    observed: Interval
    weight: Annotated[float, Field(exclude=True)] = 1.0  # of all its rows, for merging


@final
class Histogram(Record):
    """Rows of known outcome, by risk; there is one more edge than there are counts."""

    edges: tuple[float, ...]
    events: tuple[BinCount, ...]
    non_events: tuple[BinCount, ...]


@final
class CutPoint(Record):
    """Classification metrics and net benefit at one threshold."""

    threshold: float
    tp: BinCount
    fp: BinCount
    sensitivity: float | None
    specificity: float | None
    ppv: float | None
    npv: float | None
    f1: float | None
    mcc: float | None
    net_benefit: float
    net_benefit_low: float
    net_benefit_high: float
    treat_all: float


@final
class Curves(Record):
    roc: Roc | None  # None when there is one class
    calibration: SmoothCurve | None  # None when the ICI is not estimable
    bins: tuple[RiskBin, ...]  # ten of equal width, as in ECE, MCE and Brier's parts
    tenths: tuple[RiskBin, ...]  # up to ten of equal size, which suit a rare outcome
    distribution: Histogram  # 50 bins of equal width
    log_odds_distribution: Histogram  # edges are risks, evenly spaced in log-odds
    sweep: tuple[CutPoint, ...]
    incidence: tuple[RiskGroup, ...] = ()  # with follow-up
    is_weighted: Annotated[bool, Field(exclude=True)] = False


def curves_of(replicates: Replicates) -> Curves:
    forecast = replicates.forecast
    tenths = np.unique([0, *_rounded(np.quantile(forecast.risk, BIN_EDGES[1:-1])), 1])
    return Curves(
        roc=_roc(forecast),
        calibration=_smooth_curve(replicates),
        bins=_bins(forecast, BIN_EDGES),
        tenths=_bins(forecast, tenths),
        distribution=_histogram(forecast, _EVEN_EDGES),
        log_odds_distribution=_histogram(forecast, _LOG_ODDS_EDGES),
        sweep=_sweep(replicates, np.union1d(_THRESHOLDS, forecast.threshold)),
        incidence=risk_groups(forecast),
        is_weighted=forecast.observed.is_reweighted,
    )


def _smooth_curve(replicates: Replicates) -> SmoothCurve | None:
    """The lowess calibration curve with its bootstrap band, without the sparse extremes."""
    p, curve = replicates.forecast.risk, replicates.forecast.curve
    if len(p) <= 2 * _ROWS_BEYOND_CURVE:
        return None
    start, stop = _rounded(np.sort(p)[[_ROWS_BEYOND_CURVE, -1 - _ROWS_BEYOND_CURVE]])
    grid = np.unique(np.linspace(start, stop, _CURVE_POINTS).round(7))
    observed, low, high = (
        tuple(np.interp(grid, curve.windows.anchors, line).clip(0, 1).round(7).tolist())
        for line in (curve.fitted, *_band(replicates.smooth[0], replicates.resamples.tail))
    )
    return SmoothCurve(risk=tuple(grid.tolist()), observed=observed, low=low, high=high)


def _band(resampled: Floats, tail: float) -> Floats:
    return np.quantile(np.sort(resampled), [tail, 1 - tail], axis=1)  # a sort first is the faster


def _rounded(risks: Floats) -> list[float]:
    return [float(f"{risk:.3g}") for risk in risks]


def _roc(forecast: Forecast) -> Roc | None:
    if not forecast.observed.minority_class_size:
        return None
    fpr, tpr = roc_points(forecast.observed, forecast.risk, _ROC_STEPS)
    return Roc(false_positive_rate=tuple(fpr.tolist()), sensitivity=tuple(tpr.tolist()))


def _bins(forecast: Forecast, edges: Floats) -> tuple[RiskBin, ...]:
    observed, place = forecast.observed, bin_of(forecast.risk, edges)
    weight = observed.without_ipcw.weight
    # A row without weight is still a patient to be counted, in the nearest bin that has any.
    filled = np.flatnonzero(totals(place, weight))
    place = filled[np.searchsorted(filled, place).clip(max=len(filled) - 1)]
    parts = {index: place == index for index in filled}
    return tuple(
        RiskBin(
            start=edges[index],
            stop=edges[index + 1],
            rows=int(observed.counted[rows].sum()),
            events=int(observed.event[rows].sum()),
            mean_risk=np.average(forecast.risk[rows], weights=weight[rows]),
            observed=estimate_of(partial(observed.risk_among, rows)),
            weight=weight[rows].sum(),
        )
        for index, rows in parts.items()
    )


def _histogram(forecast: Forecast, edges: Floats) -> Histogram:
    counted = forecast.observed.counted
    y, place = forecast.observed.event[counted], bin_of(forecast.risk[counted], edges)
    events, non_events = (
        tuple(np.bincount(place[rows], minlength=len(edges) - 1).tolist()) for rows in (y, ~y)
    )
    return Histogram(edges=tuple(edges.tolist()), events=events, non_events=non_events)


def _sweep(replicates: Replicates, thresholds: Floats) -> tuple[CutPoint, ...]:
    observed, p = replicates.forecast.observed, replicates.forecast.risk
    cells = sweep(observed, p, thresholds)
    columns = rates(cells) | benefits(cells, thresholds) | {"threshold": thresholds}
    counted = Observed.of(observed.event, weight=observed.counted)
    columns["tp"], columns["fp"] = sweep(counted, p, thresholds)[:2]
    # Under censoring the resamples use fixed censoring weights, so the band is shifted to centre on
    # the estimated curve.
    benefit = replicates.forecast.decision_curve(thresholds)
    band = _band(replicates.decision_curve(thresholds), replicates.resamples.tail)
    band += benefit - columns["net_benefit"]
    columns["net_benefit"] = benefit
    columns["net_benefit_low"], columns["net_benefit_high"] = band
    fields = list(CutPoint.model_fields)
    table = np.column_stack([columns[name] for name in fields])[~np.isnan(benefit)]
    rows = np.where(np.isnan(table), np.array(None), table).tolist()
    return tuple(CutPoint.model_validate(dict(zip(fields, row, strict=True))) for row in rows)
