"""Each statistic in every resample. The last axis is the resample; the undefined are NaN."""

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.calibration import BIN_EDGES, bin_of
from posterisk.stats.decisions import benefits, cell_of, rates, sweep_cells
from posterisk.stats.resampling import Resamples
from posterisk.stats.scores import row_log_loss
from posterisk.stats.smoothing import Lowess

_QUANTILE_KNOTS = 40


def _between_or_at(knots: Floats, p: Floats) -> Ints:
    """Cell 2k holds the risks just below knot k, and cell 2k + 1 those equal to it."""
    below = np.searchsorted(knots, p)
    return np.where(np.append(knots, np.inf)[below] == p, 2 * below + 1, 2 * below)


def of_decisions(y: Bools, positive: Bools, threshold: float, by: Resamples) -> dict[str, Floats]:
    cells = by.totals(cell_of(y, positive), 4)
    benefit, treat_all = benefits(cells, threshold)
    gain = benefit - np.maximum(treat_all, 0)
    return rates(cells) | {"net_benefit": benefit, "net_benefit_gain": gain}


def of_scores(y: Bools, p: Floats, classes: Floats, by: Resamples) -> dict[str, Floats]:
    """`classes` holds each resample's numbers of controls and cases."""
    rows, everyone = classes.sum(axis=0), np.zeros(len(y), dtype=np.int64)
    brier = by.totals(everyone, 1, (y - p) ** 2)[0] / rows
    no_skill = np.where(classes.all(axis=0), classes.prod(axis=0) / rows**2, np.nan)
    return {
        "log_loss": by.totals(everyone, 1, row_log_loss(y, p))[0] / rows,
        "brier": brier,
        "scaled_brier": 1 - brier / no_skill,
    }


def of_ranking(y: Bools, p: Floats, by: Resamples) -> dict[str, Floats]:
    """Only the cases' risks matter as cut points, which spares most of the work when few."""
    knots = np.unique(-p[y])  # negated, so that running totals count the rows at or above
    place, size = _between_or_at(knots, -p), len(knots)
    auc, precision = [], []
    for block in by.blocks(np.where(y, place // 2, size + place), 3 * size + 1):
        cases, controls = block[:size], block[size:].cumsum(axis=0)
        tp, fp, strictly_above = cases.cumsum(axis=0), controls[1::2], controls[:-1:2]
        pairs = cases.sum(axis=0) * controls[-1]
        pairs[pairs == 0] = np.nan
        auc.append(1 - np.einsum("kb,kb->b", cases, fp + strictly_above) / 2 / pairs)
        ppv = tp / np.maximum(tp + fp, 1)
        precision.append(np.einsum("kb,kb->b", cases, ppv) * controls[-1] / pairs)
    return {"auc": np.concatenate(auc), "average_precision": np.concatenate(precision)}


def of_decision_curve(y: Bools, p: Floats, thresholds: Floats, by: Resamples) -> Floats:
    """Net benefit, shaped (threshold, resample)."""
    size = len(thresholds) + 1
    passed = np.searchsorted(thresholds, p, side="right")
    controls, cases = np.split(by.totals(passed + size * y, 2 * size), 2)
    return benefits(sweep_cells(controls, cases), thresholds[:, None])[0]


def ece_drift(y: Bools, p: Floats, rows: Floats, by: Resamples) -> Floats:
    """The summed change in the bins' signed errors, which bounds the change in ECE."""
    place, bins = bin_of(p), len(BIN_EDGES) - 1
    original = np.bincount(place, y - p, bins) / len(y)
    drift: Floats = np.abs(by.totals(place, bins, y - p) / rows - original[:, None]).sum(axis=0)
    return drift


def of_lowess(y: Bools, p: Floats, curve: Lowess, by: Resamples) -> tuple[Floats, Floats]:
    """The curve at its anchors, shaped (anchor, resample), and a bound on the change in ICI.

    The windows stay as fitted. Rows are pooled in narrow cells, and only a resample's change from
    the pooled fit is used, so the pooling leaves no bias.
    """
    anchors = curve.windows.anchors
    quantiles = np.quantile(p, np.linspace(0, 1, _QUANTILE_KNOTS), method="lower")
    knots = np.union1d(anchors, quantiles)
    occupied, place = np.unique(_between_or_at(knots, p), return_inverse=True)
    size, rows = len(occupied), np.bincount(place)
    x = np.where(occupied % 2, knots[occupied // 2], np.bincount(place, p) / rows)

    controls, cases = np.split(by.totals(place + size * y, 2 * size), 2)
    counts = np.column_stack([rows, controls + cases])
    smoothed = curve.windows.smooth(x, counts, np.column_stack([np.bincount(place, y), cases]))
    change = np.nan_to_num(smoothed[:, 1:] - smoothed[:, :1])

    position = np.interp(x, anchors, np.arange(len(anchors)))
    interpolation = (1 - np.abs(position[:, None] - np.arange(len(anchors)))).clip(0)
    mean_error = curve.errors(x) @ counts / counts.sum(axis=0)
    from_curve = (rows / len(y) @ interpolation) @ np.abs(change)
    return curve.fitted[:, None] + change, from_curve + np.abs(mean_error[1:] - mean_error[0])
