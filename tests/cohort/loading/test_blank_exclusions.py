"""A filter must not hide, by their blanks, rows that a guard would have stopped at."""

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError
from posterisk.cohort.loading.cohorts import load_risks
from posterisk.cohort.options import CohortOptions
from tests.cohort.tables import concerns, load, load_validation_cohort

ROWS = 400
RNG = np.random.default_rng(0)
DIED, UNIFORM = RNG.integers(2, size=ROWS), RNG.random(ROWS)
TABLE = pd.DataFrame(
    {"age": RNG.integers(30, 90, ROWS), "days": RNG.integers(1, 2_000, ROWS), "died": DIED}
)
MAX_DEATHS = (DIED == 1) & (UNIFORM < 0.85)
TIMED = {"time": "days", "horizon": 730}


def refusal(call, *arguments, **options):
    with pytest.raises(PosteriskError) as error:
        call(*arguments, **options)
    return str(error.value)


def test_the_advice_for_zero_times_leaves_the_guard_on_missing_times_in_force():
    table = TABLE.assign(days=TABLE["days"].mask(MAX_DEATHS))
    assert refusal(load, table, where="days>0", **TIMED) == refusal(load, table, **TIMED)


def test_it_excludes_zeros_and_counts_a_missing_time_as_a_missing_outcome():
    table = TABLE.assign(days=[np.nan] * 7 + [0] * 5 + [*TABLE["days"][12:]])
    cohort = load(table, where="days>0", **TIMED)
    assert (cohort.excluded.outside_stratum, cohort.excluded.no_outcome) == (5, 7)
    assert concerns(cohort).keys() == {"missing-outcome"}


@pytest.mark.parametrize(
    ("code", "rows", "said"),
    [(0, MAX_DEATHS, "A time of 0 or less"), (-9, MAX_DEATHS & (UNIFORM < 0.2), "is negative")],
)
def test_it_does_not_remove_events_by_a_code_for_unknown(code, rows, said):
    table = TABLE.assign(days=TABLE["days"].mask(rows, code))
    assert said in refusal(load, table, where="days>0", **TIMED)


def test_it_excludes_events_before_the_start():
    table = TABLE.assign(days=[*range(-12, 0), *TABLE["days"][12:]])
    assert load(table, where="days>0", **TIMED).excluded.outside_stratum == 12


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (TABLE["age"], {"where": "x>=18"}),
        (TABLE["age"], {"where": "x>=18", **TIMED}),
        (pd.Series(["A", "B", "C", "D"] * 100), {"where": "x!=B"}),
        (pd.Series(["2018-05-01", "2020-05-01"] * 200), {"date": "x", "split_at": "2019"}),
    ],
)
def test_a_filter_on_a_column_that_most_events_lack_stops(values, options):
    said = refusal(load, TABLE.assign(x=values.mask(MAX_DEATHS)), **options)
    assert f"excludes {MAX_DEATHS.sum()} rows" in said
    assert "too low" in said


def test_so_does_a_model_s_eligibility_or_a_risk_that_most_events_lack():
    schema = load(TABLE, where="age>=40").schema
    table = TABLE.assign(age=TABLE["age"].mask(MAX_DEATHS))
    assert "A blank in 'age'" in refusal(load_validation_cohort, table, schema, CohortOptions())
    risks = table.assign(risk=table["age"] / 100)
    assert "A blank in 'risk'" in refusal(
        load_risks, risks, CohortOptions(outcome="died"), ["risk"]
    )


def test_so_does_the_loss_of_a_competing_event():
    competing = UNIFORM < 0.2
    table = TABLE.assign(died=np.where(competing, 2, DIED), x=TABLE["age"].mask(competing))
    said = refusal(load, table, where="x>0", event=1, **TIMED)
    assert "a competing event" in said


def test_blanks_that_lean_towards_an_outcome_are_a_concern_and_others_are_not():
    def found(blank, **options):
        table = TABLE.assign(x=TABLE["age"].mask(blank), arm=np.where(UNIFORM < 0.5, "A", "B"))
        return concerns(load(table, where=["x>=18", *options.get("where", ())]))

    assert found(np.where(DIED, 0.4, 0.1) > UNIFORM) == {"excluded-blanks": ("x",)}
    assert not found(UNIFORM < 0.6)
    assert not found((DIED == 1) & (UNIFORM < 0.5), where=["arm=B"])


def test_a_filter_does_not_hide_the_rows_that_hold_the_outcomes():
    baseline = pd.DataFrame({"id": range(ROWS), "age": TABLE["age"]})
    baseline["died"] = pd.Series(DIED).where(UNIFORM < 0.08)
    table = pd.concat([baseline, pd.DataFrame({"id": range(ROWS), "died": DIED})])
    assert "spread over several rows" in refusal(load, table, id="id", where="age>=18")
