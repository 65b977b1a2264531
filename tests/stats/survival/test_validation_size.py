"""Cohorts of the stated size, simulated, give estimates as precise as the criteria promise."""

import numpy as np
import pytest

from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.observed import Censored, Observed
from posterisk.stats.sample_size import validation_criteria, validation_criteria_like
from posterisk.stats.survival.follow_up import FollowUp

STUDIES = 200


def cohort(rows, rng):
    """Follow-up ends at a steady rate, so that a third would reach the horizon."""
    hazard = np.exp(rng.normal(-1.2, 1, rows))
    time, end = rng.exponential(1 / hazard), rng.uniform(0, 1.5, rows)
    follow_up = FollowUp.of(np.minimum(time, end), time < end, horizon=1)
    return Forecast(Censored.from_follow_up(follow_up), -np.expm1(-hazard), 0.2)


@pytest.mark.parametrize(
    ("criterion", "metric", "width"),
    [
        ("for_oe_ratio", "oe_ratio", 0.2),
        ("for_slope", "calibration_slope", 0.2),
        ("for_auc", "auc", 0.1),
    ],
)
def test_each_size_allows_for_censoring(criterion, metric, width):
    rng = np.random.default_rng(0)
    pilot = cohort(20_000, rng)
    size = validation_criteria_like(pilot.observed, pilot.risk, METRICS["auc"].of(pilot).value)
    estimates = [
        METRICS[metric].of(cohort(getattr(size, criterion), rng)).value for _ in range(STUDIES)
    ]
    # Three standard errors of a simulated SD.
    assert 3.92 * np.std(estimates) == pytest.approx(width, rel=3 / np.sqrt(2 * STUDIES))


def test_a_yes_or_no_outcome_has_the_published_sizes():
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 4, 500)
    observed = Observed.of(rng.random(500) < risk)
    expected = validation_criteria(observed.rate, auc=0.75, risk=risk)
    assert validation_criteria_like(observed, risk, 0.75) == expected
