import numpy as np
import pytest

from posterisk.cohort.target import TimeToEvent
from posterisk.core.estimates import NotEstimable
from posterisk.models.fold_assignment import assign_folds, most_folds
from posterisk.stats.survival.follow_up import FollowUp


def test_events_leave_before_the_censoring_that_ties_with_them():
    follow_up = FollowUp.of([1, 2, 2, 3, 4, 5, 6], [1, 0, 2, 1, 0, 0, 1], horizon=4)
    assert follow_up.censoring_weight == pytest.approx([1, 0, 1, 5 / 4, 0, 15 / 8, 15 / 8])
    assert follow_up.weighted().rate == pytest.approx(1 / 7 + 5 / 7 / 4)


def test_without_censoring_before_the_horizon_every_weight_is_one():
    follow_up = FollowUp.of([1, 2, 4, 4, 5, 6], [1, 2, 0, 1, 0, 1], horizon=4)
    assert follow_up.weighted().weight.tolist() == [1] * 6


@pytest.mark.parametrize("left_uncut", [0, 2])
def test_follow_up_cut_at_the_horizon_has_the_weights_of_the_whole(left_uncut):
    rng = np.random.default_rng(0)
    time, cause = rng.exponential(2, 200), rng.integers(3, size=200)
    cut = np.flatnonzero(time > 1)[left_uncut:]
    whole = FollowUp.of(time, cause, 1).weighted()
    time, cause = time.copy(), cause.copy()
    time[cut], cause[cut] = 1, 0
    assert FollowUp.of(time, cause, 1).weighted().weight.tolist() == whole.weight.tolist()


def test_a_horizon_that_nobody_reaches_is_refused_unless_nobody_is_censored():
    assert FollowUp.of([1, 2, 3], [1, 1, 2], 5).weighted().rate == 2 / 3
    with pytest.raises(NotEstimable, match="as far as the horizon"):
        FollowUp.of([1, 2, 3], [1, 0, 1], 5).weighted()


def test_folds_share_the_cases_and_those_known_to_be_event_free():
    rng = np.random.default_rng(0)
    target = TimeToEvent(rng.exponential(2, 200), rng.integers(3, size=200), (3.0, 1.0))
    patient = np.arange(200)
    fold = assign_folds(target.strata, patient, 5, rng)
    known = target.observed(patient).weight > 0
    for rows in (target.event == 1, known & (target.event == 0)):
        assert np.ptp(np.bincount(fold[rows])) <= 1
    assert most_folds(target.strata, patient) == target.event.sum()
