"""Proportional hazards from models that fit one linear predictor for each cause."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.design import Design, plain_design, with_intercept
from posterisk.models.encoders import encode
from posterisk.models.regression import cox
from posterisk.models.survival.intervals import Spells
from posterisk.models.training import Training
from posterisk.scoring.checks.profile import winsorised
from posterisk.scoring.graph.heads import HazardHead
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.summary import FEWEST_DRAWS_FOR_LIMITS
from posterisk.stats.survival.follow_up import EVENT, tail_sums

PILOT_PENALTY = 10.0
MOST_PILOT_ROWS = 50_000
_ROWS_AT_ONCE = 4096


def winsorise_predictors(training: Training) -> Training:
    """With each far outlier moved to the nearest of the other values.

    A hazard ratio has no ceiling, so even at a clipped z-score one row could outweigh a risk set.
    """
    values, once = training.values.copy(), training.first_imputation.values
    for index, predictor in enumerate(training.predictors):
        if predictor.kind == "number":
            usual = winsorised(once[:, index])
            values[:, index] = values[:, index].clip(np.fmin.reduce(usual), np.fmax.reduce(usual))
    unchanged = np.array_equal(values, training.values, equal_nan=True)
    return training if unchanged else replace(training, values=values)


def on_cumulative_hazard_scale(training: Training, rng: np.random.Generator) -> Training:
    """One cause, with each time replaced by a pilot Cox regression's cumulative baseline hazard.

    On that scale the baseline hazard is constant. The likelihood is then Poisson, and a network can
    be trained on batches of rows.
    """
    target = training.event_times
    cumulative, _ = expected_events(with_intercept(plain_design(training, encode(training))), rng)
    return replace(training, target=replace(target, time=cumulative, horizons=(np.inf,)))


def expected_events(design: Design, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A pilot Cox regression's cumulative baseline hazard at each row's time, and its ratio."""
    time, outcome = design.time, design.outcome
    assert time is not None
    # A sample of each outcome keeps the pilot quick, and has events however rare they are.
    kept = rng.random(len(time)) * np.bincount(outcome)[outcome] < MOST_PILOT_ROWS
    share = np.bincount(outcome[kept]) / np.bincount(outcome).clip(1)
    weight = design.weight / share[outcome]
    sample = Design(design.inputs[kept], outcome[kept], weight[kept], time[kept])
    ratio = HazardHead.ratio(design.inputs @ cox.mode(sample, PILOT_PENALTY), 0.0)
    step = np.unique(time, return_inverse=True)[1]
    at_risk = tail_sums(np.bincount(step, design.weight * ratio).astype(np.float64))
    rise = np.bincount(step, design.weight * outcome) / at_risk
    return rise.cumsum()[step], ratio


def proportional_hazards(
    by_cause: Sequence[FrozenPosterior],
    training: Training,
    spells: Spells,
    horizon: float,
    rng: np.random.Generator,
) -> FrozenPosterior:
    """Join the causes' log hazard ratios, with a baseline drawn given each of their draws."""
    baselines = [
        _baseline(posterior, training.values, spells, EVENT + index, rng)
        for index, posterior in enumerate(by_cause)
    ]
    head = HazardHead.proportional(spells.ends, np.stack(baselines, axis=1), horizon)
    blocks = (replace(b, output=i) for i, each in enumerate(by_cause) for b in each.blocks)
    return FrozenPosterior(by_cause[0].encoding, tuple(blocks), head)


def _baseline(
    posterior: FrozenPosterior, values: Floats, spells: Spells, cause: int, rng: np.random.Generator
) -> Floats:
    """Breslow's estimate in each interval, drawn from its gamma posterior."""
    exposure = np.zeros((posterior.draws, len(spells.ends)))
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        ratio = HazardHead.ratio(posterior.log_odds_draws(values[rows]), 0.0)
        exposure += (ratio * spells.weight[rows]) @ spells.exposure(rows)
    events = spells.events(cause, exposure)
    has_limits = posterior.draws >= FEWEST_DRAWS_FOR_LIMITS
    return np.asarray((rng.gamma(events) if has_limits else events) / exposure)
