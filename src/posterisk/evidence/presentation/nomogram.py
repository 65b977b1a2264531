"""An equation as scales: each value is worth points, and their total gives the risk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.core.rounding import roundest
from posterisk.evidence.presentation.equation import Equation
from posterisk.evidence.presentation.terms import Term

LONGEST = 100.0  # the points of the predictor that matters most
_HALVINGS = 4
_COMPETING_TOTALS, _MARKED_TOTALS = 4, 6  # at the least
_SHORTEST_RUN = 2.0  # in points; a shorter turn of a curve could not be read
# In order of preference, where there is no room for all.
_RISKS = (
    0.5, 0.1, 0.9, 0.01, 0.99, 0.3, 0.7, 0.05, 0.2, 0.8, 0.001, 0.02, 0.95, 0.4, 0.6, 0.005,
    0.15, 0.03, 0.002, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.07, 0.04, 0.12, 0.015, 0.0001,
)  # fmt: skip

Mark = tuple[float | str | None, float]  # a value, a level or a blank, and its points


@final
@dataclass(frozen=True)
class Scale:
    """One predictor's axis, with a line for each monotonic stretch of its effect.

    Marks are listed in order of preference, since there may not be room for all.
    """

    predictor: str
    lines: Sequence[Sequence[Mark]]
    least: float  # what the term adds where it has no points


@final
@dataclass(frozen=True)
class RiskScale:
    horizon: float | None
    competing_total: float | None  # read from the competing event's own nomogram
    marks: Sequence[tuple[float, float]]  # a risk, and its total


@final
@dataclass(frozen=True)
class Nomogram:
    scales: Sequence[Scale]
    unit: float  # of the linear predictor, for one point
    origin: float  # the linear predictor of no points
    totals: Sequence[float]  # round ones, which span those of nearly all patients

    @classmethod
    def of(cls, equation: Equation, cause: int) -> "Nomogram":
        raw = {term.predictor: list(_lines(term, cause)) for term in equation.formula.terms}
        amounts = {name: [at for line in own for _, at in line] for name, own in raw.items()}
        unit = max((np.ptp(each) for each in amounts.values()), default=0) / LONGEST or 1.0
        scales = []
        for name in sorted(raw, key=lambda name: -np.ptp(amounts[name])):
            least = min(amounts[name])
            lines = [[(label, (at - least) / unit) for label, at in line] for line in raw[name]]
            lengths = [np.ptp([at for _, at in line]) for line in lines]
            read = [n >= min(_SHORTEST_RUN, max(lengths)) for n in lengths]
            blank = [mark for line in lines for mark in line if mark[0] is None]
            first, *others = ([m for m in ln if m[0] is not None] for ln in compress(lines, read))
            scales.append(Scale(name, [[*first, *blank], *filter(None, others)], least))
        origin = equation.formula.constants[cause] + sum(scale.least for scale in scales)
        low, high = ((end - origin) / unit for end in equation.usual[cause])
        most = sum(np.ptp(each) for each in amounts.values()) / unit
        margin = max(high - low, LONGEST) / 10
        low, high = np.clip([low - margin, high + margin], 0, max(most, 1.0)).tolist()
        low, high = (low, high) if low < high else (0.0, max(most, 1.0))
        step = _step((high - low) / _MARKED_TOTALS)
        totals = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
        return cls(scales, unit, origin, totals.tolist())

    def linear(self, totals: Floats) -> Floats:
        return self.origin + self.unit * totals


def risk_scales(
    equation: Equation, nomograms: Sequence[Nomogram], horizons: Sequence[float]
) -> Iterator[RiskScale]:
    """Yield a risk axis for each horizon.

    With a competing event, there is instead an axis for each of a few totals of its points, all at
    the first horizon.
    """
    event, *competing = nomograms
    totals = np.linspace(event.totals[0], event.totals[-1], 2001)
    others: list[float | None] = [None]
    if competing:
        marked = competing[0].totals[1:]
        others, horizons = [*marked[:: max(1, len(marked) // _COMPETING_TOTALS)]], horizons[:1]
    for horizon in list[float | None](horizons) or [None]:
        for other in others:
            rest = [each.linear(np.full_like(totals, other)) for each in competing]
            risk = equation.formula.risk(np.array([event.linear(totals), *rest]), horizon)
            marked = [each for each in _RISKS if risk[0] < each < risk[-1]]
            if len(marked) < 4:
                marked += _round_values(float(risk[0]), float(risk[-1]), 2)
            marks = [(each, float(np.interp(each, risk, totals))) for each in dict.fromkeys(marked)]
            yield RiskScale(horizon, other, marks)


def _lines(term: Term, cause: int) -> Iterator[list[Mark]]:
    blank: list[Mark] = [] if term.blank is None else [(None, term.blank[cause])]
    if term.levels or term.span is None:
        yield [*((level.name, level.adds[cause].value) for level in term.levels), *blank]
        return
    low, high = np.clip(term.span, term.pieces[0].limits[0], term.pieces[-1].limits[1]).tolist()
    bends = (piece.limits[1] for piece in term.pieces)
    knots = np.array([low, *(bend for bend in bends if low < bend < high), high])
    rises = np.diff(term.adds(knots)[cause])
    moving = np.flatnonzero(rises)
    turns = moving[1:][np.diff(np.sign(rises[moving])) != 0]
    for start, end in pairwise([low, *knots[turns].tolist(), high]):
        within = knots[(start <= knots) & (knots <= end)].tolist()
        steep = [at for pair in pairwise(within) for at in _round_values(*pair, 2)]
        inner = [*_round_values(start, end, _HALVINGS), *steep]
        values = list(
            dict.fromkeys([start, end, *(x for x in inner if not (term.whole and x % 1))])
        )
        yield list(zip(values, term.adds(np.array(values))[cause].tolist(), strict=True))
    if blank:
        yield blank


def _round_values(low: float, high: float, halvings: int) -> list[float]:
    """List round values between the two limits, the roundest first."""
    found: list[float] = []
    for parts in 1.5 * 2.0 ** np.arange(halvings) if low < high else ():
        step = _step((high - low) / parts)
        grid = np.arange(np.ceil(low / step), high / step) * step
        found += [roundest(at - step / 1e6, at + step / 1e6) for at in grid.tolist()]
    return found


def _step(most: float) -> float:
    return float(max(m * 10 ** np.floor(np.log10(most / m)) for m in (1, 2, 5)))
