"""A treatment in the calculator, the service and the workbook, each held to Python's scores."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest

from posterisk.service.example import example_request
from tests.scoring import examples
from tests.service.pages import enter, in_each_browser, with_joint
from tests.service.test_calculator_use import pages_in, with_words
from tests.service.test_service import running
from tests.service.trial_models import ARMS, trial_model, trial_patients, with_treatment

VALUES, TABLE = trial_patients()
PARTS = {"risk": "risk", "benefit": "benefit", "low": "benefit_low", "high": "benefit_high"}


def meaning(scores, arm):
    benefit, low, high = (scores[f"{PARTS[part]}:{arm}"] for part in ("benefit", "low", "high"))
    return math.ceil(1 / benefit) if low > 0 else f"Harm is {'likely' if high < 0 else 'plausible'}"


@in_each_browser
@pytest.mark.parametrize("timed", [False, True])
def test_the_calculator_gives_pythons_benefits_and_asks_for_no_arm(opened, timed):
    model = trial_model(timed=timed)
    page, scores = opened(model), model.score(TABLE, blanks="unknown")
    assert page.evaluate("document.querySelectorAll('.field').length") == 5
    for patient, (_, expected) in zip(VALUES, scores.iterrows(), strict=True):
        shown = enter(page, patient)
        assert shown["risk"] == shown["arms"][0]["risk"] == pytest.approx(expected["risk"])
        assert shown["decision"] == expected["decision"]
        if timed:
            assert shown["competing"]["risk"] == pytest.approx(expected["competing_risk"])
        for at, arm in enumerate(list(ARMS)[1:], start=1):
            wanted = {part: expected[f"{name}:{arm}"] for part, name in PARTS.items()}
            assert shown["arms"][at] == pytest.approx(wanted, abs=1e-9)
            said, means = page.inner_text(f"#benefits li:nth-child({at})"), meaning(expected, arm)
            assert said.startswith(f"With {ARMS[arm]}: ")
            assert (means if isinstance(means, str) else f"needed to treat: {means} (") in said
        assert "stage" not in page.inner_text("#reasons") + page.inner_text("#waterfall")
    assert "with usual care, the control" in page.inner_text("#risk-heading").lower()


@pytest.mark.parametrize(
    ("arm", "said"),
    [
        (
            (0.2, 0.1, 0.04, 0.16),
            "20%, which is 10.0 percentage points lower (95% interval 4.0 to 16.0). "
            "Number needed to treat: 10 (7 to 25).",
        ),
        (
            (0.2, 0.002, 0.0002, 0.004),
            "under 0.1 to 0.4). Number needed to treat: 500 (250 to over",
        ),
        ((0.2, 0.03, -0.01, 0.07), "(95% interval 7.0 lower to 1.0 higher). Harm is plausible, so"),
        (
            (0.2, -0.05, -0.09, -0.01),
            "5.0 percentage points higher (95% interval 1.0 to 9.0). Harm",
        ),
        ((0.2, 0.1, None, None), "lower. With no interval, harm cannot be ruled out."),
    ],
)
def test_a_number_needed_to_treat_is_given_only_for_a_clear_benefit(opened, arm, said):
    found = opened(trial_model()).evaluate("benefitText", dict(zip(PARTS, arm, strict=True)))
    assert said in found
    assert ("Number needed" in found) == ((arm[2] or 0) > 0)


def test_each_arms_figures_count_its_risk_and_only_a_clear_difference_is_coloured(opened):
    page, effects = opened(trial_model()), set()
    for patient in VALUES:
        control, *others = enter(page, patient)["arms"]
        for at, arm in enumerate(others, start=1):
            usual, own = (math.floor(100 * each["risk"] + 0.5) for each in (control, arm))
            kinds = ("likely", "helped", "harmed")
            likely, helped, harmed = (page.locator(f"#arm-{at} .{k}").count() for k in kinds)
            assert likely + harmed == own
            assert helped == (usual - own) * (arm["low"] > 0)
            assert harmed == (own - usual) * (arm["high"] < 0)
            effects.add((bool(helped), bool(harmed)))
    assert len(effects) > 1


def test_the_record_has_the_benefits_on_one_page_and_a_phone_does_not_scroll_sideways(opened):
    model = with_treatment(with_words(with_joint(examples.timed_model(), (2,))))
    (page := opened(model)).click("#example")
    assert pages_in(page.pdf()) == 1
    record = page.evaluate("recordText()")
    assert all(each in record for each in page.locator("#benefits li").all_inner_texts())
    assert "no side effect, nor any change in the risk of died" in record
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_treatment_that_was_not_randomised_promises_nothing(opened):
    page, named = opened(with_treatment(examples.model(), control=None)), set()
    assert "does not show what the treatment would do" in page.inner_text("#hint-5")
    for patient in np.nan_to_num(examples.cohort(rows=8, seed=2)[1]):
        enter(page, patient)
        reasons = page.inner_text("#reasons")
        named.add("stage =" in reasons)
        assert ("stage was not analysed as randomised" in reasons) == ("stage =" in reasons)
        assert re.search(r"stage =\s.* \(not its effect\)", page.inner_text("#waterfall"))
    assert True in named
    assert page.locator("#benefits, #arms").count() == 0
    assert page.inner_text("body").count("Changing a value") == 1


def test_the_service_gives_pythons_benefits_and_ignores_an_arm(tmp_path):
    model, patients = trial_model(timed=True), json.loads(TABLE.to_json(orient="records"))
    patients[0]["stage"] = "III"
    with running(tmp_path, model) as client:
        answer = client.post("/v1/score", json={"patients": patients}).json()
        described, document = client.get("/v1/model").json(), client.get("/openapi.json").text
    pd.testing.assert_frame_equal(pd.DataFrame(answer["patients"]), model.score(TABLE))
    assert "treatment" in [each["code"] for each in answer["findings"]]
    treatment = described["treatment"]
    assert (treatment["control"], treatment["arms"]) == ("II", list(ARMS))
    assert "stage" not in document + example_request(model, token=False)
    assert "stage" not in [each["name"] for each in described["columns"]]


def test_the_workbook_names_the_arms_and_says_when_harm_is_plausible(tmp_path):
    scores = trial_model().score(TABLE, out=tmp_path / "s.xlsx")
    shown, guide = pd.read_excel(tmp_path / "s.xlsx", None, engine="openpyxl").values()
    assert shown["Risk with Usual care (control)"].tolist() == pytest.approx(scores["risk"])
    for arm, name in list(ARMS.items())[1:]:
        points = 100 * scores[f"benefit:{arm}"]
        assert shown[f"Benefit of {name}, in points"].tolist() == pytest.approx(points)
        expected = [meaning(row, arm) for _, row in scores.iterrows()]
        assert shown[f"Number needed to treat with {name}"].tolist() == expected
    assert "It counts no side effect" in guide.to_csv()
