"""Sequential change-point detection for a model's calibration, with a look after each period.

Each look fits one calibration line to the periods so far. At every boundary it compares the periods
before with those after, by score tests of the line's level and slope: z is the difference in score
/ information over its standard error. So constant miscalibration is not drift, and nor is a change
of case mix under the same line. Periods are assumed independent. The critical value is simulated
for their sizes, and holds for all looks, boundaries and both tests together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, log, sqrt
from typing import Literal, NamedTuple, final

import numpy as np
import scipy

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import log_odds, patient_codes
from posterisk.stats.logistic import LogisticLikelihood
from posterisk.stats.matrix import Dense
from posterisk.stats.newton import maximise
from posterisk.stats.outcomes import WeightedOutcomes

Measure = Literal["level", "slope"]

# Below the stated 5%, since with few events the scores have heavier tails than the normal.
_FALSE_ALARMS = 0.025
PLANNED_LOOKS = 24  # a shorter series leaves room for this many
_LOWEST_CRITICAL_VALUE = 3.4  # below this, the simulation is skipped
_SIMULATIONS = 10_000
_PENALTY = 0.1
_LEAST_INFORMATION = 10  # on each side of a boundary: about as many events
# As in the check of calibration, a smaller change raises no alarm even if it is significant.
_RELEVANT_CHANGE: dict[Measure, float] = {"level": log(1.2), "slope": log(1.2) / log(4)}
_TOO_LITTLE = "Drift needs an earlier and a later stretch, each with a dozen events or so."


class Change(NamedTuple):
    """Periods count from 0."""

    measure: Measure
    began: int
    alarmed: int


class _Test(NamedTuple):
    change: Change
    z: float
    matters: bool


class _Scores(NamedTuple):
    """By period, on the last axis."""

    score: Floats
    information: Floats
    variance: Floats

    def until(self, periods: int) -> "_Scores":
        return _Scores(*(part[..., :periods] for part in self))

    def contrasts(self) -> tuple[Floats, Floats]:
        """At each boundary, the later shift less the earlier, and its z; NaN with too little."""
        sides = []
        before = [part.cumsum(axis=-1)[..., :-1] for part in self]
        after = [part.sum(-1, keepdims=True) - x for part, x in zip(self, before, strict=True)]
        for score, information, variance in (before, after):
            enough = information**2 > _LEAST_INFORMATION * np.maximum(variance, 1e-9)
            usable = np.where(enough, information, np.nan)
            sides.append((score / usable, variance / usable**2))
        shift = sides[1][0] - sides[0][0]
        return shift, shift / np.sqrt(sides[0][1] + sides[1][1])


@final
@dataclass(frozen=True)
class _Series:
    """Rows in order of period."""

    period: Ints
    event: Bools
    weight: Floats
    x: Floats
    cell: Ints  # the rows of one patient or cluster in one period

    @classmethod
    def of(cls, periods: Sequence[tuple[WeightedOutcomes, Floats]]) -> "_Series":
        parts, cells = [], 0
        for number, (observed, risk) in enumerate(periods):
            cell = cells + patient_codes(observed.variance.cluster, len(observed))
            period, cells = np.full(len(risk), number), int(cell.max()) + 1
            parts.append((period, observed.event, observed.weight, log_odds(risk), cell))
        period, event, weight, x, cell = map(np.concatenate, zip(*parts, strict=True))
        return cls(period, event, weight / weight.mean(), x, cell)

    def scores(self, periods: int) -> dict[Measure, _Scores]:
        """Under one line for the first periods."""
        rows = int(np.searchsorted(self.period, periods))
        period, y, weight, x, cell = (part[:rows] for part in vars(self).values())
        if not (weight @ y and weight @ ~y):
            return {}
        p = _recalibrated(y, weight, x)
        information = weight * p * (1 - p)
        # Weights can depend on the outcome, as they do with censoring and in a case-control sample.
        case, control = (_typical_weight(period, weight * side) for side in (y, ~y))
        variance = information * (case * (1 - p) + control * p)
        bases: dict[Measure, Floats] = {"level": np.ones(rows)}
        if np.ptp(x) > 1e-9 and information.any():
            bases["slope"] = x - np.average(x, weights=information)
        found = {}
        for measure, basis in bases.items():
            score, spread = weight * basis * (y - p), np.bincount(period, variance * basis**2)
            if spread.any() and (np.ptp(weight) or cell.max() < rows - 1):
                spread *= max(1, np.sum(np.bincount(cell, score) ** 2) / spread.sum())
            held = np.bincount(period, information * basis**2)
            found[measure] = _Scores(
                np.bincount(period, score).astype(float), held.astype(float), spread.astype(float)
            )
        return found


def _recalibrated(y: Bools, weight: Floats, x: Floats) -> Floats:
    """Risks after logistic recalibration, which a weak ridge penalty keeps finite."""
    design = np.stack([np.ones(len(x)), x - x.mean()]).T
    likelihood = LogisticLikelihood(Dense(design), y, weight, offset=x)
    line = maximise(
        likelihood.logarithm, likelihood.derivatives, np.zeros(2), penalty=_PENALTY, tolerance=0.01
    )
    return np.asarray(scipy.special.expit(x + design @ line))


def _typical_weight(period: Ints, weight: Floats) -> Floats:
    """For each row, its period's Σw²/Σw, shrunk by one pseudo-row towards the overall value."""
    mean = weight[weight > 0].mean()
    overall = weight @ weight / weight.sum()
    by_period = (np.bincount(period, weight**2) + mean * overall) / (
        np.bincount(period, weight) + mean
    )
    return np.asarray(by_period[period])


def _critical_value(level: _Scores) -> float:
    """The simulated quantile of the largest |z| without drift, for two independent tests."""
    room = max(0, PLANNED_LOOKS - len(level.score))
    information, variance = (np.append(part, np.full(room, part.mean())) for part in level[1:])
    # Every z is linear in the periods' scores, so one product gives all of a simulated series'.
    each_alone = _Scores(np.diag(np.sqrt(variance)), information, variance)
    looks = [each_alone.until(periods).contrasts()[1] for periods in range(2, len(variance) + 1)]
    noise = np.random.default_rng(0).standard_normal((_SIMULATIONS, len(variance)), np.float32)
    largest = np.abs(noise @ np.nan_to_num(np.hstack(looks)).astype(np.float32)).max(axis=1)
    return float(np.quantile(largest, sqrt(1 - _FALSE_ALARMS)))


def first_change(periods: Sequence[tuple[WeightedOutcomes, Floats]]) -> Change | None:
    """From each period's outcomes and risks. Raises `NotEstimable` if none can be compared."""
    if len(periods) < 2:
        raise NotEstimable(_TOO_LITTLE)
    series = _Series.of(periods)
    looks = [(at, *each) for at in range(1, len(periods)) for each in series.scores(at + 1).items()]
    tests = [
        _Test(Change(measure, began, look), abs(z), abs(shift) > _RELEVANT_CHANGE[measure])
        for look, measure, scores in looks
        for began, (shift, z) in enumerate(np.transpose(scores.contrasts()).tolist(), start=1)
        if isfinite(z)
    ]
    if not tests:
        raise NotEstimable(_TOO_LITTLE)
    tests = [test for test in tests if test.z > _LOWEST_CRITICAL_VALUE and test.matters]
    if not tests:
        return None
    critical = _critical_value([scores for _, measure, scores in looks if measure == "level"][-1])
    alarms = [test for test in tests if test.z > critical]
    if not alarms:
        return None
    alarmed = alarms[0].change.alarmed
    # Later periods date the change better than those that first showed it.
    clearest = max((test for test in alarms if test.change.began <= alarmed), key=lambda t: t.z)
    return clearest.change._replace(alarmed=alarmed)
