import json

import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from posterisk import stats
from posterisk.stats.survival.discrimination import harrell_c
from posterisk.stats.survival.follow_up import FollowUp
from posterisk.stats.survival.incidence import incidence
from posterisk.stats.survival.sample_size import censoring_inflation, r2_of_concordance

FLAGS = {"csrsquared": "--r2", "cstatistic": "--auc", "parameters": "--parameters"}
FLAGS |= {"prevalence": "--event-rate", "rate": "--event-rate"}
FLAGS |= {"timepoint": "--horizon", "meanfup": "--follow-up"}


@pytest.mark.parametrize("folder", ["reference", "survival/reference"])
def test_sizes_are_those_of_pmsampsize(posterisk, shared, folder):
    for case in json.loads((shared / folder / "expected.json").read_text())["sample_size"]:
        given = case["input"]
        if "nagrsquared" in given:
            given["csrsquared"] = case["cox_snell_r2_used"]
        flags = [part for key, flag in FLAGS.items() if key in given for part in (flag, given[key])]
        found = json.loads(posterisk("size", *flags, "--json").out)
        # R turns an AUC into R² by simulation.
        slack = 0.005 * ("cstatistic" in given)
        assert found["patients"] == pytest.approx(case["n"], rel=slack)
        assert found["events"] == pytest.approx(case["events"], abs=1)
        criteria = list(found["criteria"].values())
        assert criteria == pytest.approx(case["n_by_criterion"][: len(criteria)], rel=slack)


def test_validation_shows_each_criterion_and_a_sentence(posterisk):
    out = posterisk("size", "--event-rate", 0.5, "--auc", 0.75).out
    assert (
        f"Validation needs {stats.validation_size(0.5, auc=0.75):,} patients, 1,244 events" in out
    )
    assert "386  for a 95% interval 0.2 wide for the O:E ratio" in out
    assert "an event rate of 50% and a calibrated model with an AUC of 0.75" in out
    assert "--parameters" in out


@pytest.mark.parametrize(
    ("unit", "said"), [("Years", "per patient-year (a risk of 18.1% by 2 years)"), ("", "per unit")]
)
def test_a_rate_is_stated_in_its_unit(posterisk, unit, said):
    flags = (
        "--event-rate=0.1",
        "--horizon=2",
        "--follow-up=3",
        *[f"--time-unit={unit}"] * bool(unit),
    )
    assert f"0.1 events {said}" in posterisk("size", *flags).out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--event-rate 15 --parameters 5", "15% is 0.15"),
        ("--event-rate 0.05 --parameters 5 --r2 0.5", "below 0.328"),
        ("--event-rate 0.1 --parameters 5 --r2 0.1 --auc 0.7", "--auc or --r2, not both"),
        ("--event-rate 0.1 --r2 0.1", "Give --parameters"),
        ("--event-rate 0.1 --horizon 5", "--follow-up"),
        ("--event-rate 0.1 --horizon 1826 --follow-up 1500", "in the unit of --follow-up"),
        ("--event-rate 0.1 --auc 0.5", "'auc' cannot be 0.5"),
        ("--event-rate nan", "cannot be nan"),
    ],
)
def test_a_mistake_names_its_repair(posterisk, flags, said):
    ran = posterisk("size", *flags.split())
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err


def test_the_approximations_for_a_time_to_event_agree_with_a_simulated_cohort():
    rng, rows = np.random.default_rng(0), 6000
    x, leaving = 0.8 * rng.normal(size=rows), rng.exponential(5, rows)

    def followed(hazard, horizon):
        time = rng.exponential(1 / hazard, rows)
        return FollowUp.of(np.minimum(time, leaving), time < leaving, horizon)

    cohort = followed(0.08 * np.exp(x), 1e3)
    cox = PHReg(cohort.time, x[:, None], cohort.cause)
    r2 = 1 - np.exp(-2 * (cox.loglike(np.ones(1)) - cox.loglike(np.zeros(1))) / rows)
    found = r2_of_concordance(harrell_c(cohort, x).value, cohort.cause.mean())
    # Under heavy censoring the conversion runs low, which asks for more patients, never fewer.
    assert 0.75 * r2 < found < r2
    risk = incidence(followed(0.1, 4))
    inflation = risk.se**2 * rows / (risk.value * (1 - risk.value))
    assert censoring_inflation(0.1, 1 / 0.3, 4) == pytest.approx(inflation, rel=0.05)
