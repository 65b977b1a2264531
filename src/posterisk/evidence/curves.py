"""What the report draws of one model: aggregates, on grids that quote no patient's risk."""

from functools import partial

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.evidence.estimate import estimate_of
from posterisk.evidence.records import Curves, CutPoint, Histogram, RiskBin, Roc, SmoothCurve
from posterisk.evidence.sample import Sample
from posterisk.stats import proportion, replicates
from posterisk.stats.calibration import BIN_EDGES, bin_of
from posterisk.stats.decisions import benefits, rates, sweep
from posterisk.stats.discrimination import roc_points
from posterisk.stats.resampling import Resamples
from posterisk.stats.smoothing import Lowess

_ROC_STEPS = 200
_CURVE_POINTS = 81
_ROWS_BEYOND_CURVE = 4
# Every hundredth, and finer where the thresholds of a rare outcome lie.
_THRESHOLDS = np.union1d(np.arange(1, 100) / 100, np.array([1, 2, 3, 5, 7, 15, 25, 35, 45]) / 1000)
_EVEN_EDGES = np.arange(51) / 50
_LOG_ODDS_EDGES = 1 / (1 + np.exp(-np.arange(-18, 19) / 2))


def curves(sample: Sample, calibration: SmoothCurve | None, by: Resamples) -> Curves:
    y, p = sample.y, sample.risk[0]
    tenths = np.unique([0, *_rounded(np.quantile(p, BIN_EDGES[1:-1])), 1])
    return Curves(
        roc=_roc(y, p),
        calibration=calibration,
        bins=_bins(y, p, sample.patient, BIN_EDGES),
        tenths=_bins(y, p, sample.patient, tenths),
        distribution=_histogram(y, p, _EVEN_EDGES),
        log_odds_distribution=_histogram(y, p, _LOG_ODDS_EDGES),
        sweep=_sweep(y, p, np.union1d(_THRESHOLDS, sample.threshold), by),
    )


def smooth_curve(p: Floats, curve: Lowess, resampled: Floats) -> SmoothCurve | None:
    """The curve and its band, short of the last few rows at each end, where it is a guess."""
    if len(p) <= 2 * _ROWS_BEYOND_CURVE:
        return None
    start, stop = _rounded(np.sort(p)[[_ROWS_BEYOND_CURVE, -1 - _ROWS_BEYOND_CURVE]])
    grid = np.unique(np.linspace(start, stop, _CURVE_POINTS).round(7))
    observed, low, high = (
        tuple(np.interp(grid, curve.windows.anchors, line).clip(0, 1).round(7).tolist())
        for line in (curve.fitted, *_band(resampled))
    )
    return SmoothCurve(risk=tuple(grid.tolist()), observed=observed, low=low, high=high)


def _band(resampled: Floats) -> Floats:
    return np.quantile(np.sort(resampled), [0.025, 0.975], axis=1)  # a sort first is the faster


def _rounded(risks: Floats) -> list[float]:
    return [float(f"{risk:.3g}") for risk in risks]


def _roc(y: Bools, p: Floats) -> Roc | None:
    if y.all() or not y.any():
        return None
    fpr, tpr = roc_points(y, p, _ROC_STEPS)
    return Roc(false_positive_rate=tuple(fpr.tolist()), sensitivity=tuple(tpr.tolist()))


def _bins(y: Bools, p: Floats, patient: Ints, edges: Floats) -> tuple[RiskBin, ...]:
    place = bin_of(p, edges)
    members = {index: place == index for index in np.flatnonzero(np.bincount(place))}
    return tuple(
        RiskBin(
            start=edges[index],
            stop=edges[index + 1],
            rows=int(rows.sum()),
            events=int(y[rows].sum()),
            mean_risk=p[rows].mean(),
            observed=estimate_of(partial(proportion, y[rows], patient=patient[rows])),
        )
        for index, rows in members.items()
    )


def _histogram(y: Bools, p: Floats, edges: Floats) -> Histogram:
    place = bin_of(p, edges)
    events, non_events = (
        tuple(np.bincount(place[rows], minlength=len(edges) - 1).tolist()) for rows in (y, ~y)
    )
    return Histogram(edges=tuple(edges.tolist()), events=events, non_events=non_events)


def _sweep(y: Bools, p: Floats, thresholds: Floats, by: Resamples) -> tuple[CutPoint, ...]:
    cells = sweep(y, p, thresholds)
    columns = rates(cells) | {"threshold": thresholds, "tp": cells[0], "fp": cells[1]}
    columns["net_benefit"], columns["treat_all"] = benefits(cells, thresholds)
    band = _band(replicates.of_decision_curve(y, p, thresholds, by))
    columns["net_benefit_low"], columns["net_benefit_high"] = band
    fields = list(CutPoint.model_fields)
    table = np.column_stack([columns[name] for name in fields])
    rows = np.where(np.isnan(table), np.array(None), table).tolist()
    return tuple(CutPoint.model_validate(dict(zip(fields, row, strict=True))) for row in rows)
