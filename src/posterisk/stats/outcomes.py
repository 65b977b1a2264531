"""Weighted yes-or-no outcomes, which are the input of every binary statistic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import binary, patient_codes, vector
from posterisk.stats.sampling import Sampling
from posterisk.stats.variance import ClusterVariance, Variance


@dataclass(frozen=True)
class WeightedOutcomes:
    """Weights are not counts: rescaling them all changes no estimate and no interval."""

    event: Bools
    weight: Floats  # the product of any sampling weight and any censoring weight
    variance: Variance

    @staticmethod
    def of(
        outcome: "Outcomes", patient: ArrayLike | None = None, weight: ArrayLike | None = None
    ) -> "WeightedOutcomes":
        """From arrays, which are checked. By default each row is a patient, of weight one."""
        if isinstance(outcome, WeightedOutcomes):
            return outcome
        event = binary(outcome)
        weights = np.ones(len(event)) if weight is None else vector(weight, "weight", len(event))
        if not (np.all(np.isfinite(weights) & (weights >= 0)) and weights.any()):
            raise ValueError("weight must be finite, not negative and not all zero.")
        return WeightedOutcomes(event, weights, ClusterVariance(patient_codes(patient, len(event))))

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: Ints | Bools) -> "WeightedOutcomes":
        """These rows with their present weights, so they may be chosen by their outcome."""
        return WeightedOutcomes(self.event[rows], self.weight[rows], self.variance.take(rows))

    @property
    def unit(self) -> Ints:
        """Each row's patient, numbered from 0. One patient's rows are not independent."""
        return self.variance.unit

    @property
    def sampling(self) -> Sampling | None:
        return self.variance.sampling

    @property
    def units(self) -> int:
        return int(self.unit.max()) + 1

    @property
    def df(self) -> float:
        return self.variance.df

    @property
    def is_simple(self) -> bool:
        """Whether the rows are independent and equally weighted, so model-based variances hold."""
        return self.sampling is None and self.units == len(self) and not self.is_weighted

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weight) > 0)

    @property
    def copies(self) -> Floats:
        """The weights as multiples of the smallest, for rules that count rows."""
        return self.weight / float(self.weight[self.weight > 0].min())

    @property
    def rate(self) -> float:
        return self.mean(self.event)

    @property
    def minority_class_size(self) -> int:
        """How many units have a row with the rarer outcome."""
        return min(self.units_among(rows) for rows in (self.event, ~self.event))

    def units_among(self, rows: Bools) -> int:
        return int(np.count_nonzero(np.bincount(self.unit[rows], self.weight[rows])))

    def mean(self, values: Floats | Bools) -> float:
        if not self.weight.any():
            raise NotEstimable("There are no rows to count.")
        return float(np.average(values, weights=self.weight))

    def quantile(self, values: Floats, levels: ArrayLike) -> Floats:
        """Weighted quantiles of R's type 7, taking the smallest weight as one patient."""
        order = np.argsort(values)
        reached = self.copies[order].cumsum()
        place = np.multiply(levels, reached[-1] - 1)
        below, above = (
            values[order[np.searchsorted(reached, np.minimum(at, reached[-1] - 1), "right")]]
            for at in (np.floor(place), np.ceil(place))
        )
        return np.asarray(below + place % 1 * (above - below))

    def require_both_outcomes(self) -> None:
        if not self.weight[self.event].any():
            raise NotEstimable("No row has the event.")
        if not self.weight[~self.event].any():
            raise NotEstimable("Every row has the event.")


Outcomes = WeightedOutcomes | ArrayLike


def scored(
    outcome: Outcomes, score: ArrayLike, patient: ArrayLike | None = None
) -> tuple[WeightedOutcomes, Floats]:
    """Checked outcomes with any finite score, for statistics that use only its order."""
    observed = WeightedOutcomes.of(outcome, patient)
    column = vector(score, "risk", len(observed))
    if absent := np.count_nonzero(~np.isfinite(column)):
        raise ValueError(f"risk is missing or infinite in {absent} rows.")
    return observed, column


def risks(
    outcome: Outcomes, risk: ArrayLike, patient: ArrayLike | None = None
) -> tuple[WeightedOutcomes, Floats]:
    """Checked outcomes with their probabilities."""
    observed, p = scored(outcome, risk, patient)
    if outside := np.count_nonzero((p < 0) | (p > 1)):
        raise ValueError(f"risk must be a probability, but {outside} rows lie outside 0 to 1.")
    return observed, p
