"""The overall answer, on simulated risks whose truth is known."""

import json

import numpy as np
import pandas as pd
import pytest

from posterisk import run_study, validate
from posterisk.cohort.cohort import Excluded
from posterisk.core.finding_catalogue import DO_NOT_ACT
from posterisk.core.findings import Finding, Status
from posterisk.evidence.validation.external import External, external_verdict
from posterisk.evidence.verdicts.conclusion import concluded
from posterisk.evidence.verdicts.steps import steps_for
from tests.evidence.simulated import assessed, simulate
from tests.report.examples import changed

Y, TRUTH, _ = simulate(12_000)


@pytest.fixture(scope="module")
def sound():
    return assessed(Y, {"logistic": TRUTH}, resamples=100)


@pytest.fixture(scope="module")
def shifted():
    return assessed(Y, {"logistic": TRUTH + 0.6}, resamples=100)


@pytest.fixture(scope="module")
def small():
    return assessed(Y[:300], {"logistic": TRUTH[:300]}, resamples=100)


def concern(code, subject=None):
    return Finding(code=code, status=Status.CONCERN, message=f"{code}.", subject=subject)


def conclusion(evidence, origin, *more, simulated=False, **external):
    evidence = changed(evidence, findings=[*evidence.findings, *more])
    for name, there in external.items():
        held = external_verdict(name, there, evidence.models["logistic"]["auc"], "update it.")
        verdict = evidence.verdict | {held.finding.code: held.answered()}
        evidence = changed(evidence, verdict=verdict, findings=[held.finding, *evidence.findings])
    return concluded(evidence, origin, external, simulated=simulated, has_visits=False)


def elsewhere(evidence, **excluded):
    fields = {"cohort": evidence.assessed, "excluded": Excluded(**excluded)}
    return External.model_construct(**dict(evidence), **fields)


def test_only_patients_from_elsewhere_make_a_model_fit_to_use(sound, small):
    assert conclusion(sound, "external").grade == "validated"
    assert conclusion(small, "internal", oslo=elsewhere(sound)).grade == "validated"
    later = elsewhere(sound, split_at="2020")
    for short_of_it, grade, stage in (
        (conclusion(sound, "internal"), "sound", "internal"),
        (conclusion(sound, "unknown"), "promising", "unknown"),
        (conclusion(sound, "internal", later=later), "sound", "temporal"),
    ):
        assert (short_of_it.grade, short_of_it.stage, short_of_it.tone) == (grade, stage, "doubt")
        assert short_of_it.steps[0].action == "Validate it in other patients"
        assert short_of_it.next == short_of_it.steps[0].findings[0].repair
    assert conclusion(sound, "external", simulated=True).grade == "promising"
    assert conclusion(sound, "external", concern("development-cohort")).stage == "developed"


def test_a_small_validation_confirms_nothing(sound, small):
    for each in (conclusion(small, "external"), conclusion(sound, "internal", a=elsewhere(small))):
        assert (each.grade, each.next) == ("promising", "Validate it in more patients.")
        assert "too wide to rule out errors that would matter" in each.detail


def test_a_fault_that_a_small_cohort_cannot_prove_is_not_called_sound():
    grades = set()
    for seed in range(30):
        y, truth, _ = simulate(450, seed)
        evidence = assessed(y, {"logistic": truth + 0.45}, resamples=100)
        grades.add(conclusion(evidence, "internal").grade)
    assert "promising" in grades
    assert grades <= {"faulty", "unproven", "promising"}


def test_benefit_is_judged_at_the_furthest_stage(sound):
    weak = assessed(Y[:40], {"logistic": TRUTH[:40] / 3 - 0.6}, resamples=100)
    assert weak.verdict["net-benefit"].tone == "doubt"
    answered = conclusion(weak, "internal", oslo=elsewhere(sound))
    assert answered.grade == "validated"
    assert DO_NOT_ACT.words not in [step.action for step in answered.steps]
    for there in (elsewhere(weak), elsewhere(weak, split_at="2020")):
        lost = conclusion(sound, "internal", oslo=there)
        assert lost.answer == "Not yet fit to use: it has shown no clear benefit."
        assert DO_NOT_ACT.words in [step.action for step in lost.first_steps]


def test_a_few_patients_who_are_rightly_spared_are_no_benefit():
    y, log_odds = np.arange(4000) % 2, np.zeros(4000)
    log_odds[:20:2] = -2
    evidence = assessed(y, {"logistic": log_odds}, resamples=100)
    assert evidence.models["logistic"]["net_benefit_gain"].low > 0
    assert evidence.verdict["net-benefit"].answer == "Hardly"


def test_the_group_that_fails_is_named_wherever_it_fails(sound):
    sex = np.where(np.arange(len(Y)) % 8, "male", "female")
    unfair = assessed(Y, {"logistic": TRUTH + 0.7 * (sex == "female")}, subgroups={"sex": sex})
    assert conclusion(unfair, "external").detail == "Its risks are wrong for sex = female."
    there = conclusion(sound, "internal", oslo=elsewhere(unfair))
    assert there.detail == "It did not hold in the cohort 'oslo', for sex = female."


def test_a_site_that_fails_is_a_fault_though_none_was_held_out():
    site = np.arange(len(Y)) % 8
    evidence = assessed(Y, {"logistic": TRUTH + 0.9 * (site == 3)}, site=site, resamples=100)
    assert conclusion(evidence, "external").detail.endswith("what happened at 3.")


def test_a_round_event_rate_in_one_cohort_is_answered_by_calibration_in_another(sound):
    once, twice = ([concern("sampled-cohort")] * times for times in (1, 2))
    assert conclusion(sound, "internal", *once, oslo=elsewhere(sound)).grade == "validated"
    assert conclusion(sound, "internal", *twice, oslo=elsewhere(sound)).grade == "promising"
    assert conclusion(sound, "external", *once).grade == "promising"


def test_a_fault_anywhere_forbids_use(sound, shifted):
    assert conclusion(shifted, "external").grade == "faulty"
    failed = conclusion(sound, "internal", oslo=elsewhere(sound), bergen=elsewhere(shifted))
    assert (failed.grade, failed.detail) == ("faulty", "It did not hold in the cohort 'bergen'.")


@pytest.mark.parametrize(
    ("code", "grade"),
    [
        ("leak", "suspect"),
        ("implausible-result", "suspect"),
        ("development-cohort", "suspect"),
        ("repeated-patients", "suspect"),
        ("drift", "faulty"),
        ("subgroup-calibration", "faulty"),
        ("very-strong", "promising"),
        ("threshold", "promising"),
        ("a-check-of-tomorrow", "promising"),
        ("stray-text", "promising"),
        ("integer-codes", "validated"),
        ("few-events", "validated"),
        ("constant", "validated"),
    ],
)
def test_what_one_concern_does_to_a_model_that_held(sound, code, grade):
    assert conclusion(sound, "external", concern(code)).grade == grade


def test_the_data_are_mended_before_the_model_and_every_concern_has_a_repair():
    codes = ["few-events", "calibration", "batch-shift", "very-strong", "constant", "leak"]
    steps = steps_for([*map(concern, codes), concern("calibration", "another")], ["mine"])
    assert [[each.code for each in step.findings] for step in steps] == [
        ["leak", "very-strong"],
        ["batch-shift"],
        ["calibration"],
        ["few-events"],
        ["constant"],
        ["calibration"],
    ]
    assert [step.severity for step in steps[::2]] == ["voids", "fault", "limits"]
    assert all(each.repair for step in steps for each in step.findings)


def test_a_leaked_model_is_not_saved_by_validating_as_well_as_it_fitted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": 1 * Y, "x": TRUTH, "bill": 4 * Y + rng.normal(size=len(Y))})
    study = run_study(table[:600], "y", models=["logistic"], threshold=0.3, resamples=100, jobs=0)
    for result in (study, validate(study.model, table[600:3000], resamples=100)):
        written = json.loads(result.study.results.model_dump_json())["conclusion"]
        assert written["grade"] == "suspect"
        assert written["steps"][0]["findings"][0]["columns"] == ["bill"]
