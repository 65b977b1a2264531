import pytest

from benchmarks.hard_cohorts import HARD, judged, many_levels, wide

# The wide cohorts each need a compilation of their own, so only the benchmark fits them.
NARROW = {name: make for name, make in HARD.items() if make not in (wide, many_levels)}


@pytest.mark.parametrize("name", NARROW)
def test_the_fit_beats_the_event_rate_with_honest_intervals(name):
    gain, coverage, _, own_observed_to_expected = judged(NARROW[name], seed=0, steps=250, draws=200)
    assert gain > 0.3
    assert coverage > 0.8
    # On new patients, a dozen events would leave the ratio to chance by a third either way.
    assert own_observed_to_expected == pytest.approx(1, abs=0.03)
