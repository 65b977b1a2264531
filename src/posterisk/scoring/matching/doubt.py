"""A reason to think that a column was misread, with the row of a mapping that may repair it."""

from dataclasses import dataclass, field
from typing import final

from posterisk.cohort.mapping.rows import MappingRow
from posterisk.core.findings import Finding, Status


@final
@dataclass(frozen=True)
class Repair:
    row: MappingRow
    check: str  # what the user should check or fill in
    is_complete: bool = False  # the column can be read through the row as it stands


@final
@dataclass(frozen=True)
class Doubt:
    code: str | None  # by which `confirm` answers it; None if only a repair will do
    column: str
    message: str
    repairs: dict[str, Repair] = field(default_factory=dict)  # by the model's column
    otherwise: str = ""  # a repair by the options of `validate`, in place of a mapping

    @property
    def finding(self) -> Finding:
        status, columns = Status.CONCERN, (self.column,)
        return Finding(code=str(self.code), status=status, message=self.message, columns=columns)
