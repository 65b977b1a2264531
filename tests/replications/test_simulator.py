import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association

from posterisk.replications.simulator import HLA_CODES, simulate_teddy


@pytest.fixture(scope="module")
def cohorts():
    return [simulate_teddy(seed) for seed in range(8)]


def cramers_v(cohort, column):
    return association(pd.crosstab(column, cohort.diabetes))


def test_every_cohort_has_the_published_size_and_autoantibody_counts(cohorts):
    for cohort in cohorts:
        assert pd.crosstab(cohort.autoantibodies, cohort.diabetes).to_numpy().tolist() == [
            [7991, 64],
            [234, 267],
        ]
        assert 0.62 < cramers_v(cohort, cohort.autoantibodies) < 0.65


def test_there_are_23_raw_candidates_and_every_row_says_it_is_simulated(cohorts):
    cohort = cohorts[0]
    candidates = cohort.drop(columns=["child", "diabetes", "true_risk"])
    assert candidates.shape == (8556, 23)
    assert candidates.hla.nunique() >= 36
    assert candidates.select_dtypes("number").isna().mean().between(0.001, 0.02).all()
    assert cohort.child.is_unique
    assert cohort.child.str.startswith("simulated-").all()


def test_margins_average_to_the_published_ones(cohorts):
    everyone = pd.concat(cohorts, ignore_index=True)
    hla = everyone.hla.map({code: name for name, codes in HLA_CODES.items() for code in codes})
    assert cramers_v(everyone, hla) == pytest.approx(0.079, abs=0.015)
    assert cramers_v(everyone, everyone.first_degree_relative) == pytest.approx(0.104, abs=0.015)
    assert cramers_v(everyone, everyone.sex) < 0.015
    of_2566 = {"DR3/4": 1009, "DR3/3": 524, "United States": 1067, "Finland": 574, "male": 1306}
    counts = pd.concat([hla, everyone.country, everyone.sex]).value_counts()
    for level, count in of_2566.items():
        assert counts[level] / len(everyone) == pytest.approx(count / 2566, abs=0.01)


def test_the_true_risk_is_calibrated_in_spite_of_the_quotas(cohorts):
    for _, children in pd.concat(cohorts, ignore_index=True).groupby("autoantibodies"):
        for _, fifth in children.groupby(pd.qcut(children.true_risk, 5)):
            error = np.sqrt((fifth.true_risk * (1 - fifth.true_risk)).sum())
            assert abs(fifth.diabetes.sum() - fifth.true_risk.sum()) < 3 * error


def test_a_seed_repeats_and_seeds_differ(cohorts):
    pd.testing.assert_frame_equal(simulate_teddy(1), cohorts[1])
    assert not cohorts[0].hla.equals(cohorts[1].hla)
