"""The penalty that the marginal likelihood chooses."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit, logsumexp

from posterisk.models.design import Design, with_intercept
from posterisk.models.regression.penalty import marginal_prior
from posterisk.models.regression.spline import SplineClassifier


def chosen(design):
    return marginal_prior(with_intercept(design), np.zeros(design.inputs.shape[1] + 1, bool))


def test_it_is_the_one_that_numerical_integration_finds():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 2))
    y = rng.binomial(1, expit(x @ [0.5, -0.25] - 1))
    axes = [np.linspace(-0.5, 0.5, 21) + truth for truth in (-1, 0.5, -0.25)]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    likelihood = log_expit((grid[:, :1] + grid[:, 1:] @ x.T) * (2 * y - 1)).sum(axis=1)
    squares = np.square(grid[:, 1:]).sum(axis=1)

    def density(sd):
        marginal = logsumexp(likelihood - squares / (2 * sd**2)) - 2 * np.log(sd)
        return marginal + np.log(sd) - sd**2 / 2

    best = max(np.geomspace(0.1, 3, 1000), key=density)
    assert chosen(Design(x, y, np.ones(1000))).penalty == pytest.approx(best**-2, rel=0.06)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("sd", [0.1, 0.4])
def test_it_finds_the_spread_of_the_true_slopes(timed, sd):
    rng = np.random.default_rng(1)
    x, slopes = rng.normal(size=(4000, 40)), rng.normal(0, sd, 40)
    design = Design(x, rng.binomial(1, expit(x @ slopes)), np.ones(4000))
    if timed:
        time = rng.exponential(np.exp(-x @ slopes))
        design = Design(x, (time < 1).astype(int), np.ones(4000), time.clip(max=1))
    assert chosen(design).penalty ** -0.5 == pytest.approx(np.sqrt(np.mean(slopes**2)), rel=0.2)


def test_a_splines_curves_are_shrunk_harder_when_the_truth_is_straight():
    rng = np.random.default_rng(2)
    x = pd.DataFrame(rng.normal(size=(1500, 4)), columns=[*"abcd"])

    def ratio(log_odds):
        model = SplineClassifier(draws=2, random_state=0).fit(x, rng.binomial(1, expit(log_odds)))
        return model._fit.chosen["curve penalty"] / model._fit.chosen["penalty"]

    assert ratio(x.sum(axis=1)) >= 16
    assert ratio(x["a"] + np.square(x).sum(axis=1) / 2 - 2) <= 1
