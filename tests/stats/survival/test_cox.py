"""Cox regression against R's survival package, whose recipe is in from_r."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from posterisk.stats.regression import REDUNDANT, SEPARATED
from posterisk.stats.survival.cox import cox_regression, log_rank
from posterisk.stats.survival.follow_up import FollowUp
from posterisk.stats.survival.incidence import observed_risk

FOLDER = Path(__file__).parent / "from_r"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
TIME, CAUSE, PATIENT, AGE, STAGE, WEIGHT = (
    pd.read_csv(FOLDER / "simulated.csv")[name].to_numpy()
    for name in ("time", "cause", "patient", "age", "stage", "weight")
)
COLUMNS = [column.astype(float) for column in (AGE, STAGE == 1, STAGE == 2)]
DESIGNS = {
    "rows": FollowUp.of(TIME, CAUSE, 24),
    "patients": FollowUp.of(TIME, CAUSE, 24, PATIENT),
    "weighted": FollowUp(TIME.astype(float), CAUSE, 24, PATIENT - 1, WEIGHT),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_ratios_score_tests_and_risk(design):
    follow_up, expected = DESIGNS[design], EXPECTED[design]
    terms = cox_regression(follow_up, COLUMNS).log_hazard_ratios
    assert [term.estimate for term in terms] == pytest.approx(expected["coef"])
    assert [term.se for term in terms] == pytest.approx(expected["se"])
    tests = log_rank(follow_up, AGE), log_rank(follow_up, STAGE, categorical=True)
    assert [test.statistic for test in tests] == pytest.approx(expected["score"])
    assert [test.df for test in tests] == [1, 2]
    risk = observed_risk(follow_up)
    assert [risk.estimate, risk.se] == pytest.approx(expected["risk"])


def test_proportional_hazards():
    fitted = cox_regression(DESIGNS["rows"], COLUMNS)
    found = [fitted.proportional_hazards(term).statistic for term in ([0], [1, 2], [0, 1, 2])]
    assert found == pytest.approx(EXPECTED["rows"]["zph"])


def test_copies_of_a_patient_add_no_evidence_against_proportional_hazards():
    def statistic(copies):
        rows = np.repeat(np.arange(len(TIME)), copies)
        fitted = cox_regression(DESIGNS["rows"].take(rows), [column[rows] for column in COLUMNS])
        return fitted.proportional_hazards([1, 2]).statistic

    assert statistic(5) == pytest.approx(statistic(1), rel=0.25)


def test_a_level_without_events_and_a_redundant_column_leave_the_other_ratios():
    follow_up = DESIGNS["rows"]
    spared = ~follow_up.event & (PATIENT % 4 == 0)
    fitted = cox_regression(follow_up, [spared.astype(float), COLUMNS[0], 2 * COLUMNS[0]])
    (alone,) = cox_regression(follow_up.take(~spared), [COLUMNS[0][~spared]]).log_hazard_ratios
    first, age, doubled = fitted.log_hazard_ratios
    assert (first.reason, doubled.reason) == (SEPARATED, REDUNDANT)
    assert (age.estimate, age.se) == pytest.approx((alone.estimate, alone.se))
    assert fitted.proportional_hazards([0, 1, 2]).df == 1


@pytest.mark.parametrize("seed", range(12))
def test_levels_that_run_to_either_infinity_leave_the_other_ratios(seed):
    """In the limit their rows drop out: those with no event, and one that is alone and first."""
    rng = np.random.default_rng(seed)
    x, level = rng.normal(size=200), rng.integers(50, size=200)
    time = rng.exponential(np.exp(-2 * x))
    event, first = time < 0.4, time.argmin()
    level[first], level[np.argsort(time)[1:4]] = 50, 0
    levels = np.unique(level)[1:]
    finite = np.isin(level, level[event]) & (level != 50)
    design = np.column_stack([x, level[:, None] == levels])
    bounded = design[finite].any(axis=0)
    expected = PHReg(time[finite].clip(0, 0.4), design[finite][:, bounded], event[finite]).fit(
        method="bfgs", gtol=1e-7, maxiter=2000
    )
    ratios = cox_regression(
        FollowUp.of(time.clip(0, 0.4), event * 1, 9), [*design.T]
    ).log_hazard_ratios
    assert [each.reason for each in ratios] == [None if each else SEPARATED for each in bounded]
    assert (ratios[0].estimate, ratios[0].se) == pytest.approx(
        (expected.params[0], expected.bse[0]), rel=1e-5
    )


def test_a_copy_of_the_time_has_no_finite_ratio():
    time = np.random.default_rng(0).exponential(size=40)
    fitted = cox_regression(FollowUp.of(time, np.ones(40), 9), [time])
    assert fitted.log_hazard_ratios[0].reason == SEPARATED
