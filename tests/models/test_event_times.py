"""Every model on censored follow-up, against known risks and against Aalen and Johansen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from posterisk import PosteriskError
from posterisk.cohort.target import TimeToEvent
from posterisk.models.comparators.by_horizon import censoring_follows_predictors
from posterisk.models.design import Design, with_intercept
from posterisk.models.frames import predictors_and_values
from posterisk.models.keys import Key, why_not_fitted
from posterisk.models.registry import MODELS, default_models
from posterisk.models.regression import cox
from posterisk.models.training import Training
from posterisk.models.tuning import held_out_loss
from posterisk.models.updating.hazards import updated_baseline
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival.incidence import observed_risk
from tests.models.followed import PREDICTORS, followed
from tests.models.mixed_cohort import learn

TRAINING, TRUE_RISK = followed(1500)
COX = MODELS["cox"].estimator(penalty=1.0, draws=200)
QUICK = {
    "cox": {},
    "spline": {"penalty": 10.0},
    "single": {},
    "boosting": {"depth": 1, "rounds": 150},
    "dropout": {"draws": 50},
    "variational": {"hidden": (16,), "epochs": 300, "draws": 50},
    "mlp": {},
    "ensemble": {"members": 2},
    "forest": {"trees": 20, "smallest_leaf": 30},
    "svm": {"gamma": 0.02},
    "forest-svm": {"trees": 20, "smallest_leaf": 30, "gamma": 0.02},
}
# One predictor holds part of the signal, and an SVM learns little where few risks pass a half.
UNEXPLAINED = {"single": 0.9, "svm": 1, "forest-svm": 1}


def observed(training, horizon, cause=1):
    return observed_risk(training.target.follow_up(training.patient, horizon), cause)


def mean_risk(posterior, training):
    return posterior.risk_draws(training.values).mean()


@pytest.mark.parametrize("name", QUICK)
def test_risks_are_near_the_truth_at_each_horizon(name):
    estimator = MODELS[name].estimator(**QUICK[name])
    fit = learn(estimator, TRAINING)
    assert isinstance(fit.posterior, FrozenPosterior) == (MODELS[name].why_not_saved is None)
    for horizon, posterior in ((1.0, fit.posterior), (0.4, fit.posterior.at(0.4))):
        risk, truth = posterior.risk_draws(TRAINING.values).mean(axis=0), TRUE_RISK(horizon)
        assert risk.mean() == pytest.approx(observed(TRAINING, horizon).value, abs=0.02)
        assert np.mean((risk - truth) ** 2) < UNEXPLAINED.get(name, 0.5) * truth.var()
    if MODELS[name].why_not_saved is None:
        curves = [fit.posterior.at(time) for time in np.linspace(0.01, 1, 12)]
        own = np.array([curve.risk_draws(TRAINING.values[:20]) for curve in curves])
        assert (np.diff(own, axis=0) >= 0).all()
        assert (own[-1] + curves[-1].competing().risk_draws(TRAINING.values[:20]) <= 1).all()
    if name in ("boosting", "dropout"):
        sizes = estimator.diagnose(fit, TRAINING, np.random.default_rng(0)).importance.by_predictor
        assert sizes["x0"] > sizes["x7"]


def test_a_model_by_censoring_weights_has_no_risk_between_its_horizons():
    posterior = learn(MODELS["forest"].estimator(trees=2), TRAINING).posterior
    with pytest.raises(PosteriskError, match=r"1 and 0\.4 alone"):
        posterior.at(0.7)


def test_with_a_weak_penalty_the_slopes_and_errors_are_those_of_statsmodels():
    event, time = TRAINING.target.event, TRAINING.target.time.clip(max=1).round(2)
    design = with_intercept(Design(TRAINING.values, event, TRAINING.weight, time))
    draws = cox.laplace_draws(design, 1e-9, 20_000, np.random.default_rng(0))[:, 1:]
    expected = PHReg(time, TRAINING.values, event, ties="efron").fit()
    assert draws.mean(axis=0) == pytest.approx(expected.params, abs=1e-5)
    assert draws.std(axis=0) == pytest.approx(expected.bse, rel=0.03)


def test_with_a_weak_penalty_the_risks_are_those_of_rs_cause_specific_cox(shared):
    table = pd.read_csv(shared / "survival/breast.csv", index_col="id")
    from_r = pd.read_csv(shared / "survival/reference/breast.csv", index_col="id")["p_a"]
    x, used = table[["age", "size", "ncat", "hr_status"]], table.drop(from_r.index)
    predictors, coded = predictors_and_values(x)
    target = TimeToEvent(used["time"].to_numpy(), used["status"].to_numpy(), (5, used.time.max()))
    values = coded[x.index.get_indexer(used.index)]
    training = Training(predictors, values, target, np.arange(len(used)))
    posterior = learn(MODELS["cox"].estimator(penalty=1e-6), training).posterior
    draws = posterior.risk_draws(coded[x.index.get_indexer(from_r.index)])
    # R gives the risk at the estimates, which is near the posterior's mean but not the same thing.
    assert draws.mean() == pytest.approx(from_r.mean(), rel=0.01)
    assert (np.abs(draws.mean(axis=0) - from_r) < draws.std(axis=0) / 4).all()


def test_without_effects_the_curve_and_its_spread_are_aalen_johansens():
    posterior = learn(MODELS["cox"].estimator(penalty=1e9, draws=2000), TRAINING).posterior
    for horizon in (0.1, 0.4, 0.75, 1.0):
        for cause, own in ((1, posterior.at(horizon)), (2, posterior.at(horizon).competing())):
            draws, expected = (
                own.risk_draws(TRAINING.values[:1]),
                observed(TRAINING, horizon, cause),
            )
            assert draws.mean() == pytest.approx(expected.value, abs=0.006)
            assert horizon < 0.4 or draws.std() == pytest.approx(expected.se, rel=0.12)


def test_times_in_whole_years_keep_the_observed_risk():
    time = np.repeat([0.0, 1, 2, 3, 3], [10, 490, 250, 125, 125])
    cause = np.repeat([1, 0], [875, 125])
    training = replace(followed(1000)[0], target=TimeToEvent(time, cause, (3.0,)))
    posterior = learn(MODELS["cox"].estimator(penalty=1e9), training).posterior
    risks = [mean_risk(posterior.at(year), training) for year in (1, 2, 3)]
    assert risks == pytest.approx([0.5, 0.75, 0.875], abs=0.01)


def test_copies_of_a_patient_do_not_narrow_the_intervals():
    once, copied = (
        learn(COX, each).posterior.risk_draws(TRAINING.values[:50]).std(axis=0).mean()
        for each in (TRAINING, TRAINING.take(np.arange(1500).repeat(3)))
    )
    assert copied == pytest.approx(once, rel=0.1)


def test_one_competing_event_and_a_horizon_past_all_follow_up_still_fit():
    training = followed(80, "proportional", horizons=(0.5, 1e3))[0]
    training.target.cause[training.target.time.argmin()] = 2
    posterior = learn(MODELS["cox"].estimator(), training).posterior
    assert mean_risk(posterior, training) == pytest.approx(observed(training, 0.5).value, abs=0.04)
    assert mean_risk(posterior.competing(), training) < 0.03


def test_settings_are_judged_with_censoring_weights():
    risks = np.linspace(0.1, 0.4, 301)
    best = min(risks, key=lambda risk: held_out_loss(np.full(1500, risk), TRAINING))
    assert best == pytest.approx(observed(TRAINING, 1.0).value, abs=0.001)


@pytest.mark.parametrize("developed_on", ["competing", "proportional"])
def test_an_updated_baseline_meets_the_new_cohorts_risks(developed_on):
    posterior = learn(COX, followed(500, developed_on)[0]).posterior
    new = followed(1200, horizons=(0.9, 0.33), seed=1)[0]
    new = replace(new, target=replace(new.target, time=0.5 * new.target.time))
    assert mean_risk(posterior.at(0.33), new) < 0.8 * observed(new, 0.33).value
    updated = updated_baseline(posterior, new.values, new.target, new.patient)
    for horizon in (0.33, 0.9):
        risks = [mean_risk(p, new) for p in (updated.at(horizon), updated.at(horizon).competing())]
        assert risks == pytest.approx([observed(new, horizon, c).value for c in (1, 2)], abs=0.01)
        assert risks[0] == pytest.approx(observed(new, horizon).value, abs=0.002)


def test_cox_stands_where_logistic_does():
    binary, timed = default_models("binary"), default_models("timed")
    assert timed == tuple("cox" if name == "logistic" else name for name in binary)
    assert not any(why_not_fitted(Key(name), "timed") for name in timed)


def test_every_model_that_runs_is_tested_and_its_methods_say_how():
    timed = {name: model for name, model in MODELS.items() if model.takes("timed")}
    assert set(timed) == {*QUICK, "bayes", "short", "points"}
    for model in timed.values():
        said = "remaining uncensored" if model.why_not_saved else "hazard"
        assert said in " ".join(model.worded_for("timed").methods).lower()


@pytest.mark.parametrize(
    ("key", "timed", "said"),
    [
        ("logistic", True, "Use 'cox'"),
        ("cox", False, "Use 'logistic'"),
        ("bayes/smote", True, "censored patient is in neither"),
        ("cox/none/platt", True, "fall with time"),
    ],
)
def test_what_cannot_run_says_why(key, timed, said):
    assert said in why_not_fitted(Key.parse(key), "timed" if timed else "binary")


def leaving(how, competing, rows, rng):
    """Risk follows x0 alone. Censoring follows nothing, x0, or the date of entry that x1 holds."""
    x = np.column_stack([rng.normal(size=rows), rng.random(rows)])
    hazard, other = 0.15 * np.exp(0.8 * x[:, 0]), 0.4 * competing + 1e-9
    left = {
        "at random": rng.exponential(2, rows),
        "with risk": rng.exponential(1.2 * np.exp(-x[:, 0])),
        "as the study closes": 2.2 - 2 * x[:, 1],
    }[how]
    times = np.array([left, rng.exponential(1 / hazard), rng.exponential(1 / other, rows)])
    target = TimeToEvent(times.min(axis=0), times.argmin(axis=0), (1.0,))
    risk = hazard / (hazard + other) * -np.expm1(-hazard - other)
    return Training(PREDICTORS[:2], x, target, np.arange(rows)), risk


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize("how", ["at random", "with risk", "as the study closes"])
def test_boosting_gives_the_true_risks_whatever_censoring_follows(how, competing, sampled):
    rng = np.random.default_rng(0)
    cohort, risk = leaving(how, competing, 30_000, rng)
    training = cohort
    if sampled:
        chance = np.where(cohort.target.event, 1, 0.2)
        target = replace(cohort.target, sampling=Sampling.of(1 / chance))
        training = replace(cohort, target=target).take(np.flatnonzero(rng.random(30_000) < chance))
    posterior = learn(MODELS["boosting"].estimator(depth=1, rounds=200), training).posterior
    given, late = posterior.risk_draws(cohort.values)[0], cohort.values[:, 1] > 0.7
    assert given.mean() == pytest.approx(risk.mean(), rel=0.05)
    assert given[late].mean() == pytest.approx(risk[late].mean(), rel=0.1)


def test_censoring_weights_count_in_a_forest_whose_leaves_are_pure():
    rng = np.random.default_rng(0)
    training, _ = leaving("at random", False, 6000, rng)
    new, risk = leaving("at random", False, 3000, rng)
    posterior = learn(MODELS["forest"].estimator(trees=20), training).posterior
    assert mean_risk(posterior, new) == pytest.approx(risk.mean(), rel=0.1)


def test_outcomes_are_seldom_imputed_when_censoring_is_at_random():
    rng = np.random.default_rng(0)
    cohorts = (leaving("at random", True, 300, rng)[0] for _ in range(100))
    assert sum(map(censoring_follows_predictors, cohorts)) <= 4
