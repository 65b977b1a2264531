"""A saved model followed through calendar time: its performance and case mix in each period."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from typing import Annotated, Any, Literal, Self, final

import numpy as np
from pydantic import Field

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import sampling_weight
from posterisk.core.counts import PRIVACY_FLOOR, Count, Shown, rows_to_suppress
from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Floats, Ints, Record
from posterisk.evidence.groups import Group, assess_groups, suppressed_groups
from posterisk.evidence.validation.case_mix import case_mix
from posterisk.scoring.checks.familiarity import Familiarity
from posterisk.stats.drift import Measure, first_change
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.tables.dates import iso

Unit = Literal["week", "month", "quarter", "year"]

_MOST_PERIODS: dict[Unit, int] = {"week": 16, "month": 60, "quarter": 60}
_FEWEST_EVENTS = 5  # that the average period needs
_FEWEST_FOLLOWED = 10  # patients of a period who must reach the horizon
_MORE_PENDING = 0.1  # the excess share of unknown outcomes that makes a period incomplete
_MONDAY = 4  # the first Monday of 1970, in days since the epoch
_NONE_YET = "No outcome is known yet."
_INCOMPLETE = "Many outcomes are not known yet, and those that come first are seldom typical."
_TOO_RECENT = "Too few patients have been followed to the horizon yet."


@final
class Period(Record):
    """One calendar period. Its case mix includes rows whose outcome is not yet known.

    The case mix is left out if there are fewer than five rows.
    """

    name: str
    start: str
    pending: Count
    outcomes: Group | None  # none if too few are known yet
    reason: str | None = None  # why there are no outcomes
    mean_risk: float | None = None
    blanks: float | None = None  # as a share of the predictors' cells
    differences: dict[str, float] = {}  # standardised, from development, by predictor
    revealing: Annotated[tuple[str, ...], Field(exclude=True)] = ()  # would show a small count

    @property
    def is_partly_known(self) -> bool:
        return self.reason == _INCOMPLETE

    def suppressed(self) -> Self:
        shown = {name: x for name, x in self.differences.items() if name not in self.revealing}
        return self.model_copy(update={"differences": shown})


@final
class Drift(Record):
    measure: Measure
    began: str  # the names of periods
    alarmed: str
    before: Interval  # O:E, or the slope
    after: Interval


@final
class Monitoring(Record):
    column: str
    unit: Unit
    periods: tuple[Period, ...]
    undated: Count
    looks: Shown  # the periods whose outcomes were compared
    drift: Drift | None
    reason: str | None  # why drift could not be looked for

    def suppressed(self) -> Self:
        groups = suppressed_groups([each.outcomes for each in self.periods if each.outcomes])
        uncounted = rows_to_suppress([(each.pending or 0,) for each in self.periods])
        periods = tuple(
            each.model_copy(
                update={
                    "outcomes": each.outcomes and next(groups),
                    "pending": None if at in uncounted else each.pending,
                }
            )
            for at, each in enumerate(self.periods)
        )
        return self.model_copy(update={"periods": periods})


@final
@dataclass(frozen=True)
class _AllRows:
    """The cohort's rows, and after them those without an outcome."""

    cohort: Cohort
    values: Floats
    date: Floats
    weight: Floats
    risk: Floats

    def summarise_case_mix(self, rows: Ints, development: Familiarity | None) -> dict[str, Any]:
        rows = rows[self.weight[rows] > 0]
        if len(rows) < PRIVACY_FLOOR:
            return {}
        values, weight = self.values[rows], self.weight[rows]
        mix = development and case_mix(development, self.cohort.schema.predictors, values, weight)
        found, safe = (mix.differences, mix.suppressed().differences) if mix else ({}, {})
        return {
            "mean_risk": round(np.average(self.risk[rows], weights=weight), 4),
            "blanks": round(np.average(np.isnan(values).mean(axis=1), weights=weight), 3),
            "differences": {name: round(gap, 3) for name, gap in found.items()},
            "revealing": tuple(name for name in found if name not in safe),
        }


def monitoring(
    cohort: Cohort, forecast: Forecast, pending_risk: Floats, development: Familiarity | None
) -> Monitoring:
    assert cohort.date is not None
    parts = [(cohort.values, cohort.date, sampling_weight(cohort.target), forecast.risk)]
    if pending := cohort.pending:
        parts.append((pending.values, pending.date, pending.weight, pending_risk))
    all_rows = _AllRows(cohort, *map(np.concatenate, zip(*parts, strict=True)))
    dated = np.flatnonzero(~np.isnan(all_rows.date))
    unit, starts = _calendar(all_rows.date[dated], int(forecast.observed.event.sum()))
    members = {int(start): dated[starts == start] for start in np.unique(starts)}
    known = {start: rows[rows < len(forecast.risk)] for start, rows in members.items()}
    reasons = dict(_incomplete_periods(forecast, members, known))
    judged = {_name(at, unit): rows for at, rows in known.items() if at not in reasons}
    groups = {group.level: group for group in assess_groups([forecast], judged)}
    try:
        drift, reason = _drift(forecast, judged), None
    except NotEstimable as error:
        drift, reason = None, str(error)
    return Monitoring(
        column=str(cohort.options.date),
        unit=unit,
        periods=tuple(
            Period(
                name=_name(start, unit),
                start=iso(start),
                pending=len(rows) - len(known[start]),
                outcomes=groups.get(_name(start, unit)),
                reason=reasons.get(start),
                **all_rows.summarise_case_mix(rows, development),
            )
            for start, rows in members.items()
        ),
        undated=len(all_rows.date) - len(dated),
        looks=len(judged),
        drift=drift,
        reason=reason,
    )


def _calendar(days: Floats, events: int) -> tuple[Unit, Ints]:
    """Choose the shortest unit that has enough events, and give the start of each row's period."""
    whole = days.astype(np.int64)
    months = whole.astype("M8[D]").astype("M8[M]").astype(np.int64)
    starts: dict[Unit, Ints] = {"week": whole - (whole - _MONDAY) % 7}
    lengths: dict[Unit, int] = {"month": 1, "quarter": 3, "year": 12}
    for unit, length in lengths.items():
        starts[unit] = (months - months % length).astype("M8[M]").astype("M8[D]").astype(np.int64)
    units = list(starts)
    # Dates that name only a month or a year stand on its first day.
    shortest = max((at for at, u in enumerate(units) if np.all(starts[u] == whole)), default=0)
    for unit in units[shortest:-1]:
        if len(np.unique(starts[unit])) <= min(_MOST_PERIODS[unit], events / _FEWEST_EVENTS):
            return unit, starts[unit]
    return "year", starts["year"]


def _name(start: int, unit: Unit) -> str:
    day = iso(start)
    quarter = f"{day[:4]} Q{(int(day[5:7]) + 2) // 3}"
    return {"week": day, "month": day[:7], "quarter": quarter, "year": day[:4]}[unit]


def _incomplete_periods(
    forecast: Forecast, members: dict[int, Ints], known: dict[int, Ints]
) -> Iterator[tuple[int, str]]:
    """Yield each period whose outcomes are too incomplete to assess, with the reason.

    Some outcomes are always missing, so a period is compared with the median period.
    """
    pending_share = {start: 1 - len(known[start]) / len(rows) for start, rows in members.items()}
    usual = float(np.median([share for share in pending_share.values() if share < 1] or [0]))
    for start, rows in known.items():
        chance = 2 * sqrt(usual * (1 - usual) / len(members[start]))
        if not len(rows):
            yield start, _NONE_YET
        elif pending_share[start] > usual + chance + _MORE_PENDING:
            yield start, _INCOMPLETE
        elif forecast.observed.awaits_follow_up(rows, _FEWEST_FOLLOWED):
            yield start, _TOO_RECENT


def _drift(forecast: Forecast, periods: dict[str, Ints]) -> Drift | None:
    weight = forecast.observed.without_ipcw.weight
    names = [name for name, rows in periods.items() if weight[rows].any()]
    parts = [forecast.take(periods[name]) for name in names]
    change = first_change([(each.observed, each.risk) for each in parts])
    if change is None:
        return None
    metric = METRICS["oe_ratio" if change.measure == "level" else "calibration_slope"]
    before, after = (
        metric.of(forecast.take(np.concatenate([periods[name] for name in side])))
        for side in (names[: change.began], names[change.began :])
    )
    return Drift(
        measure=change.measure,
        began=names[change.began],
        alarmed=names[change.alarmed],
        before=before,
        after=after,
    )
