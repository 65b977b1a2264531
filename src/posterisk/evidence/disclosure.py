"""Hides counts of one to four, and the figures from which they could be worked out.

A study's totals of rows and events stay. This is not formal anonymisation.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from posterisk.cohort.cohort import Excluded
from posterisk.core.counts import is_small, to_hide
from posterisk.core.estimates import HIDDEN, Estimate
from posterisk.core.findings import Finding
from posterisk.core.records import Record
from posterisk.evidence.coarsening import coarsened
from posterisk.evidence.cohort_records import (
    Association,
    Characteristic,
    CohortSummary,
    Column,
    Count,
    OddsRatio,
)
from posterisk.evidence.records import (
    Comparison,
    Confusion,
    CoreMetrics,
    Decisions,
    Fold,
    Group,
    McNemar,
    Performance,
)
from posterisk.evidence.seeds import SeedStability
from posterisk.models.diagnostics import Margins

R = TypeVar("R", bound=Record)

_FROM_DECISIONS = (
    *("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1", "mcc"),
    *("net_benefit", "net_benefit_gain", "fold_accuracy"),
)
# As findings word it, with any share that follows: "3 rows (1.2%)", "2 of 90 patients".
_SMALL_COUNT = re.compile(r"(?<![\w.,])[1-4]( (?:of [\d,]+ )?(?:row|cell|patient))s?\b( \(\S+%\))?")


def hide_small_counts(record: R) -> R:
    """A copy of any record, with the small counts hidden in all the evidence within it."""
    hidden: R = _walk(record, set(_keys_to_hide(record)))
    return hidden


def _keys_to_hide(record: Record) -> Iterator[str]:
    """The models whose own decisions are hidden, and so must not show through a difference."""
    for _, value in record:
        if isinstance(value, Record):
            yield from _keys_to_hide(value)
        elif isinstance(value, dict):
            for key, each in value.items():
                if isinstance(each, Performance) and _is_revealing(each.confusion):
                    yield key


def _walk(value: Any, hidden_keys: set[str]) -> Any:
    match value:
        case Performance():
            return _performance(value)
        case Comparison():
            return _comparison(value, bool(hidden_keys & {value.model, value.reference}))
        case Decisions():
            return _without_decisions(value) if _is_revealing(value.confusion) else value
        case CohortSummary():
            return _cohort(value)
        case Excluded():
            return value.model_copy(update={why: None for why, n in value if is_small(n or 0)})
        case Margins():
            return None
        case SeedStability():
            # Two seeds' rates differ by a few patients.
            kept = {
                name: each for name, each in value.metrics.items() if name not in _FROM_DECISIONS
            }
            return value.model_copy(update={"metrics": kept})
        case Finding():
            message = _SMALL_COUNT.sub(r"under five\1s", value.message)
            return value.model_copy(update={"message": message})
        case Record():
            return value.model_copy(update={name: _walk(each, hidden_keys) for name, each in value})
        case dict():
            return {key: _walk(each, hidden_keys) for key, each in value.items()}
        case tuple() | list() if type(value) in (tuple, list):
            return type(value)(_walk(each, hidden_keys) for each in value)
    return value


def _cells(table: Confusion | None) -> tuple[int, ...]:
    return (table.tp, table.fp, table.fn, table.tn) if table else (0, 0, 0, 0)


def _classes(part: Group | Fold) -> tuple[int, int]:
    return part.events or 0, (part.rows or 0) - (part.events or 0)


def _is_revealing(table: Confusion | None) -> bool:
    return table is None or is_small(*_cells(table))


def _without_decisions(record: R) -> R:
    shown = [name for name in _FROM_DECISIONS if getattr(record, name, None)]
    return record.model_copy(update=dict.fromkeys(shown, HIDDEN) | {"confusion": None})


def _performance(model: Performance) -> Performance:
    revealing = _is_revealing(model.confusion)
    repeats = sorted({fold.repeat for fold in model.folds})
    by_repeat = [[fold for fold in model.folds if fold.repeat == repeat] for repeat in repeats]
    update = {
        "clipped_rows": None if is_small(model.clipped_rows or 0) else model.clipped_rows,
        "curves": coarsened(model.curves, None if revealing else model.confusion),
        "folds": tuple(fold for folds in by_repeat for fold in _folds(folds, revealing)),
        "sites": _groups(model.sites),
        "subgroups": {name: _groups(groups) for name, groups in model.subgroups.items()},
    }
    return (_without_decisions(model) if revealing else model).model_copy(update=update)


def _groups(groups: Sequence[Group]) -> tuple[Group, ...]:
    uncounted = to_hide([_classes(group) for group in groups])
    undecided = to_hide([_cells(group.confusion) for group in groups], uncounted)
    shown = []
    for index, group in enumerate(groups):
        update: dict[str, Estimate | None] = {}
        if index in uncounted:
            update |= {"rows": None, "events": None}
        if is_small(*_classes(group)):
            update |= dict.fromkeys(CoreMetrics.model_fields, HIDDEN)
        changed = group.model_copy(update=update)
        shown.append(_without_decisions(changed) if index in undecided else changed)
    return tuple(shown)


def _folds(folds: list[Fold], total_is_hidden: bool) -> Iterator[Fold]:
    uncounted = to_hide([_classes(fold) for fold in folds])
    errors = [(fold.errors or 0, (fold.rows or 0) - (fold.errors or 0)) for fold in folds]
    unscored = to_hide(errors, uncounted)
    for index, fold in enumerate(folds):
        update: dict[str, Estimate | None] = {}
        if index in uncounted:
            update |= {"rows": None, "events": None, "auc": HIDDEN}
        if index in unscored or total_is_hidden:
            update |= {"errors": None, "accuracy": HIDDEN}
        yield fold.model_copy(update=update)


def _comparison(comparison: Comparison, either_is_hidden: bool) -> Comparison:
    cases, everyone = (
        (test.only_model_correct or 0, test.only_reference_correct or 0)
        for test in (comparison.mcnemar_cases, comparison.mcnemar_all)
    )
    controls = (everyone[0] - cases[0], everyone[1] - cases[1])
    if not either_is_hidden and not is_small(*cases, *controls):
        return comparison
    blank = McNemar.model_validate(dict.fromkeys(McNemar.model_fields))
    differences = {
        name: HIDDEN if name in _FROM_DECISIONS else value
        for name, value in comparison.differences.items()
    }
    update = {"mcnemar_cases": blank, "mcnemar_all": blank, "differences": differences}
    return comparison.model_copy(update=update)


def _cohort(cohort: CohortSummary) -> CohortSummary:
    table = tuple(_characteristic(each) for each in cohort.table)
    ratios = cohort.odds_ratios
    if ratios is not None:
        counts = {each.name: each.overall.levels for each in table}
        update: dict[str, object] = {
            "terms": tuple(_odds_ratio(term, counts[term.predictor]) for term in ratios.terms)
        }
        events, rows = ratios.events or 0, ratios.rows or 0
        lost_events = cohort.events - events
        if is_small(events, rows - events, lost_events, cohort.rows - rows - lost_events):
            update |= {"rows": None, "events": None}
        ratios = ratios.model_copy(update=update)
    return cohort.model_copy(update={"table": table, "odds_ratios": ratios})


def _characteristic(row: Characteristic) -> Characteristic:
    """The missing are one more level, since all the levels add up to a known total."""
    by_outcome = [
        [count.rows or 0 for count in (column.missing, *column.levels.values())]
        for column in (row.events, row.non_events)
    ]
    hidden = to_hide(list(zip(*by_outcome, strict=True)))
    if not hidden:
        return row

    def masked(column: Column) -> Column:
        missing, *levels = (
            # A share would give away its denominator, and with it the number missing.
            Count(rows=None, share=None)
            if index in hidden
            else Count(rows=count.rows, share=None if 0 in hidden else count.share)
            for index, count in enumerate((column.missing, *column.levels.values()))
        )
        named = dict(zip(column.levels, levels, strict=True))
        return Column(missing=missing, spread=column.spread, levels=named)

    update: dict[str, Record] = {
        name: masked(getattr(row, name)) for name in ("overall", "events", "non_events")
    }
    if row.kind == "category":
        update["association"] = Association(test=row.association.test, reason=HIDDEN.reason)
    return row.model_copy(update=update)


def _odds_ratio(term: OddsRatio, levels: dict[str, Count]) -> OddsRatio:
    compared = [term.level, term.reference] if term.level else list(levels)
    if all(count.rows is not None for level, count in levels.items() if level in compared):
        return term
    blank = {"crude": HIDDEN, "adjusted": HIDDEN, "adjusted_per_sd": None, "p": None, "sd": None}
    return term.model_copy(update=blank)
