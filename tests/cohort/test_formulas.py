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


def test_each_formula_takes_the_place_of_its_columns():
    pd.testing.assert_frame_equal(frame_of(cohort_of()), EXPECTED, check_like=True)
    typed = read_cohort(TABLE, derive=DERIVE).drop(columns="died")
    pd.testing.assert_frame_equal(typed, EXPECTED, check_like=True)


def test_a_part_stays_if_it_is_named_and_a_formula_can_be_dropped():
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
        cohort_of(derive={"age": {"years": ["seen", "born"]}})
    schema = cohort_of(predictor=["ratio", "log", "years"]).schema
    patient = {"a": 0, "b": 0, "born": "soon", "seen": "2020-01-01"}
    for read in (code_records([patient], schema), *read_patients(pd.DataFrame([patient]), schema)):
        assert np.isnan(read.values).all()
        assert [flag.split(":")[0] for flag in read.flags[0]] == ["born", "ratio", "log"]


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("__import__('os').getpid()", "one operation"),
        ({"ratoi": ["a", "b"]}, "'ratio'"),
        ({"ratio": ["a"]}, "two columns"),
        ({"log": "a / b"}, "'a / b'"),
        ({"product": ["a", "died"]}, "is the outcome"),
        ({"days": ["born", "a"]}, "not a date"),
    ],
)
def test_a_mistaken_formula_is_refused(formula, said):
    with pytest.raises(PosteriskError, match=said):
        cohort_of(derive={"x": formula})


def test_the_saved_model_and_plan_keep_the_formulas(coarse_pictures, tmp_path):
    TABLE.to_excel(tmp_path / "cohort.xlsx", index=False)
    quick = {"models": "logistic", "folds": 2, "jobs": 0, "resamples": 100}
    run_study(tmp_path / "cohort.xlsx", "died", derive=DERIVE, out=tmp_path / "run", **quick)
    model = load(tmp_path / "run" / "model.posterisk")
    derived = EXPECTED[[each.name for each in model.schema.predictors]].to_numpy()
    expected = model.filled.risk_draws(derived).mean(axis=0)
    assert model.score(TABLE)["risk"].to_numpy() == pytest.approx(expected)
    assert read_plan(tmp_path / "run" / "plan.toml", {}).derive == model.schema.derived
