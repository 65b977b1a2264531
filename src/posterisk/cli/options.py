"""Build the commands' flags from the table of options."""

import json
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from posterisk.core.errors import PosteriskError
from posterisk.core.options.flags import FLAG_NAMES, FLAGS
from posterisk.core.options.table import OPTIONS, TOPICS
from posterisk.models.registry import MODELS

Command = Callable[..., None]


def with_flags(command: Command) -> Command:
    """Add a command's flags from the table. Those that the user gave are passed as `options`."""
    keys = [key for key in FLAGS if command.__name__ in OPTIONS[key].commands]

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {key: arguments.pop(key) for key in keys}
        options = {k: v for k, v in given.items() if v is not None and v is not False}
        if "missing" in options:
            options["missing"] = _by_column(options["missing"])
        if "settings" in options:
            options["settings"] = _by_model(options["settings"])
        command(**arguments, options=options)

    own = [p for p in signature(command).parameters.values() if p.name != "options"]
    parameters = [*own, *map(_parameter, keys)]
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameter(key: str) -> Parameter:
    flag, panel = FLAGS[key], next(topic for topic, rows in TOPICS.items() if key in rows)
    text = OPTIONS[key].help + (f" From {', '.join(MODELS)}." if key == "models" else "")
    option = typer.Option(
        FLAG_NAMES[key], metavar=flag.placeholder or " ", help=text, rich_help_panel=panel
    )
    annotation = Annotated[flag.type | None, option]  # type: ignore[name-defined]
    return Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _by_column(pairs: list[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for pair in pairs:
        column, equals, code = pair.partition("=")
        if not equals:
            raise PosteriskError(f"--missing takes COL=VALUE, such as chol=0, and not {pair!r}.")
        codes.setdefault(column, []).append(code)
    return codes


def _by_model(entries: list[str]) -> dict[str, dict[str, Any]]:
    settings: dict[str, dict[str, Any]] = {}
    for entry in entries:
        path, equals, text = entry.partition("=")
        model, dot, name = path.partition(".")
        if not (equals and dot):
            raise PosteriskError(
                f"--setting takes MODEL.NAME=VALUE, such as bayes.steps=4000, and not {entry!r}."
            )
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        settings.setdefault(model, {})[name] = value
    return settings
