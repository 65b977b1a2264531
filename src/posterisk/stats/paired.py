"""Paired tests of two models on the same rows, and corrections for making many of them."""

from dataclasses import dataclass
from math import sqrt
from typing import final

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import fraction, patient_codes, risks
from posterisk.stats.intervals import Difference, design_effect, mean_se, normal_p


@final
@dataclass(frozen=True)
class McNemar:
    only_first_correct: int
    only_second_correct: int
    statistic: float
    p: float
    p_exact: float


def discordance(first_correct: Bools, second_correct: Bools, patient: Ints) -> McNemar:
    """McNemar's test, on counts divided by the design effect when patients have several rows."""
    lead = first_correct.astype(float) - second_correct
    first, second = int(np.sum(lead > 0)), int(np.sum(lead < 0))
    if first == second:
        return McNemar(first, second, 0.0, 1.0, 1.0)
    effect = design_effect(lead, patient)
    fewer, more = min(first, second) / effect, max(first, second) / effect
    statistic = max(more - fewer - 1, 0) ** 2 / (more + fewer)
    exact = min(1.0, 2 * float(scipy.special.betainc(more, fewer + 1, 0.5)))
    return McNemar(first, second, statistic, normal_p(sqrt(statistic)), exact)


def mcnemar_test(
    outcome: ArrayLike,
    risk: ArrayLike,
    other: ArrayLike,
    threshold: float,
    *,
    patient: ArrayLike | None = None,
) -> McNemar:
    """Whether two models decide rightly equally often. Pass the cases alone for sensitivity.

    With b and c rows that one model alone gets right, the statistic is (|b - c| - 1)² / (b + c),
    and 0 when b = c, as in R's `mcnemar.test`. `p_exact` is the binomial test's.

    >>> mcnemar_test([1] * 6, [0.9] * 6, [0.1] * 6, threshold=0.5).p_exact
    0.03125
    """
    y, first = risks(outcome, risk)
    _, second = risks(outcome, other)
    cut = fraction(threshold, "threshold")
    return discordance((first >= cut) == y, (second >= cut) == y, patient_codes(patient, len(y)))


def paired_test(differences: Floats, patient: Ints) -> Difference:
    """Student's test that a mean difference is 0, with a degree of freedom a patient less one."""
    estimate, se = float(differences.mean()), mean_se(differences, patient)
    if np.abs(differences).max() < 1e-12:
        return Difference(estimate, se, 0.0, 1.0)
    return student_test(estimate, se, int(patient.max()))


def student_test(estimate: float, se: float, df: int) -> Difference:
    if se <= 1e-12 * abs(estimate):
        raise NotEstimable("The difference does not vary, so it cannot be tested.")
    t = estimate / se
    return Difference(estimate, se, t, 2 * float(scipy.special.stdtr(df, -abs(t))))


def holm(p: ArrayLike) -> Floats:
    """Holm's step-down p-values, as R's `p.adjust`.

    >>> holm([0.25, 0.0625, 0.125]).tolist()
    [0.25, 0.1875, 0.25]
    """
    values = np.asarray(p, dtype=float)
    order = np.argsort(values)
    adjusted = np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1)
