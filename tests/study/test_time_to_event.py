"""A study of censored follow-up, from a table to its folder and on to a validation."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.known_risks import simulate_times
from posterisk import PosteriskError, evaluate, load, run_study, validate
from posterisk.study.planning.plan_file import read_plan
from tests.report.reading import tables_of

TIMED = {"time": "years", "event": 1, "competing": 2, "censored": 0, "resamples": 100}
QUICK = TIMED | {"horizon": [1, 0.5], "models": ["cox", "single"], "folds": 3, "jobs": 1}


def cohort(rows, seed=0):
    x, time, cause, risk = simulate_times(
        "competing", "linear", 0.4, rows, np.random.default_rng(seed)
    )
    table = pd.DataFrame(x, columns=[f"x{k}" for k in range(8)]).assign(years=time, status=cause)
    return table, risk


@pytest.fixture(scope="module")
def study():
    return run_study(cohort(1200)[0], "status", refits=2, stability_seeds=[1, 2], **QUICK)


def test_held_out_risks_are_those_by_each_horizon(study):
    table, risk = cohort(1200)
    predictions, results = study.predictions, study.study.results
    assert predictions.time.tolist() == table.years.tolist()
    assert predictions.outcome.tolist() == table.status.tolist()
    assert np.abs(predictions.cox - risk(1)).mean() < 0.04
    assert np.abs(predictions["cox_by_0.5"] - risk(0.5)).mean() < 0.025
    assert results.models["cox"].threshold == pytest.approx(results.cohort.observed_risk.estimate)
    assert results.development.instability.optimism["auc"].optimism is not None
    assert (
        study.model.score(table[:3], horizon=0.5).risk.lt(study.model.score(table[:3]).risk).all()
    )


def test_evaluating_its_predictions_gives_its_figures(study):
    results, options = study.study.results, TIMED | {"time": "time"}
    for horizon, column, own in (
        (1, "cox", results.models["cox"]),
        (0.5, "cox_by_0.5", results.horizons[0].models["cox"]),
    ):
        again = evaluate(study.predictions, "outcome", column, horizon=horizon, **options)
        for name in ("auc", "c_index", "brier", "oe_ratio", "calibration_slope"):
            assert again.study.results.models[column][name].estimate == pytest.approx(
                own[name].estimate
            )


def test_the_report_says_what_was_done_and_its_plan_reads_back(study, tmp_path):
    study.write(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in ("by one year", "Aalen-Johansen", "ridge Cox regression", "pseudo-values"):
        assert words in page
    assert "logistic" not in page.casefold()
    assert "DeLong" not in page
    assert (tmp_path / "figures/incidence.svg").exists()
    assert len(tables_of(study.study.results)["horizons"]) == 2
    plan = tmp_path / "plan.toml"
    plan.write_text('cohort = "cohort.csv"\n' + plan.read_text("utf-8"))
    unwritten = {"cohort": None, "jobs": 1}
    assert read_plan(plan, {}).model_copy(update=unwritten) == study.study.plan


def test_validation_updates_the_baseline_hazard(study, tmp_path):
    """Here everything happens twice as fast, so the true risk by 1 is the usual one by 2."""
    table, risk = cohort(4000, seed=1)
    found = validate(study.model, table.assign(years=table.years / 2), resamples=100)
    results = found.study.results
    before, after = results.models["cox"], results.models[results.validation.update.key]
    predicted = study.model.score(table).risk.mean()
    assert before.oe_ratio.low < risk(2).mean() / predicted < before.oe_ratio.high
    assert before.oe_ratio.low > 1.2
    assert after.oe_ratio.estimate == pytest.approx(1, abs=0.02)
    assert results.horizons[0].models[results.validation.update.key]["oe_ratio"].side_of(1) == 0
    found.write(tmp_path)
    updated = load(tmp_path / "updated.posterisk")
    assert updated.score(table).risk.mean() == pytest.approx(risk(2).mean(), abs=0.025)
    assert updated.score(table, horizon=0.5).risk.mean() == pytest.approx(risk(1).mean(), abs=0.02)


def test_a_new_threshold_is_saved_with_the_horizon_that_it_was_given_for(study, tmp_path):
    table = cohort(400, seed=1)[0]
    found = validate(study.model, table, horizon=0.25, threshold=0.1, resamples=100)
    found.model.save(tmp_path / "updated.posterisk")
    updated = load(tmp_path / "updated.posterisk")
    assert (updated.threshold, updated.horizon, updated.last_horizon) == (0.1, 0.25, 1)
    assert updated.schema.outcome.follow_up.horizons == (0.25, 1, 0.5)
    observed = found.study.results.cohort.observed_risk.estimate
    assert updated.score(table).risk.mean() == pytest.approx(observed, abs=0.002)


def test_a_threshold_for_a_sensitivity_and_screening_allow_for_censoring():
    table, risk = cohort(4000)
    table["noise"] = np.random.default_rng(5).normal(size=len(table))
    options = QUICK | {"models": ["cox"], "sensitivity": 0.8, "screen": 0.001, "inner_folds": 2}
    found = run_study(table, "status", **options)
    treated = found.model.score(table).risk >= found.model.threshold
    assert risk(1) @ treated / risk(1).sum() == pytest.approx(0.8, abs=0.04)
    kept = found.study.results.development.fits["cox"].final.predictors
    assert "x0" in kept
    assert "noise" not in kept


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": ["logistic"]}, "Use 'cox'"),
        ({"conditions": ["smote"]}, "a censored patient is in neither"),
        ({"recalibrate_unweighted": True}, "could then fall with time"),
        (
            {"design": "sites", "site": "site"},
            "Without site 'long', nobody was followed for 1 year",
        ),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_fit(options, words):
    table = cohort(600)[0].assign(site=["long", "short", "shorter"] * 200)
    table.loc[(table.site != "long") & (table.years > 0.8), ["years", "status"]] = 0.8, 0
    stages = []
    with pytest.raises(PosteriskError, match=words):
        run_study(table, "status", progress=lambda *at: stages.append(at[0]), **QUICK | options)
    assert "Fitting" not in stages
