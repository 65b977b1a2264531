"""Weighted statistics against rows that are written out."""

import numpy as np
import pytest

from posterisk import stats
from posterisk.stats.logistic import log_odds_ratios
from posterisk.stats.observed import Observed


def test_weights_describe_a_cohort_as_copies_of_its_rows_do():
    rng = np.random.default_rng(0)
    x, copies = rng.integers(4, size=200).astype(float), np.r_[1, rng.integers(3, size=199)]
    y = rng.random(200) < (x + 1) / 6
    weighted, copied = Observed.of(y, weight=copies), Observed.of(y.repeat(copies))
    noise = rng.normal(size=200)
    levels = [0, 0.25, 0.9, 1]
    assert weighted.quantile(noise, levels) == pytest.approx(
        np.quantile(noise.repeat(copies), levels)
    )
    assert stats.chi_square(weighted, x).cramers_v == pytest.approx(
        stats.chi_square(copied, x.repeat(copies)).cramers_v
    )
    assert log_odds_ratios(weighted, [x])[0].estimate == pytest.approx(
        log_odds_ratios(copied, [x.repeat(copies)])[0].estimate
    )


def test_weighted_tests_keep_their_level():
    rng, rejected = np.random.default_rng(0), []
    for _ in range(400):
        observed = Observed.of(rng.random(300) < 0.4, weight=rng.lognormal(0, 0.8, 300))
        x, p, other = rng.integers(3, size=300), *rng.random((2, 300))
        tests = (
            stats.chi_square(observed, x),
            stats.wilcoxon(observed, p),
            stats.mcnemar_test(observed, p, other, 0.5),
            stats.delong_test(observed, p, other),
        )
        rejected.append([test.p < 0.05 for test in tests])
    assert np.mean(rejected, axis=0) == pytest.approx(0.05, abs=0.03)
