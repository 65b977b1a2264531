from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

from posterisk.evidence.stability import instability
from posterisk.models.keys import Key
from posterisk.scoring.summary import Summary
from posterisk.stats.forecast import Forecast
from posterisk.study.engine import fit_and_assess, study_data
from posterisk.study.jobs.folds import BootstrapJob
from posterisk.study.jobs.screening import screened
from posterisk.study.planning.preparation import prepare
from posterisk.study.planning.splits import bootstrap_rows
from tests.simulated import quick_plan, result_of, simulated_cohort


def test_a_bootstrap_sample_draws_whole_patients():
    patient = np.repeat(np.arange(500), 3)
    copies = np.bincount(bootstrap_rows(patient, 0, 0), minlength=1500).reshape(-1, 3)
    assert (copies == copies[:, :1]).all()
    assert copies.sum() == 1500
    assert np.mean(copies == 0) == pytest.approx(np.exp(-1), abs=0.06)


def test_figures_match_their_definitions():
    cohort = prepare(quick_plan(), simulated_cohort(100)).cohort
    risk = np.linspace(0.105, 0.6, 100)
    refits = {0: (risk + 0.1, 0.3), 1: (risk - 0.05, 0.3), 2: (risk[::-1], 0.3)}
    original = Summary(1, 0.3, risk, None, None, risk, risk, risk)

    observed = cohort.target.observed(cohort.patient)
    forecasts = {number: Forecast(observed, *refit) for number, refit in refits.items()}
    found = instability("logistic", original, forecasts, partial(bootstrap_rows, cohort.patient, 7))

    samples = [(bootstrap_rows(cohort.patient, 7, n), refit) for n, (refit, _) in refits.items()]
    gaps = [
        roc_auc_score(cohort.target.event[rows], refit[rows])
        - roc_auc_score(cohort.target.event, refit)
        for rows, refit in samples
    ]
    expected = roc_auc_score(cohort.target.event, risk) - np.mean(gaps)
    assert found.optimism["auc"].corrected == pytest.approx(expected)
    assert found.overall.absolute_change == pytest.approx((0.1 + 0.05 + 0.25) / 3)
    assert found.overall.crossing == pytest.approx((20 + 10 + 78) / 300, abs=0.007)


def test_refits_spread_like_the_posterior_of_a_well_specified_model():
    plan = quick_plan(models="logistic", refits=100, settings={"logistic": {"penalty": 1.0}})
    found = fit_and_assess(prepare(plan, simulated_cohort(600))).results.development.instability
    overall = found.overall
    ratio = (overall.refit_high - overall.refit_low) / (
        overall.posterior_high - overall.posterior_low
    )
    assert ratio == pytest.approx(1, abs=0.15)
    # Akaike: the summed log loss is optimistic by about one for each of the seven parameters.
    assert found.optimism["log_loss"].optimism * 600 == pytest.approx(-7, abs=4)


def test_a_refit_counts_a_patient_as_often_as_drawn_whatever_their_rows():
    def refit(copies):
        table = pd.concat([simulated_cohort().dropna()] * copies, ignore_index=True)
        data = study_data(prepare(quick_plan(), table))
        return result_of(BootstrapJob(Key("logistic"), 0), data).risk[:200]

    assert refit(3) == pytest.approx(refit(1), rel=1e-4)


def test_a_refit_screens_its_sample_as_if_the_copies_were_different_patients(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 60))).add_prefix("x")
    table["died"] = np.arange(300) % 3 == 0
    data = study_data(prepare(quick_plan(id=None, site=None, screen=0.05), table))
    kept = []

    def recording(*arguments):
        kept.append(screened(*arguments))
        return kept[-1]

    monkeypatch.setattr("posterisk.study.jobs.development.screened", recording)
    result_of(BootstrapJob(Key("logistic"), 0), data)
    sample = table.iloc[bootstrap_rows(data.everyone.patient, 0, 0)]
    p = mannwhitneyu(*(rows.drop(columns="died") for _, rows in sample.groupby("died"))).pvalue
    assert kept == [tuple(np.flatnonzero(p < 0.05))]
