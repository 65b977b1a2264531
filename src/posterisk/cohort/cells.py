"""The words in a cell: how they are tidied and matched, and which mean missing, yes or no."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time

import numpy as np

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "missing", "(missing)"}
    | {".", "..", "?", "-", "--", "---", "–", "—"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
)
# In a category these are answers. Among numbers they can only mean that there is no number.
NO_NUMBER_WORDS = frozenset(
    {"none", "unknown", "unk", "not known", "don't know", "refused", "not applicable"}
    | {"not available", "not done", "not measured", "not recorded"}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
)
YES_WORDS = ("yes", "y", "true", "t")
NO_WORDS = ("no", "n", "false", "f")

_INVISIBLE = str.maketrans("−", "-", "\u200b\u200e\u200f\u2060\ufeff\u00ad")
# The two ways in which an export makes a spreadsheet keep text as text: ="007" and '007.
_GUARDED = re.compile(r"""="(.*)"|'([-+=@\d][^']*)""")
_DECIMAL = re.compile(r"(?![1-9]\d{0,2},\d{3}$)(?=.*\d)([-+]?)0*(\d*?)(?:[.,](\d*?)0*)?")


def spell(value: object) -> str:
    """Any value as a cell's text, with whole numbers written without a point."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float | np.floating):
        if value != value:
            return ""
        return str(int(value)) if abs(value) < 1e18 and value.is_integer() else str(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def tidy(text: str) -> str:
    """Text without stray spaces or invisible characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    text = " ".join(text.split())
    guarded = _GUARDED.fullmatch(text)
    return (guarded[1] or guarded[2] or "") if guarded else text


def key(text: str) -> str:
    """What two spellings of one category share.

    >>> [key(text) for text in (" Stage  II", "01", "1.0", "1,50", "-0.0")]
    ['stage ii', '1', '1', '1.5', '0']
    """
    text = tidy(text).lower()
    number = _DECIMAL.fullmatch(text) if len(text) < 40 else None
    if number is None:
        return text
    digits = (number[2] or "0") + (f".{number[3]}" if number[3] else "")
    return f"-{digits}" if number[1] == "-" and digits != "0" else digits


def name_key(name: str) -> str:
    """What two spellings of one column's name share; packages trade dots for underscores."""
    return re.sub(r"[ .]", "_", tidy(name).lower())


def natural_order(text: str) -> tuple[float, list[str], str]:
    """A sort key that puts numbers first, by value, and 'site 2' before 'site 10'."""
    folded = key(text)
    value = float(folded) if re.fullmatch(r"-?\d+(\.\d+)?", folded) else np.inf
    parts = re.split(r"(\d+)", folded)
    return value, [part.zfill(24) if part.isdigit() else part for part in parts], text


def quoted(names: Iterable[str], most: int = 40) -> str:
    """Names for a message."""
    return listed((repr(name if len(name) <= 60 else f"{name[:57]}...") for name in names), most)


def listed(items: Iterable[str], most: int = 40) -> str:
    shown = list(items)
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
