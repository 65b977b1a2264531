import numpy as np
import pandas as pd
import pytest

from posterisk.cohort.checks import check_cohort
from posterisk.core.phrases import Option, pieces_of
from tests.cohort.followed import BASELINE, followed
from tests.cohort.tables import finding, load


def advised(frame, outcome):
    found = finding(check_cohort(load(frame, outcome)), "follow-up-time")
    options = [piece for piece in pieces_of(found.repair or "") if isinstance(piece, Option)]
    return set(*(option.value for option in options if option.key == "drop"))


@pytest.mark.parametrize("staggered", [False, True])
@pytest.mark.parametrize("outcome", ["DEATH", "STROKE", "ANYCHD", "CVD"])
def test_the_whole_group_is_named_at_once_and_nothing_else(outcome, staggered):
    frame = followed(staggered=staggered)
    assert advised(frame, outcome) == set(frame) - {outcome, *BASELINE}


@pytest.mark.parametrize("outcome", ["DEATH", "STROKE", "ANYCHD", "CVD"])
def test_the_group_is_found_without_its_names(outcome):
    frame = followed()
    unnamed = {name: f"v{position}" for position, name in enumerate(frame)}
    later = {unnamed[name] for name in frame if name not in (outcome, *BASELINE)}
    assert advised(frame.rename(columns=unnamed), unnamed[outcome]) == later


def test_times_that_are_blank_without_their_event():
    full = followed()
    frame = full[[*BASELINE, "CVD"]].assign(
        daystodeath=full.TIMEDTH.where(full.DEATH == 1),
        daystolastfollowup=full.TIMEDTH.where(full.DEATH == 0),
        v1=full.DEATH,
    )
    assert advised(frame, "CVD") == {"daystodeath", "daystolastfollowup", "v1"}


def test_baseline_columns_that_are_often_equal_are_not_times():
    rng = np.random.default_rng(0)
    frame = followed()[[*BASELINE, "DEATH"]]
    earlier = rng.random(len(frame)) < 0.3
    pairs = pd.DataFrame(
        {
            "diagnosed_at": frame.AGE - earlier * rng.integers(1, 20, len(frame)),
            "known_case": earlier,
            "lowest_sbp": frame.SYSBP - earlier * rng.integers(1, 30, len(frame)),
        }
    )
    assert not advised(frame.join(pairs), "DEATH")
