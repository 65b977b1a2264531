import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from posterisk import load, run_study
from posterisk.study.planning.plan_file import plan_text

HERE = Path(__file__).parent
CENSORED = HERE / "censored"


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    return new == old


def assert_whole(again, released):
    """Every key of a released plan is in the plan that is written again, under today's name."""
    old = dict(released)
    derive = {name: " + ".join(parts) for name, parts in old.pop("sum").items()}
    derive |= {name: " / ".join(each["ratio"]) for name, each in old.get("derive", {}).items()}
    old |= {"where": old.pop("stratum"), "derive": derive}
    assert [key for key in old if not holds(again[key], old[key])] == []


@pytest.mark.parametrize("folder", [HERE, CENSORED], ids=["binary", "censored"])
def test_a_released_plan_opens_whole_and_runs(folder):
    released = tomllib.loads((folder / "plan.toml").read_text(encoding="utf-8"))
    result = run_study(folder / "plan.toml", jobs=1)
    again = tomllib.loads(plan_text(result.study.plan, folder))
    assert_whole(again, released)
    assert result.to_dict()["failed"] == {}
    assert result.model.key == released.get("save", "bayes")


def assert_scores(file, scores, **asked):
    """`scores` has a column for whatever is asked. Columns that are newer than it come last."""
    scored = load(file).score(file.with_name("patients.csv"), explain=True, **asked)
    expected = pd.read_csv(file.with_name(scores), keep_default_na=False)
    for name, value in asked.items():
        expected = expected[expected.pop(name) == value].reset_index(drop=True)
    scored = scored.iloc[:, : expected.shape[1]]
    pd.testing.assert_frame_equal(scored, expected, check_dtype=False, rtol=1e-8, atol=1e-10)


def test_a_version_1_file_still_gives_the_scores_that_it_gave():
    assert_scores(HERE / "version-1.posterisk", "scores.csv")


@pytest.mark.parametrize("horizon", [0.5, 5, 10])
def test_a_version_2_file_of_hazards_still_gives_the_scores_that_it_gave(horizon):
    assert_scores(HERE / "version-2.posterisk", "scores-2.csv", horizon=horizon)


@pytest.mark.parametrize("blanks", ["learned", "unknown"])
def test_a_studys_version_2_file_keeps_its_scores_of_unknown_values_and_its_words(blanks):
    assert_scores(CENSORED / "model.posterisk", "scores.csv", blanks=blanks)
    model = load(CENSORED / "model.posterisk")
    assert (model.about.action, model.about.validation.events) == ("offer a scan", 79)
    assert model.schema.columns[0].words.allowed == "18 to 110 years"


def test_a_released_program_runs(tmp_path):
    ran = subprocess.run([sys.executable, HERE / "program.py"], cwd=tmp_path, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
