import numpy as np

from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.observed import Observed


def value_of(name, outcome, risk, weight=None, threshold=0.3):
    """A metric's value. It raises NotEstimable with the reason when there is none."""
    observed = Observed.of(outcome, weight=weight)
    return METRICS[name].of(Forecast(observed, np.asarray(risk, float), threshold)).value
