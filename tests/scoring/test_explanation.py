import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from posterisk.scoring.explaining import explanation
from posterisk.scoring.explaining.background import make_background
from posterisk.scoring.explaining.explanation import Explainer
from tests.scoring import examples


def patients(extra=0, rows=3):
    return examples.cohort(rows, extra, seed=3)[1]


def test_exact_values_and_limits_equal_those_of_the_shap_package(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling takes far longer than running
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # shap's own deprecations, on import
        import shap

    model, values = examples.model(), patients()
    background = model.explainer.background
    # shap takes close values for equal, and NaN for a difference, so it is given row numbers.
    table, columns = np.vstack([values, background]), np.arange(6)
    numbers = np.arange(len(table), dtype=float)[:, None].repeat(6, axis=1)
    exact = shap.explainers.Exact(
        lambda rows: model.posterior.risk_draws(table[rows.astype(int), columns]).T, numbers[3:]
    )(numbers[:3], silent=True)
    found = model.explainer.explain(model.posterior, values)
    assert found.values == pytest.approx(exact.values.mean(axis=2), abs=1e-9)
    assert found.baseline == pytest.approx(exact.base_values.mean(), abs=1e-9)
    assert found.low == pytest.approx(np.quantile(exact.values, 0.025, axis=2), abs=1e-9)
    assert found.high == pytest.approx(np.quantile(exact.values, 0.975, axis=2), abs=1e-9)
    assert found.mean_absolute == pytest.approx(np.abs(exact.values).mean(axis=0).T, abs=1e-9)


@pytest.mark.parametrize("draws", [1, 5, 50])
def test_sampled_values_are_within_their_stated_error_of_the_exact_ones(draws):
    model, values = examples.model(draws=draws), patients(rows=12)
    orders = np.random.default_rng(0).random((16, 8, 6)).argsort()
    exact = model.explainer.explain(model.posterior, values)
    sampled = replace(model.explainer, orders=orders).explain(model.posterior, values)
    assert not exact.error.any()
    errors = (sampled.values - exact.values) / sampled.error
    assert 0.1 < np.sqrt(np.mean(errors**2)) < 1.5
    assert np.abs(sampled.values - exact.values).max() < 0.01


@pytest.mark.parametrize(("extra", "draws"), [(2, 48), (3, 50), (3, 5), (3, 1), (60, 50)])
def test_values_add_up_and_never_depend_on_the_batch(extra, draws):
    model, values = examples.model(extra, draws), patients(extra, rows=34)
    assert (model.explainer.orders is None) == (extra == 2)
    found = model.explainer.explain(model.posterior, values)
    risk = model.posterior.risk_draws(values).mean(axis=0)
    assert found.baseline + found.values.sum(axis=1) == pytest.approx(risk, abs=1e-12)
    alone = model.explainer.explain(model.posterior, values[-1:])
    assert alone.values[0] == pytest.approx(found.values[-1], abs=1e-12)
    assert (found.low is None) == (draws < 40)


@pytest.mark.parametrize("model", [examples.model(), examples.timed_model()])
@pytest.mark.parametrize("most_for_mixing", [0, 6], ids=["walking", "mixing"])
def test_sampled_values_are_the_changes_in_risk_along_each_draws_orders(
    model, most_for_mixing, monkeypatch
):
    monkeypatch.setattr(explanation, "MOST_FOR_MIXING", most_for_mixing)
    rng, (patient,), background = np.random.default_rng(0), patients(rows=1), patients(rows=2)
    blocks = (*model.posterior.blocks, examples.cut_offs(rng, 48, (0, 1, 4, 1)))
    posterior, orders = replace(model.posterior, blocks=blocks), rng.random((3, 2, 6)).argsort()
    expected = np.zeros(6)
    for share, row, way in product(range(3), range(2), (1, -1)):
        order = orders[share, row, ::way]
        walk = np.where(order.argsort() < np.arange(7)[:, None], patient, background[row])
        expected[order] += np.diff(posterior.risk_draws(walk)[share::3].mean(axis=0)) / 12
    found = Explainer(background, orders).explain(posterior, patient[None])
    assert found.values[0] == pytest.approx(expected, abs=1e-12)


def test_a_predictor_that_the_model_ignores_gets_nothing():
    narrow, wide = examples.model(), examples.model(extra=4)
    found = wide.explainer.explain(narrow.posterior, patients(extra=4))
    assert np.abs(found.values[:, 6:]).max() < 1e-15 < np.abs(found.values[:, :6]).min()


def test_the_background_is_typical_and_is_no_patient():
    model, (_, values) = examples.model(), examples.cohort()
    background = model.explainer.background
    assert not {*map(bytes, background)} & {*map(bytes, values)}
    assert np.isnan(background).mean(axis=0) == pytest.approx(
        np.isnan(values).mean(axis=0), abs=1 / 16
    )
    assert background[:, 0].mean() == pytest.approx(values[:, 0].mean(), abs=0.5)
    mean_risk = model.posterior.risk_draws(values).mean()
    assert model.posterior.risk_draws(background).mean() == pytest.approx(mean_risk, abs=0.02)


def test_an_arrangement_that_matches_a_patient_by_chance_is_passed_over():
    schema, values = examples.cohort()
    values[:, :3] = (values[:, :3] / [5, 5, 1]).round()
    posterior = examples.posterior(schema, values)
    for seed in range(5):
        rows = make_background(posterior, schema.predictors, values, np.random.default_rng(seed))
        assert not {*map(bytes, rows)} & {*map(bytes, values)}


def test_orders_must_be_permutations():
    with pytest.raises(ValueError, match="permutations"):
        Explainer(np.zeros((2, 9)), np.zeros((2, 2, 9), dtype=int))
