import numpy as np
import pytest

from posterisk.scoring.summary import summarise, why_no_limits
from posterisk.scoring.wording import sentence
from tests.scoring.examples import Given


def test_variances_worked_by_hand():
    summary = summarise(Given(), np.array([[0.1, 0.3, 0.8]]), threshold=0.3)
    assert summary.risk == pytest.approx([0.4])
    assert summary.epistemic == pytest.approx([(0.09 + 0.01 + 0.16) / 3])
    assert summary.aleatoric == pytest.approx([(0.09 + 0.21 + 0.16) / 3])
    assert summary.total == pytest.approx(summary.epistemic + summary.aleatoric)
    assert summary.p_above_threshold == pytest.approx([2 / 3])


def test_limits_equal_numpys_quantiles_across_chunks():
    draws = np.random.default_rng(0).beta(2, 5, size=(5000, 41))
    summary = summarise(Given(), draws, 0.5)
    np.testing.assert_allclose([summary.low, summary.high], np.quantile(draws, [0.025, 0.975], 1))


@pytest.mark.parametrize(("draws", "reason"), [(1, "point model"), (39, "this model has 39")])
def test_too_few_draws_give_no_limits_and_say_why(draws, reason):
    summary = summarise(Given(), np.full((2, draws), 0.2), 0.5)
    assert (summary.low, summary.high) == (None, None)
    assert reason in why_no_limits(summary.draws)


@pytest.mark.parametrize(
    ("draws", "shapley", "expected"),
    [
        (
            np.linspace(0.11, 0.51, 101),
            [0.05, -0.07, 0.06, 0.04],
            "Risk 31% (12% to 50%), above the 10% threshold, as are 100% of plausible risks. "
            "Raised most by c, a and d. Lowered most by b.",
        ),
        (
            np.r_[np.full(49, 0.0002), 0.5],
            [0.01, -0.07, 0, 0],
            "Risk 1% (wholly below 0.1%), below the 10% threshold, as are 98% of plausible risks. "
            "Lowered most by b.",
        ),
        ([1.0], [0.1] * 7, "Risk >99%, above the 10% threshold. Raised most by a, b and c."),
        ([0.05], [0.0], "Risk 5%, below the 10% threshold."),
    ],
)
def test_the_sentence(draws, shapley, expected):
    summary = summarise(Given(), np.array([draws]), 0.1)
    assert sentence(summary, 0, np.array(shapley), "abcdefg") == expected
