"""A treatment's role, from the options to a new patient's scores."""

import numpy as np
import pytest

from posterisk import validate
from posterisk.core.errors import PosteriskError
from posterisk.scoring.model import from_bytes
from posterisk.scoring.model_file import to_bytes
from posterisk.study.engine import fit_and_assess
from posterisk.study.planning.preparation import prepare
from tests.trials import simulated_trial, trial_plan

TABLE = simulated_trial(arms=("placebo", "drug", "sham"))
NEW = TABLE[["age", "sex", "marker"]]


@pytest.fixture(scope="module")
def model():
    return from_bytes(to_bytes(fit_and_assess(prepare(trial_plan(), TABLE)).model))


def test_a_new_patient_needs_no_arm_and_any_arm_is_ignored(model):
    scores = model.score(NEW)  # it would warn of a batch that had shifted
    assert list(scores)[-9:] == [
        *("risk:placebo", "risk:drug", "risk:sham"),
        *(f"benefit{end}:{arm}" for arm in ("drug", "sham") for end in ("", "_low", "_high")),
    ]
    assert scores.equals(model.score(TABLE))
    assert np.allclose(scores["risk"], scores["risk:placebo"], rtol=1e-12)


def test_the_benefit_is_a_difference_of_the_same_draws(model):
    def draws(arm):
        code = model.schema.treatment.levels.index(arm)
        coded = [NEW["age"], NEW["sex"] == "M", NEW["marker"], np.full(len(NEW), code)]
        return model.posterior.risk_draws(np.column_stack(coded).astype(float))

    scores, gain = model.score(NEW), draws("placebo") - draws("drug")
    assert np.allclose(scores["benefit:drug"], gain.mean(axis=0))
    limits = scores[["benefit_low:drug", "benefit_high:drug"]].T
    assert np.allclose(limits, np.quantile(gain, [0.025, 0.975], axis=0))


def test_an_unknown_value_is_imputed_alike_under_every_arm(model):
    scores = model.score(NEW.head(1).assign(age=np.nan), blanks="unknown").iloc[0]
    assert scores["risk"] == pytest.approx(scores["risk:placebo"])
    # The risk is very unsure without the age, and yet the drug lowers it in every draw.
    assert scores["high"] - scores["low"] > 0.4
    assert scores["benefit_low:drug"] > 0


def test_a_validation_judges_the_risks_that_are_scored_when_values_are_unknown(model):
    other = simulated_trial(600, arms=("placebo", "drug", "sham"), seed=3)
    other.loc[::3, "age"] = np.nan
    judged = validate(model, other, resamples=100, jobs=0).predictions[model.key]
    scores = model.score(other, blanks="unknown")
    own = [scores.loc[row, f"risk:{arm}"] for row, arm in enumerate(other["arm"])]
    assert judged.to_numpy() == pytest.approx(own, abs=1e-6)


def test_without_randomisation_it_is_a_predictor_and_gives_no_benefit():
    model = fit_and_assess(prepare(trial_plan(randomised=False), TABLE)).model
    scores = model.score(TABLE)
    assert not [name for name in scores if ":" in name]
    assert any("does not show" in each["message"] for each in scores.attrs["findings"])
    with pytest.raises(PosteriskError, match="lacks columns"):
        model.score(NEW)


@pytest.mark.parametrize(
    ("arms", "options", "control"),
    [
        ({"placebo": 0, "drug": 1, "sham": 1}, {}, "0"),
        ({"placebo": 2, "drug": 1, "sham": 3}, {"control": 2}, "2"),
        ({"placebo": "Obs", "drug": "A", "sham": "B"}, {"control": "obs"}, "Obs"),
        ({}, {"derive": "t = if(arm = 'drug', 'yes', 'no')", "treatment": "t"}, "no"),
        ({}, {"where": "arm != sham", "predictor": "age"}, "placebo"),
    ],
)
def test_the_control_is_found_and_written_in_the_plan(arms, options, control):
    table = TABLE.assign(arm=TABLE["arm"].map(arms)) if arms else TABLE
    prepared = prepare(trial_plan(**options), table)
    assert prepared.cohort.schema.treatment.control == prepared.plan.control == control
    asked = prepared.cohort.schema.for_new_patients
    assert "arm" not in [each.name for each in asked.columns]
    assert not asked.eligibility
    assert prepare(prepared.plan, table).fingerprint == prepared.fingerprint


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"treatment": None}, "also name the treatment"),
        ({"control": "placebos"}, "Did you mean 'placebo'"),
        ({"treatment": "sex"}, "Which arm"),
        ({"treatment": "age"}, "2 to 10 arms"),
        ({"treatment": "died"}, "another role"),
        ({"drop": "arm"}, "is dropped"),
        ({"where": "arm=drug"}, "one value"),
        ({"derive": "x = age * (arm = 'drug')"}, "same column"),
        ({"prevalence": 0.1}, "all of the trial's patients"),
        ({"conditions": "weights"}, "distorts risks"),
        ({"short": 2}, "drop or round"),
        ({"compare": "marker"}, "unfair"),
        ({"added": "arm"}, "judged by its benefit"),
        ({"decreasing": "arm"}, "hide any harm"),
        ({"models": ["dropout"]}, "unshrunk"),
        ({"models": ["logistic", "single"], "save": "single"}, "unshrunk"),
    ],
)
def test_what_a_trial_cannot_have_is_refused_with_the_reason(options, reason):
    with pytest.raises(PosteriskError, match=reason):
        prepare(trial_plan(**options), TABLE)


@pytest.mark.parametrize(("cell", "reason"), [(None, "none of the arms"), ("drugg", "misspelling")])
def test_a_stray_arm_is_refused_and_the_repair_works(cell, reason):
    table = TABLE.assign(arm=TABLE["arm"].mask(TABLE.index < 2, cell))
    with pytest.raises(PosteriskError, match=reason) as refusal:
        prepare(trial_plan(), table)
    where = next(x.value for x in refusal.value.message.pieces if getattr(x, "key", "") == "where")
    assert len(prepare(trial_plan(where=where), table).cohort.values) == len(table) - 2
