"""Hides counts of one to four in the evidence on patients, and what would give them away."""

from collections.abc import Sequence
from typing import Any, TypeVar

from posterisk.core.counts import is_small, to_hide
from posterisk.core.estimates import HIDDEN
from posterisk.core.records import Record
from posterisk.evidence.patients_records import (
    Certainty,
    CoveragePoint,
    Grid,
    ReferralEvidence,
    ReferralOutcome,
    SubgroupReferral,
    Tally,
    Uncertainty,
)

R = TypeVar("R", bound=Record)
_NO_TALLY = Tally(count=None, of=None, share=HIDDEN)


def hide_small_patient_counts(record: R) -> R:
    """A copy of any record, with the small counts hidden in all such evidence within it."""
    hidden: R = _walk(record)
    return hidden


def _cells(record: Record) -> list[int]:
    """Both sides of a tally, or of each of a record's tallies."""
    if isinstance(record, Tally):
        count, of = record.count or 0, record.of or 0
        return [max(int(side), side > 0) for side in (count, of - count)]
    return [cell for _, value in record if isinstance(value, Tally) for cell in _cells(value)]


def _blank(record: R) -> R:
    """A record's tallies follow from each other, so they go together."""
    return record.model_copy(
        update={name: _NO_TALLY for name, value in record if isinstance(value, Tally)}
    )


def _partition(parts: Sequence[R]) -> tuple[R, ...]:
    """Parts of a known whole, of which one alone cannot be hidden."""
    hidden = to_hide([_cells(part) for part in parts])
    return tuple(_blank(part) if index in hidden else part for index, part in enumerate(parts))


def _grid(grid: Grid) -> Grid:
    dropped = to_hide([(cell.rows,) for cell in grid.cells])
    classes = [(cell.events or 0, cell.rows - (cell.events or 0)) for cell in grid.cells]
    unlabelled = to_hide(classes, dropped)
    kept = tuple(
        cell.model_copy(update={"events": None}) if index in unlabelled else cell
        for index, cell in enumerate(grid.cells)
        if index not in dropped
    )
    hidden = grid.hidden_cells + len(grid.cells) - len(kept)
    return grid.model_copy(update={"cells": kept, "hidden_cells": hidden})


def _coverage(points: Sequence[CoveragePoint], rows: float) -> tuple[CoveragePoint, ...]:
    """The points whose errors are not few, nor within a few of the last point kept."""
    kept, last = [], (0, 0)
    for point in points:
        errors = [round(rate * point.coverage * rows) for rate in (point.rule, point.nearest)]
        if not is_small(*errors, errors[0] - last[0], errors[1] - last[1]):
            kept.append(point)
            last = errors[0], errors[1]
    return tuple(kept)


def _referral(evidence: ReferralEvidence) -> ReferralEvidence:
    by_column: dict[str, list[SubgroupReferral]] = {}
    for group in evidence.subgroups:
        by_column.setdefault(group.column, []).append(group)
    update = {name: _walk(value) for name, value in evidence} | {
        "subgroups": tuple(group for groups in by_column.values() for group in _partition(groups)),
        "coverage": _coverage(evidence.coverage, evidence.nobody.referred.of or 0),
    }
    if is_small(*_cells(evidence.rule), *_cells(evidence.nearest)):
        update |= {f"{name}_difference": HIDDEN for name in ("errors", "missed", "harm")}
    return evidence.model_copy(update=update)


def _walk(value: Any) -> Any:
    match value:
        case Tally():
            return _NO_TALLY if is_small(*_cells(value)) else value
        case Certainty():
            return _blank(value) if is_small(*_cells(value)) else value
        case ReferralOutcome() if is_small(*_cells(value)):
            benefits = {"net_benefit_treated": HIDDEN, "net_benefit_untreated": HIDDEN}
            return _blank(value).model_copy(update=benefits)
        case Grid():
            return _grid(value)
        case ReferralEvidence():
            return _referral(value)
        case Record():
            update = {name: _walk(each) for name, each in value}
            if isinstance(value, Uncertainty):
                update["zones"] = _partition(value.zones)
            return value.model_copy(update=update)
        case dict():
            return {key: _walk(each) for key, each in value.items()}
        case tuple() if type(value) is tuple:
            return tuple(map(_walk, value))
    return value
