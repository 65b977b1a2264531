"""An additive model at its draws' mean, unrounded: a term for each predictor, and a link."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, final

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.records import Floats
from posterisk.core.rounding import roundest, to_digits
from posterisk.evidence.presentation.additive import (
    Baseline,
    baseline_of,
    effect_of,
    gaps_from,
    has_curves,
    linked,
)
from posterisk.evidence.presentation.card import band_start, points_block, risks_by_total
from posterisk.evidence.presentation.terms import Effect
from posterisk.exporting.inputs import Input, Inputs
from posterisk.exporting.made_up import made_up_cohort
from posterisk.scoring.graph.encoding import Interpolated, Standardised, Step, step_width
from posterisk.scoring.graph.layers import Affine, Block, Elementwise
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.model import RiskModel

DIGITS = 12  # of every number that is written
# Straight pieces are halved until they follow a curve this closely, in the linear predictor.
_CURVE_TOLERANCE, _MOST_HALVINGS = 0.002, 8
_NO_GAP = 1e-9
_NARROWEST = 1e-9  # relative to its place. A narrower piece is a step between two bands.


class Line(NamedTuple):
    """From `start` until the next line's, a term is height + slope x (value - origin)."""

    start: float  # minus infinity for the first
    origin: float
    heights: Floats  # by cause, as are the slopes
    slopes: Floats


@final
@dataclass(frozen=True)
class Term:
    """What one predictor adds to each cause's linear predictor."""

    input: Input
    lines: tuple[Line, ...]  # for a number
    levels: dict[float, Floats]  # or else by code
    blank: Floats | None

    def adds(self, x: Floats) -> Floats:
        """Shaped (patient, cause)."""
        if self.lines:
            starts, origins, heights, slopes = map(np.array, zip(*self.lines, strict=True))
            at = np.searchsorted(starts, x, "right") - 1
            adds = heights[at] + slopes[at] * (x - origins[at])[:, None]
        else:
            adds = sum(np.outer(x == code, own) for code, own in self.levels.items())
        return np.where(np.isnan(x)[:, None], np.nan if self.blank is None else self.blank, adds)

    @property
    def heights(self) -> Floats:
        blank = [] if self.blank is None else [self.blank]
        return np.array([*(line.heights for line in self.lines), *self.levels.values(), *blank])

    def in_points(self) -> "Term":
        """With whole numbers that start from nothing, as on the card."""

        def points(height: Floats) -> Floats:
            return np.asarray((height - self.heights.min()).round())

        return Term(
            self.input,
            tuple(line._replace(heights=points(line.heights)) for line in self.lines),
            {code: points(own) for code, own in self.levels.items()},
            None if self.blank is None else points(self.blank),
        )


class Gap(NamedTuple):
    """Between the form's risks and the model's, among made-up patients."""

    patients: int
    median: float
    largest: float
    largest_if_extreme: float  # among those and as many more, each with one extreme value


@final
@dataclass(frozen=True)
class AdditiveForm:
    """The link is a table of risks, or else a baseline's hazards, or else the logistic function."""

    terms: tuple[Term, ...]
    constants: Floats  # by cause
    horizon: float | None
    baseline: Baseline | None = None
    risks: tuple[float, ...] = ()  # of a points score, for each total from 0
    gap: Gap | None = None  # None if its risks are the model's own

    def linear(self, values: Floats) -> Floats:
        """From the model's coded matrix to the totals, shaped (cause, patient)."""
        adds = (term.adds(values[:, term.input.position]) for term in self.terms)
        return np.asarray(self.constants + sum(adds)).T

    def risk(self, values: Floats) -> Floats:
        linear = self.linear(values)
        if self.risks:
            return np.asarray(np.take(self.risks, linear[0].round().astype(np.int64)))
        return linked(linear, self.baseline, self.horizon)


def why_not_additive(posterior: FrozenPosterior) -> str | None:
    """The reason, to follow the model's name."""
    for block in posterior.blocks:
        if not block.is_additive and _is_curved(block):
            return "is a neural network, in which one predictor's effect depends on the others"
    if not posterior.head.has_constant_effects:
        return "has effects that change with time"
    steps = [step for step in posterior.encoding.steps for _ in range(step_width(step))]
    curved = (at for block in filter(_is_curved, posterior.blocks) for at in block.inputs)
    if any(_is_unbounded(steps[at]) for at in curved):
        return "has a curve that never levels off"
    return None


def additive_form(model: RiskModel, inputs: Inputs) -> AdditiveForm:
    """For a model against which `why_not_additive` has nothing."""
    posterior, cohort = model.posterior, made_up_cohort(model, inputs)
    horizons = [] if model.horizon is None else [model.horizon]
    if _is_points(posterior):
        adding = FrozenPosterior(posterior.encoding, (points_block(posterior),))
        terms = tuple(term.in_points() for term in _terms(adding, inputs, cohort.example))
        highest = round(sum(term.heights.max() for term in terms))
        (by_total,) = risks_by_total(posterior, highest, horizons)
        form = AdditiveForm(terms, np.zeros(1), model.horizon, risks=tuple(by_total.risk.tolist()))
    else:
        terms = _terms(posterior, inputs, cohort.example)
        constants = posterior.linear_predictors(cohort.example).mean(axis=1)[:, 0]
        form = AdditiveForm(terms, constants, model.horizon, baseline_of(posterior.head))
    rows = np.vstack([cohort.usual, cohort.unusual])
    (gaps,) = gaps_from(posterior, rows, horizons, lambda _: form.risk(rows))
    usual = gaps[: len(cohort.usual)]
    gap = Gap(usual.size, float(np.median(usual)), usual.max(), gaps.max())
    return replace(form, gap=gap) if gap.largest_if_extreme > _NO_GAP else form


def _is_curved(block: Block) -> bool:
    return any(isinstance(layer, Elementwise) for layer in block.layers)


def _is_points(posterior: FrozenPosterior) -> bool:
    """Whether all draws share one total of the inputs, and differ only in its risk."""
    first, *later = posterior.blocks[0].layers
    is_total = isinstance(first, Affine) and len(first.weight) == first.weight.shape[2] == 1
    return is_total and bool(later) and len(posterior.blocks) == 1 and not has_curves(posterior)


def _is_unbounded(step: Step) -> bool:
    return isinstance(step, Standardised) and step.limit is None


def _terms(posterior: FrozenPosterior, inputs: Inputs, example: Floats) -> tuple[Term, ...]:
    """Each term is the change from the example patient, whose own total is the constant."""
    terms = []
    for each in inputs.predictors:
        effect = partial(effect_of, posterior, example, each.position)
        levels = dict(zip(each.levels, _mean(effect, list(each.levels)), strict=True))
        lines = () if levels else _lines(posterior, each.position, effect)
        blank = _mean(effect, [np.nan])[0] if each.takes_blank else None
        terms.append(Term(each, lines, levels, blank))
    return tuple(terms)


def _mean(effect: Effect, x: ArrayLike) -> Floats:
    """Shaped (value, cause), without floating-point dust."""
    return np.asarray(effect(np.array(x, dtype=np.float64)).mean(axis=1).T.round(DIGITS + 1) + 0.0)


def _lines(posterior: FrozenPosterior, column: int, effect: Effect) -> tuple[Line, ...]:
    steps = [step for step in posterior.encoding.steps if step.predictor == column]
    knots = np.unique([knot for step in steps for knot in _knots(step)])
    is_unbounded = any(map(_is_unbounded, steps))
    if is_unbounded:  # one more piece at each end has the slope that goes on for ever
        knots = np.r_[knots[0] - np.ptp(knots), knots, knots[-1] + np.ptp(knots)]
    if has_curves(posterior):
        knots = _following_the_curve(knots, effect)
    heights = _mean(effect, knots)
    flat, lines = np.zeros_like(heights[0]), []
    start = float(knots[0])
    for (low, high), (first, last) in zip(pairwise(knots.tolist()), pairwise(heights), strict=True):
        if high - low < _NARROWEST * max(abs(high), _NARROWEST):
            start = band_start(low, high)
            continue
        slopes = (last - first) / (high - low)
        origin = low if low == to_digits(low, DIGITS // 2) else roundest(low, high)
        lines.append(Line(start, origin, first + slopes * (origin - low), slopes))
        start = high
    if is_unbounded:
        return (lines[0]._replace(start=-np.inf), *lines[1:])
    below, above = Line(-np.inf, 0.0, heights[0], flat), Line(start, 0.0, heights[-1], flat)
    return _joined([below, *lines, above])


def _joined(lines: list[Line]) -> tuple[Line, ...]:
    """Without the lines that only go on as the one before did."""
    kept = lines[:1]
    for line in lines[1:]:
        last = kept[-1]
        if line.slopes.any() or last.slopes.any() or (line.heights != last.heights).any():
            kept.append(line)
    return tuple(kept)


def _knots(step: Step) -> tuple[float, ...]:
    if isinstance(step, Standardised):
        reach = step.scale * (1 if step.limit is None else step.limit)
        return tuple(to_digits(step.centre + side * reach, DIGITS) for side in (-1, 1))
    return step.knots if isinstance(step, Interpolated) else ()


def _following_the_curve(knots: Floats, effect: Effect) -> Floats:
    for _ in range(_MOST_HALVINGS):
        middles = [roundest(0.6 * a + 0.4 * b, 0.4 * a + 0.6 * b) for a, b in pairwise(knots)]
        straight = [np.interp(middles, knots, own) for own in _mean(effect, knots).T]
        is_far = (np.abs(straight - _mean(effect, middles).T) > _CURVE_TOLERANCE).any(axis=0)
        if not is_far.any():
            break
        knots = np.union1d(knots, np.array(middles)[is_far])
    return knots
