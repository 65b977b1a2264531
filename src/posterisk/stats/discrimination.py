"""How well scores rank cases above controls. A higher score always means a likelier event."""

from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.estimates import Estimate, NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import patient_codes, scored
from posterisk.stats.intervals import Difference, normal_p, wald


def require_both_classes(y: Bools) -> None:
    if not y.any():
        raise NotEstimable("No row has the event.")
    if y.all():
        raise NotEstimable("Every row has the event.")


def _tally(y: Bools, score: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's place among the distinct scores, and the cases and controls at each place."""
    require_both_classes(y)
    place = np.unique(score, return_inverse=True)[1]
    return place, np.bincount(place, y).astype(float), np.bincount(place, ~y).astype(float)


def placements(y: Bools, score: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against."""
    place, cases, controls = _tally(y, score)
    controls_below = (controls.cumsum() - controls / 2) / controls.sum()
    cases_above = 1 - (cases.cumsum() - cases / 2) / cases.sum()
    placed: Floats = np.where(y, controls_below[place], cases_above[place])
    return placed


def _delong_se(y: Bools, placed: Floats, patient: Ints) -> float:
    """Obuchowski's standard error, which is DeLong's when each patient has one row."""
    size, totals, variance = int(patient.max()) + 1, [], 0.0
    for members in (y, ~y):
        patients = int(np.count_nonzero(np.bincount(patient[members])))
        if patients < 2:
            raise NotEstimable("A variance needs two patients with the event and two without.")
        centred = placed[members] - placed[members].mean()
        totals.append(np.bincount(patient[members], centred, size) / len(centred))
        variance += float(totals[-1] @ totals[-1]) * patients / (patients - 1)
    variance += 2 * float(totals[0] @ totals[1]) * size / (size - 1)
    return sqrt(variance) if variance > 1e-20 else 0.0


def auc(outcome: ArrayLike, risk: ArrayLike) -> float:
    """P(a case scores above a control) + P(they tie) / 2. A value below 0.5 is never flipped.

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    y, score = scored(outcome, risk)
    return float(placements(y, score)[y].mean())


def auc_interval(
    outcome: ArrayLike, risk: ArrayLike, *, patient: ArrayLike | None = None
) -> Estimate:
    """The AUC with DeLong's interval, symmetric and cut to 0..1, as pROC's `ci.auc`.

    At an AUC of 1 DeLong's variance is 0. The cohort then holds m independent case-control
    pairs, all rightly ordered, so the lower limit is the exact binomial one, 0.025^(1/m).

    >>> round(auc_interval([0] * 20 + [1] * 20, range(40)).low, 3)
    0.832
    """
    y, score = scored(outcome, risk)
    codes = patient_codes(patient, len(y))
    placed = placements(y, score)
    estimate = float(placed[y].mean())
    if estimate in (0, 1):
        cases, controls = (np.count_nonzero(np.bincount(codes[rows])) for rows in (y, ~y))
        pairs = int(min(cases, controls, (codes.max() + 1) // 2))
        bound = 0.025 ** (1 / max(1, pairs))
        low, high = (bound, 1.0) if estimate == 1 else (0.0, 1 - bound)
        note = "The classes do not overlap, so the limit is an exact bound, not DeLong's."
        return Estimate(estimate, low, high, reason=note)
    try:
        return wald(estimate, _delong_se(y, placed, codes), within=(0.0, 1.0))
    except NotEstimable as error:
        return Estimate(estimate, reason=str(error))


def delong_test(
    outcome: ArrayLike, risk: ArrayLike, other: ArrayLike, *, patient: ArrayLike | None = None
) -> Difference:
    """DeLong's paired test of AUC(risk) - AUC(other), as pROC's `roc.test`.

    >>> delong_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).estimate
    0.25
    """
    y, first = scored(outcome, risk)
    gap = placements(y, first) - placements(*scored(outcome, other))
    estimate = float(gap[y].mean())
    se = _delong_se(y, gap, patient_codes(patient, len(y)))
    if se == 0 and abs(estimate) > 1e-12:
        raise NotEstimable("The difference is the same for every patient, so it has no variance.")
    z = estimate / se if se else 0.0
    return Difference(estimate, se, z, normal_p(z))


def average_precision(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The sum over distinct thresholds of (rise in sensitivity) × PPV, without interpolation.

    >>> round(average_precision([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]), 4)
    0.8333
    """
    _, cases, controls = _tally(*scored(outcome, risk))
    tp, fp = cases[::-1].cumsum(), controls[::-1].cumsum()
    return float(cases[::-1] @ (tp / (tp + fp)) / tp[-1])


def roc_points(y: Bools, score: Floats, steps: int) -> tuple[Floats, Floats]:
    """False-positive rate and sensitivity, thinned to equal steps along the curve.

    Both ends of a longer step are kept, so that the straight stretch that ties make stays true.
    """
    _, cases, controls = _tally(y, score)
    fpr, tpr = (np.r_[0, count[::-1].cumsum()] / count.sum() for count in (controls, cases))
    step = np.floor((fpr + tpr) / 2 * steps)
    keep = np.r_[True, np.diff(step) > 0] | np.r_[np.diff(step) > 1, True]
    return fpr[keep], tpr[keep]
