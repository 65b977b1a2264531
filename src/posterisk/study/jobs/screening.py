"""Univariate screening of predictors, on training rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from posterisk.models.training import Training
from posterisk.stats.ranks import average_ranks
from posterisk.stats.survival.follow_up import EVENT

_SIMULATIONS = 2000  # as the chi-square test takes by default


def screened(
    training: Training, level: float, always: Collection[str], rng: np.random.Generator
) -> tuple[int, ...]:
    """Keep the columns with p below `level` and those in `always`, and a treatment.

    If that leaves none, keep the one with the smallest p.
    """
    p_values = [_p_value(training, column, rng) for column in range(len(training.predictors))]
    kept = tuple(
        column
        for column, predictor in enumerate(training.predictors)
        if p_values[column] < level or predictor.name in always or predictor.is_treatment
    )
    return kept or (int(np.argmin(p_values)),)


def _p_value(training: Training, column: int, rng: np.random.Generator) -> float:
    # Use ranks, as in Wilcoxon's test, so that an outlier cannot decide.
    ranks = average_ranks(training.values[:, column])
    target = replace(training.target, sampling=training.survey).for_cause(EVENT)
    is_category = training.predictors[column].kind == "category"
    test = target.association(ranks, training.unit, rng, categorical=is_category)
    if test.p is None:
        return 1.0
    simulated = test.p_monte_carlo or test.p
    # A Monte Carlo p-value has a lower bound, which a strict level could be below.
    return min(simulated, test.p) if simulated <= 1 / (1 + _SIMULATIONS) else simulated
