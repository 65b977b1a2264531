import numpy as np
import pytest

from benchmarks.hard_cohorts import HARD, judged, many_levels, wide

# The wide cohorts each need a compilation of their own, so only the benchmark fits them.
NARROW = {name: make for name, make in HARD.items() if make not in (wide, many_levels)}


@pytest.mark.parametrize("name", NARROW)
def test_the_fit_beats_the_event_rate_with_honest_intervals(name):
    # With under 20 events, the sampler's own noise moves one fit's ratio by about 0.025.
    seeds = range(6 if name.startswith(("60 rows", "0.3%")) else 1)
    fits = np.array([judged(NARROW[name], seed=seed, steps=250, draws=200) for seed in seeds])
    gain, coverage, _, own_observed_to_expected = fits.mean(axis=0)
    assert gain > 0.3
    assert coverage > 0.8
    # On new patients, a dozen events would leave the ratio to chance by a third either way.
    assert own_observed_to_expected == pytest.approx(1, abs=0.03)
