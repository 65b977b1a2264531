"""Fitted steps that turn the coded matrix into a model's inputs.

Each step reads one predictor and holds aggregates only, so that it can be saved and shared.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, final

import numpy as np
from pydantic import Field

from posterisk.core.records import Floats, Ints, Record
from posterisk.scoring.graph.interpolation import FEW_ROWS, Curves, interpolate

# In `Indicators`, a missing category is a level of its own, with this code.
MISSING_LEVEL = -2
# Far past any real input; it keeps an error such as 1e300 from overflowing into NaN.
LARGEST_INPUT = 1e9


@final
class Standardised(Record):
    """(x - centre) / scale, held within ±limit when there is one."""

    kind: Literal["standardised"] = "standardised"
    predictor: int
    fill: float
    centre: float
    scale: Annotated[float, Field(gt=0)]
    limit: float | None = None

    def apply(self, x: Floats) -> Floats:
        z = (np.where(np.isnan(x), self.fill, x) - self.centre) / self.scale
        return (z if self.limit is None else z.clip(-self.limit, self.limit))[:, None]


@final
class Interpolated(Record):
    """Straight lines through (knot, score), flat beyond the ends."""

    kind: Literal["interpolated"] = "interpolated"
    predictor: int
    fill: float
    knots: tuple[float, ...]
    scores: tuple[float, ...]

    def apply(self, x: Floats) -> Floats:
        return interpolate(np.where(np.isnan(x), self.fill, x), self.knots, self.scores)[:, None]


@final
class MissingFlag(Record):
    """A number's centred missing indicator, 2 (missing - share)."""

    kind: Literal["missing"] = "missing"
    predictor: int
    share: float

    def apply(self, x: Floats) -> Floats:
        return 2.0 * (np.isnan(x) - self.share)[:, None]


@final
class Indicators(Record):
    """2 (x is level - share) for each level; `omitted` is known but has no column.

    Any other level gives zeros. That is the training average, never a reference level.
    """

    kind: Literal["indicators"] = "indicators"
    predictor: int
    levels: tuple[int, ...]
    shares: tuple[float, ...]
    omitted: int | None = None

    def apply(self, x: Floats) -> Floats:
        codes = np.where(np.isnan(x), MISSING_LEVEL, x)
        matches = codes == np.array(self.levels)[:, None]
        known = matches.any(axis=0)
        if self.omitted is not None:
            known |= codes == self.omitted
        shares = np.array(self.shares)[:, None]
        return np.where(known, 2.0 * (matches - shares), 0.0).T


Step = Standardised | Interpolated | MissingFlag | Indicators


def step_width(step: Step) -> int:
    return len(step.levels) if isinstance(step, Indicators) else 1


@final
class _Stacked:
    """The numbers' steps, a kind at a time. For a few rows, the calls cost more than the work."""

    def __init__(self, steps: Sequence[Step]) -> None:
        starts = np.cumsum([0, *map(step_width, steps)])
        self._width = starts[-1]
        self._categories = [
            (step, slice(*starts[at : at + 2]))
            for at, step in enumerate(steps)
            if isinstance(step, Indicators)
        ]

        def of(kind: type[Step], *names: str) -> list[Any]:
            """Those steps' inputs, their predictors, and an array for each of these fields."""
            own = [at for at, step in enumerate(steps) if isinstance(step, kind)]
            fields = ([getattr(steps[at], name) for at in own] for name in names)
            predictors = np.array([steps[at].predictor for at in own], np.int64)
            return [starts[own], predictors, *(np.array(each, float) for each in fields)]

        self._standardised = of(Standardised, "fill", "centre", "scale", "limit")
        self._interpolated, self._flags = of(Interpolated, "fill"), of(MissingFlag, "share")
        self._curves = Curves([(s.knots, s.scores) for s in steps if isinstance(s, Interpolated)])

    def apply(self, values: Floats) -> Floats:
        inputs, blank = np.empty((len(values), self._width)), np.isnan(values)
        places, of, fill, centre, scale, limit = self._standardised
        z = (np.where(blank[:, of], fill, values[:, of]) - centre) / scale
        inputs[:, places] = np.fmin(np.fmax(z, -limit), limit)  # these ignore a limit of NaN
        places, of, fill = self._interpolated
        inputs[:, places] = self._curves(np.where(blank[:, of], fill, values[:, of]))
        places, of, share = self._flags
        inputs[:, places] = 2.0 * (blank[:, of] - share)
        for step, own in self._categories:
            inputs[:, own] = step.apply(values[:, step.predictor])
        return inputs


@final
class Encoding(Record):
    steps: tuple[Annotated[Step, Field(discriminator="kind")], ...]

    def apply(self, values: Floats) -> Floats:
        """The coded matrix as inputs, shaped (row, input)."""
        with np.errstate(over="ignore"):
            if len(values) <= FEW_ROWS:
                inputs = self._stacked.apply(values)
            else:
                columns = [step.apply(values[:, step.predictor]) for step in self.steps]
                inputs = np.empty((len(values), len(self.sources)))
                np.concatenate(columns, axis=1, out=inputs)
        return inputs.clip(-LARGEST_INPUT, LARGEST_INPUT, out=inputs)

    def of_predictor(self, predictor: int, x: Floats) -> Floats:
        """One predictor's own inputs, from values shaped (row, draw) to (row, input, draw)."""
        inputs = np.empty((len(x), self.sources.count(predictor), x.shape[1]))
        start = 0
        for step in (step for step in self.steps if step.predictor == predictor):
            with np.errstate(over="ignore"):
                columns = step.apply(x.ravel()).T.reshape(-1, *x.shape)
            inputs[:, start : start + len(columns)] = columns.swapaxes(0, 1)
            start += len(columns)
        return inputs.clip(-LARGEST_INPUT, LARGEST_INPUT, out=inputs)

    @cached_property
    def _stacked(self) -> _Stacked:
        return _Stacked(self.steps)

    @cached_property
    def sources(self) -> tuple[int, ...]:
        """The predictor that each input comes from."""
        return tuple(step.predictor for step in self.steps for _ in range(step_width(step)))

    def with_levels_swapped(self, predictor: int, first: int, second: int) -> "Encoding":
        """The encoding that reads each of two levels of a category as the other."""
        other: dict[int | None, int] = {first: second, second: first}

        def swapped(step: Step) -> Step:
            if not (isinstance(step, Indicators) and step.predictor == predictor):
                return step
            *levels, omitted = (other.get(each, each) for each in (*step.levels, step.omitted))
            return step.model_copy(update={"levels": tuple(levels), "omitted": omitted})

        return Encoding(steps=tuple(map(swapped, self.steps)))

    def inputs_of(self, *kinds: type[Step]) -> Ints:
        """The positions of the inputs that steps of these kinds make."""
        chosen = [isinstance(step, kinds) for step in self.steps for _ in range(step_width(step))]
        return np.flatnonzero(chosen)
