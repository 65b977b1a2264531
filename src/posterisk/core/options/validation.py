"""Validate a user's options with pydantic, and report a mistake in plain words."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Phrase
from posterisk.core.wording import suggest

AnyOptions = TypeVar("AnyOptions", bound=BaseModel)


def validated(kind: type[AnyOptions], options: Mapping[str, Any], source: str = "") -> AnyOptions:
    """Build options, turning what pydantic finds into a message for the user."""
    try:
        return kind.model_validate(options)
    except ValidationError as error:
        raise PosteriskError(Phrase(source, _explained(kind, error.errors()[0]))) from error


def _explained(kind: type[BaseModel], error: ErrorDetails) -> str:
    path = [part for part in error["loc"] if isinstance(part, str)]
    name = ".".join(path[:3])
    if error["type"] == "value_error":
        message: str = error["ctx"]["error"].args[0]
        return message
    if error["type"] == "missing":
        return f"The option {name!r} is needed."
    if error["type"] == "extra_forbidden":
        return f"There is no option {name!r}. {suggest(path[-1], _fields_at(kind, path[:-1]))}"
    return f"The option {name!r} cannot be {error['input']!r}. {error['msg']}."


def _fields_at(kind: type[BaseModel], path: list[str]) -> list[str]:
    for name in path:
        if name in kind.model_fields:
            annotation = kind.model_fields[name].annotation
            inner = (annotation, *get_args(annotation))
            kind = next(
                (t for t in inner if isinstance(t, type) and issubclass(t, BaseModel)), kind
            )
    return list(kind.model_fields)
