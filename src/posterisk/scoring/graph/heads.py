"""A head holds the likelihood, and the map from the sums of a model's blocks to a risk.

The sums, or outputs, are shaped (output, draw, patient). A head may overwrite them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn, TypeVar, final

import numpy as np

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats, Ints, Record
from posterisk.stats.inputs import log_odds

AnyArray = TypeVar("AnyArray", bound=Any)  # NumPy's or JAX's, which is never imported here
# Past this a hazard ratio changes no risk, and further out it would overflow.
LARGEST_LOG_RATIO = 40.0
_TILE_CELLS = 60_000

Scale = Literal["log-odds", "log hazard"]  # of the outputs


# Saves an array in the model file, and returns its name there.
KeepArray = Callable[[Floats], str]
_HAZARD_ARRAYS = ("baseline", "loadings", "saturation")


class CumulativeBaseline(NamedTuple):
    times: Floats
    hazards: Floats  # (cause, time)


@final
class StoredHazards(Record):
    """A `HazardHead` as the model file's manifest holds it."""

    horizon: float
    ends: tuple[float, ...]
    baseline: str  # the names of arrays
    loadings: str
    saturation: str

    def head(self, array: Callable[[str], Floats]) -> "HazardHead":
        parts = {name: array(getattr(self, name)).astype(np.float64) for name in _HAZARD_ARRAYS}
        return HazardHead(ends=np.array(self.ends), horizon=self.horizon, cause=0, **parts)


@final
@dataclass(frozen=True)
class LogisticHead:
    """Log-odds = intercept + slope x the sum of the blocks."""

    intercept: float = 0.0
    slope: float = 1.0
    outputs: ClassVar[int] = 1
    hazards: ClassVar[int] = 0
    draws: ClassVar[int] = 1
    causes: ClassVar[int] = 1
    horizon: ClassVar[None] = None
    last_horizon: ClassVar[None] = None
    scale: ClassVar[Scale] = "log-odds"
    has_constant_effects: ClassVar[bool] = True

    @staticmethod
    def loss(
        log_odds: AnyArray, event: Any, softplus: Callable[[Any], Any] | None = None
    ) -> AnyArray:
        """Each row's negative log-likelihood. `softplus` stands in for log(1 + exp(x))."""
        xp = log_odds.__array_namespace__()
        loss: AnyArray = softplus(log_odds) if softplus else xp.logaddexp(log_odds, 0)
        loss -= event * log_odds
        return loss

    def take(self, draws: slice | Ints) -> "LogisticHead":
        return self

    def at(self, horizon: float) -> NoReturn:
        message = "This model's outcome is yes or no, and has no time. Leave out {horizon}."
        raise PosteriskError(phrase(message))

    def competing(self) -> None:
        return None

    def mean_baseline(self) -> None:
        return None

    def stored(self, keep: KeepArray) -> dict[str, Any]:
        """Its fields in the model file's manifest."""
        return {"intercept": self.intercept, "slope": self.slope}

    def recalibrated(self, intercept: float, slope: float) -> "LogisticHead":
        """Map each draw's log-odds by a further line."""
        return LogisticHead(intercept + slope * self.intercept, slope * self.slope)

    def linear_predictors(self, outputs: Floats) -> Floats:
        """Shaped (cause, draw, patient), with any recalibration."""
        return self.log_odds(outputs)[None]

    def log_odds(self, outputs: Floats) -> Floats:
        total: Floats = outputs[0]
        total *= self.slope
        total += self.intercept
        return total

    def risk(self, outputs: Floats) -> Floats:
        x = np.negative(self.log_odds(outputs), out=outputs[0])
        np.exp(x.clip(-700.0, 700.0, out=x), out=x)
        x += 1.0
        return np.divide(1.0, x, out=x)


@final
@dataclass(frozen=True)
class HazardHead:
    """Each cause's hazard is constant within an interval, and the risk is a cumulative incidence.

    With r = exp(loadings @ outputs), a hazard is baseline x r / (1 + saturation x r). Cause 0 is
    the event, and any second one competes with it. An axis of draws or intervals may have length
    one, and is then shared.
    """

    ends: Floats  # (interval,): the first starts at 0, and the last ends at the last horizon
    baseline: Floats  # (draw, cause, interval), per unit of time
    loadings: Floats  # (draw, cause, interval, output)
    saturation: Floats  # (draw, cause, interval); zero for proportional hazards
    horizon: float  # the time by which the risk is given
    cause: int = 0  # whose risk is given
    scale: ClassVar[Scale] = "log hazard"

    def __post_init__(self) -> None:
        parts = (self.baseline, self.saturation, self.loadings)
        if [part.ndim for part in (self.ends, *parts)] != [1, 3, 3, 4]:
            raise ValueError("The hazards' arrays have the wrong number of axes.")
        shape = np.broadcast_shapes(*(part.shape[:3] for part in parts))
        if shape != self.baseline.shape or shape[2] != len(self.ends):
            raise ValueError("The hazards' arrays disagree in shape.")
        if not all(np.isfinite(part).all() for part in (self.ends, *parts)):
            raise ValueError("The hazards hold a number that is not finite.")
        if min(self.baseline.min(), self.saturation.min()) < 0 or self.widths.min() <= 0:
            raise ValueError("A hazard is negative, or the intervals are out of order.")
        if not (0 < self.horizon <= self.ends[-1] and self.cause < self.causes <= 2):
            raise ValueError("The hazards do not cover this horizon and cause.")

    @classmethod
    def proportional(cls, ends: Floats, baseline: Floats, horizon: float) -> "HazardHead":
        """Proportional hazards, in which each output is one cause's log hazard ratio."""
        causes = baseline.shape[1]
        return cls(ends, baseline, np.eye(causes)[None, :, None], np.zeros((1, causes, 1)), horizon)

    @property
    def draws(self) -> int:
        return len(self.baseline)

    @property
    def causes(self) -> int:
        return int(self.baseline.shape[1])

    @property
    def outputs(self) -> int:
        return int(self.loadings.shape[3])

    @property
    def hazards(self) -> int:
        """How many are worked out for one patient's draws, which is what a risk costs."""
        shared = self.causes == self.loadings.shape[2] == self.saturation.shape[2] == 1
        return self.draws if shared else self.baseline.size

    @property
    def has_constant_effects(self) -> bool:
        """Whether the hazards are proportional, so that each cause has one linear predictor."""
        return not (self.saturation.any() or np.ptp(self.loadings, axis=2).any())

    @property
    def last_horizon(self) -> float:
        return float(self.ends[-1])

    @property
    def widths(self) -> Floats:
        return np.diff(self.ends, prepend=0.0)

    @staticmethod
    def loss(log_hazard: AnyArray, event: Any, time: Any) -> AnyArray:
        """The negative log-likelihood of each spell of constant hazard."""
        loss: AnyArray = time * log_hazard.__array_namespace__().exp(log_hazard)
        loss -= event * log_hazard
        return loss

    @staticmethod
    def ratio(log_ratio: Floats, saturation: Floats | float) -> Floats:
        """The hazard as a multiple of the baseline."""
        bounded = log_ratio.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
        return np.asarray(1 / (np.exp(-bounded) + saturation))

    def take(self, draws: slice | Ints) -> "HazardHead":
        parts = {name: getattr(self, name) for name in _HAZARD_ARRAYS}
        return replace(self, **{name: x if len(x) == 1 else x[draws] for name, x in parts.items()})

    def at(self, horizon: float) -> "HazardHead":
        """For the risk by any time up to the last horizon."""
        if not isinstance(horizon, Real):
            raise PosteriskError(phrase("{horizon} must be one number."))
        if not 0 < horizon <= self.last_horizon:
            message = (
                "This model gives risks by times above 0 and up to {:,.10g}, not {:,.10g}. "
                "Set {horizon} within that."
            )
            raise PosteriskError(phrase(message, self.last_horizon, horizon))
        return replace(self, horizon=float(horizon))

    def competing(self) -> "HazardHead | None":
        """For the competing event's risk by the same time, if there is such an event."""
        return replace(self, cause=1) if self.causes > 1 else None

    def mean_baseline(self) -> CumulativeBaseline:
        """The draws' mean shape, at the geometric mean of their levels.

        A draw's level trades off against its linear predictor's constant, so it is averaged on
        the same logarithmic scale.
        """
        draws = (self.baseline * self.widths).cumsum(axis=2)
        levels = draws[:, :, -1:].clip(np.finfo(float).tiny)
        mean = (draws / levels).mean(axis=0) * np.exp(np.log(levels).mean(axis=0))
        return CumulativeBaseline(self.ends, mean)

    def stored(self, keep: KeepArray) -> dict[str, Any]:
        """Its fields in the model file's manifest."""
        names = {name: keep(getattr(self, name)) for name in _HAZARD_ARRAYS}
        return {"hazards": StoredHazards(horizon=self.horizon, ends=self.ends.tolist(), **names)}

    def recalibrated(self, intercept: float, slope: float) -> NoReturn:
        raise ValueError("A model of hazards is updated through its baseline, not by a line.")

    def linear_predictors(self, outputs: Floats) -> Floats:
        """Shaped (cause, draw, patient), if the hazards are proportional."""
        return np.asarray((self.loadings[:, :, 0] @ outputs.swapaxes(0, 1)).swapaxes(0, 1))

    def log_odds(self, outputs: Floats) -> Floats:
        return log_odds(self.risk(outputs))

    def risk(self, outputs: Floats) -> Floats:
        _, draws, patients = outputs.shape
        used = int(np.searchsorted(self.ends, self.horizon)) + 1
        spans = np.diff(self.ends[:used].clip(max=self.horizon), prepend=0.0)
        baseline, loadings, saturation = (
            np.broadcast_to(part[:, :, :used], (draws, *part[:, :, :used].shape[1:]))
            for part in (self.baseline[..., :used] * spans, self.loadings, self.saturation)
        )
        if self.causes == loadings.shape[2] == saturation.shape[2] == 1:
            baseline = baseline.sum(axis=2, keepdims=True)
        risk = np.empty((draws, patients))
        at_once = max(1, _TILE_CELLS // (baseline[0].size * max(patients, 1)))
        for start in range(0, draws, at_once):
            tile = slice(start, start + at_once)
            log_ratio = loadings[tile] @ outputs[:, tile].swapaxes(0, 1)[:, None]
            ratio = self.ratio(log_ratio, saturation[tile, :, :, None])
            risk[tile] = self._incidence(ratio * baseline[tile, :, :, None])
        return risk

    def _incidence(self, hazards: Floats) -> Floats:
        """From each interval's cumulative hazard, shaped (draw, cause, interval, patient)."""
        if self.causes == 1:
            return np.asarray(-np.expm1(-hazards[:, 0].sum(axis=1)))
        either = hazards[:, 0] + hazards[:, 1]
        either += np.finfo(float).tiny
        share = np.divide(hazards[:, self.cause], either, out=hazards[:, 0])
        minus_leaving = np.expm1(np.negative(either, out=either), out=either)
        # Backwards: some who enter an interval leave in it, and the rest have the next one's risk.
        risk = np.zeros_like(either[:, 0])
        for interval in reversed(range(either.shape[1])):
            risk += minus_leaving[:, interval] * (risk - share[:, interval])
        return risk


Head = LogisticHead | HazardHead
