"""Optional screening of predictors by their association with the outcome, one at a time."""

from collections.abc import Collection

import numpy as np

from posterisk import stats
from posterisk.models.training import Training

_SIMULATIONS = 2000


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
            return stats.wilcoxon(training.target.event, values, patient=training.unit).p
        test = stats.chi_square(
            training.target.event, values, patient=training.unit, rng=rng, simulations=_SIMULATIONS
        )
    except stats.NotEstimable:
        return 1.0
    simulated = test.p_monte_carlo or test.p
    # Simulation has a floor, which a strict level would be under.
    return min(simulated, test.p) if simulated <= 1 / (1 + _SIMULATIONS) else simulated
