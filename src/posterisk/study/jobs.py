"""The independent pieces of a study. Each is a pure function of the materials."""

from dataclasses import dataclass, replace
from time import process_time
from timeit import Timer
from typing import final

import numpy as np

from posterisk.cohort.schema import Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats
from posterisk.evidence.patients_explanations import explain_cohort
from posterisk.evidence.patients_folds import HeldOut, judge_fold
from posterisk.evidence.patients_records import Explanations
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.keys import Key
from posterisk.models.recalibration import LogOddsLine
from posterisk.models.training import Training
from posterisk.scoring.model import build_model
from posterisk.scoring.model_file import to_bytes
from posterisk.scoring.posterior import FrozenPosterior
from posterisk.scoring.summary import Summary, summarise
from posterisk.study.development import Developed, Learnt, develop
from posterisk.study.instability import bootstrap_rows
from posterisk.study.plan import Plan
from posterisk.study.results import Choices, Timing
from posterisk.study.splits import Folds, Split, stream


@final
@dataclass(frozen=True)
class Materials:
    """All that a worker is sent. It holds the patients' values, but not their ids."""

    everyone: Training
    schema: Schema
    plan: Plan
    folds: Folds


@final
@dataclass(frozen=True)
class Judged:
    choices: Choices
    findings: tuple[Finding, ...]
    diagnostics: Diagnostics
    timing: Timing | None
    held_out: dict[str, HeldOut]  # by key


@final
@dataclass(frozen=True)
class Refitted:
    choices: Choices
    findings: tuple[Finding, ...]
    diagnostics: Diagnostics
    model_file: bytes
    explanations: Explanations | None
    apparent: Summary | None  # of its own rows, for the optimism of bootstrap refits


@final
@dataclass(frozen=True)
class Risks:
    risk: Floats
    threshold: float


@final
@dataclass(frozen=True)
class Failure:
    reason: str


@final
@dataclass(frozen=True)
class FoldJob:
    """One model and condition, fitted without one fold and judged on it."""

    key: Key
    split: Split

    def run(self, materials: Materials) -> Judged:
        plan = materials.plan
        developed = _develop_without(self.split, self.key, plan.seed, materials)
        learnt = developed.learnt
        values = learnt.inputs(materials.everyone.values[materials.folds.held_out(self.split)])
        held_out = {
            str(key): judge_fold(
                output.posterior,
                learnt.training.predictors,
                learnt.training.values,
                values,
                threshold=output.threshold,
                plan=plan.referral,
            )
            for key, output in developed.outputs.items()
        }
        if not all(np.isfinite(fold.summary.risk).all() for fold in held_out.values()):
            raise ArithmeticError("The fit gave risks that are not numbers.")
        first = self.split == Split(0, 0)
        diagnostics, doubts = _diagnosed(learnt, plan) if first else (Diagnostics(), ())
        timing = _timed(learnt, values, plan) if first and plan.timing else None
        findings = (*learnt.fit.findings, *doubts)
        return Judged(_choices(developed, plan), findings, diagnostics, timing, held_out)


@final
@dataclass(frozen=True)
class FinalJob:
    """The model to save, fitted on all rows."""

    key: Key

    def run(self, materials: Materials) -> Refitted:
        plan, everyone = materials.plan, materials.everyone
        rng = stream(plan.seed, "final", self.key.model)
        developed = develop(everyone, self.key.raw, plan, rng)
        learnt, output = developed.learnt, developed.outputs[self.key]
        values = learnt.training.values
        assert isinstance(output.posterior, FrozenPosterior)
        model = build_model(
            str(self.key),
            materials.schema.keeping(learnt.columns),
            output.posterior,
            values,
            threshold=output.threshold,
            referral=plan.referral,
            rng=rng,
            simulated=plan.simulated,
        )
        diagnostics, doubts = _diagnosed(learnt, plan)
        explanations = None
        try:
            explanations = explain_cohort(model, values, everyone.patient, rng)
        except (ArithmeticError, ValueError) as error:
            doubts += (_not_made("explanations", error),)
        return Refitted(
            _choices(developed, plan),
            (*learnt.fit.findings, *doubts),
            diagnostics,
            to_bytes(model),
            explanations,
            summarise(output.posterior, values, output.threshold) if plan.refits else None,
        )


@final
@dataclass(frozen=True)
class SeedJob:
    """A fold's job again, on the same rows with another seed."""

    key: Key
    split: Split
    seed: int

    def run(self, materials: Materials) -> Risks:
        developed = _develop_without(self.split, self.key.raw, self.seed, materials)
        values = materials.everyone.values[materials.folds.held_out(self.split)]
        return _risks(developed, self.key, values)


@final
@dataclass(frozen=True)
class BootstrapJob:
    """The whole procedure on a bootstrap sample of patients, predicting for the original ones."""

    key: Key
    number: int

    def run(self, materials: Materials) -> Risks:
        plan, everyone = materials.plan, materials.everyone
        rows = bootstrap_rows(everyone.patient, plan.seed, self.number)
        copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
        sample = replace(everyone.take(rows), copy=copy)
        if len(np.unique(sample.target.event)) < 2:
            raise PosteriskError("The bootstrap sample holds one outcome only.")
        rng = stream(plan.seed, "refit", self.key.model, self.number)
        return _risks(develop(sample, self.key.raw, plan, rng), self.key, everyone.values)


Job = FoldJob | FinalJob | SeedJob | BootstrapJob
Done = Judged | Refitted | Risks


def attempt(materials: Materials, job: Job) -> Done | Failure:
    """Run a job. A model's fault is its own; the machine's stops the study, to be resumed."""
    try:
        return job.run(materials)
    except (MemoryError, OSError):
        raise
    except PosteriskError as error:
        return Failure(str(error))
    except Exception as error:  # noqa: BLE001 - it is reported, and the other models finish
        return Failure(f"{type(error).__name__}: {error}")


def _develop_without(split: Split, key: Key, seed: int, materials: Materials) -> Developed:
    training = materials.everyone.take(materials.folds.training(split))
    rng = stream(seed, "fit", key.model, split.repeat, split.fold)
    return develop(training, key, materials.plan, rng)


def _risks(developed: Developed, key: Key, values: Floats) -> Risks:
    output = developed.outputs[key]
    summary = summarise(output.posterior, developed.learnt.inputs(values), output.threshold)
    return Risks(summary.risk.copy(), output.threshold)


def _choices(developed: Developed, plan: Plan) -> Choices:
    learnt, outputs = developed.learnt, developed.outputs
    kept = tuple(predictor.name for predictor in learnt.training.predictors)
    return Choices(
        settings={**developed.tuned, **learnt.fit.chosen},
        predictors=None if plan.screen is None else kept,
        thresholds={str(key): output.threshold for key, output in outputs.items()},
        recalibration={
            str(key): (output.risk_map.intercept, output.risk_map.slope)
            for key, output in outputs.items()
            if key.recalibration and isinstance(output.risk_map, LogOddsLine)
        },
        mixing=learnt.fit.mixing,
    )


def _diagnosed(learnt: Learnt, plan: Plan) -> tuple[Diagnostics, tuple[Finding, ...]]:
    rng = stream(plan.seed, "diagnostics")
    try:
        return learnt.estimator.diagnose(learnt.fit, learnt.training, rng), ()
    except (ArithmeticError, ValueError) as error:
        return Diagnostics(), (_not_made("diagnostics", error),)


def _not_made(what: str, error: Exception) -> Finding:
    """An extra that fails must not cost the fitted model."""
    message = f"The {what} could not be made: {error}"
    return Finding(code=f"no-{what}", status=Status.NOT_ASSESSED, message=message)


def _timed(learnt: Learnt, values: Floats, plan: Plan) -> Timing:
    def seconds(rows: Floats) -> float:
        timer = Timer(lambda: learnt.fit.posterior.risk_draws(rows), timer=process_time)
        calls, total = timer.autorange()
        return total / calls

    # A second fit, because the first may have paid for compilation.
    start = process_time()
    learnt.estimator.learn(learnt.training, stream(plan.seed, "timing"))
    training, batch = process_time() - start, values[:1000]
    return Timing(
        training=training,
        scoring_one_patient=seconds(batch[:1]),
        scoring_per_thousand=seconds(batch) * 1000 / len(batch),
    )
