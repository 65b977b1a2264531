"""What a user can say about a file and its columns. The keys are those of a plan."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from posterisk.tables.options import ReadOptions, Text, TextList, as_list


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
    subgroup_cuts: dict[Text, Annotated[tuple[float, ...], BeforeValidator(as_list)]] = Field(
        default_factory=dict
    )
