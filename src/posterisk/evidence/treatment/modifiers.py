"""Does a treatment's relative effect differ between patients? Tests of interaction.

They ask the data and not the model, whose interactions are shrunk and whose held-out predictions
share training rows. So they keep their level, and serve a model that has no interactions too.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import final

import numpy as np
import scipy

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import Target
from posterisk.core.counts import Shown
from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints, Record
from posterisk.stats.inputs import log_odds
from posterisk.stats.ranks import average_ranks
from posterisk.stats.survival.calibration import cloglog

# Few modifiers that a trial seems to show are real, and a false one denies someone a treatment.
CLAIM_LEVEL, HINT_LEVEL = 0.01, 0.05
# Of each outcome in a level. With fewer, the far tail of the chi-square cannot be trusted.
_FEWEST = 10
LINKS = {"binary": log_odds, "timed": cloglog}


@final
class Variation(Record):
    """The strongest interaction with the treatment, among baseline risk and each predictor."""

    tests: Shown = 0
    p: float | None = None  # by Bonferroni's rule, over these tests and over the arms
    modifier: str | None = None  # None for baseline risk
    reason: str | None = None  # why nothing could be tested

    @property
    def is_shown(self) -> bool:
        return self.p is not None and self.p < CLAIM_LEVEL

    @property
    def is_hinted(self) -> bool:
        return self.p is not None and self.p < HINT_LEVEL


def has_levels(predictor: Predictor, x: Floats) -> bool:
    return bool(predictor.levels) or len(np.unique(x[~np.isnan(x)])) <= 2


def variation(
    predictors: Sequence[Predictor],
    values: Floats,
    target: Target,
    patient: Ints,
    treated: Bools,
    risk: Floats,
    fold: Ints,
    comparisons: int = 1,
) -> Variation:
    """For the rows of one arm and of the control, with each one's risk under control and its fold.

    Each test adds an interaction to a logistic or Cox regression on the baseline risk, the
    treatment and the candidate, in the rows that have the candidate.
    """
    # On the wrong scale a few high risks misfit, and an interaction takes the credit for that.
    linear, fold = LINKS[target.kind](risk), np.unique(fold, return_inverse=True)[1]
    linear = linear - (np.bincount(fold, linear) / np.bincount(fold))[fold]
    baseline = _normal_scores(linear)
    candidates = {None: (np.ones(len(values), bool), [baseline])} | {
        predictor.name: _terms(predictor, x, target.strata)
        for predictor, x in zip(predictors, values.T, strict=True)
        if not predictor.is_treatment
    }
    found: dict[str | None, float] = {}
    for name, (rows, terms) in candidates.items():
        if not terms or _is_sparse(target.strata[rows], 2 * _FEWEST):
            continue
        own, arm = target.take(rows), treated[rows].astype(float)
        main = [linear[rows], baseline[rows], arm, *terms]
        with suppress(NotEstimable):
            without = own.regression(patient[rows], main)
            within = own.regression(patient[rows], [*main, *(arm * x for x in terms)])
            found[name] = within.test_against(without).p
    if not found:
        return Variation(reason="There are too few patients with each outcome to test it.")
    strongest = min(found, key=found.__getitem__)
    p = min(1.0, found[strongest] * len(found) * comparisons)
    return Variation(tests=len(found), p=p, modifier=strongest)


def _normal_scores(x: Floats) -> Floats:
    return np.asarray(scipy.special.ndtri(average_ranks(x) / (len(x) + 1)))


def _is_sparse(strata: Ints, fewest: int) -> bool:
    return bool(min(np.sum(strata == 1), np.sum(strata != 1)) < fewest)


def _terms(predictor: Predictor, x: Floats, strata: Ints) -> tuple[Bools, list[Floats]]:
    """The rows that can be used, with a number's normal score or a category's indicators."""
    rows = ~np.isnan(x)
    if not has_levels(predictor, x):
        return rows, [_normal_scores(x[rows])]
    levels = [each for each in np.unique(x[rows]) if not _is_sparse(strata[x == each], _FEWEST)]
    rows = np.isin(x, levels)
    return rows, [(x[rows] == each).astype(float) for each in levels[1:]]
