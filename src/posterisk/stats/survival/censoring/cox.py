"""Censoring weights from a Cox model, as `cens.model = "cox"` in R's `riskRegression::Score`."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, final

import numpy as np

from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import totals
from posterisk.stats.matrix import column_scale, invert
from posterisk.stats.newton import maximise
from posterisk.stats.survival.censoring.strata import largest_weight
from posterisk.stats.survival.follow_up import FollowUp, ratio_or_zero
from posterisk.stats.survival.partial_likelihood import CoxLikelihood, PartialLikelihood, RiskSets

RIDGE = 1.0  # on standardised terms: it keeps a fit finite, and otherwise changes next to nothing


def censoring_sets(follow_up: FollowUp) -> RiskSets:
    """Who is at risk of each censoring before the horizon. An event at a tie has left already."""
    early = follow_up.censored_early
    return RiskSets.in_order(2 * follow_up.step + early, early, follow_up.weight)


def ridge_cox(
    sets: RiskSets, design: Floats, penalty: float = RIDGE, start: Floats | None = None
) -> PartialLikelihood:
    cox, scale = CoxLikelihood(sets, design), column_scale(design)
    start = np.zeros(design.shape[1]) if start is None else start
    return cox.at(maximise(cox.logarithm, cox.derivatives, start, penalty=penalty, scale=scale))


def dfbeta(fit: PartialLikelihood, penalty: float) -> Floats:
    """Each row's influence on the coefficients, shaped (row, term)."""
    return fit.residuals() @ invert(fit.information() + penalty * np.eye(len(fit.coefficients)))


@final
@dataclass(frozen=True)
class CoxWeights:
    """G(t | x) = exp(-H(t) exp(β'x)), with Efron's baseline H, and weights that are capped.

    It assumes that censoring is independent of the outcome given x, that its hazards are
    proportional, and that everybody has a chance of reaching the horizon. Only censoring before the
    horizon is modelled, so a row censored at the horizon counts as event-free.
    """

    fit: PartialLikelihood
    known: Bools
    cap: float
    strata: ClassVar[int] = 1

    @classmethod
    def of(cls, follow_up: FollowUp, design: Floats, start: Floats | None = None) -> "CoxWeights":
        """`design` is shaped (row, term), and `start` is a guess at the coefficients."""
        fit = ridge_cox(censoring_sets(follow_up), design, start=start)
        return cls(fit, ~follow_up.censored_early, largest_weight(follow_up))

    @property
    def score(self) -> Floats:
        """Each row's log hazard ratio for censoring."""
        return self.fit.linear_predictor

    @cached_property
    def weight(self) -> Floats:
        return np.asarray(self.known * np.exp(self._hazard.clip(max=np.log(self.cap))))

    @property
    def chance(self) -> Floats:
        """Each row's chance of remaining uncensored until the horizon."""
        return np.asarray(np.exp(-self.fit.relative_hazard * self.fit.baseline_steps.sum()))

    def influence(self, direct: Floats) -> Floats:
        """A row moves the others' weights through both the baseline and the coefficients."""
        fit, sets = self.fit, self.fit.sets
        moved = np.where(self._hazard < np.log(self.cap), direct, 0)
        # For each censored row, the statistic's derivative in the baseline's step there.
        by_step = sets.over_rows((moved * fit.relative_hazard)[:, None])[:, 0]
        by_log_step = by_step * fit.baseline_steps
        staying = sets.over_cases((by_log_step * fit.baseline_steps / sets.tie_weight)[:, None])
        indirect = -fit.relative_hazard * staying[:, 0]
        of_tie = ratio_or_zero(totals(sets.tie, by_log_step), totals(sets.tie, sets.tie_weight))
        indirect[sets.cases] += of_tie[sets.tie]
        gradient = (moved * self._hazard) @ fit.design - by_log_step @ fit.expected
        return np.asarray(direct + sets.weight * indirect + self._on_coefficients @ gradient)

    @cached_property
    def _hazard(self) -> Floats:
        """The cumulative hazard of censoring, until each row's outcome was known."""
        baseline = self.fit.sets.over_cases(self.fit.baseline_steps[:, None])[:, 0]
        return np.asarray(self.fit.relative_hazard * baseline)

    @cached_property
    def _on_coefficients(self) -> Floats:
        return dfbeta(self.fit, RIDGE)
