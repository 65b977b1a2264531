"""The default model as a scikit-learn estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, cast, final

import jax
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from posterisk.models.base import Fit, PosteriorClassifier
from posterisk.models.bayes import hazards
from posterisk.models.bayes.effects import learned_of
from posterisk.models.bayes.freezing import freeze
from posterisk.models.bayes.hyperparameters import CHAINS, SHORTEST_WARM_UP, WARM_UP_SHARE
from posterisk.models.bayes.likelihood import Features, RowBlocks, centred, rows_of
from posterisk.models.bayes.pilot import subsample
from posterisk.models.bayes.prior import (
    ModelData,
    dimension_of,
    layout_of,
    log_posterior,
    start_of,
    weights_of,
)
from posterisk.models.bayes.sampler import Sampler, findings_of, is_poor, mixing_of
from posterisk.models.design import design_of
from posterisk.models.devices import CPU, Device, device_for
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.directions import MonotonicConstraints
from posterisk.models.encoders import encode, rank_score, z_score
from posterisk.models.settings import AtLeastOne
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.posterior import FrozenPosterior

_WATCHED_ROWS = 200


def _encode(training: Training) -> Encoding:
    return encode(
        training,
        lambda index, x: [rank_score(training, index, x), z_score(index, x, limit=6.0)],
    )


def prepare(
    training: Training, max_rows: int, rng: np.random.Generator, device: Device = CPU
) -> tuple[ModelData, Features]:
    """The posterior to be sampled, and what is needed to freeze its draws."""
    encoding = _encode(training)
    sample = subsample(design_of(training, encoding, rng), max_rows, rng)
    features = centred(
        encoding, sample.design.inputs, sample.influence, training.arm_inputs(encoding)
    )
    rows = rows_of(sample.design, sample.offset, features, min(training.capacity, max_rows), device)
    base = float(sample.influence @ sample.log_odds)
    monotonic = MonotonicConstraints.of(training, encoding)
    layout = layout_of(sample.design, rows, features, base, monotonic)
    return ModelData(rows, layout), features


def freeze_chains(
    positions: NDArray[np.float32], data: ModelData, features: Features
) -> FrozenPosterior:
    """From positions shaped (chain, draw, dimension), keeping each chain's draws together."""
    weights = weights_of(cast(jax.Array, np.concatenate(positions)), data.layout)
    return FrozenPosterior(features.encoding, freeze(weights, features))


@final
@dataclass(eq=False, repr=False, kw_only=True)
class BayesianRiskClassifier(PosteriorClassifier):
    """A semiparametric Bayesian neural network, sampled by Markov chain Monte Carlo.

    The log-odds are a sum of linear, smooth and interaction terms. A hierarchical shrinkage prior
    lets the data choose their sizes, so nothing needs tuning.

    Parameters
    ----------
    draws : int, default=400
        The posterior draws that are kept, in all. It must be a multiple of the four chains.
    steps : int, default=1000
        The steps that each chain takes after its warm-up.
    max_rows : int, optional
        Past this many training rows, about this many of the most informative are used. By default
        it is 50,000, or a million on a GPU.
    random_state : int, RandomState or None
        The seed. The same seed and data give the same model.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels. Risks are of the second.
    """

    draws: Annotated[int, Field(ge=4 * CHAINS, multiple_of=CHAINS)] = 400
    steps: AtLeastOne = 1000
    max_rows: Annotated[int, Field(ge=1000)] | None = None

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        device = device_for(training.values.shape, self.max_rows)
        data, features = prepare(training, self.max_rows or device.max_rows, rng, device)
        start = start_of(data.layout, training, features.encoding)
        sampler = Sampler(log_posterior, data, dimension_of(data.layout), rng, device, start)
        frozen = partial(freeze_chains, data=data, features=features)
        return self._sample(sampler, frozen, data.rows, training, rng)

    def _learn_event_times(self, training: Training, rng: np.random.Generator) -> Fit:
        device = device_for(training.values.shape, self.max_rows)
        training, max_rows = training.for_directions(rng), self.max_rows or device.max_rows
        model = hazards.prepare(training, _encode(training), max_rows, rng, device)
        start = model.start(training)
        sampler = Sampler(hazards.log_posterior, model.data, model.dimension, rng, device, start)
        return self._sample(sampler, model.freeze, model.data.rows, training, rng)

    def _sample(
        self,
        sampler: Sampler,
        frozen: Callable[[NDArray[np.float32]], FrozenPosterior],
        rows: RowBlocks,
        training: Training,
        rng: np.random.Generator,
    ) -> Fit:
        sampler.warm_up(max(round(WARM_UP_SHARE * self.steps), SHORTEST_WARM_UP))

        watched = training.values[rng.permutation(len(training.values))[:_WATCHED_ROWS]]
        per_chain = self.draws // CHAINS
        spacing = -(-self.steps // per_chain)
        positions = sampler.draw(per_chain, spacing)
        posterior = frozen(positions)
        mixing = mixing_of(posterior.log_odds_draws(watched), CHAINS, lengthened=False)
        if is_poor(mixing):
            positions = np.hstack([positions, sampler.draw(per_chain, spacing)])[:, 1::2]
            posterior = frozen(positions)
            mixing = mixing_of(posterior.log_odds_draws(watched), CHAINS, lengthened=True)

        used = np.count_nonzero(rows.weight)
        chosen: dict[str, int | str] = (
            {"rows used": int(used)} if used < len(training.values) else {}
        )
        if sampler.device.gpu:
            chosen["GPU"] = sampler.device.gpu
        return Fit(posterior, chosen, findings_of(mixing, self.steps), mixing)

    def diagnose(self, fit: Fit, training: Training, rng: np.random.Generator) -> Diagnostics:
        return Diagnostics(learned=learned_of(cast(FrozenPosterior, fit.posterior), training, rng))
