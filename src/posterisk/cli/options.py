"""Build the commands' flags from the table of options, and name options as flags in messages."""

import shlex
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterisk.core.errors import PosteriskError
from posterisk.core.options.table import OPTIONS, TOPICS
from posterisk.models.registry import MODELS

if TYPE_CHECKING:
    from posterisk.core.phrases import Option

Command = Callable[..., None]
# Messages also name the flags that single commands declare.
_OWN = ("risk", "out", "explain", "host", "port")
_OWN_TO_SIZE = ("event_rate", "parameters", "auc", "r2", "follow_up")
_FLAGS = {key: row.flag for key, row in OPTIONS.items() if row.flag}
_NAMES = {key: f"--{key.replace('_', '-')}" for key in (*_OWN, *_OWN_TO_SIZE, *_FLAGS)}
_NAMES |= {key: flag.name for key, flag in _FLAGS.items() if flag.name}


def with_flags(command: Command) -> Command:
    """Add a command's flags from the table. Those that the user gave are passed as `options`."""
    keys = [key for key in _FLAGS if command.__name__ in OPTIONS[key].commands]

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {key: arguments.pop(key) for key in keys}
        options = {k: v for k, v in given.items() if v is not None and v is not False}
        if "missing" in options:
            options["missing"] = _by_column(options["missing"])
        command(**arguments, options=options)

    own = [p for p in signature(command).parameters.values() if p.name != "options"]
    parameters = [*own, *map(_parameter, keys)]
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameter(key: str) -> Parameter:
    flag, panel = _FLAGS[key], next(topic for topic, rows in TOPICS.items() if key in rows)
    text = OPTIONS[key].help + (f" From {', '.join(MODELS)}." if key == "models" else "")
    option = typer.Option(
        _NAMES[key], metavar=flag.placeholder or " ", help=text, rich_help_panel=panel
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


def as_flag(option: "Option") -> str:
    """An option as it is typed after a command, or as a plan's key if it has no flag."""
    if option.key not in _NAMES:
        return f"{option} in a plan"
    flag, values = _NAMES[option.key], option.value
    if values is None or values is True:
        return flag
    if isinstance(values, dict):
        bounds = ("<", ">") if option.key == "where" else ()
        values = [
            f"{column}{'' if str(code).startswith(bounds) else '='}{code}"
            for column, codes in values.items()
            for code in codes
        ]
    return " ".join(
        f"{flag} {shlex.quote(str(value))}"
        for value in (values if isinstance(values, list | tuple) else [values])
    )


def in_flags(message: str) -> str:
    from posterisk.core.phrases import worded

    return worded(message, as_flag)
