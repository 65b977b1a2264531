"""Optional screening of predictors by their association with the outcome, one at a time."""

from collections.abc import Collection

import numpy as np

from posterisk import stats
from posterisk.models.training import Training


def screened(
    training: Training, level: float, always: Collection[str], rng: np.random.Generator
) -> tuple[int, ...]:
    """The columns with p below `level` or named in `always`; failing any, the smallest p."""
    p_values = [_p_value(training, column, rng) for column in range(len(training.predictors))]
    kept = tuple(
        column
        for column, predictor in enumerate(training.predictors)
        if p_values[column] < level or predictor.name in always
    )
    return kept or (int(np.argmin(p_values)),)


def _p_value(training: Training, column: int, rng: np.random.Generator) -> float:
    values = training.values[:, column]
    try:
        if training.predictors[column].kind == "number":
            return stats.wilcoxon(training.outcome, values, patient=training.patient).p
        test = stats.chi_square(training.outcome, values, patient=training.patient, rng=rng)
    except stats.NotEstimable:
        return 1.0
    return test.p if test.p_monte_carlo is None else test.p_monte_carlo
