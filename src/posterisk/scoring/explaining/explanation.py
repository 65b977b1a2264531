"""Shapley values of a saved model's risk, for every draw.

The game is interventional: a coalition's value is the mean risk of the background patients when
they are given the patient's values of the predictors in it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import final

import numpy as np

from posterisk.cohort.arms import under_control
from posterisk.cohort.schema import Predictor
from posterisk.core.records import Floats, Ints
from posterisk.scoring.explaining.background import make_background
from posterisk.scoring.explaining.mixing import FrozenMixer, KnownMixer
from posterisk.scoring.explaining.walking import Walker
from posterisk.scoring.graph.layers import Precision
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.graph.threads import each, slices
from posterisk.scoring.missing.unknown import Filled, GivenKnown
from posterisk.scoring.summary import FEWEST_DRAWS_FOR_LIMITS, limits

MOST_FOR_EXACT = 8
MOST_FOR_EXACT_HAZARDS = 6  # a risk from hazards costs many times more
# Mixing whole rows costs the square of the predictors, and walking only their number.
MOST_FOR_MIXING = 64
ROUNDS = 16
_PATIENTS_AT_ONCE = 32
Explainable = FrozenPosterior | GivenKnown
_Mixer = FrozenMixer | KnownMixer


@final
@dataclass(frozen=True)
class Explanation:
    """On the risk scale, shaped (patient, predictor). A row of `values` sums to risk - baseline."""

    baseline: Floats  # by patient, since it depends on which values are unknown
    values: Floats
    low: Floats | None  # 95% limits over the draws, when there are enough
    high: Floats | None
    error: Floats  # the standard error of sampling; zero when exact
    mean_absolute: Floats  # over these patients, shaped (draw, predictor)


@final
@dataclass(frozen=True)
class Explainer:
    """Everything is fixed in advance, so a patient's values never depend on the batch.

    Past `MOST_FOR_EXACT` predictors, the values come from antithetic permutation sampling. Each
    round takes one order of the predictors and its reverse for each background patient. The draws
    are divided among the rounds, so the mean uses all their orders at the cost of one round.
    """

    background: Floats  # a coded matrix
    orders: Ints | None  # (round, background patient, predictor); None when exact

    def __post_init__(self) -> None:
        rows, predictors = self.background.shape
        if self.orders is None:
            if not (rows and predictors <= MOST_FOR_EXACT):
                raise ValueError("The background does not suit exact explanation.")
        elif (
            self.orders.shape[1:] != (rows, predictors)
            or min(self.orders.shape) < 2
            or (np.sort(self.orders) != np.arange(predictors)).any()
        ):
            raise ValueError("The explainer's orders are not permutations of the predictors.")

    @property
    def evaluations(self) -> int:
        """Rows put through each draw of the model, for one patient."""
        rows, predictors = self.background.shape
        return int(rows * (2**predictors if self.orders is None else 2 * predictors))

    def explain(
        self, posterior: Explainable, values: Floats, precision: Precision = np.float64
    ) -> Explanation:
        """`precision` is the least that hidden layers may have. They take most of the time."""
        draws = posterior.draws
        mean, low, high, error = np.empty((4, *values.shape))
        absolute = np.zeros((draws, values.shape[1]))
        for rows, shapley, sampling_error in self._chunks(posterior, values, precision):
            mean[rows], error[rows] = shapley.mean(axis=0), sampling_error
            absolute += np.abs(shapley).sum(axis=1) / len(values)
            if draws >= FEWEST_DRAWS_FOR_LIMITS:
                low[rows], high[rows] = limits(shapley)
        baseline = np.full(len(values), posterior.risk_draws(self.background).mean())
        lower, upper = (low, high) if draws >= FEWEST_DRAWS_FOR_LIMITS else (None, None)
        return Explanation(baseline, mean, lower, upper, error, absolute)

    def explain_known(self, posterior: Filled, values: Floats) -> Explanation:
        """An unknown value gets 0. Patients who lack the same values are explained together."""
        source = posterior.source
        assert isinstance(source, FrozenPosterior)
        patterns, pattern = np.unique(posterior.unknown(values), axis=0, return_inverse=True)
        baseline, (mean, low, high, error) = np.empty(len(values)), np.zeros((4, *values.shape))
        for index, unknown in enumerate(patterns):
            rows, given = pattern.ravel() == index, replace(posterior, blank_is_unknown=unknown)
            part = self.explain(GivenKnown(given) if unknown.any() else source, values[rows])
            baseline[rows], cells = part.baseline, np.ix_(rows, ~unknown)
            for whole, x in (
                (mean, part.values),
                (low, part.low),
                (high, part.high),
                (error, part.error),
            ):
                whole[cells] = 0 if x is None else x[:, ~unknown]
        lower, upper = (low, high) if source.draws >= FEWEST_DRAWS_FOR_LIMITS else (None, None)
        return Explanation(baseline, mean, lower, upper, error, np.abs(mean).mean(axis=0)[None])

    def _chunks(
        self, posterior: Explainable, values: Floats, precision: Precision
    ) -> Iterator[tuple[slice, Floats, Floats | float]]:
        """Some rows, their values shaped (draw, patient, predictor), and the error of the mean."""
        rounds = 0 if self.orders is None else len(self.orders)
        shared_out = posterior.draws >= rounds
        shares = [slice(r, None, rounds) if shared_out else slice(None) for r in range(rounds)]
        walker = None
        is_costly = isinstance(posterior, GivenKnown) or values.shape[1] > MOST_FOR_MIXING
        if self.orders is not None and shared_out and is_costly:
            walker = Walker(posterior, self.background, self.orders)
        for rows in slices(len(values), _PATIENTS_AT_ONCE):
            patients = values[rows]
            if walker:
                shapley = walker.values(patients)
                yield rows, shapley, _standard_error([shapley[s].mean(axis=0) for s in shares])
                continue
            mixer = _mixer(posterior, self.background, patients, precision)
            if self.orders is None:
                yield rows, _exact(mixer, len(patients), *self.background.shape), 0.0
                continue
            shapley = np.zeros((posterior.draws, *patients.shape))
            means = []
            for orders, share in zip(self.orders, shares, strict=True):
                sampled = _permutation_round(mixer, len(patients), share, orders)
                shapley[share] += sampled if shared_out else sampled / rounds
                means.append(sampled.mean(axis=0))
            yield rows, shapley, _standard_error(means)


def _standard_error(means: Sequence[Floats]) -> Floats:
    """Of the mean of the rounds' means."""
    return np.asarray(np.std(means, axis=0, ddof=1) / np.sqrt(len(means)))


def _mixer(
    posterior: Explainable, background: Floats, patients: Floats, precision: Precision
) -> _Mixer:
    if isinstance(posterior, GivenKnown):
        return KnownMixer(posterior, background, patients)
    return FrozenMixer(posterior, background, patients, precision)


def _exact(mixer: _Mixer, patients: int, rows: int, count: int) -> Floats:
    inside = (np.arange(2**count) >> np.arange(count)[:, None]) & 1 == 1  # (predictor, coalition)
    size = inside.sum(axis=0)
    weight = np.array([1 / (count * comb(count - 1, others)) for others in range(count)] + [0.0])
    kernel = np.where(inside, weight[size - 1], -weight[size]).T
    risks = mixer.risks(slice(None), inside[:, None, :].repeat(rows, axis=1))

    def values(patient: int) -> Floats:
        return np.asarray(risks(patient).reshape(-1, rows, 2**count).mean(axis=1) @ kernel)

    return np.stack(each(values, range(patients)), axis=1)


def _permutation_round(mixer: _Mixer, patients: int, draws: slice, orders: Ints) -> Floats:
    """An order and its reverse form a loop of 2P coalitions, through empty and full."""
    rows, count = orders.shape
    place = orders.argsort(axis=1).T[:, :, None]  # (predictor, background patient, 1)
    step = np.arange(2 * count)
    # On the way out the predictors join in order; on the way back they leave in the same order.
    inside = (place < step) & (step <= place + count)
    # A predictor is credited with the step at which it joins, and with the one at which it leaves.
    beside_change = np.roll(inside, 1, axis=2) != np.roll(inside, -1, axis=2)
    kernel = (np.where(inside, 1.0, -1.0) * beside_change).reshape(count, -1).T / (2 * rows)
    risks = mixer.risks(draws, inside)
    return np.stack(each(lambda patient: risks(patient) @ kernel, range(patients)), axis=1)


def fit_explainer(
    posterior: FrozenPosterior,
    predictors: Sequence[Predictor],
    values: Floats,
    rng: np.random.Generator,
    weight: Floats | None = None,
) -> Explainer:
    """Choose the background patients and, past `MOST_FOR_EXACT` predictors, the orders.

    In a trial they are all controls, since that is the risk which is explained.
    """
    values = under_control(predictors, values)
    background = make_background(posterior, predictors, values, rng, weight)
    if len(predictors) <= (MOST_FOR_EXACT_HAZARDS if posterior.head.hazards else MOST_FOR_EXACT):
        return Explainer(background, None)
    return Explainer(background, rng.random((ROUNDS, *background.shape)).argsort(axis=2))
