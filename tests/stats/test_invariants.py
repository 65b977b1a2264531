"""Each invariant is written once, and held against every metric."""

import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest

from posterisk import stats
from posterisk.stats.metrics import METRICS
from tests.stats.forecasts import estimate_of, value_of

each_metric = pytest.mark.parametrize("name", METRICS)


def cohorts():
    """Small seeded cohorts: smooth, heavily tied, and with risks of exactly 0 and 1."""
    rng = np.random.default_rng(0)
    for rows in (3, 9, 30, 90):
        for digits in (12, 1, 0):
            p = rng.beta(0.7, 1.2, rows)
            yield (rng.random(rows) < p).astype(int), p.round(digits)


def value(name, y, p, weight=None):
    """A metric's value, or the reason why it has none."""
    try:
        return value_of(name, y, p, weight)
    except stats.NotEstimable as error:
        return str(error)


@each_metric
def test_row_order_does_not_matter(name):
    for y, p in cohorts():
        order = np.random.default_rng(1).permutation(len(y))
        assert value(name, y[order], p[order]) == pytest.approx(value(name, y, p), abs=1e-7)


@each_metric
def test_a_weight_of_two_gives_the_estimate_of_two_rows(name):
    for y, p in cohorts():
        copies = np.r_[1, np.random.default_rng(1).integers(4, size=len(y) - 1)]
        repeated = value(name, y.repeat(copies), p.repeat(copies))
        assert value(name, y, p, copies) == pytest.approx(repeated, abs=1e-7)


@each_metric
def test_rescaling_the_weights_changes_no_estimate_and_no_limit(name):
    rng = np.random.default_rng(4)
    p, weight = rng.beta(1, 2, 200), rng.lognormal(size=200)
    y = rng.random(200) < p
    once, scaled = (estimate_of(name, y, p, weight * by) for by in (1, 1000))
    assert astuple(scaled) == pytest.approx(astuple(once))


# E90 interpolates between two rows, so copies move it, as they move R's.
@pytest.mark.parametrize("name", [name for name in METRICS if name != "e90"])
def test_a_duplicated_cohort_has_the_same_value(name):
    for y, p in cohorts():
        assert value(name, np.tile(y, 2), np.tile(p, 2)) == pytest.approx(
            value(name, y, p), abs=1e-7
        )


@each_metric
def test_every_answer_is_a_finite_number_or_a_reason(name):
    edge_cases = [([0, 0, 0], [0.1, 0.5, 0.9]), ([1, 1], [0, 1]), ([0, 1], [0.2, 0.2]), ([1], [0])]
    for y, p in [*cohorts(), *edge_cases, ([0, 1, 1], [0, 0, 0]), ([0, 1, 0], [0, 1e-320, 1e-310])]:
        answer = value(name, y, p)
        assert answer.endswith(".") if isinstance(answer, str) else np.isfinite(answer)


@each_metric
def test_the_truth_is_nearer_the_ideal_than_distorted_risks(name):
    rng = np.random.default_rng(2)
    truth = rng.beta(1, 2, 3000)
    y = rng.random(3000) < truth
    good, bad = value(name, y, truth), value(name, y, 0.6 * (1 - truth))
    metric = METRICS[name]
    if metric.better == "nearer":
        assert abs(good - metric.ideal) < abs(bad - metric.ideal)
    else:
        assert (good > bad) == (metric.better == "higher")


each_function = pytest.mark.parametrize(
    "name",
    [
        *("auc", "average_precision", "log_loss", "brier", "scaled_brier", "ece", "mce", "ici"),
        *("e90", "brier_parts", "oe_ratio", "calibration_in_the_large", "cox_calibration"),
    ],
)


@each_function
@pytest.mark.parametrize(
    ("outcome", "risk", "message"),
    [
        ([1, 2], [0.1, 0.2], "outcome must be 0 or 1"),
        (["no", "yes"], [0.1, 0.2], "outcome must hold numbers"),
        ([0, 1], [0.1, np.nan], "missing or infinite in 1 rows"),
        ([0, 1], [0.1], "risk has 1 rows"),
        ([0, 1], [[0.9, 0.1], [0.8, 0.2]], "one value a row"),
        ([], [], "one value a row"),
    ],
)
def test_invalid_input_is_refused(name, outcome, risk, message):
    with pytest.raises(ValueError, match=message):
        getattr(stats, name)(outcome, risk)


@each_function
def test_only_ranking_metrics_take_scores_that_are_not_risks(name):
    if name in ("auc", "average_precision"):
        assert getattr(stats, name)([0, 1], [-3, 40]) == 1
    else:
        with pytest.raises(ValueError, match="must be a probability"):
            getattr(stats, name)([0, 1], [-3, 40])


def test_copies_of_each_patient_narrow_no_interval_and_move_no_test():
    rng = np.random.default_rng(3)
    p, other, stage = rng.beta(1, 2, 400), rng.beta(1, 2, 400), rng.integers(3, size=400)
    y = rng.random(400) < p

    def figures(y, p, other, stage, patient):
        return [
            stats.auc_interval(y, p, patient=patient).se,
            stats.oe_ratio(y, p, patient=patient).se,
            stats.proportion(y, patient=patient).low,
            stats.delong_test(y, p, other, patient=patient).p,
            stats.mcnemar_test(y, p, other, 0.3, patient=patient).p_exact,
            stats.chi_square(y, stage, patient=patient).p,
            stats.chi_square(y, stage, patient=patient, rng=np.random.default_rng(0)).p_monte_carlo,
        ]

    once = (y, p, other, stage, np.array([f"id {n}" for n in range(400)]))
    copied = [np.tile(each, 4) for each in once]
    assert figures(*copied) == pytest.approx(figures(*once), rel=1e-9, abs=0)
    ranks = stats.wilcoxon(copied[0], copied[2], patient=copied[-1])
    assert ranks.p == pytest.approx(stats.wilcoxon(y, other).p, rel=0.01)


def test_importing_loads_no_heavy_library():
    heavy = "{'scipy.stats', 'scipy.special', 'statsmodels', 'pandas'}"
    check = f"import sys, posterisk.stats; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
