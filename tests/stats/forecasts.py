import numpy as np

from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.observed import Observed
from posterisk.stats.survival.follow_up import FollowUp


def estimate_of(name, outcome, risk, weight=None, threshold=0.3):
    """For a metric that needs follow-up, all events are at one time and nobody leaves early."""
    observed = Observed.of(outcome, weight=weight)
    if METRICS[name].compute is None:
        cause = observed.event.astype(int)
        observed = FollowUp(3.0 - 2 * cause, cause, 2, observed.unit, observed.weight).observed()
    return METRICS[name].of(Forecast(observed, np.asarray(risk, float), threshold))


def value_of(name, outcome, risk, weight=None, threshold=0.3):
    """A metric's value. It raises NotEstimable with the reason when there is none."""
    return estimate_of(name, outcome, risk, weight, threshold).value
