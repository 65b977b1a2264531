import errno
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from posterisk import load, run_study
from posterisk.cli.main import main
from tests.simulated import QUICK, simulated_cohort

TABLE = simulated_cohort()
ROLES = ["--outcome", "died", "--id", "patient", "--site", "clinic"]
STUDY = [*ROLES, "--models", "logistic,single", "--jobs", "1"]
CORE = [
    "auc",
    "brier",
    "log_loss",
    "calibration_slope",
    "calibration_in_the_large",
    "oe_ratio",
    "ece",
    "ici",
]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "cohort.csv"
    TABLE.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def run(cohort):
    with pytest.raises(SystemExit, match="0"):
        main(["study", str(cohort), *STUDY, "--out", str(cohort.parent / "run")])
    return cohort.parent / "run"


@pytest.fixture(scope="module")
def model(run):
    return run / "model.posterisk"


def results_in(folder):
    return json.loads((folder / "results.json").read_bytes())


def test_a_study_fills_its_folder(run):
    names = {path.name for path in run.iterdir()} - {".posterisk"}
    assert names == {
        "manuscript.docx",
        "report.html",
        "results.json",
        "predictions.csv",
        "model.posterisk",
        "plan.toml",
        "dictionary.csv",
        "figures",
        "tables",
    }
    results = results_in(run)
    assert results["saved_model"] == "logistic"
    counts = {name: results["cohort"][name] for name in ("rows", "events", "predictors")}
    assert counts == {"rows": 300, "events": (TABLE["died"] == "yes").sum(), "predictors": 4}
    for metric in CORE:
        value = results["models"]["logistic"][metric]
        assert value["low"] <= value["estimate"] <= value["high"]
    assert "P000" not in (run / "report.html").read_text(encoding="utf-8")


def test_the_written_plan_repeats_the_study_to_the_byte(posterisk, run):
    again = run.with_name("again")
    ran = posterisk("study", run / "plan.toml", "--jobs", 2, "--out", again)
    assert ran.status == 0
    assert f"{results_in(run)['models']['logistic']['auc']['estimate']:.3f}" in ran.out
    assert "Fitting" in ran.err
    for name in ("results.json", "predictions.csv", "model.posterisk", "plan.toml", "report.html"):
        assert (again / name).read_bytes() == (run / name).read_bytes(), name
        assert str(run.parent).encode() not in (run / name).read_bytes(), name


def test_python_gives_the_commands_numbers(run):
    result = run_study(TABLE, outcome="died", jobs=1, **QUICK | {"resamples": 2000})
    assert result.to_dict()["models"] == results_in(run)["models"]
    assert "Logistic regression" in result._repr_html_()


def test_a_different_study_is_replaced_only_with_overwrite(posterisk, cohort, run):
    before = results_in(run)
    ran = posterisk("study", cohort, *STUDY, "--seed", 1, "--out", run)
    assert (ran.status, results_in(run)) == (2, before)
    assert "--overwrite" in ran.err


def test_a_study_that_fills_the_disk_finishes_when_run_again(
    posterisk, cohort, run, tmp_path, monkeypatch
):
    write, room = Path.write_bytes, iter(range(4))

    def until_full(path, content):
        write(path, content)
        if path.parent.name == "jobs" and next(room, None) is None:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        stopped = posterisk("study", cohort, *STUDY, "--out", tmp_path)
    assert (stopped.status, "No space left" in stopped.err) == (1, True)
    assert [path.suffix for path in (tmp_path / ".posterisk" / "jobs").iterdir()] == [".npz"] * 4
    # The saved model has two of those files: its fit, and the finished model.
    assert "3 kept" in posterisk("study", cohort, *STUDY, "--out", tmp_path).err
    assert results_in(tmp_path) == results_in(run)


def test_a_patient_scores_the_same_alone_shuffled_and_with_columns_reordered(
    posterisk, model, tmp_path
):
    def scored(table):
        table.to_csv(tmp_path / "patients.csv", index=False)
        ran = posterisk("score", model, tmp_path / "patients.csv", "--explain")
        return pd.read_csv(io.StringIO(ran.out), index_col="patient", dtype={"flags": str})

    whole = scored(TABLE)
    assert list(whole)[:6] == ["risk", "low", "high", "epistemic", "aleatoric", "p_above_threshold"]
    assert whole["risk"].tolist() == pytest.approx(load(model).score(TABLE)["risk"], abs=1e-11)
    for table in (TABLE[7:8], TABLE.sample(frac=1, random_state=0).iloc[:, ::-1]):
        expected = whole.loc[table["patient"]]
        pd.testing.assert_frame_equal(
            scored(table), expected, check_dtype=False, rtol=0, atol=1e-11
        )


def test_evaluate_gives_a_studys_figures_from_its_predictions(posterisk, run, tmp_path):
    risks = ["--risk", "logistic", "--risk", "single"]
    ran = posterisk(
        "evaluate", run / "predictions.csv", "--outcome", "outcome", *risks, "--out", tmp_path
    )
    assert ran.status == 0
    for metric in CORE:
        ours, theirs = (results_in(each)["models"]["single"][metric] for each in (run, tmp_path))
        assert theirs["estimate"] == pytest.approx(ours["estimate"])


def test_validate_judges_the_saved_model_and_offers_an_update(posterisk, model, tmp_path):
    new = simulated_cohort(500, seed=1)
    new.to_csv(tmp_path / "new.csv", index=False)
    ran = posterisk("validate", model, tmp_path / "new.csv", "--out", tmp_path / "out")
    assert ran.status == 0
    assert "updated.posterisk" in ran.out
    event = new["died"] == "yes"
    auc = results_in(tmp_path / "out")["models"]["logistic"]["auc"]["estimate"]
    assert auc == pytest.approx(roc_auc_score(event, load(model).score(new)["risk"]))
    updated = load(tmp_path / "out" / "updated.posterisk")
    assert updated.score(new)["risk"].mean() == pytest.approx(event.mean(), abs=0.005)


@pytest.mark.parametrize("command", ["validate", "evaluate"])
def test_a_report_that_leaves_the_hospital_can_hide_small_counts(
    posterisk, model, command, tmp_path
):
    new = simulated_cohort(120, seed=1).assign(clinic=["tiny"] * 3 + ["large"] * 117)
    new.assign(risk=load(model).score(new)["risk"]).to_csv(tmp_path / "new.csv", index=False)
    inputs = [model] if command == "validate" else ["--risk", "risk"]
    for flags, shown in (([], True), (["--hide-small-counts"], False)):
        out = tmp_path / str(shown)
        ran = posterisk(command, *inputs, tmp_path / "new.csv", *ROLES, *flags, "--out", out)
        assert ran.status == 0
        assert ('"rows": 3,' in (out / "results.json").read_text(encoding="utf-8")) == shown


def test_check_exits_zero_on_a_leak(posterisk, tmp_path):
    TABLE.assign(buried=TABLE["died"]).to_csv(tmp_path / "cohort.csv", index=False)
    ran = posterisk("check", tmp_path / "cohort.csv", *ROLES, "--json")
    checked = json.loads(ran.out)
    assert (ran.status, checked["cohort"]["rows"]) == (0, 300)
    assert ("leak", "concern") in [(each["code"], each["status"]) for each in checked["findings"]]


@pytest.mark.parametrize(
    ("table", "flags", "said"),
    [
        (TABLE, ["--outcome", "deid"], "Did you mean 'died'?"),
        (TABLE, ["--drop", "[bold]age"], "[bold]age"),
        (TABLE, ["--missing", "age"], "COL=VALUE"),
        (TABLE, ["--threshold", "10"], "threshold"),
        (TABLE.assign(died="yes"), [], "'died'"),
        (TABLE.assign(died=TABLE["smoker"]), [], "'died'"),
        (TABLE.assign(died=["yes"] * 3 + ["no"] * 297), [], "Too few events"),
        (pd.DataFrame(), [], "cohort.csv"),
        (None, [], "cohort.csv"),
    ],
)
def test_a_mistake_exits_two_and_writes_nothing(posterisk, tmp_path, table, flags, said):
    if table is not None:
        table.to_csv(tmp_path / "cohort.csv", index=False)
    ran = posterisk("study", tmp_path / "cohort.csv", *STUDY, *flags, "--out", tmp_path / "run")
    assert ran.status == 2
    assert said in ran.err
    assert not (tmp_path / "run").exists()


def test_a_damaged_model_exits_two_and_leaves_earlier_scores(posterisk, model, cohort, tmp_path):
    (tmp_path / "bad.posterisk").write_bytes(model.read_bytes()[:-500])
    (tmp_path / "scores.csv").write_text("earlier")
    ran = posterisk("score", tmp_path / "bad.posterisk", cohort, "--out", tmp_path / "scores.csv")
    assert (ran.status, (tmp_path / "scores.csv").read_text()) == (2, "earlier")
    assert "damaged" in ran.err
    assert len(list(tmp_path.iterdir())) == 2


def test_scores_never_replace_the_patients(posterisk, model, cohort):
    before = cohort.read_bytes()
    assert posterisk("score", model, cohort, "--out", cohort).status == 2
    assert cohort.read_bytes() == before


def test_help_and_score_load_no_fitting_library(model, cohort):
    for arguments in (["--help"], ["score", model, cohort]):
        command = [sys.executable, "-X", "importtime", "-m", "posterisk", *arguments]
        imports = subprocess.run(command, capture_output=True, check=True).stderr.decode()
        loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "typer" in loaded
        assert not loaded & {"jax", "xgboost", "sklearn", "matplotlib", "statsmodels"}
        assert ("pydantic" in loaded) == (arguments[0] == "score")


def test_a_folder_is_refused_as_the_file_to_write(posterisk, model, cohort, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert posterisk("score", model, cohort, "--out", ".").status == 2


def test_scores_that_do_not_line_up_with_the_file_come_with_a_warning(posterisk, model, tmp_path):
    lines = TABLE.drop(columns="patient").head(3).to_csv(index=False).splitlines()
    (tmp_path / "gap.csv").write_text("\n".join([*lines[:2], ",,,,,", *lines[2:]]))
    assert "before line 4" in posterisk("score", model, tmp_path / "gap.csv").err


def test_a_tilde_is_the_home_folder(cohort, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(cohort.parent))
    run_study("~/cohort.csv", "died", **QUICK, jobs=1).model.save("~/home.posterisk")
    assert load("~/home.posterisk").key == load(cohort.parent / "home.posterisk").key
