"""The network on event times."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from posterisk import BayesianIncidenceEstimator, BayesianRiskClassifier, PosteriskError
from posterisk.models.bayes import hazards
from posterisk.models.encoders import fit_encoding, normal_score, z_score
from posterisk.models.survival.intervals import Spells
from tests.models.followed import followed
from tests.models.mixed_cohort import learn

QUICK = BayesianRiskClassifier(steps=300, draws=100)


def test_the_density_and_its_gradient_are_those_of_the_saved_hazards():
    training, rng = followed(300)[0], np.random.default_rng(0)
    encoding = fit_encoding(
        training.values, training.predictors, lambda i, x: [normal_score(i, x), z_score(i, x)]
    )
    model = hazards.prepare(training, encoding, 1000, rng)
    position, direction = rng.normal(0, 0.5, (2, model.dimension)).astype(np.float32)
    step = 0.004
    nearby = np.stack([position, position + step * direction, position - step * direction])
    posterior, spells = model.freeze(nearby[None]), Spells.of(training.target, training.weight)
    head, rows = posterior.head, np.flatnonzero(spells.cause)
    ratio = np.exp(np.einsum("dcko,odp->dpck", head.loadings, posterior.outputs(training.values)))
    hazard = head.baseline[:, None] * ratio / (1 + head.saturation[:, None] * ratio)
    place = spells.cause[rows] - 1, spells.last[rows]
    at_events = hazard[:, rows, *place] / np.asarray(model.data.crude.rate)[place]
    at, ahead, behind = (
        np.log(at_events).sum(axis=1)
        - np.einsum("dpck,pk->d", hazard, spells.exposure())
        - np.square(nearby, dtype=np.float64).sum(axis=1) / 2
    )
    value, gradient = jax.jit(jax.value_and_grad(hazards.log_posterior))(position, model.data)
    assert value == pytest.approx(at, rel=1e-5)
    assert gradient @ direction == pytest.approx((ahead - behind) / (2 * step), rel=0.01)


def test_crossing_hazards_are_learned_and_the_effects_are_described():
    training, true_risk = followed(1500, "crossing")
    fit = learn(QUICK, training)
    rising = training.values[:, 6] == 1
    for horizon in (0.2, 1.0):
        risk, truth = fit.posterior.at(horizon).risk_draws(training.values), true_risk(horizon)
        for group in (rising, ~rising):
            assert risk[:, group].mean() == pytest.approx(truth[group].mean(), abs=0.04)
    assert fit.mixing.r_hat < 1.1
    learned = QUICK.diagnose(fit, training, np.random.default_rng(0)).learned
    first = learned.effects[0]
    assert learned.scale == "log hazard"
    assert first.log_odds[0].high < 0 < first.log_odds[-1].low


def test_a_thinned_fit_keeps_a_rare_event_and_its_risk():
    training = followed(20_000, "proportional", horizons=(0.05,))[0]
    fit = learn(replace(QUICK, max_rows=1000, steps=100, draws=40), training)
    assert fit.chosen["rows used"] == pytest.approx(1000, rel=0.1)
    expected = training.target.observed(training.patient).rate
    assert fit.posterior.risk_draws(training.values).mean() == pytest.approx(expected, rel=0.15)


def cohort(rows=200):
    training, true_risk = followed(rows, "proportional")
    y = pd.DataFrame({"event": training.target.cause, "duration": training.target.time})
    return training.values, y, true_risk


def test_the_estimator_gives_rising_risks_up_to_its_horizon():
    x, y, true_risk = cohort()
    model = clone(BayesianIncidenceEstimator(horizon=1, random_state=0)).fit(x, y)
    assert model.predict_draws(x).shape == (400, 200)
    assert np.corrcoef(model.predict_risk(x), true_risk(1))[0, 1] > 0.7
    assert (model.predict_risk(x, horizon=0.5) < model.predict_risk(x)).all()
    with pytest.raises(PosteriskError, match="up to 1, not 2"):
        model.predict_risk(x, horizon=2)


@pytest.mark.parametrize(
    ("horizon", "change", "said"),
    [
        (1, lambda y: y["event"].to_numpy(), "`event` and `duration`"),
        (1, lambda y: y.assign(event=3), "2 .a competing event"),
        (1, lambda y: y.assign(event=0), "no event"),
        (1, lambda y: y.assign(duration=-1), "not negative"),
        (1, lambda y: y.assign(duration=pd.Timedelta(days=2)), "must be a number"),
        (365, lambda y: y, "Nobody was followed as far"),
        (-1, lambda y: y, "horizon = -1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(horizon, change, said):
    x, y, _ = cohort()
    with pytest.raises(PosteriskError, match=said):
        BayesianIncidenceEstimator(horizon=horizon).fit(x, change(y))
