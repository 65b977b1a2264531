"""The calculator and the service work derived predictors out as Python does."""

import numpy as np
import pandas as pd
import pytest

from posterisk import run_study
from posterisk.cohort.expressions import parse
from posterisk.cohort.expressions.functions import FUNCTIONS
from posterisk.cohort.expressions.tree import Call, walk
from posterisk.cohort.loading.patients import code_records
from posterisk.cohort.schema import Column, Outcome, Predictor, Schema
from posterisk.service.derived_fields import tree_for_scripts
from posterisk.service.form import form_fields
from posterisk.service.messages import ScoreRequest, answer
from tests.cohort.generated_expressions import DATES, NUMBERS, generated, table
from tests.scoring import examples
from tests.service.pages import READY, in_each_browser

COLUMNS = (
    *(Column(name=name, kind="number") for name in NUMBERS),
    Column(name="sex", kind="category", levels=("F", "M")),
    Column(name="stage", kind="category", levels=("I", "II", "M")),
    *(Column(name=name, kind="number", dates="year") for name in DATES),
)


@in_each_browser
def test_generated_expressions_agree_with_python(opened):
    rng, predictors, derived = np.random.default_rng(1), [], {}
    for at, kind in enumerate("nnn?t" * 80):
        expression = parse(generated(rng, kind)[0])
        if expression.columns:
            shape = {"kind": "category", "levels": ("F", "II", "M")} if kind == "t" else {}
            predictors.append(Predictor(name=f"x{at}", **{"kind": "number"} | shape))
            derived[f"x{at}"] = expression
    nodes = (node for each in derived.values() for node in walk(each.tree))
    assert {node.function for node in nodes if isinstance(node, Call)} == set(FUNCTIONS)
    outcome = Outcome(name="y", event="1", non_event="0")
    schema = Schema(predictors=predictors, outcome=outcome, columns=COLUMNS, derived=derived)
    records, names = table(rng, 30).to_dict("records"), [column.name for column in COLUMNS]
    expected = code_records(records, schema)
    raw = Schema(predictors=[c.as_predictor() for c in COLUMNS], outcome=outcome, columns=COLUMNS)
    values = code_records(records, raw).values
    found = opened(examples.model()).evaluate(
        """([expressions, rows]) => {
          const { constants } = JSON.parse(element("data").textContent);
          return rows.map((row) => expressions.map((each) => {
            const { value, fault } = predictorFrom(each, row.map((x) => x ?? NaN), constants);
            return [Number.isNaN(value) ? null : value, Boolean(fault)];
          }));
        }""",
        [
            [tree_for_scripts(schema, each, names) for each in predictors],
            np.where(np.isnan(values), None, values).tolist(),
        ],
    )
    found = np.array(found, dtype=float)
    np.testing.assert_allclose(found[..., 0], expected.values, rtol=1e-9, atol=1e-12)
    flagged = [{flag.split(":")[0] for flag in expected.flags.get(i, ())} for i in range(30)]
    assert found[..., 1].tolist() == [[name in row for name in derived] for row in flagged]
    assert 0.02 < found[..., 1].mean() < 0.5


def test_the_form_and_the_service_take_the_raw_columns(opened):
    rng, rows = np.random.default_rng(0), 200
    cohort = pd.DataFrame(
        {
            "weight": rng.normal(80, 12, rows).round(),
            "height": rng.normal(170, 9, rows).round(),
            "sex": rng.choice(["F", "M"], rows),
            "waist": rng.normal(95, 12, rows).round(),
            "ill": rng.integers(0, 2, rows),
        }
    )
    derive = {
        "bmi": "weight / (coalesce(height, 170) / 100)^2",
        "shape": "if(waist > if(sex = 'F', 88, 102), 'wide', 'narrow')",
    }
    model = run_study(cohort, "ill", derive=derive, models="logistic", folds=2, jobs=0).model
    example = {field.name: field.example for field in form_fields(model)}
    assert example["height"] == pytest.approx(cohort.height.median(), abs=1)
    page = opened(model)
    page.fill("#field-0", "70")
    page.select_option("#field-2", label="F")
    page.fill("#field-3", "95")
    page.wait_for_selector(READY)
    patient = {"weight": 70, "height": None, "sex": "F", "waist": 95}
    (served,) = answer(model, ScoreRequest(patients=[patient]))["patients"]
    expected = model.posterior.risk_draws(np.array([[70 / 1.7**2, 1]])).mean()
    assert [page.evaluate("shown.result.risk"), served["risk"]] == pytest.approx([expected] * 2)
    page.fill("#field-1", "0")
    page.focus("#clear")
    assert page.inner_text("#note-1").startswith("bmi has no value when")
