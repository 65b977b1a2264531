import numpy as np
import pytest

from posterisk.models.probes import convergence, permutation_importance
from tests.models.mixed_cohort import mixed


def test_convergence_follows_the_sampling_theory_of_a_normal_variance():
    rng = np.random.default_rng(0)
    sd = 0.05
    for point in convergence(rng.normal(0.5, sd, (20_000, 1)), rng):
        n = point.draws
        assert point.epistemic == pytest.approx(sd**2 * (n - 1) / n, rel=0.1)
        assert point.epistemic_sd == pytest.approx(sd**2 * np.sqrt(2 * (n - 1)) / n, rel=0.2)
        assert point.risk_sd == pytest.approx(sd / np.sqrt(n), rel=0.2)


def test_shuffling_measures_only_what_the_model_uses():
    class BySmoking:
        def risk_draws(self, values):
            return 0.1 + 0.4 * values[None, :, 2]

    importance = permutation_importance(BySmoking(), mixed(2000), np.random.default_rng(0))
    # Half the patients smoke, so a shuffle moves half of them by 0.4.
    expected = {"marker": 0, "noise": 0, "smoker": pytest.approx(0.2, abs=0.02), "stage": 0}
    assert importance.by_predictor == expected
