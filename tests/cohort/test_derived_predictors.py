"""Derived predictors, in development and wherever a saved model reads raw columns."""

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError, load, read_cohort, run_study
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.patients import code_records, read_patients
from posterisk.cohort.options import CohortOptions
from posterisk.core.options.validation import validated
from posterisk.study.planning.plan_file import read_plan
from tests.cohort.derived import DERIVE, EXPECTED, TABLE


def cohort_of(table=TABLE, derive=DERIVE, **options):
    given = {"outcome": "died", "derive": derive, **options}
    return load_cohort(table, validated(CohortOptions, given))


def frame_of(cohort):
    return pd.DataFrame(cohort.values, columns=[each.name for each in cohort.schema.predictors])


def with_dates(form):
    return TABLE.assign(**{name: TABLE[name].dt.strftime(form) for name in ("born", "seen")})


def test_each_expression_takes_the_place_of_its_columns():
    pd.testing.assert_frame_equal(frame_of(cohort_of()), EXPECTED, check_like=True)
    typed = read_cohort(TABLE, derive=DERIVE).drop(columns="died")
    pd.testing.assert_frame_equal(typed, EXPECTED, check_like=True)


def test_a_part_stays_if_it_is_named_and_an_expression_can_be_dropped():
    assert list(frame_of(cohort_of(predictor=["a", "ratio"]))) == ["a", "ratio"]
    assert set(frame_of(cohort_of(drop="ratio"))) == set(DERIVE) - {"ratio"}


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"])
def test_dates_are_read_as_in_development_even_for_one_patient(form):
    cohort = cohort_of(table := with_dates(form))
    pd.testing.assert_frame_equal(frame_of(cohort), EXPECTED, check_like=True)
    row = int(((TABLE["born"].dt.day < 13) & (TABLE["seen"].dt.day < 13)).argmax())
    for one in (table[row : row + 1], TABLE[row : row + 1]):
        (read,) = read_patients(one, cohort.schema)
        np.testing.assert_array_equal(read.values[0], cohort.values[row])


@pytest.mark.parametrize("developed", ["%d/%m/%Y", "%Y-%m-%d"])
def test_dates_in_another_order_stop_the_scoring(developed):
    with pytest.raises(PosteriskError, match="Write the year first"):
        list(read_patients(with_dates("%m/%d/%Y"), cohort_of(with_dates(developed)).schema))


def test_no_value_is_refused_in_development_and_flagged_in_scoring():
    with pytest.raises(PosteriskError, match="'ratio' has no value in 1 row, where b is 0"):
        cohort_of(TABLE.assign(b=TABLE["b"].mask(TABLE.index == 7, 0)))
    with pytest.raises(PosteriskError, match="born is before seen"):
        cohort_of(derive="age = years(seen, born)")
    schema = cohort_of(predictor=["ratio", "log", "years"]).schema
    patient = {"a": 0, "b": 0, "born": "soon", "seen": "2020-01-01"}
    for read in (code_records([patient], schema), *read_patients(pd.DataFrame([patient]), schema)):
        assert np.isnan(read.values).all()
        assert [flag.split(":")[0] for flag in read.flags[0]] == ["born", "ratio", "log"]


@pytest.mark.parametrize(
    ("derive", "said"),
    [
        ({"x": {"ratoi": ["a", "b"]}}, "as an expression"),
        ({"x": {"ratio": ["a"]}}, "as an expression"),
        ({"x": {"log": "a / b"}}, "no column 'a / b'"),
        ({"x": 2}, "as text"),
        ("a >= 2", "has no name"),
        (["x = a", "x = b"], "twice"),
        ("A = a * 2", "already a column"),
        (["x = y", "y = a"], "derive 'y' before"),
        ("x = x + 1", "derive 'x' before"),
        ("x = a * died", "is the outcome"),
        ("x = days(born, a)", "holds no dates"),
        ("x = max(born, seen)", "is a date"),
        ("x = 2", "uses no column"),
    ],
)
def test_a_mistaken_definition_is_refused(derive, said):
    with pytest.raises(PosteriskError, match=said):
        cohort_of(derive=derive)


def test_released_operations_give_the_same_predictors():
    released = {name: {name: ["a", "b"]} for name in ("ratio", "product", "difference", "sum")}
    released |= {"log": {"log": "a"}} | {n: {n: ["born", "seen"]} for n in ("days", "years")}
    assert cohort_of(derive=released).schema == cohort_of().schema
    table, total = TABLE.assign(c=TABLE.index % 7), {"total": {"sum": ["a", "b"]}}
    assert list(frame_of(cohort_of(table, total, compare="total"))) == ["c"]
    assert list(frame_of(cohort_of(table, total, subgroup="total"))) == ["total", "c"]


def test_a_released_plan_keeps_its_predictors_under_a_new_flag_and_flags_add_to_it(tmp_path):
    (path := tmp_path / "plan.toml").write_text('cohort = "c.csv"\nsum.total = ["a", "b"]', "utf-8")
    given = {"outcome": "died", "subgroup": ["total"], "derive": ["age = years(born, seen)"]}
    assert list(frame_of(load_cohort(TABLE, read_plan(path, given)))) == ["total", "age"]


SEXES = TABLE.assign(sex=np.resize(["F", "M", "m"], len(TABLE)), code=np.resize([1, 2], len(TABLE)))


def test_a_category_is_read_by_its_rules_and_an_unseen_one_is_not_taken_for_the_other():
    cohort = cohort_of(SEXES, ["x = a * if(sex = 'f', 2, 1)", "y = b * if(code = 2, 3, 1)"])
    assert cohort.values[:, 0] == pytest.approx(SEXES.a * np.where(SEXES.sex == "F", 2, 1))
    patients = [{"a": 1, "b": 1, "sex": s, "code": c} for s, c in (("F", 2), ("Female", 0))]
    read = code_records(patients, cohort.schema)
    np.testing.assert_array_equal(read.values, [[2, 3], [np.nan, np.nan]])
    assert [flag.split(":")[0] for flag in read.flags[1]] == ["sex", "code", "x", "y"]


def test_a_predictor_can_be_text_and_can_use_an_earlier_derived_column():
    cohort = cohort_of(
        derive=["r = a / b", "size = if(r > 1, 'large', if(r > 99, 'vast', 'small'))"]
    )
    (size,) = cohort.schema.predictors
    assert (size.name, size.levels) == ("size", ("large", "small"))
    assert [column.name for column in cohort.schema.columns] == ["a", "b"]
    assert cohort.values[:, 0].tolist() == (TABLE.a <= TABLE.b).tolist()


def test_no_rare_label_reaches_the_model_through_an_expression():
    notes = np.resize(["none", "", "cough"], len(TABLE)).astype(object)
    notes[:3] = ["lives at 4 Elm Road", "niece of Dr Roe", "fits"]
    table = TABLE.assign(note=notes, later=notes)
    cohort = cohort_of(table, ["said = coalesce(note, 'unasked')", "fit = note = 'fits'"])
    assert cohort.schema.predictors[2].levels == ("(other)", "cough", "fits", "none", "unasked")
    (scored,) = read_patients(table, cohort.schema)
    np.testing.assert_array_equal(scored.values, cohort.values)
    of_outcome = cohort_of(table, "ill = coalesce(later, 'none') = 'cough'", outcome="ill")
    for schema in (cohort.schema, of_outcome.schema):
        assert "Elm" not in schema.model_dump_json()
    with pytest.raises(PosteriskError, match="compares labels that fewer than five"):
        cohort_of(table.assign(later=np.roll(notes, 1)), "same = note = later")


def test_the_saved_model_and_plan_keep_the_expressions(coarse_pictures, tmp_path):
    TABLE.to_excel(tmp_path / "cohort.xlsx", index=False)
    quick = {"models": "logistic", "folds": 2, "jobs": 0, "resamples": 100}
    run_study(tmp_path / "cohort.xlsx", "died", derive=DERIVE, out=tmp_path / "run", **quick)
    model = load(tmp_path / "run" / "model.posterisk")
    derived = EXPECTED[[each.name for each in model.schema.predictors]].to_numpy()
    expected = model.filled.risk_draws(derived).mean(axis=0)
    assert model.score(TABLE)["risk"].to_numpy() == pytest.approx(expected)
    assert read_plan(tmp_path / "run" / "plan.toml", {}).derive == model.schema.derived
