"""Dates and times in SPSS, Stata and SAS, which store a number and declare a format for it."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterisk.core.records import Floats

_DAY = 86_400
_FARTHEST = 1e14  # in seconds; a mistyped date is clipped so that it cannot overflow


class DateFormat(NamedTuple):
    pattern: str
    seconds: float = 0  # in one unit, unless the unit is a part of the calendar year
    per_year: int = 0
    is_clock: bool = False
    origin: str = "1960-01-01"


_WIDTH = r"\d*\.?\d*"
_ISO = "([BE]|IS)8601"
_SPSS = (
    DateFormat(rf"([AEJS]?DATE|DATETIME|YMDHMS|(Q|MO|WK)YR){_WIDTH}", 1, origin="1582-10-14"),
    DateFormat(rf"[DM]?TIME{_WIDTH}", 1, is_clock=True),
)
_STATA = (
    DateFormat(r"%-?t[cC][Hh][^DdNnYy]*", 0.001, is_clock=True),
    DateFormat(r"%-?t[cC].*", 0.001),
    DateFormat(r"%-?t?d.*", _DAY),
    *(DateFormat(f"%-?t{c}.*", per_year=n) for c, n in {"w": 52, "m": 12, "q": 4, "h": 2}.items()),
)
_SAS = (
    DateFormat(
        rf"(TIME(AMPM)?|HHMM|HOUR|MMSS|NLTIM[A-Z]+|{_ISO}(T[MXZ]|LZ)){_WIDTH}", 1, is_clock=True
    ),
    DateFormat(
        rf"(DATE(TIME|AMPM)|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|MDYAMPM|TOD|NLDATM[A-Z]*|EURDFDT"
        rf"|{_ISO}(D[NTXZ]|LX)){_WIDTH}",
        1,
    ),
    DateFormat(
        rf"(DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON|MON(YY|NAME|TH)|DOWNAME"
        rf"|(WEEK|WORD)DAT[EX]|WEEK(DAY|[UVW])|JUL(IAN|DAY)|QTRR?|YEAR|(NLDATE|EURDF)[A-Z]*"
        rf"|{_ISO}DA){_WIDTH}",
        _DAY,
    ),
)
_FORMATS = {"spss": _SPSS, "por": _SPSS, "stata": _STATA, "sas": _SAS, "xport": _SAS}


def date_format(file_format: str, declared: str | None) -> DateFormat | None:
    """Look up a declared format. Return None if it is not a date or a time."""
    text = declared or ""
    text = text if text.startswith("%") else text.upper()
    return next((each for each in _FORMATS[file_format] if re.fullmatch(each.pattern, text)), None)


def as_dates(values: Floats, form: DateFormat) -> pa.Array:
    """Convert stored numbers to ISO text, leaving out a time of midnight.

    >>> as_dates(np.array([366, np.nan]), date_format("stata", "%tdnn/dd/CCYY")).to_pylist()
    ['1961-01-01', None]
    """
    known = np.clip(np.nan_to_num(values), -_FARTHEST, _FARTHEST)
    if form.per_year:
        years, part = np.divmod(known.clip(-1e6, 1e6).astype(np.int64), form.per_year)
        start = np.datetime64(form.origin, "Y") + years.astype("m8[Y]")
        if form.per_year == 52:  # Stata's last week is long, so each year starts a new one
            moments = start.astype("M8[D]") + part.astype("m8[W]")
        else:
            moments = start + (part * 12 // form.per_year).astype("m8[M]")
    else:
        seconds = np.clip(known * form.seconds, -_FARTHEST, _FARTHEST).round()
        moments = np.datetime64(form.origin, "s") + seconds.astype(np.int64).astype("m8[s]")
    texts = pa.array(np.datetime_as_string(moments, "s"), pa.string(), mask=np.isnan(values))
    unwanted = ".*T" if form.is_clock else "T00:00:00"
    return pc.replace_substring(pc.replace_substring_regex(texts, unwanted, ""), "T", " ")
