"""The points model as a card: points for each band or level, and the risk for each total."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, final

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.core.counts import PRIVACY_FLOOR, Shown
from posterisk.core.estimates import Interval
from posterisk.core.records import Floats, Record
from posterisk.core.rounding import roundest
from posterisk.evidence.presentation.equation import MOST_ROWS
from posterisk.evidence.presentation.terms import is_whole, levels_of
from posterisk.scoring.checks.profile import profile_of
from posterisk.scoring.graph.encoding import Encoding, Interpolated, Standardised
from posterisk.scoring.graph.layers import Block
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.missing.unknown import Filled
from posterisk.scoring.summary import Summary, summarise
from posterisk.tables.cells import spell


@final
class Band(Record):
    """A level, or the values from `low` to under `high`."""

    points: Shown
    level: str | None = None
    low: float | None = None
    high: float | None = None


@final
class Item(Record):
    predictor: str
    bands: tuple[Band, ...]
    blank: Shown | None  # its points, if "not measured" was learned


@final
class Total(Record):
    points: Shown
    risks: tuple[Interval, ...]  # by horizon
    extrapolated: bool  # beyond nearly all the development patients' totals


@final
class Card(Record):
    items: tuple[Item, ...]
    totals: tuple[Total, ...]


def card_of(
    model: Filled, predictors: Sequence[Predictor], values: Floats, horizons: Sequence[float]
) -> Card:
    """Read the points card off a model that was fitted on `values`.

    The model must have one block, whose first layer adds up the points.
    """
    posterior = model.source
    assert isinstance(posterior, FrozenPosterior)
    adding = points_block(posterior)
    rows = model.completed(values[:: -(-len(values) // MOST_ROWS)])
    # Starting from a patient with no points, changing one value gives that value's points.
    least = rows[:1].copy()

    def points(column: int, x: Sequence[float]) -> list[int]:
        varied = np.repeat(least, len(x), axis=0)
        varied[:, column] = x
        return [round(each) for each in adding(posterior.encoding.apply(varied))[0].tolist()]

    lines = {
        at: _lines(posterior.encoding, at, predictors[at], values[:, at])
        for at in dict.fromkeys(posterior.encoding.sources)
    }
    choices = {
        at: [*own, *[np.nan] * (not model.blank_is_unknown[at])] for at, own in lines.items()
    }
    for at, x in choices.items():
        least[0, at] = x[int(np.argmin(points(at, x)))]
    scored = {at: points(at, x) for at, x in choices.items()}
    items = [
        Item(
            predictor=predictors[at].name,
            bands=tuple(
                Band(points=p, **band) for p, band in zip(scored[at], own.values(), strict=False)
            ),
            blank=None if model.blank_is_unknown[at] else scored[at][-1],
        )
        for at, own in lines.items()
    ]
    seen = np.sort(adding(posterior.encoding.apply(rows))[0].round())
    usual = seen[min(PRIVACY_FLOOR, len(seen)) - 1], seen[-min(PRIVACY_FLOOR, len(seen))]
    highest = sum(map(max, scored.values()))
    return Card(items=tuple(items), totals=_totals(posterior, highest, usual, horizons))


def points_block(posterior: FrozenPosterior) -> Block:
    """The part of a points model that adds up the points."""
    (block,) = posterior.blocks
    return replace(block, layers=block.layers[:1])


def band_start(low: float, high: float) -> float:
    """The round number at which a band starts, from the knots of the rise just under it."""
    return roundest(high, high + 2 * (high - low))


def risks_by_total(
    posterior: FrozenPosterior, highest: int, horizons: Sequence[float]
) -> list[Summary]:
    """By horizon, a points model's risk for each total from 0 to `highest`."""
    as_given = Encoding(steps=(Standardised(predictor=0, fill=0, centre=0, scale=1),))
    block = Block("total", (0,), posterior.blocks[0].layers[1:])
    by_total = FrozenPosterior(as_given, (block,), posterior.head)
    totals = np.arange(highest + 1.0)[:, None]
    return [summarise(p, totals, 0.5) for p in [*map(by_total.at, horizons)] or [by_total]]


def _lines(
    encoding: Encoding, column: int, predictor: Predictor, x: Floats
) -> dict[float, dict[str, Any]]:
    """Map a value in each band to that band's fields. Levels that nobody had are left out."""
    if levels := levels_of(predictor, profile_of(predictor, x), x):
        return {code: {"level": name} for code, name in levels.items() if code in x}
    step = next(step for step in encoding.steps if step.predictor == column)
    knots = step.knots if isinstance(step, Interpolated) else ()
    starts = list(map(band_start, knots[::2], knots[1::2]))
    bands: dict[float, dict[str, Any]] = {}
    for low, high in zip([None, *starts], [*starts, None], strict=True):
        alone = low is not None and high == low + 1 and is_whole(x)
        fields = {"low": low, "high": high, "level": spell(low) if alone else None}
        bands[-np.inf if low is None else low] = fields
    return bands


def _totals(
    posterior: FrozenPosterior, highest: int, usual: tuple[float, float], horizons: Sequence[float]
) -> tuple[Total, ...]:
    summaries = risks_by_total(posterior, highest, horizons)

    def risk(summary: Summary, total: int) -> Interval:
        low, high = (None if x is None else float(x[total]) for x in (summary.low, summary.high))
        return Interval(float(summary.risk[total]), low, high)

    return tuple(
        Total(
            points=total,
            risks=tuple(risk(each, total) for each in summaries),
            extrapolated=not usual[0] <= total <= usual[1],
        )
        for total in range(highest + 1)
    )
