import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.options import CohortOptions
from posterisk.core.options.validation import validated
from tests.cohort.tables import load_validation_cohort

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": RNG.integers(0, 150, 240),
        "age": RNG.integers(20, 80, 240),
        "sex": RNG.choice(["F", "M"], 240),
        "band": RNG.choice(["<40", "40+"], 240),
        "cohort": RNG.choice(["A", "B", "C"], 240),
        "seen": pd.Timestamp("2018-01-01") + pd.to_timedelta(RNG.integers(0, 1000, 240), "D"),
        "died": (RNG.random(240) < 0.3).astype(int),
    }
)


def options(**given):
    return validated(CohortOptions, {"outcome": "died", "id": "id"} | given)


def rows(cohort):
    return (cohort.row - 1).tolist()


def said(cohort, code):
    return [(each.status, each.message) for each in cohort.findings if each.code == code]


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("sex=f", "sex == 'F'"),
        (["age >= 40", "AGE<65"], "40 <= age < 65"),
        ("age=>=40", "age >= 40"),
        ({"age": ">=40", "sex": "F"}, "age >= 40 and sex == 'F'"),
        (["cohort=A", "cohort=C"], "cohort != 'B'"),
        ("cohort!=B", "cohort != 'B'"),
        ("band=<40", "band == '<40'"),
        ("seen<=2019", "seen < '2020-01-01'"),
        ("seen=2019", "'2019-01-01' <= seen < '2020-01-01'"),
        ("seen>25 June 2019", "seen > '2019-06-25'"),
    ],
)
def test_where_keeps_the_rows_that_pandas_does(where, query):
    assert rows(load_cohort(TABLE, options(where=where))) == TABLE.query(query).index.tolist()


def test_the_choice_is_said_in_plain_words_and_its_fixed_column_predicts_nothing():
    cohort, rest = load_cohort(TABLE, options(where="cohort=a")), (TABLE.cohort != "A").sum()
    assert said(cohort, "stratum") == [
        ("pass", f"Kept rows with cohort = A; excluded {rest} rows.")
    ]
    assert [each.name for each in cohort.schema.predictors] == ["age", "sex", "band"]


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"where": "age"}, "needs the quotes"),
        ({"where": "cohort=A,B"}, "by repeating it"),
        ({"where": "cohort>A"}, "no order"),
        ({"where": "died=1"}, "is the outcome"),
        ({"where": ["age<30", "age>60"]}, "no row has age < 30 and > 60"),
        ({"split_at": "2019"}, "name the column of dates"),
        ({"date": "seen", "split_at": "2030"}, "run from 2018-01"),
        ({"date": "died"}, "another role"),
    ],
)
def test_a_mistake_names_its_repair(given, why):
    with pytest.raises(PosteriskError, match=why):
        load_cohort(TABLE, options(**given))


@pytest.fixture(scope="module")
def schema():
    where = ["age>=40", "sex=F", "cohort=A", "seen>=2018-02", "id>3"]
    return load_cohort(TABLE, options(where=where)).schema


def test_only_conditions_on_the_kind_of_patient_are_eligibility(schema):
    assert schema.meant_for == "age ≥ 40 and sex = F"
    cohort, eligible = load_validation_cohort(TABLE, schema, options()), "age >= 40 and sex == 'F'"
    assert rows(cohort) == TABLE.query(eligible).index.tolist()
    assert cohort.excluded.ineligible == len(TABLE) - len(cohort.row)


@pytest.mark.parametrize(
    ("where", "query", "concerns"), [("age<65", "40 <= age < 65", 0), ("age>=30", "age >= 30", 1)]
)
def test_a_users_bound_replaces_only_the_models_bound_on_that_side(schema, where, query, concerns):
    cohort = load_validation_cohort(TABLE, schema, options(where=where))
    assert rows(cohort) == TABLE.query(f"sex == 'F' and {query}").index.tolist()
    assert [status for status, _ in said(cohort, "eligibility")].count("concern") == concerns


@pytest.mark.parametrize(
    ("table", "why"), [(TABLE.drop(columns="sex"), "no column"), (TABLE.assign(sex="M"), "no row")]
)
def test_eligibility_that_cannot_be_applied_is_a_concern(schema, table, why):
    cohort = load_validation_cohort(table, schema, options())
    assert rows(cohort) == TABLE.query("age >= 40").index.tolist()
    assert [why in text for status, text in said(cohort, "eligibility") if status == "concern"] == [
        1
    ]


def test_a_split_in_time_keeps_each_patient_on_the_side_of_their_first_date():
    table = TABLE.assign(seen=TABLE.seen.mask(TABLE.id < 5).dt.strftime("%d/%m/%Y"))
    split = options(date="seen", split_at="1 July 2019")
    earlier = load_cohort(table, split)
    later = load_validation_cohort(table, earlier.schema, split)
    first = TABLE.groupby("id").seen.transform("min")[TABLE.id >= 5]
    assert rows(earlier) == first.index[first < "2019-07-01"].tolist()
    assert rows(later) == first.index[first >= "2019-07-01"].tolist()
    assert earlier.excluded.no_date == (TABLE.id < 5).sum() > 0
    assert "seen" not in [each.name for each in earlier.schema.columns]
