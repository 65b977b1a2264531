"""The options for reading a file. Their names are keys of a plan."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveInt

from posterisk.core.records import Record
from posterisk.tables.cells import spell
from posterisk.tables.numerals import Mark


def as_list(value: object) -> object:
    """Convert a value to a tuple. A single value stands for a list of one."""
    if value is None:
        return ()
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return (value,)
    return tuple(value)


def _as_tab(value: object) -> object:
    return "\t" if value in ("tab", "\\t") else value


Text = Annotated[str, BeforeValidator(lambda v: v if isinstance(v, Iterable | None) else spell(v))]
TextList = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Lines = Annotated[tuple[PositiveInt, ...], BeforeValidator(as_list)]
Separator = Annotated[str, Field(pattern=r'^[^\r\n"]$'), BeforeValidator(_as_tab)]


class ReadOptions(Record):
    """Options about the file itself. Lines count from 1, as in an editor or a spreadsheet."""

    sheet: Text | None = None
    encoding: str | None = None
    separator: Separator | None = None
    decimal: Mark | None = None
    header_row: PositiveInt | None = None
    skip_rows: Lines = ()
    pad_rows: bool = False
