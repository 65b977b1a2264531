"""A study, its rerun, a validation, a scoring and their deletion, as one project."""

import io
import json
import shutil
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from posterisk.scoring.model import from_bytes
from tests.app.driving import App, User
from tests.simulated import simulated_cohort


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Elsewhere, half of the survivors die too, so the model's risks are far too low."""
    folder, elsewhere = tmp_path_factory.mktemp("files"), simulated_cohort(500, seed=2)
    elsewhere.loc[np.arange(500) % 2 == 0, "died"] = "yes"
    new = simulated_cohort(14, seed=3).drop(columns="died").rename(columns={"patient": "mrn"})
    new.loc[0, "age"] = 190
    for name, table in (("ward", simulated_cohort()), ("elsewhere", elsewhere), ("new", new)):
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def copies_of(app, cohort):
    held = (path for path in app.folder.rglob("*.csv") if path.read_bytes() == cohort.read_bytes())
    return len({path.stat().st_ino for path in held})


def listed(user, selector="#studies"):
    rows = user.page.locator(f"{selector} li")
    return rows.evaluate_all(
        "all => all.map(li => [+li.className.at(-1), li.querySelector('a, strong').textContent])"
    )


def make_study(user, files):
    user.begin(files / "ward.csv")
    user.audit()
    user.go("Next: question")
    user.pick("Outcome", "died")
    user.type("That is, I would act", "10")
    user.go("Next: predictors")
    for name in ("age", "marker", "smoker"):
        user.tick(name)
    user.type("Label of age", "Age at entry")
    user.type("Unit of age", "years")
    user.audit()
    user.go("Next: run")
    assert "a risk of 10%." in user.text("#question")
    assert "5-fold cross-validation" in user.text("#question")
    user.only_models("logistic")
    user.audit()
    user.go("Run the study")
    user.audit()
    out = user.finished()
    results = json.loads((out / "results.json").read_bytes())["models"]["logistic"]
    auc = "AUC {estimate:.3f} {low:.3f} to {high:.3f}".format(**results["auc"])
    assert auc in user.text("#figures")
    assert user.text("#predictors") == "Age at entry, marker, smoker"
    user.page.wait_for_function("document.querySelector('#figures img').naturalWidth > 0")
    assert "It has not been tested in a cohort from elsewhere." in user.text()
    user.page.click("#answers > summary")
    assert "Threshold 10% Predictors age, marker, smoker Models Logistic" in user.text("#answers")
    user.audit()
    return user.study


def run_again(user, study, files):
    for _ in range(2):
        user.visit(study)
        user.go("Change something and run again")
    user.type("That is, I would act", "20")
    user.go("Run")
    assert "Threshold: 10% → 20%" in user.text("#original")
    user.go("Run the study")
    user.finished()
    rerun = user.study
    assert (len([*user.app.folder.glob(".app/entries/*")]), user.text("h1")) == (
        2,
        "Predicting died, run 2",
    )
    assert copies_of(user.app, files / "ward.csv") == 1
    user.go("Set the two side by side")
    assert user.text("#differences") == "What differs Threshold 10% 20%"
    for each in (study, rerun):
        results = json.loads((user.app.out(each) / "results.json").read_bytes())
        assert f"{results['models']['logistic']['sensitivity']['estimate']:.1%}" in user.text()
    user.audit()
    return rerun


def fail_a_validation(user, study, rerun, files):
    user.visit(study)
    user.page.click("#rename > summary")
    user.page.get_by_label("New name").fill("Death: ward 1/2")
    user.go("Save the name")
    user.choose_file("Validate on another cohort", files / "elsewhere.csv")
    user.go("Match")
    user.audit()
    user.go("Run")
    user.go("Validate the model")
    user.page.wait_for_selector("#time-left:has-text('of 3')")
    user.finished()
    assert "Not fit to use" in user.text(".answer")
    user.audit()
    user.go("Death: ward 1/2")
    assert "Validation in elsewhere.csv Not fit to use" in user.text("#verdicts")
    for stale in ("has not been tested", "Validate it in other", "validate it on"):
        assert stale not in user.text()
    assert user.page.get_by_role("link", name="Open the calculator").count() == 0
    assert "Not fit" in from_bytes(user.download("Download the model")).about.conclusion.answer
    assert user.downloaded == "Death ward 1 2 - model.posterisk"
    user.audit()
    user.visit(rerun)
    assert "Another run of this study was found not fit" in user.text()


def share(user, study):
    (user.app.out(study) / "tables/my patients.csv").write_text("P00001")
    user.visit(study)
    with ZipFile(io.BytesIO(user.download("Download all that may be shared"))) as archive:
        names = {*archive.namelist()}
        assert not [name for name in names if b"P000" in archive.read(name)]
    assert names >= {"report.html", "manuscript.docx", "validation-1-report.html"}
    assert names >= {"model.posterisk", "figures/roc.png", "tables/models.csv"}
    assert not names & {"predictions.csv", "calculator.html"}
    assert not [name for name in names if name.startswith(".")]


def score(user, study, files):
    user.visit(study)
    user.choose_file("Score new patients anyway", files / "new.csv")
    assert "found not fit to use" in user.text("#failure")
    assert "age Age at entry years" in user.text("#expected")
    assert "current, former, never" in user.text("#expected")
    assert "only numbered" in user.text("#naming")
    user.tick("mrn")
    user.audit()
    user.go("Score the patients")
    scores = pd.read_csv(user.finished() / "scores.csv")
    assert user.text("#tally").startswith("14 rows")
    assert f"{scores['flags'].notna().sum()} flagged" in user.text("#tally")
    assert user.page.locator("#first-rows tbody td:first-child").all_inner_texts() == [
        *scores.mrn[:10]
    ]
    workbook = io.BytesIO(user.download("scores for Excel"))
    sheets = pd.read_excel(workbook, sheet_name=None, engine="openpyxl")
    assert user.downloaded == "Death ward 1 2 - Scores for new.csv - scores.xlsx"
    first, guide = sheets.values()
    assert ([*first.mrn], "Not fit to use" in guide.to_csv()) == ([*scores.mrn], True)
    assert "--carry mrn" in user.text("#command")
    user.audit()


def test_a_project_from_its_study_to_its_deletion(chromium, files, tmp_path):
    with App(tmp_path / "studies") as app, User(chromium, app) as user:
        study = make_study(user, files)
        rerun = run_again(user, study, files)
        fail_a_validation(user, study, rerun, files)
        share(user, study)
        score(user, study, files)

        user.visit(rerun)
        user.go("Change something and run again")
        user.go("Data")
        user.choose_file("Replace the file", files / "elsewhere.csv")
        app.out(study).rename(app.folder / "my first study")
        shutil.copytree(app.out(rerun), app.folder / "backup")
        other = app.upload(files / "ward.csv", "other.csv")
        user.visit("/")
        assert listed(user) == [
            [0, "A new study"],
            [0, "Death: ward 1/2"],
            [1, "Validation in elsewhere.csv"],
            [1, "Scores for new.csv"],
            [1, "Predicting died, run 2"],
            [1, "Predicting died, run 3"],
            [1, "Predicting died"],
        ]
        assert "Elsewhere: Not fit to use" in user.text("#studies")
        assert "File: ward.csv → elsewhere.csv" in user.text("#studies")
        user.audit()
        user.page.set_viewport_size({"width": 390, "height": 800})
        user.audit()
        user.go("Death: ward 1/2")
        user.audit()
        user.go("Delete")
        assert (len(listed(user, "#made")), "A new study" in user.text("#same-file")) == (5, True)
        user.audit()
        user.go("Delete it and all 5 made from it")
        assert listed(user) == [[0, "A new study"]]
        left = {path.name for path in (*app.folder.glob("*"), *app.folder.glob(".app/entries/*"))}
        assert left == {".app", "open-posterisk.html", app.out(other).name}
        user.visit(study)
        assert "It may have been deleted" in user.text()
        user.audit()


def test_a_project_by_keyboard_alone(chromium, files, tmp_path):
    def choose(label, file):
        user.tab_to(user.page.get_by_label(label))
        with user.page.expect_file_chooser() as chooser:
            keys.press("Space")
        with user.page.expect_navigation():
            chooser.value.set_files(files / file)
        user.settled()

    def follow(name):
        user.follow(user.named(name))

    def enter(target, text):
        presses = user.tab_to(target)
        keys.type(text)
        user.settled()
        return presses

    with App(tmp_path / "studies") as app, User(chromium, app) as user:
        keys = user.page.keyboard
        # Playwright does not wait for its first listener to be in place, and a key can beat it.
        user.page.on("filechooser", lambda _: None)
        user.visit("/")
        choose("Choose a file", "ward.csv")
        follow("Question")
        enter("#outcome", "d")
        enter("#threshold", "10\n")
        follow("Next: predictors")
        enter("[name=predictor][value=age]", " ")
        presses = enter("[name='label:age']", "Age") + enter("[name='unit:age']", "years")
        presses += enter("[name=predictor][value=marker]", " ")
        assert presses + enter("[name='label:marker']", "Marker\n") == 4
        follow("Next: run")
        enter("#methods > summary", "\n")
        enter("#models > summary", "\n")
        for box in user.page.locator("[name=models]").all():
            if box.is_checked() != (box.get_attribute("value") == "logistic"):
                enter(box, " ")
        follow("Run the study")
        user.finished()
        assert user.text("#predictors") == "Age, Marker"
        enter("#rename > summary", "\n")
        enter("#rename input", "Ward")
        follow("Save the name")
        follow("Change something and run again")
        enter("#threshold", "20\n")
        follow("Run")
        follow("Run the study")
        user.finished()
        follow("Set the two side by side")
        follow("Ward, run 2")
        choose("Validate on another cohort", "elsewhere.csv")
        follow("Run")
        follow("Validate the model")
        user.finished()
        choose("Score with the updated model", "new.csv")
        enter("[name=carry][value=mrn]", " ")
        follow("Score the patients")
        user.finished()
        assert [depth for depth, _ in listed(user, "#project")] == [0, 1, 2, 3]
        user.follow("#project li:first-child a")
        follow("Delete")
        follow("Delete only this one")
        assert [depth for depth, _ in listed(user)] == [0, 1, 2]
        follow("Ward, run 2")
        follow("Delete")
        follow("Delete it and all 2")
        assert not [*app.folder.rglob("*.csv")]
