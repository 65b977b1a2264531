"""What the calculator adds for a model of visits: the fields that say when each one was."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from posterisk.cohort.schema import Column, Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.core.wording import when
from posterisk.service.derived_fields import tree_for_scripts
from posterisk.service.form import FormField
from posterisk.service.visit_requests import counts_days

_LONGEST_PREFIX = 12


class VisitForm(NamedTuple):
    fields: tuple[FormField, ...]  # those that time a visit come first
    timing: int = 0  # how many of them do
    data: dict[str, Any] | None = None  # for `visits.js`


def _plain_field(column: Column) -> FormField:
    """A field that only puts the visits in order."""
    return FormField(
        name=column.name,
        label=column.label or column.name,
        unit=column.words.unit or column.unit,
        predictors=(),
        options=(),
        is_number=True,
        is_date=bool(column.dates),
        has_state=False,
        is_treatment=False,
        names={},
        hint=when(column.dates, "As YYYY-MM-DD") or "Only to put visits in order",
        signed=True,
        example=None,
        low=None,
        high=None,
        allowed=None,
        spellings=(),
        exact=False,
        missing_ranges=(),
    )


def _around_time(start: Column) -> tuple[str, str]:
    """What comes before and after a time in a visit's name, as in "day 192" or "6 months"."""
    if unit := start.words.unit or start.unit:
        return "", f" {unit}"
    label = start.label or start.name
    return f"{label if len(label) <= _LONGEST_PREFIX else 'time'} ", ""


def visit_form(schema: Schema, fields: Sequence[FormField]) -> VisitForm:
    """Any other model keeps its fields as they are."""
    if not (schema.has_visits and (start := schema.start)):
        return VisitForm(tuple(fields))
    derived = next((p for p in schema.predictors if p.name == start.name in schema.derived), None)
    clock = schema.sources(derived) if derived else (start.name,)
    by_name = {field.name: field for field in fields}
    if not derived:
        by_name.setdefault(start.name, _plain_field(start))
    timing = [*clock, *[ELAPSED] * counts_days(schema)]
    if ELAPSED in timing and by_name[ELAPSED].label == ELAPSED:
        by_name[ELAPSED] = by_name[ELAPSED].model_copy(update={"label": "Days since first visit"})
    names = list(dict.fromkeys([*timing, *by_name]))
    data = {
        "id": schema.id,
        "time": tree_for_scripts(schema, derived or start.as_predictor(), names),
        "named": _around_time(start),
        "isDate": bool(start.dates),
        "elapsed": names.index(ELAPSED) if ELAPSED in timing else None,
        "timing": len(timing),
        # Whether the day or the month came first in development, for pasted dates.
        "dateOrders": {c.name: c.dates for c in (start, *schema.columns) if c.dates},
    }
    return VisitForm(tuple(by_name[name] for name in names), len(timing), data)
