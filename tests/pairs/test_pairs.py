"""Every two options work together, on a simulated cohort whose true risks are known."""

from dataclasses import replace

import pytest

from posterisk import PosteriskError
from posterisk.models.registry import MODELS
from posterisk.study.jobs.base import ModelJob
from tests.pairs import studies
from tests.pairs.options import (
    APART,
    REFUSED,
    TRIAL,
    covering_plans,
    every_pair,
    keys_of,
    pairs_in,
    trial_plans,
)
from tests.report.reading import COARSE

PLANS = covering_plans()
KEYS = [*map(keys_of, PLANS), *(keys_of(plan) | TRIAL for plan in trial_plans())]


@pytest.fixture
def quick(monkeypatch):
    """Short models imitate a spline regression here, which spares the network's compilation."""
    monkeypatch.setitem(MODELS, "bayes", replace(MODELS["bayes"], home=MODELS["spline"].home))
    monkeypatch.setattr("posterisk.report.charts.export._PNG_DPI", COARSE)


def test_the_plans_hold_every_pair_that_is_not_refused():
    assert set().union(*map(pairs_in, PLANS)) == every_pair() - APART


@pytest.mark.parametrize("number", range(len(KEYS)))
def test_a_plan_writes_what_it_promised_and_finds_the_truth(quick, number, tmp_path):
    print(KEYS[number])
    study = studies.run(KEYS[number], number, tmp_path)
    studies.check_promises(study)
    studies.check_truth(study)
    if "_update" in study.keys:
        studies.check_update(study, number)


@pytest.mark.parametrize("pair", REFUSED, ids=str)
def test_a_pair_without_a_meaning_is_refused_before_fitting(quick, monkeypatch, pair, tmp_path):
    monkeypatch.setattr(ModelJob, "fit", lambda *_: pytest.fail("A model was fitted."))
    with pytest.raises(PosteriskError, match=r"rebalances|fall with|cannot correct|`time`"):
        studies.run(keys_of({"saved": "regression", **dict(pair)}), 0, tmp_path)
