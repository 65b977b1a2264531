"""A sample's statistics against R's survey package, and against the design written out."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t as student

from posterisk import stats
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.stats.forecast import Forecast
from posterisk.stats.intervals import mean_se, weighted_proportion
from posterisk.stats.metrics import METRICS
from posterisk.stats.paired import paired_test
from posterisk.stats.replicates import Replicates
from posterisk.stats.resampling import Resamples
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival.cox import log_rank

IN_R = {
    **{name: name for name in ("auc", "brier", "oe_ratio", "calibration_in_the_large")},
    "calibration_intercept": "cox_intercept",
    "calibration_slope": "cox_slope",
}


@pytest.fixture(params=["weights_only", "strata_and_psu"])
def nhanes(shared, request):
    folder = shared / "survival" / "reference"
    rows, design = pd.read_csv(folder / "nhanes.csv"), request.param
    labels = (rows.psu, rows.stratum) if design == "strata_and_psu" else ()
    target = BinaryTarget(rows.y.to_numpy(), Sampling.of(rows.weight.to_numpy(), *labels))
    expected = json.loads((folder / "expected_weighted.json").read_text())
    return rows, target.observed(np.arange(len(rows))), expected, design


def assert_matches(found, expected, design):
    assert (found.estimate, found.se) == pytest.approx(
        (expected["estimate"], expected["se"][design]), rel=1e-6
    )


def test_estimates_and_errors_are_those_of_survey(nhanes):
    rows, observed, expected, design = nhanes
    assert_matches(weighted_proportion(observed.event, observed), expected["observed"], design)
    for model in ("p_a", "p_b"):
        forecast = Forecast(observed, rows[model].to_numpy(), 0.1)
        for ours, theirs in IN_R.items():
            assert_matches(METRICS[ours].of(forecast), expected["models"][model][theirs], design)
    gaps = expected["second_minus_first"]
    assert_matches(stats.delong_test(observed, rows.p_b, rows.p_a), gaps["auc"], design)
    squares = (rows.y - rows.p_b) ** 2 - (rows.y - rows.p_a) ** 2
    assert_matches(paired_test(squares.to_numpy(), observed), gaps["brier"], design)
    size = observed.sampling.effective_size(observed.unit)
    assert size == pytest.approx(expected["kish_effective_n"])


def test_limits_and_resamples_follow_the_design(nhanes):
    rows, observed, expected, design = nhanes
    forecast, se = (
        Forecast(observed, rows.p_a.to_numpy(), 0.1),
        expected["models"]["p_a"]["auc"]["se"],
    )
    df = expected["design_degrees_of_freedom"] if design == "strata_and_psu" else 5315
    auc = METRICS["auc"].of(forecast)
    assert auc.high - auc.estimate == pytest.approx(student.ppf(0.975, df) * se[design], rel=1e-6)
    resampled = Replicates(forecast, Resamples(observed, 2000, np.random.default_rng(0)))
    assert resampled.ranking[0].std() == pytest.approx(se[design], rel=0.05)


def test_uncensored_follow_up_has_the_errors_of_a_yes_or_no(nhanes):
    rows, observed, expected, design = nhanes
    y = rows.y.to_numpy()
    timed = TimeToEvent(2.0 - 1.5 * y, y, (1.0,), observed.sampling).observed(observed.unit)
    for name in ("auc", "brier", "oe_ratio"):
        found = METRICS[name].of(Forecast(timed, rows.p_a.to_numpy(), 0.1))
        assert_matches(found, expected["models"]["p_a"][name], design)


def test_a_domain_keeps_its_empty_clusters_and_a_lone_cluster_still_varies():
    sampling = Sampling.of(np.ones(5), np.array([0, 1, 2, 0, 0]), np.array([0, 0, 0, 1, 1]))
    # Totals of 3, 0 and 0 in the first stratum, and of 2 in the second.
    deviations = sampling.take(np.array([0, 3])).deviations(np.array([3.0, 2.0]))
    assert deviations @ deviations == pytest.approx(3 * np.var([3, 0, 0], ddof=1) + 2**2)
    assert sampling.degrees_of_freedom == 3


def test_cases_and_controls_give_the_populations_predictive_value():
    y, positive = (
        np.repeat([1, 1, 0, 0], [80, 20, 10, 90]),
        np.repeat([1, 0, 1, 0], [80, 20, 10, 90]),
    )
    rows = np.arange(len(y))
    observed = BinaryTarget(y, Sampling.case_control(y, rows, 0.05)).observed(rows)
    ppv = METRICS["ppv"].of(Forecast(observed, 0.01 + 0.5 * positive, 0.1))
    assert ppv.estimate == pytest.approx(0.8 * 0.05 / (0.8 * 0.05 + 0.1 * 0.95))
    # Mercaldo, Lau and Zhou's error of its log-odds (Stat Med 2007;26:2170).
    of_log_odds = np.sqrt(0.2 / 80 + 0.9 / 10)
    assert ppv.se == pytest.approx(of_log_odds * ppv.estimate * (1 - ppv.estimate), rel=0.01)
    assert mean_se(observed.event * 1.0, observed) == pytest.approx(0, abs=1e-12)


def test_tests_keep_their_level_when_clusters_differ():
    rng, rejected = np.random.default_rng(0), []
    cluster, rows = np.arange(24).repeat(25), np.arange(600)
    for _ in range(400):
        sampling = Sampling.of(rng.lognormal(0, 0.5, 600), cluster, cluster // 2)
        x, liability = rng.normal(size=(2, 600)) + 0.6 * rng.normal(size=(2, 24))[:, cluster]
        y = (liability > 0.5) * 1
        observed = BinaryTarget(y, sampling).observed(rows)
        follow_up = TimeToEvent(np.exp(-liability), y, (1.0,), sampling).follow_up(rows)
        tests = (
            stats.chi_square(observed, x > 0),
            stats.wilcoxon(observed, x),
            log_rank(follow_up, x),
        )
        rejected.append([test.p < 0.05 for test in tests])
    assert np.mean(rejected, axis=0) == pytest.approx(0.05, abs=0.03)
