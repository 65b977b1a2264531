"""The default model as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Annotated, cast, final

import jax
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from posterisk.models.base import Fit, PosteriorClassifier, Seed
from posterisk.models.bayes.effects import learned_of
from posterisk.models.bayes.features import Features, centred, encoding_of
from posterisk.models.bayes.freezing import freeze
from posterisk.models.bayes.mixing import findings_of, is_poor, mixing_of
from posterisk.models.bayes.pilot import piloted
from posterisk.models.bayes.prior import (
    Problem,
    dimension_of,
    log_posterior,
    problem_of,
    weights_of,
)
from posterisk.models.bayes.sampler import CHAINS, Sampler
from posterisk.models.compilation import keep_compiled_programs
from posterisk.models.design import design_of
from posterisk.models.diagnostics import Diagnostics
from posterisk.models.settings import Count, checked
from posterisk.models.training import Training
from posterisk.scoring.posterior import FrozenPosterior

_WARM_UP_SHARE, _SHORTEST_WARM_UP = 0.4, 100
_WATCHED_ROWS = 200


def posed(training: Training, max_rows: int, rng: np.random.Generator) -> tuple[Problem, Features]:
    """The posterior to be sampled, and what is needed to freeze its draws."""
    encoding = encoding_of(training)
    pilot = piloted(design_of(training, encoding, rng), max_rows, rng)
    features = centred(encoding, pilot.design.inputs, pilot.influence)
    return problem_of(pilot, features, min(training.capacity, max_rows)), features


def frozen(positions: NDArray[np.float32], problem: Problem, features: Features) -> FrozenPosterior:
    """From positions shaped (chain, draw, dimension), keeping each chain's draws together."""
    layout = jax.device_get(problem.layout)
    draws = [weights_of(position, layout) for position in np.concatenate(positions)]
    return freeze(jax.tree.map(lambda *parts: np.stack(parts), *draws), features)


@final
@dataclass(eq=False, repr=False, kw_only=True)
class BayesianRiskClassifier(PosteriorClassifier):
    """Linear, smooth and interaction terms, whose sizes the data choose. Nothing needs tuning.

    Each of four chains takes `steps` steps after its warm-up, and `draws` are kept in all. Past
    `max_rows` training rows, about that many of the most informative are used.
    """

    draws: Annotated[int, Field(ge=4 * CHAINS, multiple_of=CHAINS)] = 400
    steps: Count = 1000
    max_rows: Annotated[int, Field(ge=1000)] = 50_000
    random_state: Seed = None

    def learn(self, training: Training, rng: np.random.Generator) -> Fit:
        settings = checked(self)
        keep_compiled_programs()
        problem, features = posed(training, settings.max_rows, rng)
        sampler = Sampler(log_posterior, problem, dimension_of(problem.layout), rng)
        sampler.warm_up(max(round(_WARM_UP_SHARE * settings.steps), _SHORTEST_WARM_UP))

        watched = training.values[rng.permutation(len(training.values))[:_WATCHED_ROWS]]
        per_chain = settings.draws // CHAINS
        spacing = -(-settings.steps // per_chain)
        positions = sampler.draw(per_chain, spacing)
        posterior = frozen(positions, problem, features)
        mixing = mixing_of(posterior.log_odds_draws(watched), CHAINS, lengthened=False)
        if is_poor(mixing):
            positions = np.hstack([positions, sampler.draw(per_chain, spacing)])[:, 1::2]
            posterior = frozen(positions, problem, features)
            mixing = mixing_of(posterior.log_odds_draws(watched), CHAINS, lengthened=True)

        used = np.count_nonzero(problem.rows.weight)
        chosen = {"rows used": int(used)} if used < len(training.values) else {}
        return Fit(posterior, chosen, findings_of(mixing, settings.steps), mixing)

    def diagnose(self, fit: Fit, training: Training, rng: np.random.Generator) -> Diagnostics:
        return Diagnostics(learned=learned_of(cast(FrozenPosterior, fit.posterior), training, rng))
