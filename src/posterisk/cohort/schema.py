"""What a cohort's columns mean: decided once, saved with the model and reused when scoring.

Past this package a table is a *coded matrix* of floats, shaped (row, predictor). A number is
itself, a category is the index of its level, a missing value is NaN and a level that the schema
does not list is `UNSEEN`.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from math import isfinite
from typing import Any, Literal, Self, final

from pydantic import Field, PositiveFloat, model_validator

from posterisk.cohort.conditions import Rule
from posterisk.cohort.expressions import WrittenExpression
from posterisk.cohort.expressions.functions import ValueKind
from posterisk.cohort.expressions.kinds import result_kind
from posterisk.cohort.visits import ELAPSED
from posterisk.cohort.words import ColumnWords
from posterisk.core.records import Record
from posterisk.core.wording import listed
from posterisk.tables.cells import YES_WORDS, key, tidy
from posterisk.tables.numerals import Mark
from posterisk.tables.table import Cells, Kind

UNSEEN = -1
POOLED = "(other)"  # the level of the labels that few patients share
DesignRole = Literal["weight", "survey_strata", "survey_clusters"]
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


@final
class Predictor(Record):
    """One column of the coded matrix."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    label: str | None = None
    words: ColumnWords = Field(default_factory=ColumnWords)
    is_treatment: bool = False
    control: str | None = None  # the control arm's level, only if the treatment was randomised


@final
class Column(Record):
    """One column of a file, and the rules for reading its cells."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    label: str | None = None
    words: ColumnWords = Field(default_factory=ColumnWords)
    is_treatment: bool = False
    control: str | None = None
    # Other spellings, each with the level or number that it stands for: the codes behind value
    # labels, the codes merged into one category, and synonyms of yes and no.
    aliases: dict[str, str] = Field(default_factory=dict)
    other: str | None = None  # the level of any label that is not listed, as rare ones are not
    missing: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    exact: bool = False  # letter case and leading zeros tell levels apart
    labelled: bool = False  # the levels are value labels
    unit: str | None = None  # written after the number in each cell
    thousands: Mark | None = None
    below_limit: float = 1.0  # "<x" is read as x times this
    # For dates, which are read as days since 1970: what came first in them in development.
    dates: Literal["day", "month", "year"] | None = None
    typical: float | None = None  # the rounded median of a number that only expressions use

    def key(self, text: str) -> str:
        return tidy(text) if self.exact else key(text)

    @property
    def value_kind(self) -> ValueKind:
        """What it is in an expression."""
        return "text" if self.kind == "category" else "date" if self.dates else "number"

    def level_of(self, text: str) -> str | None:
        """The level of a category that a cell with this text has, if the rules list it."""
        position = self.known.get(self.key(text), -1.0)
        return self.levels[int(position)] if position >= 0 else None

    def form_of(self, cells: Cells) -> Cells:
        """Dates and percentages as they are shown, unless the rules are for bare numbers."""
        bare = self.unit != "%" and all(map(_NUMBER.fullmatch, self.levels))
        return cells.as_stored() if bare and not self.dates else cells

    @cached_property
    def known(self) -> dict[str, float]:
        """The coded value of every spelling that the rules list, by its key."""
        codes = {self.key(level): float(code) for code, level in enumerate(self.levels)}
        codes |= {
            self.key(alias): float(self.levels.index(target) if self.levels else target)
            for alias, target in self.aliases.items()
        }
        return codes | {self.key(code): float("nan") for code in self.missing}

    @cached_property
    def missing_spans(self) -> tuple[tuple[float, float], ...]:
        """The missing ranges, and each missing code that is a number as a range of its own."""
        codes = [float(code) for code in map(key, self.missing) if _NUMBER.fullmatch(code)]
        return (*zip(codes, codes, strict=True), *self.missing_ranges)

    @model_validator(mode="after")
    def _aliases_lead_somewhere(self) -> Self:
        if self.other not in (None, *self.levels):
            raise ValueError(f"column {self.name!r} pools its rare labels into nothing")
        for target in self.aliases.values():
            if target not in self.levels and (self.levels or not isfinite(float(target))):
                raise ValueError(f"column {self.name!r} has an alias for nothing")
        return self

    def changed(self, **changes: object) -> "Column":
        """A validated copy; `model_copy` would carry over what `known` has cached."""
        return Column.model_validate(self.model_dump() | changes)

    def as_predictor(self) -> Predictor:
        return Predictor(**{field: getattr(self, field) for field in Predictor.model_fields})


@final
class Criterion(Record):
    """A condition that every patient in development met. Its column need not be a predictor."""

    column: Column
    rule: Rule
    words: str  # such as "age ≥ 40"


@final
class Definition(Record):
    """An expression, with the rules for reading each of its columns."""

    expression: WrittenExpression
    columns: tuple[Column, ...]

    @property
    def kind(self) -> ValueKind:
        return result_kind(self.expression, {each.name: each.value_kind for each in self.columns})

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        if {each.name for each in self.columns} != set(self.expression.columns):
            raise ValueError(f"the columns of {self.expression.text!r} are not those listed")
        return self


@final
class TimeFrame(Record):
    """What makes an outcome a time to event. The outcome's own column is then the status."""

    time: str  # the column of follow-up times
    horizons: tuple[PositiveFloat, ...] = Field(min_length=1)  # the first leads
    unit: str | None = None  # of the times and the horizons, such as "days"
    competing: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()
    start: Column | None = None  # the rules for the column from which the horizons count
    has_visits: bool = False  # a patient's rows are visits, and blanks are carried forward


@final
class Outcome(Record):
    name: str
    event: str
    non_event: str
    label: str | None = None
    column: Column | None = None
    blank_is_no: bool = False
    follow_up: TimeFrame | None = None
    event_label: str | None = None  # the plan's `outcome_label`

    @property
    def rules(self) -> Column:
        """For reading its cells."""
        plain = Column(name=self.name, kind="category", levels=(self.non_event, self.event))
        return self.column or plain

    @property
    def horizons(self) -> tuple[float, ...]:
        """A yes-or-no outcome has none."""
        return self.follow_up.horizons if self.follow_up else ()

    @property
    def time_unit(self) -> str | None:
        return self.follow_up.unit if self.follow_up else None

    @property
    def classes(self) -> tuple[str, str]:
        """Those without the event and those with it, to follow "patients"."""
        without, event = (f"with {self.name} = {each!r}" for each in (self.non_event, self.event))
        if self.follow_up:
            return "known to be without the event by the horizon", f"{event} by the horizon"
        return without, event

    def name_of(self, value: str) -> str:
        return self.column.words.name_of(value) if self.column else value

    @property
    def is_yes(self) -> bool:
        """Whether the event is a yes. Beside a 2, a 1 need not be."""
        event = key(self.name_of(self.event))
        return event in YES_WORDS or (event == "1" and not self.non_event.strip("0").isdigit())

    @property
    def in_words(self) -> str:
        """The event, to follow "the risk of". A label stands alone only if the event is a yes."""
        if self.event_label:
            return self.event_label
        if self.label and self.is_yes and not self.follow_up:
            return self.label
        return f"{self.label or self.name} = {self.name_of(self.event)}"


def _plain_columns(fields: dict[str, Any]) -> tuple[Column, ...]:
    return tuple(Column(**dict(predictor)) for predictor in fields.get("predictors", ()))


@final
class Schema(Record):
    """A predictor is the column of its name, unless `derived` has that name."""

    predictors: tuple[Predictor, ...]
    outcome: Outcome
    id: str | None = None
    site: str | None = None
    # The columns of development's sampling design, which serve in a cohort that has them too.
    design: dict[DesignRole, str] = Field(default_factory=dict)
    columns: tuple[Column, ...] = Field(default_factory=_plain_columns)
    derived: dict[str, WrittenExpression] = Field(default_factory=dict)
    # The other derived columns, such as the outcome and the time, which only a validation needs.
    definitions: dict[str, Definition] = Field(default_factory=dict)
    decimal: Mark = "."  # for a file whose own numbers do not show which mark it uses
    eligibility: tuple[Criterion, ...] = ()

    @property
    def meant_for(self) -> str:
        """The eligibility, to follow "patients with". It is empty if there is none."""
        return str(listed((each.words for each in self.eligibility), most=99))

    @property
    def start(self) -> Column | None:
        return self.outcome.follow_up and self.outcome.follow_up.start

    @property
    def has_visits(self) -> bool:
        return bool(self.outcome.follow_up and self.outcome.follow_up.has_visits)

    @property
    def treatment(self) -> Predictor | None:
        return next((each for each in self.predictors if each.is_treatment), None)

    @property
    def for_new_patients(self) -> "Schema":
        """With no column for a randomised treatment, so that every patient is read as a control.

        It is for reading patients, and is never saved.
        """
        others = [at for at, each in enumerate(self.predictors) if each.control is None]
        if len(others) == len(self.predictors):
            return self
        kept = self.keeping(others)
        unread = {each.name for each in self.columns} - {each.name for each in kept.columns}
        unread |= {each.name for each in self.predictors if each.control is not None}
        eligibility = tuple(each for each in self.eligibility if each.column.name not in unread)
        return kept.model_copy(update={"predictors": self.predictors, "eligibility": eligibility})

    @property
    def times(self) -> list[int]:
        """The positions of the predictors that are, or are derived from, the start of follow-up."""
        clock = {self.start.name, ELAPSED} if self.start else set()
        return [at for at, p in enumerate(self.predictors) if clock & {p.name, *self.sources(p)}]

    @property
    def parameters(self) -> int:
        """A number is one parameter, and a category one fewer than its levels."""
        return sum(max(len(predictor.levels) - 1, 1) for predictor in self.predictors)

    @property
    def levels(self) -> set[str]:
        """Every category of every column."""
        return {level for column in self.columns for level in column.levels}

    def sources(self, predictor: Predictor) -> tuple[str, ...]:
        """The names of the columns that a predictor is read from."""
        expression = self.derived.get(predictor.name)
        return expression.columns if expression else (predictor.name,)

    def definition_of(self, name: str) -> Definition:
        """A derived predictor's expression and columns."""
        expression = self.derived[name]
        columns = tuple(column for column in self.columns if column.name in expression.columns)
        return Definition(expression=expression, columns=columns)

    def keeping(self, positions: Iterable[int]) -> "Schema":
        """The schema of these predictors alone, which asks for no other column."""
        kept = tuple(self.predictors[position] for position in positions)
        needed = {name for predictor in kept for name in self.sources(predictor)}
        changes = {
            "predictors": kept,
            "columns": tuple(column for column in self.columns if column.name in needed),
            "derived": {p.name: self.derived[p.name] for p in kept if p.name in self.derived},
        }
        return self.model_copy(update=changes)

    @model_validator(mode="after")
    def _columns_make_the_predictors(self) -> Self:
        shapes = {column.name: (column.kind, column.levels) for column in self.columns}
        for predictor in self.predictors:
            if predictor.name in self.derived:
                definition = self.definition_of(predictor.name)
                kind = "text" if predictor.kind == "category" else "number"
                fits = bool(definition.columns) and definition.kind == kind
            else:
                fits = shapes.get(predictor.name) == (predictor.kind, predictor.levels)
            if not fits or predictor.control not in (None, *predictor.levels):
                raise ValueError(f"no column matches predictor {predictor.name!r}")
        return self
