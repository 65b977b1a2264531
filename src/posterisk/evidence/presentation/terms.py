"""What each predictor adds to an additive model's linear predictor, in its own units."""

from collections.abc import Callable
from itertools import pairwise
from math import floor, inf, log10
from typing import final

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.core.estimates import Interval
from posterisk.core.records import Floats, Record
from posterisk.core.rounding import roundest
from posterisk.evidence.presentation.additive import has_curves
from posterisk.scoring.checks.profile import Profile, winsorised
from posterisk.scoring.graph.encoding import Interpolated, Standardised
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.summary import limits, why_no_limits
from posterisk.tables.cells import spell

DECIMALS = 3  # of every coefficient
# Straight pieces follow a curve to this root mean square error over patients, or are this many.
_CURVE_TOLERANCE, _MOST_PIECES = 0.04, 4

# From one predictor's values to the change from the example patient, shaped (cause, draw, value).
Effect = Callable[[Floats], Floats]


@final
class Piece(Record):
    """One piece of a linear spline. It adds the slope for each unit between `low` and `high`.

    Without `low`, the units are counted from zero.
    """

    low: float | None
    high: float | None
    slopes: tuple[Interval, ...]  # by cause

    @property
    def limits(self) -> tuple[float, float]:
        return -inf if self.low is None else self.low, inf if self.high is None else self.high

    def covered(self, x: Floats) -> Floats:
        return np.asarray(x.clip(*self.limits) - (self.low or 0))


@final
class Level(Record):
    name: str
    code: float  # in the coded matrix
    adds: tuple[Interval, ...]  # by cause


@final
class Term(Record):
    """One predictor's linear pieces or levels. Every figure is rounded as it is printed."""

    predictor: str
    pieces: tuple[Piece, ...] = ()
    unit: float = 1.0  # a power of ten: each slope is for this much of the value
    levels: tuple[Level, ...] = ()  # the example's is the reference, and adds nothing
    blank: tuple[float, ...] | None = None  # added instead, if "not measured" was learned
    example: float  # the worked patient's coded value
    span: tuple[float, float] | None = None  # a number's range in development
    whole: bool = False  # whether its values were whole numbers

    def adds(self, x: Floats) -> Floats:
        """Shaped (cause, patient)."""
        parts = [(each.slopes, each.covered(x) / self.unit) for each in self.pieces]
        parts += [(each.adds, x == each.code) for each in self.levels]
        total = sum(np.outer([each.value for each in by_cause], at) for by_cause, at in parts)
        return np.where(np.isnan(x), np.reshape(self.blank or np.nan, (-1, 1)), total)


def example_of(profile: Profile) -> float:
    """The commonest level, or a round value near the median, which is no patient's record."""
    if profile.spread is None:
        return float(np.argmax(profile.shares)) if profile.shares else 0.0
    lower, median, upper = profile.spread.quartiles
    if profile.spread.codes:
        return min(profile.spread.codes, key=lambda code: abs(code - median))
    middle = roundest((lower + median) / 2, (median + upper) / 2)
    return float(round(middle)) if all(k.is_integer() for k in profile.spread.knots) else middle


def is_whole(x: Floats) -> bool:
    return not np.nan_to_num(x % 1).any()


def levels_of(predictor: Predictor, profile: Profile, x: Floats) -> dict[float, str]:
    """Name each level by its code. A numeric predictor with only two values has levels too."""
    if predictor.kind == "category":
        return {float(code): name for code, name in enumerate(predictor.levels)}
    codes = profile.spread.codes if profile.spread else ()
    return {code: spell(code) for code in codes} if np.isin(x[~np.isnan(x)], codes).all() else {}


def term_of(
    predictor: Predictor, profile: Profile, x: Floats, knots: Floats, effect: Effect
) -> Term | None:
    """Build a predictor's term, or return None if it has no effect.

    `x` has blanks only if the model learned an effect of "not measured".
    """
    example, levels = example_of(profile), levels_of(predictor, profile, x)
    term = Term(predictor=predictor.name, example=example)
    if levels:
        adds = effect(np.array(list(levels)))
        rows = tuple(
            Level(name=name, code=code, adds=_estimates(adds[..., at]))
            for at, (code, name) in enumerate(levels.items())
        )
        term = term.model_copy(update={"levels": rows})
    elif len(knots) > 1 and profile.spread:
        span = profile.spread.low, profile.spread.high
        unit = _unit(x)
        shape = {"pieces": _pieces(knots, effect, x, unit), "span": span, "whole": is_whole(x)}
        term = term.model_copy(update=shape | {"unit": unit})
    else:
        return None
    if np.isnan(x).any():
        blank = term.adds(np.array([example])) + effect(np.array([np.nan])).mean(axis=1)
        term = term.model_copy(update={"blank": tuple(map(rounded, blank[:, 0]))})
    return term


def knots_of(posterior: FrozenPosterior, column: int, x: Floats, effect: Effect) -> Floats:
    """Choose the knots of a linear spline that follows the effect, which is flat beyond them."""
    found: list[float] = []
    for step in (step for step in posterior.encoding.steps if step.predictor == column):
        if isinstance(step, Interpolated):
            found += step.knots
        elif isinstance(step, Standardised) and step.limit:
            # Round values inside the cap, where the effect is still straight.
            reach = np.array([0.98, 1]) * step.limit * step.scale
            found += [roundest(*sorted(step.centre + side * reach)) for side in (-1, 1)]
    knots = np.unique(found)
    if len(knots) < 3 or not has_curves(posterior):
        return knots
    room = np.pad(np.diff(knots), 1, mode="edge") / 2
    knots = np.unique(list(map(roundest, knots - room[:-1], knots + room[1:])))
    curves, kept = effect(knots).mean(axis=1), {0, len(knots) - 1}
    patients = np.nanquantile(x, np.linspace(0.005, 0.995, 100))

    def error(places: set[int]) -> float:
        at = sorted(places)
        gaps = [np.interp(knots, knots[at], curve[at]) - curve for curve in curves]
        return max(float(np.interp(patients, knots, gap).std()) for gap in gaps)

    while error(kept) > _CURVE_TOLERANCE and len(kept) <= _MOST_PIECES:
        kept = min((kept | {place} for place in range(len(knots)) if place not in kept), key=error)
    return knots[sorted(kept)]


def _unit(x: Floats) -> float:
    """A power of ten near the SD, such as 10 years of age, and no finer than the values are."""
    known = winsorised(x[~np.isnan(x)])
    finest = np.diff(np.unique(known)).min(initial=np.ptp(known) or 1)
    return float(f"1e{max(floor(log10(2 * known.std() or 1)), round(log10(finest)))}")


def _pieces(knots: Floats, effect: Effect, x: Floats, unit: float) -> tuple[Piece, ...]:
    slopes = unit * np.diff(effect(knots)) / np.diff(knots)
    slack = np.diff(knots).min() / 1000
    ends: list[float | None] = [roundest(knot - slack, knot + slack) for knot in knots.tolist()]
    # A straight line's cap is left out where it lies beyond every patient.
    if len(knots) == 2:
        ends[0] = ends[0] if np.nanmin(x) <= knots[0] else None
        ends[1] = ends[1] if np.nanmax(x) >= knots[1] else None
    return tuple(
        Piece(low=low, high=high, slopes=_estimates(slopes[..., at]))
        for at, (low, high) in enumerate(pairwise(ends))
    )


def rounded(value: float) -> float:
    return round(float(value), DECIMALS) + 0.0


def _estimates(draws: Floats) -> tuple[Interval, ...]:
    """Summarise draws shaped (cause, draw). An effect that is always zero gets no interval."""
    return tuple(
        Interval(rounded(own.mean()))
        if why_no_limits(len(own)) or not rounded(np.abs(own).max())
        else Interval(rounded(own.mean()), rounded(limits(own)[0]), rounded(limits(own)[1]))
        for own in draws
    )
