"""Derived columns as the outcome, the time, a weight, a subgroup or a rival, in simulated data."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from posterisk import PosteriskError, evaluate, load, read_cohort, run_study, validate
from posterisk.cli.main import app
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.options import CohortOptions
from posterisk.core.options.validation import validated
from tests.cohort.tables import load_validation_cohort


def registry(seed, rows=300):
    """Return an export that splits the status and the time in two, and the same patients tidied."""
    rng = np.random.default_rng(seed)
    age, marker = rng.integers(40, 90, rows), rng.lognormal(size=rows).round(2) + 0.1
    times = rng.exponential([1500, 900, 2500], (rows, 3))
    times[:, 1] *= np.exp((65 - age) / 20)
    status, days = times.argmin(axis=1), np.ceil(times.min(axis=1))
    shared = pd.DataFrame({"age": age, "marker": marker, "sex": rng.choice(["F", "M"], rows)})
    export = shared.assign(
        vital=np.where(status > 0, "Dead", "Alive"),
        cause=np.where(status == 1, "Cancer", "Alive or other"),
        days_to_death=np.where(status > 0, days, np.nan),
        days_to_contact=np.where(status > 0, np.nan, days),
    )
    return export, shared.assign(status=status, t=days)


EXPORT, TIDY = registry(0)
DERIVE = [
    "status = if(cause = 'Cancer', 1, if(vital = 'Dead', 2, 0))",
    "t = coalesce(days_to_death, days_to_contact)",
]
TIMED = {"outcome": "status", "event": 1, "competing": 2, "time": "t", "horizon": 730}
QUICK = {"models": "cox", "folds": 2, "jobs": 0, "resamples": 100}


def cohort_of(*derive, table=EXPORT, **options):
    given = TIMED | {"derive": [*DERIVE, *derive]} | options
    return load_cohort(table, validated(CohortOptions, given))


def predictors(*derive, **options):
    return [each.name for each in cohort_of(*derive, **options).schema.predictors]


def test_a_derived_status_and_time_give_the_tidy_files_cohort_without_their_sources():
    cohort = cohort_of()
    assert cohort.digest == cohort_of(table=TIDY, derive={}).digest
    assert cohort.schema.outcome.time_unit == "days"
    frame = read_cohort(EXPORT, derive=DERIVE, **TIMED)
    pd.testing.assert_frame_equal(frame, read_cohort(TIDY, **TIMED))


@pytest.mark.parametrize(
    ("derive", "options", "expected"),
    [
        (["w = if(age > 70, 2, 1)"], {"weight": "w"}, "marker sex"),
        (["w = if(age > 70, 2, 1)"], {"weight": "w", "predictor": ["age"]}, "age"),
        (["w = if(status = 1, 1, 3)"], {"weight": "w"}, "age marker sex"),
        (["old = age >= 65"], {"subgroup": "old"}, "age marker sex"),
        (["old = age >= 65"], {"where": "old=1"}, "age marker sex"),
        (["r = marker / age"], {"subgroup": "r"}, "age marker sex"),
        (["r = marker / age"], {"subgroup": "r", "numeric": "r"}, "r sex"),
        (["r = marker / age", "high = r > 0.02"], {"subgroup": "high"}, "r sex"),
        (["r = marker / age"], {"where": "r<1"}, "r sex"),
        (["r = marker / age"], {"drop": "r"}, "sex"),
        (["lp = age / 9 + marker", "p = exp(lp)"], {"compare": "p"}, "age marker sex"),
        (["r = age / marker", "l = log(r)"], {"added": "marker"}, "age l marker sex"),
        (["y = t / 365.25"], {"time": "y", "horizon": 2}, "age marker sex"),
    ],
)
def test_which_sources_stay_predictors(derive, options, expected):
    assert predictors(*derive, **options) == expected.split()


@pytest.mark.parametrize(
    ("derive", "options", "said"),
    [
        (["x = coalesce(days_to_death, 0)"], {}, "'days_to_death', from which 't' is derived too"),
        (["d = vital = 'Dead'", "x = d * age"], {}, "'vital', from which 'status' is derived"),
        (["x = marker * days_to_contact"], {"added": "marker"}, "may give the answer away"),
        (["x = log(t)"], {"predictor": "x"}, "'t' is the outcome, time or id"),
        (["x = -t"], {"compare": "x"}, "'t' is the outcome, time or id"),
        (["s = age + 1", "x = s * marker"], {"compare": "s"}, "would hold its rival"),
        (["x = log(age - 50)"], {"subgroup": "x"}, "where age - 50 is not above 0"),
    ],
)
def test_nothing_leaks_through_a_source(derive, options, said):
    with pytest.raises(PosteriskError, match=said):
        cohort_of(*derive, **options)


def test_an_age_at_the_start_of_follow_up_is_no_leak_and_an_age_at_its_end_is():
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(TIDY.index, "D")
    table = TIDY.drop(columns=["t", "age"]).assign(
        born=start - pd.to_timedelta(TIDY.age * 365, "D"),
        start=start,
        end=start + pd.to_timedelta(TIDY.t, "D"),
    )
    derive = {"t": "days(start, end)", "age": "years(born, start)"}
    cohort = cohort_of(table=table, derive=derive, subgroup="age")
    assert [each.name for each in cohort.schema.predictors] == ["marker", "sex", "age"]
    assert cohort.target.time.tolist() == TIDY.t.tolist()
    with pytest.raises(PosteriskError, match="'age' uses 'end'"):
        cohort_of(table=table, derive=derive | {"age": "years(born, end)"})


def test_a_stray_cell_or_an_impossible_result_stops_only_in_a_row_that_is_kept():
    row = int(EXPORT.days_to_death.notna().argmax())
    stray = EXPORT.assign(days_to_death=EXPORT.days_to_death.astype(object))
    stray.loc[row, "days_to_death"] = "12o"
    with pytest.raises(PosteriskError, match="from which 't' is derived, is not a number in 1 row"):
        cohort_of(table=stray)
    assert cohort_of(table=stray, missing={"days_to_death": "12o"}).excluded.no_outcome == 1
    assert cohort_of("w = 1 / (age - 40)", weight="w", where="age>40").target.sampling


def test_another_cohort_is_read_by_the_saved_rules_of_the_sources():
    def coded(table):
        return table.assign(days_to_death=table.days_to_death.fillna(9999))

    schema = cohort_of(table=coded(EXPORT), missing={"days_to_death": 9999}).schema
    export, tidy = registry(1)
    read = [load_validation_cohort(each, schema, CohortOptions()) for each in (coded(export), tidy)]
    assert read[0].digest == read[1].digest
    recoded = export.replace({"Dead": "Deceased"})
    with pytest.raises(PosteriskError, match=r"'vital', from which .* not coded as in development"):
        load_validation_cohort(recoded, schema, CohortOptions())
    own = CohortOptions(derive=DERIVE[0].replace("Dead", "Deceased"))
    assert load_validation_cohort(recoded, schema, own).digest == read[1].digest


def test_a_validation_can_derive_the_models_columns_but_not_redefine_its_predictors():
    schema, (export, _) = cohort_of("lm = log(marker)").schema, registry(1)
    expected = load_validation_cohort(export, schema, CohortOptions())
    other = export.assign(months=12 * export.age).drop(columns="age")
    given = CohortOptions(derive=["age = months / 12", "lm = log(Marker)"])
    assert load_validation_cohort(other, schema, given).digest == expected.digest
    with pytest.raises(PosteriskError, match=r"works out 'lm' as log\(marker\)"):
        load_validation_cohort(export, schema, CohortOptions(derive="lm = sqrt(marker)"))


def test_a_study_its_plan_and_its_model_all_take_the_raw_export(coarse_pictures, tmp_path):
    export, tidy = registry(1)
    EXPORT.to_csv(tmp_path / "here.csv", index=False)
    export.to_csv(tmp_path / "there.csv", index=False)
    derive = [*DERIVE, "band = if(age < 65, 'young', 'old')", "score = age / 10 + marker"]
    options = TIMED | QUICK | {"derive": derive, "subgroup": "band", "compare": "score"}
    out = tmp_path / "run"
    study = run_study(tmp_path / "here.csv", external=tmp_path / "there.csv", out=out, **options)
    results, model = study.to_dict(), load(out / "model.posterisk")
    assert [f"{name} = {text}" for name, text in results["cohort"]["derived"].items()] == derive
    assert [column.name for column in model.schema.columns] == ["age", "marker", "sex"]
    there = results["external"]["there"]["models"]["cox"]
    assert "band" in there["subgroups"]
    for table in (export, tidy):
        found = validate(model, table, resamples=100).to_dict()["models"]["cox"]
        assert found["auc"]["estimate"] == pytest.approx(there["auc"]["estimate"])
    pd.testing.assert_frame_equal(
        run_study(out / "plan.toml", jobs=0).predictions, study.predictions
    )


def test_evaluate_takes_a_derived_outcome_and_a_derived_risk():
    derive = ["died = vital = 'Dead'", "p = 1 / (1 + exp(2 - age / 30))"]
    found = evaluate(EXPORT, "died", risk="p", derive=derive, resamples=100).to_dict()
    plain = TIDY.assign(died=TIDY.status > 0, p=1 / (1 + np.exp(2 - TIDY.age / 30)))
    expected = evaluate(plain, "died", risk="p", resamples=100).to_dict()
    assert found["models"]["p"]["brier"] == pytest.approx(expected["models"]["p"]["brier"])
    described = {row["name"] for row in found["cohort"]["table"]}
    assert described & {"age", "vital", "p"} == {"age"}


def test_the_flag_is_repeated_and_a_mistake_in_it_is_shown_at_its_place(tmp_path):
    EXPORT.to_csv(path := tmp_path / "export.csv", index=False)
    command = ["check", str(path), *(f"--{key}={value}" for key, value in TIMED.items()), "--json"]
    command += [f"--derive={each}" for each in DERIVE]
    found = json.loads(CliRunner().invoke(app, command).stdout)["cohort"]
    assert found["events"] == ((TIDY.status == 1) & (TIDY.t <= 730)).sum()
    mistaken = CliRunner().invoke(app, [*command, "--derive", "x = age +"])
    assert "at character 6, after 'age +'" in str(mistaken.exception) + mistaken.output
