"""Check that follow-up is long enough for the horizons, overall and at each site."""

from collections.abc import Iterator
from math import floor, log10

import numpy as np

from posterisk.cohort.loading.findings import concern
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.schema import TimeFrame
from posterisk.cohort.target import TimeToEvent
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, Piece, phrase
from posterisk.core.records import Floats, Texts
from posterisk.core.wording import detailed, duration, when
from posterisk.stats.survival.follow_up import EVENT, FollowUp
from posterisk.tables.cells import spell

MIN_REACHING = 10
MAX_WEIGHT = 10  # the largest acceptable inverse probability of censoring weight
MIN_SITE_ROWS = 20
# A horizon in the wrong unit, such as months for times in days, is this many times shorter than the
# follow-up, and holds under this share of the events.
SHORT, FEW_EVENTS = 10, 0.15
FAR_SHORT = 200  # as with a horizon in years and times in days
LATE_START, EMPTY_STEPS = 0.4, 20
_LIFETIME = {"years": 125, "months": 1_500, "weeks": 6_500, "days": 45_000}


def require_horizons(reader: Reader, target: TimeToEvent, unit: str | None) -> None:
    """Raise if no horizon is given, or if one has no cases or no controls."""
    name, events = reader.options.time, target.time[target.cause == EVENT]
    follow_up_summary = phrase(
        "Half of the events had come by {}, a tenth of the rows were followed to {}, and the "
        "longest to {}",
        *(
            duration(_rounded(t), unit)
            for t in (np.median(events), _ninetieth_percentile(target.time))
        ),
        duration(target.time.max(), unit),
    )
    repair = phrase(
        "Give {horizon} in the unit of {!r}. If that is no duration, give {start} too.", name
    )
    if reader.starts:
        repair = phrase("Give {horizon} as a time from the start, in {}.", unit or "the same unit")
    if reader.schema:
        repair = phrase(
            "If {!r} is not in the model's unit, convert it with {mapping}. Only if it is, give "
            "another {horizon}.",
            name,
        )
    horizons, longest = target.horizons, target.time.max()
    first, last = min(horizons, default=0), max(horizons, default=0)
    if not reader.options.horizon:
        problem = phrase("a time to event needs a horizon, by which the risk is predicted")
    elif not _has_controls(target, last):
        problem = phrase("nobody reached the horizon, {}, without the event", duration(last, unit))
        # As when follow-up was cut at 1,826 days, which is 4.9993 years.
        if 0.99 * last < longest < last:
            advice = "Follow-up ends just short of it, so give {horizon} as {}."
            repair = phrase(advice, spell(_rounded(longest, 4)))
    elif first < events.min():
        problem = phrase("nobody had the event by the horizon, {}", duration(first, unit))
    else:
        return
    raise reader.table.refusal(phrase("{}. {}. {}", problem, follow_up_summary, repair))


def _has_controls(target: TimeToEvent, horizon: float) -> bool:
    follow_up = target.follow_up(np.arange(len(target)), horizon)
    return bool(follow_up.reaches_horizon.any() and np.any(~follow_up.event & ~follow_up.lost))


def horizon_findings(
    target: TimeToEvent, frame: TimeFrame, site: Texts | None
) -> Iterator[Finding]:
    """Concerns about a horizon in the wrong unit, and about one that few patients reach."""
    if doubt := _unit_doubt(target, frame):
        repair = phrase(
            "Unless both are as meant, correct {time_unit} or give {horizon} in the unit of {!r}.",
            frame.time,
        )
        yield concern("horizon-unit", doubt, repair, [frame.time])
    last = max(target.horizons)
    if not frame.start and _starts_late(target.time, last):
        text = phrase("No follow-up ended early, so {!r} may hold dates or ages.", frame.time)
        repair = phrase("If so, name the column of their starts with {start}.")
        yield concern("time-origin", text, repair, [frame.time])
    follow_up, horizon = target.follow_up(np.arange(len(target)), last), duration(last, frame.unit)
    if few := _few_reach(follow_up):
        message = "Only {} reached the horizon, {}: too few to represent the censored."
        earlier = _rounded(_ninetieth_percentile(target.time))
        repair = phrase(
            "Choose an earlier one with {horizon}{}.",
            when(0 < earlier < last, f", such as {spell(earlier)}"),
        )
        yield concern("horizon-reach", phrase(message, few, horizon), repair, [frame.time])
    elif site is not None and (short := _short_sites(follow_up, site)):
        message = "Few or none reached the horizon, {}, at some sites, which cannot be judged: {}."
        repair = phrase(
            "Choose an earlier {horizon}, or report these sites as not assessed. Other sites' "
            "patients stand for theirs in the overall figures."
        )
        text = phrase(message, horizon, detailed(short))
        yield concern("horizon-reach", text, repair, [frame.time])


def _ninetieth_percentile(time: Floats) -> float:
    """The 90th percentile of the follow-up times."""
    return float(np.quantile(time, 0.9, method="lower"))


def _rounded(time: float, significant: int = 2) -> float:
    """Round a time down to a few digits, so that a message quotes no patient's own value."""
    digits = significant - 1 - floor(log10(time)) if time else 0
    return round(floor(time * 10.0**digits + 1e-9) / 10.0**digits, digits)


def _unit_doubt(target: TimeToEvent, frame: TimeFrame) -> str | None:
    late = _ninetieth_percentile(target.time)
    reached = f"a tenth of the rows were followed to {duration(_rounded(late), frame.unit)}"
    if late > _LIFETIME.get(frame.unit or "", np.inf):
        return f"The times seem to be in another unit, as {reached}."
    last = max(target.horizons)
    share = np.mean(target.time[target.cause == EVENT] <= last)
    if late >= FAR_SHORT * last or (late >= SHORT * last and share < FEW_EVENTS):
        return f"The horizon, {duration(last, frame.unit)}, may be in another unit, as {reached}."
    return None


def _starts_late(time: Floats, horizon: float) -> bool:
    """Whether no time falls in the first part of the period, although times are finely spaced."""
    times = np.unique(time[time <= horizon])
    spacing = np.ptp(times) / (len(times) - 1) if len(times) > 1 else np.inf
    return bool(times[0] > max(LATE_START * horizon, EMPTY_STEPS * spacing))


def _few_reach(follow_up: FollowUp) -> Counted | None:
    """Count the rows that reach the horizon, if they are too few to represent the censored."""
    reached = int(np.sum(follow_up.time >= follow_up.horizon))
    uncensored = follow_up.table.censoring_survival[-1]
    # If few reach the horizon because of events and not censoring, the risk is still precise.
    few = reached < MIN_REACHING and uncensored < 0.5
    absent = not follow_up.reaches_horizon.any()
    return Counted(reached, "row") if absent or few or uncensored < 1 / MAX_WEIGHT else None


def _short_sites(follow_up: FollowUp, site: Texts) -> dict[str, Piece]:
    names, place, rows = np.unique(site.astype(str), return_inverse=True, return_counts=True)
    members = np.split(np.argsort(place, kind="stable"), rows.cumsum()[:-1])
    return {
        str(name): phrase("reached by {}", few)
        for name, chosen in zip(names, members, strict=True)
        if len(chosen) >= MIN_SITE_ROWS and (few := _few_reach(follow_up.take(chosen)))
    }
