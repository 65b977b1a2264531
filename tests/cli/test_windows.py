"""What goes wrong first on Windows: open files, long paths, and the shell's ways."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from posterisk.core.shell import command_line
from posterisk.report.overview import how_to_repair
from posterisk.study.folder import LONGEST_ADDITION
from tests.open_files import held_open
from tests.simulated import simulated_cohort

SHELL = "cmd" if os.name == "nt" else "posix"
STUDY = ["--outcome", "died", "--predictor", "age", "--folds", "2", "--jobs", "0"]


@pytest.fixture
def cohort(tmp_path):
    simulated_cohort().to_csv(tmp_path / "cohort.csv", index=False)
    return tmp_path / "cohort.csv"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_rerun_names_an_open_result_before_any_fitting(
    posterisk, cohort, tmp_path, coarse_pictures, monkeypatch
):
    out, written, write = tmp_path / "run", [], Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", lambda *a: written.append(a[0]) or write(*a))
    command = ["study", cohort, *STUDY, "--models", "logistic,boosting", "--out", out]
    assert posterisk(*command).status == 0
    before = files_in(out)
    assert any(path.name.endswith(".patient-risks.npz") for path in before)
    longest = max(len(str(path)) for path in (*before, *written) if path.is_relative_to(out))
    assert longest - len(str(out)) <= LONGEST_ADDITION
    with held_open(out / "predictions.csv"):
        ran = posterisk(*command, "--seed", "2", "--overwrite")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert f"predictions.csv in {out} is open in another program" in ran.err
    assert files_in(out) == before


def through_the_shell(*words, cwd):
    command = command_line([sys.executable, "-m", "posterisk", *words])
    return subprocess.run(command, shell=True, cwd=cwd, capture_output=True, encoding="utf-8")


def test_arguments_reach_the_command_as_they_were_typed(tmp_path, monkeypatch):
    monkeypatch.setattr("posterisk.core.shell.users_shell", lambda: SHELL)
    monkeypatch.setenv("unit", "expanded")
    table = simulated_cohort().rename(columns={"died": "died$unit"})
    table.to_csv(tmp_path / "my cohort[1].csv", index=False)
    (tmp_path / "my cohort1.csv").write_text("The other name, read as a pattern, matches this.")
    before = set(tmp_path.iterdir())
    options = ["--outcome", "died$unit", "--predictor", "age", "--where", "age>=60"]
    ran = through_the_shell("check", "my cohort[1].csv", *options, cwd=tmp_path)
    assert ran.stdout.startswith(f"{(table.age >= 60).sum()} rows"), ran.stderr
    assert set(tmp_path.iterdir()) == before


def test_an_error_that_is_sent_to_a_file_is_in_utf_8(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "Łódź.posterisk" in through_the_shell("serve", "Łódź.posterisk", cwd=tmp_path).stderr


def test_the_command_for_a_repair_quotes_whole_paths():
    said = how_to_repair(SimpleNamespace(replication=None, development=True), Path("my run"))
    assert said.endswith('posterisk study "my run/plan.toml" --out "my run" --overwrite')
