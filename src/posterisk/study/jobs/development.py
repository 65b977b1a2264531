"""The whole modelling procedure for one model and condition, on training rows alone.

Nothing here is given a held-out row, so nothing can leak from one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING, cast, final

import numpy as np

from posterisk import stats
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Floats
from posterisk.models.effective_sample import with_design_effect
from posterisk.models.keys import Key
from posterisk.models.missing.imputation import imputed, learned_states
from posterisk.models.registry import MODELS
from posterisk.models.short.search import Search
from posterisk.models.training import Training
from posterisk.models.tuning import held_out_loss, inner_folds
from posterisk.models.updating import recalibration
from posterisk.models.updating.recalibration import InnerPredictions, LogOddsLine, RiskMap
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.posterior import FrozenPosterior, Posterior
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.unknown import Blanks, Filled
from posterisk.stats.inputs import log_odds
from posterisk.stats.observed import Observed
from posterisk.study.jobs.joints import joint_of
from posterisk.study.jobs.screening import screened
from posterisk.study.planning.plan import Plan, Setting
from posterisk.study.planning.splits import stream

if TYPE_CHECKING:  # they import scikit-learn, which a run that fits nothing can do without
    from posterisk.models.base import Fit, RiskClassifier
    from posterisk.models.short.estimator import ShortClassifier


@final
@dataclass(frozen=True)
class ScreenedFit:
    """A fit, with the screened rows that it learned from."""

    columns: tuple[int, ...]
    training: Training
    imputed: Training  # as the estimator saw them
    estimator: RiskClassifier
    fit: Fit
    fit_joint: Callable[[], Joint]

    @cached_property
    def joint(self) -> Joint:
        """The imputation model. It is fitted on first use, since a fold may have no blanks."""
        return self.fit_joint()

    @cached_property
    def search(self) -> Search:
        """The search over predictors that the short models of this fit share."""
        return Search(self.fit.posterior, self.imputed)

    def filled(self, blanks: Blanks, posterior: Posterior | None = None) -> Filled:
        return Filled.of(posterior or self.fit.posterior, self.joint, blanks)

    def scoring(
        self, values: Floats, blanks: Blanks, posterior: Posterior | None = None
    ) -> Posterior:
        """The posterior for scoring `values`, which imputes only if there are blanks."""
        posterior = posterior or self.fit.posterior
        return self.filled(blanks, posterior) if self.has_blanks(values) else posterior

    def has_blanks(self, values: Floats) -> bool:
        """Whether these inputs or the training rows have a missing value."""
        return bool(np.isnan(values).any() or np.isnan(self.training.values).any())

    def inputs(self, values: Floats) -> Floats:
        return values if values.shape[1] == len(self.columns) else values[:, list(self.columns)]


@final
@dataclass(frozen=True)
class Output:
    """One key's risks, as a function of the kept columns."""

    posterior: Posterior
    maps: tuple[RiskMap, ...]  # from the fit: any recalibration, then any prevalence correction
    threshold: float  # from the training rows; one that the plan gives takes its place


@final
@dataclass(frozen=True)
class Source:
    """The fits behind a model: its own, or for a projection those of its reference model."""

    tuned: Mapping[str, Setting]
    fitted: ScreenedFit
    inner: Iterable[tuple[ScreenedFit, Training]]  # each with its held-out rows


@final
@dataclass(frozen=True)
class Developed:
    source: Source
    fitted: ScreenedFit
    outputs: Mapping[Key, Output]


def develop(
    training: Training, key: Key, plan: Plan, rng: np.random.Generator, source: Source | None = None
) -> Developed:
    """Screen, tune, fit, recalibrate and choose thresholds, for `key`'s model and condition.

    A projection's `source` is its reference model on the same rows, which is fitted if not given.
    """
    training = _for_key(training, key, plan)
    source = source or _source(training, key.reference, plan, rng)
    fitted = projected(source.fitted, key.model, plan.short)
    out_of_fold = (
        _inner_predictions(source, key.model, plan) if needs_inner_fits(key, plan) else None
    )
    outputs = {}
    for method in (None, *plan.recalibrations(key.condition)):
        risk_map, posterior = _risk_map(method, training, out_of_fold), fitted.fit.posterior
        maps: list[RiskMap] = []
        if method:
            maps.append(risk_map)
            posterior = recalibration.mapped(posterior, risk_map)
        correction = recalibration.to_population(fitted.imputed, posterior)
        if correction:
            maps.append(correction)
            posterior = recalibration.mapped(posterior, correction)
        threshold = _threshold(training, out_of_fold, risk_map, correction, plan)
        outputs[key._replace(recalibration=method)] = Output(posterior, tuple(maps), threshold)
    return Developed(source, fitted, outputs)


def needs_inner_fits(key: Key, plan: Plan) -> bool:
    """Whether a recalibration or a threshold is to be fitted on inner folds' predictions."""
    methods = plan.recalibrations(key.condition)
    return bool({"platt", "isotonic"} & set(methods) or plan.sensitivity or plan.specificity)


def restore(
    training: Training,
    key: Key,
    plan: Plan,
    rng: np.random.Generator,
    tuned: Mapping[str, Setting],
    models: Sequence[tuple[tuple[int, ...], Posterior]],
) -> Source:
    """The source that `develop` made from the same four arguments, without fitting anything.

    `models` holds the columns and the posterior of its fit, and then of each inner fit.
    """
    from posterisk.models.base import Fit

    training, estimator = _for_key(training, key, plan), _estimator(key.model, plan, tuned)

    def with_rows(rows: Training, columns: tuple[int, ...], posterior: Posterior) -> ScreenedFit:
        return _screened_fit(rows, columns, estimator, plan, lambda _: Fit(posterior))

    own, *inner = models
    _, _, for_inner = rng.spawn(3)
    folds = zip(inner, _inner_folds(training, plan, for_inner), strict=True) if inner else ()
    fits = [(with_rows(kept, *model), held) for model, (kept, held) in folds]
    return Source(tuned, with_rows(training, *own), fits)


def projected(full: ScreenedFit, model: str, size: int | None) -> ScreenedFit:
    """Project the reference fit onto a few predictors, if this model is a projection."""
    if not MODELS[model].projects:
        return full
    estimator = cast(
        "ShortClassifier", MODELS[model].estimator(size=size, reference=full.estimator)
    )
    fit = estimator.project(full.search)
    posterior = cast(FrozenPosterior, fit.posterior)
    kept = sorted(set(posterior.encoding.sources))
    steps = (
        s.model_copy(update={"predictor": kept.index(s.predictor)})
        for s in posterior.encoding.steps
    )
    return replace(
        full,
        columns=tuple(full.columns[at] for at in kept),
        training=full.training.keeping(kept),
        imputed=full.imputed.keeping(kept),
        estimator=estimator,
        fit=replace(fit, posterior=replace(posterior, encoding=Encoding(steps=tuple(steps)))),
        fit_joint=lambda: full.joint.marginal(kept),
    )


def _for_key(training: Training, key: Key, plan: Plan) -> Training:
    return replace(
        training.with_positive_weight,
        directions=training.directions if MODELS[key.model].follows_directions else {},
        class_weights="weights" in key.condition,
        smote="smote" in key.condition,
        interpolate_indicators=plan.interpolate_indicators,
    )


def _source(training: Training, key: Key, plan: Plan, rng: np.random.Generator) -> Source:
    # Separate streams, so that asking for a recalibration leaves the raw fit as it was.
    for_tuning, for_fit, for_inner = rng.spawn(3)
    tuned = _tuned(training, key.model, plan, for_tuning)
    estimator = _estimator(key.model, plan, tuned)
    full = _learn(training, estimator, plan, for_fit)
    folds = _inner_folds(training, plan, for_inner) if needs_inner_fits(key, plan) else ()
    inner = ((_learn(kept, estimator, plan, for_inner), held) for kept, held in folds)
    # Only one inner fit is in memory at a time, unless projections will need them again.
    return Source(tuned, full, list(inner) if plan.projections_of(key) else inner)


def _estimator(model: str, plan: Plan, tuned: Mapping[str, Setting]) -> RiskClassifier:
    return MODELS[model].estimator(**{**plan.settings.get(model, {}), **tuned})


def _learn(
    training: Training, estimator: RiskClassifier, plan: Plan, rng: np.random.Generator
) -> ScreenedFit:
    columns = tuple(range(len(training.predictors)))
    if plan.screen is not None:
        columns = screened(training, plan.screen, plan.keep, rng)
    return _screened_fit(training, columns, estimator, plan, lambda x: estimator.learn(x, rng))


def _screened_fit(
    training: Training,
    columns: tuple[int, ...],
    estimator: RiskClassifier,
    plan: Plan,
    learn: Callable[[Training], Fit],
) -> ScreenedFit:
    kept = training.keeping(columns)
    # Imputation has its own random stream, so that all models of the same rows get the same
    # imputations.
    completed = imputed(kept, plan.how_blanks, stream(plan.seed, "imputation"))
    joint = partial(joint_of, completed, learned_states(kept.values, plan.how_blanks), plan.seed)
    return ScreenedFit(columns, kept, completed, estimator, learn(completed), joint)


def _tuned(
    training: Training, model: str, plan: Plan, rng: np.random.Generator
) -> dict[str, Setting]:
    """Grid search: return the settings with the lowest log loss on inner folds."""
    grid = plan.grid.get(model, {})
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    if len(points) == 1:
        return points[0]
    losses = np.zeros(len(points))
    for kept, held in inner_folds(training, plan.inner_folds, rng):
        # One seed for all points, so that they differ by their settings alone.
        seed = rng.integers(2**63)
        for index, point in enumerate(points):
            fitted = _learn(kept, _estimator(model, plan, point), plan, np.random.default_rng(seed))
            values = fitted.inputs(held.values)
            risk = fitted.scoring(values, plan.how_blanks).risk_draws(values).mean(axis=0)
            losses[index] += held_out_loss(risk, held)
    return points[int(losses.argmin())]


def _inner_folds(
    training: Training, plan: Plan, rng: np.random.Generator
) -> Iterator[tuple[Training, Training]]:
    # Platt's smoothed targets depend on the sample size, so the weights are scaled by the design
    # effect.
    return inner_folds(with_design_effect(training, rng), plan.inner_folds, rng)


def _inner_predictions(source: Source, model: str, plan: Plan) -> InnerPredictions:
    """Pool the inner folds' out-of-fold predictions, for recalibration and thresholds."""
    parts = []
    for full, held in source.inner:
        fitted = projected(full, model, plan.short)
        values = fitted.inputs(held.values)
        draws = recalibration.log_odds_draws(fitted.scoring(values, plan.how_blanks), values)
        weight = held.weight * held.target.censoring_weight(held.unit)
        parts.append((draws, held.target.event, weight))
    if not parts:
        raise PosteriskError("There are too few events for inner folds.")
    return InnerPredictions(
        *(np.concatenate(pieces, axis=-1) for pieces in zip(*parts, strict=True))
    )


def _risk_map(
    method: str | None, training: Training, out_of_fold: InnerPredictions | None
) -> RiskMap:
    if method is None:
        return LogOddsLine()
    if method == "offset":
        return recalibration.without_offset(training)
    assert out_of_fold is not None
    return (
        recalibration.platt(out_of_fold)
        if method == "platt"
        else recalibration.isotonic(out_of_fold)
    )


def _threshold(
    training: Training,
    out_of_fold: InnerPredictions | None,
    risk_map: RiskMap,
    correction: LogOddsLine | None,
    plan: Plan,
) -> float:
    if plan.sensitivity is None and plan.specificity is None:
        return training.target.observed(training.unit).rate
    assert out_of_fold is not None
    draws = risk_map(out_of_fold.log_odds)
    risk = (correction(log_odds(draws)) if correction else draws).mean(axis=0)
    return stats.choose_threshold(
        Observed.of(out_of_fold.outcome, weight=out_of_fold.weight),
        risk,
        sensitivity=plan.sensitivity,
        specificity=plan.specificity,
    )
