"""Reading how a cohort was sampled, and what is said about it."""

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError
from posterisk.cohort.checks import check_cohort
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.options import CohortOptions
from posterisk.core.options.flags import in_flags


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {"y": np.arange(300) < 77, "age": rng.normal(60, 9, 300), "w": rng.uniform(1, 5, 300)}
    return pd.DataFrame(columns).assign(psu=np.arange(300) % 2, stratum=np.arange(300) % 20 // 2)


def findings(table, **options):
    cohort = load_cohort(table, CohortOptions(outcome="y", **options))
    return {each.code: each for each in check_cohort(cohort)}


@pytest.mark.parametrize(
    ("cell", "said"),
    [(-1, "negative in 1 row"), (None, "missing in 1 row"), ("heavy", "not a number in 1 row")],
)
def test_a_weight_that_is_none_is_refused_with_its_place(table, cell, said):
    table["w"] = table.w.astype(object).mask(table.index == 4, cell)
    with pytest.raises(PosteriskError, match=f"row 5.*{said}"):
        findings(table, weight="w")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"weight": "y"}, "has another role"),
        ({"weight": "w", "prevalence": 0.1}, "not both"),
        (
            {"prevalence": 0.1, "time": "age", "horizon": 60, "confirm": "time-origin"},
            "name it with `weight`",
        ),
        ({"survey_clusters": "stratum", "survey_strata": "stratum"}, "no stratum has two"),
        ({"survey_clusters": "stratum", "id": "psu"}, "one patient has two values"),
    ],
)
def test_a_design_that_cannot_be_is_refused(table, options, said):
    with pytest.raises(PosteriskError, match=said):
        findings(table, **options)


def test_zero_weights_are_counted_and_sizes_are_of_real_patients(table):
    found = findings(table.assign(w=1e4 * table.w * (table.index % 30 > 0)), weight="w")
    assert "The weight is 0 in 10 rows" in found["sampling-weights"].message
    assert "the cohort has 290 (74)" in found["few-events"].message


@pytest.mark.parametrize(("events", "asked"), [(150, True), (99, True), (60, True), (140, False)])
def test_a_round_share_of_events_is_asked_about_until_it_is_explained(table, events, asked):
    table["y"] = table.index < events
    assert ("sampled-cohort" in findings(table)) is asked
    for explained in ({"weight": "w"}, {"prevalence": 0.05}):
        assert "sampled-cohort" not in findings(table, **explained)


def test_mistaken_weights_and_rates_are_concerns(table):
    table["weight"] = table.age + 15
    assert findings(table, weight="weight")["body-weight"].status == "concern"
    assert findings(table, prevalence=0.5)["prevalence"].status == "concern"
    assert findings(table, prevalence=0.05)["prevalence"].status == "pass"
    uneven = table.assign(w=np.where(table.index % 100, 1, 500))
    assert findings(uneven, weight="w")["sampling-weights"].status == "concern"


def test_following_the_advice_on_a_survey_weights_it(table):
    table = table.rename(columns={"w": "sampling_weight"})
    repair = in_flags(findings(table)["survey-design"].repair)
    assert "use --weight sampling_weight --survey-strata stratum --survey-clusters psu." in repair
    found = findings(
        table, weight="sampling_weight", survey_strata="stratum", survey_clusters="psu"
    )
    assert found["survey-design"].status == "pass"
    assert "10 degrees of freedom" in found["survey-clusters"].message
    dropped = findings(table, drop=["sampling_weight", "stratum", "psu"])["survey-design"]
    assert "risks are the sample's" in dropped.message


@pytest.mark.parametrize(("ill", "asked"), [(20, True), (8, False)])
def test_with_visits_a_round_share_is_one_of_patients(ill, asked):
    """Each ill patient has 23 visits and the rest have 2, so 8 of them have half of all rows."""
    patient = np.repeat(np.arange(100), np.where(np.arange(100) < ill, 23, 2))
    table = pd.DataFrame({"id": patient, "y": (patient < ill) * 1, "end": 30 + patient % 9})
    table = table.assign(day=table.groupby("id").cumcount(), x=np.sin(table.index).round(3))
    options = {"id": "id", "start": "day", "time": "end", "horizon": 33}
    assert ("sampled-cohort" in findings(table, **options)) is asked
