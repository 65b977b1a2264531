"""A points score: whole points for bands of a short model's predictors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.short.bands import band_starts, step_function
from posterisk.models.short.projection import Projection
from posterisk.models.short.reference import Reference
from posterisk.models.short.search import Submodel
from posterisk.models.short.terms import Term, winsorised_values
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding, Indicators, MissingFlag, Step
from posterisk.scoring.graph.layers import Affine, Diagonal
from posterisk.scoring.graph.posterior import FrozenPosterior

# The points that the average predictor spans. Each is tried, since some round better than others.
_SPANS = np.geomspace(3, 5, 25)
_FINEST_POINT = 0.1  # of the linear predictor; finer points would overstate a weak model
_BAND_COST = 1 / 50  # a band must gain as much as one point for one patient in fifty


@final
@dataclass(frozen=True)
class _Entry:
    """One predictor's lines on the card: its levels, or its bands and then any blank."""

    term: Term
    starts: Sequence[float] = ()

    def effects(self, coefficients: Floats) -> Floats:
        """Of each line, from the least."""
        first = self.term.steps[0]
        if isinstance(first, Indicators):
            effects = np.append([0.0] * (first.omitted is not None), 2 * coefficients)
        else:
            x = np.array([-1e300, *self.starts, *[np.nan] * len(self.term.flags)])
            effects = np.hstack([step.apply(x) for step in self.term.steps]) @ coefficients
        return np.asarray(effects - effects.min())

    def scored(self, points: Floats) -> tuple[list[Step], list[float], float]:
        """The steps, weights and constant whose sum is a patient's points."""
        first = self.term.steps[0]
        if isinstance(first, Indicators):
            base = 0.0 if first.omitted is None else points[0]
            own = points[-len(first.levels) :] - base
            return [first], (own / 2).tolist(), float(base + own @ first.shares)
        if not self.term.ramps:
            return [first], [0.0], 0.0
        bands, fill = points[: len(self.starts) + 1], self.term.ramps[0].fill
        differs = np.diff(bands) != 0
        heights = [bands[0], *bands[1:][differs]]
        step = step_function(
            self.term.predictor, fill, list(compress(self.starts, differs)), heights
        )
        extra = points[-1] - step.apply(np.array([fill]))[0, 0]
        flags: Sequence[MissingFlag] = self.term.flags
        return [step, *flags], [1.0, *[extra / 2] * len(flags)], sum(extra * f.share for f in flags)


@final
@dataclass(frozen=True)
class _Card:
    encoding: Encoding
    total: Affine
    centre: float
    projection: Projection  # onto the total

    @classmethod
    def of(
        cls, entries: Sequence[_Entry], points: Sequence[Floats], reference: Reference
    ) -> "_Card":
        """A predictor that earns no points is left off."""
        lines = [entry.scored(own) for entry, own in zip(entries, points, strict=True)]
        lines = [line for line, own in zip(lines, points, strict=True) if own.any()] or lines[:1]
        encoding = Encoding(steps=tuple(step for steps, _, _ in lines for step in steps))
        weights = np.concatenate([weights for _, weights, _ in lines])
        constant = sum(line[2] for line in lines)
        total = Affine(weights[None, :, None], np.full((1, 1), constant, dtype=np.float64))
        totals = total(encoding.apply(reference.values)[None])[0, :, 0]
        centre = float(np.average(totals, weights=reference.weight))
        return cls(encoding, total, centre, Projection.onto_total(totals - centre, reference))

    @property
    def loss(self) -> float:
        projection = self.projection
        return float(projection.objective(projection.of_mean(), projection.reference.risk)[0])


def points_model(short: Submodel, training: Training) -> FrozenPosterior:
    """The total of points is the same in every draw, and each draw's risk rises with it."""
    reference, entries = short.projection.reference, _entries(short, training)
    banded = Submodel.of([entry.term for entry in entries], reference)
    effects = [entry.effects(own) for entry, own in zip(entries, banded.by_term, strict=True)]
    spans = np.array([each.max() for each in effects])
    units = (spans.mean() / _SPANS).clip(min(_FINEST_POINT, spans.max()) + 1e-9)
    cards = (
        _Card.of(entries, [(each / unit).round() for each in effects], reference)
        for unit in np.unique(units)[::-1]
    )
    card = min(cards, key=lambda card: card.loss)
    draws = card.projection.of_draws(card.projection.of_mean())
    centred = Diagonal(np.ones((1, 1)), np.array([[-card.centre]]))
    return reference.freeze("points", card.encoding, draws, card.total, centred)


def _entries(short: Submodel, training: Training) -> list[_Entry]:
    """Each predictor's lines on the card, with a step function in place of any linear spline."""
    reference, once, entries = short.projection.reference, training.first_imputation.values, []
    _, mass = reference.derivatives(short.coefficients @ short.projection.inputs.T, reference.risk)
    effects = [
        t.inputs(reference.values) @ own for t, own in zip(short.terms, short.by_term, strict=True)
    ]
    unit = max(np.mean([np.ptp(each) for each in effects]) / _SPANS[-1], _FINEST_POINT)
    for term, effect in zip(short.terms, effects, strict=True):
        if not term.ramps:
            entries.append(_Entry(term))
            continue
        at, fill = term.predictor, term.ramps[0].fill
        x, seen, cost = (
            reference.values[:, at],
            winsorised_values(once[:, at]),
            _BAND_COST * unit**2,
        )
        # A rare but strong band gains little on average, so the cost is kept under its share.
        cost = min(cost, float(np.cov(effect, aweights=mass[0], ddof=0)) / 20)
        starts = band_starts(x, effect, mass[0] / mass.sum(), seen, cost)
        steps = [step_function(at, fill, [start], [0, 1]) for start in starts] or [
            step_function(at, fill, [], [0])
        ]
        entries.append(_Entry(Term.of((*steps, *term.flags), training, is_smooth=False), starts))
    return entries
