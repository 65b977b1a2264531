"""Python, the service and the calculator agree for patients with unknown values."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from posterisk.cohort.cohort import Patients
from posterisk.scoring.missing.unknown import Filled
from posterisk.scoring.model import load
from posterisk.scoring.summary import summarise
from posterisk.service import messages
from tests.scoring import examples
from tests.scoring.test_not_measured import RULES, under
from tests.service.pages import assert_agrees, enter, in_each_browser, with_joint


def partly_known(extra=0):
    """Patients who lack one value, a few, and all but one or two."""
    values = examples.cohort(rows=5, extra=extra, seed=1)[1]
    values[0, 2] = values[1, [0, 1, 5]] = values[2, 1:] = values[3, [0, 1, 2, 4]] = np.nan
    values[4, :2], values[4, 3:] = (250, np.nan), np.nan
    return values


def assert_all_three_agree(page, model, values, by=None):
    shown = assert_agrees(page, model, values, by)
    patients = json.loads(examples.table(model.schema, values).to_json(orient="records"))
    body = json.dumps({"patients": patients, "blanks": "unknown"}).encode()
    served = messages.answer(model, messages.parse_request(body))["patients"]
    names = [predictor.name for predictor in model.schema.predictors]
    for on_page, score in zip(shown, served, strict=True):
        for part in ("risk", "low", "high", "decision"):
            assert on_page[part] == pytest.approx(score[part], abs=1e-9)
        best = on_page["next"]
        assert (names[best["predictor"]] if best else "") == score["measure_next"]
    return shown


@in_each_browser
@pytest.mark.parametrize(("extra", "draws"), [(0, 48), (3, 450), (3, 5), (3, 1)])
def test_a_binary_outcome(opened, extra, draws):
    model, values = with_joint(examples.model(extra, draws), extra=extra), partly_known(extra)
    # At a patient's own risk the decision is in doubt, so there is something to measure next.
    risk = summarise(model.with_blanks("unknown").filled, values, 0.5).risk
    model = replace(model, threshold=round(float(risk[2]), 2))
    shown = assert_all_three_agree(opened(model), model, values)
    assert any(each["next"] for each in shown)


@in_each_browser
@pytest.mark.parametrize("draws", [48, 5])
def test_a_time_to_event(opened, draws):
    model = with_joint(examples.timed_model(draws))
    assert_all_three_agree(opened(model), model, partly_known()[1:3], by="5 years")


def test_an_unknown_value_is_no_reason_and_may_be_measured_next(opened):
    model, values = with_joint(examples.model()), partly_known()[2:3]
    best = model.with_blanks("unknown").assess(Patients(values)).measure_next[0]
    enter(page := opened(model), values[0])
    assert page.inner_text("#decision") == "Uncertain"
    assert page.inner_text("#unknown") == "5 of 6 values are unknown."
    assert page.inner_text("#measure-next") == (
        f"Measure next: {model.schema.predictors[best.predictor].name}. "
        + page.evaluate(f"chanceText({best.chance})")
    )
    assert page.evaluate("chanceText(0.04)").startswith("No one value is likely to settle")
    assert page.evaluate("chanceText(0.432)").endswith("about 43%.")
    assert page.locator("#waterfall li").count() == 3
    assert page.inner_text("#reasons").endswith(" most by Height, cm =\xa0173.")
    assert page.locator("#flags li").count() == 0
    assert "draws" not in page.inner_text("body")


@in_each_browser
def test_not_measured_is_a_choice_beside_unknown(opened):
    model, patient = with_joint(examples.model()), partly_known()[1]
    patient[2] = np.nan
    page = opened(model)
    enter(page, patient)
    page.click("#blank-2")
    shown = enter(page)
    mask = np.arange(6) != 2
    filled = Filled(model.posterior, model.joint, mask)
    expected = summarise(filled, patient[None], model.threshold)
    assert [shown["risk"], shown["high"]] == pytest.approx([*expected.risk, *expected.high])
    explained = model.explainer.explain_known(filled, patient[None]).values[0]
    assert [reason["value"] for reason in shown["reasons"]] == pytest.approx(explained, abs=1e-9)
    assert "marker not measured" in page.inner_text("#waterfall")

    page.focus("#field-2")
    page.keyboard.type("2")
    assert enter(page)["patient"]["values"][2] == 2


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["rule"])
def test_decisions_that_rest_on_blanks_are_those_of_python(opened, rule):
    model, values = under(examples.model(), **rule), examples.cohort(rows=120, seed=1)[1]
    found = opened(model).evaluate(
        """async (rows) => {
          const model = await loadModel(JSON.parse(element("data").textContent));
          const results = rows.map((row) => assess(model, patientWith(model, row, () => true)));
          return results.map(({ decision, ifUnknown }) => [decision, ifUnknown !== null]);
        }""",
        values.tolist(),
    )
    scores = model.assess(Patients(values))
    assert scores.rests_on_blanks.any()
    expected = zip(scores.columns(model.schema)["decision"], scores.rests_on_blanks, strict=True)
    assert found == list(map(list, expected))


@in_each_browser
def test_the_page_and_the_service_say_why_not_measured_leaves_a_decision_uncertain(opened):
    model, values = with_joint(examples.model()), examples.cohort(rows=200, seed=1)[1]
    values = values[~np.isnan(values[:, 2])]
    patient = values[model.assess(Patients(values)).rests_on_blanks][:1]
    before = enter(page := opened(model), patient[0])
    risk = page.inner_text("#risk")
    page.evaluate("setEntry(5, NOT_MEASURED)")
    assert enter(page)["ifUnknown"]["risk"] == before["risk"]
    assert page.inner_text("#decision") == "Uncertain"
    why = f"rests on stage being not measured. If unknown instead, the risk is {risk} and"
    assert why in page.inner_text("#decision-text")
    sent = json.loads(examples.table(model.schema, patient).to_json(orient="records"))
    body = json.dumps({"patients": sent})
    (served,) = messages.answer(model, messages.parse_request(body.encode()))["patients"]
    assert served["decision"] == "refer"
    assert f"if stage is unknown (risk {risk}, " in served["flags"]


def test_only_the_choices_count_as_too_many_blanks(opened):
    model = with_joint(examples.model())
    model = examples.with_profile(
        model, familiarity=model.familiarity.model_copy(update={"most_blanks": 1})
    )
    enter(page := opened(model), partly_known()[2])
    page.check("#blank-2")
    assert page.locator("#flags li").count() == 0
    page.select_option("#field-5", label="Not measured")
    assert page.inner_text("#flags").startswith("Values not measured: more than any patient had")


@pytest.mark.parametrize(("blanks", "choices"), [("learned", 2), ("unknown", 0)])
def test_not_measured_is_offered_only_where_it_was_learned(opened, blanks, choices):
    page = opened(with_joint(examples.model()).with_blanks(blanks))
    assert page.locator('.blank, [value="not measured"]').count() == choices


def test_a_version_1_model_keeps_its_risks_and_warns_of_empty_fields(opened):
    model = load(Path(__file__).parents[1] / "released" / "version-1.posterisk")
    patient = np.nan_to_num(model.explainer.background[:1])
    assert_agrees(page := opened(model), model, patient)
    assert page.locator("#empty-fields").is_hidden()
    patient[0, 2] = np.nan
    assert_agrees(page, model, patient)
    assert page.inner_text("#empty-fields").startswith("Empty: marker. This model cannot allow")
