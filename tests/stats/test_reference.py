"""Values from pROC, rms and pmsampsize on public cohorts that lie outside the repository."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import beta, norm

from posterisk import stats
from posterisk.stats.calibration import bin_of
from posterisk.stats.intervals import two_sided_p
from posterisk.stats.logistic import log_odds_ratios
from posterisk.stats.observed import Observed
from posterisk.stats.sample_size import validation_criteria
from tests.stats.forecasts import value_of

# A double holds few digits below 1e-300, and R writes 0 for less.
exactly = partial(pytest.approx, rel=1e-9, abs=1e-300)
as_fitted = partial(pytest.approx, rel=1e-6, abs=1e-300)
each_model = pytest.mark.parametrize("name", ["p_a", "p_b", "p_c"])


@pytest.fixture(scope="module")
def r(shared):
    return json.loads((shared / "reference/expected.json").read_text())


@pytest.fixture(scope="module")
def predictions(shared):
    return pd.read_csv(shared / "reference/predictions.csv")


@pytest.fixture(scope="module")
def gusto(shared):
    return pd.read_csv(shared / "cohorts/gusto.csv")


def check_delong(y, risk, expected):
    auc = stats.auc_interval(y, risk)
    assert [auc.estimate, auc.se**2] == exactly([expected["auc"], expected["delong_variance"]])
    assert [auc.low, auc.high] == exactly(expected["delong_ci"])


def check_delong_test(y, first, second, expected):
    test = stats.delong_test(y, first, second)
    variances = sum(stats.auc_interval(y, risk).se ** 2 for risk in (first, second))
    found = [test.estimate, (variances - test.se**2) / 2, test.statistic, test.p]
    assert found == exactly([expected[key] for key in ("auc_difference", "covariance", "z", "p")])


def check_wald(found, expected):
    assert [found.estimate, found.se] == as_fitted([expected["estimate"], expected["se"]])
    assert [found.low, found.high] == as_fitted(expected["ci"])


@each_model
def test_discrimination_and_calibration(r, predictions, name):
    y, p, expected = predictions.y, predictions[name], r["models"][name]
    check_delong(y, p, expected)
    for metric in ("average_precision", "brier", "scaled_brier", "oe_ratio", "ece", "mce"):
        assert value_of(metric, y, p) == exactly(expected[metric]), metric
    assert stats.brier_parts(y, p) == exactly(expected["murphy"])
    assert np.bincount(bin_of(p.to_numpy()), minlength=10).tolist() == expected["bins"]["n"]
    check_wald(stats.calibration_in_the_large(y, p), expected["calibration_in_the_large"])
    intercept, slope = stats.cox_calibration(y, p)
    check_wald(intercept, expected["cox_intercept"])
    check_wald(slope, expected["cox_slope"])
    for ours, theirs in (("ici", "eavg"), ("e90", "e90"), ("emax", "emax")):
        assert value_of(ours, y, p) == as_fitted(expected["lowess"][theirs])


@each_model
def test_decisions(r, predictions, name):
    y, p, expected = predictions.y, predictions[name], r["models"][name]
    for threshold, at in expected["at_threshold"].items():
        table = stats.confusion(y, p, float(threshold))
        assert list(table.cells) == [at["tp"], at["fp"], at["fn"], at["tn"]]
        for rate in ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1", "mcc"):
            assert table.rate(rate) == exactly(at[rate])
        for rate, right, wrong in (("sensitivity", "tp", "fn"), ("specificity", "tn", "fp")):
            share = stats.wilson(at[right], at[right] + at[wrong])
            assert [share.low, share.high] == exactly(at[f"{rate}_wilson_ci"])
    for risk, curve in (
        (p, expected["net_benefit"]),
        (np.ones(len(y)), r["net_benefit_treat_all"]),
    ):
        found = [stats.net_benefit(y, risk, cut) for cut in r["net_benefit_thresholds"]]
        assert found == exactly(curve)


def test_pairs(r, predictions):
    for pair, expected in r["pairs"].items():
        columns = ["y", *pair.split("_vs_")]
        check_delong_test(*predictions[columns].to_numpy().T, expected["delong"])
        for threshold, tests in expected["mcnemar"].items():
            for among, rows in (("cases_only", "y == 1"), ("all_rows", "y >= 0")):
                arrays = predictions.query(rows)[columns].to_numpy().T
                found = stats.mcnemar_test(*arrays, float(threshold))
                assert list(vars(found).values()) == exactly(list(tests[among].values()))


def test_markers_with_ties(r, shared):
    asah = pd.read_csv(shared / "cohorts/asah.csv")
    poor = asah.outcome == "Poor"
    for marker, expected in r["asah"]["markers"].items():
        check_delong(poor, asah[marker], expected)
    for pair, expected in r["asah"]["pairs"].items():
        check_delong_test(poor, *(asah[marker] for marker in pair.split("_vs_")), expected)


def test_associations(r, gusto):
    for name, expected in r["cohort"]["chi_square"].items():
        test = stats.chi_square(gusto.day30, pd.factorize(gusto[name])[0])
        found = [test.rows, test.statistic, test.df, test.p, test.cramers_v]
        assert found == exactly(list(expected.values()))
    for name, expected in r["cohort"]["wilcoxon"].items():
        test = stats.wilcoxon(gusto.day30, gusto[name])
        assert [test.rows, test.statistic, test.p] == exactly(list(expected.values()))


def test_log_odds_ratios(r, gusto):
    terms = dict(r["cohort"]["glm"]["coefficients"])
    del terms["(Intercept)"]
    columns = [
        (gusto[name] == level if level else gusto[name]).to_numpy(float)
        for name, _, level in (term.partition("=") for term in terms)
    ]
    fitted = log_odds_ratios(Observed.of(gusto.day30), columns)
    for found, expected in zip(fitted, terms.values(), strict=True):
        check_wald(found, expected)
        z = found.estimate / found.se
        assert z == as_fitted(expected["z"])
        # R's standard errors lag one iteration behind its estimates. That moves a p-value by
        # z² × 1e-9 of itself, which exceeds the tolerance below about 1e-250.
        assert expected["p"] < 1e-250 or two_sided_p(z) == as_fitted(expected["p"])


def test_sample_sizes(r):
    for expected in r["sample_size"]:
        given = expected["input"]
        design = partial(stats.development_size, given["parameters"], given["prevalence"])
        size = design(expected["cox_snell_r2_used"])
        criteria = [size.for_shrinkage, size.for_optimism, size.for_overall_risk]
        assert (criteria, size.patients) == (expected["n_by_criterion"], expected["n"])
        assert size.events == exactly(expected["events"])
        assert size.max_cox_snell_r2 == exactly(expected["max_cox_snell_r2"])
        if "cstatistic" in given:
            # pmsampsize simulates a million patients, which leaves an error of about 0.001.
            r2 = design(auc=given["cstatistic"]).cox_snell_r2
            assert r2 == pytest.approx(expected["cox_snell_r2_used"], abs=0.003)


QUANTILES = (np.arange(100_000) + 0.5) / 100_000


@pytest.mark.parametrize(
    ("rate", "auc", "risk", "expected"),
    [
        (0.018, 0.8, expit(norm.ppf(QUANTILES, -5, 2.5)), (20_975, 4_544, 4_252)),
        (0.3, 0.8, beta.ppf(QUANTILES[50::100], 1.5, 3.5), (898, 2_973, 360)),
        (0.5, 0.75, None, (385, 2_492, 364)),
    ],
)
def test_validation_size_is_that_of_pmvalsampsize(rate, auc, risk, expected):
    # From its Python edition, 0.2.1, with lpnormal=(-5, 2.5), lpbeta=(1.5, 3.5) and lpcstat=-0.455.
    # It finds the O:E's standard error on a grid, and simulates the risks.
    size = validation_criteria(rate, auc=auc, risk=risk)
    assert (size.for_oe_ratio, size.for_slope) == pytest.approx(expected[:2], rel=0.005)
    assert size.for_auc == expected[2]
    assert stats.validation_size(rate, auc=auc, risk=risk) == max(size.for_oe_ratio, size.for_slope)
    assert stats.validation_size(rate) == size.for_oe_ratio


def test_equal_risks_have_no_slope_to_size():
    assert validation_criteria(0.2, risk=[0.2] * 5).for_slope is None
    with pytest.raises(ValueError, match="probabilities"):
        stats.validation_size(0.2, risk=[0.2, 20])
