"""What a sampled model learned, and how well its sampler mixed."""

from typing import final

from posterisk.records import Record


@final
class Mixing(Record):
    """Of the predicted log-odds, over training patients."""

    r_hat: float
    effective_draws: float
    lengthened: bool


@final
class Credible(Record):
    """A posterior mean with 95% limits."""

    estimate: float
    low: float
    high: float


@final
class Effect(Record):
    """One predictor's effect on the log-odds, against the cohort's average."""

    predictor: str
    at: tuple[float, ...] | tuple[str, ...]  # rounded values, or levels
    log_odds: tuple[Credible, ...]


@final
class Learned(Record):
    effects: tuple[Effect, ...]
    shares: dict[str, Credible]  # of the log-odds' variance: linear, smooth and interaction
