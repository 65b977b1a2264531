import numpy as np
from scipy.special import expit

from posterisk.evidence.predictions import AssessedRows
from posterisk.evidence.shortening import shortening
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed


def test_the_smallest_model_as_good_as_the_full_one_has_the_predictors_that_matter():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(4, 5000)) * [[1.2], [0.8], [0.03], [0]]
    observed = Observed.of(rng.random(5000) < expit(terms.sum(axis=0)))
    by_size = [[Forecast(observed, expit(each), 0.5)] for each in terms.cumsum(axis=0)]
    found = shortening(AssessedRows(observed), by_size[-1], by_size, 1, [["a"], ["b"], ["a"]], None)
    assert [size.as_good for size in found.sizes] == [False, True, True, True]
    assert (found.smallest, found.chosen) == (2, {"a": 2, "b": 1})
