"""The quick ways of filling unknown values, against their plain definitions."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from posterisk.cohort.schema import UNSEEN
from posterisk.scoring.explaining import walking
from posterisk.scoring.explaining.explanation import Explainer
from posterisk.scoring.graph.interpolation import count_below, interpolate
from posterisk.scoring.missing import walks
from posterisk.scoring.missing.conditioning import FILLS, PLACES
from posterisk.scoring.missing.measure_next import MOST_LEVELS, measure_next
from posterisk.scoring.missing.unknown import Filled
from posterisk.stats.inputs import log_odds
from tests.scoring import examples
from tests.scoring.test_unknown import with_joint

EXTRA = 12
STAGE = 5


@pytest.fixture(scope="module")
def wide():
    return with_joint(examples.model(EXTRA), examples.cohort(extra=EXTRA)[1])


def patients(extra=EXTRA, rows=40):
    """From one blank to all. One patient has a level that the model never saw."""
    values, rng = examples.cohort(rows, extra, seed=2)[1], np.random.default_rng(0)
    values[rng.random(values.shape) < np.linspace(0, 1, rows)[:, None] ** 2] = np.nan
    values[:, 1], values[3, STAGE] = np.nan, UNSEEN
    return values


def textbook_latents(joint, patient, unknown):
    """Shaped (fill, latent), by the formulas of the conditional normal."""
    seen, error, correction = (x[:, 0] for x in joint.observations(patient[None], unknown[None]))
    known, hidden = ~np.isnan(seen[0]), np.isnan(seen[0])
    chances, drawn = [], []
    for k, (share, mean, covariance) in enumerate(zip(*joint.mixture, strict=True)):
        marginal = covariance[known][:, known] + np.diag(error[k, known])
        gain = np.linalg.solve(marginal, covariance[known][:, hidden]).T
        factor = np.linalg.cholesky((covariance[hidden] - gain @ covariance[known])[:, hidden])
        centre = mean[hidden] + gain @ (seen[k] - mean)[known]
        drawn.append(centre + joint.noise[:, hidden] @ factor.T)
        density = (
            multivariate_normal(mean[known], marginal).pdf(seen[k, known]) if known.any() else 1
        )
        chances.append(share * density * np.exp(correction[k].sum()))
    component = np.searchsorted(np.cumsum(chances) / np.sum(chances), PLACES)
    latents = np.full((FILLS, len(known)), np.nan)
    latents[:, hidden] = np.array(drawn)[component, np.arange(FILLS)]
    return latents


@pytest.mark.parametrize("blanks", ["learned", "unknown"])
def test_latents_follow_the_formulas_of_the_conditional_normal(wide, blanks):
    values, joint = patients(), wide.joint
    unknown = wide.with_blanks(blanks).filled.unknown(values)
    expected = np.array(
        [textbook_latents(joint, *row) for row in zip(values, unknown, strict=True)]
    )
    imputed = list(joint.imputed(values, unknown, np.arange(FILLS)[None]))
    assert len(joint.mixture.shares) > 1
    assert sum(len(each.rows) for each in imputed) == unknown.sum()
    for each in imputed:
        np.testing.assert_allclose(each.latents, expected[each.rows, :, each.predictor], atol=1e-9)


def test_a_completed_cohort_has_each_rows_own_fill(wide):
    values = patients()
    every = wide.joint.fills(values, np.isnan(values), np.arange(len(values)))
    completed = wide.joint.one_fill_each(values, np.isnan(values))
    np.testing.assert_allclose(completed, np.einsum("rrp->rp", every), atol=1e-9)


@pytest.mark.parametrize(
    "model", [examples.model(draws=1), examples.model(draws=450), examples.timed_model()]
)
def test_walks_give_the_changes_in_risk_of_patients_who_are_scored_afresh(model):
    rng, values = np.random.default_rng(0), examples.cohort(4, seed=2)[1]
    model = with_joint(model, examples.cohort()[1])
    # In the background, one row differs only in a value not measured, and one not at all.
    values[0, [2, STAGE]] = np.nan, 1
    values[1:3] = values[0]
    values[1, STAGE], values[3, [2, STAGE]] = np.nan, (1.5, UNSEEN)
    values[:, [1, 4]] = np.nan
    patient, background, orders = values[0], values[1:], rng.random((7, 3, 6)).argsort()
    filled = Filled(model.posterior, model.joint, np.isin(np.arange(6), [1, 4]))
    expected = np.zeros((len(filled.fills), 6))
    for share, row, way in product(range(7), range(3), (1, -1)):
        order = orders[share, row, ::way]
        walk = np.where(order.argsort() < np.arange(7)[:, None], patient, background[row])
        expected[share::7, order] += np.diff(filled.filled_draws(walk)[share::7]) / 6
    found = Explainer(background, orders).explain_known(filled, patient[None])
    assert found.values[0] == pytest.approx(expected.mean(axis=0), abs=1e-10)
    if found.high is not None:
        assert found.high[0] == pytest.approx(np.quantile(expected, 0.975, axis=0), abs=1e-10)


def test_reasons_are_the_same_however_few_rows_fit_in_memory(wide, monkeypatch):
    filled, values = wide.with_blanks("unknown").filled, patients()[:3]
    values[:, 2:6] = np.nan
    together = wide.explainer.explain_known(filled, values).values
    monkeypatch.setattr(walking, "_CELLS_AT_ONCE", 1)
    monkeypatch.setattr(walks, "_CELLS_AT_ONCE", 1)
    assert wide.explainer.explain_known(filled, values).values == pytest.approx(together, abs=1e-12)


def test_a_patient_of_whom_nothing_is_known_has_no_reasons(wide):
    filled, nothing = wide.with_blanks("unknown").filled, np.full((1, 6 + EXTRA), np.nan)
    found = wide.explainer.explain_known(filled, nothing)
    assert not found.values.any()
    assert found.baseline == pytest.approx(filled.filled_draws(nothing).mean())


def test_what_to_measure_next_is_a_regression_on_each_patients_own_fills(wide):
    filled, values = wide.with_blanks("unknown").filled, patients()
    above = log_odds(filled.filled_draws(values)).T - log_odds(np.array([0.2]))
    for own in filled.imputed(values):
        found = measure_next(filled, values, 0.2, (0.1, 0.9), among=[own.predictor])
        assert [row for row, best in enumerate(found) if best] == own.rows.tolist()
        for row, latent, drawn in zip(own.rows, own.latents, own.values, strict=True):
            measured = ~np.isnan(drawn)
            levels = np.unique(drawn[measured])
            x = np.vander(latent, 2) if len(levels) > MOST_LEVELS else drawn[:, None] == levels
            squares = np.linalg.lstsq(x[measured] * 1.0, above[row, measured])[1][0]
            spread = np.sqrt(squares / (measured.sum() - x.shape[1]))
            assert found[row].spread == pytest.approx(spread)


def test_a_share_of_the_fills_gives_those_fills_risks(wide):
    filled, values = wide.with_blanks("unknown").filled, patients()
    first = replace(filled, share=slice(60)).filled_draws(values)
    np.testing.assert_allclose(first, filled.filled_draws(values)[:60], atol=1e-12)


@pytest.mark.parametrize("count", [1, 2, 56, 255, 256])
def test_interpolation_and_counting_equal_numpys(count):
    rng = np.random.default_rng(count)
    knots, scores = np.sort(rng.normal(size=count).round(1)), rng.normal(size=count)
    x = np.r_[rng.normal(size=12_000), knots, -np.inf, np.inf].reshape(-1, 1)
    assert np.array_equal(count_below(x, knots), np.searchsorted(knots, x))
    np.testing.assert_allclose(interpolate(x, knots, scores), np.interp(x, knots, scores), 0, 1e-13)
