"""Records' values as table cells. A cell without a value says why."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.core.estimates import Interval
from posterisk.core.numbers import Style
from posterisk.core.records import Record
from posterisk.core.wording import when
from posterisk.evidence.groups import Measured
from posterisk.evidence.tallies import Binned, Proportion
from posterisk.report.document import Cell
from posterisk.stats.decisions import Confusion
from posterisk.stats.metrics import METRICS, Topic


def absent(reason: str | None) -> Cell:
    return Cell("–", {"": None}, note=reason, numeric=True)


def number(value: float | None, style: Style = numbers.fixed, why: str | None = None) -> Cell:
    return absent(why) if value is None else Cell(style(value), {"": value}, numeric=True)


def count(value: float | None) -> Cell:
    return number(value, numbers.whole, WHY_HIDDEN)


def estimate(value: Interval, style: Style = numbers.fixed) -> Cell:
    return Cell(
        "–" if value.estimate is None else style(value.estimate),
        {"": value.estimate, "low": value.low, "high": value.high},
        aside=numbers.span(value, style),
        note=value.reason,
        numeric=True,
    )


def tally(value: Proportion) -> Cell:
    """A proportion with its counts. Its interval appears only in the CSV file."""
    share = estimate(value.share, numbers.percent)
    known = value.count is not None and value.of is not None
    return Cell(
        share.text,
        {**share.values, "count": value.count, "of": value.of},
        aside=when(known, f"{numbers.whole(value.count or 0)} of {numbers.whole(value.of or 0)}"),
        note=share.note or (None if known else WHY_HIDDEN),
        numeric=True,
    )


def predictor(name: str, label: str | None, level: str | None = None) -> Cell:
    """The heading of a predictor's row, or of the row of one of its levels."""
    values = {"": name, "label": label, "level": level}
    return Cell((label or name) if level is None else level, values, indented=level is not None)


def metric(name: str, value: Interval) -> Cell:
    return estimate(value, METRICS[name].style)


def metrics(record: Measured, names: Iterable[str]) -> dict[str, Cell]:
    return {METRICS[name].label: metric(name, record[name]) for name in names}


def topic(record: Measured, name: Topic) -> dict[str, Cell]:
    """Every metric that the table of metrics puts under this topic."""
    return metrics(
        record,
        (key for key, each in METRICS.items() if each.topic == name and key in record.metrics),
    )


def confusion(table: Confusion | None) -> dict[str, Cell]:
    fields = {
        "True positives": "tp",
        "False negatives": "fn",
        "False positives": "fp",
        "True negatives": "tn",
    }
    return {label: count(table and getattr(table, name)) for label, name in fields.items()}


def flat(record: Record | Interval) -> dict[str, Any]:
    """Flatten a record's scalar fields for a listing, joining nested names with spaces."""
    return _flattened(record)


def _flattened(
    record: Record | Interval | Confusion | Mapping[str, Any], prefix: str = ""
) -> dict[str, Any]:
    values: dict[str, Any] = {}
    fields = vars(record) if isinstance(record, Interval | Confusion) else dict(record)
    if isinstance(record, Record):
        unwritten = {name for name, field in type(record).model_fields.items() if field.exclude}
        fields = {name: value for name, value in fields.items() if name not in unwritten}
    for name, value in fields.items():
        if isinstance(value, Record | Interval | Confusion | dict):
            values |= _flattened(value, f"{prefix}{name} ")
        elif not isinstance(value, tuple) and name != "se":
            values[f"{prefix}{name}"] = value
    return values


def bins(grid: Binned) -> Iterator[dict[str, Any]]:
    """A grid's cells with their edges, for a listing."""
    for cell in grid.cells:
        edges = (*grid.x_edges[cell.x : cell.x + 2], *grid.y_edges[cell.y : cell.y + 2])
        yield dict(zip(("x_start", "x_stop", "y_start", "y_stop"), edges, strict=False)) | {
            name: value for name, value in cell if name not in ("x", "y") and value is not None
        }
