import numpy as np
import pytest
from scipy.special import expit, logit

from posterisk.core.estimates import NotEstimable
from posterisk.stats.observed import Censored, Observed
from posterisk.stats.score_recalibration import recalibrate_score
from posterisk.stats.survival.follow_up import FollowUp

ROWS = 6000
SCALES = {
    "risk": lambda risk: risk,
    "survival": lambda risk: 1 - risk,
    "log-odds": logit,
    "odds": lambda risk: risk / (1 - risk),
    "falling": lambda risk: 100 * (1 - risk) / risk,
    "rank": lambda risk: risk.argsort().argsort() * 1.0,
    "wavy": lambda risk: logit(risk) + 0.45 * np.sin(2 * logit(risk)),
}


def truth(rng):
    """In two clusters, so that no line in the ranks fits it."""
    return expit(-2.5 + 2.5 * (rng.random(ROWS) < 0.3) + 0.7 * rng.normal(size=ROWS))


def divergence(risk, fitted):
    """The expected log loss beyond that of the true risks."""
    return np.mean(risk * np.log(risk / fitted) + (1 - risk) * np.log((1 - risk) / (1 - fitted)))


@pytest.mark.parametrize("scale", SCALES)
def test_the_true_risks_are_recovered_from_any_scale_in_their_own_order(scale):
    rng = np.random.default_rng(0)
    risk = truth(rng)
    score = SCALES[scale](risk)
    fitted = recalibrate_score(Observed.of(rng.binomial(1, risk)), score)(score)
    # Each parameter costs 1 / 2n, so this allows for twenty.
    assert divergence(risk, fitted) < 10 / ROWS
    assert np.diff(fitted[risk.argsort()]).min() > -1e-12


def test_censoring_weights_give_the_risk_by_the_horizon():
    rng = np.random.default_rng(1)
    risk = truth(rng)
    time, end = rng.exponential(-1 / np.log1p(-risk)), rng.uniform(0, 2, ROWS)
    observed = Censored.from_follow_up(FollowUp.of(np.minimum(time, end), time < end, 1))
    assert divergence(risk, recalibrate_score(observed, logit(risk))(logit(risk))) < 10 / ROWS


def test_sampling_weights_give_the_populations_risks_whatever_their_scale():
    rng = np.random.default_rng(2)
    risk = truth(rng)
    died = rng.binomial(1, risk)
    kept = (died == 1) | (rng.random(ROWS) < 0.3)
    first, second = (
        recalibrate_score(Observed.of(died[kept], weight=weight[kept]), risk[kept])(risk)
        for weight in (np.where(died, 1, 1 / 0.3), np.where(died, 300, 1000))
    )
    assert divergence(risk, first) < 10 / kept.sum()
    assert first == pytest.approx(second)


@pytest.mark.parametrize(
    "score",
    [
        np.repeat([0.0, 1.0], 10),
        np.linspace(0, 1, 20),
        np.linspace(-1e90, 1e90, 20),
        np.r_[np.zeros(19), 5],
        np.r_[np.ones(19), np.nan],
    ],
)
def test_separation_ties_and_extremes_never_give_certainty(score):
    recalibration = recalibrate_score(Observed.of(np.repeat([0, 1], 10)), score)
    risk = recalibration(np.r_[score, -1e99, 0, 1, 1e99, np.nan])
    assert np.all((risk > 0) & (risk < 1))
    assert risk[-1] == 0.5


def test_one_outcome_is_refused():
    with pytest.raises(NotEstimable):
        recalibrate_score(Observed.of([0, 0, 1]), np.array([1, 2, np.nan]))
