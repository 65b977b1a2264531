"""What bootstrap refits show: Harrell's optimism, and Riley and Collins's instability."""

from collections.abc import Mapping
from typing import final

import numpy as np

from posterisk import stats
from posterisk.cohort.cohort import Cohort
from posterisk.core.records import Floats, Ints, Record
from posterisk.scoring.summary import Summary, limits
from posterisk.stats.metrics import METRICS
from posterisk.stats.smoothing import lowess
from posterisk.study.splits import stream

_CORRECTED = ("auc", "log_loss", "brier", "calibration_slope", "calibration_in_the_large")
_BANDS = 20
_FEWEST_IN_BAND = 10
_ROWS_AT_ONCE = 10_000


@final
class Optimism(Record):
    """Optimism is the mean of a refit's figure on its own sample less that on the cohort."""

    apparent: float | None = None
    optimism: float | None = None
    corrected: float | None = None
    refits: int = 0  # those in which the metric could be estimated
    reason: str | None = None


@final
class Movement(Record):
    """Means over a group of rows. Each row's refit limits span 95% of its refitted risks."""

    rows: int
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
    refits: int
    threshold: float
    optimism: dict[str, Optimism]  # by metric
    overall: Movement
    bands: tuple[Movement, ...]  # of equal size, by the saved model's risk
    calibration: CurveSpread  # observed rate against risk
    net_benefit: CurveSpread  # against the threshold


def bootstrap_rows(patient: Ints, seed: int, number: int) -> Ints:
    """The rows of a sample of patients drawn with replacement, in order."""
    patients = patient.max() + 1
    drawn = stream(seed, "bootstrap", number).integers(patients, size=patients)
    return np.repeat(np.arange(len(patient)), np.bincount(drawn, minlength=patients)[patient])


def instability(
    key: str,
    cohort: Cohort,
    original: Summary,
    refits: Mapping[int, tuple[Floats, float]],
    seed: int,
) -> Instability:
    """`refits` holds, by bootstrap number, the cohort's refitted risks and their threshold."""
    risks = {number: risk for number, (risk, _) in refits.items()}
    by_row = _movement_by_row(original, refits)
    bands = max(1, min(_BANDS, len(original.risk) // _FEWEST_IN_BAND))
    order = np.argsort(original.risk, kind="stable")
    everyone = [original.risk, *risks.values()]
    return Instability(
        key=key,
        refits=len(refits),
        threshold=original.threshold,
        optimism={name: _optimism(name, cohort, original.risk, risks, seed) for name in _CORRECTED},
        overall=_movement(by_row, order),
        bands=tuple(_movement(by_row, rows) for rows in np.array_split(order, bands)),
        calibration=_calibration_spread(cohort.target.event, everyone),
        net_benefit=_benefit_spread(cohort.target.event, everyone, original.threshold),
    )


def _optimism(
    name: str, cohort: Cohort, original: Floats, refits: Mapping[int, Floats], seed: int
) -> Optimism:
    metric, outcome = METRICS[name].compute, cohort.target.event
    try:
        apparent = metric(outcome, original)
    except stats.NotEstimable as error:
        return Optimism(reason=str(error))
    gaps, reason = [], None
    for number, risk in refits.items():
        rows = bootstrap_rows(cohort.patient, seed, number)
        try:
            gaps.append(metric(outcome[rows], risk[rows]) - metric(outcome, risk))
        except stats.NotEstimable as error:
            reason = f"Not estimable in some refits. {error}"
    # Those that fail are the most overfitted, so many failures would understate the optimism.
    if len(gaps) < 0.9 * len(refits):
        return Optimism(apparent=apparent, refits=len(gaps), reason=reason)
    optimism = float(np.mean(gaps))
    return Optimism(
        apparent=apparent,
        optimism=optimism,
        corrected=apparent - optimism,
        refits=len(gaps),
        reason=reason,
    )


def _movement_by_row(
    original: Summary, refits: Mapping[int, tuple[Floats, float]]
) -> dict[str, Floats | None]:
    thresholds = np.array([threshold for _, threshold in refits.values()])[:, None]
    low, high, change, crossing = np.empty((4, len(original.risk)))
    for start in range(0, len(original.risk), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        risk, refitted = original.risk[rows], np.array([risk[rows] for risk, _ in refits.values()])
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


def _movement(by_row: Mapping[str, Floats | None], rows: Ints) -> Movement:
    means = {name: None if x is None else x[rows].mean() for name, x in by_row.items()}
    return Movement.model_validate({"rows": len(rows), **means})


def _calibration_spread(outcome: Ints, risks: list[Floats]) -> CurveSpread:
    lowest, highest = np.quantile(risks[0], [0.01, 0.99]).round(3)
    grid = np.linspace(lowest, highest, 40)
    smooths = (lowess(outcome == 1, risk) for risk in risks)
    return _spread(grid, [np.interp(grid, s.windows.anchors, s.fitted).clip(0, 1) for s in smooths])


def _benefit_spread(outcome: Ints, risks: list[Floats], threshold: float) -> CurveSpread:
    grid = np.linspace(0, min(0.9, max(0.2, 3 * threshold)), 31)[1:]
    curves = [np.array([stats.net_benefit(outcome, risk, t) for t in grid]) for risk in risks]
    return _spread(grid, curves)


def _spread(grid: Floats, curves: list[Floats]) -> CurveSpread:
    """The first curve is the original's."""
    low, high = limits(np.array(curves[1:]))
    return CurveSpread(x=tuple(grid), original=tuple(curves[0]), low=tuple(low), high=tuple(high))
