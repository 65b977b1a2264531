"""A mapping as data: as it is given, and as the results record it."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Literal, final

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_serializer, model_validator

from posterisk.core.records import Record
from posterisk.tables.options import Text

UNKNOWN = "unknown"
UNDECIDED = "?"  # in a proposal, a level that the user must choose


@final
class MappingRow(Record):
    """Where one of the model's columns is. `from` is an expression, a column, or `unknown`."""

    source: Text = Field(default="", alias="from")  # blank for the column of the same name
    levels: dict[Text, Text] = {}  # the model's value, or blank for missing, by the file's

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"from": given}
        if not (isinstance(given, dict) and given.keys() <= {"from", "levels"}):
            raise ValueError(
                "A mapping's row is an expression as text, or a table with the keys `from` and "
                '`levels`, such as { from = "gender", levels = { M = "Male" } }.'
            )
        return given

    @model_serializer
    def _written(self) -> dict[str, Any]:
        fields = {"from": self.source, "levels": self.levels}
        return {name: value for name, value in fields.items() if value}

    @property
    def is_unknown(self) -> bool:
        return self.source.lower() == UNKNOWN


def row_of(source: str = "", levels: Mapping[str, str] | None = None) -> MappingRow:
    return MappingRow.model_validate({"from": source, "levels": levels or {}})


Rows = dict[Text, MappingRow]  # by the model's name for the column
# The name of a mapping file, or its rows.
MappingOption = Annotated[
    Annotated[str, Tag("file")] | Annotated[Rows, Tag("rows")],
    Discriminator(lambda given: "file" if isinstance(given, str) else "rows"),
    BeforeValidator(lambda given: fspath(given) if isinstance(given, PathLike) else given),
]
Origin = Literal["mapping", "dictionary", "time_unit"]


@final
class MappedColumn(Record):
    """How one of the model's columns was made from the file's."""

    name: str
    source: str | None  # an expression or a column; None if it was never recorded
    levels: dict[str, str] = {}  # the model's value by the file's, without the rare ones
    has_rare_levels: bool = False  # labels of under five patients were recoded too
    origin: Origin = "mapping"


@final
class MappingUsed(Record):
    """All that was done to fit a file to a model. It is empty if the file fitted as it was."""

    columns: tuple[MappedColumn, ...] = ()
    unrecorded: tuple[str, ...] = ()  # the predictors that were unknown for every patient
