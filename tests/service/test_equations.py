"""An equation file in the service and the calculator."""

import json

import numpy as np
import pytest

from posterisk.scoring.cohort_profile import UNCHECKED
from posterisk.service.messages import ScoreResponse
from tests.service.equations import PATIENTS, TEXTS, by_hand, fully_updated, loaded
from tests.service.pages import enter, in_each_browser
from tests.service.test_service import running

RECORDS = json.loads(PATIENTS.to_json(orient="records"))


def test_the_service_gives_null_and_the_reason_and_keeps_to_the_tables_times(tmp_path):
    with running(tmp_path, loaded("hazard", tmp_path)) as client:

        def post(**asked):
            return client.post("/v1/score", json={"patients": RECORDS} | asked)

        answer, earlier = post().json(), post(horizon=365).json()
        refusals = [post(horizon=1000), post(explain=True), post(blanks="unknown")]
        impossible = post(patients=[RECORDS[0] | {"bili": 0}]).json()["patients"][0]
        described, document = client.get("/v1/model").json(), client.get("/openapi.json").text
    for given, survival in ((answer, 0.77), (earlier, 0.97)):
        risks = np.array([each.risk for each in ScoreResponse(**given).patients], float)
        np.testing.assert_allclose(risks, by_hand("hazard", survival))
    assert [each["flags"].partition(":")[0] for each in answer["patients"]] == [
        *("", "", "", "bili", "bili", "age")
    ]
    assert (impossible["risk"], "bili is not above 0" in impossible["flags"]) == (None, True)
    for name in ("decision", "decision_if_forced", "p_above_threshold", "low"):
        assert {each[name] for each in answer["patients"]} == {None}
    assert UNCHECKED in [each["message"] for each in answer["findings"]]
    assert [each.status_code for each in refusals] == [422] * 3
    assert "only by 365 days and 1,826 days" in refusals[0].text
    assert (described["threshold"], described["referred_when"]) == (None, None)
    assert (described["limits"], described["published"]["source"]) == (UNCHECKED, "A made-up paper")
    assert "event rate" not in document + json.dumps(answer)


@in_each_browser
@pytest.mark.parametrize("form", TEXTS)
def test_the_calculator_gives_the_risks_by_hand_or_names_what_it_needs(opened, form, tmp_path):
    model = loaded(form, tmp_path)
    page, scores = opened(model), model.score(PATIENTS.dropna())
    coded = PATIENTS.assign(sex=(PATIENTS["sex"] == "M") * 1)
    coded = coded[[column.name for column in model.schema.columns]]
    for (row, patient), risk in zip(coded.iterrows(), by_hand(form), strict=True):
        shown = enter(page, patient)
        if np.isnan(risk):
            assert page.inner_text("#message").startswith(
                f"No risk yet: fill in {patient.isna().idxmax()}."
            )
            assert not page.is_visible("#risk")
        else:
            assert shown["risk"] == pytest.approx(risk, rel=1e-9)
            assert shown["decision"] == scores["decision"].get(row, shown["decision"])
            assert page.is_visible("#decision") == (form == "logistic")
            assert not page.is_visible("#empty-fields")


def test_a_full_update_has_an_interval_and_allows_for_unknown_values(opened):
    model, cohort = fully_updated()
    patients = cohort.head(4).round(2).assign(bili=[1.2, np.nan, 0.4, 3], new=[0.5, 1, np.nan, -1])
    page, scores = opened(model), model.score(patients, blanks="unknown")
    coded = patients.assign(sex=(patients["sex"] == "M") * 1)
    for row, patient in coded[[column.name for column in model.schema.columns]].iterrows():
        shown = enter(page, patient)
        for name in ("risk", "low", "high"):
            assert shown[name] == pytest.approx(scores[name][row], abs=1e-9)
    assert "an update of that equation" in page.inner_text("#source")


def test_the_page_says_what_an_equation_lacks_and_claims_no_study(opened, tmp_path):
    page = opened(loaded("hazard", tmp_path))
    assert page.locator("#field-2 option").all_inner_texts()[1:] == ["None", "Mild", "Severe"]
    enter(page, [65, 3.1, 0.5])
    assert page.locator("#risks-by-time th").all_inner_texts() == ["1 year", "5 years"]
    assert page.locator("#curve").count() == 0
    page.get_by_label("1 year").check()
    assert enter(page)["risk"] == pytest.approx(by_hand("hazard", 0.97)[1])
    said = page.inner_text("body")
    for words in ("No interval", UNCHECKED, "A made-up paper", "no worked example", "no threshold"):
        assert words in said
    for words in ("event rate", "50%", "study's", "judged", "Intervals", "Uncertain", "Positive"):
        assert words not in said
    assert "0.04*age" in page.text_content("#equation").replace(" ", "")
