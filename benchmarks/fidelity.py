"""The default sampler beside a long NUTS run of the same posterior, on held-out patients.

    python -m benchmarks.fidelity COHORTS_FOLDER [NAME...]

Differences are in NUTS's posterior SDs of each patient's log-odds. The floor is what 400 of
NUTS's own draws give.
"""

import sys
from functools import partial
from pathlib import Path

import blackjax
import jax
import numpy as np
from scipy.special import expit, logit

from benchmarks.cohorts import listed_cohorts
from benchmarks.tables import print_table
from posterisk.models.bayes.estimator import BayesianRiskClassifier, freeze_chains, prepare
from posterisk.models.bayes.prior import dimension_of, log_posterior
from posterisk.models.bayes.sampler import mixing_of
from posterisk.models.devices import CPU

CHAINS, WARM_UP, DRAWS = 4, 600, 1000
TOLERANCE = {"Risk": 0.1, "Limits": 0.25}  # of the mean absolute difference


@jax.jit
def nuts_chain(data, key):
    density = partial(log_posterior, data=data)
    for_start, for_warm_up, for_draws = jax.random.split(key, 3)
    start = 0.3 * jax.random.normal(for_start, (dimension_of(data.layout),))
    adaptation = blackjax.window_adaptation(blackjax.nuts, density, target_acceptance_rate=0.9)
    (state, tuned), _ = adaptation.run(for_warm_up, start, WARM_UP)
    kernel = blackjax.nuts(density, **tuned)

    def step(state, key):
        state, info = kernel.step(key, state)
        return state, (state.position, info.is_divergent)

    return jax.lax.scan(step, state, jax.random.split(for_draws, DRAWS))[1]


def differences(log_odds, reference):
    def summary(draws):
        return np.vstack([logit(expit(draws).mean(axis=0)), np.quantile(draws, [0.025, 0.975], 0)])

    apart = np.abs(summary(log_odds) - summary(reference)) / reference.std(axis=0)
    return {"Risk": apart[0].mean(), "Limits": apart[1:].mean()}


def compared(listed):
    cohort = listed.training()
    held = np.arange(len(cohort.target)) % 5 == 0
    training, values = cohort.take(np.flatnonzero(~held)), cohort.values[held]
    # The same seed gives the same data to both samplers.
    estimator = BayesianRiskClassifier()
    ours = estimator.learn(training, np.random.default_rng(0)).posterior.log_odds_draws(values)
    data, features = prepare(training, CPU.max_rows, np.random.default_rng(0))
    chains = [nuts_chain(data, jax.random.key(chain)) for chain in range(CHAINS)]
    positions, divergent = (np.stack(part) for part in zip(*chains, strict=True))
    reference = freeze_chains(positions, data, features).log_odds_draws(values)

    found = differences(ours, reference)
    floor = differences(reference[:: len(reference) // len(ours)], reference)
    gap = expit(ours).mean(axis=0) - expit(reference).mean(axis=0)
    mixing = mixing_of(reference, CHAINS, lengthened=False)
    return (
        {"Cohort": listed.name}
        | {f"{name} (floor)": f"{found[name]:.2f} ({floor[name]:.2f})" for name in found}
        | {
            "Largest gap in risk": f"{np.abs(gap).max():.3f}",
            "Ratio of SDs": f"{np.mean(ours.std(axis=0) / reference.std(axis=0)):.2f}",
            "NUTS R-hat, divergent": f"{mixing.r_hat:.3f}, {divergent.mean():.1%}",
            "Agrees": "yes" if all(found[name] <= TOLERANCE[name] for name in found) else "no",
        }
    )


if __name__ == "__main__":
    print_table(map(compared, listed_cohorts(Path(sys.argv[1]), sys.argv[2:] or ["asah", "pima"])))
