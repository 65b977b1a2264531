"""The independent pieces of a study. Each is a pure function of the study's data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from time import process_time
from timeit import Timer
from typing import TypeVar, final

import numpy as np

from posterisk.cohort.cohort import Score
from posterisk.cohort.schema import Schema
from posterisk.cohort.target import sampling_weight
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats
from posterisk.evidence.explanations import explain_cohort
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.keys import BASE, GIVEN, Key
from posterisk.models.recalibration import LogOddsLine
from posterisk.models.training import Training
from posterisk.scoring.model import RiskModel, build_model
from posterisk.scoring.model_file import to_bytes
from posterisk.scoring.posterior import FrozenPosterior
from posterisk.scoring.summary import summarise, why_no_limits
from posterisk.stats.decisions import value_of_perfect_information
from posterisk.study.development import Developed, ScreenedFit, Source, develop
from posterisk.study.held_out import MOST_ROWS_TO_SUMMARISE, blind_risk, score_held_out
from posterisk.study.job_results import (
    Choices,
    Failure,
    FinalFit,
    FoldResult,
    JobResult,
    RefitRisks,
    RivalRisks,
    Timing,
)
from posterisk.study.plan import Plan
from posterisk.study.rivals import as_predictor, in_its_own_order, without_added
from posterisk.study.shortening import guests_of, host_of, size_path
from posterisk.study.splits import Folds, Split, bootstrap_rows, stream
from posterisk.study.written import written_out

Done = TypeVar("Done")


@final
@dataclass(frozen=True)
class StudyData:
    """All that a worker is sent. It holds the patients' values, but not their ids."""

    everyone: Training
    schema: Schema
    plan: Plan
    folds: Folds
    scores: Mapping[str, Score] = field(default_factory=dict)


@final
@dataclass(frozen=True)
class FoldJob:
    """One model and condition, fitted without one fold and judged on it."""

    key: Key
    split: Split

    def run(self, data: StudyData) -> FoldResult:
        developed = _develop_without(self.split, self.key, data.plan.seed, data)
        projected = {
            key.model: _caught(partial(self._projected, key, developed.source, data))
            for key in guests_of(self.key, data.plan)
        }
        return replace(self._judged(developed, data), projected=projected)

    def _projected(self, key: Key, source: Source, data: StudyData) -> FoldResult:
        done = self._judged(_develop_without(self.split, key, data.plan.seed, data, source), data)
        if key != Key("short"):
            return done
        values = data.everyone.values[data.folds.held_out(self.split)]
        return replace(done, path=size_path(source.fitted, data.plan, values))

    def _judged(self, developed: Developed, data: StudyData) -> FoldResult:
        plan, fitted = data.plan, developed.fitted
        values = fitted.inputs(data.everyone.values[data.folds.held_out(self.split)])
        held_out = {
            str(key): score_held_out(
                fitted.filled(plan.how_blanks, output.posterior),
                fitted.training.predictors,
                fitted.training.values,
                values,
                threshold=output.threshold,
                plan=plan.referral,
                blanks=plan.how_blanks,
                other_horizons=data.everyone.target.horizons[1:],
                weight=sampling_weight(fitted.training.target),
            )
            for key, output in developed.outputs.items()
        }
        for key, output in developed.outputs.items():
            if fitted.joint.states and key in plan.focus_candidates:
                blind = blind_risk(fitted, output, values, data.everyone.capacity)
                held_out[str(key)] = replace(held_out[str(key)], blind_risk=blind)
        if not all(np.isfinite(fold.summary.risk).all() for fold in held_out.values()):
            raise ArithmeticError("The fit gave risks that are not numbers.")
        first = self.split == Split(0, 0)
        diagnostics, doubts = _diagnosed(fitted, plan) if first else (Diagnostics(), ())
        timing = _timed(fitted, values, plan) if first and plan.timing else None
        findings = (*fitted.fit.findings, *doubts)
        return FoldResult(_choices(developed, plan), findings, diagnostics, timing, held_out)


@final
@dataclass(frozen=True)
class FinalJob:
    """The model to save, fitted on all rows."""

    key: Key

    def run(self, data: StudyData) -> FinalFit:
        plan, everyone = data.plan, data.everyone
        rng = _final_stream(self.key, plan)
        developed = develop(everyone, self.key.raw, plan, rng)
        fitted, output = developed.fitted, developed.outputs[self.key]
        values, weight = fitted.training.values, sampling_weight(fitted.training.target)
        assert isinstance(output.posterior, FrozenPosterior)
        model = build_model(
            str(self.key),
            data.schema.keeping(fitted.columns),
            output.posterior,
            values,
            threshold=output.threshold,
            referral=plan.referral,
            rng=rng,
            simulated=plan.simulated,
            joint=fitted.joint,
            blanks=plan.how_blanks,
            weight=weight,
        )
        diagnostics, doubts = _diagnosed(fitted, plan)
        explanations = None
        try:
            patient = fitted.training.patient
            explanations = explain_cohort(model, model.completed(values), patient, rng, weight)
        except (ArithmeticError, ValueError) as error:
            doubts += (_not_made("explanations", error),)
        return FinalFit(
            _choices(developed, plan),
            (*fitted.fit.findings, *doubts),
            diagnostics,
            to_bytes(model),
            explanations,
            summarise(model.filled, fitted.inputs(everyone.values), output.threshold)
            if plan.refits
            else None,
            _perfect_information(model, values, weight),
            written_out(
                self.key,
                developed,
                plan,
                lambda key, source: develop(everyone, key, plan, _final_stream(key, plan), source),
            ),
        )


@final
@dataclass(frozen=True)
class SeedJob:
    """A fold's job again, on the same rows with another seed."""

    key: Key
    split: Split
    seed: int

    def run(self, data: StudyData) -> RefitRisks:
        developed = _develop_without(self.split, self.key.raw, self.seed, data)
        values = data.everyone.values[data.folds.held_out(self.split)]
        return _risks(developed, self.key, values, data.plan)


@final
@dataclass(frozen=True)
class BootstrapJob:
    """The whole procedure on a bootstrap sample, predicting for the original patients."""

    key: Key
    number: int

    def run(self, data: StudyData) -> RefitRisks:
        plan, everyone = data.plan, data.everyone
        rows = bootstrap_rows(everyone.patient, plan.seed, self.number, everyone.target.sampling)
        copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
        sample = replace(everyone.take(rows), copy=copy)
        if len(np.unique(sample.taught.target.event)) < 2:
            raise PosteriskError("The bootstrap sample holds one outcome only.")
        rng = stream(plan.seed, "refit", host_of(self.key).model, self.number)
        return _risks(develop(sample, self.key.raw, plan, rng), self.key, everyone.values, plan)


@final
@dataclass(frozen=True)
class RivalJob:
    """A fold's job for a model without the added columns, or for an existing score."""

    key: Key
    split: Split

    def run(self, data: StudyData) -> RivalRisks:
        if self.key.model == GIVEN:
            return RivalRisks({str(self.key): self._recalibrated(data)})
        plan, own = data.plan, self.key._replace(tag=None)
        base = replace(data, everyone=without_added(data.everyone, plan))
        values = base.everyone.values[data.folds.held_out(self.split)]
        fits = [_develop_without(self.split, own, plan.seed, base)]
        for guest in guests_of(own, plan):
            fits.append(_develop_without(self.split, guest, plan.seed, base, fits[0].source))
        return RivalRisks(
            {
                str(key._replace(tag=BASE)): _risks(developed, key, values, plan)
                for developed in fits
                for key in developed.outputs
            }
        )

    def _recalibrated(self, data: StudyData) -> RefitRisks:
        rows, key, plan = as_predictor(data.everyone, data.plan, data.scores, str(self.key.tag))
        training = in_its_own_order(rows.take(data.folds.training(self.split)))
        rng = stream(plan.seed, "fit", GIVEN, self.split.repeat, self.split.fold)
        values = rows.values[data.folds.held_out(self.split)]
        return _risks(develop(training, key, plan, rng), key, values, plan)


Job = FoldJob | FinalJob | SeedJob | BootstrapJob | RivalJob


def attempt(data: StudyData, job: Job) -> JobResult | Failure:
    return _caught(lambda: job.run(data))


def _caught(work: Callable[[], Done]) -> Done | Failure:
    """A model's fault is its own; the machine's stops the study, to be resumed."""
    try:
        return work()
    except (MemoryError, OSError):
        raise
    except PosteriskError as error:
        return Failure(error.message)
    except Exception as error:  # noqa: BLE001 - it is reported, and the other models finish
        return Failure(f"{type(error).__name__}: {error}")


def _final_stream(key: Key, plan: Plan) -> np.random.Generator:
    return stream(plan.seed, "final", host_of(key).model)


def _develop_without(
    split: Split, key: Key, seed: int, data: StudyData, source: Source | None = None
) -> Developed:
    training = data.everyone.take(data.folds.training(split))
    rng = stream(seed, "fit", host_of(key).model, split.repeat, split.fold)
    return develop(training, key, data.plan, rng, source)


def _perfect_information(model: RiskModel, values: Floats, weight: Floats) -> float | None:
    """On completed rows, since no cohort, however large, would tell a patient's unknown values."""
    if why_no_limits(model.posterior.draws):
        return None
    some = slice(None, None, -(-len(values) // MOST_ROWS_TO_SUMMARISE))
    draws = model.posterior.risk_draws(model.completed(values[some]))
    gains = value_of_perfect_information(draws, model.threshold)
    return float(np.average(gains, weights=weight[some]))


def _risks(developed: Developed, key: Key, values: Floats, plan: Plan) -> RefitRisks:
    output = developed.outputs[key]
    summary = summarise(
        developed.fitted.filled(plan.how_blanks, output.posterior),
        developed.fitted.inputs(values),
        output.threshold,
    )
    return RefitRisks(summary.risk.copy(), output.threshold)


def _choices(developed: Developed, plan: Plan) -> Choices:
    fitted, outputs = developed.fitted, developed.outputs
    kept = tuple(predictor.name for predictor in developed.source.fitted.training.predictors)
    return Choices(
        settings={**developed.source.tuned, **fitted.fit.chosen},
        predictors=None if plan.screen is None else kept,
        thresholds={str(key): output.threshold for key, output in outputs.items()},
        recalibration={
            str(key): (output.risk_map.intercept, output.risk_map.slope)
            for key, output in outputs.items()
            if key.recalibration and isinstance(output.risk_map, LogOddsLine)
        },
        mixing=fitted.fit.mixing,
    )


def _diagnosed(fitted: ScreenedFit, plan: Plan) -> tuple[Diagnostics, tuple[Finding, ...]]:
    rng = stream(plan.seed, "diagnostics")
    try:
        return fitted.estimator.diagnose(fitted.fit, fitted.imputed, rng), ()
    except (ArithmeticError, ValueError) as error:
        return Diagnostics(), (_not_made("diagnostics", error),)


def _not_made(what: str, error: Exception) -> Finding:
    """An extra that fails must not cost the fitted model."""
    message = f"The {what} could not be made: {error}"
    return Finding(code=f"no-{what}", status=Status.NOT_ASSESSED, message=message)


def _timed(fitted: ScreenedFit, values: Floats, plan: Plan) -> Timing:
    def seconds(rows: Floats) -> float:
        timer = Timer(lambda: fitted.fit.posterior.risk_draws(rows), timer=process_time)
        calls, total = timer.autorange()
        return total / calls

    # A second fit, because the first may have paid for compilation.
    start = process_time()
    fitted.estimator.learn(fitted.imputed, stream(plan.seed, "timing"))
    training, batch = process_time() - start, values[:1000]
    return Timing(
        training=training,
        scoring_one_patient=seconds(batch[:1]),
        scoring_per_thousand=seconds(batch) * 1000 / len(batch),
    )
