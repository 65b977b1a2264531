"""Estimators whose settings are declared once, as typed fields, and checked when fitting starts."""

from dataclasses import fields, replace
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from posterisk.core.errors import PosteriskError

AtLeastOne = Annotated[int, Field(ge=1)]
Several = Annotated[int, Field(ge=2)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]

Estimator = TypeVar("Estimator", bound=Any)


@cache
def _adapters(kind: Any) -> dict[str, TypeAdapter[Any]]:
    declared: dict[str, Any] = {field.name: field.type for field in fields(kind)}
    return {name: TypeAdapter(each) for name, each in declared.items() if name != "random_state"}


def checked(estimator: Estimator) -> Estimator:
    """A copy whose settings have their declared types, such as a tuple for a plan's list."""
    settings = {}
    kind: Any = type(estimator)
    for name, adapter in _adapters(kind).items():
        value = getattr(estimator, name)
        try:
            settings[name] = adapter.validate_python(value)
        except ValidationError as error:
            repair = error.errors()[0]["msg"].replace("Input", "It", 1)
            raise PosteriskError(
                f"{kind.__name__} cannot use {name} = {value!r}. {repair}."
            ) from None
    return replace(estimator, **settings)
