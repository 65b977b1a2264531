"""The projection, against known truths and scikit-learn. Quick regressions stand as references."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.models.registry import MODELS
from posterisk.models.short import reference as short_reference
from posterisk.models.short.search import Search
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding, Standardised
from posterisk.scoring.graph.layers import Affine, Block
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.stats.sampling import Sampling
from tests.models.followed import followed
from tests.models.mixed_cohort import learn

SPLINE = MODELS["spline"].estimator(penalty=3.0, draws=40)


def training_of(x, event, **fields):
    predictors = tuple(Predictor(name=f"x{k}", kind="number") for k in range(x.shape[1]))
    return Training(predictors, x, BinaryTarget(event.astype(int)), np.arange(len(x)), **fields)


def simulated(rows=1200):
    """Of eight predictors, one is U-shaped, two are straight, and one only echoes another."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 8))
    x[:, 1] = 0.8 * x[:, 2] + 0.6 * x[:, 1]
    risk = expit(-1.5 + 1.2 * x[:, 2] + 0.7 * x[:, 4] ** 2 - 0.8 * x[:, 6])
    return training_of(x, rng.random(rows) < risk), risk


def projected(name, training, size, reference=SPLINE):
    return learn(MODELS[name].estimator(size=size, reference=reference), training).posterior


def linear_reference(coefficients):
    """From draws of an intercept and a slope for each predictor."""
    inputs = tuple(range(coefficients.shape[1] - 1))
    steps = tuple(Standardised(predictor=at, fill=0, centre=0, scale=1) for at in inputs)
    layer = Affine(coefficients[:, 1:, None], coefficients[:, :1])
    return FrozenPosterior(Encoding(steps=steps), (Block("linear", inputs, (layer,)),))


def test_it_finds_the_true_predictors_and_their_shapes():
    training, truth = simulated()
    short, points = (projected(name, training, 3) for name in ("short", "points"))
    for posterior, unexplained in ((short, 0.06), (points, 0.15)):
        assert set(posterior.encoding.sources) == {2, 4, 6}
        risk = posterior.risk_draws(training.values).mean(axis=0)
        assert np.mean((risk - truth) ** 2) < unexplained * truth.var()
    assert short.encoding.sources.count(4) > 2


@pytest.mark.parametrize("most_rows", [5000, 500])
def test_each_draw_is_a_weighted_regression_on_that_draws_risks(most_rows, monkeypatch):
    monkeypatch.setattr(short_reference, "MOST_ROWS", most_rows)
    rng = np.random.default_rng(1)
    x = rng.integers(2, size=(3000, 3)) * 1.0
    weight = 1 + 3 * x[:, 2] * x[:, 0]
    reference = linear_reference(rng.normal([-2, 2, -1.5, 0.6], 0.3, (5, 4)))
    training = training_of(x, x[:, 0])
    training = replace(training, target=replace(training.target, sampling=Sampling.of(weight)))

    short = MODELS["short"].estimator(size=2).project(Search(reference, training)).posterior

    for own, risk in zip(short.risk_draws(x), reference.risk_draws(x), strict=True):
        twice, shares = np.tile(x[:, :2], (2, 1)), np.tile(weight, 2) * np.append(1 - risk, risk)
        fit = LogisticRegression(C=1e6, tol=1e-9).fit(twice, np.repeat([0, 1], len(x)), shares)
        assert own == pytest.approx(fit.predict_proba(x[:, :2])[:, 1], abs=0.003)


def test_with_a_competing_event_it_keeps_the_true_risk_as_far_as_its_form_allows():
    training, truth = followed(1500)
    reference = MODELS["cox"].estimator(penalty=1.0, draws=40)
    # One linear predictor serves every horizon, so the earlier risk is held to the nearest curve
    # of that form: 1 - (1 - the first horizon's true risk) to some power.
    powers = np.linspace(0.05, 1, 96)[:, None]
    curves = 1 - (1 - truth(1.0)) ** powers
    nearest = curves[np.mean((curves - truth(0.4)) ** 2, axis=1).argmin()]
    for name, unexplained in (("short", 0.15), ("points", 0.3)):
        posterior = projected(name, training, 6, reference)
        for horizon, aim in ((1.0, truth(1.0)), (0.4, nearest)):
            risk = posterior.at(horizon).risk_draws(training.values).mean(axis=0)
            assert risk.mean() == pytest.approx(truth(horizon).mean(), abs=0.03)
            assert np.mean((risk - aim) ** 2) < unexplained * aim.var()


def test_a_projection_of_hazards_minimises_the_divergence_at_the_first_horizon():
    training, _ = followed(600)
    training = replace(training, values=(training.values > 0) * 1.0)
    reference = learn(MODELS["cox"].estimator(penalty=1.0, draws=2), training).posterior
    short = MODELS["short"].estimator(size=2).project(Search(reference, training)).posterior
    x = np.column_stack([np.ones(600), training.values[:, list(short.encoding.sources)]])

    def divergence(coefficients, risk):
        hazard = np.exp(x @ coefficients)
        return np.sum((1 - risk) * hazard - risk * np.log(1 - np.exp(-hazard)))

    draws = (each.risk_draws(training.values) for each in (short, reference))
    for own, risk in zip(*draws, strict=True):
        best = minimize(divergence, np.zeros(3), args=(risk,)).x
        assert own == pytest.approx(1 - np.exp(-np.exp(x @ best)), abs=0.003)


def test_on_pure_noise_the_out_of_fold_auc_is_at_chance():
    # Choosing these predictors before the split gives about 0.7. The mean's SE is near 0.025.
    rng, aucs = np.random.default_rng(0), []
    reference = MODELS["logistic"].estimator(penalty=10.0, draws=4)
    for _ in range(4):
        everyone, risk = training_of(rng.normal(size=(200, 40)), np.arange(200) % 2), np.empty(200)
        for kept, held in everyone.splits(3, rng):
            posterior = projected("short", everyone.take(kept), 4, reference)
            risk[held] = posterior.risk_draws(everyone.values[held]).mean(axis=0)
        aucs.append(roc_auc_score(everyone.target.event, risk))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.075)


@pytest.mark.parametrize("name", ["short", "points"])
@pytest.mark.parametrize(
    "x",
    [
        np.full(60, 7.0),
        np.arange(60) == 0,
        np.where(np.arange(60) < 3, np.arange(60), np.nan),
        np.where(np.arange(60) % 2, 1.0, np.nan),
        np.append(np.arange(59) * 1e-9, 1e200),
    ],
    ids=["constant", "one patient", "hardly recorded", "ticked or blank", "tiny and wild"],
)
def test_an_awkward_predictor_gives_calibrated_risks(name, x):
    training = training_of(x[:, None] * 1.0, np.arange(60) % 3 == 0)
    risk = projected(name, training, 3).risk_draws(training.values)
    assert risk.mean() == pytest.approx(1 / 3, abs=0.03)
