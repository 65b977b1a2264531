"""Shapes that every layer shares: array aliases and immutable records."""

from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    TypeAdapter,
)

from posterisk.core.phrases import Phrase, Piece, pieces_of, worded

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


@cache
def _pieces() -> TypeAdapter[list[Piece]]:
    """Built once, since that takes far longer than reading a message."""
    return TypeAdapter(list[Piece])


def _read(stored: object) -> str:
    if isinstance(stored, str):
        return stored
    return Phrase(*_pieces().validate_python(stored))


def _written(text: str, info: SerializationInfo) -> Any:
    if info.round_trip:
        return [piece if isinstance(piece, str) else vars(piece) for piece in pieces_of(text)]
    return worded(text, info.context or str)


# A field that keeps a phrase's pieces. It is serialised as text, by the `Face` given as context.
Message = Annotated[
    str, PlainValidator(_read, json_schema_input_type=str), PlainSerializer(_written)
]
