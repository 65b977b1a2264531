import numpy as np

from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.observed import Censored, Observed
from posterisk.stats.survival.follow_up import FollowUp


def estimate_of(name, outcome, risk, weight=None, threshold=0.3):
    """For a metric that needs follow-up, all events are at one time and nobody leaves early."""
    observed = Observed.of(outcome, weight=weight)
    if METRICS[name].only == "timed":
        cause = observed.event.astype(int)
        observed = Censored.from_follow_up(
            FollowUp(3.0 - 2 * cause, cause, 2, observed.unit, observed.weight)
        )
    return METRICS[name].of(Forecast(observed, np.asarray(risk, float), threshold))


def value_of(name, outcome, risk, weight=None, threshold=0.3):
    """A metric's value. It raises NotEstimable with the reason when there is none."""
    return estimate_of(name, outcome, risk, weight, threshold).value
