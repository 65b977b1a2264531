import numpy as np
import pytest

from posterisk.stats.observed import Censored, Observed, interval_of
from posterisk.stats.survival.follow_up import FollowUp


@pytest.mark.parametrize("timed", [False, True])
def test_a_gain_over_all_or_none_is_no_surer_than_either_gain(timed):
    """At a threshold near the event rate the two rivals tie, and either may be the better."""
    rng = np.random.default_rng(5)
    risk = rng.beta(2, 5, 400)
    event = rng.random(400) < risk
    observed = Observed.of(event)
    if timed:
        time = np.where(event, rng.uniform(0, 1, 400), 2)
        leaves = rng.uniform(0, 4, 400)
        follow_up = FollowUp.of(np.minimum(time, leaves), event & (time < leaves), horizon=1)
        observed = Censored.from_follow_up(follow_up)
    rate, treated = observed.observed_risk().value, risk >= 0.3
    below, above = (
        interval_of(observed.net_benefit_gain(treated, rate + step)) for step in (-1e-6, 1e-6)
    )
    over_none = interval_of(observed.net_benefit(treated, rate))
    assert below.low == pytest.approx(above.low, abs=1e-4)
    assert below.low <= over_none.low + 1e-4
