"""Who was studied, how many they were, and how they were divided."""

from collections.abc import Iterator

from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.core.wording import counted
from posterisk.evidence.description import Association, Characteristic, Distribution, Frequency
from posterisk.report import cells
from posterisk.report.document import Cell, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.sections import odds_ratios
from posterisk.report.subject import event_of
from posterisk.study.results import Results

_MOST_UNFOLDED = 16


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    yield _flow(results)
    yield _characteristics(results)
    yield from odds_ratios.parts(results)
    yield _sample_size(results)
    yield _splits(results)
    yield Listing(
        "associations",
        "Each predictor's test",
        [{"predictor": each.name, **cells.flat(each.association)} for each in results.cohort.table],
    )


def _flow(results: Results) -> ReportTable:
    cohort, excluded, assessed = results.cohort, results.excluded, results.assessed
    left_out = {
        "Excluded: outside the stratum": excluded.outside_stratum,
        "Excluded: no outcome": excluded.no_outcome,
    }
    rows: list[Row] = [
        {"Stage": stage, "Rows": cells.count(n)} for stage, n in left_out.items() if n != 0
    ]
    for stage, each in (("In the cohort", cohort), ("Used to measure performance", assessed)):
        sizes = {"Rows": each.rows, "Patients": each.patients, "Events": each.events}
        rows.append({"Stage": stage, **{name: cells.count(size) for name, size in sizes.items()}})
    caption = f"The event is {event_of(results)}, as against {results.outcome.non_event}."
    return ReportTable("flow", "Rows, patients and events", caption, rows)


def _count(count: Frequency) -> Cell:
    if count.rows is None or count.share is None:
        return cells.absent(WHY_HIDDEN)
    text = f"{count.rows:,} ({numbers.percent(count.share)})"
    return Cell(text, {"rows": count.rows, "share": count.share}, numeric=True)


def _spread(spread: Distribution | None) -> Cell:
    if spread is None:
        return cells.absent("Fewer than five rows have a value.")
    median, q1, q3, mean, sd = (
        numbers.significant(value)
        for value in (spread.median, spread.q1, spread.q3, spread.mean, spread.sd)
    )
    text = f"{median} ({q1} to {q3})"
    return Cell(text, dict(spread), aside=f"mean {mean}, SD {sd}", numeric=True)


def _association(test: Association) -> Cell:
    p = test.p if test.p_monte_carlo is None else test.p_monte_carlo
    if p is None:
        return cells.absent(test.reason)
    strength = "" if test.cramers_v is None else f"V {numbers.fixed(test.cramers_v)}"
    return Cell(numbers.p_value(p), {"": p}, aside=strength, note=test.reason, numeric=True)


def _rows_of(predictor: Characteristic, headings: tuple[str, str, str]) -> Iterator[Row]:
    sides = (predictor.overall, predictor.events, predictor.non_events)
    columns = dict(zip(headings, sides, strict=True))

    def lead(level: str | None = None) -> dict[str, Cell]:
        return {"Predictor": cells.predictor(predictor.name, predictor.label, level)}

    first = {
        heading: _spread(column.spread) if predictor.kind == "number" else ""
        for heading, column in columns.items()
    }
    yield lead() | first | {"p": _association(predictor.association)}
    for level in predictor.overall.levels:
        yield lead(level) | {name: _count(each.levels[level]) for name, each in columns.items()}
    if predictor.overall.missing.rows != 0:
        yield lead("(missing)") | {name: _count(each.missing) for name, each in columns.items()}


def _characteristics(results: Results) -> ReportTable:
    cohort = results.cohort
    headings = (
        f"All ({cohort.rows:,})",
        f"Event ({cohort.events:,})",
        f"No event ({cohort.rows - cohort.events:,})",
    )
    rows = [row for predictor in cohort.table for row in _rows_of(predictor, headings)]
    caption = (
        "Numbers are medians with quartiles, and categories are rows with their share of those "
        "that have a value. p is from Wilcoxon's rank-sum test or, with Cramér's V, the "
        "chi-square test (by Monte Carlo where that was run). It is not corrected for the number "
        "of predictors."
    )
    title = "The predictors, by outcome"
    return ReportTable("characteristics", title, caption, rows, folded=len(rows) > _MOST_UNFOLDED)


def _sample_size(results: Results) -> ReportTable:
    size, needed = results.cohort.sample_size, results.assessed.needed
    needs: dict[str, int | None] = {}
    given: dict[str, float] = {}
    caption = f"Riley's minimum numbers; the cohort has {results.cohort.patients:,}."
    if size is not None:
        needs |= {
            "Development: shrinkage of at most 10%": size.for_shrinkage,
            "Development: optimism of at most 0.05 in R²": size.for_optimism,
            "Development: the overall risk within 5 points": size.for_overall_risk,
            "Development: all three": size.development,
        }
        given = {"parameters": size.parameters, "event rate": size.event_rate}
        given["Cox-Snell R²"] = size.cox_snell_r2
        caption += (
            f" Those for development assume {counted(size.parameters, 'parameter')}, an event rate "
            f"of {numbers.percent(size.event_rate)} and a Cox-Snell R² of "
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
        caption += " Those for validation use the main model's own risks and AUC."
    rows: list[Row] = [
        {"Criterion": name, "Patients": Cell(f"{need:,}", {"": need, **given}, numeric=True)}
        for name, need in needs.items()
        if need is not None
    ]
    return ReportTable("sample-size", "Patients needed", caption, rows, folded=True)


def _splits(results: Results) -> ReportTable:
    rows: list[Row] = [
        {
            "Fold": str(split.fold),
            "Repeat": str(split.repeat),
            **({} if split.site is None else {"Site held out": split.site}),
            "Training rows": cells.count(split.training_rows),
            "Training events": cells.count(split.training_events),
            "Test rows": cells.count(split.test_rows),
            "Test events": cells.count(split.test_events),
        }
        for split in results.splits
    ]
    caption = "Tuning, recalibration and thresholds used inner folds of the training rows alone."
    return ReportTable("splits", "Training and test rows", caption, rows, folded=True)
