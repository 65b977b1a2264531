"""A censored cohort's description, against R's values and statsmodels."""

import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight, survdiff

from posterisk.core.estimates import HIDDEN
from posterisk.evidence.cohort.description import count_cohort, describe_cohort
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.verdicts.design import effective_size
from posterisk.evidence.verdicts.proportional_hazards import proportional_hazards
from posterisk.stats.observed import Observed
from tests.cohort.tables import load
from tests.stats.survival.test_cox import EXPECTED, FOLDER

ROLES = {"outcome": "cause", "time": "time", "event": 1, "competing": 2}


def simulated(rows=600, shape=1.0):
    """Untied times. In the second arm the hazard is proportional only if `shape` is 1."""
    rng = np.random.default_rng(0)
    age, arm = rng.normal(60, 10, rows).round(), rng.integers(2, size=rows)
    event = rng.exponential(np.exp((60 - age) / 20)) ** np.where(arm, 1 / shape, 1)
    ends = np.array([rng.exponential(3, rows), event, rng.exponential(4 - 2 * arm)])
    table = {"age": age, "arm": np.array(["a", "b"])[arm]}
    return pd.DataFrame(table).assign(time=ends.min(axis=0), cause=ends.argmin(axis=0))


def described(table, horizon=(0.5, 1.5), **options):
    return describe_cohort(load(table, **ROLES, horizon=horizon, **options))


def test_ratios_tests_and_risk_are_those_of_r():
    table, expected = pd.read_csv(FOLDER / "simulated.csv"), EXPECTED["rows"]
    summary = described(table, 24, drop=["patient", "weight"], categorical="stage")
    ratios = summary.hazard_ratios
    assert summary.odds_ratios is None
    assert [np.log(term.adjusted.estimate) / term.step for term in ratios.terms] == pytest.approx(
        expected["coef"]
    )
    drifts = (ratios.drift["age"], ratios.drift["stage"], ratios.overall_drift)
    assert [test.statistic for test in drifts] == pytest.approx(expected["zph"])
    assert [row.association.statistic for row in summary.table] == pytest.approx(expected["score"])
    assert summary.observed_risk.estimate == pytest.approx(expected["risk"][0])


def test_each_cause_has_its_ratios_up_to_the_last_horizon():
    table = simulated()
    summary, design = described(table), np.column_stack([table.age, table.arm == "b"])
    for cause, ratios in enumerate((summary.hazard_ratios, summary.competing_hazard_ratios), 1):
        ended = (table.cause == cause) & (table.time <= 1.5)
        fit = PHReg(table.time.clip(upper=1.5), design, ended).fit()
        limits = [(term.adjusted.low, term.adjusted.high) for term in ratios.terms]
        assert limits == pytest.approx(np.exp(fit.conf_int() * [[10], [1]]), rel=1e-5)
        alone = PHReg(table.time.clip(upper=1.5), design[:, :1], ended).fit()
        assert ratios.terms[0].crude.estimate == pytest.approx(
            np.exp(10 * alone.params[0]), rel=1e-5
        )
        assert ratios.events == ended.sum()


def test_table_one_and_the_risks_respect_censoring():
    table = simulated()
    summary = described(table)
    state = table.cause.map({0: "censored", 1: "event", 2: "competing"})
    state = state.mask(table.time > 0.5, "event_free")
    (age, arm), followed = summary.table, summary.follow_up
    for ending in ("event_free", "competing", "censored"):
        rows = table[state == ending]
        assert getattr(followed, ending) == len(rows)
        assert age.endings[ending].spread.mean == pytest.approx(rows.age.mean())
        assert arm.endings[ending].levels["b"].rows == sum(rows.arm == "b")
    assert age.overall.spread.mean == pytest.approx(table.age.mean())
    _, p = survdiff(table.time.clip(upper=0.5), state == "event", table.arm)
    assert (arm.association.test, arm.association.p) == ("log-rank", pytest.approx(p))
    curves = CumIncidenceRight(table.time.clip(upper=2), table.cause * (table.time < 2))
    for risk in followed.risks:
        at = np.searchsorted(curves.times, risk.horizon) - 1
        found = risk.event.estimate, risk.competing.estimate
        assert found == pytest.approx([curve[at] for curve in curves.cinc])


@pytest.mark.parametrize(
    ("rows", "shape", "status", "columns"),
    [(600, 1, "pass", ()), (600, 2, "concern", ("arm",)), (30_000, 1.07, "pass", ("arm",))],
)
def test_a_ratio_that_changes_is_a_concern_unless_the_change_is_slight(
    rows, shape, status, columns
):
    (found,) = proportional_hazards(described(simulated(rows, shape)).hazard_ratios)
    assert (found.status, found.columns[:1]) == (status, columns)


def test_a_few_competing_events_are_hidden_without_hiding_table_one():
    table = simulated()
    table = table.drop(table.index[table.cause == 2][3:])
    summary = hide_small_counts(described(table, 3))
    followed, arm = summary.follow_up, summary.table[1]
    assert (followed.competing, followed.censored, followed.event_free) == (None, None, None)
    assert followed.risks[0].competing == HIDDEN
    assert arm.endings == {}
    assert sum(n.rows for n in arm.non_events.levels.values()) == summary.rows - summary.events


def test_a_ratio_that_rests_on_a_few_competing_events_is_hidden():
    table = simulated()
    table = table.drop(table.index[(table.cause == 2) & (table.arm == "a")][3:])
    summary = hide_small_counts(described(table, 3))
    assert summary.competing_hazard_ratios.terms[1].crude == HIDDEN
    assert summary.hazard_ratios.terms[1].crude.estimate > 0


def test_the_effective_size_discounts_censored_patients():
    cohort = load(simulated(), **ROLES, horizon=1.5)
    assert effective_size(Observed.of(cohort.target.event)) == 600
    assert effective_size(cohort.target.observed(cohort.patient)) < 550


def test_a_binary_cohort_has_none_of_this():
    summary = describe_cohort(load(simulated().query("cause < 2"), "cause", drop="time"))
    assert (summary.observed_risk, summary.follow_up, summary.hazard_ratios) == (None, None, None)
    assert proportional_hazards(summary.hazard_ratios) == []


def test_the_public_cohorts_have_their_published_counts(shared):
    for entry in json.loads((shared / "survival/cohorts.json").read_text()):
        options = {key: entry[key] for key in ("time", "event", "competing", "horizon", "drop")}
        summary = count_cohort(
            load(shared / "survival" / entry["file"], entry["status"], **options)
        )
        followed = summary.follow_up
        assert (summary.events, followed.competing, followed.censored, followed.event_free) == (
            entry["events_by_horizon"],
            entry["competing_by_horizon"],
            entry["censored_before_horizon"],
            entry["followed_past_horizon"] + entry["censored_at_horizon"],
        )
