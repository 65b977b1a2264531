"""An additive model as an equation that can be worked by hand, and how near that comes to it."""

from collections.abc import Sequence
from functools import partial
from typing import final

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.core.counts import Shown
from posterisk.core.records import Floats, Record
from posterisk.evidence.presentation.additive import (
    Baseline,
    baseline_of,
    effect_of,
    gaps_from,
    linked,
)
from posterisk.evidence.presentation.terms import Term, example_of, knots_of, rounded, term_of
from posterisk.scoring.checks.profile import profile_of
from posterisk.scoring.graph.heads import Head
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.missing.unknown import Filled

MOST_ROWS, _ROWS_FOR_CONSTANT = 20_000, 1000
_EXACT = 10  # decimals, which only remove floating-point error from the worked example
# With a competing event, times are added to the horizons until no risk is this far from the one
# that the whole baseline gives, or there are this many more.
_BASELINE_TOLERANCE, _MOST_ADDED_TIMES = 0.002, 3


@final
class Formula(Record):
    """A cause's linear predictor is its constant plus every term."""

    constants: tuple[float, ...]
    terms: tuple[Term, ...]
    baseline: Baseline | None = None

    def linear(self, values: Floats) -> Floats:
        """Compute the linear predictors, shaped (cause, patient), from one column for each term."""
        start = np.repeat(np.array(self.constants)[:, None], len(values), axis=1)
        return sum((term.adds(x) for term, x in zip(self.terms, values.T, strict=True)), start)

    def risk(self, linear: Floats, horizon: float | None) -> Floats:
        return linked(linear, self.baseline, horizon)


@final
class WorkedExample(Record):
    """The calculation for a made-up patient, who has each term's example value."""

    adds: tuple[tuple[float, ...], ...]  # (term, cause)
    linear: tuple[float, ...]  # by cause
    risk: float  # by the equation, at the first horizon
    model_risk: float


@final
class Equation(Record):
    formula: Formula
    worked: WorkedExample
    usual: tuple[tuple[float, float], ...]  # by cause, the linear predictors of 99% of patients
    # Between the equation's risk and the model's, over the rows compared and every horizon.
    largest_gap: float
    median_gap: float
    rows_compared: Shown


def equation_of(
    model: Filled, predictors: Sequence[Predictor], values: Floats, horizons: Sequence[float]
) -> Equation:
    """Write out a model that was fitted on `values`, and measure the equation's error.

    The model must be additive, and any hazards must be proportional.
    """
    posterior = model.source
    assert isinstance(posterior, FrozenPosterior)
    profiles = [profile_of(predictor, x) for predictor, x in zip(predictors, values.T, strict=True)]
    example = np.array([[example_of(profile) for profile in profiles]])
    terms = {}
    for at in dict.fromkeys(posterior.encoding.sources):
        effect, x = partial(effect_of, posterior, example, at), values[:, at]
        x = x[~np.isnan(x)] if model.blank_is_unknown[at] else x
        knots = knots_of(posterior, at, x, effect)
        term = term_of(predictors[at], profiles[at], x, knots, effect)
        if term:
            terms[at] = term

    adds = [term.adds(example[:, at])[:, 0] for at, term in terms.items()]
    rows = model.completed(values[:: -(-len(values) // MOST_ROWS)])
    # The constant absorbs the mean error of rounding and of the piecewise linear approximation.
    some = rows[:: -(-len(rows) // _ROWS_FOR_CONSTANT)]
    added = sum(term.adds(some[:, at]) for at, term in terms.items())
    constants = (posterior.linear_predictors(some).mean(axis=1) - added).mean(axis=1)
    formula = Formula(constants=tuple(map(rounded, constants)), terms=tuple(terms.values()))
    linear = formula.linear(rows[:, list(terms)])
    formula = formula.model_copy(update={"baseline": _baseline(posterior.head, linear, horizons)})
    own = formula.linear(example[:, list(terms)])
    worked = WorkedExample(
        adds=np.round(adds, _EXACT).tolist(),
        linear=own[:, 0].round(_EXACT).tolist(),
        risk=formula.risk(own, next(iter(horizons), None))[0],
        model_risk=posterior.risk_draws(example).mean(),
    )
    gaps = gaps_from(posterior, rows, horizons, partial(formula.risk, linear))
    return Equation(
        formula=formula,
        worked=worked,
        usual=np.quantile(linear, [0.005, 0.995], axis=1).T.round(1).tolist(),
        largest_gap=gaps.max(),
        median_gap=np.median(gaps),
        rows_compared=len(rows),
    )


def _baseline(head: Head, linear: Floats, horizons: Sequence[float]) -> Baseline | None:
    """Choose the times at which to print the baseline hazard.

    With one cause the horizons are enough. With competing risks, the risk also depends on which
    event tends to come first, so a few earlier times are added.
    """
    whole = baseline_of(head)
    if whole is None:
        return None
    exact = np.array([whole.risk(linear, horizon) for horizon in horizons])

    def error(times: set[float]) -> float:
        short = whole.at(times)
        return float(np.abs([short.risk(linear, horizon) for horizon in horizons] - exact).max())

    times = set(horizons)
    for _ in range(_MOST_ADDED_TIMES):
        if error(times) < _BASELINE_TOLERANCE:
            break
        times = min((times | {time} for time in whole.times), key=error)
    return whole.at(times)
