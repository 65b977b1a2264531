"""Each option that a trial allows leaves its benefit right, and its paper whole."""

import numpy as np
import pandas as pd
import pytest

from posterisk.report.contents import sections_of
from posterisk.report.manuscript.outline import manuscript_of
from posterisk.study.engine import fit_and_assess
from posterisk.study.planning.preparation import prepare
from tests.trials import simulated_trial, trial_plan, true_risk

TRIAL = simulated_trial(2000)
TRUE = true_risk(TRIAL, "placebo") - true_risk(TRIAL, "drug")
TABLE = TRIAL.assign(
    centre=TRIAL.index % 3,
    patient=TRIAL.index // 2,
    seen=pd.date_range("2018-01-01", periods=2000).astype(str),
    marker=TRIAL["marker"].mask(TRIAL.index % 10 == 0),
)
WORDS = {"arm": {"label": "Allocation", "levels": {"drug": "Aspirin", "placebo": "Usual care"}}}
OPTIONS = {
    "holdout": {"design": "holdout", "blanks": "unknown", "columns": WORDS},
    "sites": {"design": "sites", "site": "centre", "increasing": "age"},
    "repeats": {"repeats": 2, "id": "patient", "hide_small_counts": True},
    "added": {"added": "marker", "screen": 0.01, "refits": 2},
    "later": {"date": "seen", "split_at": "2022-06-01", "sensitivity": 0.8, "inner_folds": 2},
    "recalibrated": {"recalibrate_unweighted": True, "save": "logistic/none/platt"},
    "another focus": {"models": ["single", "spline"], "focus": "single"},
    "derived": {
        "derive": "given = if(arm = 'drug', 'yes', 'no')",
        "treatment": "given",
        "date": "seen",
        "split_at": "2022-06-01",
    },
}


@pytest.mark.parametrize("name", OPTIONS)
def test_the_benefit_is_found_and_reported(name):
    plan = trial_plan(predictor=["age", "sex", "marker"], resamples=100, **OPTIONS[name])
    study = fit_and_assess(prepare(plan, TABLE))
    ((arm, effect),) = study.results.treatment.items()
    assert effect.average_benefit.low < TRUE.mean() < effect.average_benefit.high
    assert not effect.variation.is_shown
    benefit = study.model.score(TABLE[["age", "sex", "marker"]])[f"benefit:{arm}"]
    assert np.abs(benefit - TRUE).mean() < 0.04
    paper = manuscript_of(study.results, sections_of(study.results))
    assert "benefit-plot" in [each.name for each in paper.charts]
    if name == "holdout":
        assert "Against Usual care" in study.results.verdict["average-benefit"].detail
