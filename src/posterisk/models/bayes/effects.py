"""What the network learned: each predictor's effect, and how much of the whole is linear.

An effect is the partial dependence of the log-odds, so it includes any main effect in the hidden
layer. The interaction is the residual after all these effects are subtracted.
"""

from dataclasses import dataclass
from typing import cast, final

import numpy as np

from posterisk.cohort.target import sampling_weight
from posterisk.core.estimates import Interval
from posterisk.core.records import Floats, Ints
from posterisk.models.diagnostics import Effect, Learned
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Interpolated
from posterisk.scoring.graph.layers import IN_PLACE, Affine, Elementwise
from posterisk.scoring.graph.posterior import FrozenPosterior

_ROWS_FOR_SHARES = 2000
_ROWS_AVERAGED_OVER = 200


@final
@dataclass(frozen=True)
class _Grid:
    """The values at which one predictor is described. The last may be NaN, for missing."""

    points: Floats
    nearest: Ints  # each training row's point
    share: Floats  # of the cohort at each point


def _grid(posterior: FrozenPosterior, training: Training, column: int) -> _Grid:
    x = training.values[:, column]
    for step in posterior.encoding.steps:
        if isinstance(step, Interpolated) and step.predictor == column:
            knots = np.array(step.knots)
            x = np.where(np.isnan(x), x, knots[np.searchsorted((knots[1:] + knots[:-1]) / 2, x)])
    points, nearest = np.unique(x, return_inverse=True)
    weight = np.bincount(nearest, sampling_weight(training.target))
    return _Grid(points, nearest, weight / weight.sum())


@final
class _Background:
    """The rows that effects are averaged over. Work on all their inputs is done only once."""

    def __init__(self, posterior: FrozenPosterior, values: Floats) -> None:
        self._posterior = posterior
        # Single precision is ample for a figure, and several times faster.
        self._encoded = posterior.encoding.apply(values).astype(np.float32)
        blocks = (block for block in posterior.blocks if not block.is_additive)
        self._networks = [cast(tuple[Affine, Elementwise, Affine], each.layers) for each in blocks]
        self._sums = [self._encoded @ x.weight + x.bias[:, None] for x, _, _ in self._networks]

    def partial_dependence(self, column: int, grid: _Grid) -> Floats:
        """Shaped (draw, point), and zero on average over the cohort."""
        posterior, own = self._posterior, np.array(self._posterior.encoding.sources) == column
        points = np.zeros((len(grid.points), len(own)))
        points[:, own] = posterior.encoding.of_predictor(column, grid.points[:, None])[:, :, 0]
        effect = np.zeros((posterior.draws, len(points)))
        for term in (term for source, term in posterior.additive_terms if source == column):
            effect += term(points)
        average = np.full(len(self._encoded), 1 / len(self._encoded), np.float32)
        for (hidden, activation, output), sums in zip(self._networks, self._sums, strict=True):
            weight = hidden.weight[:, own]
            from_others = sums - self._encoded[:, own] @ weight
            units = [
                average @ IN_PLACE[activation.function](from_others + from_own[:, None])
                for from_own in (points[:, own].astype(np.float32) @ weight).swapaxes(0, 1)
            ]
            effect += (np.stack(units, axis=1) @ output.weight)[:, :, 0]
        return effect - (effect @ grid.share)[:, None]


def _linear_fit(effect: Floats, grid: _Grid) -> Floats:
    """The weighted least-squares line through a number's effect, with a term for a blank."""
    missing = np.isnan(grid.points)
    x = np.where(missing, np.nanmean(grid.points), grid.points)
    terms = np.column_stack([np.ones(len(x)), (x - x.mean()) / (x.std() or 1), missing])
    root = np.sqrt(grid.share)[:, None]
    return np.asarray(terms @ np.linalg.lstsq(root * terms, root * effect.T)[0]).T


def _credible(draws: Floats) -> Interval:
    low, high = np.quantile(draws, [0.025, 0.975])
    return Interval(estimate=draws.mean(), low=low, high=high)


def learned_of(posterior: FrozenPosterior, training: Training, rng: np.random.Generator) -> Learned:
    """Each predictor's effect, and the linear, smooth and interaction shares of the whole."""
    scale = posterior.head.scale
    # With a time to event, the first output is the event's log hazard ratio in mid follow-up.
    posterior = FrozenPosterior(
        posterior.encoding, tuple(b for b in posterior.blocks if not b.output)
    )
    weight = sampling_weight(training.target)
    rows = rng.choice(len(weight), _ROWS_FOR_SHARES, p=weight / weight.sum())
    sample = training.values[rows]
    background = _Background(posterior, sample[:_ROWS_AVERAGED_OVER])
    linear, additive = np.zeros((2, posterior.draws, len(rows)))
    effects = []
    for column, predictor in enumerate(training.predictors):
        grid = _grid(posterior, training, column)
        nearest = grid.nearest[rows]
        sample[:, column] = grid.points[nearest]
        if len(grid.points) == 1:
            continue
        effect = background.partial_dependence(column, grid)
        additive += effect[:, nearest]
        observed = grid.points[~np.isnan(grid.points)]
        at: tuple[float, ...] | tuple[str, ...]
        if predictor.kind == "category":
            linear += effect[:, nearest]
            at = tuple(predictor.levels[int(code)] for code in observed)
            at += ("(missing)",) * (len(grid.points) - len(observed))
        else:
            linear += _linear_fit(effect, grid)[:, nearest]
            at = tuple(observed.tolist())
        log_odds = tuple(_credible(draws) for draws in effect.T[: len(at)])
        effects.append(Effect(predictor=predictor.name, at=at, log_odds=log_odds))
    if not effects:
        return Learned(effects=(), shares={})
    parts = {
        "linear": linear.var(axis=1),
        "smooth": (additive - linear).var(axis=1),
        "interaction": (posterior.log_odds_draws(sample) - additive).var(axis=1),
    }
    whole = sum(parts.values())
    shares = {name: _credible(variance / whole) for name, variance in parts.items()}
    return Learned(effects=tuple(effects), shares=shares, scale=scale)
