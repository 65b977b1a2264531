"""The words and times with which a time to event is shown."""

from collections.abc import Sequence
from typing import final

import numpy as np

from posterisk.cohort.columns.categories import yes_or_no
from posterisk.cohort.schema import Outcome
from posterisk.core.records import Record
from posterisk.core.wording import IN_A_YEAR, duration, listed, when, whole_years
from posterisk.scoring.scores import Scorer

_MOST_TICKS = 6
_NEAR = 0.005  # 1,825 and 1,826 days are both five years


@final
class Moment(Record):
    time: float
    label: str
    in_full: str | None = None  # for a horizon that the label gives in years


@final
class Timeline(Record):
    event: str
    competing: str | None  # None when the model has no competing event
    horizons: tuple[Moment, ...]  # in order of time
    first: Moment  # the horizon that the threshold was chosen for
    is_continuous: bool  # whether there is a risk by any time, and not only by the horizons
    judged: str  # the horizons at which the study measured accuracy
    origin: str  # to follow a horizon, if time does not simply run from the start of follow-up
    axis: str
    ticks: tuple[Moment, ...]
    rows: tuple[Moment, ...]  # of the table: the horizons, and the ticks between them

    def at(self, horizon: float | None) -> Moment:
        return next(each for each in self.horizons if each.time == horizon)


def are_codes(values: Sequence[str]) -> bool:
    """Whether these mean nothing without their column's name."""
    return any(sum(map(str.isalpha, value)) < 2 for value in values) or bool(yes_or_no(values))


def _name(outcome: Outcome, values: tuple[str, ...]) -> str:
    """Such as "death", or "status = 2"."""
    column, values = outcome.label or outcome.name, tuple(map(outcome.name_of, values))
    if are_codes(values):
        return f"{column} = {' or '.join(values)}"
    return " or ".join(values)


def _horizon(time: float, unit: str | None) -> Moment:
    stated, years = duration(time, unit), whole_years(time, unit)
    if not years:
        return Moment(time=time, label=stated)
    label = duration(years, "years")
    return Moment(time=time, label=label, in_full=f"{stated} ({label})")


def _round_numbers(last: float) -> list[float]:
    """From zero to about `last`, in steps of 1, 2 or 5 times a power of ten."""
    power = 10 ** np.floor(np.log10(last / _MOST_TICKS))
    step = next(m * power for m in (1, 2, 5, 10) if last <= _MOST_TICKS * m * power)
    return [float(f"{x:.6g}") for x in np.arange(0, last * (1 + _NEAR), step)]


def only_horizons(model: Scorer) -> tuple[float, ...]:
    """The times in an equation's table. Any other model has a risk between its horizons too."""
    return model.about.published.horizons if model.about.published else ()


def timeline_of(model: Scorer) -> Timeline | None:
    """None for an outcome that has no time."""
    outcome, head = model.schema.outcome, model.posterior.head
    frame = outcome.follow_up
    if frame is None or head.horizon is None:
        return None
    last, year = head.last_horizon, IN_A_YEAR.get(frame.unit or "", np.inf)
    horizons = [_horizon(t, frame.unit) for t in sorted({head.horizon, *frame.horizons, last})]
    size, unit = (year, "years") if last > 2.5 * year else (1.0, frame.unit)
    ticks = {min(x * size, last): x for x in _round_numbers(last / size)}
    is_continuous = not only_horizons(model)
    between = [
        Moment(time=time, label=duration(x, unit))
        for time, x in ticks.items()
        if is_continuous and time and all(abs(time - each.time) > _NEAR * time for each in horizons)
    ]
    competing = _name(outcome, frame.competing) or "another event"
    origin = when(frame.has_visits, " from this visit")
    return Timeline(
        event=outcome.event_label or _name(outcome, (outcome.event,)),
        competing=competing if head.causes > 1 else None,
        horizons=tuple(horizons),
        first=_horizon(frame.horizons[0], frame.unit),
        is_continuous=is_continuous,
        judged=listed(each.label for each in horizons if each.time in frame.horizons),
        origin=origin,
        axis=(unit or "time").capitalize() + (origin or " from the start of follow-up"),
        ticks=tuple(Moment(time=time, label=f"{x:,.10g}") for time, x in ticks.items()),
        rows=tuple(sorted([*horizons, *between], key=lambda moment: moment.time)),
    )
