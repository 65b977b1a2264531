"""No patient's risk moves against a known direction, in any draw."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.models.contradiction import contradictions
from posterisk.models.design import Design
from posterisk.models.registry import MODELS
from posterisk.models.regression import cox, ridge
from posterisk.models.training import Training
from posterisk.stats.newton import project
from tests.simulated import QUICK_SETTINGS

PREDICTORS = (
    *(Predictor(name=name, kind="number") for name in ("age", "marker", "flag", "free")),
    Predictor(name="grade", kind="category", levels=("high", "low", "medium", "very high")),
    Predictor(name="side", kind="category", levels=("left", "right")),
)
DIRECTIONS = {"age": 1, "marker": -1, "flag": 1, "grade": 1, "side": -1}
ORDERS = {"grade": (1, 2, 0, 3), "side": (1, 0)}
BEYOND = np.geomspace(1, 1e12, 8)
PATHS = {
    0: np.r_[-BEYOND[::-1], np.linspace(0, 120, 80), 130 * BEYOND],
    1: np.r_[-BEYOND[::-1], np.geomspace(0.01, 99, 60), 100 * BEYOND],
    2: np.array([-9, 0, 0.5, 1, 9]),
    4: np.array(ORDERS["grade"], dtype=float),
    5: np.array(ORDERS["side"], dtype=float),
}
SETTINGS = QUICK_SETTINGS | {"boosting": {"depth": 4, "rounds": 60}, "forest": {"trees": 20}}
SETTINGS |= {name: {"penalty": 0.1, "draws": 100} for name in ("logistic", "cox", "spline")}
# A reference that is free, and so breaks every direction, is the hardest one to project.
FREE = SimpleNamespace(
    learn=lambda rows, rng: (
        MODELS["spline"].estimator(**SETTINGS["spline"]).learn(replace(rows, directions={}), rng)
    )
)
SETTINGS |= {name: {"reference": FREE} for name in ("short", "points")}
FOLLOWING = [
    pytest.param(name, timed, id=f"{name}-{'timed' if timed else 'binary'}")
    for name in (
        "bayes",
        "logistic",
        "cox",
        "spline",
        "single",
        "boosting",
        "forest",
        "short",
        "points",
    )
    for timed in (False, True)
    if MODELS[name].follows_directions and MODELS[name].takes("timed" if timed else "binary")
]


def patients(rows, rng):
    """Nobody has the last grade."""
    x = np.column_stack([
        rng.normal(60, 12, rows), rng.lognormal(0, 1, rows), rng.integers(2, size=rows),
        rng.normal(size=rows), rng.integers(3, size=rows), rng.integers(2, size=rows),
    ])  # fmt: skip
    return np.where(rng.random(x.shape) < [0.05, 0.1, 0, 0.1, 0.1, 0], np.nan, x)


def contrary(timed, rows=500):
    """A truth that breaks every direction somewhere, with a competing cause that rises with age."""
    rng = np.random.default_rng(0)
    x = patients(rows, rng)
    age, marker, flag, free, grade, side = np.nan_to_num(x - [60, 0, 0, 0, 0, 0]).T
    signal = np.sin(age / 6) + age * free / 12 + np.log(marker + 0.2) ** 2 / 3 - flag - side
    signal = signal + (grade == 2) + age / 20
    target = BinaryTarget(rng.binomial(1, expit(signal)))
    if timed:
        times = rng.exponential(size=(3, rows)) / np.exp([np.full(rows, -1), signal, age / 8])
        target = TimeToEvent(times.min(axis=0), times.argmin(axis=0), (1.0, 0.2))
    rows = np.arange(rows)
    return Training(PREDICTORS, x, target, rows, directions=DIRECTIONS, level_order=ORDERS)


def learned(model, training):
    estimator = MODELS[model].estimator(**SETTINGS.get(model, {}))
    return estimator.learn(training, np.random.default_rng(1)).posterior


def worst_moves(posterior):
    """For each directed predictor, the largest step against its direction."""
    people, worst = patients(12, np.random.default_rng(2)), []
    people[:3, :2] *= 10
    for column, path in PATHS.items():
        rows = people.repeat(len(path), axis=0)
        rows[:, column] = np.tile(path, len(people))
        risk = posterior.risk_draws(rows).reshape(-1, len(people), len(path))
        worst.append(np.max(-DIRECTIONS[PREDICTORS[column].name] * np.diff(risk)))
    return np.array(worst)


@pytest.mark.parametrize(("model", "timed"), FOLLOWING)
def test_no_risk_moves_against_a_direction(model, timed):
    training = contrary(timed)
    posterior = learned(model, training)
    for each in (posterior, posterior.at(0.2)) if timed else (posterior,):
        assert worst_moves(each).max() < 1e-12
    rate = training.target.observed(training.patient).rate
    assert posterior.risk_draws(training.values).mean() == pytest.approx(rate, abs=0.03)


@pytest.mark.parametrize("timed", [False, True])
def test_without_directions_every_one_is_broken(timed):
    free = learned("spline", replace(contrary(timed), directions={}))
    assert worst_moves(free).min() > 0.01


def test_rebalancing_keeps_the_directions():
    assert worst_moves(learned("spline", replace(contrary(False), smote=True))).max() < 1e-12


@pytest.mark.parametrize("model", ["bayes", "spline"])
def test_even_a_true_jump_is_spread_over_many_years(model):
    rng = np.random.default_rng(3)
    x = patients(2000, rng)
    x[:, 0] = np.where(rng.random(2000) < 0.3, rng.normal(48, 1, 2000), rng.uniform(20, 80, 2000))
    target = BinaryTarget(rng.binomial(1, expit(-2 + 1.5 * (x[:, 0] > 48))))
    training = Training(PREDICTORS, x, target, np.arange(2000), directions={"age": 1})
    rows = np.tile(np.nan_to_num(x[0]), (51, 1))
    rows[:, 0] = np.arange(25, 76)
    effect = learned(model, training).log_odds_draws(rows).mean(axis=0)
    assert effect[-1] - effect[0] > 1
    assert np.max(effect[4:] - effect[:-4]) < 0.3 * (effect[-1] - effect[0])


def test_a_projection_is_the_nearest_allowed_point():
    rng = np.random.default_rng(4)
    root, rises, points = rng.normal(size=(5, 5)), rng.random((9, 5)) - 0.2, rng.normal(size=(6, 5))
    covariance = root @ root.T + np.eye(5)
    allowed = {"type": "ineq", "fun": lambda x: rises @ x}
    for point, ours in zip(points, project(points, covariance, rises), strict=True):

        def distance(x, point=point):
            return (x - point) @ np.linalg.solve(covariance, x - point)

        theirs = minimize(distance, np.ones(5), method="SLSQP", constraints=allowed, tol=1e-12).x
        assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("family", [ridge, cox])
def test_a_contradicted_slope_gives_the_fit_without_its_predictor(family):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(800, 2)) @ [[1, 0.6], [0, 0.8]]
    inputs, signal = np.column_stack([np.ones(800), x]), x @ [2, -2.5]
    time = rng.exponential(size=800) / np.exp(signal) if family is cox else None
    design = Design(inputs, rng.binomial(1, expit(signal - 1)), np.ones(800), time)
    without = family.mode(replace(design, inputs=inputs[:, :2]), 1.0)
    draws = family.laplace_draws(replace(design, constraints=np.eye(3)[2:]), 1.0, 400, rng)
    assert draws.mean(axis=0) == pytest.approx([*without, 0], abs=0.01)


def test_the_subdistribution_keeps_aalen_and_johansens_risks():
    training = contrary(timed=True, rows=4000)
    changed = training.for_directions(np.random.default_rng(6)).target
    assert changed.cause.max() == 1
    for horizon in (0.2, 1.0):
        before, after = (
            t.observed(training.patient, horizon).rate for t in (training.target, changed)
        )
        assert after == pytest.approx(before, abs=0.002)


@pytest.mark.parametrize("timed", [False, True])
def test_a_contradiction_is_found_where_it_is(timed):
    training = replace(contrary(timed, rows=2000), directions={"flag": 1, "side": 1, "grade": 1})
    found = {each.predictor: each for each in contradictions(training, np.random.default_rng(7))}
    assert set(found) == {2, 4}
    assert (found[4].lower, found[4].upper) == (2, 0)
    assert found[2].ratio[2] < 1


def test_a_flat_effect_is_seldom_called_a_contradiction():
    rng, alarms = np.random.default_rng(8), 0
    for _ in range(40):
        training = replace(contrary(False, 300), target=BinaryTarget(rng.binomial(1, 0.3, 300)))
        alarms += len(list(contradictions(training, rng)))
    assert alarms <= 0.05 * 40 * len(DIRECTIONS)
