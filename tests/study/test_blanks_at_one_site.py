"""A test that one site orders selectively, and that is therefore blank for most patients."""

import numpy as np
import pandas as pd

from posterisk import run_study
from tests.report.reading import parts_of

QUICK = {"models": ["logistic"], "jobs": 1, "resamples": 100, "site": "site", "threshold": 0.3}


def studied(**options):
    rng = np.random.default_rng(0)
    age, test = rng.normal(size=(2, 400)).round(2)
    site = np.repeat(["a", "b", "c"], [280, 60, 60])
    test[(site == "a") & (rng.random(400) < 0.9)] = np.nan
    event = (age + rng.logistic(size=400) > 1) * 1
    table = pd.DataFrame({"age": age, "test": test, "site": site, "event": event})
    results = run_study(table, "event", **QUICK, **options).study.results
    return results, {each.code: each for each in results.findings}


def test_reliance_on_blanks_is_judged_though_one_fit_saw_none():
    results, findings = studied(design="sites")
    assert findings["rests-on-blanks"].status == "pass"
    assert results.missing_data.reliance.auc_lost.estimate == 0
    assert "same reasons" in str(findings["mostly-missing"].repair)


def test_advice_and_methods_suit_blanks_that_are_all_imputed():
    results, findings = studied(blanks="unknown", conditions=["smote"], recalibrate=[], folds=2)
    assert "surer than it is" in str(findings["mostly-missing"].repair)
    methods = next(part.text for part in parts_of(results) if hasattr(part, "text"))
    assert "1/5 (once before SMOTE)" in methods
