"""What a user can say about a file and its columns. The keys are those of a plan."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from posterisk.cohort.cells import spell
from posterisk.cohort.schema import Mark
from posterisk.records import Record


def _as_text(value: object) -> object:
    return value if isinstance(value, Iterable) or value is None else spell(value)


def _as_list(value: object) -> object:
    if value is None:
        return ()
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return (value,)
    return tuple(value)


def _as_separator(value: object) -> object:
    return "\t" if value in ("tab", "\\t") else value


Text = Annotated[str, BeforeValidator(_as_text)]
TextList = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
Separator = Annotated[str, Field(pattern=r'^[^\r\n"]$'), BeforeValidator(_as_separator)]


class ReadOptions(Record):
    """About the file itself. Lines count from 1, as in an editor or a spreadsheet."""

    sheet: Text | None = None
    encoding: str | None = None
    separator: Separator | None = None
    decimal: Mark | None = None
    header_row: PositiveInt | None = None
    skip_rows: Annotated[tuple[PositiveInt, ...], BeforeValidator(_as_list)] = ()
    pad_rows: bool = False


class CohortOptions(ReadOptions):
    """About the columns, and which rows take part."""

    outcome: Text | None = None
    event: Text | None = None
    blank_is_no: bool = False
    id: Text | None = None
    site: Text | None = None
    drop: TextList = ()
    categorical: TextList = ()
    numeric: TextList = ()
    exact: TextList = ()
    left_out: dict[Text, str] = Field(default_factory=dict)
    missing: dict[Text, TextList] = Field(default_factory=dict)
    below_limit: Literal["limit", "half"] = "limit"
    merge: dict[Text, dict[Text, TextList]] = Field(default_factory=dict)
    sum: dict[Text, TextList] = Field(default_factory=dict)
    stratum: dict[Text, TextList] = Field(default_factory=dict)
    subgroup: TextList = ()
    subgroup_cuts: dict[Text, Annotated[tuple[float, ...], BeforeValidator(_as_list)]] = Field(
        default_factory=dict
    )
