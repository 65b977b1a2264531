import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency

from posterisk.stats import NotEstimable
from posterisk.stats.drift import _Series, first_change
from posterisk.stats.observed import Observed


def series(truth, rows=1500, periods=12, scale=1):
    rng = np.random.default_rng(0)
    for period in range(periods):
        x = rng.normal(-2 + period / 10, 1, rows)
        event = rng.random(rows) < expit(truth(period, x))
        yield Observed.of(event, weight=np.full(rows, scale)), expit(x)


def test_two_periods_of_one_risk_give_pearsons_test():
    periods = [(Observed.of(np.arange(n) < k), np.full(n, 0.2)) for n, k in ((200, 30), (300, 75))]
    (z,) = _Series.of(periods).scores(2)["level"].contrasts()[1]
    expected = chi2_contingency([[30, 170], [75, 225]], correction=False).statistic
    assert z**2 == pytest.approx(expected, rel=2e-3)


def test_a_fault_that_was_always_there_is_no_drift_though_the_case_mix_moves():
    assert first_change(list(series(lambda _, x: 0.5 + 0.6 * x))) is None


@pytest.mark.parametrize(
    ("changed", "measure"), [(lambda x: x + 0.8, "level"), (lambda x: 0.2 * x - 0.8, "slope")]
)
def test_a_change_is_named_and_dated_whatever_the_scale_of_the_weights(changed, measure):
    for scale in (1, 1e4):
        periods = list(series(lambda period, x: changed(x) if period >= 7 else x, scale=scale))
        assert first_change(periods) == (measure, 7, 7)


def test_too_few_events_say_so():
    with pytest.raises(NotEstimable, match="a dozen events"):
        first_change(list(series(lambda _, x: x, rows=8)))
