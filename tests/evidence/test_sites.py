import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, ttest_rel
from scipy.stats import t as student
from sklearn.metrics import log_loss, roc_auc_score

from posterisk.evidence.comparisons import Verdict
from posterisk.evidence.predictions import AssessedRows, partition
from posterisk.evidence.shortening import shortening
from posterisk.evidence.sites import site_mean
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed
from tests.evidence.simulated import assessed, statuses

ROWS = 16_000
RNG = np.random.default_rng(0)
TRUTH = RNG.normal(-3.4, 1, ROWS)
Y = (RNG.random(ROWS) < expit(TRUTH)).astype(int)


def held_out(models, site, y=Y):
    return assessed(y, models, site=site.astype(str), sites_held_out=True, resamples=20)


def test_sites_with_two_events_each_give_the_figures_of_the_whole():
    evidence = held_out({"a": TRUTH, "logistic": TRUTH - 0.4}, np.arange(ROWS) % 400)
    model, risk = evidence.models["a"], expit(TRUTH)
    assert sum(site.events == 0 for site in model.sites) > 40
    expected = {
        "oe_ratio": pytest.approx(Y.sum() / risk.sum(), abs=0.01),
        "log_loss": pytest.approx(log_loss(Y, risk)),
        "brier": pytest.approx(np.mean((Y - risk) ** 2)),
        "auc": pytest.approx(roc_auc_score(Y, risk), abs=0.01),
        "calibration_in_the_large": pytest.approx(
            model.calibration_in_the_large.estimate, abs=0.01
        ),
        "calibration_slope": pytest.approx(model.calibration_slope.estimate, abs=0.03),
    }
    assert {name: model.headline(name).estimate for name in expected} == expected
    for name in ("oe_ratio", "auc", "calibration_slope"):
        summary, pooled = model.headline(name), getattr(model, name)
        assert summary.high - summary.low == pytest.approx(pooled.high - pooled.low, rel=0.2)
    assert evidence.comparisons[0].verdict is Verdict.BETTER


def test_one_small_site_without_events_does_not_decide_the_verdict():
    site = np.arange(ROWS) % 8
    site[np.flatnonzero(Y == 0)[:30]] = 8
    evidence = held_out({"a": TRUTH, "logistic": TRUTH - 0.4}, site)
    assert evidence.comparisons[0].verdict is Verdict.BETTER
    pooled = log_loss(Y, expit(TRUTH))
    assert evidence.models["a"].headline("log_loss").estimate == pytest.approx(pooled, rel=0.01)


def test_sparse_sites_get_no_credit_for_differences_between_them():
    site = np.arange(ROWS) % 400
    level = np.linspace(-4, -1, 400)[site]
    y = (np.random.default_rng(1).random(ROWS) < expit(level)).astype(int)
    model = held_out({"a": level + (TRUTH + 3.4) / 5}, site, y).models["a"]
    assert model.auc.low > 0.68
    assert model.headline("auc").estimate == pytest.approx(0.5, abs=0.025)
    assert model.headline("calibration_slope").estimate == pytest.approx(0, abs=0.4)


def test_a_site_that_loses_is_a_concern_however_much_the_pool_gains():
    site, truth = np.arange(ROWS) % 4, TRUTH + 2.6
    y = (np.random.default_rng(1).random(ROWS) < expit(truth + 3 * (site == 0))).astype(int)
    evidence = held_out({"a": truth}, site, y)
    model, there = evidence.models["a"], site == 0
    untreated = expit(truth[there]) < 0.3
    forgone = (y[there] - (1 - y[there]) * 3 / 7) @ untreated / there.sum()
    assert model.sites[0].net_benefit_gain.estimate == pytest.approx(-forgone)
    assert statuses(evidence)["net-benefit"] == "concern"
    assert evidence.verdict["net-benefit"].answer == "Not everywhere"
    others = held_out({"a": truth[~there]}, site[~there], y[~there])
    assert statuses(others)["net-benefit"] == "pass"


def test_telling_sites_apart_is_no_benefit_at_any_of_them():
    site = np.arange(ROWS) % 4
    level = np.array([-3.0, -2.0, 0.0, 1.0])[site]
    y = (np.random.default_rng(1).random(ROWS) < expit(level)).astype(int)
    evidence = held_out({"a": level}, site, y)
    assert evidence.models["a"].net_benefit_gain.low > 0.1
    assert statuses(evidence)["net-benefit"] == "not-assessed"


def test_each_site_has_the_threshold_that_decided_it():
    site = np.arange(ROWS) % 2
    forecast = Forecast(Observed.of(Y), expit(TRUTH), 0.05, np.array([0.04, 0.07])[site])
    model = assessed(Y, {"a": forecast}, site=site, resamples=20).models["a"]
    assert model.threshold_range == tuple(each.threshold for each in model.sites) == (0.04, 0.07)


def _four_sites():
    """`short` tells the sites apart wrongly, which costs it little within any of them."""
    rng, site = np.random.default_rng(2), np.arange(1600) % 4
    level = np.array([-2.0, -0.5, 0.0, 1.5])[site]
    truth = rng.normal(0, 1.5, 1600) + level
    y = (rng.random(1600) < expit(truth)).astype(int)
    return y, site, {"bayes": truth, "short": truth - 1.2 * level + rng.normal(0, 0.7, 1600)}


def test_every_gap_is_between_the_means_and_has_one_interval_and_one_p():
    y, site, models = _four_sites()
    evidence = held_out(models, site, y)
    (paired,), (full, short) = evidence.comparisons, evidence.models.values()
    observed = Observed.of(y)
    tested = AssessedRows(observed, partition(site), sites_held_out=True)
    own, other = ([Forecast(observed, expit(each), 0.3)] for each in models.values())
    (size,) = shortening(tested, own, [other], 1, [["a"]], None).sizes
    assert full.auc.estimate - short.auc.estimate > 2 * paired.differences["auc"].estimate
    for name, test in (("auc", paired.delong), ("log_loss", paired.loss_test)):
        gap, lost = paired.differences[name], getattr(size.less_full, name)
        assert gap.estimate == pytest.approx(full.headline(name).value - short.headline(name).value)
        assert getattr(size, name).estimate == pytest.approx(short.headline(name).value)
        assert (-lost.estimate, -lost.high) == pytest.approx((gap.estimate, gap.low))
        se = (gap.high - gap.estimate) / student.ppf(0.975, 3)
        assert test.p == pytest.approx(2 * student.sf(abs(gap.estimate) / se, 3))
    assert set(paired.differences) == {"auc", "log_loss", "brier", "net_benefit"}
    assert paired.mcnemar_all.p is None


def test_with_equal_sites_the_test_is_students_on_their_differences():
    y, site, models = _four_sites()
    (paired,) = held_out(models, site, y).comparisons
    by_site = [
        [log_loss(y[site == k], expit(each[site == k])) for k in range(4)]
        for each in models.values()
    ]
    expected = ttest_rel(*by_site)
    assert paired.loss_test.p == pytest.approx(expected.pvalue)
    gap = paired.differences["log_loss"]
    assert (gap.low, gap.high) == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize("metric", ["log_loss", "auc"])
def test_models_that_are_equal_over_unequal_sites_are_seldom_told_apart(metric):
    rng, site = np.random.default_rng(3), np.repeat(np.arange(5), [80, 120, 200, 300, 600])
    rejected = 0
    for _ in range(200):
        truth = rng.normal(0, 1.5, len(site)) + rng.normal(-0.5, 0.5, 5)[site]
        observed = Observed.of(rng.random(len(site)) < expit(truth))
        tested = AssessedRows(observed, partition(site), sites_held_out=True)
        noise = rng.uniform(0, 1.5, (2, 5))[:, site] * rng.normal(size=(2, len(site)))
        one, other = (
            site_mean(metric, [Forecast(observed, expit(truth + each), 0.3)], tested)
            for each in noise
        )
        rejected += one.minus(other).test.p < 0.05
    assert rejected <= binom.ppf(0.99, 200, 0.05)
