"""Table 1: the predictors by outcome or by a trial's arms, with any other cohorts beside them."""

from collections.abc import Iterator
from dataclasses import replace

from posterisk.cohort.target import Association
from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.core.wording import when
from posterisk.evidence.cohort.characteristics import Breakdown, Characteristic, Frequency
from posterisk.evidence.validation.case_mix import PredictorSummary
from posterisk.report import cells
from posterisk.report.document import Cell, ReportTable, Row
from posterisk.report.settings import study_settings
from posterisk.report.subject import event_of, level_of, outcome_words, predictor_cell
from posterisk.report.topics.validation import share_cell, summary_cell
from posterisk.study.results import Results

TABLE_ONE = "characteristics"
_FIRST = "Characteristic"
_TOO_FEW = "Fewer than five rows have a value."
_UNUSED = "The final model does not use it, so it was not read."
_NONE = Frequency(rows=0, share=0.0)
_ENDINGS = {"event_free": "Event-free", "competing": "Competing event", "censored": "Censored"}

Column = Breakdown | PredictorSummary | None  # a model keeps only summaries of its cohort


def table_one(results: Results, *, with_tests: bool = False) -> ReportTable:
    """Build Table 1. The tests of association are optional, since journals discourage them."""
    words, sampling = outcome_words(results), results.cohort.sampling
    arms, rows = arm_headings(results), list[Row]()
    by_outcome = with_tests or not arms  # the tests are of the outcome
    for predictor in results.cohort.table:
        if arms and not predictor.arms:
            continue  # the treatment itself
        first, *rest = _rows(predictor, _columns(predictor, results, by_outcome), results)
        rows += [
            {**first, "p": _association(predictor.association)} if with_tests else first,
            *rest,
        ]
    by = words.by_horizon.replace(" of a visit", " of it")
    is_by_ending = rows and _by_ending(results.cohort.table[0], results)
    caption = (
        "Values are median (interquartile range) or number (%)"
        + when(results.cohort.visits, ", at each patient's first visit")
        + "."
        + when(by_outcome, f" The event is {event_of(results)}{by}.")
        + when(by_outcome and not is_by_ending, words.no_event_note)
        + when(results.missing_data, " Percentages of categories are of those who have a value.")
        + when(
            sampling,
            " Numbers are unweighted, while percentages and quartiles are weighted to the "
            + ("population." if sampling and sampling.weight else "population's event rate."),
        )
        + when(
            results.validation and results.validation.case_mix,
            " Development's figures are the rounded summaries that the model file keeps"
            + when(results.cohort.visits, ", which are of all its rows")
            + ".",
        )
    )
    if with_tests:
        caption += f" p is from {words.association}, and is not corrected for the number of tests."
        caption += when(arms, " It is for the outcome, and does not compare the arms.")
        caption += when(sampling, " The tests allow for the design.")
    return ReportTable(TABLE_ONE, "Characteristics of the patients", caption, rows)


def arm_headings(results: Results) -> dict[str, tuple[str, int]]:
    """Each arm's title and size, if Table 1 is by arm. It is not if a size is hidden."""
    table = results.cohort.table
    arms = next((each.arms for each in table if each.arms), None)
    if arms is None:
        return {}
    (treatment,) = (each for each in table if not each.arms)
    sizes = {arm: rows for arm in arms if (rows := treatment.overall.levels[arm].rows)}
    if len(sizes) < len(arms):
        return {}
    return {arm: (level_of(results, treatment.name, arm), rows) for arm, rows in sizes.items()}


def _by_ending(predictor: Characteristic, results: Results) -> bool:
    """Whether to split the non-events by how follow-up ended. Other columns leave no room."""
    is_crowded = results.external or results.validation or arm_headings(results)
    return bool(predictor.endings) and not is_crowded


def _columns(predictor: Characteristic, results: Results, by_outcome: bool) -> dict[str, Column]:
    home, *others = study_settings(results)
    cohort, columns = home.cohort.tabulated, dict[str, Column]()
    mix = results.validation.case_mix if results.validation else None
    if mix:
        kept = {each.name: each.development for each in mix.predictors}
        columns[_heading("Development", mix.development_rows)] = kept.get(predictor.name)
    prefix = when(others or mix, f"{home.title}: ")
    columns[_heading(f"{prefix}all" if prefix else "All", cohort.rows)] = predictor.overall
    for arm, (title, rows) in arm_headings(results).items():
        columns[_heading(f"{prefix}{title} arm", rows)] = predictor.arms[arm]
    if by_outcome:
        for title, (rows, column) in _outcome_groups(predictor, results).items():
            columns[_heading(prefix + title.lower() if prefix else title, rows)] = column
    for there in others:
        described = {each.name: each.overall for each in there.cohort.table}
        columns[_heading(there.title, there.cohort.tabulated.rows)] = described.get(predictor.name)
    return columns


def _outcome_groups(
    predictor: Characteristic, results: Results
) -> dict[str, tuple[int, Breakdown]]:
    cohort = results.cohort.tabulated
    groups = {"Event": (cohort.events, predictor.events)}
    if not _by_ending(predictor, results):
        rest = cohort.rows - cohort.events, predictor.non_events
        return groups | {outcome_words(results).no_event: rest}
    for ending, column in predictor.endings.items():
        groups[_ENDINGS[ending]] = getattr(cohort.follow_up, ending), column
    return groups


def _heading(title: str, rows: int) -> str:
    return f"{title} (n = {rows:,})"


def _rows(predictor: Characteristic, columns: dict[str, Column], results: Results) -> Iterator[Row]:
    counted = [each for each in columns.values() if isinstance(each, Breakdown)]
    levels = dict.fromkeys(level for each in counted for level in each.levels)
    yield {_FIRST: predictor_cell(results, predictor.name)} | {
        heading: cells.absent(_UNUSED) if each is None else "" if levels else _median(each)
        for heading, each in columns.items()
    }
    for level in levels:
        yield {_FIRST: predictor_cell(results, predictor.name, level)} | {
            heading: _level(each, level) for heading, each in columns.items() if each
        }
    if any(_has_missing(each) for each in columns.values() if each):
        named = replace(predictor_cell(results, predictor.name, "(missing)"), text="Missing")
        yield {_FIRST: named} | {name: _missing(each) for name, each in columns.items() if each}


def _median(column: Breakdown | PredictorSummary) -> Cell:
    if isinstance(column, PredictorSummary):
        return summary_cell(column)
    spread = column.spread
    if spread is None:
        return cells.absent(_TOO_FEW)
    low, median, high = numbers.quartiles(spread.q1, spread.median, spread.q3)
    return Cell(median, dict(spread), aside=f"{low} to {high}", numeric=True)


def _level(column: Breakdown | PredictorSummary, level: str) -> Cell:
    if isinstance(column, Breakdown):
        return _count(column.levels.get(level, _NONE))
    shares = column.shares
    if column.mean is not None and column.codes[1:]:
        low, high = column.codes
        above = (column.mean - low) / (high - low)
        shares = {f"{low:.15g}": 1 - above, f"{high:.15g}": above}
    return share_cell(shares.get(level, 0.0) if shares else None)


def _has_missing(column: Breakdown | PredictorSummary) -> bool:
    return (column.missing.rows if isinstance(column, Breakdown) else column.missing) != 0


def _missing(column: Breakdown | PredictorSummary) -> Cell:
    return _count(column.missing) if isinstance(column, Breakdown) else share_cell(column.missing)


def _count(count: Frequency) -> Cell:
    if count.rows is None:
        return cells.absent(WHY_HIDDEN)
    share = "" if count.share is None else numbers.percent(count.share)
    values = {"rows": count.rows, "share": count.share}
    return Cell(f"{count.rows:,}", values, aside=share, numeric=True)


def _association(test: Association) -> Cell:
    p = test.p if test.p_monte_carlo is None else test.p_monte_carlo
    if p is None:
        return cells.absent(test.reason)
    strength = "" if test.cramers_v is None else f"V {numbers.two(test.cramers_v)}"
    return Cell(numbers.p_value(p), {"": p}, aside=strength, note=test.reason, numeric=True)
