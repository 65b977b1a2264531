"""Flags of events during follow-up, and advice about them that never contradicts itself."""

import numpy as np
import pandas as pd
import pytest

from posterisk import run_study
from posterisk.cohort.checks import check_cohort
from posterisk.cohort.checks.later_events import later_event_flags
from posterisk.core.findings import KEEP, Finding, Status, reconciled
from posterisk.core.phrases import Phrase, phrase
from tests.cohort.tables import finding, load, options_in

TIMED = {"outcome": "status", "time": "days", "horizon": 730}


def followed(rows=500, seed=0, effect=0.0, leaving=0.0):
    """`group` is from baseline, and changes the log hazards of the event and of censoring."""
    rng = np.random.default_rng(seed)
    group, age = rng.integers(2, size=rows), rng.normal(65, 9, rows).round()
    onset = rng.exponential(1_400 * np.exp(-effect * group - (age - 65) / 30))
    censored = rng.exponential(1_600 * np.exp(-leaving * group))
    days, status = np.ceil(np.minimum(onset, censored)), (onset <= censored) * 1
    return pd.DataFrame({"age": age, "group": group, "days": days, "status": status})


def with_flag(table, name="x"):
    rng = np.random.default_rng(1)
    seen = rng.random(len(table)) < np.where(table["status"], 0.7, 0.01)
    return table.assign(**{name: np.where(seen, "Yes", "No")})


def contradicted(findings):
    """Columns that one concern says to drop, and that another keeps without regard to that."""
    concerns = [each for each in findings if each.status == "concern"]
    dropped = {name for each in concerns for name in options_in(each.repair or "").get("drop", ())}
    kept = set()
    for each in concerns:
        repair, options = each.repair or "", options_in(each.repair or "")
        if repair.startswith("Keep"):
            kept |= set(each.columns)
        elif not (repair.startswith("First settle") or "drop" in options):
            kept |= {
                n for key in ("categorical", "numeric", "subgroup") for n in options.get(key, ())
            }
    return dropped & kept


def test_a_flag_of_the_event_is_a_leak_whatever_its_name():
    table = with_flag(followed())
    found = check_cohort(load(table, **TIMED))
    repair = options_in(finding(found, "follow-up-time").repair)
    assert repair == {"drop": ["x"], "confirm": ["follow-up-time=x"]}
    assert finding(found, "dependent-censoring").status == "pass"
    assert finding(check_cohort(load(table, **TIMED, **repair)), "follow-up-time").status == "pass"


@pytest.mark.parametrize(
    ("name", "is_later"),
    [
        ("recurrence", True),
        ("mi_during_follow_up", True),
        ("prior_recurrence", False),
        ("x", False),
    ],
)
def test_a_flag_of_another_event_is_known_by_its_name(name, is_later):
    table = followed(effect=1.0).rename(columns={"group": name})
    for cohort in (load(table, **TIMED), load(table, "status", drop="days")):
        assert (name in later_event_flags(cohort)) == is_later


@pytest.mark.parametrize(("effect", "leaving"), [(0, 0), (3, 0), (0, -3), (1.5, -0.7), (1.5, 1)])
def test_a_strong_predictor_or_a_well_followed_group_is_no_flag(effect, leaving):
    cohorts = (load(followed(600, seed, effect, leaving), **TIMED) for seed in range(10))
    assert not any(map(later_event_flags, cohorts))


def test_the_columns_of_stset_are_never_predictors_by_default():
    table = followed()
    table = table.assign(_st=1, _d=table["status"], _t=table["days"], _t0=0)
    for options in (TIMED, {"outcome": "status", "drop": "days"}):
        cohort = load(table, **options)
        assert [each.name for each in cohort.schema.predictors] == ["age", "group"]
        assert finding(cohort.findings, "left-out").columns == ("_st", "_d", "_t", "_t0")
    found = check_cohort(load(table, "_d", time="_t", horizon=730))
    assert finding(found, "restated-outcome").columns == ("days", "status")


def test_advice_to_keep_a_column_yields_to_advice_to_drop_it():
    def concern(repair, *columns):
        return Finding(code="c", status=Status.CONCERN, message="", repair=repair, columns=columns)

    given = [
        concern(Phrase(KEEP, "Report it."), "x", "y"),
        concern(Phrase(KEEP, "Report it."), "y"),
        concern(phrase("Use {categorical}.", categorical=["x"]), "x"),
        concern(phrase("Use {drop}.", drop=["x"]), "x"),
    ]
    found = reconciled(given)
    assert (contradicted(given), contradicted(found)) == ({"x"}, set())
    assert [before == after for before, after in zip(given, found, strict=True)] == [0, 1, 0, 1]
    assert reconciled(found) == found


@pytest.mark.parametrize("seed", range(4))
def test_no_check_keeps_what_another_drops(seed):
    table = with_flag(followed(seed=seed, effect=1.5, leaving=-2.5))
    rng = np.random.default_rng(seed)
    table["grade"] = 1 + 2 * table["status"] + rng.integers(2, size=len(table))
    table["group"] = table["group"].mask(rng.random(len(table)) < 0.55)
    found = check_cohort(load(table, **TIMED))
    assert "First settle" in finding(found, "integer-codes").repair
    assert not contradicted(found)


def test_no_finding_of_a_study_keeps_what_another_drops():
    table = followed(800)
    early = (table["days"] < 250) & (table["status"] == 1)
    table["relapse"] = early ^ (np.random.default_rng(0).random(800) < 0.15)
    found = run_study(table, models=["cox"], jobs=0, resamples=100, **TIMED).study.results.findings
    for code in ("follow-up-time", "proportional-hazards"):
        assert "relapse" in finding(found, code).columns
    assert not contradicted(found)
