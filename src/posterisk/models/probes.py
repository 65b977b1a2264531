"""Diagnostics that need only a fitted model's risk draws and some of its training rows."""

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.diagnostics import Convergence, Diagnostics, Importance
from posterisk.models.training import Training
from posterisk.scoring.graph.posterior import Posterior

DRAW_COUNTS = (10, 25, 50, 100, 200, 500)
_REPEATS = 200
_MOST_ROWS = 500
# Shuffling scores every row once for each predictor, so wide cohorts get fewer rows.
_MOST_SHUFFLED_ROWS = 10_000
# Resampling fewer draws than this says more about those draws than about the posterior.
_FEWEST_DRAWS = 20


def with_draw_diagnostics(
    known: Diagnostics, posterior: Posterior, training: Training, rng: np.random.Generator
) -> Diagnostics:
    """`known`, with permutation importance and, given enough draws, their Monte Carlo error."""
    rows = training.typical_rows(_MOST_ROWS, rng)
    draws = posterior.risk_draws(training.values[rows])
    importance = known.importance or permutation_importance(posterior, training.take(rows), rng)
    repeatability = convergence(draws, rng) if len(draws) >= _FEWEST_DRAWS else ()
    return known.model_copy(update={"importance": importance, "convergence": repeatability})


def permutation_importance(
    posterior: Posterior, training: Training, rng: np.random.Generator
) -> Importance:
    """The mean absolute change in risk when a predictor is permuted.

    It uses no outcome, so overfitting cannot inflate it.
    """
    values = training.values[: max(100, _MOST_SHUFFLED_ROWS // len(training.predictors))]
    risk = posterior.risk_draws(values).mean(axis=0)
    order = rng.permutation(len(values))
    changes = {}
    for index, predictor in enumerate(training.predictors):
        shuffled = values.copy()
        shuffled[:, index] = values[order, index]
        changes[predictor.name] = np.abs(posterior.risk_draws(shuffled).mean(axis=0) - risk).mean()
    method = "mean absolute change in risk when the predictor is shuffled"
    return Importance(method=method, by_predictor=changes)


def convergence(draws: Floats, rng: np.random.Generator) -> tuple[Convergence, ...]:
    """From risks shaped (draw, patient). Each repeat takes its draws with replacement."""
    centred = draws - draws.mean(axis=0)

    def at(count: int) -> Convergence:
        shares = rng.multinomial(count, np.full(len(draws), 1 / len(draws)), _REPEATS) / count
        mean = shares @ centred  # (repeat, patient)
        epistemic = (shares @ centred**2 - mean**2).mean(axis=1)
        return Convergence(
            draws=count,
            epistemic=epistemic.mean(),
            epistemic_sd=epistemic.std(ddof=1),
            risk_sd=mean.std(axis=0, ddof=1).mean(),
        )

    return tuple(map(at, DRAW_COUNTS))
