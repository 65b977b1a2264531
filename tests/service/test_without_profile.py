"""A model that is only a printed equation: one draw, and no profile of its cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import posterisk
from posterisk.core.errors import PosteriskError
from posterisk.models.regression.logistic import linear_block
from posterisk.scoring.cohort_profile import UNCHECKED, NoProfile
from posterisk.scoring.graph.encoding import Encoding, Indicators, Standardised
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.manifest import Manifest, to_manifest
from posterisk.scoring.model import RiskModel
from posterisk.scoring.referral import Referral, ReferralPlan
from tests.scoring import examples
from tests.service.pages import enter

SCHEMA = examples.cohort()[0]
STEPS = (
    Standardised(predictor=0, fill=170, centre=0, scale=1),
    Indicators(predictor=5, levels=(1,), shares=(0,), omitted=0),
)
EQUATION = RiskModel(
    key="printed",
    schema=SCHEMA,
    # An indicator is 2 for its level, so that term adds 0.8.
    posterior=FrozenPosterior(Encoding(steps=STEPS), (linear_block(np.array([[-9, 0.05, 0.4]])),)),
    threshold=0.5,
    referral=Referral(plan=ReferralPlan()),
    profile=NoProfile(SCHEMA.predictors, needs=(0, 5)),
)
RISKS = expit([-9 + 0.05 * 160, -9 + 0.05 * 190 + 0.8, -9 + 0.05 * 1.7, np.nan])
DECISIONS = ["negative", "positive", "negative", ""]
VALUES = np.array([[h, 70, 1, 0, 0, s] for h, s in [(160, 0), (190, 1), (1.7, 0), (np.nan, 0)]])
RECORDS = [
    {
        p.name: None if np.isnan(x) else p.levels[int(x)] if p.levels else x
        for p, x in zip(SCHEMA.predictors, row, strict=True)
    }
    for row in VALUES.tolist()
]


def test_it_saves_loads_and_scores_and_says_what_it_cannot_check(tmp_path):
    EQUATION.save(tmp_path / "model.posterisk")
    model = posterisk.load(tmp_path / "model.posterisk")
    with pytest.warns(UserWarning, match="no risk for 1 of 4"):
        scores = model.score(pd.DataFrame(RECORDS))
    assert scores["risk"].tolist() == pytest.approx(RISKS, rel=1e-12, nan_ok=True)
    assert scores["decision"].tolist() == DECISIONS
    assert scores["low"].isna().all()
    assert [bool(flag) for flag in scores["flags"]] == [False, False, False, True]
    assert scores["flags"][3].startswith("height: has no usable value")
    findings = {each["code"]: each for each in scores.attrs["findings"]}
    assert findings["no-profile"]["message"] == UNCHECKED
    assert findings["no-profile"]["status"] == "not-assessed"


def test_a_category_that_it_lacks_gives_no_risk():
    stage = SCHEMA.predictors[5].name
    with pytest.warns(UserWarning, match="no risk"):
        scores = EQUATION.score(pd.DataFrame([RECORDS[0] | {stage: "unheard of"}]))
    assert scores["flags"][0].startswith(f"{stage}: ")
    assert np.isnan(scores["risk"][0])


def test_it_refuses_what_needs_a_profile():
    with pytest.raises(PosteriskError, match="no baseline to explain a risk against"):
        EQUATION.score(pd.DataFrame(RECORDS), explain=True)
    with pytest.raises(PosteriskError, match="cannot draw unknown values"):
        EQUATION.score(pd.DataFrame(RECORDS), blanks="unknown")


def test_an_update_sets_its_referral_cutoff_from_the_new_patients():
    model = replace(EQUATION, referral=Referral(plan=ReferralPlan(rule="percentile"), cutoff=0.1))
    updated = model.recalibrated(0.5, 1.0, VALUES[:-1])
    risk = expit(np.log(RISKS / (1 - RISKS)) + 0.5)[:-1]
    assert updated.referral.cutoff == pytest.approx(np.percentile(risk * (1 - risk), 85))


def test_a_file_with_part_of_a_profile_is_refused():
    stored = to_manifest(examples.model())[0].model_dump(mode="json") | {"familiarity": None}
    with pytest.raises(ValueError, match="only part of a profile"):
        Manifest.model_validate(stored)


def test_its_calculator_agrees_with_python(opened):
    page = opened(EQUATION)
    assert "risk" not in enter(page, VALUES[-1])
    assert page.inner_text("#message").startswith("No risk yet: fill in Height, cm.")
    for patient, risk, decision in zip(VALUES[:-1], RISKS, DECISIONS, strict=False):
        shown = enter(page, patient)
        assert (shown["risk"], shown["decision"]) == (pytest.approx(risk, rel=1e-9), decision)
    assert page.inner_text("#limits") == UNCHECKED
    assert "unlike" not in page.inner_text("#decision-text")
    assert UNCHECKED in page.evaluate("recordText()")
    assert not any(page.is_visible(each) for each in ("#why", "#example", "#reasons"))
