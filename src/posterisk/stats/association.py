"""Tests of one predictor against the outcome, for Table 1 and for screening.

Rows where the predictor is NaN are left out. With weights or several rows a patient, each
statistic is divided by its design effect (Rao and Scott's first-order correction).
"""

from dataclasses import dataclass
from math import sqrt
from typing import final

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Floats, Ints
from posterisk.stats.inputs import sums_by, totals, vector
from posterisk.stats.intervals import design_effect, two_sided_p
from posterisk.stats.matrix import independent_columns, invert
from posterisk.stats.outcomes import Outcomes, WeightedOutcomes

_FEW_CLUSTERS = 60  # with fewer, a Monte Carlo p would ignore real noise in the design effect


@final
@dataclass(frozen=True)
class ChiSquare:
    rows: int
    statistic: float
    df: int
    p: float
    p_monte_carlo: float | None
    cramers_v: float


@final
@dataclass(frozen=True)
class Wilcoxon:
    rows: int
    statistic: float
    p: float


def _by_value(
    outcome: Outcomes, values: ArrayLike, patient: ArrayLike | None
) -> tuple[WeightedOutcomes, Ints, Floats, Floats]:
    """The rows with a value, their places among the values, and each place's rows and events."""
    observed = WeightedOutcomes.of(outcome, patient)
    x = vector(values, "values", len(observed))
    known = ~np.isnan(x) & (observed.weight > 0)
    distinct, place = np.unique(x[known], return_inverse=True)
    if len(distinct) < 2:
        raise NotEstimable("The predictor has fewer than two distinct values.")
    observed = observed.take(known)
    observed.require_both_outcomes()
    weight = observed.weight / observed.weight.mean()
    return observed, place, totals(place, weight), totals(place, weight * observed.event)


def _pearson(events: Floats, rows: Floats | Ints, rate: float) -> Floats:
    statistic: Floats = ((events - rows * rate) ** 2 / rows).sum(axis=-1) / (rate * (1 - rate))
    return statistic


def chi_square(
    outcome: Outcomes,
    values: ArrayLike,
    *,
    patient: ArrayLike | None = None,
    rng: np.random.Generator | None = None,
    simulations: int = 2000,
) -> ChiSquare:
    """Pearson's test of a category against the outcome, as R's `chisq.test(correct = FALSE)`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    values : array-like, shaped (row,)
        Numeric codes of the levels. Rows with NaN are left out.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.
    rng : numpy.random.Generator, optional
        Given one, tables with the same margins are simulated for a Monte Carlo p.
    simulations : int
        How many tables.

    Returns
    -------
    ChiSquare
        `rows`, `statistic`, `df`, `p`, `p_monte_carlo` and `cramers_v`.

    Raises
    ------
    NotEstimable
        If the outcomes, or the values, are all the same.

    Notes
    -----
    χ² = Σ (observed - expected)² / expected, on one degree of freedom fewer than the levels. That p
    assumes large expected counts. The Monte Carlo p does not: it is (1 + the tables as extreme) /
    (1 + simulations). Cramér's V is sqrt(χ²/n), without bias correction. With `patient` the
    statistic is divided by the design effect, as in Rao and Scott's first-order correction.

    Examples
    --------
    >>> chi_square([0, 0, 1, 1], [5, 5, 7, 7]).cramers_v
    1.0
    """
    observed, place, rows, cases = _by_value(outcome, values, patient)
    rate, df = observed.rate, len(rows) - 1
    raw = float(_pearson(cases, rows, rate))
    effect = _table_effect(observed, place, rows / rows.sum())
    statistic = raw / effect
    simulated = None
    if rng is not None and observed.df > _FEW_CLUSTERS:
        # The margins of as many independent rows as carry the same information.
        margin = np.rint(rows / effect).clip(1).astype(np.int64)
        events = int(np.clip(round(rate * margin.sum()), 1, margin.sum() - 1))
        tables = rng.multivariate_hypergeometric(margin, events, size=simulations).astype(float)
        extreme = _pearson(tables, margin, events / margin.sum()) >= statistic * (1 - 1e-12)
        simulated = (1 + int(extreme.sum())) / (1 + simulations)
    p = float(scipy.special.chdtrc(df, statistic))
    if observed.sampling:
        p = float(scipy.special.fdtrc(df, df * observed.df, statistic / df))
    return ChiSquare(len(place), statistic, df, p, simulated, sqrt(raw / len(place)))


def _table_effect(observed: WeightedOutcomes, place: Ints, shares: Floats) -> float:
    """The mean design effect of the levels, each weighted as the statistic weights it."""
    if observed.is_simple:
        return 1.0
    residual = observed.event - observed.rate
    effects = [
        design_effect(residual * ((place == level) - share), observed)
        for level, share in enumerate(shares)
    ]
    return float(np.average(effects, weights=1 - shares))


def wilcoxon(outcome: Outcomes, values: ArrayLike, *, patient: ArrayLike | None = None) -> Wilcoxon:
    """The Wilcoxon-Mann-Whitney rank-sum test, as R's `wilcox.test(exact = FALSE)`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    values : array-like, shaped (row,)
        Rows with NaN are left out.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.

    Returns
    -------
    Wilcoxon
        `rows`, the cases' U as `statistic`, and the two-sided `p`.

    Raises
    ------
    NotEstimable
        If the outcomes, or the values, are all the same.

    Notes
    -----
    U counts the case-control pairs in which the case is higher, with ties as half. For n₁ cases and
    n₀ controls, z = (abs(U - n₁n₀/2) - 1/2) / SD(U), with the SD corrected for ties. It is normal
    in large samples if both groups have one distribution. With `patient` the variance is multiplied
    by the design effect.

    Examples
    --------
    >>> wilcoxon([0, 0, 1, 1], [1.0, 3.0, 2.0, 4.0]).statistic
    3.0
    """
    observed, place, rows, cases = _by_value(outcome, values, patient)
    centred = rows.cumsum() - (rows + len(place)) / 2
    pairs, excess = float(cases.sum() * (rows - cases).sum()), float(cases @ centred)
    variance = pairs * float(rows @ centred**2) / (len(place) - 1) / len(place)
    effect = design_effect((observed.event - observed.rate) * centred[place], observed)
    z = max(abs(excess) - effect**2 / 2, 0) / sqrt(variance * effect)
    return Wilcoxon(len(place), excess + pairs / 2, two_sided_p(z, observed.df))


def independence_p(terms: Floats, group: Ints) -> float:
    """The score test that terms, shaped (row, term), are unrelated to groups numbered from 0.

    Its statistic is n times Pillai's trace. For one category's indicators that is Pearson's
    chi-square, and for ranks it is n / (n - 1) times Kruskal and Wallis's H.
    """
    centred, sizes = terms - terms.mean(axis=0), np.bincount(group)
    gram = centred.T @ centred
    kept = independent_columns(gram) if terms.size else []
    if not kept or len(sizes) < 2:
        return 1.0
    sums = sums_by(group, centred[:, kept], len(sizes))
    explained = np.sum(sums @ invert(gram[np.ix_(kept, kept)]) * sums, axis=1) @ (1 / sizes)
    return float(scipy.special.chdtrc(len(kept) * (len(sizes) - 1), len(group) * explained))
