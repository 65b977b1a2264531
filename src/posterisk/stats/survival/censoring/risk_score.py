"""Censoring within strata of risk, by a score that is estimated from the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.stats.survival.censoring.cox import censoring_sets, dfbeta, ridge_cox
from posterisk.stats.survival.censoring.strata import StratifiedCurves, StratifiedKaplanMeier
from posterisk.stats.survival.follow_up import FollowUp, ratio_or_zero
from posterisk.stats.survival.partial_likelihood import PartialLikelihood, RiskSets

_RIDGE = 10.0  # on standardised terms


def risk_fits(follow_up: FollowUp, designs: Mapping[int, Floats]) -> list[PartialLikelihood]:
    """A Cox regression for each cause, on its own terms."""
    return [ridge_cox(RiskSets.of(follow_up, c), x, _RIDGE) for c, x in designs.items()]


@final
@dataclass(frozen=True)
class RiskStrata:
    """The weights of `StratifiedKaplanMeier`, with errors that allow for the score's own.

    An error in the score matters only as far as it follows censoring. If the last recruits' risk is
    overestimated by chance, patients at too high a risk stand for them.
    """

    follow_up: FollowUp
    fits: list[
        tuple[float, PartialLikelihood]
    ]  # each cause's regression, and its share of the score
    leaving: Floats  # each row's log hazard ratio for censoring, standardised

    @classmethod
    def of(
        cls, follow_up: FollowUp, until: float, designs: Mapping[int, Floats], leaving: Floats
    ) -> "RiskStrata":
        """`designs` has each cause's terms, which are fitted to the follow-up `until` a time.

        `leaving` is always one more term, since to omit it would bias the weights most. When events
        compete, the score is the mixture of the two causes' that best predicts censoring.
        """
        own = follow_up.marginal
        last = own if until == own.horizon else replace(own, horizon=until)
        leaving = (leaving - leaving.mean()) / (leaving.std() or 1)
        fits = risk_fits(last, {c: np.column_stack([x, leaving]) for c, x in designs.items()})
        shares = np.ones(len(fits))
        if len(fits) > 1:
            risks = np.column_stack([each.linear_predictor for each in fits])
            shares = ridge_cox(censoring_sets(last), risks).coefficients
        return cls(own, list(zip(shares, fits, strict=True)), leaving)

    @cached_property
    def score(self) -> Floats:
        parts = (share * fit.linear_predictor for share, fit in self.fits)
        return sum(parts, np.zeros(len(self.leaving)))

    @property
    def weight(self) -> Floats:
        return self._curves.weight

    @property
    def strata(self) -> int:
        return self._curves.strata

    def influence(self, direct: Floats) -> Floats:
        on_score, on_weights = self._score_error
        return self._curves.influence(direct) + on_score * float(direct @ on_weights)

    @cached_property
    def _curves(self) -> StratifiedCurves:
        return StratifiedKaplanMeier(self.score).fit(self.follow_up)

    @cached_property
    def _score_error(self) -> tuple[Floats, Floats]:
        """Each row's influence on the score's slope along `leaving`, and that on its log weight.

        The strata change in jumps, so the second is a central difference over two standard errors.
        """
        known = np.column_stack([np.ones(len(self.score)), self.score])
        along = self.leaving - known @ np.linalg.lstsq(known, self.leaving)[0]
        on_score = np.zeros(len(along))
        if along.std() > 1e-6:
            for share, fit in self.fits:
                on_score += share * dfbeta(fit, _RIDGE) @ (along @ fit.design) / (along @ along)
        weight = self.follow_up.weight  # the penalty keeps the influences from summing to 0
        on_score -= weight * on_score.sum() / weight.sum()
        step = 2 * float(np.linalg.norm(self.follow_up.variance.deviations(on_score)))
        more, less = (
            StratifiedKaplanMeier(self.score + each * along).fit(self.follow_up).weight
            for each in (step, -step)
        )
        return on_score, ratio_or_zero(more - less, 2 * step * self.weight)
