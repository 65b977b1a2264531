"""What a short model imitates: the reference model's risks for the training rows.

With a time to event, these are the risks by the first horizon, and the link is the complementary
log-log. That is proportional hazards, and Fine and Gray's model when another event competes. So
one linear predictor gives the risk, whatever the outcome, and censoring needs no second treatment.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast, final

import numpy as np
from scipy.special import expit, xlogy

from posterisk.core.records import Floats, Ints
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.heads import HazardHead, LogisticHead, Scale
from posterisk.scoring.graph.layers import Affine, Block, Layer
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.summary import summarise

# Risks carry far less noise than outcomes, so more rows would change nothing.
MOST_ROWS = 10_000
_LARGEST_LOG_HAZARD = 30.0
_ROWS_FOR_BASELINE = 100
_NEWTON_STEPS = 60
_HIGHEST_RISK = 1 - 1e-9


@dataclass(frozen=True)
class Reference(ABC):
    """The reference model's risks, and the link through which a linear predictor matches them.

    A linear predictor here is shaped (draw, row), and so are the risks.
    """

    posterior: FrozenPosterior
    values: Floats
    weight: Floats
    draws: Floats

    @staticmethod
    def of(posterior: FrozenPosterior, training: Training) -> "Reference":
        values, weight = training.values, training.weight
        if len(values) > MOST_ROWS:
            # The few rows at high risk say most about a rare outcome, so more of them are kept.
            some_draws = posterior.take(slice(None, None, max(1, posterior.draws // 8)))
            risk = summarise(some_draws, values, threshold=0.5).risk
            size = risk + np.average(risk, weights=weight)
            rows, share = systematic_sample(risk, weight * size, MOST_ROWS)
            values, weight = values[rows], share / size[rows] * (weight @ size)
        return _LINKS[posterior.head.scale](posterior, values, weight, posterior.risk_draws(values))

    @cached_property
    def risk(self) -> Floats:
        """The mean over draws, as a single draw."""
        return np.asarray(self.draws.mean(axis=0, keepdims=True))

    @cached_property
    def least_loss(self) -> float:
        """The entropy of the reference risks. A loss less this is a Kullback-Leibler divergence."""
        p = self.risk[0]
        return -float(self.weight @ (xlogy(p, p) + xlogy(1 - p, 1 - p)))

    @abstractmethod
    def loss(self, predictor: Floats, risk: Floats) -> Floats:
        """Each draw's expected log loss, summed over rows, if outcomes occur with these risks."""

    @abstractmethod
    def derivatives(self, predictor: Floats, risk: Floats) -> tuple[Floats, Floats]:
        """The loss's gradient in each row's linear predictor, and its Fisher information."""

    @abstractmethod
    def freeze(
        self, name: str, encoding: Encoding, coefficients: Floats, *first: Layer
    ) -> FrozenPosterior:
        """A model that applies each draw's intercept and slopes, after any `first` layers."""


@final
class LogitReference(Reference):
    def loss(self, predictor: Floats, risk: Floats) -> Floats:
        return np.asarray(LogisticHead.loss(predictor, risk) @ self.weight)

    def derivatives(self, predictor: Floats, risk: Floats) -> tuple[Floats, Floats]:
        fitted = expit(predictor)
        return self.weight * (fitted - risk), self.weight * fitted * (1 - fitted)

    def freeze(
        self, name: str, encoding: Encoding, coefficients: Floats, *first: Layer
    ) -> FrozenPosterior:
        last = Affine(coefficients[:, 1:, None].copy(), coefficients[:, :1].copy())
        return _one_block(name, encoding, (*first, last))


@final
class CloglogReference(Reference):
    def loss(self, predictor: Floats, risk: Floats) -> Floats:
        hazard, fitted = _hazard_and_risk(predictor)
        return np.asarray(((1 - risk) * hazard - risk * np.log(fitted)) @ self.weight)

    def derivatives(self, predictor: Floats, risk: Floats) -> tuple[Floats, Floats]:
        hazard, fitted = _hazard_and_risk(predictor)
        scaled = self.weight * hazard / fitted
        return scaled * (fitted - risk), scaled * hazard * (1 - fitted)

    def freeze(
        self, name: str, encoding: Encoding, coefficients: Floats, *first: Layer
    ) -> FrozenPosterior:
        last = Affine(coefficients[:, 1:, None].copy(), np.zeros((1, 1)))
        posterior, head = _one_block(name, encoding, (*first, last)), self._head
        log_ratio = posterior.log_odds_draws(self.values[self._sample[0]])
        cumulative = self._matching_baseline(HazardHead.ratio(log_ratio, 0.0))
        # The intercept sets the level at the first horizon, and the matching only the shape.
        at_horizon = cumulative[:, [np.searchsorted(head.ends, head.horizon)]]
        cumulative *= np.exp(coefficients[:, :1]) / at_horizon
        baseline = np.diff(cumulative, prepend=0).clip(0) / head.widths
        hazards = HazardHead.proportional(head.ends, baseline[:, None], head.horizon)
        return replace(posterior, head=hazards)

    @property
    def _head(self) -> HazardHead:
        return cast(HazardHead, self.posterior.head)

    @cached_property
    def _sample(self) -> tuple[Ints, Floats]:
        return systematic_sample(self.risk[0], self.weight, _ROWS_FOR_BASELINE)

    @cached_property
    def _mean_risks(self) -> Floats:
        """The reference model's, by the end of each interval, shaped (draw, interval)."""
        rows, share = self._sample
        outputs = self.posterior.outputs(self.values[rows])
        heads = (replace(self._head, horizon=end) for end in self._head.ends)
        risks = np.column_stack([head.risk(outputs) @ share for head in heads])
        return risks.clip(1e-12, _HIGHEST_RISK)

    def _matching_baseline(self, ratio: Floats) -> Floats:
        """The cumulative baseline hazards that give those mean risks with these hazard ratios.

        The log of the mean survival is convex in them, so Newton's steps never overshoot.
        """
        share, wanted = self._sample[1], np.log1p(-self._mean_risks)
        cumulative = np.zeros_like(wanted)
        for _ in range(_NEWTON_STEPS):
            free = share * np.exp(-cumulative[:, :, None] * ratio[:, None])
            total = free.sum(axis=2)
            step = (np.log(total) - wanted) * total / (free @ ratio[:, :, None])[:, :, 0]
            cumulative += step
            if np.all(step <= 1e-4 * cumulative):
                break
        return cumulative


_LINKS: dict[Scale, type[Reference]] = {"log-odds": LogitReference, "log hazard": CloglogReference}


def _one_block(name: str, encoding: Encoding, layers: tuple[Layer, ...]) -> FrozenPosterior:
    return FrozenPosterior(encoding, (Block(name, tuple(range(len(encoding.sources))), layers),))


def _hazard_and_risk(predictor: Floats) -> tuple[Floats, Floats]:
    hazard = np.exp(predictor.clip(-_LARGEST_LOG_HAZARD, _LARGEST_LOG_HAZARD))
    return hazard, -np.expm1(-hazard)


def systematic_sample(risk: Floats, size: Floats, count: int) -> tuple[Ints, Floats]:
    """Rows with probability proportional to `size`, in order of risk, and each one's share."""
    order = np.argsort(risk, kind="stable")
    steps = (np.arange(count) + 0.5) / count * size.sum()
    rows, times = np.unique(order[np.searchsorted(size[order].cumsum(), steps)], return_counts=True)
    return rows, times / count
