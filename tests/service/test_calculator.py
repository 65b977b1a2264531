from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from posterisk import run_study
from posterisk.cohort.cohort import Patients
from posterisk.cohort.schema import Column, Outcome, Predictor, Schema
from posterisk.cohort.target import BinaryTarget
from posterisk.models.training import Training
from posterisk.scoring.about import About
from posterisk.scoring.model import build_model
from posterisk.scoring.referral import ReferralPlan
from posterisk.scoring.wording import percent_beside
from tests.cohort import derived
from tests.scoring import examples
from tests.service.pages import (
    READY,
    assert_agrees,
    in_each_browser,
    patients,
    saveable,
    with_joint,
)
from tests.simulated import quick_estimator


@in_each_browser
@pytest.mark.parametrize(("extra", "draws"), [(0, 48), (3, 50), (3, 5)])
def test_every_step_layer_and_flag_agrees_with_python(opened, extra, draws):
    model = examples.model(extra, draws)
    said = " ".join(sum(model.familiarity.flags(patients(extra)).values(), ()))
    assert all(kind in said for kind in ("never was", "not seen", "below", "above", "with this"))
    assert extra or "unlikely" in said
    assert_agrees(opened(model), model, patients(extra))


@pytest.mark.parametrize("name", saveable(timed=False))
def test_every_saveable_model_agrees_with_python(opened, name):
    schema, values = examples.cohort(rows=200)
    rng = np.random.default_rng(0)
    outcome = (values[:, 0] + rng.normal(0, 9, 200) > 175).astype(int)
    training = Training(schema.predictors, values, BinaryTarget(outcome), np.arange(200))
    fit = quick_estimator(name).learn(training, rng)
    posterior = fit.posterior.recalibrated(-0.2, 0.9)
    model = build_model(
        name, schema, posterior, values, threshold=0.3, referral=ReferralPlan(), rng=rng
    )
    model = with_joint(model)
    assert_agrees(opened(model), model, patients()[:2])


@pytest.mark.parametrize("rule", ["posterior", "percentile", "zones", "budget"])
def test_each_referral_rule_and_the_flags_agree_on_many_patients(opened, rule):
    model = examples.model(extra=2, rule=rule, budget=0.7, unfamiliar=rule == "posterior")
    rng = np.random.default_rng(0)
    values = examples.cohort(rows=150, extra=2, seed=1)[1]
    values[::3, 1] = rng.permutation(values[::3, 1])
    values[rng.random(values.shape) < 0.03] = np.nan
    found = opened(model).evaluate(
        """async (rows) => {
          const model = await loadModel(JSON.parse(element("data").textContent));
          const name = (at) => model.predictors[at]?.name ?? "blanks";
          const patients = rows.map((row) => patientWith(model, row, () => true));
          return patients.map((patient) => assess(model, patient)).map(({ decision, flags }) => [
            decision,
            [...flags].map(([at, why]) => `${name(at)}: ${why}`).join("; "),
          ]);
        }""",
        values.tolist(),
    )
    expected = model.assess(Patients(values)).columns(model.schema)
    assert 0.05 < (expected["decision"] == "refer").mean() < 0.95
    assert found == np.column_stack([expected["decision"], expected["flags"]]).tolist()


def test_the_form_by_keyboard_with_sums_missing_codes_and_mistakes(opened):
    model = examples.model()
    height, _, marker, *rest = model.schema.columns
    parts = [Column(name=name, kind="number") for name in ("lean", "fat")]
    columns = (height, *parts, Column(**dict(marker) | {"missing": ("-9",)}), *rest)
    derived = {"weight": "lean + fat"}
    schema = Schema(**dict(model.schema) | {"columns": columns, "derived": derived})
    page = opened(model := replace(model, schema=schema))
    assert page.locator("#risk").is_hidden()
    page.focus("#clear")
    for typed in ("170,5", "60", "14", "-9.0", "f", "1", ""):
        page.keyboard.press("Tab")
        page.keyboard.type(typed)
    page.keyboard.press("Shift+Tab")
    page.wait_for_selector(READY)
    risk = model.posterior.risk_draws(np.array([[170.5, 74, np.nan, 0, 1, np.nan]])).mean()
    assert page.evaluate("shown.result.risk") == pytest.approx(risk)
    assert page.locator("#people path").count() == 100
    assert page.locator("#people .likely").count() == round(100 * risk)
    assert page.locator("#waterfall li").count() == 8

    for mistake in ("1,705", "tall", "1e999"):
        page.get_by_label("Height, cm").fill(mistake)
        assert page.inner_text("#message") == "Correct Height, cm to see a risk."
        assert page.locator("#risk").is_hidden()
    page.click("#example")
    assert page.locator("#risk").is_visible()
    assert page.locator("#flags li").count() == 0


def test_expressions_and_dates_agree_with_python(opened):
    quick = {"models": "logistic", "folds": 2, "jobs": 1, "resamples": 100}
    model = run_study(derived.TABLE, "died", derive=derived.DERIVE, **quick).model
    page = opened(model)
    typed = {"a": "1.7", "b": "2.5", "born": "1951-02-28", "seen": "2019-03-04"}
    for place, text in enumerate(typed.values()):
        page.fill(f"#field-{place}", text)
    page.wait_for_selector(READY)
    expected = model.score(pd.DataFrame([typed]))["risk"][0]
    assert page.evaluate("shown.result.risk") == pytest.approx(expected)
    mistakes = [(1, "0", "b is 0"), (3, "1940-01-01", "before"), (2, "1951-02-30", "date")]
    for place, mistake, said in mistakes:
        page.fill(f"#field-{place}", mistake)
        page.focus("#clear")
        assert said in page.inner_text(f"#note-{place}")
        assert page.locator("#risk").is_hidden()
    page.click("#example")
    assert page.locator("#risk").is_visible()


def test_hostile_names_stay_text_and_fit_a_phone(opened):
    hostile = "</script><img src=x onerror=alert(1)> \"'$& {{7*7}} <!-- \u2028" + "W" * 50
    schema, values = examples.cohort()
    predictors = [
        Predictor(name=f"{place}{hostile}", kind=p.kind, levels=[hostile + x for x in p.levels])
        for place, p in enumerate(schema.predictors)
    ]
    outcome = Outcome(name=hostile, event=hostile, non_event="no")
    model = examples.model_of(Schema(predictors=predictors, outcome=outcome), values)
    page = opened(replace(model, about=About(title=hostile, population=hostile, action=hostile)))
    page.set_viewport_size({"width": 320, "height": 640})
    assert_agrees(page, model, patients()[2:3])
    for place in ("h1", "label >> nth=0", "#field-3", "#flags", "#waterfall", "#about"):
        assert hostile in page.text_content(place)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@in_each_browser
def test_an_altered_page_refuses_to_score(opened):
    page = opened(examples.model(), lambda html: html.replace('"slope": 0.9', '"slope": 0.8'))
    page.focus("#field-0")
    page.keyboard.type("170")
    assert "damaged" in page.inner_text("#message")
    assert not page.is_visible("#risk")


@pytest.mark.parametrize(("risk", "shown"), [(0.0996, "9.96"), (0.09996, "9.996"), (0.1004, "10")])
def test_a_risk_is_never_rounded_across_the_threshold(opened, risk, shown):
    script = "(result) => percentBeside({ thresholdPercent: '10', decides: true }, result)"
    result = {"risk": risk, "forced": "positive" if risk >= 0.1 else "negative"}
    assert opened(examples.model()).evaluate(script, result) == percent_beside(risk, 0.1) == shown
