"""The jobs on all rows: the models that are written out, validated elsewhere, or saved."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.cohort.target import sampling_weight
from posterisk.core.findings import Finding
from posterisk.core.records import Floats
from posterisk.evidence.explanations import Explanations, explain_cohort
from posterisk.evidence.presentation.card import Card, card_of
from posterisk.evidence.presentation.equation import Equation, equation_of
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.missing.unknown import Filled
from posterisk.scoring.model import RiskModel, build_model, from_bytes
from posterisk.scoring.model_file import to_bytes
from posterisk.scoring.summary import summarise, why_no_limits
from posterisk.stats.decisions import value_of_perfect_information
from posterisk.study.jobs.base import (
    Dependency,
    Job,
    ModelJob,
    Setup,
    StudyData,
    diagnose,
    failure_finding,
)
from posterisk.study.jobs.development import Developed
from posterisk.study.jobs.held_out import MOST_ROWS_TO_SUMMARISE
from posterisk.study.jobs.kept_fits import KeptFit
from posterisk.study.jobs.results import Choices, FinalFit
from posterisk.study.jobs.rivals import base_keys, without_added
from posterisk.study.planning.plan import Plan, why_not_saved
from posterisk.study.planning.splits import stream


def presented_keys(plan: Plan, saved: Key) -> list[Key]:
    """The models that have an equation or a points card, with the saved one first."""
    keys = dict.fromkeys([saved, *map(Key, plan.models)])
    return [key for key in keys if MODELS[key.model].additive or MODELS[key.model].projects]


def external_keys(plan: Plan) -> list[Key]:
    """The models to validate in other cohorts: all that could be saved, and their base models."""
    keys = (*plan.keys, *base_keys(plan))
    return [key for key in keys if not why_not_saved(key)]


@final
@dataclass(frozen=True)
class AllRowsFit:
    kept: KeptFit
    presentations: dict[Key, Equation | Card]


@final
@dataclass(frozen=True)
class AllRowsJob(ModelJob[AllRowsFit]):
    """One model and condition, fitted on all rows, and written out if it has such a form."""

    def setup(self, data: StudyData) -> Setup:
        rng = stream(data.plan.seed, "final", self.key.reference.model)
        rows = without_added(data.everyone, data.plan) if self.key.tag else data.everyone
        return Setup(rows, self.key.untagged, data.plan, rng, rows.values)

    def keep(self, developed: Developed, setup: Setup) -> KeptFit:
        # A new patient may have blanks, even if the cohort has none.
        kept = KeptFit.of(developed, setup.key, setup.plan, with_joint=True)
        return kept.with_diagnostics(*diagnose(developed.fitted, setup.plan))

    def evaluate(self, fit: KeptFit, data: StudyData) -> AllRowsFit:
        plan = data.plan
        rows = self.setup(data).training.with_positive_weight.keeping(fit.model.columns)
        write = equation_of if MODELS[self.key.model].additive else card_of
        presentations: dict[Key, Equation | Card] = {}
        for key in presented_keys(plan, plan.save_candidates[0]):
            if key.raw == self.key:
                filled = fit.model.filled(fit.maps[str(key)], plan.how_blanks)
                assert isinstance(filled, Filled)
                presentations[key] = write(
                    filled, rows.predictors, rows.values, rows.target.horizons
                )
        return AllRowsFit(fit, presentations)


@final
@dataclass(frozen=True)
class SavedModel:
    """The final model as it is cached, with the threshold chosen from its training rows."""

    model_file: bytes
    choices: Choices
    findings: tuple[Finding, ...]
    diagnostics: Diagnostics
    explanations: Explanations | None


@final
@dataclass(frozen=True)
class FinalJob(Job[SavedModel, FinalFit]):
    """The fit on all rows, made into a model file and explained."""

    kept_as = SavedModel

    @property
    def needs(self) -> AllRowsJob:
        return AllRowsJob(self.key.raw)

    def fit(self, data: StudyData, needed: Dependency | None) -> SavedModel:
        assert needed is not None
        plan, fit, rng = data.plan, needed.fit, self.needs.setup(data).rng
        rows = data.everyone.with_positive_weight.keeping(fit.model.columns)
        weight, posterior = sampling_weight(rows.target), fit.model.mapped(fit.maps[str(self.key)])
        assert isinstance(posterior, FrozenPosterior)
        model = build_model(
            str(self.key),
            data.schema.keeping(fit.model.columns),
            posterior,
            rows.values,
            threshold=fit.choices.thresholds[str(self.key)],
            referral=plan.referral,
            rng=rng,
            simulated=plan.simulated,
            joint=fit.model.joint,
            blanks=plan.how_blanks,
            weight=weight,
        )
        findings, explanations = fit.findings, None
        try:
            completed = model.completed(rows.values)
            explanations = explain_cohort(model, completed, rows.patient, rng, weight)
        except (ArithmeticError, ValueError) as error:
            findings += (failure_finding("explanations", error),)
        return SavedModel(to_bytes(model), fit.choices, findings, fit.diagnostics, explanations)

    def evaluate(self, fit: SavedModel, data: StudyData) -> FinalFit:
        plan, model = data.plan, from_bytes(fit.model_file)
        choices = fit.choices.at_threshold(plan.threshold)
        names = [each.name for each in data.everyone.predictors]
        everyone = data.everyone.keeping([names.index(p.name) for p in model.schema.predictors])
        rows = everyone.with_positive_weight
        values, weight = rows.values, sampling_weight(rows.target)
        model = replace(model, threshold=choices.thresholds[str(self.key)])
        model = model.updated(model.posterior, values, weight=weight)
        return FinalFit(
            choices,
            fit.findings,
            fit.diagnostics,
            to_bytes(model),
            fit.explanations,
            summarise(model.filled, everyone.values, model.threshold) if plan.refits else None,
            _perfect_information(model, values, weight),
        )


def _perfect_information(model: RiskModel, values: Floats, weight: Floats) -> float | None:
    """The expected value of perfect information (EVPI), in net benefit.

    Missing values are filled in first, since a larger cohort would not reveal a patient's own.
    """
    if why_no_limits(model.posterior.draws):
        return None
    some = slice(None, None, -(-len(values) // MOST_ROWS_TO_SUMMARISE))
    draws = model.posterior.risk_draws(model.completed(values[some]))
    gains = value_of_perfect_information(draws, model.threshold)
    return float(np.average(gains, weights=weight[some]))
