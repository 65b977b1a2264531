"""A check for censoring that depends on the predictors, which the weights assume away."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.core.estimates import Interval
from posterisk.core.records import Floats
from posterisk.stats.matrix import column_scale
from posterisk.stats.newton import maximise
from posterisk.stats.survival.discrimination import harrell_c
from posterisk.stats.survival.follow_up import EVENT, FollowUp, ratio_or_zero
from posterisk.stats.survival.partial_likelihood import CoxLikelihood, RiskSets

_RIDGE = 10.0  # on standardised columns: enough to steady a fit to a few dozen censored rows


@final
@dataclass(frozen=True)
class CensoringDependence:
    """Harrell's C of a Cox model for censoring, on patients that it was not fitted to."""

    for_censoring: Interval
    for_event: Interval  # of the same score; near 0.5, the dependence matters little
    coefficients: Floats  # for one standard deviation of each column


def censoring_dependence(
    follow_up: FollowUp, design: Floats, rng: np.random.Generator
) -> CensoringDependence:
    """By two-fold cross-validation of a ridge Cox regression for censoring before the horizon."""
    design = ratio_or_zero(design - design.mean(axis=0), design.std(axis=0))
    leaving = replace(follow_up, cause=follow_up.censored_early.astype(np.int64))
    half = rng.permutation(int(follow_up.unit.max()) + 1)[follow_up.unit] % 2 == 0
    score, coefficients = np.empty(len(follow_up)), np.zeros(design.shape[1])
    start, scale = np.zeros(design.shape[1]), column_scale(design)
    for fitted in (half, ~half):
        cox = CoxLikelihood(RiskSets.of(leaving.take(fitted), EVENT), design[fitted])
        beta = maximise(cox.logarithm, cox.derivatives, start, penalty=_RIDGE, scale=scale)
        score[~fitted] = design[~fitted] @ beta
        coefficients += beta / 2
    for_censoring, for_event = (harrell_c(each, score).estimate for each in (leaving, follow_up))
    return CensoringDependence(for_censoring, for_event, coefficients)
