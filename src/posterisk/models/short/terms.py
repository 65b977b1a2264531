"""The forms that one predictor can take in a short model, all of which can be printed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np
from scipy.special import ndtri

from posterisk.core.records import Floats
from posterisk.core.rounding import roundest
from posterisk.models.directions import MonotonicConstraints
from posterisk.models.encoders import encode, median_of
from posterisk.models.training import Training
from posterisk.scoring.checks.profile import mid_ranks, winsorised
from posterisk.scoring.graph.encoding import Encoding, Interpolated, MissingFlag, Standardised, Step

# A curve bends at a round number between each pair of quantiles.
_BENDS = ((0.05, 0.15), (0.28, 0.42), (0.58, 0.72), (0.85, 0.95))
_EXTREMES = 3  # at each end, which do not affect the knots
_RIDGE = 0.01  # identifies a category's indicators beside the intercept
_ROUGHNESS = 1.0  # the penalty on a change in slope at a knot


@final
@dataclass(frozen=True, eq=False)
class Term:
    """One predictor's encoding steps. A number has a linear spline, then any missing indicator.

    The spline's basis functions are ramps, each of which rises between two neighbouring knots.
    """

    predictor: int
    steps: tuple[Step, ...]
    constraints: Floats  # (constraint, coefficient), from a known direction
    is_smooth: bool = True  # whether neighbouring ramps are drawn towards one slope

    @classmethod
    def of(cls, steps: tuple[Step, ...], training: Training, *, is_smooth: bool = True) -> "Term":
        encoding = Encoding(steps=steps)
        monotonic = MonotonicConstraints.of(training, encoding)
        constraints = monotonic.matrix if monotonic else np.empty((0, len(encoding.sources)))
        return cls(steps[0].predictor, steps, constraints, is_smooth)

    @property
    def flags(self) -> list[MissingFlag]:
        return [step for step in self.steps if isinstance(step, MissingFlag)]

    @property
    def ramps(self) -> list[Interpolated]:
        return [step for step in self.steps if isinstance(step, Interpolated)]

    @cached_property
    def width(self) -> int:
        return len(Encoding(steps=self.steps).sources)

    @property
    def penalty(self) -> Floats:
        bends = np.diff(np.eye(self.width)[: len(self.ramps)], axis=0)
        return _RIDGE * np.eye(self.width) + self.is_smooth * _ROUGHNESS * bends.T @ bends

    def inputs(self, values: Floats) -> Floats:
        return np.hstack([step.apply(values[:, self.predictor]) for step in self.steps])


def encoding_of(terms: Sequence[Term]) -> Encoding:
    return Encoding(steps=tuple(step for term in terms for step in term.steps))


def candidates_in(training: Training) -> list[Term]:
    """A category's indicators, and a number's straight line and its curve."""
    values, found = training.first_imputation.values, []
    steps = encode(training).steps
    for index, x in enumerate(values.T):
        own = tuple(step for step in steps if step.predictor == index)
        # A limit of zero marks a number that is constant, or was hardly ever recorded.
        varies = isinstance(own[0], Standardised) and own[0].limit
        knots = _knots(x) if varies else []
        if len(knots) < 2:
            found.append(Term.of(own if not varies else (_nothing(index),), training))
            continue
        flag = tuple(step for step in own if isinstance(step, MissingFlag))
        for chosen in dict.fromkeys([(knots[0], knots[-1]), tuple(knots)]):
            found.append(Term.of((*_ramps(index, x, chosen), *flag), training))
    return found


def _nothing(predictor: int) -> Step:
    return Standardised(predictor=predictor, fill=0.0, centre=0.0, scale=1.0, limit=0.0)


def winsorised_values(x: Floats) -> Floats:
    """Those recorded, in order."""
    return np.sort(winsorised(x[~np.isnan(x)]))


def _knots(x: Floats) -> list[float]:
    """Round numbers. Beyond the outer two, which hold nearly all patients, a term is flat."""
    ordered = winsorised_values(x)
    edge = min(max(0.002, (_EXTREMES - 1) / (len(ordered) - 1)), 0.25)
    levels = [edge, min(3 * edge, 0.5), 0.5, max(1 - 3 * edge, 0.5), 1 - edge]
    least, low, median, high, most = np.quantile(ordered, levels, method="nearest").tolist()
    first = roundest(least, min(low, (least + median) / 2))
    last = roundest(max(high, (most + median) / 2), most)
    bends = (roundest(*np.quantile(ordered, pair, method="nearest").tolist()) for pair in _BENDS)
    return sorted({first, last, *(bend for bend in bends if first < bend < last)})


def _ramps(predictor: int, x: Floats, knots: Sequence[float]) -> list[Step]:
    """Centred ramps, each scaled to the normal score's rise, so that their slopes compare."""
    fill, ramps = median_of(x), []
    filled = np.where(np.isnan(x), fill, x)
    rises = np.diff(ndtri(mid_ranks(winsorised_values(x), np.array(knots)))).clip(0.1)
    for low, high, rise in zip(knots, knots[1:], rises.tolist(), strict=False):
        mean = float(np.interp(filled, (low, high), (0, rise)).mean())
        scores = (-mean, rise - mean)
        ramps.append(Interpolated(predictor=predictor, fill=fill, knots=(low, high), scores=scores))
    return list(ramps)
