"""`short` and `points` within a study: they take the Bayesian neural network's fit, and its job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.keys import Key
from posterisk.models.recalibration import mapped, to_population
from posterisk.models.registry import MODELS
from posterisk.models.short.estimator import ShortClassifier
from posterisk.scoring.encoding import Encoding
from posterisk.scoring.joint import Joint, Mixture
from posterisk.scoring.posterior import FrozenPosterior
from posterisk.scoring.summary import summarise
from posterisk.study.job_results import SizePath
from posterisk.study.plan import Plan

if TYPE_CHECKING:
    from posterisk.study.development import ScreenedFit

# The search goes on past the size asked for, to show what more predictors would gain.
_FEWEST_SIZES, _FURTHER_SIZES = 12, 4


def host_of(key: Key) -> Key:
    """The key whose fit this one needs: its own, or the one that it projects."""
    return (
        key._replace(model=MODELS[key.model].projects or key.model) if key.model in MODELS else key
    )


def guests_of(key: Key, plan: Plan) -> list[Key]:
    return [key._replace(model=name) for name in plan.models if MODELS[name].projects == key.model]


def shortened(full: "ScreenedFit", model: str, size: int | None) -> "ScreenedFit":
    """A projection of the fit, which asks for its own predictors alone. Other models keep it."""
    if not MODELS[model].projects:
        return full
    estimator = cast(ShortClassifier, MODELS[model].estimator(size=size, reference=full.estimator))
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
        fit_joint=lambda: _marginal(full.joint, kept),
    )


def size_path(full: "ScreenedFit", plan: Plan, values: Floats) -> SizePath:
    """Each size's risks for held-out rows are those that a study of that size would give."""
    assert plan.short is not None
    most, risks = max(_FEWEST_SIZES, plan.short + _FURTHER_SIZES), []
    order = [term.predictor for term in full.search.of_size(most).terms]
    for size in range(1, len(order) + 1):
        own = shortened(full, "short", size)
        correction = to_population(own.imputed, own.fit.posterior)
        posterior = mapped(own.fit.posterior, correction) if correction else None
        inputs = own.inputs(values)
        filled = own.scoring(inputs, plan.how_blanks, posterior)
        risks.append(summarise(filled, inputs, threshold=0.5).risk.copy())
    return SizePath(tuple(full.training.predictors[at].name for at in order), np.array(risks))


def _marginal(joint: Joint, kept: Sequence[int]) -> Joint:
    """So that an unknown value is drawn from the short model's own predictors."""
    states = [at for at in kept if at in joint.states]
    latents = [*kept, *(joint.predictors + joint.states.index(at) for at in states)]
    shares, means, covariances = joint.mixture
    return Joint(
        tuple(joint.margins[at] for at in latents),
        tuple(kept.index(at) for at in states),
        Mixture(shares, means[:, latents], covariances[:, latents][:, :, latents]),
        joint.noise[:, latents],
    )
