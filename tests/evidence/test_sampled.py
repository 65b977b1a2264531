"""A sampled cohort's results are its population's."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import posterisk
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.options import CohortOptions
from posterisk.evidence.cohort.description import describe_cohort

TIMED = {"time": "time", "horizon": 1}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    y, w = rng.random(400) < expit(x - 1), np.r_[1, rng.integers(4, size=399)]
    columns = {"y": y, "risk": expit(x - 1), "other": expit(x / 2 - 1), "w": w}
    return pd.DataFrame(columns).assign(time=rng.exponential(2 - y), site=rng.integers(3, size=400))


def evaluated(table, **options):
    options |= {"threshold": 0.3, "resamples": 100, "site": "site"}
    return posterisk.evaluate(table, "y", ["risk", "other"], **options)


def numbers_in(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(each)
    elif isinstance(value, int | float):
        yield value


@pytest.mark.parametrize("options", [{}, TIMED | {"censoring": "marginal"}])
def test_weights_estimate_as_copies_do_and_their_scale_changes_nothing(table, options):
    found = evaluated(table, weight="w", **options)
    weighted, copied = found.to_dict(), evaluated(table.loc[table.index.repeat(table.w)], **options)
    for name in ("auc", "brier", "oe_ratio", "ppv", "net_benefit", "ece", "average_precision"):
        expected = copied.to_dict()["models"]["risk"][name]["estimate"]
        assert weighted["models"]["risk"][name]["estimate"] == pytest.approx(expected)
    rescaled = evaluated(table.assign(w=table.w * 1024), weight="w", **options).to_dict()
    assert list(numbers_in(rescaled)) == pytest.approx(list(numbers_in(weighted)))
    assert list(found.predictions.weight) == list(table.w)
    assert weighted["cohort"]["rows"] == 400
    assert weighted["cohort"]["sampling"]["zero_weights"] == sum(table.w == 0)


def test_table_one_and_the_odds_ratios_are_weighted_and_count_real_rows(table):
    options = CohortOptions(outcome="y", weight="w", drop=["time", "other", "site"])
    summary = describe_cohort(load_cohort(table, options))
    assert summary.observed_risk.estimate == pytest.approx(np.average(table.y, weights=table.w))
    assert summary.table[0].overall.spread.mean == pytest.approx(
        np.average(table.risk, weights=table.w)
    )
    fit = sm.GLM(
        table.y, sm.add_constant(table.risk), sm.families.Binomial(), freq_weights=table.w
    ).fit()
    (term,) = summary.odds_ratios.terms
    assert term.adjusted.estimate == pytest.approx(np.exp(fit.params["risk"] * term.step))
    assert summary.odds_ratios.rows == sum(table.w > 0)


def test_small_counts_are_hidden_however_many_they_stand_for(table, tmp_path):
    table = table.assign(w=table.w * 1000, group=np.where(table.index < 3, "rare", "common"))
    found = evaluated(table, weight="w", subgroup="group", hide_small_counts=True, out=tmp_path)
    groups = found.to_dict()["models"]["risk"]["subgroups"]["group"]
    assert [group["rows"] for group in groups] == [None, None]
    assert "Sampling weights (w) entered every measure" in (tmp_path / "report.html").read_text(
        "utf-8"
    )
