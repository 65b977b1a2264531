"""`--update full`: the existing model as the prior, and a model from scratch to set beside it."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import sampling_weight
from posterisk.core.records import Bools, Floats, Ints
from posterisk.models.effective_sample import with_design_effect
from posterisk.models.keys import Key
from posterisk.models.missing.copula import fit_joint
from posterisk.models.missing.imputation import imputed, learned_states
from posterisk.models.training import Training
from posterisk.models.updating.full import updated_in_full
from posterisk.scoring.graph.posterior import FrozenPosterior, Posterior
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.unknown import Blanks, Filled
from posterisk.scoring.model import RiskModel, build_model
from posterisk.study.jobs.development import develop
from posterisk.study.jobs.held_out import mean_risks
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import stream
from posterisk.study.running.workers import run_locally

SCRATCH = Key("bayes")


@final
@dataclass(frozen=True)
class FullUpdate:
    """A model keeps its own profile if it has one and gains no predictor, since that profile comes
    from more patients. Otherwise it takes this cohort's.
    """

    model: RiskModel
    cohort: Cohort  # with the model's predictors, and then any new ones
    rng: np.random.Generator

    def scorer(self, kept: Bools) -> Posterior:
        """Fitted to these rows, for scoring the others."""
        posterior, training, states = self._fit(kept)
        if self._keeps_profile:
            return replace(self.model, posterior=posterior).filled
        if not np.isnan(self.cohort.values[~kept]).any():
            return posterior
        return Filled.of(posterior, self._joint(training, states), self._blanks)

    def final(self, key: str) -> RiskModel:
        model, weight = self.model, sampling_weight(self.cohort.target)
        posterior, training, states = self._fit(np.ones(len(weight), bool))
        values, weight = self.cohort.values[weight > 0], weight[weight > 0]
        if not self._keeps_profile:
            here = self.cohort.schema
            parts = {name: getattr(here, name) for name in ("predictors", "columns", "derived")}
            local = build_model(
                key,
                model.schema.model_copy(update=parts),
                posterior,
                values,
                threshold=model.threshold,
                referral=model.referral.plan,
                rng=self.rng,
                joint=self._joint(training, states),
                blanks=self._blanks,
                weight=weight,
            )
            model = replace(model, schema=local.schema, profile=local.profile)
        return model.updated(posterior, values, key=key, weight=weight)

    @property
    def _added(self) -> range:
        return range(len(self.model.schema.predictors), len(self.cohort.schema.predictors))

    @property
    def _keeps_profile(self) -> bool:
        return bool(self.model.profile.rows) and not self._added

    @property
    def _blanks(self) -> Blanks:
        return self.model.blanks

    def _joint(self, training: Training, states: Sequence[int]) -> Joint:
        return fit_joint(training, states, self.rng)

    def _fit(self, kept: Bools) -> tuple[FrozenPosterior, Training, tuple[int, ...]]:
        """The posterior, the rows that it learned from, and the predictors whose blanks stayed."""
        training = _training(self.cohort, kept)
        own, added = np.hsplit(training.values, [self._added.start])
        own = self.model.completed(own)
        # A marker's blanks are unknown, or it would get the credit for who was tested.
        states = learned_states(own, self._blanks)
        training = replace(training, values=np.hstack([own, added]))
        if not self._keeps_profile:
            training = imputed(training, "unknown", self.rng, states)
        training = with_design_effect(training, self.rng)
        posterior = updated_in_full(self.model.posterior, training, self._added, self.rng)
        return posterior, training, states


def from_scratch(cohort: Cohort, kept: Bools, plan: Plan, rng: np.random.Generator) -> Posterior:
    """The model that a study of these rows would save, for scoring the others."""
    developed = develop(_training(cohort, kept), SCRATCH, plan, rng)
    held_out: Floats = cohort.values[~kept]
    return developed.fitted.scoring(held_out, plan.how_blanks, developed.outputs[SCRATCH].posterior)


def risks_from_scratch(
    cohort: Cohort, fold: Ints, plan: Plan, told: Callable[[int], None]
) -> Floats:
    """Cross-validated on the workers, shaped (horizon, row). `told` gets the folds done."""
    risks, done = np.empty((len(cohort.target.horizons) or 1, len(fold))), 0
    shared, numbers = (cohort, fold, plan), np.unique(fold).tolist()
    running = run_locally(_held_out, shared, numbers, plan.jobs, lambda: told(done))
    with closing(running):
        for number, held_out in running:
            risks[:, fold == number] = held_out
            done += 1
    return risks


def _held_out(shared: tuple[Cohort, Ints, Plan], number: int) -> Floats:
    cohort, fold, plan = shared
    posterior = from_scratch(cohort, fold != number, plan, stream(plan.seed, "scratch", number))
    return mean_risks(cohort.target.horizons, posterior, cohort.values[fold == number])


def _training(cohort: Cohort, kept: Bools) -> Training:
    parts = cohort.schema.predictors, cohort.values, cohort.target, cohort.patient
    return Training(*parts, capacity=len(kept)).take(np.flatnonzero(kept)).with_positive_weight
