import numpy as np
import pytest
from pydantic import ValidationError

from posterisk.scoring.referral import Referral, ReferralPlan, Zones
from posterisk.scoring.summary import summarise
from tests.scoring.examples import Given


def summary_of(rows, seed=0, draws=50):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1, 1.5, (rows, 1)) + rng.random((rows, 1)) * rng.normal(
        size=(rows, draws)
    )
    return summarise(Given(), 1 / (1 + np.exp(-log_odds)), 0.3)


def test_the_default_refers_a_split_posterior_or_an_unfamiliar_patient():
    above = np.array([0, 2, 3, 17, 18, 20, 20])
    summary = summarise(Given(), np.where(np.arange(20) < above[:, None], 0.6, 0.1), 0.3)
    unfamiliar = np.arange(7) == 6
    assert Referral(plan=ReferralPlan()).refers(summary, unfamiliar).tolist() == [
        0,
        0,
        1,
        1,
        0,
        0,
        1,
    ]
    assert not Referral(plan=ReferralPlan(unfamiliar=False)).refers(summary, unfamiliar)[6]


def test_the_percentile_rule_refers_risks_nearest_a_half_by_the_training_cut():
    training = summarise(Given(), np.linspace(0, 0.5, 101)[:, None], 0.1)
    rule = ReferralPlan(rule="percentile", percentile=80).fit(training, np.zeros(101, bool))
    assert rule.cutoff == pytest.approx(0.4 * 0.6)
    new = summarise(Given(), np.array([[0.1], [0.4], [0.41], [0.59], [0.61]]), 0.1)
    assert rule.refers(new, np.zeros(5, bool)).tolist() == [0, 0, 1, 1, 0]


def test_zones_and_the_gaps_between_them():
    risk, sd = np.array([[0.1, 0.04], [0.7, 0.07], [0.1, 0.09], [0.1, 0.06], [0.5, 0.01]]).T
    assert Zones().of(risk, sd).tolist() == [
        "confident-low", "confident-high", "uncertain", "intermediate", "intermediate",
    ]  # fmt: skip
    summary = summarise(Given(), np.column_stack([risk - sd, risk + sd]), 0.5)
    referred = Referral(plan=ReferralPlan(rule="zones")).refers(summary, np.zeros(5, bool))
    assert referred.tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize("draws", [1, 50])
@pytest.mark.parametrize("budget", [0.05, 0.1, 0.6])
def test_a_budget_counts_the_unfamiliar_and_holds_on_new_patients(budget, draws):
    training, unfamiliar = summary_of(4000, draws=draws), np.arange(4000) % 50 == 0
    rule = ReferralPlan(rule="budget", budget=budget).fit(training, unfamiliar)
    assert budget - 0.015 < rule.refers(training, unfamiliar).mean() <= budget
    new = rule.refers(summary_of(4000, seed=1, draws=draws), unfamiliar)
    assert new.mean() == pytest.approx(budget, abs=0.03)


def test_ties_never_break_a_budget_and_the_unfamiliar_can_use_it_up():
    plan, tied = ReferralPlan(rule="budget"), summarise(Given(), np.tile([0.2, 0.4], (100, 1)), 0.3)
    for unfamiliar in (np.zeros(100, bool), np.ones(100, bool)):
        assert not plan.fit(tied, unfamiliar).refers(tied, np.zeros(100, bool)).any()


@pytest.mark.parametrize(
    "settings",
    [{"posterior": (0.9, 0.1)}, {"budget": 10}, {"rule": "best"}, {"zones": {"low_risk": 0.9}}],
)
def test_plans_that_make_no_sense_are_refused(settings):
    with pytest.raises(ValidationError):
        ReferralPlan(**settings)


def test_a_point_model_is_not_said_to_refer_on_its_draws():
    referral = Referral(plan=ReferralPlan())
    assert referral.description(400).startswith("between 10% and 90% of plausible risks")
    assert referral.description(1).startswith("the patient is unfamiliar")
