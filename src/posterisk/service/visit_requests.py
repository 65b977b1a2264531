"""How a calling program sends a patient's visits: the fields, their checks and an example."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from posterisk.cohort.columns.coding import CellKind, read_cell
from posterisk.cohort.loading.scored_visits import visit_columns
from posterisk.cohort.schema import Column, Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.core.errors import PosteriskError
from posterisk.core.wording import when
from posterisk.tables.cells import spell
from posterisk.tables.dates import iso, readings
from posterisk.tables.numerals import Notation
from posterisk.tables.table import matching

_EXAMPLE_DATE, _EXAMPLE_GAP = "2020-01-01", 182  # days


def counts_days(schema: Schema) -> bool:
    """Whether the model reads the days since the first visit, which dates can give."""
    is_dated = schema.has_visits and schema.start and schema.start.dates
    return bool(is_dated) and any(column.name == ELAPSED for column in schema.columns)


def meaning_of_visits(schema: Schema) -> str:
    """How to send visits. It is empty for a model that has none."""
    if not (schema.has_visits and schema.start):
        return ""
    days = (
        f" `{ELAPSED}` is worked out from the dates, so send the first visit too, or else give it."
    )
    return (
        "Each item of `patients` is one visit, and its risk runs from that visit. Items with the "
        f"same `{schema.id}` are one patient's visits, in any order, and `{schema.start.name}` is "
        "the time of each. A null takes the patient's latest earlier value, if there is one, and "
        f"nothing from a later visit is used. An item without `{schema.id}` stands alone. Nothing "
        f"is remembered between requests.{when(counts_days(schema), days)}"
    )


def visits_description(schema: Schema) -> dict[str, Any]:
    """The part of `/v1/model` that only a model of visits has."""
    if not (schema.has_visits and schema.start):
        return {}
    visits = {
        "id": schema.id,
        "time": schema.start.name,
        "time_is_date": bool(schema.start.dates),
        "worked_out": [ELAPSED] * counts_days(schema),
        "how_to_send": meaning_of_visits(schema),
    }
    return {"visits": visits}


def _value_in(record: Mapping[str, Any], name: str | None) -> Any:
    names = list(record)
    return next((record[names[at]] for at in matching(name or "", names)), None)


def visit_faults(schema: Schema, record: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    """Each field that cannot be used, with a message unless it is simply of the wrong kind.

    A record is checked alone, since its fault would otherwise be carried to later visits.
    """
    if not (schema.has_visits and schema.start):
        return
    for column in (*visit_columns(schema), *schema.columns):
        if column.kind == "number" and not _is_readable(schema, column, record):
            yield column.name, None
    timing = [column.name for column in visit_columns(schema)]
    has_id = spell(_value_in(record, schema.id)).strip()
    has_time = any(_value_in(record, name) is not None for name in timing)
    if counts_days(schema) and not (has_id and has_time) and not matching(ELAPSED, list(record)):
        either = f"Give this, or else `{schema.id}` and `{timing[0]}` with each of the visits."
        yield ELAPSED, either


def _is_readable(schema: Schema, column: Column, record: Mapping[str, Any]) -> bool:
    if (value := _value_in(record, column.name)) is None:
        return True
    marks = Notation(usual=schema.decimal).marks(isinstance(value, float), column.thousands)
    with suppress(PosteriskError):  # a date with its day and month in the other order
        return read_cell(column, spell(value), marks)[1] < CellKind.UNREADABLE
    return False


def example_visits(schema: Schema, patient: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The patient and, for a model of visits, a later visit at which one value is not measured."""
    start = schema.start
    if not (schema.has_visits and start and schema.id) or start.name in schema.derived:
        return [patient]
    values = {name: x for name, x in patient.items() if not (start.dates and name == ELAPSED)}
    time = values.pop(start.name, None) or (_EXAMPLE_DATE if start.dates else 0)
    later = iso(readings(str(time))["day"].start + _EXAMPLE_GAP) if start.dates else None
    later_time = later or float(f"{float(time) + schema.outcome.horizons[0] / 10:.10g}")
    first = {schema.id: "A", start.name: time, **values}
    return [first, first | {start.name: later_time} | dict.fromkeys(list(values)[-1:])]
