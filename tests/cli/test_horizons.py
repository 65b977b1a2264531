"""`score` and `calculator` say which time their risks are by, or that they cannot."""

import io
from dataclasses import replace

import pandas as pd
import pytest

from tests.scoring import examples

MODEL, VALUES = examples.timed_model(), examples.cohort(rows=5, seed=1)[1]


@pytest.fixture
def score(posterisk, tmp_path):
    examples.table(MODEL.schema, VALUES).to_csv(tmp_path / "patients.csv", index=False)

    def run(*flags, model=MODEL):
        model.save(tmp_path / "model")
        return posterisk("score", tmp_path / "model", tmp_path / "patients.csv", *flags)

    return run


@pytest.mark.parametrize(("flags", "time"), [((), 5), (("--horizon", "2.5"), 2.5)])
def test_the_scores_are_by_one_time_which_is_named(score, flags, time):
    ran = score(*flags)
    expected = MODEL.posterior.at(time).risk_draws(VALUES).mean(axis=0)
    assert pd.read_csv(io.StringIO(ran.out))["risk"].to_numpy() == pytest.approx(expected)
    assert f"risks of 'relapse' = 'yes' by {time} years." in ran.err
    assert ("chosen for the risk by 5 years" in ran.err) == (time != 5)


@pytest.mark.parametrize(
    ("model", "times", "said"),
    [
        (MODEL, ["10.5"], "up to 10"),
        (MODEL, ["0"], "above 0"),
        (MODEL, ["nan"], "above 0"),
        (MODEL, ["5", "10"], "once for each --horizon"),
        (examples.model(), ["5"], "Leave out --horizon"),
    ],
)
def test_a_wrong_horizon_is_refused_before_any_output(score, tmp_path, model, times, said):
    (out := tmp_path / "scores.csv").write_text("earlier")
    ran = score(*(f"--horizon={time}" for time in times), "--out", out, model=model)
    assert (ran.status, ran.out, out.read_text()) == (2, "", "earlier")
    assert said in ran.err


@pytest.mark.parametrize("unit", ["years", None])
def test_a_calculator_without_a_unit_of_time_is_written_with_a_warning(posterisk, tmp_path, unit):
    outcome = MODEL.schema.outcome
    frame = outcome.follow_up.model_copy(update={"unit": unit})
    outcome = outcome.model_copy(update={"follow_up": frame})
    replace(MODEL, schema=MODEL.schema.model_copy(update={"outcome": outcome})).save(tmp_path / "m")
    ran = posterisk("calculator", tmp_path / "m", "--out", tmp_path / "page.html")
    assert (ran.status, "--time-unit" in ran.err) == (0, unit is None)
