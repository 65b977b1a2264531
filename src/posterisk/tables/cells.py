"""Normalise and match the text of cells, and recognise words for missing, yes and no."""

import re
import unicodedata
from datetime import datetime, time, timedelta

import numpy as np

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "missing", "(missing)"}
    | {"blank(s)"}  # SEER's
    | {".", "..", "?", "-", "--", "---", "–", "—"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#spill!", "#calc!"}
    # REDCap's codes, as its raw exports and those with labels have them.
    | {"unk", "nask", "asku", "navu", "unknown (unk)", "not asked (nask)", "no information (ni)"}
    | {"asked but unknown (asku)", "not available (navu)", "temporarily unavailable (nav)"}
    | {"not applicable (na)", "invalid (inv)", "masked (msk)", "not present (np)"}
)
_NOT_OBTAINED = (
    "answered", "applicable", "asked", "assessed", "available", "collected", "documented", "done",
    "entered", "evaluable", "evaluated", "examined", "known", "measured", "obtained", "performed",
    "provided", "recorded", "reported", "specified", "stated", "tested",
)  # fmt: skip
# These are valid levels of a category, but among numbers they mean missing. "Not detected" is a
# result, so it is not listed.
NO_NUMBER_WORDS = frozenset(
    {"none", "don't know", "refused", "pending", "no data", "no result", "no information"}
    | {"not determined"}  # though "undetermined" is how PCR reports a negative
    | {denial + word for denial in ("not ", "not yet ", "un") for word in _NOT_OBTAINED}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
)
# T and F count as yes and no only when both occur, since F alone may mean female.
YES_WORDS = ("yes", "y", "true")
NO_WORDS = ("no", "n", "false")

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_PLAIN = {**_FULL_WIDTH, **_INVISIBLE, ord("−"): ord("-")}
# The two ways in which an export makes a spreadsheet keep text as text: ="007" and '007.
_GUARDED = re.compile(r"""="(.*)"|'([-+=@\d][^']*)""")
_DECIMAL = re.compile(r"(?![1-9]\d{0,2},\d{3}$)(?=.*\d)([-+]?)0*(\d*?)(?:[.,](\d*?)0*)?")


def spell(value: object) -> str:
    """Convert any value to a cell's text. Whole numbers are written without a decimal point."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float | np.floating):
        number = float(value)
        if number != number:
            return ""
        return str(int(number)) if abs(number) < 1e18 and number.is_integer() else str(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, timedelta):
        return f"{value / timedelta(days=1):.12g} days"
    return str(value)


def tidy(text: str) -> str:
    """Remove stray spaces, invisible characters and a spreadsheet's text markers."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    text = " ".join(text.split())
    guarded = _GUARDED.fullmatch(text)
    return (guarded[1] or guarded[2] or "") if guarded else text


def key(text: str) -> str:
    """Normalise a cell, so that different spellings of one category compare equal.

    >>> [key(text) for text in (" Stage  II.", "01", "1.0", "1,50", "-0.0")]
    ['stage ii', '1', '1', '1.5', '0']
    """
    text = tidy(text).lower()
    number = _DECIMAL.fullmatch(text) if len(text) < 40 else None
    if number is None:
        return text.removesuffix(".") if text[-2:-1].isalpha() else text
    digits = (number[2] or "0") + (f".{number[3]}" if number[3] else "")
    return f"-{digits}" if number[1] == "-" and digits != "0" else digits


def is_missing_word(text: str) -> bool:
    """Whether tidied text means missing in any column.

    A word such as "Unknown" counts only in brackets, since otherwise it may be a real answer.

    >>> [is_missing_word(text) for text in ("N/A", "[Not Available]", "Unknown", "[Stage I]")]
    [True, True, False, False]
    """
    if text[:1] + text[-1:] not in ("[]", "()", "<>", "{}"):
        return text.lower() in MISSING_WORDS
    inner = text[1:-1].strip().lower()
    says_so = inner in MISSING_WORDS or inner in NO_NUMBER_WORDS
    return says_so and inner != "none" and any(map(str.isalpha, inner))


def means_no_number(text: str) -> bool:
    """Whether tidied text means missing among numbers or dates."""
    return text.lower() in NO_NUMBER_WORDS or is_missing_word(text)


def name_key(name: str) -> str:
    """Normalise a column's name. Statistical packages exchange dots and underscores."""
    return tidy(name).lower().replace(" ", "_").replace(".", "_")


def natural_order(text: str) -> tuple[float, int, list[str], str]:
    """A sort key that reads numbers by value.

    >>> sorted(["site 10", "≥65", "site 2", "9 to <65", "<9"], key=natural_order)
    ['<9', '9 to <65', '≥65', 'site 2', 'site 10']
    """
    folded = key(text)
    start = re.match(r"([<≤]?)([>≥]?)=? ?(-?\d+(?:\.\d+)?)", folded)
    value, side = (float(start[3]), len(start[2]) - len(start[1])) if start else (np.inf, 0)
    parts = [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", folded)]
    return value, side, parts, text
