"""Read an additive model off its draws: the effects, the baseline, the link and the gap.

The printed equation and the exports both take each effect's mean over draws, while the model takes
the mean of the draws' risks. The two differ most where the model is least sure.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import final

import numpy as np
from scipy.special import expit

from posterisk.core.records import Floats, Record
from posterisk.core.rounding import to_digits
from posterisk.scoring.graph.heads import HazardHead, Head
from posterisk.scoring.graph.layers import Elementwise
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.summary import summarise

_BASELINE_DIGITS = 4


@final
class Baseline(Record):
    """The baseline cumulative hazard, at the horizons and any times that competing risks need."""

    times: tuple[float, ...]
    hazards: tuple[tuple[float, ...], ...]  # (cause, time), cumulative

    def risk(self, linear: Floats, horizon: float) -> Floats:
        """The cumulative incidence by `horizon`, with piecewise constant hazards."""
        ends = np.array(self.times)
        rates = np.diff(self.hazards, prepend=0) / np.diff(ends, prepend=0)
        head = HazardHead.proportional(ends, rates[None], horizon)
        return np.asarray(head.risk(linear[:, None])[0])

    def at(self, times: Iterable[float]) -> "Baseline":
        """Keep only these times, and round the hazards as they are printed."""
        kept = tuple(sorted(times))
        hazards = (np.interp(kept, (0, *self.times), (0, *own)) for own in self.hazards)
        shown = tuple(tuple(to_digits(each, _BASELINE_DIGITS) for each in own) for own in hazards)
        return Baseline(times=kept, hazards=shown)


def baseline_of(head: Head) -> Baseline | None:
    """The draws' mean baseline, at all its times. A yes-or-no outcome has none."""
    mean = head.mean_baseline()
    return mean and Baseline(times=mean.times.tolist(), hazards=mean.hazards.tolist())


def linked(linear: Floats, baseline: Baseline | None, horizon: float | None) -> Floats:
    """From linear predictors, shaped (cause, patient), to risks."""
    if baseline is None or horizon is None:
        return np.asarray(expit(linear[0]))
    return baseline.risk(linear, horizon)


def has_curves(posterior: FrozenPosterior) -> bool:
    """Whether an effect can bend between the knots of its encoding."""
    return any(isinstance(layer, Elementwise) for b in posterior.blocks for layer in b.layers)


def effect_of(posterior: FrozenPosterior, example: Floats, column: int, x: Floats) -> Floats:
    """How these values change the example's linear predictors, shaped (cause, draw, value)."""
    varied = np.repeat(example, len(x) + 1, axis=0)
    varied[1:, column] = x
    linear = posterior.linear_predictors(varied)
    return np.asarray(linear[..., 1:] - linear[..., :1])


def gaps_from(
    posterior: FrozenPosterior,
    rows: Floats,
    horizons: Sequence[float],
    risk_by: Callable[[float | None], Floats],
) -> Floats:
    """How far the rows' risks by each horizon lie from the mean over draws."""
    models = [*map(posterior.at, horizons)] or [posterior]
    return np.abs([risk_by(each.head.horizon) - summarise(each, rows, 0.5).risk for each in models])
