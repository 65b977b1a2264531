"""Cumulative incidence curves, by quartile of predicted risk."""

from typing import Annotated, Self, final

import numpy as np
from pydantic import Field

from posterisk.core.counts import BinCount, Reveals, is_small
from posterisk.core.records import Floats, Record
from posterisk.core.wording import whole_years
from posterisk.stats.calibration import bin_of
from posterisk.stats.forecast import Forecast
from posterisk.stats.survival.follow_up import FollowUp
from posterisk.stats.survival.incidence import incidence_curve

_STEPS = 100  # evenly spaced, so that no patient's time is quoted


@final
class AtRisk(Record):
    time: float
    rows: BinCount  # followed until then or later, without an event of either kind
    events: Annotated[BinCount, Field(exclude=True)] = 0  # by then


@final
class RiskGroup(Record):
    """The rows whose risk lies in [start, stop). The curve stops where their follow-up does."""

    start: float
    stop: float
    mean_risk: float
    times: tuple[float, ...]
    incidence: tuple[float, ...]
    at_risk: tuple[AtRisk, ...]
    reveals: Reveals = ()  # the cohort's counts that follow from the numbers at risk at the horizon

    def suppressed(self) -> Self:
        """Keep only times that are several patients apart, since each step is one event."""
        kept = [each for each in self.at_risk[:1] if not is_small(each.rows)]
        for each in self.at_risk[1:] if kept else ():
            events, left = each.events - kept[-1].events, kept[-1].rows - each.rows
            if not is_small(each.rows, events, left, left - events):
                kept.append(each)
        curve = dict(zip(self.times, self.incidence, strict=True))
        times = tuple(each.time for each in kept if each.time in curve)
        incidence = tuple(curve[time] for time in times)
        if is_small(*self.reveals):
            kept = [each for each in kept if each is not self.at_risk[-1]]
        return self.model_copy(
            update={"times": times, "incidence": incidence, "at_risk": tuple(kept)}
        )


def risk_groups(forecast: Forecast) -> tuple[RiskGroup, ...]:
    observed, risk = forecast.observed, forecast.risk
    quartiles = np.quantile(risk, [0.25, 0.5, 0.75])
    edges = np.unique([0, *(float(f"{cut:.2g}") for cut in quartiles), 1])
    place = bin_of(risk, edges)
    groups = (
        _group(follow_up, risk[place == index], *edges[index : index + 2])
        for index, follow_up in observed.follow_up_by(place).items()
    )
    return tuple(each.model_copy(update={"reveals": observed.without_event}) for each in groups)


def _group(follow_up: FollowUp, risk: Floats, start: float, stop: float) -> RiskGroup:
    marks = _round_times(follow_up.horizon)
    curve = incidence_curve(follow_up, np.union1d(np.linspace(0, marks[-1], _STEPS + 1), marks))
    return RiskGroup(
        start=start,
        stop=stop,
        mean_risk=np.average(risk, weights=follow_up.weight),
        times=tuple(curve.times.tolist()),
        incidence=tuple(curve.risk.tolist()),
        at_risk=tuple(
            AtRisk(
                time=time,
                rows=int(np.sum(follow_up.time >= time)),
                events=int(np.sum(follow_up.event & (follow_up.time <= time))),
            )
            for time in marks
        ),
    )


def _round_times(horizon: float) -> Floats:
    """Choose up to six round times from 0, and then the horizon. Whole years are preferred."""
    years = whole_years(horizon, "days") or (round(horizon / 12) if horizon % 12 == 0 else 0)
    if years > 1:
        return np.append(np.arange(0, years, -(-years // 6)) * (horizon / years), horizon)
    steps = 10 ** np.floor(np.log10(horizon / 6)) * np.array([1, 2, 3, 5, 10])
    step = steps[np.argmax(6 * steps >= horizon)]
    return np.append(np.arange(0, horizon - step / 2, step).round(10), horizon)
