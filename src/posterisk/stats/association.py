"""Tests of one predictor against the outcome, for Table 1 and for screening.

Rows where the predictor is NaN are left out. When patients have several rows, each statistic is
divided by its design effect (Rao and Scott's first-order correction).
"""

from dataclasses import dataclass
from math import sqrt
from typing import final

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.discrimination import require_both_classes
from posterisk.stats.inputs import binary, patient_codes, vector
from posterisk.stats.intervals import design_effect, normal_p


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


def _observed(
    outcome: ArrayLike, values: ArrayLike, patient: ArrayLike | None
) -> tuple[Bools, Ints, Ints, Ints]:
    """Outcome, place among the distinct values, rows at each place, and patient."""
    y = binary(outcome)
    x = vector(values, "values", len(y))
    known = ~np.isnan(x)
    _, place, rows = np.unique(x[known], return_inverse=True, return_counts=True)
    if len(rows) < 2:
        raise NotEstimable("The predictor has fewer than two distinct values.")
    require_both_classes(y[known])
    return y[known], place, rows, patient_codes(patient, len(y))[known]


def _pearson(events: Floats, rows: Ints, rate: float) -> Floats:
    statistic: Floats = ((events - rows * rate) ** 2 / rows).sum(axis=-1) / (rate * (1 - rate))
    return statistic


def chi_square(
    outcome: ArrayLike,
    values: ArrayLike,
    *,
    patient: ArrayLike | None = None,
    rng: np.random.Generator | None = None,
    simulations: int = 2000,
) -> ChiSquare:
    """Pearson's test on numeric category codes, as R's `chisq.test(correct = FALSE)`.

    Cramér's V is sqrt(χ²/n), without bias correction. Given `rng`, tables with the same margins
    are simulated, and the Monte Carlo p is (1 + those as extreme) / (1 + simulations).

    >>> chi_square([0, 0, 1, 1], [5, 5, 7, 7]).cramers_v
    1.0
    """
    y, place, rows, codes = _observed(outcome, values, patient)
    rate, df = float(y.mean()), len(rows) - 1
    raw = float(_pearson(np.bincount(place, y).astype(float), rows, rate))
    effect = _table_effect(y.astype(float) - rate, place, rows, codes)
    statistic = raw / effect
    simulated = None
    if rng is not None:
        # The margins of as many independent rows as carry the same information.
        margin = np.rint(rows / effect).clip(1).astype(np.int64)
        events = int(np.clip(round(rate * margin.sum()), 1, margin.sum() - 1))
        tables = rng.multivariate_hypergeometric(margin, events, size=simulations).astype(float)
        extreme = _pearson(tables, margin, events / margin.sum()) >= statistic * (1 - 1e-12)
        simulated = (1 + int(extreme.sum())) / (1 + simulations)
    p = float(scipy.special.chdtrc(df, statistic))
    return ChiSquare(len(y), statistic, df, p, simulated, sqrt(raw / len(y)))


def _table_effect(residual: Floats, place: Ints, rows: Ints, patient: Ints) -> float:
    """The mean design effect of the levels, each weighted as the statistic weights it."""
    if np.bincount(patient).max() == 1:
        return 1.0
    effects = [
        design_effect(residual * ((place == level) - share), patient)
        for level, share in enumerate(rows / rows.sum())
    ]
    return float(np.average(effects, weights=1 - rows / rows.sum()))


def wilcoxon(
    outcome: ArrayLike, values: ArrayLike, *, patient: ArrayLike | None = None
) -> Wilcoxon:
    """The rank-sum test with tie and continuity corrections, as R's `wilcox.test(exact = FALSE)`.

    The statistic is the cases' Mann-Whitney U.

    >>> wilcoxon([0, 0, 1, 1], [1.0, 3.0, 2.0, 4.0]).statistic
    3.0
    """
    y, place, rows, codes = _observed(outcome, values, patient)
    centred = (rows.cumsum() - (rows + len(y)) / 2)[place]
    pairs = float(y.sum()) * float((~y).sum())
    excess = float(centred[y].sum())
    variance = pairs * float(centred.var(ddof=1)) / len(y)
    effect = design_effect((y - y.mean()) * centred, codes)
    z = max(abs(excess) - effect**2 / 2, 0) / sqrt(variance * effect)
    return Wilcoxon(len(y), excess + pairs / 2, normal_p(z))
