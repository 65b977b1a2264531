"""Each statistic against its definition, on simulated follow-up in which times and risks tie."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterisk import stats
from posterisk.core.estimates import NotEstimable, estimate_of
from posterisk.stats.survival import calibration, decisions, discrimination, incidence, scores
from posterisk.stats.survival.cox import cox_regression, log_rank
from posterisk.stats.survival.follow_up import FollowUp
from posterisk.stats.survival.pseudo_values import pseudo_values

LINEARISED = {
    "risk": lambda follow_up, risk: incidence.incidence(follow_up),
    "auc": discrimination.auc,
    "brier": scores.brier,
    "scaled_brier": scores.scaled_brier,
    "harrell_c": discrimination.harrell_c,
    "net_benefit": lambda follow_up, risk: decisions.net_benefit(follow_up, risk >= 0.3, 0.3),
}
ESTIMATES = {
    **{name: lambda *given, f=f: f(*given).estimate for name, f in LINEARISED.items()},
    "risk": lambda follow_up, risk: incidence.observed_risk(follow_up),
    "weighted_c": lambda *given: discrimination.weighted_c(*given).estimate,
    "oe_ratio": calibration.oe_ratio,
    "in_the_large": calibration.calibration_in_the_large,
    "slope": lambda *given: calibration.calibration_line(*given).slope,
}


def simulated(rows=60, causes=2, censored=True):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    scales = [15 if censored else 1e9, 12 * np.exp(-x), 30][: causes + 1]
    ends = np.array([rng.exponential(scale, rows) for scale in scales])
    risk = (1 - np.exp(-np.exp(x) / 2)).round(1).clip(0.1, 0.9)
    return FollowUp.of(np.ceil(ends.min(axis=0)), ends.argmin(axis=0), horizon=6), risk


@pytest.mark.parametrize("name", LINEARISED)
def test_a_patients_influence_is_the_derivative_in_their_weight(name):
    follow_up, risk = simulated()
    unit, weight = np.arange(60) // 2, np.linspace(0.5, 2, 60)

    def weighing(weights):
        return LINEARISED[name](replace(follow_up, unit=unit, case_weight=weights), risk)

    found = weighing(weight)
    nudged = [weighing(weight * (1 + 1e-6 * (unit == each))).value for each in range(30)]
    bessel = 1 if name in ("risk", "harrell_c") else np.sqrt(30 / 29)
    slopes = (np.array(nudged) - found.value) / 1e-6
    assert found.influence == pytest.approx(bessel * slopes, abs=1e-7)


@pytest.mark.parametrize("name", ESTIMATES)
def test_cutting_follow_up_at_the_horizon_or_rescaling_the_weights_changes_nothing(name):
    follow_up, risk = simulated(200)
    kept = (follow_up.time != 6) | (follow_up.cause > 0)
    whole, risk = follow_up.take(kept), risk[kept]
    cut = FollowUp.of(whole.time.clip(max=6), whole.cause * (whole.time <= 6), 6)
    expected = vars(ESTIMATES[name](whole, risk))
    for changed in (cut, replace(whole, case_weight=np.full(len(whole), 7.0))):
        assert vars(ESTIMATES[name](changed, risk)) == pytest.approx(expected)


def test_without_censoring_one_cause_gives_the_binary_statistics():
    follow_up, risk = simulated(causes=1, censored=False)
    y, thresholds = follow_up.time <= 6, np.arange(1, 10) / 10
    assert incidence.observed_risk(follow_up).value == pytest.approx(y.mean())
    assert discrimination.auc(follow_up, risk).value == pytest.approx(stats.auc(y, risk))
    assert scores.brier(follow_up, risk).value == pytest.approx(stats.brier(y, risk))
    curve = [each.value for each in decisions.decision_curve(follow_up, risk, thresholds)]
    assert curve == pytest.approx([stats.net_benefit(y, risk, each) for each in thresholds])
    assert decisions.net_benefit(follow_up, y, 0.5).value == pytest.approx(y.mean())


@pytest.mark.parametrize("causes", [1, 2])
def test_pseudo_values_are_the_jackknife(causes):
    follow_up, _ = simulated(causes=causes)
    without = [follow_up.take(np.arange(60) != row).weighted().rate for row in range(60)]
    exact = 60 * follow_up.weighted().rate - 59 * np.array(without)
    assert pseudo_values(follow_up) == pytest.approx(exact)
    nearly_equal = replace(follow_up, case_weight=np.linspace(1, 1.001, 60))
    assert pseudo_values(nearly_equal) == pytest.approx(exact, abs=0.02)


def test_concordance_counts_every_pair():
    follow_up, risk = simulated()
    time, cause = follow_up.time, follow_up.cause
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (cause == 0)) | (cause == 2)
    right = (np.sign(risk[:, None] - risk) + 1) / 2
    expected = right[outlasts & follow_up.event[:, None]].mean()
    assert discrimination.harrell_c(follow_up, risk).value == pytest.approx(expected)


def test_the_incidence_curve_is_the_risk_at_each_time_and_stops_with_follow_up():
    follow_up, _ = simulated()
    curve = incidence.incidence_curve(follow_up, np.array([0, 1, 2.5, 6]))
    risks = [replace(follow_up, horizon=time).weighted().rate for time in curve.times]
    assert curve.risk == pytest.approx(risks)
    assert curve.at_risk.tolist() == [np.sum(follow_up.time >= time) for time in curve.times]
    short = incidence.incidence_curve(FollowUp.of([1, 3], [1, 0], 6), np.arange(7.0))
    assert short.risk.tolist() == [0, 0.5, 0.5, 0.5]


def test_copies_of_a_patient_do_not_narrow_the_median_follow_up():
    follow_up, _ = simulated(200)
    copied = follow_up.take(np.repeat(np.arange(200), 3))
    assert incidence.median_follow_up(copied) == incidence.median_follow_up(follow_up)


@pytest.mark.parametrize("shift", [-6, 3])
def test_the_line_is_found_from_risks_that_are_far_out(shift):
    follow_up, risk = simulated(500)
    moved = -np.expm1(-np.exp(calibration.cloglog(risk / 2) + shift))
    near, far = (calibration.calibration_in_the_large(follow_up, p) for p in (risk / 2, moved))
    assert far.value == pytest.approx(near.value - shift)
    near, far = (calibration.calibration_line(follow_up, p).slope for p in (risk / 2, moved))
    assert far.value == pytest.approx(near.value)


any_row = st.tuples(st.integers(0, 5), st.integers(0, 2), st.sampled_from([0, 0.2, 0.5, 1.0]))


@given(st.lists(any_row, min_size=1, max_size=12))
def test_any_follow_up_gives_finite_numbers_or_a_reason(rows):
    time, cause, risk = np.array(rows, dtype=float).T
    follow_up = FollowUp.of(time, cause, 3)
    others = [
        lambda follow_up, risk: incidence.median_follow_up(follow_up),
        lambda follow_up, risk: log_rank(follow_up, risk, categorical=True).p,
        lambda follow_up, risk: cox_regression(follow_up, [risk]).proportional_hazards([0]).p,
    ]
    for statistic in [*ESTIMATES.values(), *others]:
        found = estimate_of(lambda statistic=statistic: statistic(follow_up, risk))
        numbers = [each for each in (found.low, found.estimate, found.high) if each is not None]
        assert numbers or found.reason
        assert np.isfinite(numbers).all()
        assert numbers == sorted(numbers)


def test_a_difference_that_is_nothing_or_does_not_vary():
    follow_up, risk = simulated()
    same = scores.brier(follow_up, risk)
    assert same.minus(same).p == 1
    with pytest.raises(NotEstimable, match="does not vary"):
        _ = scores.mean_loss(follow_up, np.ones(60)).p
