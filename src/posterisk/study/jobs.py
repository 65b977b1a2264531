"""The independent pieces of a study. Each is a pure function of the study's data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from time import process_time
from timeit import Timer
from typing import Protocol, TypeVar, final

import numpy as np

from posterisk.cohort.cohort import Score
from posterisk.cohort.schema import Schema
from posterisk.cohort.target import sampling_weight
from posterisk.core.errors import PosteriskError, StudyInterrupted
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats
from posterisk.evidence.explanations import explain_cohort
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.imputation import learned_states
from posterisk.models.keys import BASE, GIVEN, Key
from posterisk.models.recalibration import LogOddsLine
from posterisk.models.training import Training
from posterisk.scoring.model import RiskModel, build_model, from_bytes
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
    Written,
)
from posterisk.study.kept_risks import KeptRisks, keep
from posterisk.study.memory import stop_if_exhausted
from posterisk.study.plan import Plan
from posterisk.study.rivals import as_predictor, in_its_own_order, without_added
from posterisk.study.shortening import guests_of, host_of, size_path
from posterisk.study.splits import Folds, Split, bootstrap_rows, stream
from posterisk.study.written import can_be_written, written_from, written_out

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
        rows, held_out, kept = fitted.training, {}, {}
        has_states = bool(learned_states(rows.values, plan.how_blanks))
        for key, output in developed.outputs.items():
            posterior = fitted.scoring(values, plan.how_blanks, output.posterior)
            held = score_held_out(
                posterior,
                rows.predictors,
                rows.values,
                values,
                threshold=plan.threshold or output.threshold,
                plan=plan.referral,
                blanks=plan.how_blanks,
                other_horizons=data.everyone.target.horizons[1:],
                weight=sampling_weight(rows.target),
            )
            if has_states and key in plan.focus_candidates:
                blind = blind_risk(output.posterior, fitted.joint, values, data.everyone.capacity)
                held = replace(held, blind_risk=blind)
            held_out[str(key)] = held
            kept[str(key)] = KeptRisks(
                output.threshold,
                fitted.columns,
                keep(posterior, values, held.summary),
                keep(posterior, rows.values) if plan.referral.learns else None,
            )
        if not all(np.isfinite(fold.summary.risk).all() for fold in held_out.values()):
            raise ArithmeticError("The fit gave risks that are not numbers.")
        first = self.split == Split(0, 0)
        diagnostics, doubts = _diagnosed(fitted, plan) if first else (Diagnostics(), ())
        timing = _timed(fitted, values, plan) if first and plan.timing else None
        findings = (*fitted.fit.findings, *doubts)
        choices = _choices(developed, plan)
        return FoldResult(choices, findings, diagnostics, timing, held_out, kept, has_states)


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

        def shared(key: Key, source: Source | None) -> Developed:
            return developed if key == self.key else _develop_on_all(data, key, source)

        undecided = FinalFit(
            _choices(developed, plan),
            (*fitted.fit.findings, *doubts),
            diagnostics,
            {str(key): each.threshold for key, each in developed.outputs.items()},
            to_bytes(model),
            explanations,
            written_out(self.written(plan), plan, shared, developed.source),
        )
        return self.decided(undecided, data)

    def written(self, plan: Plan) -> list[Key]:
        """The keys that this fit writes out."""
        others = written_from(host_of(self.key.raw), plan) if self.key.condition == "none" else []
        return list(dict.fromkeys(filter(can_be_written, [self.key, *others])))

    def decided(self, done: FinalFit, data: StudyData) -> FinalFit:
        """With all that depends on the plan's threshold."""
        plan, thresholds = data.plan, thresholds_of(done.own_thresholds, data.plan)
        model = from_bytes(done.model_file)
        names = [each.name for each in data.everyone.predictors]
        everyone = data.everyone.keeping([names.index(p.name) for p in model.schema.predictors])
        values, weight = everyone.taught.values, sampling_weight(everyone.taught.target)
        model = replace(model, threshold=thresholds[str(self.key)])
        model = model.updated(model.posterior, values, weight=weight)
        return replace(
            done,
            choices=done.choices.model_copy(update={"thresholds": thresholds}),
            model_file=to_bytes(model),
            apparent=summarise(model.filled, everyone.values, model.threshold)
            if plan.refits
            else None,
            perfect_information=_perfect_information(model, values, weight),
        )


@final
@dataclass(frozen=True)
class WrittenJob:
    """A model that is not the saved one, fitted on all rows to be written out."""

    key: Key

    def run(self, data: StudyData) -> Written:
        keys = written_from(self.key, data.plan)
        return written_out(keys, data.plan, partial(_develop_on_all, data))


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


Job = FoldJob | FinalJob | WrittenJob | SeedJob | BootstrapJob | RivalJob


class Task(Protocol):
    def run(self, data: StudyData) -> JobResult: ...


def thresholds_of(own: Mapping[str, float], plan: Plan) -> dict[str, float]:
    return {key: plan.threshold or threshold for key, threshold in own.items()}


def attempt(data: StudyData, job: Task) -> JobResult | Failure:
    return _caught(lambda: job.run(data))


def _caught(work: Callable[[], Done]) -> Done | Failure:
    """A model's fault is its own; the machine's stops the study, to be resumed."""
    try:
        return work()
    except (MemoryError, OSError, StudyInterrupted):
        raise
    except PosteriskError as error:
        return Failure(error.message)
    except Exception as error:  # noqa: BLE001 - it is reported, and the other models finish
        stop_if_exhausted(error)
        return Failure(f"{type(error).__name__}: {error}")


def _final_stream(key: Key, plan: Plan) -> np.random.Generator:
    return stream(plan.seed, "final", host_of(key).model)


def _develop_on_all(data: StudyData, key: Key, source: Source | None) -> Developed:
    return develop(data.everyone, key, data.plan, _final_stream(key, data.plan), source)


def _develop_without(
    split: Split, key: Key, seed: int, data: StudyData, source: Source | None = None
) -> Developed:
    training = data.everyone.take(data.folds.training(split))
    rng = stream(seed, "fit", host_of(key).model, split.repeat, split.fold)
    return develop(training, key, data.plan.model_copy(update={"seed": seed}), rng, source)


def _perfect_information(model: RiskModel, values: Floats, weight: Floats) -> float | None:
    """On completed rows, since no cohort, however large, would tell a patient's unknown values."""
    if why_no_limits(model.posterior.draws):
        return None
    some = slice(None, None, -(-len(values) // MOST_ROWS_TO_SUMMARISE))
    draws = model.posterior.risk_draws(model.completed(values[some]))
    gains = value_of_perfect_information(draws, model.threshold)
    return float(np.average(gains, weights=weight[some]))


def _risks(developed: Developed, key: Key, values: Floats, plan: Plan) -> RefitRisks:
    output, inputs = developed.outputs[key], developed.fitted.inputs(values)
    posterior = developed.fitted.scoring(inputs, plan.how_blanks, output.posterior)
    return RefitRisks(summarise(posterior, inputs, output.threshold).risk.copy(), output.threshold)


def _choices(developed: Developed, plan: Plan) -> Choices:
    fitted, outputs = developed.fitted, developed.outputs
    kept = tuple(predictor.name for predictor in developed.source.fitted.training.predictors)
    return Choices(
        settings={**developed.source.tuned, **fitted.fit.chosen},
        predictors=None if plan.screen is None else kept,
        thresholds=thresholds_of({str(key): each.threshold for key, each in outputs.items()}, plan),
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
    stop_if_exhausted(error)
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
