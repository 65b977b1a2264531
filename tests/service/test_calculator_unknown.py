"""Python, the service and the calculator agree for patients with unknown values."""

import numpy as np
import pytest

from posterisk.cohort.cohort import Patients
from tests.scoring import examples
from tests.service.pages import assert_agrees, with_joint


def partly_known(extra=0):
    """Patients who lack one value, a few, and all but one or two."""
    values = examples.cohort(rows=5, extra=extra, seed=1)[1]
    values[0, 2] = values[1, [0, 1, 5]] = values[2, 1:] = values[3, [0, 1, 2, 4]] = np.nan
    values[4, :2], values[4, 3:] = (250, np.nan), np.nan
    return values


@pytest.mark.parametrize(("extra", "draws"), [(0, 48), (3, 450), (3, 5), (0, 1)])
def test_a_binary_outcome(opened, extra, draws):
    model, values = with_joint(examples.model(extra, draws), extra=extra), partly_known(extra)
    assert model.with_blanks("unknown").assess(Patients(values)).measure_next
    assert_agrees(opened(model), model, values)


@pytest.mark.parametrize("draws", [48, 5])
def test_a_time_to_event(opened, draws):
    model = with_joint(examples.timed_model(draws))
    assert_agrees(opened(model), model, partly_known()[1:3], by="5 years")
