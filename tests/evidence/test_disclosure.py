from dataclasses import is_dataclass
from itertools import accumulate, combinations
from typing import Literal, get_args, get_origin

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from posterisk import run_study
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.options import CohortOptions
from posterisk.core.counts import rows_to_suppress
from posterisk.core.estimates import HIDDEN, Interval
from posterisk.core.records import Record
from posterisk.evidence.cohort.description import describe_cohort
from posterisk.evidence.disclosure import disclosure_rules, hide_small_counts
from posterisk.evidence.referral import ReferralOutcome
from posterisk.evidence.stability import seed_stability
from posterisk.evidence.tallies import Bin, Binned, Proportion
from posterisk.evidence.validation.monitoring import Monitoring
from posterisk.models.diagnostics import Diagnostics, Margins
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed
from posterisk.study.parts import Agreement
from posterisk.study.results import Results
from tests.evidence.simulated import assessed, simulate
from tests.report.reading import tables_of
from tests.simulated import QUICK, simulated_cohort

Y, TRUTH, RNG = simulate(400)


@pytest.fixture(scope="module")
def evidence():
    # The weighted model misses two cases.
    shift = np.log(3 / 7) - np.sort(TRUTH[Y == 1])[1:3].mean()
    models = {"a": TRUTH, "a/weights": TRUTH + shift, "single": TRUTH + RNG.normal(0, 1, 400)}
    site = np.repeat(["tiny", "small", "large"], [6, 100, 294]).astype(object)
    return assessed(Y, models, site=site, fold=np.arange(400) % 20)


def whole_numbers(part):
    if isinstance(part, dict):
        part = [value for name, value in part.items() if name not in NOT_COUNTS]
    if isinstance(part, list | tuple):
        return {number for each in part for number in whole_numbers(each)}
    return {part} if type(part) is int else set()


NOT_COUNTS = {"repeat", "repeats", "fold", "across_sites", "predictors", "parameters"}


def test_no_small_count_is_left(evidence):
    hidden = hide_small_counts(evidence)
    assert whole_numbers(evidence.model_dump()) >= {1, 2, 3, 4}
    assert not whole_numbers(hidden.model_dump()) & {1, 2, 3, 4}
    for name in ("auc", "sensitivity", "confusion"):
        assert getattr(hidden.models["a"], name) == getattr(evidence.models["a"], name)


def test_no_subtraction_between_curves_leaves_a_small_count(evidence):
    events, others = Y.sum(), (1 - Y).sum()
    for model in hide_small_counts(evidence).models.values():
        curves, roc = model.curves, model.curves.roc
        tables = [
            (h.events, h.non_events) for h in (curves.distribution, curves.log_odds_distribution)
        ]
        for bins in (curves.bins, curves.tenths):
            tables.append(([b.events for b in bins], [b.rows - b.events for b in bins]))
        below = {(events - at.tp, others - at.fp) for at in curves.sweep}
        for cases, controls in tables:
            assert (sum(cases), sum(controls)) == (events, others)
            below |= set(zip(accumulate(cases), accumulate(controls), strict=True))
        for fpr, tpr in zip(roc.false_positive_rate, roc.sensitivity, strict=True):
            below.add((round(events * (1 - tpr)), round(others * (1 - fpr))))
        assert len(below) > 8
        gaps = {abs(gap) for a, b in combinations(below, 2) for gap in np.subtract(a, b)}
        assert not gaps & {1, 2, 3, 4}


def test_rates_and_neighbours_that_give_a_count_away_go_too(evidence):
    hidden = hide_small_counts(evidence)
    assert evidence.models["a/weights"].confusion.fn == 2
    assert hidden.models["a/weights"].sensitivity == HIDDEN
    assert hidden.rebalancing[0].rebalanced.sensitivity == HIDDEN
    (comparison,) = (each for each in hidden.comparisons if each.model == "a/weights")
    assert comparison.differences["sensitivity"] == HIDDEN
    assert comparison.mcnemar_cases.only_model_correct is None
    large, small, tiny = hidden.models["a"].sites
    assert (large.rows, small.rows, tiny.rows) == (294, None, None)
    # The fraction behind an AUC would give away the counts that cover the tiny site's.
    assert [each.auc == HIDDEN for each in (large, small, tiny)] == [False, True, True]


def test_few_false_positives_do_not_follow_from_the_errors_and_the_missed_cases():
    def outcome(errors):
        counts = {
            "referred": (0, 500),
            "cases_referred": (0, 66),
            "errors": (errors, 500),
            "missed_cases": (61, 66),
        }
        parts = {name: Proportion(count=count, of=of) for name, (count, of) in counts.items()}
        return ReferralOutcome(**parts, net_benefit_treated=HIDDEN, net_benefit_untreated=HIDDEN)

    assert [hide_small_counts(outcome(each)).errors.count for each in (64, 70)] == [None, 70]


def test_a_lone_hidden_row_takes_another_with_it():
    assert rows_to_suppress([(2, 9), (0, 6), (30, 30), (8, 8)]) == {0, 3}
    assert rows_to_suppress([(2, 9), (3, 9), (30, 30)]) == {0, 1}
    assert rows_to_suppress([(0, 9), (5, 5)]) == set()


def test_table_one():
    stage = np.array(["a", "b"] * 200, dtype=object)
    stage[np.flatnonzero(Y)[:2]] = stage[np.flatnonzero(1 - Y)[:9]] = "c"
    table = pd.DataFrame({"y": Y, "stage": stage, "x": np.where(np.arange(400) < 3, np.nan, TRUTH)})
    summary = hide_small_counts(describe_cohort(load_cohort(table, CohortOptions(outcome="y"))))
    assert not whole_numbers(summary.model_dump()) & {1, 2, 3, 4}
    stage, x = summary.table
    assert [count.share for count in stage.events.levels.values()].count(None) == 2
    assert (stage.association.statistic, x.overall.missing.share) == (None, None)
    assert (summary.odds_ratios.rows, summary.odds_ratios.terms[1].crude) == (None, HIDDEN)


def test_findings_and_exclusions():
    table = simulated_cohort().astype(object)
    table.loc[:2, "died"], table.loc[5:6, "age"], table.loc[10:21, "marker"] = None, 999, "<0.1"
    table.loc[31, "patient"] = table.patient[30]
    results = run_study(table, "died", **QUICK, jobs=0, hide_small_counts=True).to_dict()
    said = {finding["code"]: finding["message"] for finding in results["findings"]}
    assert (results["excluded"]["no_outcome"], results["excluded"]["no_risk"]) == (None, 0)
    assert said["missing-outcome"] == "Excluded under five rows with no outcome in 'died'."
    assert "999 in under five rows" in said["missing-codes"]
    assert "under five of 296 patients" in said["repeated-patients"]
    assert "12 cells" in said["detection-limits"]


def test_a_number_with_two_values_has_no_mean_to_give_its_count_away():
    sex = np.where(np.arange(400) < 3, 1, 2)
    cohort = load_cohort(pd.DataFrame({"y": Y, "sex": sex, "x": TRUTH}), CohortOptions(outcome="y"))
    shown = describe_cohort(cohort).table[0].overall
    assert {level: count.rows for level, count in shown.levels.items()} == {"1": 3, "2": 397}
    hidden = hide_small_counts(describe_cohort(cohort)).table[0].overall
    assert (hidden.spread, [count.rows for count in hidden.levels.values()]) == (None, [None, None])


def test_margins_and_rates_by_seed_are_left_out():
    margins = Margins(edges=(0, 1, 2), counts={"events": (1, 9)}, means={"events": 1.4})
    assert hide_small_counts(Diagnostics(margins=margins)).margins is None
    seeds = seed_stability(
        {seed: Forecast(Observed.of(Y), expit(TRUTH + seed / 50), 0.3) for seed in (1, 2)}
    )
    assert list(hide_small_counts(seeds).metrics) == ["auc", "log_loss", "brier"]


def test_the_bins_left_out_of_a_map_hold_five_patients_or_more():
    cells = tuple(Bin(x=x, y=0, rows=rows) for x, rows in enumerate((2, 30, 8)))
    grid = hide_small_counts(Binned(x_edges=(0, 1, 2, 3), y_edges=(), cells=cells))
    assert ([cell.rows for cell in grid.cells], grid.hidden_cells) == ([30], 2)


def whole_number_fields(kind, seen):
    """Every field, in any record within this one, that holds whole numbers under no rule."""
    if kind in seen:
        return
    seen.add(kind)

    def types(annotation):
        if get_origin(annotation) is Literal:
            return []
        return [annotation, *(inner for each in get_args(annotation) for inner in types(each))]

    for name, field in kind.model_fields.items():
        if disclosure_rules(kind)[name] is None:
            for each in types(field.annotation):
                if isinstance(each, type) and issubclass(each, Record):
                    yield from whole_number_fields(each, seen)
                elif each is int or (
                    isinstance(each, type) and is_dataclass(each) and each is not Interval
                ):
                    yield f"{kind.__name__}.{name}"


def test_every_whole_number_in_the_results_is_classified():
    seen = set()
    assert list(whole_number_fields(Results, seen)) == []
    assert {Bin, Diagnostics, Monitoring, Agreement} <= seen


def test_an_unclassified_count_is_found_and_never_passed_through():
    class Wards(Record):
        deaths: dict[str, tuple[int, ...]]

    assert list(whole_number_fields(Wards, set())) == ["Wards.deaths"]
    with pytest.raises(TypeError, match="'deaths'"):
        hide_small_counts(Wards(deaths={"north": (30, 2)}))


def test_an_answer_that_gives_a_count_away_is_hidden(evidence):
    models = {"a": TRUTH + np.log(3 / 7) - np.sort(TRUTH[Y == 1])[1:3].mean()}
    assert hide_small_counts(assessed(Y, models)).verdict["net-benefit"].answer == "Not shown"
    assert hide_small_counts(evidence).verdict["net-benefit"].answer == "Yes"


def test_a_fits_own_threshold_does_not_give_away_the_site_that_it_left_out():
    table = simulated_cohort()
    table.loc[:3, "clinic"] = "tiny"
    options = QUICK | {"models": ["logistic"], "design": "sites", "jobs": 0}
    results = run_study(table, "died", **options).study.results
    without_tiny = f"{table.died[4:].eq('yes').mean():.12f}"[:8]
    assert without_tiny in results.model_dump_json()
    assert without_tiny not in hide_small_counts(results).model_dump_json()


def test_a_risk_by_an_early_horizon_does_not_give_away_its_few_events():
    rng = np.random.default_rng(0)
    time, status = 1 + rng.exponential(size=200), rng.integers(3, size=200)
    time[:5], status[:5] = 0.4, [1, 1, 2, 2, 2]
    table = pd.DataFrame({"x": rng.normal(size=200), "time": time, "status": status})
    timed = {"time": "time", "horizon": [2, 0.5], "event": 1, "competing": 2, "censored": 0}
    quick = {"models": ["cox"], "folds": 2, "jobs": 0, "resamples": 100}
    results = run_study(table, "status", **timed, **quick).study.results
    assert results.horizons[0].observed_risk.estimate == pytest.approx(2 / 200)
    hidden = hide_small_counts(results)
    (first, early), (judged,) = hidden.cohort.follow_up.risks, hidden.horizons
    assert (early.event, early.competing, judged.observed_risk) == (HIDDEN,) * 3
    assert not judged.models
    assert first == results.cohort.follow_up.risks[0]
    assert len(tables_of(hidden)["horizons"]) == 1


def totals(part):
    """Each number in the results, and the sum of each list of numbers or of one of its fields."""
    if isinstance(part, dict):
        own = {part["tn"] + part["fp"]} if {"tn", "fp"} <= part.keys() else set()
        return own | {x for each in part.values() for x in totals(each)}
    if not isinstance(part, list):
        return {part} if isinstance(part, int | float) else set()
    columns = [part, *zip(*(each.values() for each in part if isinstance(each, dict)), strict=True)]
    sums = {sum(column) for column in columns if all(type(x) is int for x in column)}
    return sums | {x for each in part for x in totals(each)}


@pytest.mark.parametrize(("censored", "competing"), [(3, 0), (3, 60), (150, 2)])
def test_a_hidden_number_censored_does_not_follow_from_the_other_counts(censored, competing):
    rng, rows = np.random.default_rng(0), 2000
    x = rng.normal(size=rows)
    time = rng.exponential(np.exp(1 - x))
    status = np.where(time < 1.5, 1, 0)
    time = np.minimum(time, 1.5)
    status[: censored + competing] = np.repeat([0, 2], [censored, competing])
    time[: censored + competing] = rng.uniform(0.1, 0.9, censored + competing)
    table = pd.DataFrame({"x": x, "time": time, "status": status, "ward": np.arange(rows) % 2})
    options = {"time": "time", "horizon": 1, "event": 1, "censored": 0, "site": "ward"}
    options |= {"competing": 2} if competing else {}
    options |= {"models": ["cox"], "folds": 2, "jobs": 0, "resamples": 100, "threshold": 0.3}
    shown, hidden = (
        run_study(table, "status", **options, hide_small_counts=hide).to_dict()
        for hide in (False, True)
    )
    events = shown["cohort"]["events"]
    event_free = rows - events - censored - competing
    revealing = {rows - censored, rows - censored - events} if censored < 5 else set()

    def at_risk(results):
        groups = results["models"]["cox"]["curves"]["incidence"]
        return sum(at["rows"] for group in groups for at in group["at_risk"] if at["time"] == 1)

    assert revealing <= totals(shown)
    assert not (revealing | {event_free}) & totals(hidden)
    assert "once weighted" in str(shown)
    assert ("once weighted" in str(hidden)) == (censored >= 5)
    assert (at_risk(shown), at_risk(hidden)) == (event_free, 0)
    for name in ("auc", "oe_ratio", "sensitivity", "specificity", "net_benefit"):
        assert hidden["models"]["cox"][name] == shown["models"]["cox"][name]
