"""No label that fewer than five patients share reaches a file that is meant to be shared."""

import io
import re
from zipfile import ZipFile, is_zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy.special import expit

from posterisk import load, run_study, validate
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.service.calculator import render_calculator
from posterisk.study.planning.plan import Plan
from tests.report.reading import COARSE

QUICK = {"models": "logistic", "folds": 2, "jobs": 1, "resamples": 100}


def patients(seed=0, rows=400):
    """In each column of words, the first 40 patients have one of their own."""
    rng = np.random.default_rng(seed)

    def words(*common):
        return [*(f"Zork{seed}x{n}" for n in range(40)), *rng.choice(common, rows - 40)]

    age = rng.normal(60, 10, rows).round()
    died = rng.random(rows) < expit(0.08 * (age - 60) - 1.5 + 2.5 * (np.arange(rows) < 40))
    return pd.DataFrame(
        {
            "age": age,
            "note": words("none"),
            "clinic": words("north", "south"),
            "job": words("nurse", "farmer", "clerk"),
            "stage": words("I", "II", "III"),
            "route": words("referred", "screened")[::-1],
            "fate": np.where(died, "dead", words("home", "ward")),
        }
    )


OPTIONS = {
    "event": "dead",
    "site": "clinic",
    "subgroup": ["note", "clinic"],
    "increasing": "stage",
    "drop": "route",
    "where": "route!=screened",
    "merge": {
        "job": {"carer": ["nurse"], "another": ["*"]},
        "fate": {"dead": ["dead"], "alive": ["*"]},
    },
}


def holding_a_secret(folder):
    def contents(data):
        if not is_zipfile(io.BytesIO(data)):
            return data
        with ZipFile(io.BytesIO(data)) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    files = (f for f in folder.rglob("*.*") if f.is_file() and ".posterisk" not in f.parts)
    texts = {f.name: contents(f.read_bytes()) for f in files}
    return [name for name, text in texts.items() if re.search(rb"(?i)zork\dx\d", text)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rare")
    patients(1).to_csv(other := folder / "other.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("posterisk.report.charts.export._PNG_DPI", COARSE)
        study = run_study(patients(), "fate", **OPTIONS, **QUICK, external=other)
        study.write(folder / "study")
        validate(study.model, other, subgroup="note", resamples=100).write(folder / "validation")
    (folder / "calculator.html").write_text(render_calculator(study.model), "utf-8")
    return folder


def test_no_file_of_a_study_or_a_validation_holds_a_rare_label_in_any_role(folder):
    assert holding_a_secret(folder) == ["other.csv"]  # the input
    assert "fewer than five patients" in (folder / "study/report.html").read_text("utf-8")


def test_long_numbers_among_notes_and_ids_typed_in_a_condition_are_not_shared():
    table = patients()[["age", "fate"]].assign(
        id=[f"Zork{n}" for n in range(400)],
        contact=[*(f"0770090{n}123" for n in range(6)), *["letter", "clinic"] * 197],
        fate=lambda rows: rows.fate == "dead",
    )
    study = run_study(table, "fate", id="id", where="id!=Zork17", **QUICK)
    assert not re.search("Zork|770090", f"{study.to_dict()}{study.model.schema}")


def test_a_new_rare_label_is_scored_with_the_pool_and_flagged(folder):
    model = load(folder / "study/model.posterisk")
    table = pd.DataFrame({"age": 60, "job": "farmer", "stage": "II", "route": "by post"}, range(3))
    scored = model.score(table.assign(note=["(other)", "a new note", "none"]))
    assert scored.risk[0] == scored.risk[1] > scored.risk[2]
    assert scored["flags"].str.contains("rare or unseen").tolist() == [False, True, False]
    with pytest.warns(UserWarning, match="route ≠ screened. Outside that, and flagged: 3 of 3"):
        model.score(table.assign(note="none", route="screened"))


def test_rare_labels_in_another_cohort_are_no_concern_but_a_common_new_one_is(folder):
    def concerns(table):
        found = validate(folder / "study/model.posterisk", table, resamples=100).to_dict()
        return [each["code"] for each in found["findings"] if each["status"] == "concern"]

    assert "unseen-levels" not in concerns(patients(1))
    assert "unseen-levels" in concerns(
        patients(1).assign(note=lambda t: t.note.mask(t.index < 30, "nil"))
    )


def levels(source, **options):
    cohort = load_cohort(source, Plan(outcome="died", **options))
    return cohort.schema.predictors[0].levels


def table_of(*rare):
    return pd.DataFrame({"x": [*rare, *["common"] * 40][:40], "died": [0, 1] * 20})


def test_patients_are_counted_and_not_their_rows():
    table = table_of(*["shared"] * 5, *["mine"] * 6).assign(id=np.r_[:5, [5] * 6, 11:40])
    assert levels(table, id="id") == ("common", "shared", "(other)")
    assert levels(table) == ("common", "mine", "shared")


def test_numbers_answers_and_named_labels_stay(tmp_path):
    assert levels(table_of("7", "2.5", "b7"), categorical="x") == ("2.5", "7", "common", "(other)")
    assert levels(table_of("yes").replace("common", "no")) == ("no", "yes")
    (words := tmp_path / "words.csv").write_text("name,levels\nx,a = Asian | b = | 3 = Roma\n")
    table = table_of("a", "b", "Roma", "c")
    assert levels(table, dictionary=words) == ("a", "common", "Roma", "(other)")
    assert levels(table, columns={"X": {"levels": {"c": "C"}}}) == ("c", "common", "(other)")
    coded = table_of(2).replace("common", 1).astype(float)
    labels = {"x": {1: "common", 2: "rare"}}
    pyreadstat.write_sav(coded, str(file := tmp_path / "a.sav"), variable_value_labels=labels)
    assert levels(file) == ("common", "rare")
