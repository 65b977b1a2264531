"""Scores that name their patients, as CSV and as a workbook, which openpyxl reads back."""

import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from posterisk.api.single_files import write_scores
from posterisk.core.errors import PosteriskError
from posterisk.scoring.about import About, StudyConclusion
from posterisk.scoring.output import workbook
from tests.scoring import examples

FIT = StudyConclusion(answer="Fit to use.", tone="good", detail="It was well calibrated.")
ABOUT = About(action="refer for angiography", conclusion=FIT, threshold_stands_in=False)
MODEL = replace(examples.model(), about=ABOUT)
PATIENTS = examples.table(*examples.cohort(rows=60, seed=3))
UNNAMED = PATIENTS.drop(columns="patient")
AWKWARD = ["007", "=1+1", "Na", "<r><t>x</t></r>", "1E5", "@SUM(A1)", "2020-01-02", "http://a.b"]
WITH_WARNING = "Decision (first read “About these scores”)"
read_excel = partial(pd.read_excel, engine="openpyxl")


@pytest.fixture
def scored(tmp_path):
    """Score a table's CSV into these files, and give what the command returns."""

    def run(table, *names, model=MODEL, explain=False, carry=(), **options):
        model.save(tmp_path / "model.posterisk")
        table.to_csv(tmp_path / "patients.csv", index=False)
        files = tmp_path / "model.posterisk", tmp_path / "patients.csv"
        return write_scores(*files, options, explain, [tmp_path / n for n in names], (), carry)

    return run


def sheets(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def guide(path):
    return dict(sheets(path)["About these scores"])


def test_rows_that_nothing_names_are_numbered_across_parts_and_no_column_moves(scored, tmp_path):
    scored(pd.concat([UNNAMED] * 170), "s.csv")
    scores = pd.read_csv(tmp_path / "s.csv")
    assert list(scores) == [*MODEL.score(UNNAMED), "row"]
    assert scores["row"].tolist() == list(range(1, 10_201))
    assert MODEL.score(tmp_path / "patients.csv")["row"].equals(scores["row"])


def test_carried_columns_follow_the_id_and_never_take_a_scores_name():
    table = PATIENTS.assign(ward="B", risk="high")
    scores = MODEL.score(table, carry=["Ward", "risk", "patient", "ward"])
    assert list(scores)[:4] == ["patient", "ward", "carry:risk", "risk"]
    assert scores.drop(columns=["ward", "carry:risk"]).equals(MODEL.score(PATIENTS))


def test_a_carried_column_is_the_files_own_whatever_a_mapping_makes_of_it(scored, tmp_path):
    (tmp_path / "map.csv").write_text("name,from\nheight,height * 100\n")
    table = UNNAMED.assign(height=(UNNAMED["height"] / 100).round(3))
    scored(table, "s.csv", carry=["height"], mapping=tmp_path / "map.csv")
    scores = pd.read_csv(tmp_path / "s.csv")
    assert scores["height"].equals(table["height"])
    assert scores["risk"].tolist() == pytest.approx(MODEL.score(UNNAMED)["risk"].tolist())
    assert "row" not in scores


def test_a_carried_code_gives_way_to_its_label(tmp_path):
    labels = {"ward": {1: "Heart", 2: "Lung"}}
    table = UNNAMED.head(3).assign(ward=[2, 1, 3])
    pyreadstat.write_sav(table, tmp_path / "p.sav", variable_value_labels=labels)
    assert MODEL.score(tmp_path / "p.sav", carry="ward")["ward"].tolist() == ["Lung", "Heart", "3"]


def test_an_absent_column_is_named_and_nothing_is_left_behind(scored, tmp_path):
    with pytest.raises(PosteriskError, match=r"no column 'patent'.*Did you mean 'patient'"):
        scored(PATIENTS, "s.xlsx", "s.csv", carry=["patent"])
    assert {path.name for path in tmp_path.iterdir()} == {"model.posterisk", "patients.csv"}


def test_the_workbook_holds_the_scores_in_words_and_explains_each_column(scored, tmp_path):
    tally = scored(UNNAMED, "s.xlsx", "s.csv", explain=True).tally
    plain = pd.read_csv(tmp_path / "s.csv")
    shown = read_excel(tmp_path / "s.xlsx")
    assert list(shown)[:5] == list(tally.headings)[:5]
    same = {"Position in the file": "row", "Risk": "risk", "Upper 95% limit": "high"}
    for heading, name in same.items():
        assert shown[heading].tolist() == pytest.approx(plain[name].tolist())
    points = shown["Baseline risk"] + shown.filter(like=": points").sum(axis=1) / 100
    assert points.tolist() == pytest.approx(plain["risk"].tolist())
    words = {"positive": "Positive", "negative": "Negative", "refer": "Uncertain"}
    assert shown["Decision"].equals(plain["decision"].map(words))
    assert "Uncertain" in tally.decisions
    assert tally.decisions == shown["Decision"].value_counts().to_dict()
    assert (tally.rows, tally.flagged) == (60, plain["flags"].notna().sum())
    assert [row[4] for row in tally.first_rows] == shown["Decision"].head(10).tolist()
    assert openpyxl.load_workbook(tmp_path / "s.xlsx").active["B2"].number_format.endswith("0.0%")
    said = guide(tmp_path / "s.xlsx")
    assert said["Threshold"] == "15%. At or above it: refer for angiography."
    assert "no order to refer" in said["Decision"]
    unexplained = [name for name in shown if name not in said and ": " not in name]
    assert unexplained == ["Upper 95% limit"]  # with the lower one


def test_users_text_stays_text(tmp_path):
    model = replace(MODEL, about=ABOUT.model_copy(update={"title": "=2+2"}))
    table = UNNAMED.head(len(AWKWARD)).assign(**{"=name": AWKWARD})
    model.score(table, carry="=name", out=tmp_path / "s.xlsx")
    book = openpyxl.load_workbook(tmp_path / "s.xlsx")
    assert [cell.value.strip() for cell in book.active["A"]] == ["=name", *AWKWARD]
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert guide(tmp_path / "s.xlsx")["Title"] == "=2+2"


@pytest.mark.parametrize(
    "change",
    [
        {"conclusion": FIT.model_copy(update={"tone": "bad"})},
        {"conclusion": None},
        {"threshold_stands_in": True},
    ],
)
def test_the_scores_sheet_itself_warns_of_decisions_that_are_no_advice(change, tmp_path):
    replace(MODEL, about=ABOUT.model_copy(update=change)).score(PATIENTS, out=tmp_path / "s.xlsx")
    decisions = set(read_excel(tmp_path / "s.xlsx")[WITH_WARNING])
    assert ("Positive" in decisions) != ("threshold_stands_in" in change)
    assert "At or above it: refer" not in guide(tmp_path / "s.xlsx")["Threshold"]


def test_another_horizon_is_in_the_headings_and_the_cautions(tmp_path):
    replace(examples.timed_model(), about=ABOUT).score(PATIENTS, horizon=2, out=tmp_path / "s.xlsx")
    headings = sheets(tmp_path / "s.xlsx")["Scores"][0]
    assert {"Risk by 2 years", WITH_WARNING} <= set(headings)
    said = guide(tmp_path / "s.xlsx")
    assert said["Threshold"].startswith("15% by 5 years.")
    assert "may not suit the risk by 2 years" in said["Note"]


def test_rows_past_a_sheets_limit_go_on_in_another(monkeypatch, tmp_path):
    monkeypatch.setattr(workbook, "ROWS_IN_A_SHEET", 25)
    scores = MODEL.score(PATIENTS, out=tmp_path / "s.xlsx")
    book = read_excel(tmp_path / "s.xlsx", sheet_name=None)
    assert list(book) == ["Scores", "Scores 2", "Scores 3", "About these scores"]
    joined = pd.concat(list(book.values())[:3])
    assert joined["patient"].tolist() == PATIENTS["patient"].tolist()
    assert np.allclose(joined["Risk"], scores["risk"])
    assert "fill 3 sheets" in guide(tmp_path / "s.xlsx")["Sheets"]


def test_a_late_fault_leaves_no_patient_in_a_temporary_file(tmp_path):
    MODEL.save(model := tmp_path / "model.posterisk")
    (file := tmp_path / "p.csv").write_text(pd.concat([PATIENTS] * 340).to_csv(index=False) + "1,2")
    with pytest.raises(PosteriskError, match="line"):
        write_scores(model, file, {}, False, [tmp_path / "s.xlsx"])
    assert set(tmp_path.iterdir()) == {model, file}


def test_a_workbook_replaces_neither_its_input_nor_a_model(tmp_path):
    PATIENTS.to_excel(tmp_path / "p.xlsx", index=False, engine="openpyxl")
    MODEL.save(tmp_path / "model.posterisk")
    shutil.copy(tmp_path / "model.posterisk", tmp_path / "m.xlsx")
    refusals = {"p.xlsx": "replace the input", "m.xlsx": "is a model file", "s.xls": "in .xlsx"}
    for name, said in refusals.items():
        with pytest.raises(PosteriskError, match=said):
            MODEL.score(tmp_path / "p.xlsx", out=tmp_path / name)
