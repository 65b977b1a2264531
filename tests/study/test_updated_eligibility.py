"""A model that is updated on some kinds of patient is then for those alone."""

import numpy as np
import pytest

from posterisk import evaluate, load, run_study, validate
from posterisk.cohort.eligibility import OUTSIDE
from tests.simulated import simulated_cohort

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"resamples": 100, "jobs": 0}


def cohort(rows, seed):
    table = simulated_cohort(rows, seed).drop(columns=["patient", "clinic"])
    return table.assign(
        grade=table.index % 3 + 1, ward=np.resize([*"AB"], rows), dose=table.index % 7
    )


NEW = cohort(900, seed=2)


@pytest.fixture(scope="module")
def model():
    options = {"where": "age>=45", "categorical": "grade", "drop": "ward", **QUICK}
    options["derive"] = {"root": "sqrt(dose)"}
    options["predictor"] = ["age", "marker", "smoker", "grade", "root"]
    return run_study(cohort(600, seed=1), "died", models="logistic", folds=2, **options).model


@pytest.mark.parametrize(
    ("where", "eligible"),
    [
        ("smoker=never", "age >= 45 and smoker == 'never'"),
        ("smoker!=never", "age >= 45 and smoker != 'never'"),
        ("grade>=2", "age >= 45 and grade >= 2"),
        ("ward=A", "age >= 45 and ward == 'A'"),
        ("dose<5", "age >= 45 and dose < 5"),
        ("age<70", "45 <= age < 70"),
        ("age>=55", "age >= 55"),
        ("age>=40", "age >= 40"),
    ],
)
def test_the_others_are_flagged(model, where, eligible, tmp_path):
    validate(model, NEW, where=where, **QUICK).model.save(path := tmp_path / "new.posterisk")
    flags = load(path).score(NEW)["flags"].fillna("")
    assert [OUTSIDE not in each for each in flags] == NEW.eval(eligible).tolist()


def test_scoring_names_a_condition_that_it_could_not_check(model):
    updated = validate(model, NEW, where="ward=A", **QUICK).model
    for table, is_said in ((NEW, False), (NEW.drop(columns="ward"), True)):
        said = " ".join(each["message"] for each in updated.score(table).attrs["findings"])
        assert ("lacks 'ward', so that was not checked" in said) is is_said


def test_an_update_of_risks_from_elsewhere_keeps_its_condition_too(model):
    table = NEW.assign(old=model.score(NEW)["risk"])
    result = evaluate(table, "died", risk="old", where="ward=A", update="intercept", **QUICK)
    flags = result.model.score(table)["flags"].fillna("")
    assert [OUTSIDE in each for each in flags] == (NEW["ward"] == "B").tolist()


def test_a_label_that_few_patients_have_does_not_travel_with_a_condition(model):
    table = NEW.assign(ward=["own words", *NEW["ward"][1:]])
    updated = validate(model, table, where="ward=A", **QUICK).model
    assert "own words" not in updated.schema.model_dump_json()
