"""Whether censoring depends on the predictors, and which weights then suit the cohort.

A Cox model of censoring needs everybody to have a chance of reaching the horizon. Where a predictor
fixes the end of follow-up, as the date of entry or of a visit does, that model is far worse than
none: late rows count if they have the event, and nobody stands for those who do not. Rows of like
risk can stand for them, so censoring is then estimated within strata of risk. So it is when the Cox
model does not fit.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import Literal, final

import numpy as np
import scipy

from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import sums_by
from posterisk.stats.survival.censoring.cox import CoxWeights, censoring_sets
from posterisk.stats.survival.censoring.risk_score import RiskStrata, risk_fits
from posterisk.stats.survival.censoring.strata import StratifiedKaplanMeier
from posterisk.stats.survival.censoring.terms import (
    PATIENTS_A_TERM,
    Term,
    design_of,
    supported,
    terms_of,
)
from posterisk.stats.survival.follow_up import (
    COMPETING,
    EVENT,
    CensoringWeights,
    FollowUp,
    ReverseKaplanMeier,
    ratio_or_zero,
)
from posterisk.stats.survival.influence import Linearised
from posterisk.stats.survival.partial_likelihood import PartialLikelihood, RiskSets

Setting = Literal["auto", "marginal", "conditional"]
Method = Literal["marginal", "cox", "stratified"]

LEVEL = 0.01  # of the test, after Bonferroni's correction
FEWEST_CENSORED = 10  # patients, for any model of censoring
LEAST_CENSORED_SHARE = 0.05  # with less, the weights hardly matter
# Rows have no chance of reaching the horizon if the Cox model gives them less than this, and no row
# as likely to be censored did reach it. That matters once they are this share of the rows.
NO_CHANCE, NO_CHANCE_SHARE = 0.05, 0.05
_MOST_ROWS = 20_000  # on which the choice is made
# Relative errors in the observed risk: one that is always allowed, and one that never is.
_TOLERANCE, _GROSS_ERROR = 0.015, 0.08


@final
@dataclass(frozen=True)
class ModelledCensoring:
    """The estimator that chooses its weights anew for whichever rows it is given."""

    values: Floats  # the cohort's coded matrix, of which `take` makes no copy
    rows: Ints  # of `values`
    names: dict[int, str]  # of the columns that censoring may depend on
    categories: tuple[int, ...]  # the columns that hold a category's codes
    horizons: tuple[float, ...]  # one choice serves them all
    setting: Setting = "auto"

    def take(self, rows: Ints | Bools) -> "ModelledCensoring":
        return replace(self, rows=self.rows[rows])

    def for_groups(self, follow_up: FollowUp) -> ReverseKaplanMeier | StratifiedKaplanMeier:
        """A group is too small for a model of its own, so it is stratified by the whole's score."""
        score = follow_up.censoring_fit.score
        return ReverseKaplanMeier() if score is None else StratifiedKaplanMeier(score)

    def choice(self, follow_up: FollowUp) -> "Choice":
        """It is made on a sample of the patients, if there are many rows."""
        follow_up, model = follow_up.marginal, self
        if len(follow_up) > _MOST_ROWS:
            order = np.random.default_rng(0).permutation(int(follow_up.unit.max()) + 1)
            rows = np.sort(np.argsort(order[follow_up.unit], kind="stable")[:_MOST_ROWS])
            follow_up, model = follow_up.take(rows), self.take(rows)
        return Choice(model, follow_up)

    def fit(self, follow_up: FollowUp) -> CensoringWeights:
        if self.setting == "marginal" or not _censored(follow_up):
            return ReverseKaplanMeier().fit(follow_up)
        choice = self.choice(follow_up)
        if choice.method == "marginal":
            return ReverseKaplanMeier().fit(follow_up)
        design = self.design([choice.terms[each] for each in choice.cox_terms])
        coefficients = choice.cox_weights[-1].fit.coefficients
        if choice.method == "cox":
            return CoxWeights.of(follow_up, design, coefficients)
        causes = {
            cause: self.design([choice.terms[each] for each in used])
            for cause, used in choice.risk_terms.items()
        }
        return RiskStrata.of(follow_up, max(self.horizons), causes, design @ coefficients)

    def design(self, terms: list[Term]) -> Floats:
        used = {term.column for term in terms}
        return design_of(terms, {each: self.values[self.rows, each] for each in used})


@final
@dataclass(frozen=True)
class Dependence:
    """Score tests of censoring against each term, and against the risk that they predict."""

    p: float  # the least, after Bonferroni's correction for their number
    columns: tuple[str, ...]  # that pass `LEVEL` by themselves, the strongest first


@final
@dataclass(frozen=True)
class Choice:
    """Each step is computed only if the choice, or a report of it, needs it."""

    model: ModelledCensoring
    follow_up: FollowUp

    @cached_property
    def method(self) -> Method:
        setting = self.model.setting
        if setting == "marginal" or not self.can_be_modelled:
            return "marginal"
        if setting == "auto" and not self.is_dependent:
            return "marginal"
        return (
            "cox" if all(map(self._is_sound, self._by_horizon, self.cox_weights)) else "stratified"
        )

    @property
    def can_be_modelled(self) -> bool:
        return bool(self._by_horizon and self.terms)

    @property
    def matters(self) -> bool:
        """Whether enough were censored before the last horizon for the weights to matter."""
        last = self._last
        return bool(np.average(last.censored_early, weights=last.weight) >= LEAST_CENSORED_SHARE)

    @property
    def is_dependent(self) -> bool:
        return self.dependence is not None and self.dependence.p < LEVEL

    @cached_property
    def dependence(self) -> Dependence | None:
        """None if there is too little censoring to test."""
        if not (self.matters and self.can_be_modelled):
            return None
        fits = risk_fits(self._last, self._risk_designs)
        design = np.column_stack([self._design, *(each.linear_predictor for each in fits)])
        z = np.max([_score_tests(each, design) for each in self._by_horizon], axis=0)
        p = (2 * scipy.special.ndtr(-z) * len(z) * len(self._by_horizon)).clip(max=1)
        found = (at for at in np.argsort(-z[: len(self.terms)]) if p[at] < LEVEL)
        names = dict.fromkeys(self.model.names[self.terms[at].column] for at in found)
        return Dependence(float(p.min()), tuple(names))

    @property
    def without_chance(self) -> float:
        """The share of the rows that had next to no chance of being followed to the last horizon.

        It is rough, so it is rounded to 5%. It is 0 if it is less than that, or if censoring does
        not clearly depend on the predictors.
        """
        if not self.is_dependent:
            return 0.0
        share = _share_without_chance(self._by_horizon[-1], self.cox_weights[-1])
        return round(20 * share) / 20 if share >= NO_CHANCE_SHARE else 0.0

    @cached_property
    def terms(self) -> list[Term]:
        model = self.model
        return [
            term
            for at in model.names
            for term in terms_of(
                at, model.values[model.rows, at], is_category=at in model.categories
            )
        ]

    @cached_property
    def cox_terms(self) -> list[int]:
        last = self._by_horizon[-1]
        return supported(censoring_sets(last), self._design, _censored(last))

    @cached_property
    def cox_weights(self) -> list[CoxWeights]:
        design = np.ascontiguousarray(self._design[:, self.cox_terms])
        return [CoxWeights.of(each, design) for each in self._by_horizon]

    @cached_property
    def risk_terms(self) -> dict[int, list[int]]:
        """For the event, and for a competing one that enough patients had."""
        last, found = self._last, {}
        for cause, fewest in ((EVENT, 1), (COMPETING, PATIENTS_A_TERM)):
            if (patients := last.patients_among(last.status == cause)) >= fewest:
                found[cause] = supported(RiskSets.of(last, cause), self._design, patients)
        return found

    @cached_property
    def _risk_designs(self) -> dict[int, Floats]:
        return {cause: self._design[:, used] for cause, used in self.risk_terms.items()}

    @cached_property
    def _strata(self) -> StratifiedKaplanMeier:
        last, leaving = self._last, self.cox_weights[-1].score
        by_risk = RiskStrata.of(last, last.horizon, self._risk_designs, leaving)
        return StratifiedKaplanMeier(by_risk.score)

    @cached_property
    def _last(self) -> FollowUp:
        return self._at(max(self.model.horizons))

    @cached_property
    def _design(self) -> Floats:
        return self.model.design(self.terms)

    @cached_property
    def _by_horizon(self) -> list[FollowUp]:
        """At each horizon before which enough were censored, in order."""
        every = map(self._at, sorted(set(self.model.horizons)))
        return [each for each in every if _censored(each) >= FEWEST_CENSORED]

    def _is_sound(self, follow_up: FollowUp, cox: CoxWeights) -> bool:
        """Whether the Cox model's weights stand for everybody.

        Their mean must be 1. That can hide an error in the few who have most of the events, so the
        observed risk must also agree with that from strata of risk.
        """
        error = float(np.average(cox.weight, weights=follow_up.weight)) - 1
        if abs(error) > max(_TOLERANCE, 1 / sqrt(follow_up.unit.max() + 1)):
            return False
        if _share_without_chance(follow_up, cox) >= NO_CHANCE_SHARE:
            return False
        strata = self._strata.fit(follow_up)
        own, other = (_observed_risk(follow_up, each) for each in (cox, strata))
        gap = own.minus(other)
        allowed = np.clip(2 * gap.se, _TOLERANCE * other.value, _GROSS_ERROR * other.value)
        return bool(abs(gap.value) <= allowed)

    def _at(self, horizon: float) -> FollowUp:
        own = self.follow_up
        return own if horizon == own.horizon else replace(own, horizon=horizon)


def _censored(follow_up: FollowUp) -> int:
    return follow_up.patients_among(follow_up.censored_early)


def _share_without_chance(follow_up: FollowUp, cox: CoxWeights) -> float:
    reached = cox.score[follow_up.reaches_horizon].max(initial=-np.inf)
    beyond = (cox.score > reached) & (cox.chance < NO_CHANCE)
    return float(np.average(beyond, weights=follow_up.weight))


def _observed_risk(follow_up: FollowUp, censoring: CensoringWeights) -> Linearised:
    weight = follow_up.weight * censoring.weight
    share = ratio_or_zero(weight, np.full(len(weight), weight.sum()))
    risk = float(share @ follow_up.event)
    return Linearised.of(follow_up, risk, censoring.influence(share * (follow_up.event - risk)))


def _score_tests(follow_up: FollowUp, design: Floats) -> Floats:
    """|z| for each column alone, in a Cox model of censoring.

    The variance is the larger of the model's and the sandwich by patient. The first would count a
    patient's rows as independent, and the second is too small for a rare level.
    """
    null = PartialLikelihood(censoring_sets(follow_up), design, np.zeros(design.shape[1]))
    by_patient = sums_by(follow_up.unit, null.residuals(), int(follow_up.unit.max()) + 1)
    modelled = null.exposure() @ design**2 - null.sets.tie_weight @ null.expected**2
    variance = np.maximum(modelled, np.sum(by_patient**2, axis=0))
    return ratio_or_zero(np.abs(null.score()), np.sqrt(variance) * (variance > 1e-9))
