import numpy as np
import pytest
from scipy.stats import rankdata

from posterisk.stats.ranks import average_ranks

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    "x", [[3, 1, 3, 2, 3, 1], [2, NAN, -INF, 2, NAN, INF, 0.0, -0.0], [7], [5, 5], [NAN, 4]]
)
def test_ranks_match_scipy(x):
    x = np.array(x, dtype=float)
    np.testing.assert_array_equal(average_ranks(x), rankdata(x, nan_policy="omit"))
