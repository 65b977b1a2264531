"""Options as they are typed after a command, for the terminal and the report."""

from typing import Any

from posterisk.core.options.table import OPTIONS
from posterisk.core.phrases import Option, worded
from posterisk.core.shell import quote

# Messages also name the flags that single commands declare.
_OWN = ("risk", "out", "explain", "carry", "host", "port")
_OWN_TO_SIZE = ("event_rate", "parameters", "auc", "r2", "follow_up")
FLAGS = {key: row.flag for key, row in OPTIONS.items() if row.flag}
FLAG_NAMES = {key: f"--{key.replace('_', '-')}" for key in (*_OWN, *_OWN_TO_SIZE, *FLAGS)}
FLAG_NAMES |= {key: flag.name for key, flag in FLAGS.items() if flag.name}
_MOST_CONFIRMED_BY_NAME = 3


def as_flag(option: Option) -> str:
    """An option as it is typed after a command, or as a plan's key if it has no flag."""
    if option.key not in FLAG_NAMES:
        return f"{option} in a plan"
    flag = FLAG_NAMES[option.key]
    if option.value is None or option.value is True:
        return flag
    return " ".join(f"{flag} {quote(str(x))}" for x in _values(option.key, option.value))


def in_flags(message: str) -> str:
    return worded(message, as_flag)


def _values(key: str, value: Any) -> list[Any]:
    """One for each time that the flag is typed."""
    if key == "settings":
        return [f"{model}.{name}={x}" for model, own in value.items() for name, x in own.items()]
    if key == "derive" and isinstance(value, dict):
        return [f"{n if n.isidentifier() else f'`{n}`'}={text}" for n, text in value.items()]
    if isinstance(value, dict):
        bounds = ("<", ">") if key == "where" else ()
        return [
            f"{column}{'' if str(code).startswith(bounds) else '='}{code}"
            for column, codes in value.items()
            for code in codes
        ]
    values = list(value) if isinstance(value, list | tuple) else [value]
    if key == "confirm" and len(values) > _MOST_CONFIRMED_BY_NAME:
        return list(dict.fromkeys(entry.partition("=")[0] for entry in values))
    return values
