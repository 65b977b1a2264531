"""Regressions on categories with many levels, which take a path of their own."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from posterisk.models.design import Design
from posterisk.models.regression import cox, ridge
from posterisk.stats.logistic import log_odds_ratios
from posterisk.stats.matrix import Dense, Sparse, matrix_of
from posterisk.stats.observed import Observed
from posterisk.stats.regression import REDUNDANT, SEPARATED

ROWS = 1500
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, 2))
CLINIC, DOCTOR = (RNG.permutation(ROWS)[:, None] % n == np.arange(n) for n in (140, 40))
LEVELS = np.hstack([CLINIC, DOCTOR])
INPUTS = np.column_stack([np.ones(ROWS), X[:, 0], 2 * (LEVELS - LEVELS.mean(axis=0)), X[:, 1]])
EVENT = RNG.binomial(1, expit(X.sum(axis=1) + LEVELS @ RNG.normal(0, 0.5, 180) - 1))
DESIGN = Design(INPUTS, EVENT, RNG.uniform(0.5, 3, ROWS))
TIMED = replace(DESIGN, time=np.ceil(RNG.exponential(20, ROWS)))


@pytest.mark.parametrize(("columns", "form"), [(slice(None), Sparse), (slice(9), Dense)])
@pytest.mark.parametrize("weight", [DESIGN.weight, X[:, 0]])
def test_products_are_those_of_the_whole_matrix(columns, form, weight):
    inputs = INPUTS[:, columns]
    matrix, slopes = matrix_of(inputs), inputs[:3].T
    assert isinstance(matrix, form)
    np.testing.assert_allclose(matrix.times(slopes), inputs @ slopes, atol=1e-10)
    np.testing.assert_allclose(matrix.sums(weight), weight @ inputs, atol=1e-10)
    np.testing.assert_allclose(matrix.gram(weight), (inputs.T * weight) @ inputs, atol=1e-10)


@pytest.mark.parametrize(("family", "design"), [(ridge, DESIGN), (cox, TIMED)])
@pytest.mark.parametrize("penalty", [0.01, 30])
def test_the_mode_and_the_draws_are_those_of_plain_products(family, design, penalty, monkeypatch):
    def fitted():
        anew = replace(design)
        draws = family.laplace_draws(anew, penalty, 4, np.random.default_rng(0))
        return np.vstack([family.mode(anew, penalty), draws])

    quick = fitted()
    monkeypatch.setattr("posterisk.stats.matrix._FEWEST_RARE_COLUMNS", np.inf)
    np.testing.assert_allclose(quick, fitted(), atol=1e-5 if family is cox else 1e-8)


def test_cox_fits_a_predictor_that_gives_away_the_order_of_the_events():
    leaking = replace(TIMED, time=np.exp(-X[:, 0]))
    assert isinstance(leaking.matrix, Sparse)
    slopes = cox.laplace_draws(leaking, 0.01, 4, np.random.default_rng(0))
    assert (slopes[:, 1] > 10).all()


def test_odds_ratios_match_statsmodels_beside_levels_that_are_separated_or_empty():
    cases, sizes = EVENT @ CLINIC, CLINIC.sum(axis=0)
    mixed = (cases > 0) & (cases < sizes)
    others = np.arange(140) != mixed.argmax()
    columns = [X[:, 0], *CLINIC[:, others].T.astype(float), np.zeros(ROWS)]
    slope, *levels, empty = log_odds_ratios(Observed.of(EVENT), columns)
    assert empty.reason == REDUNDANT
    assert [level.reason == SEPARATED for level in levels] == (~mixed[others]).tolist()
    assert not mixed.all()

    rows = CLINIC[:, mixed].any(axis=1)
    inputs = sm.add_constant(np.column_stack([X[:, 0], CLINIC[:, mixed & others]]))
    peer = sm.Logit(EVENT[rows], inputs[rows]).fit(disp=False)
    found = [slope, *(level for level in levels if not level.reason)]
    assert [term.estimate for term in found] == pytest.approx(peer.params[1:], abs=1e-6)
    assert [term.se for term in found] == pytest.approx(peer.bse[1:], abs=1e-6)
