"""Censoring weights that depend on the patient, against R, their definitions and known truths."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.censoring import SCENARIOS, Scenario, errors, figures, simulate
from posterisk.cohort.target import TimeToEvent
from posterisk.core.estimates import NotEstimable
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.survival import decisions, discrimination, incidence
from posterisk.stats.survival.calibration import cloglog
from posterisk.stats.survival.censoring.choice import ModelledCensoring
from posterisk.stats.survival.censoring.cox import CoxWeights
from posterisk.stats.survival.censoring.strata import CAP, StratifiedKaplanMeier, strata_of
from posterisk.stats.survival.follow_up import COMPETING, FollowUp

FROM_R = Path(__file__).parent / "from_r/conditional"
OLDER, LATER = "Older leave sooner", "Later recruits at lower risk"


def cohort_of(name, patients, seed=0):
    return simulate(SCENARIOS.get(name, name), patients, np.random.default_rng(seed))


def modelled(values, horizons, categories=(), setting="auto"):
    names = {at: f"x{at}" for at in range(values.shape[1])}
    return ModelledCensoring(values, np.arange(len(values)), names, categories, horizons, setting)


@pytest.mark.parametrize(
    ("key", "tolerance"), [("predictors", 2e-4), ("risk", 2e-4), ("all_follow_up", 3e-3)]
)
def test_the_auc_and_brier_score_are_those_of_score_with_a_cox_model(key, tolerance):
    table = pd.read_csv(FROM_R / "simulated.csv")
    expected, risk = json.loads((FROM_R / "expected.json").read_text())[key], table.risk.to_numpy()
    model = modelled(table[["age", "marker", "stage"]].to_numpy(float), (5.0,), (2,))
    if key == "risk":
        model = modelled(cloglog(risk)[:, None], (5.0,))
    follow_up = replace(FollowUp.of(table.time, table.cause, 5.0), censoring=model)
    auc = discrimination.auc(follow_up, risk)
    assert [auc.value, auc.se] == pytest.approx(expected["auc"], abs=tolerance)
    assert abs(discrimination.auc(follow_up.marginal, risk).value - auc.value) > 0.01
    # R divides the weighted losses by the number of rows, and we by the sum of the weights.
    losses = follow_up.censoring_weight * (follow_up.event - risk) ** 2 / len(risk)
    se = np.std(follow_up.censoring_fit.influence(losses)) * np.sqrt(len(risk))
    assert [losses.sum(), se] == pytest.approx(expected["brier"], abs=tolerance)


@pytest.mark.parametrize("method", ["cox", "stratified"])
def test_a_rows_influence_is_the_derivative_in_its_weight(method):
    rng, cohort = np.random.default_rng(0), cohort_of(Scenario(by_age=2, competing=0.2), 300)
    tied = FollowUp.of(np.ceil(cohort.seen.time * 8) / 8, cohort.seen.cause, 1.0)
    weight = rng.uniform(0.5, 1.5, 300)

    def weighted(case_weight):
        follow_up = replace(tied, case_weight=case_weight / case_weight.mean())
        strata = StratifiedKaplanMeier(cohort.values[:, 0])
        fit = CoxWeights.of(follow_up, cohort.values) if method == "cox" else strata.fit(follow_up)
        share = case_weight * fit.weight / (case_weight @ fit.weight)
        return share @ tied.event, share, fit

    risk, share, fit = weighted(weight)
    influence = fit.influence(share * (tied.event - risk))
    moved = [weighted(weight * (1 + 1e-5 * (np.arange(300) == row)))[0] for row in range(30)]
    assert (np.array(moved) - risk) / 1e-5 == pytest.approx(influence[:30], abs=2e-6, rel=0.002)


def test_strata_give_the_mean_of_their_own_aalen_johansen_risks():
    cohort = cohort_of(Scenario(by_age=2, competing=0.2), 900)
    whole, band = cohort.seen.follow_up(cohort.patient), np.digitize(cohort.values[:, 0], [-1, 0.5])
    own = [whole.take(band == each).table.incidence[-1] for each in range(3)]
    stratified = replace(whole, censoring=StratifiedKaplanMeier(band * 1.0))
    assert incidence.incidence(stratified).value == pytest.approx(np.mean(np.take(own, band)))
    assert stratified.censoring_weight.mean() == pytest.approx(1)


def test_every_stratum_holds_patients_who_reach_the_horizon():
    cohort = cohort_of(LATER, 2000)
    follow_up = cohort.seen.follow_up(cohort.patient)
    stratum = strata_of(follow_up, cohort.values[:, 2])
    assert stratum.max() >= 4
    assert np.bincount(stratum, follow_up.past_horizon).min() >= 5


def test_no_weight_passes_the_cap_although_one_patient_stayed_against_the_odds():
    cohort = cohort_of(OLDER, 3000)
    follow_up, age = cohort.seen.follow_up(cohort.patient), cohort.values[:, :1].copy()
    age[np.flatnonzero(follow_up.past_horizon)[0]] = 4
    most = CAP * follow_up.censoring_weight.max()
    assert CoxWeights.of(follow_up, age).weight.max() == pytest.approx(most)


@pytest.mark.parametrize("given_risk", [False, True])
@pytest.mark.parametrize(
    "name", [name for name in SCENARIOS if "leave" in name or "er risk" in name]
)
def test_the_figures_are_those_without_censoring(name, given_risk):
    cohorts = [cohort_of(replace(SCENARIOS[name], noise=0), 40_000, seed) for seed in range(2)]
    crude = np.mean([errors(each, each.seen) for each in cohorts], axis=0)
    targets = [each.target("auto", given_risk=given_risk) for each in cohorts]
    oe, auc, slope = np.abs(np.mean(list(map(errors, cohorts, targets)), axis=0))
    assert oe < min(0.02, abs(crude[0]) / 2)
    assert auc < min(0.01, abs(crude[1]) / 2)
    assert slope < 0.06


@pytest.mark.parametrize("name", [OLDER, LATER, "Older leave sooner, a competing event"])
def test_every_other_statistic_and_curve_uses_the_weights(name):
    cohort = cohort_of(name, 60_000)
    names = "c_index_weighted", "brier", "net_benefit", "ppv", "sensitivity", "ici"
    targets = cohort.target("auto"), cohort.uncensored, cohort.seen
    found, truth, crude = (np.array([x.value for x in figures(cohort, t, names)]) for t in targets)
    assert found == pytest.approx(truth, abs=0.012)
    assert np.abs(found - truth).sum() < np.abs(crude - truth).sum() / 3

    def curves(target):
        follow_up, high = target.follow_up(cohort.patient), cohort.risk > 0.25
        thresholds, times = np.array([0.1, 0.25, 0.4]), np.array([0.3, 0.6, 1.0])
        benefit = decisions.decision_curve(follow_up, cohort.risk, thresholds)
        assert benefit[1].value == pytest.approx(decisions.net_benefit(follow_up, high, 0.25).value)
        by_time = incidence.incidence_curve(follow_up, times).risk
        assert by_time[-1] == pytest.approx(incidence.observed_risk(follow_up).value)
        in_group = incidence.incidence_curve(follow_up.take(high), times).risk
        return [*(each.value for each in benefit), *by_time, *in_group]

    assert curves(targets[0]) == pytest.approx(curves(cohort.uncensored), abs=0.012)


def test_a_site_is_not_given_the_dependence_that_only_the_sites_together_show():
    rng, rows = np.random.default_rng(0), np.arange(40_000)
    is_old_site = rows % 2 == 0
    age = rng.normal(size=len(rows)) + 2 * is_old_site
    event = rng.exponential(4 * np.exp(-0.7 * age))
    leaves = rng.exponential(np.where(is_old_site, 0.8, 5))
    model = modelled(age[:, None], (1.0,))
    target = TimeToEvent(np.minimum(event, leaves), 1 * (event < leaves), (1.0,), None, model)
    for site in (is_old_site, ~is_old_site):
        observed = target.observed(rows).within(site)
        assert observed.rate == pytest.approx(np.mean(event[site] <= 1), rel=0.02)


@pytest.mark.parametrize(
    "name", ["Independent", "Independent, 50 predictors", "Independent, visits"]
)
def test_independent_censoring_seldom_changes_the_weights(name):
    cohorts = (cohort_of(name, 300, seed) for seed in range(100))
    methods = [each.target("auto").censoring_choice(each.patient).method for each in cohorts]
    assert methods.count("marginal") >= 96


def test_the_test_counts_patients_and_not_their_rows():
    cohort = cohort_of(Scenario(by_age=1.1), 300)
    copies = np.arange(300).repeat(30)
    copied = cohort.target("auto").take(copies)
    once = cohort.target("auto").censoring_choice(cohort.patient).dependence
    assert copied.censoring_choice(copies).method == "marginal"
    assert copied.censoring_choice(np.arange(len(copies))).dependence.p < 1e-6 < once.p


def test_a_date_that_fixes_the_end_of_follow_up_does_not_get_a_cox_model():
    cohort = cohort_of("Later recruits at the same risk", 20_000)
    follow_up, choice = cohort.seen.follow_up(cohort.patient), cohort.target("auto")
    by_cox = CoxWeights.of(follow_up, cohort.values).weight
    assert np.average(follow_up.event, weights=by_cox) > 1.2 * cohort.risk.mean()
    choice = choice.censoring_choice(cohort.patient)
    assert choice.method == "stratified"
    assert choice.without_chance in (0.35, 0.4)  # it is given to 5%, and four in ten had none
    assert abs(errors(cohort, cohort.target("auto"))[0]) < 0.02


def test_early_dependence_counts_although_late_censoring_hides_it():
    cohort = cohort_of(Scenario(dropout=0.1, by_age=1.6), 1500)
    closes = np.random.default_rng(1).uniform(1, 1.5, 1500)
    time, cause = (
        np.minimum(cohort.seen.time, closes),
        cohort.seen.cause * (cohort.seen.time < closes),
    )

    def choice(*horizons):
        target = TimeToEvent(time, cause, horizons, None, modelled(cohort.values, horizons))
        return target.censoring_choice(cohort.patient)

    assert choice(1.45, 1.0).dependence.p < choice(1.45).dependence.p / 1000


@pytest.mark.parametrize("name", [OLDER, LATER])
def test_marginal_changes_no_figure(name):
    cohort = cohort_of(name, 500)
    asked, plain = (
        figures(cohort, t, tuple(METRICS)) for t in (cohort.target("marginal"), cohort.seen)
    )
    assert asked == plain


@pytest.mark.parametrize("name", [OLDER, LATER])
def test_the_weights_of_some_rows_owe_nothing_to_the_others(name):
    cohort, kept = cohort_of(name, 1000), np.arange(700)
    alone = replace(cohort, values=cohort.values[kept], seen=cohort.seen.take(kept)).target("auto")
    weight = cohort.target("auto").take(kept).censoring_weight(kept)
    assert weight.tolist() == alone.censoring_weight(kept).tolist()
    assert weight.tolist() != cohort.seen.take(kept).censoring_weight(kept).tolist()


def test_after_a_competing_event_the_old_are_given_earlier_censoring():
    cohort = cohort_of(Scenario(by_age=2, competing=0.4), 150_000)
    rows, age = cohort.seen.follow_up(cohort.patient).status == COMPETING, cohort.values[:, 0]
    stays = np.exp(-0.7 * 2**age * (1 - cohort.seen.time))
    imputed = cohort.target("auto").as_subdistribution(cohort.patient, np.random.default_rng(0))
    for group in (rows & (age > 1), rows & (age < 0)):
        assert np.mean(imputed.time[group] == 1) == pytest.approx(stays[group].mean(), abs=0.04)


any_row = st.tuples(
    st.integers(0, 5), st.sampled_from([0, 0, 1, 2]), st.sampled_from([0, 1, 1e9, np.nan])
)


@settings(max_examples=40, deadline=None)
@given(st.lists(any_row, min_size=1, max_size=8), st.sampled_from([1, 15]))
def test_any_cohort_gives_finite_numbers_or_a_reason(rows, copies):
    time, cause, x = np.array(rows * copies, dtype=float).T
    model = modelled(np.column_stack([x, x]), (3.0, 1.0), (1,), "conditional")
    target, patient = (
        TimeToEvent(time, cause.astype(int), (3.0, 1.0), None, model),
        np.arange(len(x)),
    )
    try:
        forecast = Forecast(target.observed(patient), np.linspace(0.1, 0.9, len(x)), 0.3)
    except NotEstimable:
        assert time.max() <= 3
        return
    for metric in METRICS.values():
        found = metric.of(forecast)
        assert found.reason if found.estimate is None else np.isfinite(found.estimate)
    assert not np.isinf(forecast.decision_curve(np.array([0.2, 0.8]))).any()


def test_a_cox_model_that_fits_only_the_many_at_low_risk_is_not_used():
    rng, rows = np.random.default_rng(0), np.arange(20_000)
    x, is_ill = rng.normal(size=len(rows)), rng.random(len(rows)) < 0.04
    hazard = np.where(is_ill, 0.8, 0.002 * np.exp(0.8 * x))
    event, leaves = rng.exponential(1 / hazard), rng.exponential(2 * np.exp(0.6 * x))
    model = modelled(np.log(hazard)[:, None], (1.0,))
    target = TimeToEvent(np.minimum(event, leaves), 1 * (event < leaves), (1.0,), None, model)
    choice = target.censoring_choice(rows)
    assert np.average(target.event, weights=choice.cox_weights[0].weight) < 0.9 * np.mean(
        event <= 1
    )
    assert choice.method == "stratified"
    assert target.observed(rows).rate == pytest.approx(np.mean(event <= 1), rel=0.05)


@pytest.mark.parametrize("name", [LATER, "Visits, later ones at higher risk"])
def test_a_model_that_ignores_the_date_is_not_flattered_by_strata_that_know_it(name):
    cohort = cohort_of(name, 30_000)
    rival = replace(cohort, risk=-np.expm1(-0.25 * np.exp(cohort.values[:, :2] @ [0.7, 0.5])))
    names = "auc", "brier", "log_loss", "net_benefit", "oe_ratio"
    targets = cohort.target("auto"), cohort.uncensored
    found, truth = ([each.value for each in figures(rival, t, names)] for t in targets)
    assert found == pytest.approx(truth, rel=0.01, abs=0.004)
