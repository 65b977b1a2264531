"""How well scores rank cases above controls. A higher score always means a likelier event."""

from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Floats, Ints
from posterisk.stats.inputs import totals
from posterisk.stats.intervals import Difference, two_sided_p, wald
from posterisk.stats.outcomes import Outcomes, WeightedOutcomes, scored


def _by_score(observed: WeightedOutcomes, score: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's place among the distinct scores, and the cases and controls at each place."""
    observed.require_both_outcomes()
    place, y = np.unique(score, return_inverse=True)[1], observed.event
    return place, totals(place, observed.weight * y), totals(place, observed.weight * ~y)


def placements(observed: WeightedOutcomes, score: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against."""
    place, cases, controls = _by_score(observed, score)
    controls_below = (controls.cumsum() - controls / 2) / controls.sum()
    cases_above = 1 - (cases.cumsum() - cases / 2) / cases.sum()
    placed: Floats = np.where(observed.event, controls_below[place], cases_above[place])
    return placed


def _among_cases(observed: WeightedOutcomes, placed: Floats) -> float:
    return float(np.average(placed, weights=observed.weight * observed.event))


def _delong_se(observed: WeightedOutcomes, placed: Floats) -> float:
    """Obuchowski's standard error, which is DeLong's when each patient has one row.

    For a sample, the same influences are summed by its design.
    """
    size, by_unit, variance = observed.units, [], 0.0
    influence = np.zeros(len(observed))
    for members in (observed.event, ~observed.event):
        patients, weight = observed.units_among(members), observed.weight * members
        if patients < 2:
            raise NotEstimable("A variance needs two patients with the event and two without.")
        centred = placed - np.average(placed, weights=weight)
        influence += weight * centred / weight.sum()
        by_unit.append(totals(observed.unit, weight * centred) / weight.sum())
        variance += float(by_unit[-1] @ by_unit[-1]) * patients / (patients - 1)
    variance += 2 * float(by_unit[0] @ by_unit[1]) * size / (size - 1)
    if observed.sampling:
        variance = float(np.sum(observed.sampling.deviations(influence) ** 2))
    return sqrt(variance) if variance > 1e-20 else 0.0


def auc(outcome: Outcomes, risk: ArrayLike) -> float:
    """The area under the ROC curve, or C statistic.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Any finite score that is higher for a likelier event.

    Returns
    -------
    float

    Raises
    ------
    NotEstimable
        If every row has the same outcome.

    Notes
    -----
    AUC = P(a case scores above a control) + P(they tie) / 2, which is the Mann-Whitney U over the
    number of case-control pairs [1]_. A value below 0.5 is never flipped.

    References
    ----------
    .. [1] DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated
       receiver operating characteristic curves: a nonparametric approach. Biometrics.
       1988;44(3):837-845.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    observed, score = scored(outcome, risk)
    return _among_cases(observed, placements(observed, score))


def auc_interval(
    outcome: Outcomes, risk: ArrayLike, *, patient: ArrayLike | None = None
) -> Interval:
    """The AUC with DeLong's 95% interval, as R's `pROC::ci.auc`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Any finite score that is higher for a likelier event.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.

    Returns
    -------
    Interval
        The limits are symmetric, and cut to 0..1.

    Raises
    ------
    NotEstimable
        If every row has the same outcome.

    Notes
    -----
    The variance is S₁/n₁ + S₀/n₀ [1]_. S₁ is the variance, over the n₁ cases, of the share of
    controls that each outranks, and S₀ is its counterpart for the controls. It assumes independent
    patients and a model that was not fitted to them. With `patient` it is Obuchowski's extension to
    clusters.

    At an AUC of 1 that variance is 0. The cohort then holds m independent case-control pairs, all
    concordant, so the lower limit is the exact binomial one, 0.025^(1/m).

    References
    ----------
    .. [1] DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated
       receiver operating characteristic curves: a nonparametric approach. Biometrics.
       1988;44(3):837-845.

    Examples
    --------
    >>> round(auc_interval([0] * 20 + [1] * 20, range(40)).low, 3)
    0.832
    """
    observed, score = scored(outcome, risk, patient)
    placed = placements(observed, score)
    estimate = _among_cases(observed, placed)
    if round(estimate, 14) in (0, 1):
        bound = 0.025 ** (1 / max(1, min(observed.minority_class_size, observed.units // 2)))
        low, high = (bound, 1.0) if estimate > 0.5 else (0.0, 1 - bound)
        note = "The classes do not overlap, so the limit is an exact bound, not DeLong's."
        return Interval(estimate, low, high, reason=note)
    try:
        return wald(estimate, _delong_se(observed, placed), (0.0, 1.0), observed.df)
    except NotEstimable as error:
        return Interval(estimate, reason=str(error))


def delong_test(
    outcome: Outcomes, risk: ArrayLike, other: ArrayLike, *, patient: ArrayLike | None = None
) -> Difference:
    """DeLong's paired test of AUC(risk) - AUC(other), as R's `pROC::roc.test`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Any finite score that is higher for a likelier event.
    other : array-like, shaped (row,)
        Another model's scores for the same rows.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.

    Returns
    -------
    Difference
        `estimate`, `se`, the z `statistic` and the two-sided `p`.

    Raises
    ------
    NotEstimable
        If either outcome has fewer than two patients, or a difference has no variance.

    Notes
    -----
    z = (A₁ - A₂) / sqrt(var A₁ + var A₂ - 2 cov(A₁, A₂)), which is normal in large samples [1]_. It
    assumes that neither model was fitted to these rows. With `patient` the variance is Obuchowski's
    extension to clusters.

    References
    ----------
    .. [1] DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated
       receiver operating characteristic curves: a nonparametric approach. Biometrics.
       1988;44(3):837-845.

    Examples
    --------
    >>> delong_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).estimate
    0.25
    """
    observed, first = scored(outcome, risk, patient)
    gap = placements(observed, first) - placements(*scored(observed, other))
    estimate, se = _among_cases(observed, gap), _delong_se(observed, gap)
    if se == 0 and abs(estimate) > 1e-12:
        raise NotEstimable("The difference is the same for every patient, so it has no variance.")
    z = estimate / se if se else 0.0
    return Difference(estimate, se, z, two_sided_p(z, observed.df))


def average_precision(outcome: Outcomes, risk: ArrayLike) -> float:
    """The area under the precision-recall curve, without interpolation.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Any finite score that is higher for a likelier event.

    Returns
    -------
    float

    Raises
    ------
    NotEstimable
        If every row has the same outcome.

    Notes
    -----
    AP = Σ (R_k - R_(k-1)) P_k over the distinct scores, from the highest. R is the sensitivity and
    P the positive predictive value. It depends on the event rate, which is its value for a constant
    score. This is scikit-learn's `average_precision_score`.

    Examples
    --------
    >>> round(average_precision([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]), 4)
    0.8333
    """
    _, cases, controls = _by_score(*scored(outcome, risk))
    tp, fp = cases[::-1].cumsum(), controls[::-1].cumsum()
    return float(cases[::-1] @ (tp / (tp + fp).clip(1e-300)) / tp[-1])


def roc_points(observed: WeightedOutcomes, score: Floats, steps: int) -> tuple[Floats, Floats]:
    """False-positive rate and sensitivity, thinned to equal steps along the curve.

    Both ends of a longer step are kept, so that the straight stretch that ties make stays true.
    """
    _, cases, controls = _by_score(observed, score)
    fpr, tpr = (np.r_[0, count[::-1].cumsum()] / count.sum() for count in (controls, cases))
    step = np.floor((fpr + tpr) / 2 * steps)
    keep = np.r_[True, np.diff(step) > 0] | np.r_[np.diff(step) > 1, True]
    return fpr[keep], tpr[keep]
