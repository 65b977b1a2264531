"""Paired tests of two models on the same rows, and corrections for making many of them."""

from dataclasses import dataclass
from math import sqrt
from typing import final

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import fraction
from posterisk.stats.intervals import Difference, design_effect, mean_se, student_df, two_sided_p
from posterisk.stats.outcomes import Outcomes, WeightedOutcomes, risks


@final
@dataclass(frozen=True)
class McNemar:
    only_first_correct: int
    only_second_correct: int
    statistic: float
    p: float
    p_exact: float


def discordance(first_correct: Bools, second_correct: Bools, observed: WeightedOutcomes) -> McNemar:
    """McNemar's test, on weighted counts that are divided by the design effect."""
    lead = first_correct.astype(float) - second_correct
    first, second = int(np.sum(lead > 0)), int(np.sum(lead < 0))
    fewer, more = sorted(float(observed.weight @ (lead == side)) for side in (1, -1))
    if fewer == more:
        return McNemar(first, second, 0.0, 1.0, 1.0)
    effect = design_effect(lead, observed) * float(observed.weight.mean())
    fewer, more = fewer / effect, more / effect
    statistic = max(more - fewer - 1, 0) ** 2 / (more + fewer)
    exact = min(1.0, 2 * float(scipy.special.betainc(more, fewer + 1, 0.5)))
    return McNemar(first, second, statistic, two_sided_p(sqrt(statistic), observed.df), exact)


def mcnemar_test(
    outcome: Outcomes,
    risk: ArrayLike,
    other: ArrayLike,
    threshold: float,
    *,
    patient: ArrayLike | None = None,
) -> McNemar:
    """McNemar's test that two models decide correctly equally often, as R's `mcnemar.test`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.
    other : array-like, shaped (row,)
        Another model's probabilities for the same rows.
    threshold : float
        Strictly between 0 and 1. A row is positive when its risk is at least this.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.

    Returns
    -------
    McNemar
        The counts `only_first_correct` and `only_second_correct`, `statistic`, `p`, and the
        binomial test's `p_exact`.

    Notes
    -----
    With b and c rows that one model alone gets right, the statistic is (abs(b - c) - 1)² / (b + c),
    and 0 when b = c. It is chi-square on one degree of freedom if patients are independent. With
    `patient` the counts are divided by the design effect. To compare sensitivities, pass the cases
    alone.

    Examples
    --------
    >>> mcnemar_test([1] * 6, [0.9] * 6, [0.1] * 6, threshold=0.5).p_exact
    0.03125
    """
    observed, first = risks(outcome, risk, patient)
    _, second = risks(observed, other)
    y, cut = observed.event, fraction(threshold, "threshold")
    return discordance((first >= cut) == y, (second >= cut) == y, observed)


def paired_test(differences: Floats, observed: WeightedOutcomes) -> Difference:
    """The paired t-test: t = mean difference / its cluster-robust standard error.

    It assumes independent patients, and has one degree of freedom fewer than their number.
    """
    estimate, se = observed.mean(differences), mean_se(differences, observed)
    if np.abs(differences).max() < 1e-12:
        return Difference(estimate, se, 0.0, 1.0)
    return student_test(estimate, se, student_df(observed))


def student_test(estimate: float, se: float, df: float) -> Difference:
    if se <= 1e-12 * abs(estimate):
        raise NotEstimable("The difference does not vary, so it cannot be tested.")
    t = estimate / se
    return Difference(estimate, se, t, two_sided_p(t, df))


def holm(p: ArrayLike) -> Floats:
    """Holm's step-down p-values, as R's `p.adjust`.

    Of m p-values, the i-th smallest is multiplied by m - i + 1, and then the running maximum is
    taken. This controls the family-wise error rate under any dependence (Holm, Scandinavian Journal
    of Statistics 1979;6:65-70).

    >>> holm([0.25, 0.0625, 0.125]).tolist()
    [0.25, 0.1875, 0.25]
    """
    values = np.asarray(p, dtype=float)
    order = np.argsort(values)
    adjusted = np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1)
