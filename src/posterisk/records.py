"""Shapes that every layer shares: array aliases, immutable records and findings."""

from enum import StrEnum
from typing import final

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


class Record(BaseModel):
    """Immutable data with a JSON form. Unknown fields and non-finite numbers are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Status(StrEnum):
    PASS = "pass"
    CONCERN = "concern"
    NOT_ASSESSED = "not-assessed"


@final
class Finding(Record):
    """The outcome of one check. It quotes columns and counts, never a patient's values."""

    code: str
    status: Status
    message: str
    repair: str | None = None
    columns: tuple[str, ...] = ()
