"""Separation, perfect scores and other places where a formula alone would mislead."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import binomtest

from posterisk import stats
from posterisk.stats.logistic import log_odds_ratios
from posterisk.stats.observed import Observed
from posterisk.stats.platt import fit_platt
from posterisk.stats.regression import REDUNDANT, SEPARATED


def test_an_auc_of_one_has_an_exact_bound_and_a_reversed_one_is_not_flipped():
    y, risk = np.arange(50) >= 42, np.arange(50)
    perfect, backwards = stats.auc_interval(y, risk), stats.auc_interval(y, -risk)
    bound = binomtest(8, 8).proportion_ci().low
    assert (perfect.estimate, perfect.low, perfect.high) == pytest.approx((1, bound, 1))
    assert (backwards.estimate, backwards.low, backwards.high) == pytest.approx((0, 0, 1 - bound))


@pytest.mark.parametrize(
    ("y", "risk", "note"),
    [([0, 0, 1, 1], [0.3] * 4, "do not vary"), ([0, 1, 0], [1, 2, 3], "two patients")],
)
def test_an_auc_without_a_variance_has_no_interval(y, risk, note):
    auc = stats.auc_interval(y, risk)
    assert (auc.estimate, auc.low, auc.high) == (0.5, None, None)
    assert note in auc.note


@pytest.mark.parametrize("risk", [[0.1, 0.2, 0.7, 0.8], [0.1, 0.5, 0.5, 0.8], [0.8, 0.7, 0.2, 0.1]])
def test_separated_risks_have_no_slope(risk):
    with pytest.raises(stats.NotEstimable, match="separate"):
        stats.cox_calibration([0, 0, 1, 1], risk)


@pytest.mark.parametrize("risk", [0, 1e-9, 0.999999, 1])
def test_calibration_in_the_large_reaches_far_offsets(risk):
    held = np.clip(risk, 1e-15, 1 - 1e-15)
    shift = stats.calibration_in_the_large([0, 1] * 5, [risk] * 10)
    assert shift.estimate == pytest.approx(-np.log(held / (1 - held)), rel=1e-4)


def test_mcc_does_not_overflow():
    y = np.arange(400_000) % 2
    risk = np.where(np.arange(400_000) < 300_000, y, 1 - y)
    assert stats.confusion(y, risk, 0.5).rate("mcc") == pytest.approx(0.5)


@pytest.mark.parametrize("threshold", [0, 1, -0.1, np.nan])
def test_a_threshold_lies_strictly_between_0_and_1(threshold):
    with pytest.raises(ValueError, match="strictly between"):
        stats.net_benefit([0, 1], [0.2, 0.8], threshold)


@pytest.mark.parametrize("digits", [1, 9])
@pytest.mark.parametrize("least", [0.3, 0.8, 1.0])
def test_the_chosen_threshold_is_the_best_that_meets_the_requirement(least, digits):
    rng = np.random.default_rng(0)
    p = rng.uniform(0.1, 0.9, 60).round(digits)
    y = rng.random(60) < p
    tables = [stats.confusion(y, p, cut) for cut in [*p, 0.99]]
    for required, other in (("sensitivity", "specificity"), ("specificity", "sensitivity")):
        chosen = stats.confusion(y, p, stats.choose_threshold(y, p, **{required: least}))
        assert chosen.rate(required) >= least
        assert chosen.rate(other) == max(t.rate(other) for t in tables if t.rate(required) >= least)


def test_a_threshold_from_a_grid():
    y, p = [0, 0, 1, 1], [0.1, 0.45, 0.5, 0.9]
    assert stats.choose_threshold(y, p, specificity=1, candidates=[0.8, 0.4, 0.6]) == 0.6
    with pytest.raises(stats.NotEstimable, match="No threshold gives"):
        stats.choose_threshold(y, p, specificity=1, candidates=[0.4])


@pytest.mark.parametrize("separating_level", [0, 1])
def test_separation_is_named_and_spares_the_other_terms(separating_level):
    rng = np.random.default_rng(1)
    age = rng.normal(60, 10, 300)
    y = rng.random(300) < expit((age - 60) / 10)
    odd = y & (rng.random(300) < 0.1)
    flag = 1.0 * (odd == separating_level)
    terms = log_odds_ratios(Observed.of(y), [age, flag, 2 * age + 1, np.ones(300)])
    assert [term.reason for term in terms[1:]] == [SEPARATED, REDUNDANT, REDUNDANT]
    limit = sm.Logit(1.0 * y[~odd], sm.add_constant(age[~odd])).fit(disp=0)
    assert (terms[0].estimate, terms[0].se) == pytest.approx((limit.params[1], limit.bse[1]), 1e-5)


def test_complete_separation_leaves_no_ratio():
    x = np.arange(20.0)
    with pytest.raises(stats.NotEstimable, match="Separation"):
        log_odds_ratios(Observed.of(x > 7), [x, x % 3])


def test_platt_fits_the_mean_of_the_draws_with_weights_as_copies():
    rng = np.random.default_rng(2)
    signal, copies = rng.normal(size=200), rng.integers(4, size=200)
    y = rng.random(200) < expit(signal - 1)
    draws = 3 + 2 * signal + rng.normal(0, 3, (20, 200))
    many_y, many = y.repeat(copies), draws.repeat(copies, axis=1)
    target = np.where(many_y, 1 - 1 / (many_y.sum() + 2), 1 / ((~many_y).sum() + 2))

    def loss(line):
        risk = expit(line[0] + line[1] * many).mean(axis=0)
        return -np.mean(target * np.log(risk) + (1 - target) * np.log(1 - risk))

    best = minimize(loss, [0, 1], method="Nelder-Mead", options={"xatol": 1e-7}).x
    assert fit_platt(y, draws, copies) == pytest.approx(best, abs=1e-4)


def test_platt_keeps_a_finite_positive_slope():
    x = np.linspace(-400, 400, 40)
    assert 0 < fit_platt(x > 0, x)[1] < 0.1
    assert 0 < fit_platt(x < 0, x)[1] < 0.002


def test_sample_sizes_of_the_published_example():
    size = stats.development_size(24, 0.174, 0.288)
    assert (size.for_shrinkage, size.for_optimism, size.for_overall_risk) == (623, 662, 221)
    assert stats.validation_size(0.1) == pytest.approx(0.9 / (0.1 * 0.051**2), rel=0.005)
