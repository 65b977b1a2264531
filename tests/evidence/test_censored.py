"""`evaluate` with follow-up: against R, a published table, a known truth, and no censoring."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.known_risks import simulate_times
from posterisk import evaluate
from posterisk.core.counts import is_small
from tests.report.reading import charts_of, tables_of

TIMED = {"time": "time", "event": 1, "censored": 0, "resamples": 200}


def judged(table, risk, horizon=1, **options):
    competing = {"competing": 2} if (table.status == 2).any() else {}
    options = TIMED | competing | {"horizon": horizon, "threshold": 0.2} | options
    return evaluate(table, "status", risk, **options).study.results


def simulated(rows, hazards="competing", censored=0.5, seed=0):
    x, time, cause, risk = simulate_times(
        hazards, "linear", censored, rows, np.random.default_rng(seed)
    )
    return pd.DataFrame({"time": time, "status": cause, "true": risk(1), "sex": x[:, 6]})


def printed(found, digits=2):
    return [round(x, digits) for x in (found.estimate, found.low, found.high)]


@pytest.fixture(scope="module")
def from_r(shared):
    return json.loads((shared / "survival/reference/expected.json").read_text())


def test_the_published_breast_cancer_table(shared, from_r):
    published = from_r["breast"]["published"]
    results = judged(pd.read_csv(shared / "survival/reference/breast.csv"), "p_a", horizon=5)
    model = results.models["p_a"]
    assert round(results.cohort.observed_risk.estimate, 2) == published["observed"][0]
    assert printed(model.oe_ratio) == published["oe"]
    assert printed(model.calibration_in_the_large) == published["pseudo_intercept"]
    assert printed(model.calibration_slope) == published["pseudo_slope"]
    assert round(model.line_p.estimate, 2) == published["pseudo_joint_p"]
    assert round(model.c_index_weighted.estimate, 2) == published["wolbers_c"]
    assert printed(model.auc) == published["auc"]
    assert printed(model.brier) == published["brier"]
    assert round(model.scaled_brier.estimate, 2) == published["ipa"]
    assert round(model.net_benefit.estimate, 3) == published["net_benefit_at_0.2"]


@pytest.mark.parametrize("name", ["support2", "mgus2"])
def test_results_hold_the_values_of_r(shared, from_r, name):
    expected, table = from_r[name], pd.read_csv(shared / f"survival/reference/{name}.csv")
    results = judged(table, ["p_b", "p_a"], horizon=expected["horizon"], censoring="marginal")
    for key, model in results.models.items():
        its = expected["models"][key]
        names = {
            "auc": "auc",
            "c_index": "harrell_c",
            "brier": "brier",
            "oe_ratio": "oe",
            "calibration_in_the_large": "pseudo_intercept",
            "calibration_slope": "pseudo_slope",
        }
        for ours, theirs in names.items():
            assert model[ours].estimate == pytest.approx(its[theirs]["estimate"], rel=1e-6)
            width = model[ours].high - model[ours].low
            assert width == pytest.approx(np.ptp(its[theirs]["ci"]), rel=1e-3)
        for error in ("ici", "e90", "emax"):
            assert model[error].estimate == pytest.approx(its["pseudo_lowess"][error], rel=1e-6)
        curve = {cut.threshold: cut.net_benefit for cut in model.curves.sweep}
        benefit = expected["net_benefit"]
        assert [curve.get(at) for at in benefit["thresholds"]] == pytest.approx(benefit[key])
    (comparison,), gaps = results.comparisons, expected["second_minus_first"]
    assert comparison.delong.p == pytest.approx(gaps["auc"]["p"], rel=0.05, abs=1e-12)
    for ours, theirs in (("auc", "auc"), ("brier", "brier"), ("c_index", "harrell_c")):
        found = comparison.differences[ours]
        assert found.estimate == pytest.approx(gaps[theirs]["estimate"])
        assert found.se == pytest.approx(gaps[theirs]["se"], rel=1e-3)


def test_without_censoring_the_figures_are_the_binary_ones():
    table = simulated(800, "proportional")
    event = (table.status == 1) & (table.time <= 1)
    table = table.assign(status=event * 1, time=table.time.where(event, 1))
    timed = judged(table, "true")
    binary = evaluate(table, "status", "true", threshold=0.2, resamples=200).study.results
    assert timed.cohort.observed_risk.estimate == pytest.approx(event.mean())
    for size in ("for_oe_ratio", "for_auc"):  # the slope is fitted on another scale
        assert getattr(timed.assessed.needed, size) == getattr(binary.assessed.needed, size)
    one, other = timed.models["true"], binary.models["true"]
    for name in other.metrics.keys() - {
        f"calibration_{x}" for x in ("slope", "intercept", "in_the_large")
    }:
        assert one[name].estimate == pytest.approx(other[name].estimate), name
    assert one.confusion == other.confusion
    curves = ([cut.net_benefit for cut in each.curves.sweep] for each in (one, other))
    assert next(curves) == pytest.approx(next(curves))


def test_true_risks_are_found_calibrated_though_half_are_censored():
    table = simulated(20_000)
    risk, results = table.true.to_numpy(), judged(table, "true", subgroup="sex")
    model, treated = results.models["true"], risk >= 0.2
    assert results.verdict["calibration"].status == "pass"
    assert results.assessed.event_rate == pytest.approx(risk.mean(), abs=0.012)
    assert model.sensitivity.estimate == pytest.approx(risk @ treated / risk.sum(), abs=0.02)
    assert model.ppv.estimate == pytest.approx(risk[treated].mean(), abs=0.02)
    for tenth in model.curves.tenths:
        assert abs(tenth.observed.estimate - tenth.mean_risk) < 3.5 * tenth.observed.se
    for group in model.curves.incidence:
        assert group.incidence[-1] == pytest.approx(group.mean_risk, abs=0.03)
        rows = table[(risk >= group.start) & (risk < group.stop)]
        assert [at.rows for at in group.at_risk] == [
            sum(rows.time >= at.time) for at in group.at_risk
        ]
    censored = (table.status == 0) & (table.time < 1)
    assert sum(model.confusion.cells) == sum(~censored)
    assert sum(group.censored for group in model.subgroups["sex"]) == censored.sum()


@pytest.mark.parametrize("rows", [60, 1500])
def test_each_site_has_its_own_censoring(rows):
    """The sicker sites lose more, which biases weights that are shared by all."""
    table = simulated(9000, censored=0.01)
    table["site"] = table.true.rank(method="first").astype(int) // (rows + 1)
    pace = 2.5 * table.site / table.site.max()
    leaving = np.random.default_rng(1).exponential(size=len(table)) / pace.clip(lower=1e-9)
    table = table.assign(status=table.status.where(table.time < leaving, 0))
    table["time"] = np.minimum(table.time, leaving)
    model = judged(table, "true", site="site", censoring="marginal").models["true"]
    assert model.oe_ratio.high < 1
    assert model.across_sites["oe_ratio"].mean.side_of(1) == 0
    assert model.across_sites["calibration_in_the_large"].mean.side_of(0) == 0
    model = judged(table, "true", site="site").models["true"]
    assert model.oe_ratio.side_of(1) == model.across_sites["oe_ratio"].mean.side_of(1) == 0


def test_a_site_that_ends_before_the_horizon_says_so_and_is_left_out_of_the_summary():
    table = simulated(1500).assign(site=np.arange(1500) % 3)
    cut = (table.site == 2) & (table.time > 0.5)
    table.loc[cut, ["time", "status"]] = 0.5, 0
    results = judged(table, "true", site="site")
    model = results.models["true"]
    assert model.sites[2].rows == 500
    assert all("as far as the horizon" in each.reason for each in model.sites[2].metrics.values())
    assert {summary.sites for summary in model.across_sites.values()} == {2}
    assert tables_of(results)["by-site"][2]["Observed risk"] == ""


def test_hiding_leaves_no_small_count_in_the_curves():
    table = simulated(120, seed=2)
    open_, hidden = (judged(table, "true", hide_small_counts=hide) for hide in (False, True))

    def reveals(group):
        rows = np.array([at.rows for at in group.at_risk])
        return is_small(*rows, *np.diff(rows), *np.diff([at.events for at in group.at_risk]))

    assert any(map(reveals, open_.models["true"].curves.incidence))
    for group in hidden.models["true"].curves.incidence:
        assert not reveals(group)
        assert set(group.times) <= {at.time for at in group.at_risk}
    assert all(chart.draw().axes for chart in charts_of(hidden) if chart.name == "incidence")
