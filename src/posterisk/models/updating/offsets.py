"""The likelihood of a new cohort, with an existing model's linear predictor as an offset."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import final

import numpy as np
import scipy

from posterisk.core.records import Floats
from posterisk.models.survival.intervals import Spells
from posterisk.models.training import Training
from posterisk.scoring.graph.heads import HazardHead
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.stats.survival.follow_up import EVENT

# From a linear predictor to each cell's log-likelihood, score and expected information.
ByCell = Callable[[Floats], tuple[Floats, Floats, Floats]]


@final
@dataclass(frozen=True)
class OffsetLikelihood:
    """Of one cause. A cell is a row in an interval of time, and a yes or no has one interval."""

    offset: Floats  # (row, interval): the old model's mean linear predictor
    by_cell: ByCell
    deviations: Floats  # (draw, row): how each old draw differs from the mean, baseline included
    baseline_deviations: Floats | float = 0.0  # (draw,): the baseline's part in that

    @property
    def is_new(self) -> bool:
        """Whether the old model gives everyone the same hazard of this cause."""
        return not np.ptp(self.offset, axis=0).any()

    @property
    def centres(self) -> Floats | float:
        """For each draw, the linear predictor that a new slope leaves as it was."""
        return float(self.offset.mean()) - self.baseline_deviations

    def given(
        self, terms: Floats
    ) -> tuple[Callable[[Floats], float], Callable[[Floats], tuple[Floats, Floats]]]:
        """The log-likelihood and its derivatives, in the slope less 1 and then the coefficients."""
        spread = self.offset - self.offset.mean()

        def cells(beta: Floats) -> tuple[Floats, Floats, Floats]:
            return self.by_cell(self.offset + beta[0] * spread + (terms @ beta[1:])[:, None])

        def derivatives(beta: Floats) -> tuple[Floats, Floats]:
            _, score, weight = cells(beta)
            information = np.pad((terms.T * weight.sum(axis=1)) @ terms, (1, 0))
            across = (weight * spread).sum(axis=1) @ terms
            information[0] = information[:, 0] = np.append(np.sum(weight * spread**2), across)
            return np.append(np.sum(score * spread), score.sum(axis=1) @ terms), information

        return lambda beta: float(cells(beta)[0].sum()), derivatives


def likelihoods_of(
    posterior: FrozenPosterior, training: Training, weight: Floats
) -> Iterator[OffsetLikelihood]:
    """One for each cause."""
    outputs, head = posterior.outputs(training.values), posterior.head
    if isinstance(head, HazardHead):
        spells = Spells.of(training.event_times, weight)
        yield from (_of_hazard(head, cause, outputs, spells) for cause in range(head.causes))
        return
    draws = head.log_odds(outputs)
    by_cell = partial(_bernoulli, training.target.event[:, None].astype(float), weight[:, None])
    yield OffsetLikelihood(draws.mean(axis=0)[:, None], by_cell, draws - draws.mean(axis=0))


def _bernoulli(event: Floats, weight: Floats, log_odds: Floats) -> tuple[Floats, Floats, Floats]:
    risk = scipy.special.expit(log_odds)
    logarithm = event * log_odds - np.logaddexp(0, log_odds)
    return weight * logarithm, weight * (event - risk), weight * risk * (1 - risk)


def _of_hazard(head: HazardHead, cause: int, outputs: Floats, spells: Spells) -> OffsetLikelihood:
    """A piecewise exponential likelihood, over the model's own intervals."""
    draws, intervals, weight = outputs.shape[1], len(head.ends), spells.weight[:, None]
    loadings = np.broadcast_to(head.loadings[:, cause], (draws, intervals, head.outputs))
    log_baseline = np.log(head.baseline[:, cause].clip(np.finfo(float).tiny))
    exposure = (spells.time[:, None] - (head.ends - head.widths)).clip(0, head.widths)
    ends_in = np.searchsorted(head.ends, spells.time)[:, None] == np.arange(intervals)
    events = weight * ends_in * (spells.cause == EVENT + cause)[:, None]
    at_baseline = weight * exposure * np.exp(log_baseline.mean(axis=0))
    saturation = head.saturation[:, cause].mean(axis=0)

    def by_cell(log_ratio: Floats) -> tuple[Floats, Floats, Floats]:
        ratio = head.ratio(log_ratio, saturation)
        expected, gain = at_baseline * ratio, 1 - saturation * ratio
        return events * np.log(ratio) - expected, gain * (events - expected), gain**2 * expected

    share = at_baseline.sum(axis=0) / at_baseline.sum()
    own, level = (
        np.einsum("dko,k,odr->dr", loadings, share, outputs, optimize=True),
        log_baseline @ share,
    )
    offset = np.einsum("dko,odr->rk", loadings, outputs, optimize=True) / draws
    level -= level.mean()
    return OffsetLikelihood(offset, by_cell, own - own.mean(axis=0) + level[:, None], level)
