from pathlib import Path

import pytest

from tests.cli.conftest import posterisk as posterisk

MODELS = Path(__file__).parents[1] / "released/models"


@pytest.mark.parametrize("name", ["model.R", "model.r", "model.sql", "MODEL.SQL"])
def test_one_model_always_gives_one_file(posterisk, name, tmp_path):
    command = ["export", MODELS / "cox-timed.posterisk", "--out", tmp_path / name, "--horizon", 2]
    ran = posterisk(*command)
    first = (tmp_path / name).read_bytes()
    assert (ran.status, b"by 2 years" in first) == (0, True)
    assert ("largest gap" in ran.err) == name.lower().endswith("sql")
    assert "Replaced" in posterisk(*command).err
    assert (tmp_path / name).read_bytes() == first


@pytest.mark.parametrize(
    ("model", "more", "said"),
    [
        ("logistic", ["--out", "model.txt"], "End --out in .R"),
        ("cox-timed", ["--out", "model.toml"], "--short and --save points"),
        ("bayes", ["--out", "model.toml"], "--save spline or --save logistic"),
        ("bayes", ["--out", "model.sql"], "--save spline or --save logistic"),
        ("logistic", ["--out", "model.R", "--horizon", 2], "Leave out --horizon"),
        ("cox-timed", ["--out", "model.sql", "--horizon", 99], "Set --horizon within"),
        ("cox-timed", ["--out", "a.R", "--horizon", 1, "--horizon", 2], "Export once for each"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(posterisk, model, more, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = posterisk("export", MODELS / f"{model}.posterisk", *more)
    assert (ran.status, said in ran.err, list(tmp_path.iterdir())) == (2, True, [])
