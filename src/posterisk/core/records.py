"""Shapes that every layer shares: array aliases and immutable records."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]
# The key under which a catalogue, such as that of the metrics, lists what an outcome can have.
OutcomeKind = Literal["binary", "timed"]
Probability = Annotated[float, Field(gt=0, lt=1)]


class Record(BaseModel):
    """Immutable data with a JSON form. Unknown fields and non-finite numbers are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def suppressed(self) -> Self:
        """Return a copy without the figures that would reveal a small count."""
        return self
