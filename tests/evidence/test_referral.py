from dataclasses import replace

import numpy as np
import pytest

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import BinaryTarget
from posterisk.core.findings import Status
from posterisk.core.records import Record
from posterisk.evidence.assess import assess
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.explanations import explain_cohort
from posterisk.evidence.predictions import AssessedRows, HeldOut, Repeat, partition
from posterisk.evidence.tallies import Bin, Proportion
from posterisk.evidence.verdicts.judge import judged
from posterisk.scoring.referral import Referral, ReferralPlan
from posterisk.scoring.summary import summarise
from posterisk.stats.observed import Observed
from posterisk.study.assessing.validation import validate
from posterisk.study.jobs.held_out import score_held_out, variance_cuts
from posterisk.study.planning.plan import Plan
from tests.scoring import examples

DEFAULT = Referral(plan=ReferralPlan())


def held_out(risk, spread, threshold=0.2):
    """Two draws a patient, `spread` either side of the risk."""
    draws = np.column_stack([np.subtract(risk, spread), np.add(risk, spread)])
    summary, nobody = summarise(examples.Given(), draws, threshold), np.zeros(len(risk), bool)
    cuts = np.array([0.1, 0.12, 0.2, 0.22, 0.245])
    return HeldOut(summary, nobody, DEFAULT.refers(summary, nobody), DEFAULT, cuts)


def judged_repeats(observed, repeats, subgroups=None):
    groups = {name: partition(labels) for name, labels in (subgroups or {}).items()}
    options = {"focus": "model", "references": [], "seed": 0, "resamples": 20}
    evidence = assess(AssessedRows(observed, subgroups=groups), {"model": repeats}, **options)
    return judged(evidence, observed, (), "evaluate")


def evidence_of(fit, outcome, patient=None, subgroups=None):
    observed, fold = Observed.of(outcome, patient), np.zeros(len(outcome), int)
    return judged_repeats(observed, [Repeat.joined([fit], fold, observed, 0.2)], subgroups)


def finding(evidence, code):
    return next(each for each in evidence.findings if each.code == code)


def counts(*tallies):
    return [(tally.count, tally.of) for tally in tallies]


# The rule refers rows 1 and 6; the two nearest the threshold are rows 3 and 4.
RISK = [0.02, 0.12, 0.15, 0.19, 0.22, 0.3, 0.5, 0.9]
SPREAD = [0.01, 0.1, 0.01, 0.005, 0.01, 0.01, 0.4, 0.06]
OUTCOME = [0, 1, 1, 0, 1, 0, 0, 1]
SEXES = {"sex": np.array(list("ffffmmmf"), dtype=object)}
BY_HAND = evidence_of(held_out(RISK, SPREAD), OUTCOME, subgroups=SEXES)


def test_referral_worked_by_hand():
    found = BY_HAND.referral["model"]
    rule, nearest = found.rule, found.nearest
    assert counts(rule.referred, rule.errors, rule.missed_cases) == [(2, 8), (2, 6), (1, 3)]
    assert counts(nearest.referred, nearest.errors, nearest.missed_cases) == [
        (2, 8),
        (4, 6),
        (2, 3),
    ]
    assert counts(found.nobody.errors, rule.cases_referred) == [(4, 8), (1, 4)]
    # A false positive costs 0.2 / 0.8 of a true one.
    assert rule.net_benefit_treated.estimate == pytest.approx((3 - 2 / 4) / 8)
    assert rule.net_benefit_untreated.estimate == pytest.approx((2 - 1 / 4) / 8)
    assert nearest.net_benefit_treated.estimate == pytest.approx((2 - 3 / 4) / 8)
    assert found.errors_difference.estimate == pytest.approx(-2 / 8)
    assert found.missed_difference.estimate == pytest.approx(-1 / 8)
    assert found.harm_difference.estimate == pytest.approx(-(1 + 1 / 4) / 8)
    assert [counts(group.rule, group.nearest) for group in found.subgroups] == [
        [(1, 5), (1, 5)],
        [(1, 3), (1, 3)],
    ]
    curve = {point.coverage: (point.rule, point.nearest) for point in found.coverage}
    assert (*curve[1], *curve[0.75]) == pytest.approx((4 / 8, 4 / 8, 2 / 6, 4 / 6))


def test_a_low_threshold_is_not_near_the_safest_patients():
    fold = held_out([0.001, 0.05, 0.5], [0, 0, 0.49], threshold=0.02)
    assert counts(evidence_of(fold, [0, 1, 0]).referral["model"].nearest.cases_referred) == [(1, 1)]


def test_uncertainty_worked_by_hand():
    found = BY_HAND.uncertainty["model"]
    assert found.epistemic.maximum == pytest.approx(0.16)
    assert found.mean_sd == pytest.approx(np.mean(SPREAD))
    total = np.mean([risk * (1 - risk) for risk in RISK])
    assert found.epistemic.mean + found.aleatoric.mean == pytest.approx(total)
    assert "40 draws" in found.mean_interval_width.reason
    zones = {zone.name: zone.rows.count for zone in found.zones}
    assert (zones["high risk"], zones["high SD"], sum(zones.values())) == (1, 2, 8)
    at_85 = found.percentiles[2]
    assert counts(at_85.cut_from_training.low_variance, at_85.cut_from_training.high_variance) == [
        (4, 6),
        (0, 2),
    ]
    assert counts(found.percentiles[4].cut_from_test_rows.high_variance) == [(0, 1)]
    for grid in (found.map, found.variances):
        assert [sum(cell.rows for cell in grid.cells), sum(c.events for c in grid.cells)] == [8, 4]
    widest, edges = max(found.map.cells, key=lambda cell: cell.y), found.map.y_edges
    assert edges[widest.y] <= 0.4 < edges[widest.y + 1]


def test_each_row_keeps_its_folds_threshold_and_repeats_average_their_figures():
    risk, observed, fold = [0.3, 0.3], Observed.of([1, 1, 0, 0]), np.array([1, 1, 0, 0])
    low, high = held_out(risk, 0.01, threshold=0.2), held_out(risk, 0.01, threshold=0.4)
    repeats = [Repeat.joined(fits, fold, observed, 0.3) for fits in ([high, low], [low, low])]
    found = judged_repeats(observed, repeats)
    assert counts(found.referral["model"].nobody.errors) == [((0 + 2) / 2, 4)]
    folds = found.uncertainty["model"].percentiles[4].folds
    assert [(f.repeat, f.fold, f.accuracy.low_variance.count) for f in folds] == [
        (1, 1, 2), (1, 2, 2), (2, 1, 0), (2, 2, 2),
    ]  # fmt: skip
    assert finding(found, "referral-value").status is Status.NOT_ASSESSED
    assert (
        "no rows"
        in found.uncertainty["model"].percentiles[4].cut_from_training.high_variance.share.reason
    )


def simulated(rows, informative):
    """Half have a wide posterior; if `informative`, their outcomes defy their risks."""
    rng = np.random.default_rng(0)
    risk, wide = rng.uniform(0.12, 0.3, rows), rng.random(rows) < 0.5
    truth = np.where(wide & informative, np.where(risk < 0.2, 0.7, 0.02), risk)
    return risk, np.where(wide, 0.11, 0.001), (rng.random(rows) < truth).astype(int)


@pytest.mark.parametrize("informative", [True, False])
def test_the_verdict_follows_whether_spread_finds_errors(informative):
    risk, spread, outcome = simulated(2000, informative)
    found = evidence_of(held_out(risk, spread), outcome)
    rate, value = finding(found, "referral-rate"), finding(found, "referral-value")
    assert (found.referral["model"].verdict == "better") == informative
    assert ("adds nothing" in value.message) != informative
    assert (rate.status, "limits its use" in rate.message) == (Status.CONCERN, True)
    assert finding(BY_HAND, "referral-rate").status is Status.PASS


def test_copying_each_patient_narrows_no_interval():
    risk, spread, outcome = simulated(300, True)
    once = evidence_of(held_out(risk, spread), outcome).referral["model"]
    patient = np.arange(300).repeat(4)
    copied = evidence_of(
        held_out(risk[patient], spread[patient]), outcome[patient], patient
    ).referral["model"]
    for part in (lambda e: e.harm_difference, lambda e: e.rule.errors.share):
        assert (part(copied).low, part(copied).high) == pytest.approx(
            (part(once).low, part(once).high)
        )


def test_a_fold_learns_nothing_from_its_held_out_rows():
    schema, values = examples.cohort()
    posterior, plan = examples.posterior(schema, values[:300]), ReferralPlan(rule="budget")
    first, second = (
        score_held_out(posterior, schema.predictors, values[:300], rows, threshold=0.2, plan=plan)
        for rows in (values[300:], values[300:] * [100, 1, 1, 1, 1, 1])
    )
    assert first.referral == second.referral
    risk = posterior.risk_draws(values[:300]).mean(axis=0)
    cuts = variance_cuts(posterior, values[:300], plan)
    assert cuts[2] == pytest.approx(np.percentile(risk * (1 - risk), 85))
    assert second.referred.all()
    assert first.referred.mean() < 0.2


@pytest.mark.parametrize("draws", [1, 48])
def test_a_saved_model_on_a_new_cohort(draws):
    model, (schema, values) = examples.model(draws=draws), examples.cohort(rows=40, seed=1)
    rows, flags = np.arange(40), {0: ("marker: unreadable",)}
    cohort = Cohort(schema, values, BinaryTarget(rows % 2), rows + 1, rows, "", flags=flags)
    found = validate(model, cohort, Plan(resamples=100), None).results
    assert found.referral[model.key].unfamiliar.count == 1
    if draws == 1:
        assert found.uncertainty == {}
    else:
        assert found.uncertainty[model.key].percentiles[0].cut_from_training is None


def test_the_explanation_summary():
    model, values = examples.model(), examples.cohort(rows=60)[1]
    found = explain_cohort(
        model, values.repeat(2, axis=0), np.arange(120) // 2, np.random.default_rng(0)
    )
    direct = model.explainer.explain(model.posterior, values)
    names = [predictor.name for predictor in model.schema.predictors]
    expected = dict(zip(names, direct.mean_absolute.mean(axis=0), strict=True))
    assert (found.patients, found.exact, found.sampling_error) == (60, True, 0)
    assert [each.predictor for each in found.importance] == sorted(names, key=expected.get)[::-1]
    for each in found.importance:
        assert each.mean_absolute.estimate == pytest.approx(expected[each.predictor])
        assert sum(cell.rows for cell in each.beeswarm.cells) == 60
        assert {cell.group for cell in each.beeswarm.cells} <= set(each.groups)
        if each.predictor == "pregnant":
            highest = sum(cell.rows for cell in each.beeswarm.cells if cell.group == "highest")
            assert highest == values[:, 4].sum()
    leading = np.abs(direct.values).argmax(axis=1)
    assert sum(c.rows for c in found.map.cells if c.group == "stage") == (leading == 5).sum()
    steps = sum(step.shapley.estimate for step in found.example.contributions)
    assert found.baseline + steps == pytest.approx(found.example.risk.estimate)


def test_no_more_than_500_patients_are_explained():
    model, values = examples.model(extra=3, draws=1), examples.cohort(rows=520, extra=3)[1]
    model = examples.with_profile(
        model, explainer=replace(model.explainer, orders=model.explainer.orders[:2])
    )
    found = explain_cohort(model, values, np.arange(520), np.random.default_rng(0))
    assert (found.patients, found.exact, found.map) == (500, False, None)
    assert "point model" in found.importance[0].mean_absolute.reason


def all_counts(part):
    if isinstance(part, Proportion) and part.count is not None:
        yield from (part.count, part.of - part.count)
    elif isinstance(part, Bin):
        yield from (part.rows, part.events or 0, part.rows - (part.events or 0))
    elif isinstance(part, Record | tuple):
        for each in part:
            yield from all_counts(each)


def test_hiding_leaves_no_small_count_and_no_lone_gap_in_a_known_total():
    risk, spread, outcome = simulated(400, True)
    sites = {"site": np.array(["a"] * 3 + ["b"] * 97 + ["c"] * 300, dtype=object)}
    found = evidence_of(held_out(risk, spread), outcome, subgroups=sites)
    hidden = hide_small_counts(found)
    assert {*all_counts((found.referral["model"], found.uncertainty["model"]))} >= {1, 2, 3, 4}
    assert not {*all_counts((hidden.referral["model"], hidden.uncertainty["model"]))} & {1, 2, 3, 4}
    assert [group.rule.count is None for group in hidden.referral["model"].subgroups] == [
        True,
        True,
        False,
    ]
    assert hidden.referral["model"].rule == found.referral["model"].rule
    assert hidden.uncertainty["model"].map.hidden_cells > 0
    tiny = hide_small_counts(BY_HAND).referral["model"]
    assert (tiny.rule.net_benefit_treated.estimate, tiny.harm_difference.estimate) == (None, None)
