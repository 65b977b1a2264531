import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from posterisk.evidence.comparisons import Verdict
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
