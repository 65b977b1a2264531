"""Who was studied, how many they were, and how they were divided."""

from collections.abc import Iterator

from posterisk.core import numbers
from posterisk.core.wording import counted, when
from posterisk.evidence.cohort.characteristics import (
    Characteristic,
)
from posterisk.report import cells
from posterisk.report.document import Cell, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import (
    by_horizon,
    coded_event,
    level_of,
    outcome_words,
)
from posterisk.report.topics import ratios
from posterisk.report.topics.table_one import table_one
from posterisk.study.parts import Development
from posterisk.study.results import Results


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    yield table_one(results, with_tests=True)
    yield from _follow_up(results)
    yield _flow(results)
    yield from ratios.parts(results)
    yield _sample_size(results)
    if results.development:
        yield _splits(results.development, results)
    yield Listing(
        "associations",
        "Each predictor's test",
        [{"predictor": each.name, **cells.flat(each.association)} for each in results.cohort.table],
    )
    if rest := [
        row for each in results.cohort.table if each.endings for row in _no_event_rows(each)
    ]:
        yield Listing("no-event-seen", "The predictors in all rows with no event seen", rest)


def _no_event_rows(predictor: Characteristic) -> Iterator[dict[str, object]]:
    column = predictor.non_events
    if column.spread:
        yield {"predictor": predictor.name, "level": None, **dict(column.spread)}
    for level, count in (*column.levels.items(), ("(missing)", column.missing)):
        yield {"predictor": predictor.name, "level": level, **dict(count)}


def _flow(results: Results) -> ReportTable:
    cohort, excluded, assessed = results.cohort, results.excluded, results.assessed
    left_out = {f"Excluded: {why}": rows for why, rows in excluded.by_reason.items()}
    rows: list[Row] = [
        {"Stage": stage, "Rows": cells.count(n)} for stage, n in left_out.items() if n != 0
    ]
    for stage, each in (("In the cohort", cohort), ("Used to measure performance", assessed)):
        sizes = {"Rows": each.rows, "Patients": each.patients, "Events": each.events}
        rows.append({"Stage": stage, **{name: cells.count(size) for name, size in sizes.items()}})
    rest = by_horizon(results) or f", as against {results.outcome.non_event}"
    caption = f"The event is {coded_event(results)}{rest}."
    if cohort.sampling and cohort.sampling.weight and cohort.observed_risk:
        risk = numbers.with_limits(cohort.observed_risk, numbers.percent)
        caption += f" Weighted to the population, its risk is {risk}."
    return ReportTable("flow", "Rows, patients and events", caption, rows, folded=True)


def _follow_up(results: Results) -> Iterator[ReportTable]:
    cohort, followed, words = results.cohort, results.cohort.follow_up, outcome_words(results)
    if followed is None:
        return
    each = "Visits" if cohort.visits else "Rows"
    values = {f"{each} with the event{words.by_horizon}": cells.count(cohort.events)}
    if words.competing:
        values[f"{each} with a competing event by then"] = cells.count(followed.competing)
    values[f"{each} censored before then"] = cells.count(followed.censored)
    values[f"{each} event-free then"] = cells.count(followed.event_free)
    if cohort.visits:
        values["Patients with the event at any time"] = cells.count(cohort.visits.with_event)
    median = "Median follow-up" + when(cohort.visits, " from the first visit")
    median += when(words.time_unit, f", in {words.time_unit}")
    values[median] = cells.estimate(
        (cohort.tabulated.follow_up or followed).median, numbers.significant
    )
    for risk in followed.risks:
        by = words.period(risk.horizon)
        values[f"Risk of the event by {by}"] = cells.estimate(risk.event, numbers.percent)
        if risk.weighted:
            weighted = cells.estimate(risk.weighted, numbers.percent)
            values[f"Risk of the event by {by}, weighted for who was censored"] = weighted
        if risk.competing:
            competing = cells.estimate(risk.competing, numbers.percent)
            values[f"Risk of a competing event by {by}"] = competing
    caption = (
        f"Risks are estimated by the {words.estimator} method"
        + when(words.competing, f", and the competing event is {words.competing}")
        + f".{words.crude_note} Median follow-up is by the reverse Kaplan-Meier method, over all "
        "recorded follow-up. Intervals are 95%."
    )
    rows: list[Row] = [{"Measure": name, "Value": value} for name, value in values.items()]
    yield ReportTable("follow-up", "Follow-up and observed risk", caption, rows)


def _sample_size(results: Results) -> ReportTable:
    size, needed = results.cohort.sample_size, results.assessed.needed
    words = outcome_words(results)
    needs: dict[str, int | None] = {}
    given: dict[str, float] = {}
    caption = f"Riley's minimum numbers; the cohort has {results.cohort.patients:,}."
    if size is not None:
        needs |= {
            "Development: shrinkage of at most 10%": size.for_shrinkage,
            "Development: optimism of at most 0.05 in R²": size.for_optimism,
            "Development: the overall risk within 5 points": size.for_overall_risk,
            "Development: the largest": size.development,
        }
        given = {"parameters": size.parameters, "event rate": size.event_rate}
        given["Cox-Snell R²"] = size.cox_snell_r2
        caption += (
            f" Those for development assume {counted(size.parameters, 'parameter')}, "
            f"{words.size_assumes} "
            f"{numbers.percent(size.event_rate)} and a Cox-Snell R² of "
            f"{numbers.fixed(size.cox_snell_r2)} (15% of its maximum). They were made for "
            "regression, so for a network they are a floor."
        )
    if needed is not None:
        needs |= {
            "Validation: an O:E interval 0.2 wide": needed.for_oe_ratio,
            "Validation: a calibration slope's interval 0.2 wide": needed.for_slope,
            "Validation: an AUC interval 0.1 wide": needed.for_auc,
            "Validation: the largest": needed.patients,
        }
        caption += " Those for validation use the main model's own risks and AUC"
        caption += when(words.allowed_for, ", and allow for this cohort's censoring") + "."
    rows: list[Row] = [
        {"Criterion": name, "Patients": Cell(f"{need:,}", {"": need, **given}, numeric=True)}
        for name, need in needs.items()
        if need is not None
    ]
    return ReportTable("sample-size", "Patients needed", caption, rows, folded=True)


def _splits(development: Development, results: Results) -> ReportTable:
    rows: list[Row] = [
        {
            "Fold": str(split.fold),
            "Repeat": str(split.repeat),
            **(
                {}
                if split.site is None
                else {"Site held out": level_of(results, results.site, split.site)}
            ),
            "Training rows": cells.count(split.training_rows),
            "Training events": cells.count(split.training_events),
            "Test rows": cells.count(split.test_rows),
            "Test events": cells.count(split.test_events),
        }
        for split in development.splits
    ]
    caption = "Tuning, recalibration and thresholds used inner folds of the training rows alone."
    return ReportTable("splits", "Training and test rows", caption, rows, folded=True)
