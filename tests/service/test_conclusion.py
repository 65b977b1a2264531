"""Whoever gets only the model or its calculator is told what its study concluded."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from posterisk import load, run_study, validate
from posterisk.api.single_files import write_scores
from posterisk.core.finding_catalogue import DO_NOT_ACT
from posterisk.scoring.about import STANDS_IN, About, StudyConclusion
from posterisk.service import messages
from posterisk.service.app import create_app
from tests.scoring import examples
from tests.service.pages import enter

QUICK = {"models": "logistic", "folds": 2, "jobs": 1, "resamples": 100, "action": "offer a scan"}
HIGH, LOW = [2.0, 2.0], [-2.0, -2.0]
RELEASED = Path(__file__).parents[1] / "released" / "censored"


def cohort(seed, effect=1.0, shift=0.0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, 3000)).round(3)
    return pd.DataFrame(
        {"a": a, "b": b, "died": 1 * (rng.random(3000) < expit(effect * (a + b) + shift - 1))}
    )


@pytest.fixture(scope="module")
def sound():
    return run_study(cohort(0), "died", threshold=0.3, external={"Oslo": cohort(1)}, **QUICK)


@pytest.fixture(scope="module")
def without_threshold():
    return run_study(cohort(0), "died", **QUICK)


def shown(page, patient):
    """On the screen, on paper and in the copied text."""
    enter(page, patient)
    texts = [page.inner_text("body"), page.evaluate("recordText()")]
    page.emulate_media(media="print")
    assert page.is_visible("#conclusion")
    texts.append(page.inner_text("body"))
    page.emulate_media(media="screen")
    return texts


def test_a_model_that_held_elsewhere_is_fit_and_names_its_action(opened, sound):
    conclusion = sound.study.results.conclusion
    assert conclusion.grade == "validated"
    for text in shown(page := opened(sound.model), HIGH):
        assert all(each in text for each in (conclusion.answer, "Positive", "offer a scan"))
        assert DO_NOT_ACT.words not in text
    assert page.is_visible("#action")


def test_a_model_that_failed_elsewhere_is_not_fit_and_names_no_action(opened):
    study = run_study(
        cohort(0), "died", threshold=0.3, external={"Oslo": cohort(1, shift=-2)}, **QUICK
    )
    assert study.study.results.conclusion.answer == "Not fit to use as it is."
    for text in shown(page := opened(study.model), HIGH):
        assert "Not fit to use as it is." in text
        assert "Oslo" in text
        assert "offer a scan" not in text
    page.set_viewport_size({"width": 360, "height": 640})
    assert "Not fit to use as it is." in page.inner_text("#dock")


def test_a_useless_model_says_not_to_act_on_it_everywhere(opened, tmp_path):
    study = run_study(cohort(0, effect=0), "died", threshold=0.2, **QUICK)
    conclusion = study.study.results.conclusion
    assert DO_NOT_ACT.words in [step.action for step in conclusion.steps]
    study.model.save(file := tmp_path / "model.posterisk")
    cohort(1).head(3).to_csv(patients := tmp_path / "patients.csv", index=False)
    model, request = load(file), messages.parse_request(b'{"patients": [{"a": 1, "b": 1}]}')
    on_page = shown(opened(model), HIGH)
    notes = write_scores(file, patients, {}, False, [tmp_path / "scores.csv"]).findings
    for text in (
        *on_page,
        " ".join(note.message for note in notes),
        json.dumps(model.score(patients).attrs["findings"]),
        json.dumps(messages.answer(model, request)["findings"]),
        messages.description(model)["caution"],
        create_app(model).openapi()["info"]["description"],
    ):
        assert f"{conclusion.answer} {DO_NOT_ACT.words}." in text
    assert "offer a scan" not in "".join(on_page)


def test_an_event_rate_makes_no_one_positive_or_negative(opened, without_threshold):
    model = without_threshold.model
    page = opened(model)
    for patient, side in ((HIGH, "above"), (LOW, "below")):
        for text in shown(page, patient):
            assert f"{side} the study's event rate" in text
            assert not any(each in text for each in ("Positive", "Negative", "offer a scan"))
    scored = model.score(pd.DataFrame([HIGH, LOW], columns=["a", "b"]))
    assert scored["decision"].tolist() == ["positive", "negative"]
    assert STANDS_IN in [finding["message"] for finding in scored.attrs["findings"]]


def test_nor_does_it_at_another_horizon(opened):
    about = About(
        conclusion=StudyConclusion(answer="Promising.", tone="doubt", detail=""),
        threshold_stands_in=True,
    )
    page = opened(replace(examples.timed_model(), threshold=0.01, about=about))
    enter(page, [170, 75, 1, 0, 0, 1])
    page.get_by_label("10 years").check()
    assert enter(page)["decision"] == "positive"
    assert "event rate is by 5 years" in page.inner_text("#other-horizon")
    assert "Positive" not in page.inner_text("body")


def test_a_threshold_from_a_sensitivity_was_chosen():
    model = run_study(cohort(0), "died", sensitivity=0.9, **QUICK).model
    assert model.about.threshold_stands_in is False


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_validating_keeps_a_stand_in_until_a_threshold_is_given(without_threshold, threshold):
    result = validate(without_threshold.model, cohort(1), threshold=threshold, resamples=100)
    assert result.model.about.threshold_stands_in == (threshold is None)
    actions = [step.action for step in result.study.results.conclusion.steps]
    assert ("Choose the threshold" in actions) == (threshold is None)


def test_an_updated_model_does_not_inherit_being_fit_to_use(opened, sound):
    result = validate(sound.model, cohort(2), resamples=100)
    before = result.study.results.conclusion
    assert sound.model.about.is_fit_to_use
    shown(page := opened(result.model), HIGH)
    assert "Not yet fit to use" in page.inner_text("#conclusion")
    assert f"before its update, the report said: “{before.answer}" in page.inner_text("#about")
    assert not page.is_visible("#action")


def test_an_update_is_told_not_to_act_by_its_own_net_benefit(sound):
    mended, useless = cohort(2, shift=-2.5), cohort(2, effect=0.15, shift=1.5)
    results = [validate(sound.model, each, resamples=100) for each in (mended, useless)]
    for result in results:
        assert DO_NOT_ACT.words in [step.action for step in result.study.results.conclusion.steps]
    assert [result.model.about.conclusion.do_not_act for result in results] == [False, True]


def test_an_update_on_the_development_cohort_is_as_suspect_as_its_report(sound):
    result = validate(sound.model, cohort(0), resamples=100)
    assert result.model.about.conclusion.answer.endswith("its figures may be misleading.")


def test_a_saved_model_does_not_take_the_conclusion_on_another():
    options = QUICK | {"models": "logistic,single", "focus": "logistic", "save": "single"}
    study = run_study(cohort(0), "died", threshold=0.3, **options)
    conclusion = study.model.about.conclusion
    assert "the report judged another model" in conclusion.answer
    assert study.study.results.conclusion.answer in conclusion.detail


def test_a_released_file_says_that_it_has_no_conclusion(opened, tmp_path):
    model = load(file := RELEASED / "model.posterisk")
    assert (model.about.conclusion, model.about.threshold_stands_in) == (None, None)
    notes = write_scores(file, RELEASED / "patients.csv", {}, False, [tmp_path / "s.csv"]).findings
    for text in (*shown(page := opened(model), [71, 2.4, 2]), notes[-1].message):
        assert "does not say whether its study found it fit to use" in text
    assert page.inner_text("#decision") == "Positive"
    assert not page.is_visible("#action")
