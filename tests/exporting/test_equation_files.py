"""An exported equation file, read back, gives the risks of the SQL form."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError, export, load
from posterisk.cohort.schema import Column
from posterisk.cohort.words import ColumnWords
from posterisk.scoring.about import About, StudyConclusion
from tests.cohort.generated_expressions import generated, table
from tests.exporting.test_cells import CELLS, category, derived_model, model_of, pythons
from tests.exporting.test_models import ADDITIVE, FILES, patients_for
from tests.scoring import examples

WITH_ONE_HAZARD = [name for name in ADDITIVE if not name.startswith("cox")]


@pytest.mark.parametrize("name", WITH_ONE_HAZARD)
def test_every_additive_model_gives_the_querys_risks(equation, sqlite, name):
    model = load(FILES[name])
    patients = patients_for(model)
    expected = sqlite.risks(model, patients)
    np.testing.assert_allclose(equation.risks(model, patients), expected, atol=1e-9)
    assert np.isnan(expected).mean() < 0.3
    assert load(equation.file).about.published.examples >= 6
    assert ("largest gap" in equation.file.read_text("utf-8").replace("\n#", "")) == (
        "points" not in name
    )


def test_each_horizon_is_in_the_baselines_table(equation, sqlite):
    model = load(FILES["short-timed"])
    patients = patients_for(model).dropna()
    equation.export(model, 0.7)
    read = load(equation.file)
    assert set(read.about.published.horizons) == {0.7, *model.schema.outcome.horizons}
    assert read.horizon == 0.7
    for horizon in read.about.published.horizons:
        found = read.score(patients, horizon=horizon)["risk"]
        np.testing.assert_allclose(found, sqlite.risks(model, patients, horizon), atol=1e-9)


@pytest.mark.parametrize("case", ["number with rules", "words", "merged codes"])
def test_a_cell_gives_pythons_risk_or_none_and_a_missing_code_is_never_a_value(equation, case):
    column, readable, unreadable = CELLS[case]
    model, patients = model_of([column]), pd.DataFrame({"x": readable + unreadable})
    found, expected = equation.risks(model, patients), pythons(model, patients)[0]
    has_risk = ~np.isnan(found)
    assert found[has_risk] == pytest.approx(expected[has_risk])
    withheld = set(patients.x[~has_risk]) - set(unreadable)
    # Only the model knew these words and codes, and -8 is outside the allowed range.
    assert withheld <= {"Lost", "NIL", "Refused", "9", "9.0", "-8"}


def test_a_merged_category_and_a_missing_code_are_read_inside_an_expression(equation):
    columns = [
        category("early", "late", aliases={"3": "late", "4": "late"}),
        Column(name="n", kind="number", missing=("999",), words=ColumnWords(unit="mg")),
    ]
    derived = derived_model(["a"]).schema.predictors
    model = model_of(columns, {"x0": "if(x != 3, n, 2 * n)"}, derived)
    patients = pd.DataFrame({"x": ["early", "late", "3", "4", "4"], "n": [5, 5, 5, 5, 999]})
    expected = pythons(model, patients)[0]
    assert equation.risks(model, patients) == pytest.approx(expected)
    assert len(set(expected)) == 3


def test_generated_expressions_are_written_out_with_the_same_results(equation):
    rng, compared = np.random.default_rng(1), 0
    while compared < 600:
        model = derived_model([f"a + {generated(rng, 'n', 3)[0]}", "if(b > 1, sex, stage)"])
        model = replace(model, schema=model.schema.keeping([0, 1]))
        patients = table(rng, 100)
        risk, is_impossible = pythons(model, patients)
        found = equation.risks(model, patients)
        np.testing.assert_allclose(found, np.where(is_impossible, np.nan, risk), atol=1e-9)
        compared += (~is_impossible).sum()


def test_names_and_labels_stay_text(equation):
    texts = [
        'it\'s "quoted" `twice`',
        '""" = 1 #',
        "back\\slash\\",
        "größe 年齢 😀",
        "a) + (1",
        "or",
    ]
    columns = [Column(name=name, kind="number", label=name) for name in texts]
    model = model_of([*columns, category(*texts)])
    model = replace(model, about=About(title="one\nthreshold = 0.9", population="two\rlines"))
    patients = pd.DataFrame({name: np.arange(6.0) * at for at, name in enumerate(texts)})
    patients["x"] = texts
    assert equation.risks(model, patients) == pytest.approx(pythons(model, patients)[0])
    assert load(equation.file).about.lacks_threshold


def test_an_unseen_level_or_a_third_value_gives_no_risk(equation):
    model = examples.model()
    model = replace(model, posterior=replace(model.posterior, blocks=model.posterior.blocks[:1]))
    patients = examples.table(*examples.cohort()).head(5)
    patients = patients.assign(stage=["I", "IV", "V", "I", "II"], pregnant=[1, 1, 1, 0.5, 0])
    assert np.isnan(equation.risks(model, patients)).tolist() == [False, True, True, True, False]


@pytest.mark.parametrize(("tone", "stands_in"), [("good", False), ("bad", False), ("good", True)])
def test_the_conclusion_travels_and_only_a_sound_threshold(equation, tone, stands_in):
    conclusion = StudyConclusion(answer=f"It is {tone}.", tone=tone, detail="")
    about = About(action="offer a scan", conclusion=conclusion, threshold_stands_in=stands_in)
    keys = tomllib.loads(equation.export(replace(load(FILES["logistic"]), about=about)))
    assert f"It is {tone}." in keys["source"]
    assert "simulated data" in keys["source"]
    assert ("threshold" in keys) == ("action" in keys) == (tone == "good" and not stands_in)


def test_what_it_cannot_hold_is_refused_or_said(tmp_path):
    with pytest.raises(PosteriskError, match="confuse the levels of 'x'"):
        export(model_of([CELLS["exact"][0]]), tmp_path / "model.toml")
    with pytest.raises(
        PosteriskError, match=r"cannot be written as an equation file.*\.sql or \.R"
    ):
        export(derived_model(["sqrt(1 + " * 24 + "abs(a)" + ")" * 24]), tmp_path / "model.toml")
    assert not list(tmp_path.iterdir())
    notes = export(model_of([CELLS["rare labels"][0]]), tmp_path / "model.toml")
    assert "A label of 'x' that is not listed gets no risk." in [each.message for each in notes]
