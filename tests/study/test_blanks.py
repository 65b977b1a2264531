"""What a study learns from blanks, on cohorts where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from posterisk import run_study, validate
from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.models.missing.imputation import imputed
from posterisk.models.training import Training
from posterisk.stats.logistic import fit_logistic
from posterisk.stats.observed import Observed
from tests.report.reading import parts_of, tables_of

QUICK = {"models": ["logistic"], "folds": 2, "jobs": 1, "resamples": 100, "threshold": 0.3}


def cohort(rows=1200, seed=0):
    """`ordered` is noise, but the test is seldom ordered for those who go on to have the event."""
    rng = np.random.default_rng(seed)
    age, ordered = rng.normal(size=(2, rows)).round(2)
    event = rng.random(rows) < expit(age - 1)
    ordered[rng.random(rows) < np.where(event, 0.7, 0.1)] = np.nan
    return pd.DataFrame({"age": age, "ordered": ordered, "event": event * 1})


@pytest.fixture(scope="module")
def studies():
    return {
        how: run_study(cohort(), "event", blanks=how, **QUICK) for how in ("learned", "unknown")
    }


def findings(study):
    return {each.code: each for each in study.study.results.findings}


def test_the_default_study_says_what_rests_on_blanks_and_its_advice_removes_that(studies):
    learned, unknown = (studies[how].study.results for how in ("learned", "unknown"))
    concern, honest = (
        findings(studies["learned"])["rests-on-blanks"],
        unknown.models["logistic"].auc,
    )
    assert (concern.status, learned.missing_data.reliance.auc_lost.side_of(0.05)) == ("concern", 1)
    assert learned.missing_data.reliance.auc.estimate == pytest.approx(honest.estimate, abs=0.01)
    assert "rests-on-blanks" not in findings(studies["unknown"])
    patients = pd.DataFrame({"age": [0, 0], "ordered": [0, None]})
    assert np.ptp(studies["learned"].model.score(patients).risk) > 0.4
    assert np.ptp(studies["unknown"].model.score(patients).risk) < 0.01


def test_the_report_describes_the_blanks_and_the_method(studies):
    table, results = cohort(), studies["unknown"].study.results
    (row,) = tables_of(results)["blanks"]
    assert int(row["Blank rows"]) == table.ordered.isna().sum()
    assert float(row["Risk if blank"]) == pytest.approx(table.event[table.ordered.isna()].mean())
    methods = next(part.text for part in parts_of(results) if hasattr(part, "text"))
    assert "chained equations, 5 times" in methods
    assert "median (" not in methods


def test_validation_reads_blanks_as_it_is_told(studies):
    model, table = studies["learned"].model, cohort(400, seed=1)
    for how in (None, "unknown"):
        found = validate(model, table, resamples=100, **({"blanks": how} if how else {}))
        assert found.predictions.logistic.tolist() == pytest.approx(
            model.score(table, blanks=how).risk.tolist()
        )


def test_the_value_of_information_is_that_of_its_definition(studies):
    study, t = studies["learned"], 0.3
    p = study.model.posterior.risk_draws(cohort()[["age", "ordered"]].to_numpy())
    benefit = p - (1 - p) * t / (1 - t)
    perfect, current = np.mean(benefit * (p >= t)), np.mean(benefit * (p.mean(axis=0) >= t))
    assert study.study.results.development.perfect_information == pytest.approx(perfect - current)
    assert "per 1,000 patients" in findings(study)["value-of-information"].message
    assert findings(study)["referral-value"].status != "concern"


def test_imputation_keeps_effects_that_a_median_would_distort():
    """The marker is missing at random, mostly in the young."""
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 4000)
    y = (rng.random(len(x)) < expit(x @ [0.3, 1.2] - 1)).astype(int)
    x[rng.random(len(x)) < expit(-1.5 * x[:, 0] - 0.5), 1] = np.nan
    predictors = tuple(Predictor(name=name, kind="number") for name in ("age", "marker"))
    stacked = imputed(Training(predictors, x, BinaryTarget(y), np.arange(len(x))), "unknown", rng)

    def effects(values, event):
        design = np.column_stack([np.ones(len(values)), values])
        return fit_logistic(design, Observed.of(event)).coefficients[1:]

    assert stacked.weight.sum() == pytest.approx(len(x))
    assert effects(stacked.values, stacked.target.event) == pytest.approx([0.3, 1.2], abs=0.15)
    assert effects(np.nan_to_num(x, nan=np.nanmedian(x[:, 1])), y)[0] > 0.55
