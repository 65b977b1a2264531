"""The background data for Shapley values: synthetic patients, so that no real one is saved."""

from collections.abc import Sequence

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.core.counts import is_small
from posterisk.core.records import Floats
from posterisk.scoring.checks.profile import quantiles
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.population import sample_levels, unequal, weighted_sample

BACKGROUND_ROWS = 8
_ARRANGEMENTS = 100
_MOST_ROWS = 4000


def _typical(predictor: Predictor, x: Floats, weight: Floats) -> Floats:
    """Evenly spaced quantiles in ascending order, then missing values in their share."""
    observed, own = x[~np.isnan(x)], weight[~np.isnan(x)]
    count = round(BACKGROUND_ROWS * own.sum() / weight.sum())
    typical = np.full(BACKGROUND_ROWS, np.nan)
    if count:
        levels = sample_levels(observed, (np.arange(count) + 0.5) / count, own)
        if predictor.kind == "number":
            typical[:count] = quantiles(observed, levels)
        else:
            typical[:count] = np.quantile(observed, levels, method="nearest")
    return typical


def _singles_out(row: Floats, values: Floats) -> bool:
    """Whether the row matches so few real patients that it could identify one."""
    for place, value in enumerate(row):
        values = values[
            np.isnan(values[:, place]) if np.isnan(value) else values[:, place] == value
        ]
    return is_small(len(values))


def make_background(
    posterior: FrozenPosterior,
    predictors: Sequence[Predictor],
    values: Floats,
    rng: np.random.Generator,
    weight: Floats | None = None,
) -> Floats:
    """Rows with each predictor's quantiles, arranged to have the population's spread of risks.

    Each column is put in the order of values drawn from successive strata of risk, from a
    different patient for each cell. Of many such arrangements, the best is kept.
    """
    if (weight := unequal(weight)) is not None:
        sample = values[weighted_sample(weight, _MOST_ROWS, rng)]
    else:
        weight = np.ones(len(values))
        is_large = len(values) > _MOST_ROWS
        sample = values[rng.choice(len(values), _MOST_ROWS)] if is_large else values
    columns = zip(predictors, values.T, strict=True)
    typical = np.column_stack([_typical(predictor, x, weight) for predictor, x in columns])
    risk = posterior.risk_draws(sample).mean(axis=0)
    by_risk = np.argsort(risk.round(12), kind="stable")
    shape = (_ARRANGEMENTS, *typical.shape)
    place = (np.arange(BACKGROUND_ROWS)[:, None] + rng.random(shape)) / BACKGROUND_ROWS
    drawn = sample[by_risk[(place * len(sample)).astype(int)], np.arange(len(predictors))]
    ranks = np.lexsort((rng.random(shape), drawn), axis=1).argsort(axis=1)
    arrangements: Floats = np.take_along_axis(typical[None], ranks, axis=1)

    risks = posterior.risk_draws(arrangements.reshape(-1, len(predictors))).mean(axis=0)
    wanted = np.quantile(risk, (np.arange(BACKGROUND_ROWS) + 0.5) / BACKGROUND_ROWS)
    risks = np.sort(risks.reshape(_ARRANGEMENTS, BACKGROUND_ROWS))
    misfit = np.abs(risks - wanted).mean(axis=1) + 3 * np.abs(risks.mean(axis=1) - risk.mean())
    ranked = arrangements[np.argsort(misfit.round(12), kind="stable")]
    # With few predictors, every arrangement may match someone by chance, which reveals nothing.
    clear = (rows for rows in ranked if not any(_singles_out(row, values) for row in rows))
    return np.asarray(next(clear, ranked[0]))
