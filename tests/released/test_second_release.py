import io
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZipFile

import pandas as pd
import pytest

from posterisk import load, run_study
from posterisk.models.regression.logistic import LogisticClassifier
from posterisk.study.planning.plan_file import plan_text
from tests.app.driving import App, User, until
from tests.released.test_released import assert_whole
from tests.service.conftest import chromium  # noqa: F401

HERE = Path(__file__).parent
MODELS, DERIVED = HERE / "models", HERE / "derived"
SCORES = pd.read_csv(MODELS / "scores.csv", index_col="model")
STUDY, SCORING, VALIDATION, DRAFT = (
    f"/studies/2027-01-02-{name}"
    for name in ("cohort", "score-new", "validate-elsewhere", "unfinished")
)


@pytest.mark.parametrize("kind", SCORES.index.unique())
def test_each_kind_of_model_gives_the_risks_that_it_gave_also_once_saved_again(kind, tmp_path):
    expected = SCORES.loc[kind].reset_index(drop=True)
    released = load(MODELS / f"{kind}.posterisk")
    released.save(tmp_path / "again.posterisk")
    for model in (released, load(tmp_path / "again.posterisk")):
        scored = model.score(MODELS / "patients.csv")[expected.columns]
        pd.testing.assert_frame_equal(scored, expected, check_dtype=False, rtol=1e-8, atol=1e-10)


@pytest.fixture
def released_penalty(monkeypatch):
    """That release cross-validated the ridge penalty. All else must still give its numbers."""
    learn = LogisticClassifier._learn

    def as_released(self, training, rng):
        penalty = self._cross_validated_penalty(training, rng)
        return learn(replace(self, penalty=penalty), training, rng)

    monkeypatch.setattr(LogisticClassifier, "_learn", as_released)


def test_a_plan_with_formulas_and_a_stratum_opens_whole_and_gives_its_predictions(released_penalty):
    released = tomllib.loads((DERIVED / "plan.toml").read_text(encoding="utf-8"))
    assert all(released[key] for key in ("derive", "sum", "stratum"))
    result = run_study(DERIVED / "plan.toml", jobs=0)
    again = tomllib.loads(plan_text(result.study.plan, DERIVED))
    assert_whole(again, released)
    expected, found = pd.read_csv(DERIVED / "predictions.csv"), result.predictions
    assert found[["row", "fold"]].equals(expected[["row", "fold"]])
    # A patient with a blank has that value drawn, by a copula that a later release may improve.
    complete = pd.read_csv(DERIVED / "cohort.csv").notna().all(axis=1)[expected.row - 1].to_numpy()
    assert found.logistic[complete].to_numpy() == pytest.approx(expected.logistic[complete], 1e-3)
    assert result.to_dict()["words"]["stage"]["levels"]["III"] == "Distant"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released") / "studies"
    shutil.unpack_archive(HERE / "app.zip", folder)
    with App(folder) as running:
        yield running


def page(app, path, **asked):
    return app.request("GET", path, asked).raise_for_status().text


def test_the_apps_folder_shows_every_entry_with_its_answers_and_results(app):
    home = page(app, "/")
    assert all(entry in home for entry in (STUDY, SCORING, VALIDATION, DRAFT))
    assert "Relapse in a simulated cohort" in page(app, STUDY)
    assert all("the evidence is too thin" in page(app, each) for each in (STUDY, VALIDATION))
    assert page(app, f"{SCORING}/files/scores.csv").startswith("patient,risk,")
    assert "Age" in page(app, f"{VALIDATION}/files/calculator.html")
    assert "A simulated draft" in page(app, f"{DRAFT}/question", wait=1)


def test_the_apps_folder_opens_as_one_project(chromium, tmp_path):  # noqa: F811
    shutil.unpack_archive(HERE / "app.zip", tmp_path / "studies")
    with App(tmp_path / "studies") as app, User(chromium, app) as user:
        app.out(STUDY).rename(app.folder / "renamed")
        steps = (f"{DRAFT}/{step}" for step in ("data", "question", "predictors", "run"))
        for path in ("/", *steps, SCORING, VALIDATION, STUDY):
            user.visit(path)
            assert "That did not work" not in user.text()
            user.audit()
        assert "Validation in elsewhere.csv Not yet fit to use" in user.text("#verdicts")
        assert "120 patients, with 53 events" in user.text("#figures")
        assert user.page.locator("#project .depth-1").count() == 2
        with ZipFile(io.BytesIO(user.download("Download all that may be shared"))) as shared:
            assert {*shared.namelist()} == {
                "results.json", "plan.toml", "dictionary.csv", "model.posterisk", "calculator.html",
            }  # fmt: skip
        user.go("Delete")
        assert user.page.locator("#made li").count() == 2
        user.go("Validation in elsewhere.csv")
        user.go("Delete")
        user.go("Delete it")
        assert "validate it on a cohort" in user.page.text_content("#judgement")
        user.go("Delete")
        user.go("Delete it and the one made from it")
        assert [path.name for path in app.folder.rglob("*.csv")] == ["unfinished.csv"]


def test_a_study_in_the_apps_folder_can_be_run_again(app, released_penalty):
    copy = app.request("POST", f"{STUDY}/again").headers["location"]
    copy = "/".join(urlsplit(copy).path.split("/")[:3])
    app.request("POST", f"{copy}/run", {"anyway": "true"})
    until(lambda: 'id="record"' in page(app, copy))
    before, after = (pd.read_csv(app.out(each) / "predictions.csv") for each in (STUDY, copy))
    pd.testing.assert_frame_equal(after.drop(columns="logistic"), before.drop(columns="logistic"))
    here = run_study(app.out(copy) / "plan.toml", jobs=0).predictions
    pd.testing.assert_series_equal(here.logistic, before.logistic, rtol=1e-3)
