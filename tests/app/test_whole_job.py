"""From upload to manuscript in a browser, against the commands' own bytes."""

import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.app.driving import User
from tests.simulated import simulated_cohort


def posterisk(*arguments, cwd):
    subprocess.run([sys.executable, "-m", "posterisk", *map(str, arguments)], cwd=cwd, check=True)


def results_in(folder):
    """The plan is left out, as it gives the way to the cohort."""
    files = (path for path in folder.rglob("*") if ".posterisk" not in path.parent.parts)
    found = {path.relative_to(folder): path for path in files if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if name.name != "plan.toml"}


def assert_same(ours, theirs):
    ours, theirs = results_in(ours), results_in(theirs)
    assert len(ours) > 10
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    """With an undeclared code for a missing age."""
    table, path = simulated_cohort(), tmp_path_factory.mktemp("files") / "ward.csv"
    table.loc[:14, "age"] = 999
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def study(app, chromium, coded):
    with User(chromium, app) as user:
        user.begin(coded)
        assert "300 rows and 7 columns" in user.text()
        user.type("Label of age", "Age at entry")
        user.type("Unit of age", "years")
        user.go("Next: question")
        user.pick("Outcome", "died")
        user.type("To reach one patient", "5")
        assert user.page.input_value("#threshold") == "20"
        user.go("Next: predictors")
        for name in ("age", "marker", "smoker"):
            user.tick(name)
        user.press("Read 999 in “age” as missing")
        assert "999" not in user.text("#checks")
        user.go("Next: run")
        user.only_models("logistic")
        user.go("Run the study")
        user.finished()
        return user.study


def test_a_binary_study_gives_the_commands_bytes(user, study, coded, tmp_path):
    (tmp_path / "plan.toml").write_text(f"""
        cohort = '{coded}'
        outcome = "died"
        predictor = ["age", "marker", "smoker"]
        missing = {{age = ["999"]}}
        threshold = 0.2
        models = ["logistic"]
        columns.age = {{label = "Age at entry", unit = "years"}}
    """)
    posterisk("study", "plan.toml", "--out", "run", cwd=tmp_path)
    assert_same(user.app.out(study), tmp_path / "run")
    user.visit(study)
    for link, name in (
        ("Download the manuscript", "manuscript.docx"),
        ("Download the model", "model.posterisk"),
        ("Download the report", "report.html"),
    ):
        assert user.download(link) == (tmp_path / "run" / name).read_bytes()
    posterisk("calculator", "run/model.posterisk", "--out", "page.html", cwd=tmp_path)
    assert user.download("Download the calculator") == (tmp_path / "page.html").read_bytes()


def test_the_report_and_the_calculator_open(user, study):
    user.visit(study)
    with user.context.expect_page() as report:
        user.page.get_by_role("link", name="Open the report").click()
    report.value.wait_for_function("document.images[0]?.naturalWidth > 0")
    with user.context.expect_page() as calculator:
        user.page.get_by_role("link", name="Open the calculator").click()
    calculator.value.click("#example:enabled")
    assert "Age at entry" in calculator.value.inner_text("#patient")
    assert "%" in calculator.value.inner_text("#answer")


def repeated(user, tmp_path):
    """Run the command that the page shows, and give what it wrote."""
    command = shlex.split(user.page.inner_text("#command"))
    posterisk(*command[1:], cwd=tmp_path)
    return tmp_path / command[command.index("--out") + 1]


def test_new_patients_are_scored(user, study, tmp_path):
    patients = simulated_cohort(12, seed=1).drop(columns="died")
    patients.drop(columns="marker").to_csv(tmp_path / "short.csv", index=False)
    patients.to_excel(tmp_path / "new patients.xlsx", index=False)
    user.visit(study)
    user.choose_file("Score new patients", tmp_path / "short.csv")
    assert "Look at marker." in user.text("#fit")
    assert user.page.is_disabled("#start button")
    user.tick("Add what each predictor contributes")
    user.choose_file("Replace the file", tmp_path / "new patients.xlsx")
    user.go("Score the patients")
    user.finished()
    scores = user.download("Download them as CSV")
    assert (len(scores.splitlines()), b"shap:age" in scores) == (13, True)
    assert scores == repeated(user, tmp_path).read_bytes()


def test_the_model_is_validated_on_a_cohort_with_other_codes(user, study, tmp_path):
    other = simulated_cohort(400, seed=2).replace({"died": {"yes": "dead", "no": "alive"}})
    other.to_csv(tmp_path / "other.csv", index=False)
    user.visit(study)
    user.choose_file("Validate on another cohort", tmp_path / "other.csv")
    user.go("Question")
    assert "Look at 'died'" in user.text("#checks")
    user.pick("dead", "The event")
    user.page.click("#about-rows > summary")
    user.type("Keep only rows with", "age >= 45")
    kept = other[other.age >= 45]
    assert f"{len(kept)} patients, {(kept.died == 'dead').sum()} events" in user.text("#checks")
    user.go("Next: run")
    user.go("Validate the model")
    assert_same(user.finished(), repeated(user, tmp_path))


def test_a_validation_is_told_of_its_own_patients_and_of_other_units_before_it_runs(
    user, study, coded, tmp_path
):
    user.visit(study)
    user.choose_file("Validate on another cohort", coded)
    user.go("Run")
    assert "Test it on new patients" in user.text("#checks")
    assert user.text("#start button") == "Run anyway"
    other = simulated_cohort(400, seed=2)
    other.assign(marker=other.marker * 88).to_csv(tmp_path / "other.csv", index=False)
    user.go("Data")
    user.choose_file("Replace the file", tmp_path / "other.csv")
    user.go("Run")
    assert "Test it on new patients" not in user.text()
    user.go("Go there")
    assert "'marker' seems to be on another scale" in user.text()


def test_a_change_runs_beside_the_first_study_and_fits_nothing_again(user, study):
    first = user.app.out(study)
    before = results_in(first)
    user.visit(study)
    user.go("Change something and run again")
    assert user.page.input_value("#trade_off") == "5"
    user.type("The event in words", "death on the ward")
    user.go("Run")
    fits = user.app.out(user.study) / ".posterisk/jobs"
    copied = {path: path.stat().st_mtime_ns for path in fits.iterdir()}
    user.go("Run the study")
    second = user.finished()
    assert "death on the ward" in (second / "report.html").read_text(encoding="utf-8")
    assert len(copied) >= 6
    assert sum(path.stat().st_mtime_ns == time for path, time in copied.items()) >= 6
    assert results_in(first) == before


def test_a_censored_study_gives_the_commands_bytes(user, tmp_path):
    rng, table = np.random.default_rng(0), simulated_cohort(400)[["age", "marker"]]
    times = rng.exponential(size=(3, 400)) * [[900], [900], [2500]]
    times[1] /= np.exp(0.06 * (table.age - 60))
    table["days"] = times.min(axis=0).round() + 1
    table["status"] = pd.Series(times.argmin(axis=0)).map({0: "left", 1: "stroke", 2: "died"})
    table.to_csv(tmp_path / "strokes.csv", index=False)
    user.begin(tmp_path / "strokes.csv")
    user.go("Next: question")
    user.pick("Outcome", "status")
    user.tick("No: follow-up varies")
    user.pick("Follow-up time", "days")
    user.pick("stroke", "The event")
    user.pick("died", "Another event that rules it out")
    user.pick(f"left in {(table.status == 'left').sum()} rows", "No event so far (censored)")
    assert "Half of the events had come by" in user.text("#horizon-said")
    user.type("Horizon", "365; 730")
    user.go("Next: predictors")
    user.press("Tick all")
    user.go("Next: run")
    user.only_models("cox")
    user.go("Run the study")
    flags = "--outcome status --event stroke --competing died --censored left --time days "
    flags += "--horizon 365 --horizon 730 --predictor age --predictor marker --models cox"
    out = user.finished()
    posterisk("study", "strokes.csv", *flags.split(), "--out", "run", cwd=tmp_path)
    assert_same(out, tmp_path / "run")
    assert user.download("Download the manuscript") == (out / "manuscript.docx").read_bytes()
    assert_same(out, repeated(user, tmp_path))

    study = user.study
    user.choose_file("Score new patients", tmp_path / "strokes.csv")
    assert user.text("#horizon-hint") == "The study's is 365 days."
    table.assign(weeks=table.days / 7).to_csv(tmp_path / "weeks.csv", index=False)
    user.visit(study)
    user.choose_file("Validate on another cohort", tmp_path / "weeks.csv")
    user.go("Next: question")
    assert user.text("#horizon-hint") == "The study's is 365 days."
    user.pick("Follow-up time", "weeks")
    user.go("Run")
    assert "Times were converted to the model's unit" in user.page.content().replace("&#39;", "'")


def test_a_commands_folder_is_listed_changed_and_deleted(user, cohort):
    flags = "--outcome died --drop noise --id patient --where age>40 --models logistic --folds 2"
    posterisk("study", cohort, *flags.split(), "--out", "by-hand", cwd=user.app.folder)
    user.visit("/")
    user.page.click("#study-by-hand a")
    assert "by-hand/plan.toml" in user.text("#command")
    user.audit()
    user.go("Change something and run again")
    assert "outside the app's folder" in user.text()
    user.choose_file("Choose a file", cohort)
    user.go("Run")
    kept = pd.read_csv(cohort).query("age > 40")
    assert f"{len(kept)} patients" in user.text("#checks")
    assert "The predictors are clinic, age, marker, smoker." in user.text("#question")
    user.audit()
    user.visit("/studies/by-hand")
    user.go("Delete")
    user.go("Keep it")
    assert (user.app.folder / "by-hand/report.html").exists()
    user.go("Delete")
    user.go("Delete only this one")
    assert not (user.app.folder / "by-hand").exists()
    assert cohort.exists()
