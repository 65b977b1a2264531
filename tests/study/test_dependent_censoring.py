"""Censoring that depends on the patient, in each command and in what is written about it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.censoring import SCENARIOS, Scenario, simulate
from posterisk import evaluate, run_study, validate
from posterisk.cohort.checks import check_cohort
from posterisk.report.subject import outcome_words
from tests.cohort.tables import finding, load, options_in

TIMED = {"time": "years", "event": 1, "censored": 0, "horizon": 1}
QUICK = TIMED | {"models": ["cox"], "folds": 2, "jobs": 1, "refits": 0, "resamples": 100}
OLDER, LATER = SCENARIOS["Older leave sooner"], SCENARIOS["Later recruits at lower risk"]


def cohort(scenario, patients, seed=0):
    """A table, and each patient's true risk and outcome, had nobody been censored."""
    made = simulate(scenario, patients, np.random.default_rng(seed))
    age, marker, entry = made.values.T
    table = pd.DataFrame({"age": 60 + 10 * age, "marker": marker, "entry": 2015 + entry})
    table = table.assign(years=made.seen.time, status=made.seen.cause)
    return table, pd.DataFrame({"risk": made.risk, "event": made.uncensored.event})


def checks(scenario, patients=2000, **options):
    return check_cohort(load(cohort(scenario, patients)[0], "status", **TIMED | options))


def results_of(result):
    return result.study.results


@pytest.fixture(scope="module")
def study():
    table, _ = cohort(OLDER, 12_000)
    table["centre"] = np.arange(len(table)) % 3
    others = {"closing": cohort(LATER, 3000, 1)[0], "plain": cohort(Scenario(), 1000, 2)[0]}
    options = QUICK | {"horizon": [1, 0.5], "site": "centre", "subgroup_cuts": {"age": 60}}
    return run_study(table, "status", external=others, **options)


def test_a_right_model_is_found_right_overall_in_groups_and_at_each_horizon(study):
    results, (table, truth) = results_of(study), cohort(OLDER, 12_000)
    model, (own, _) = results.models["cox"], results.cohort.follow_up.risks
    assert own.weighted.estimate == results.assessed.event_rate
    assert own.weighted.low < truth.event.mean() < own.weighted.high
    assert results.cohort.observed_risk == own.event
    assert own.event.high < 0.95 * truth.event.mean()
    parts = [model, *model.sites, *model.subgroups["age"], results.horizons[0].models["cox"]]
    for part in parts:
        assert abs(part["oe_ratio"].estimate - 1) < 0.07
    assert not model["calibration_slope"].side_of(1)
    old = model.subgroups["age"][1].observed_risk
    assert old.low < truth.event[table.age >= 60].mean() < old.high


def test_each_cohort_has_its_own_weights_and_the_methods_say_which(study, tmp_path):
    results = results_of(study)
    found = {name: each.cohort.follow_up.censoring for name, each in results.external.items()}
    assert (found["closing"].method, found["plain"].method) == ("stratified", "marginal")
    assert results.cohort.follow_up.censoring.depends_on == ("age",)
    methods = outcome_words(results).measures
    assert "by a Cox model of censoring on the predictors" in methods
    assert "censoring depended on age" in methods
    assert "'closing', the same rule gave the Kaplan-Meier chance" in methods
    assert "and the predictors" not in methods
    study.write(tmp_path)
    assert "given who was censored" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("design", [{"design": "holdout"}, {"design": "sites", "site": "centre"}])
def test_the_other_designs_are_weighted_too(design):
    table, _ = cohort(LATER, 12_000)
    table["centre"] = np.arange(len(table)) % 4
    table = table if "site" in design else table.drop(columns="centre")
    found = {
        how: results_of(run_study(table, "status", censoring=how, **QUICK | design)).models["cox"]
        for how in ("auto", "marginal")
    }
    assert not found["auto"].headline("oe_ratio").side_of(1)
    assert (
        found["auto"].headline("auc").estimate > found["marginal"].headline("auc").estimate + 0.04
    )


def test_marginal_reaches_the_other_cohorts():
    table, _ = cohort(OLDER, 1500)
    options = QUICK | {"external": {"other": cohort(OLDER, 1500, 1)[0]}, "censoring": "marginal"}
    results = results_of(run_study(table, "status", **options))
    for each in (results, results.external["other"]):
        assert each.assessed.event_rate == pytest.approx(each.cohort.observed_risk.estimate)


def test_no_fit_learns_from_how_its_held_out_rows_were_censored():
    table, _ = cohort(OLDER, 1200)
    options = QUICK | {"sensitivity": 0.8, "inner_folds": 2, "design": "holdout"}
    first = run_study(table, "status", **options)
    tested = table.index.isin(first.predictions.row - 1)
    table.loc[tested, "age"] = 120 - table.age[tested]
    second = run_study(table, "status", **options)
    assert second.predictions.row.tolist() == first.predictions.row.tolist()
    thresholds = [results_of(each).models["cox"].threshold for each in (first, second)]
    assert thresholds[0] == thresholds[1]


def test_an_update_leaves_a_right_model_right(study):
    table, truth = cohort(OLDER, 20_000, 3)
    ratios = {}
    for how in ("auto", "marginal"):
        updated = validate(study.model, table, censoring=how, horizon=1, resamples=100).model
        ratios[how] = updated.score(table).risk.mean() / truth.event.mean()
    assert ratios["auto"] == pytest.approx(1, abs=0.02)
    assert ratios["marginal"] < 0.92


def test_monitoring_does_not_take_a_change_in_who_leaves_for_drift(study):
    early, late = cohort(Scenario(), 6000, 4)[0], cohort(Scenario(by_age=2.5), 6000, 5)[0]
    table = pd.concat([early, late], ignore_index=True)
    table["seen"] = [f"{2010 + row // 2000}-01-01" for row in table.index]

    def drift(how):
        found = validate(study.model, table, date="seen", censoring=how, horizon=1, resamples=100)
        return results_of(found).validation.monitoring.drift

    assert drift("marginal").began == "2013"
    assert drift("auto") is None


@pytest.mark.parametrize("scenario", [OLDER, LATER])
def test_risks_made_elsewhere_are_weighted_given_themselves(scenario):
    table, truth = cohort(scenario, 80_000)  # in which the AUC's own noise is about 0.002
    found = evaluate(table.assign(risk=truth.risk), "status", "risk", **TIMED, resamples=100)
    own = results_of(found).models["risk"]
    assert own["oe_ratio"].estimate == pytest.approx(
        truth.event.mean() / truth.risk.mean(), rel=0.02
    )
    assert own["auc"].estimate == pytest.approx(roc_auc_score(truth.event, truth.risk), abs=0.01)
    assert "on the predicted risks" in outcome_words(results_of(found)).measures


@pytest.mark.parametrize(
    ("scenario", "setting", "status", "said"),
    [
        (OLDER, "auto", "pass", "depends on 'age' (p\xa0<\xa00.001). The weights are from a Cox"),
        (OLDER, "marginal", "concern", "probably too low"),
        (replace(OLDER, by_age=0.5), "marginal", "concern", "probably too high"),
        (replace(LATER, trend=0), "marginal", "pass", "would not clearly change"),
        (LATER, "auto", "pass", "within strata of risk"),
        (Scenario(), "auto", "pass", "one Kaplan-Meier curve"),
        (Scenario(), "conditional", "pass", "a Cox model of censoring, as was asked"),
        (Scenario(dropout=0.001), "conditional", "pass", "too little to fit one"),
    ],
)
def test_the_check_says_which_weights_and_advises_only_what_helps(scenario, setting, status, said):
    found = finding(checks(scenario, censoring=setting), "dependent-censoring")
    assert found.status == status
    assert said in found.message
    if found.repair:
        repaired = checks(scenario, **options_in(found.repair))
        assert finding(repaired, "dependent-censoring").status == "pass"


@pytest.mark.parametrize("setting", ["auto", "marginal"])
def test_patients_who_could_not_reach_the_horizon_get_a_shorter_one_that_they_can(setting):
    found = finding(checks(LATER, censoring=setting), "no-chance")
    assert (found.status, found.columns[0]) == ("concern", "entry")
    assert "no weights can be exact" in found.message
    shorter = options_in(found.repair)
    assert 0.2 <= shorter["horizon"] <= 0.4  # the last recruits were followed for 0.2
    assert "no-chance" not in {each.code for each in checks(LATER, **shorter)}
    assert "no-chance" not in {each.code for each in checks(OLDER, censoring=setting)}
