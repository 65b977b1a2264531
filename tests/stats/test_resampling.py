"""The weighted shortcuts against resamples that are written out row by row."""

import numpy as np
import pytest

from posterisk import stats
from posterisk.stats import variance
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.observed import Observed
from posterisk.stats.replicates import Replicates
from posterisk.stats.resampling import Resamples, percentile_interval


def resampled(rows, digits, count):
    rng = np.random.default_rng(0)
    p = rng.beta(1, 3, rows).round(digits)
    y, patient = rng.random(rows) < p, rng.integers(rows // 2, size=rows)
    by = Resamples(Observed.of(y, patient), count, rng)
    return y, p, patient, by, by.totals(np.arange(rows), rows).astype(int).T


def test_patients_are_drawn_whole():
    _, _, patient, _, copies = resampled(60, 2, 20)
    _, first, place = np.unique(patient, return_index=True, return_inverse=True)
    assert (copies == copies[:, first][:, place]).all()
    assert (copies[:, first].sum(axis=1) == len(first)).all()
    assert len(np.unique(copies, axis=0)) == 20


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "digits"), [(8, 1), (80, 1), (80, 9)])
def test_each_replicate_is_the_metric_of_its_resample(rows, digits, weighted):
    y, p, patient, _, _ = resampled(rows, digits, 1)
    observed = Observed.of(y, patient, 1 + weighted * np.random.default_rng(1).random(rows))
    by = Resamples(observed, 25, np.random.default_rng(0))
    found, weights = Replicates(Forecast(observed, p, 0.3), by), by.totals(np.arange(rows), rows).T
    for metric in METRICS.values():
        if metric.replicates and metric.limits != "deviation":
            exact = [
                metric.of(Forecast(Observed.of(y, weight=w), p, 0.3)).estimate for w in weights
            ]
            assert metric.replicates(found) == pytest.approx(np.array(exact, float), nan_ok=True)
    curve = found.decision_curve(np.array([0.1, 0.3, 0.5]))
    assert curve[1] == pytest.approx(found.decisions["net_benefit"])


@pytest.mark.parametrize("digits", [1, 9])
def test_drift_bounds_the_change_in_calibration_error(digits):
    y, p, _, by, copies = resampled(600, digits, 30)
    samples = [(y.repeat(counts), p.repeat(counts)) for counts in copies]
    found = Replicates(Forecast(Observed.of(y), p, 0.3), by)
    ece_deviation = found.ece_deviation
    assert (np.abs([stats.ece(*each) - stats.ece(y, p) for each in samples]) <= ece_deviation).all()

    curve, (curves, ici_drift) = found.forecast.curve, found.smooth
    exact = curve.windows.smooth(p, copies.T * 1.0, copies.T * y[:, None] * 1.0)
    assert curves == pytest.approx(exact, abs=0.002)
    errors = [np.abs(np.interp(p, curve.windows.anchors, each) - p) for each in exact.T]
    ici = np.average(errors, weights=copies, axis=1)
    assert (np.abs(ici - stats.ici(y, p)) <= ici_drift + 1e-4).all()


def test_resampling_groups_of_patients_gives_the_same_spread(monkeypatch):
    monkeypatch.setattr(variance, "_MAX_UNITS", 1000)
    rng = np.random.default_rng(0)
    values = np.sort(rng.normal(size=4500))
    by, everyone = Resamples(Observed.of(values > 0), 1000, rng), np.zeros(4500, dtype=int)
    means = by.totals(everyone, 1, values) / by.totals(everyone, 1)
    assert means.std() == pytest.approx(values.std() / np.sqrt(4500), rel=0.1)


def test_unusable_resamples_are_counted_and_no_interval_is_a_point():
    values = np.linspace(0, 1, 100)
    few = percentile_interval(0.5, np.r_[values, np.nan])
    assert (few.low, few.note) == (pytest.approx(0.025), "It was undefined in 1 of 101 resamples.")
    assert percentile_interval(0.5, np.r_[values, [np.nan] * 20]).low is None
    assert percentile_interval(1.0, np.ones(100)).low is None
