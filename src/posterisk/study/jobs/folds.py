"""The jobs that predict rows from a fit on others: folds, seeds, rivals and bootstrap refits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import process_time
from timeit import Timer
from typing import final

import numpy as np

from posterisk.cohort.arms import Arms, under_control
from posterisk.cohort.target import sampling_weight
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Floats
from posterisk.evidence.predictions import HeldOut
from posterisk.models.keys import BASE, FIRST, Key
from posterisk.models.missing.imputation import learned_states
from posterisk.scoring.benefit import benefits_of, by_arm
from posterisk.study.jobs.base import ModelJob, Setup, StudyData, diagnose
from posterisk.study.jobs.development import Developed, ScreenedFit
from posterisk.study.jobs.held_out import blind_risk, score_held_out, variance_cuts
from posterisk.study.jobs.kept_fits import KeptFit
from posterisk.study.jobs.results import FoldResult, RefitRisks, Timing
from posterisk.study.jobs.rivals import without_added
from posterisk.study.jobs.visit_rivals import never_updated, with_history
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import Split, bootstrap_rows, stream


@final
@dataclass(frozen=True)
class FoldJob(ModelJob[FoldResult]):
    """One model and condition, fitted without one fold and judged on it."""

    split: Split

    def setup(self, data: StudyData) -> Setup:
        return _without_fold(self.split, self.key, data)

    def keep(self, developed: Developed, setup: Setup) -> KeptFit:
        plan, fitted = setup.plan, developed.fitted
        rows, values, cuts = fitted.training, fitted.inputs(setup.values), {}
        for key, output in developed.outputs.items():
            posterior = fitted.scoring(values, plan.how_blanks, output.posterior)
            weight = sampling_weight(rows.target)
            cuts[str(key)] = variance_cuts(posterior, rows.values, plan.referral, weight)
        kept = replace(super().keep(developed, setup), variance_cuts=cuts)
        if self.split != Split(0, 0):
            return kept
        kept = kept.with_diagnostics(*diagnose(fitted, plan))
        return replace(kept, timing=_timed(fitted, values, plan)) if plan.timing else kept

    def evaluate(self, fit: KeptFit, data: StudyData) -> FoldResult:
        setup, plan, model = self.setup(data), data.plan, fit.model
        rows = setup.training.with_positive_weight.keeping(model.columns)
        values = model.inputs(setup.values)
        choices = fit.choices.at_threshold(plan.threshold)
        held_out: dict[str, HeldOut] = {}
        for key, maps in fit.maps.items():
            held = score_held_out(
                model.filled(maps, plan.how_blanks),
                rows.predictors,
                rows.values,
                values,
                threshold=choices.thresholds[key],
                plan=plan.referral,
                blanks=plan.how_blanks,
                other_horizons=data.everyone.target.horizons[1:],
                weight=sampling_weight(rows.target),
            )
            if not np.isfinite(held.summary.risk).all():
                raise ArithmeticError("The fit gave risks that are not numbers.")
            blind = None
            leads = Key.parse(key) in plan.focus_candidates
            if leads and model.joint and learned_states(rows.values, plan.how_blanks):
                blind = blind_risk(model.mapped(maps), model.joint, values, data.everyone.capacity)
            held_out[key] = replace(held, variance_cuts=fit.variance_cuts[key], blind_risk=blind)
        arm_risks = {}
        if arms := Arms.of(rows.predictors):
            controls = under_control(rows.predictors, values)
            for key in map(str, plan.save_candidates):
                if key in fit.maps:
                    posteriors = by_arm(model.filled(fit.maps[key], plan.how_blanks), arms)
                    arm_risks[key] = benefits_of(posteriors, controls).risk
        return FoldResult(choices, fit.findings, fit.diagnostics, fit.timing, held_out, arm_risks)


@final
@dataclass(frozen=True)
class SeedJob(ModelJob[RefitRisks]):
    """A fold's job again, on the same rows with another seed."""

    split: Split
    seed: int

    def setup(self, data: StudyData) -> Setup:
        reseeded = replace(data, plan=data.plan.model_copy(update={"seed": self.seed}))
        return _without_fold(self.split, self.key.raw, reseeded)

    def evaluate(self, fit: KeptFit, data: StudyData) -> RefitRisks:
        return _risks(fit, str(self.key), self.setup(data))


@final
@dataclass(frozen=True)
class BootstrapJob(ModelJob[RefitRisks]):
    """The whole procedure on a bootstrap sample, predicting for the original patients."""

    number: int

    def setup(self, data: StudyData) -> Setup:
        plan, everyone = data.plan, data.everyone
        rows = bootstrap_rows(everyone.patient, plan.seed, self.number, everyone.target.sampling)
        copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
        sample = replace(everyone.take(rows), copy=copy)
        if len(np.unique(sample.with_positive_weight.target.event)) < 2:
            raise PosteriskError("The bootstrap sample holds one outcome only.")
        rng = stream(plan.seed, "refit", self.key.reference.model, self.number)
        return Setup(sample, self.key.raw, plan, rng, everyone.values)

    def evaluate(self, fit: KeptFit, data: StudyData) -> RefitRisks:
        return _risks(fit, str(self.key), self.setup(data))


@final
@dataclass(frozen=True)
class RivalJob(ModelJob[dict[str | None, RefitRisks]]):
    """A fold's job for a rival with other columns: without the added ones, or other visits'."""

    split: Split

    def setup(self, data: StudyData) -> Setup:
        if self.key.tag == BASE:
            everyone = without_added(data.everyone, data.plan)
        else:
            changed = never_updated if self.key.tag == FIRST else with_history
            everyone = changed(data.everyone, data.schema)
        return _without_fold(self.split, self.key.untagged, replace(data, everyone=everyone))

    def evaluate(self, fit: KeptFit, data: StudyData) -> dict[str | None, RefitRisks]:
        """Return the held-out risks for each recalibration."""
        setup = self.setup(data)
        return {Key.parse(key).recalibration: _risks(fit, key, setup) for key in fit.maps}


def fold_job(key: Key, split: Split) -> FoldJob | RivalJob:
    """The job that gives this key's risks. Keys that share a fit share a job."""
    return (RivalJob if key.tag else FoldJob)(key.raw.fitted_as, split)


def _without_fold(split: Split, key: Key, data: StudyData) -> Setup:
    training = data.everyone.take(data.folds.training(split))
    rng = stream(data.plan.seed, "fit", key.reference.model, split.repeat, split.fold)
    return Setup(training, key, data.plan, rng, data.everyone.values[data.folds.held_out(split)])


def _risks(fit: KeptFit, key: str, setup: Setup) -> RefitRisks:
    risk = fit.model.risk(setup.values, fit.maps[key], setup.plan.how_blanks)
    return RefitRisks(risk, fit.choices.at_threshold(setup.plan.threshold).thresholds[key])


def _timed(fitted: ScreenedFit, values: Floats, plan: Plan) -> Timing:
    def seconds(work: Callable[[], object]) -> float:
        # Quick work is repeated, since Windows counts CPU time in steps of 16 ms.
        calls, total = Timer(work, timer=process_time).autorange()
        return total / calls

    score, batch = fitted.fit.posterior.risk_draws, values[:1000]
    return Timing(
        # It is fitted again, because the first fit may have paid for compilation.
        training=seconds(
            lambda: fitted.estimator.learn(fitted.imputed, stream(plan.seed, "timing"))
        ),
        scoring_one_patient=seconds(lambda: score(batch[:1])),
        scoring_per_thousand=seconds(lambda: score(batch)) * 1000 / len(batch),
    )
