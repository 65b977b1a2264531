"""What the network says it learned, against the functions that made the data."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.models.bayes.estimator import BayesianRiskClassifier
from posterisk.models.training import Training

PREDICTORS = (
    *(Predictor(name=name, kind="number") for name in "abc"),
    Predictor(name="stage", kind="category", levels=("I", "II")),
)
TRUTHS = {
    "linear": lambda a, b, c, stage: 1.5 * a + stage,
    "smooth": lambda a, b, c, stage: 2 * np.abs(a) - 2,
    "interaction": lambda a, b, c, stage: 1.5 * a * b,
}


@cache
def learned(part, seed=0):
    rng = np.random.default_rng(seed)
    values = np.column_stack([rng.normal(size=(1500, 3)), rng.integers(2, size=1500)])
    outcome = rng.binomial(1, expit(TRUTHS[part](*values.T)))
    training = Training(PREDICTORS, values, BinaryTarget(outcome), np.arange(1500))
    estimator = BayesianRiskClassifier(steps=500, draws=100)
    return estimator.diagnose(estimator.learn(training, rng), training, rng).learned


@pytest.mark.parametrize("part", TRUTHS)
def test_the_true_part_has_most_of_the_variance(part):
    shares = learned(part).shares
    assert shares[part].estimate > 0.8
    assert sum(share.estimate for share in shares.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("column", "truth"), [(0, lambda x: 2 * abs(x) - 2 * np.sqrt(2 / np.pi)), (2, lambda x: 0)]
)
def test_bands_hold_the_true_curve_and_a_null_one(column, truth):
    """A band misses at neighbouring points together, so coverage is taken over several cohorts."""
    effects = [learned("smooth", seed).effects[column] for seed in range(4)]
    bands = [point for effect in effects for point in zip(effect.at, effect.log_odds, strict=True)]
    assert np.mean([band.low <= truth(x) <= band.high for x, band in bands]) > 0.8
    assert np.median([band.high - band.low for _, band in bands]) < 0.8


def test_a_categorys_levels_differ_by_its_log_odds_ratio():
    stage = learned("linear").effects[3]
    assert stage.at == ("I", "II")
    # The standard error is about 0.13.
    assert stage.log_odds[1].estimate - stage.log_odds[0].estimate == pytest.approx(1, abs=0.4)
