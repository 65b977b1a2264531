"""Times that are typed with a unit, such as "5 years", and their conversion to a file's unit."""

from collections.abc import Sequence
from math import isclose

from posterisk.api.preview import ColumnPreview
from posterisk.app.workspace import Answers
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.names import unit_of_time
from posterisk.cohort.columns.units import DAYS_IN
from posterisk.cohort.schema import TimeFrame
from posterisk.core.wording import duration

Time = float | dict[str, float]  # a bare number, or one under its unit

_SAME_HORIZON = 0.002  # five years are written as 1,825, 1,826 or 1,826.25 days


def has_unit(time: object) -> bool:
    return isinstance(time, dict)


def in_words(time: dict[str, float]) -> str:
    ((unit, size),) = time.items()
    return duration(size, unit)


def converted(time: Time, unit: str) -> float:
    """A bare number is in this unit already. Long times are in whole days, as papers give them.

    >>> [converted({"years": 5}, unit) for unit in ("days", "weeks", "months")]
    [1826, 260.9, 60.0]
    """
    if not isinstance(time, dict):
        return time
    ((typed, size),) = time.items()
    if typed == unit:
        return size
    size *= DAYS_IN[typed] / DAYS_IN[unit]
    return round(size) if unit == "days" and size > 28 else float(f"{size:.4g}")


def unit_of_file(answers: Answers, columns: Sequence[ColumnPreview]) -> str | None:
    """The unit of a study's follow-up times, if the user has said it or the file shows it."""
    if "time_unit" in answers:
        return unit_of_time(answers["time_unit"])
    for column in (each for each in columns if each.name == answers.get("time")):
        typed = answers.get("columns", {}).get(column.name, {}).get("unit")
        named = unit_of_time(column.unit, typed, column.name, column.label)
        return "days" if column.why_not == LeftOut.DATES else named
    return None


def for_a_model(time: Time, frame: TimeFrame, unit: str) -> float:
    """One of the model's own horizons is given as it is, whatever the unit of the file.

    >>> frame = TimeFrame(time="t", horizons=(1825,), unit="days")
    >>> [for_a_model({"years": years}, frame, "months") for years in (5, 2)]
    [1825.0, 24.0]
    """
    if has_unit(time) and frame.unit in DAYS_IN:
        asked = converted(time, frame.unit)
        for horizon in frame.horizons:
            if isclose(horizon, asked, rel_tol=_SAME_HORIZON):
                return horizon
    return converted(time, unit)
