"""Recognise a unit of measurement, such as mg/dL, years or 10^9/L."""

import re

DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 30.4375, "years": 365.25}

_SYMBOL = (
    r"[pnuµμmcdk]?(g|gm|l|m|s|mol|eq|osm|kat|i?u|pa|gy|sv|bq|ci|hz|v|j|w|cal)|mcg|mcl|fl|cc"
    r"|(mm|cm) ?(hg|h2o)|%|‰|[°º] ?[cf]?|[cf]|celsius|fahrenheit|bpm|ppm|ppb|db|hu|au|hpf|mets?"
    r"|lb|oz|st|in|ft|hr?|d|wk|mo|yr?|min|m?sec|(milli|centi|kilo)?(gram|met(er|re)|lit(er|re))"
    r"|(milli)?second|minute|hour|day|week|month|(pack[- ]?)?year|pound|ounce|stone|inch(es)?|feet"
    r"|percent|degree|point|unit|beat|breath|cell|copies|pack|cigarette|drink"
)
_FACTOR = (
    rf"([x×]? ?10[\^*e]?[\d³⁶⁹¹²]+|[\d.]+ ?(?=[a-z]))?(({_SYMBOL})s?(\^?-?\d|[²³])?)"
    r"|[x×]? ?10[\^*e]?[\d³⁶⁹¹²]+"
)
_UNIT = re.compile(rf"(/|per )?({_FACTOR})(( ?[/·*] ?| per )({_FACTOR}))*", re.IGNORECASE)


def is_unit(text: str) -> bool:
    return len(text) < 40 and bool(_UNIT.fullmatch(text))
