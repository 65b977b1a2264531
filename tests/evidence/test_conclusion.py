"""The overall answer, on simulated risks whose truth is known."""

import json

import numpy as np
import pandas as pd
import pytest

from posterisk import run_study, validate
from posterisk.cohort.cohort import Excluded
from posterisk.core.findings import Finding, Status
from posterisk.evidence.validation.external import External, held_elsewhere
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
        held = held_elsewhere(name, there, evidence.models["logistic"]["auc"], "update it.")
        verdict = evidence.verdict | {held.finding.code: held.answered()}
        evidence = changed(evidence, verdict=verdict, findings=[held.finding, *evidence.findings])
    return concluded(evidence, origin, external, simulated=simulated, has_visits=False)


def elsewhere(evidence, **excluded):
    fields = {"cohort": evidence.assessed, "excluded": Excluded(**excluded)}
    return External.model_construct(**dict(evidence), **fields)


def test_only_patients_from_elsewhere_make_a_model_fit_to_use(sound, small):
    assert conclusion(sound, "external").grade == "validated"
    assert conclusion(small, "internal", oslo=elsewhere(sound)).grade == "validated"
    for short_of_it in (
        conclusion(sound, "internal"),
        conclusion(sound, "unknown"),
        conclusion(sound, "internal", later=elsewhere(sound, split_at="2020")),
    ):
        assert (short_of_it.grade, short_of_it.tone) == ("promising", "doubt")
        assert short_of_it.steps[0].action == "Validate it in other patients"
    assert conclusion(sound, "external", simulated=True).grade == "promising"


def test_a_small_validation_proves_nothing(sound, small):
    assert conclusion(small, "external").grade == "unproven"
    assert conclusion(sound, "internal", oslo=elsewhere(small)).grade == "unproven"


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
