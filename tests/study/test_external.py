from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from posterisk import load
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.loading.cohorts import load_risks
from posterisk.cohort.schema import UNSEEN
from posterisk.cohort.target import BinaryTarget
from posterisk.study.assessing.evaluation import evaluate
from posterisk.study.assessing.validation import validate
from posterisk.study.planning.plan import Plan
from tests.scoring import examples

PLAN = Plan(resamples=100)


@pytest.fixture(scope="module")
def model():
    return examples.model()


def new_cohort(model, rows=1500, seed=1, intercept=1.0, slope=0.5):
    """Patients whose true risks are the model's, mapped by a line."""
    schema, values = examples.cohort(rows, seed=seed)
    truth = model.posterior.recalibrated(intercept, slope).risk_draws(values).mean(axis=0)
    y = (np.random.default_rng(seed).random(rows) < truth).astype(int)
    return Cohort(schema, values, BinaryTarget(y), np.arange(rows) + 1, np.arange(rows), "digest")


def codes(study):
    return {finding.code: finding for finding in study.results.findings}


def test_validation_judges_the_model_as_it_is_and_offers_an_update(model, tmp_path):
    cohort = new_cohort(model)
    study = validate(model, cohort, PLAN, "new.csv")
    results, risk = study.results, model.posterior.risk_draws(cohort.values).mean(axis=0)
    assert study.predictions[model.key].to_numpy() == pytest.approx(risk)
    before, after = results.models[model.key], results.models[results.validation.update.key]
    assert before.auc.estimate == pytest.approx(roc_auc_score(cohort.target.event, risk))
    assert before.calibration_in_the_large.low > 0.5
    assert after.calibration_in_the_large.low < 0 < after.calibration_in_the_large.high
    assert (results.validation.update.intercept, results.validation.update.slope) == pytest.approx(
        (1, 0.5), abs=0.2
    )
    assert results.comparisons[0].verdict == "better"
    assert "not an external validation" in codes(study)["updated-model"].message
    assert not codes(study).keys() & {"development-cohort", "batch-shift"}

    study.model.save(tmp_path / "updated.posterisk")
    line = results.validation.update.intercept, results.validation.update.slope
    expected = line[0] + line[1] * model.posterior.log_odds_draws(cohort.values[:5])
    reloaded = load(tmp_path / "updated.posterisk").posterior
    assert reloaded.log_odds_draws(cohort.values[:5]) == pytest.approx(expected)


def test_no_patients_updated_risk_depends_on_their_own_outcome(model, monkeypatch):
    monkeypatch.setattr(
        "posterisk.study.assessing.updating.assign_folds", lambda y, *_: np.arange(len(y)) % 5
    )
    cohort, held_out = new_cohort(model, 300), np.arange(300) % 5 == 0
    flipped = replace(cohort, target=BinaryTarget(cohort.target.event ^ held_out))
    old, new = (
        validate(model, each, PLAN, None).predictions["made-up/updated"].to_numpy()
        for each in (cohort, flipped)
    )
    assert (old[held_out] == new[held_out]).all()
    assert (old[~held_out] != new[~held_out]).all()


@pytest.mark.parametrize(
    ("rows", "slope", "why"), [(15, 1, "needs 10"), (600, -0.5, "do not go with")]
)
def test_no_update_is_offered_without_grounds(model, rows, slope, why):
    study = validate(model, new_cohort(model, rows, slope=slope), PLAN, None)
    assert (study.model, study.results.validation.update) == (None, None)
    assert list(study.results.models) == [model.key]
    assert why in codes(study)["updated-model"].message


def test_the_cohorts_are_compared(model):
    cohort = new_cohort(model, 400, seed=0)
    assert "development-cohort" in codes(validate(model, cohort, PLAN, None))
    heights = cohort.values[:, 0]
    heights += 2 * heights.std()
    study = validate(model, cohort, Plan(resamples=100, threshold=0.6), None)
    shifts = [each.standardised_difference for each in study.results.validation.case_mix.predictors]
    assert shifts == pytest.approx([2, 0, 0, 0, 0, 0], abs=0.02)
    assert codes(study)["outside-range"].columns == ("height",)
    heights *= 10
    assert codes(validate(model, cohort, PLAN, None))["batch-shift"].columns == ("height",)
    assert study.results.models[model.key].threshold == study.model.threshold == 0.6


def test_levels_that_development_never_saw_count_in_the_case_mix(model):
    cohort = new_cohort(model, 400, seed=0)
    at = [each.kind for each in cohort.schema.predictors].index("category")
    column = cohort.values[:, at]
    column[np.flatnonzero(~np.isnan(column))[::2]] = UNSEEN
    shift = validate(model, cohort, PLAN, None).results.validation.case_mix.predictors[at]
    assert sum(shift.validation.shares.values()) == pytest.approx(1, abs=0.002)
    assert shift.standardised_difference == pytest.approx(0.5 / np.sqrt(0.25 / 2), abs=0.01)


def test_evaluate_compares_every_pair_of_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = (rng.random(300) < expit(2 * x)).astype(int)
    risks = {"logistic": expit(x / 9), "row": expit(2 * x), "a/b/c/d": expit(-x)}
    plan = Plan(outcome="y", resamples=100)
    study = evaluate(load_risks(pd.DataFrame({"y": y} | risks), plan, list(risks)), plan, None)
    results = study.results
    assert {key: each.auc.estimate for key, each in results.models.items()} == pytest.approx(
        {key: roc_auc_score(y, risk) for key, risk in risks.items()}
    )
    assert {(each.model, each.reference): each.verdict for each in results.comparisons} == {
        ("row", "a/b/c/d"): "better",
        ("row", "logistic"): "better",
        ("a/b/c/d", "logistic"): "worse",
    }
    assert results.models["row"].threshold == y.mean()
    assert {"threshold", "reversed-risks", "out-of-sample"} <= codes(study).keys()
    assert list(study.predictions) == ["row", "outcome", "logistic", "risk:row", "a/b/c/d"]
