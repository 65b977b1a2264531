"""Each arm against the control: overall, and in quarters of patients whom the model had not seen.

See Kent et al., the PATH statement (Annals of Internal Medicine 2020;172:35-45).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import exp, hypot
from typing import Self, final

import numpy as np
import scipy

from posterisk.cohort.arms import Arms, under_control
from posterisk.cohort.cohort import Cohort
from posterisk.core.counts import Count, Reveals, is_small
from posterisk.core.estimates import HIDDEN, Interval, NotEstimable, estimate_of
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Bools, Floats, Ints, Record
from posterisk.evidence.treatment.modifiers import (
    CLAIM_LEVEL,
    LINKS,
    Variation,
    has_levels,
    variation,
)
from posterisk.scoring.benefit import by_arm
from posterisk.scoring.scores import Scorer
from posterisk.scoring.summary import limits, why_no_limits
from posterisk.stats.intervals import Z, two_sided_p
from posterisk.stats.observed import Observed
from posterisk.stats.ranks import average_ranks
from posterisk.tables.cells import spell

QUARTERS = ("Lowest", "Second", "Third", "Highest")
_MOST_ROWS_TO_AVERAGE = 10_000
_OBSERVED = ("control_risk", "risk", "benefit", "ratio")


@final
class Comparison(Record):
    """What happened to some patients in one arm and in the control, without any adjustment."""

    level: str
    control_patients: Count
    patients: Count
    control_risk: Interval
    risk: Interval
    benefit: Interval  # the first less the second
    ratio: Interval  # the odds ratio, or the cause-specific hazard ratio
    predicted: float | None = None  # their mean benefit, from fits that had not seen them
    reveals: Reveals = ()

    def hidden(self) -> Self:
        counts = dict.fromkeys(("control_patients", "patients"))
        return self.model_copy(update={**dict.fromkeys(_OBSERVED, HIDDEN), **counts})


@final
class ArmEffect(Record):
    column: str
    control: str
    model: str  # the key of the model that gives the benefits
    average_benefit: Interval  # the model's, over the cohort in each draw
    crude: Comparison
    arms_differ: bool = False  # by enough to bias any comparison of them
    by_risk: tuple[Comparison, ...]  # quarters of the risk under control
    by_benefit: tuple[Comparison, ...]  # quarters of the predicted benefit
    calibration_p: float | None  # that those quarters' benefits are as predicted, over the arms
    variation: Variation
    by_modifier: tuple[Comparison, ...] = ()  # if there is a hint of one
    reveals: Reveals = ()  # of every arm, since the cohort's totals are known

    def suppressed(self) -> Self:
        """One small count hides all of its table, or subtraction would give it back."""
        update: dict[str, object] = (
            {"crude": self.crude.hidden()} if is_small(*self.reveals) else {}
        )
        for name in ("by_risk", "by_benefit", "by_modifier"):
            groups = getattr(self, name)
            if is_small(*self.reveals, *(n for each in groups for n in each.reveals)):
                update[name] = tuple(each.hidden() for each in groups)
        return self.model_copy(update=update)


@final
@dataclass(frozen=True)
class HeldOutArms:
    """Risks under every arm, for rows that their model had not seen."""

    rows: Ints  # of the cohort
    risk: Floats  # (arm, row), the control first
    fold: Ints  # the rows of one fold were predicted by one fit


def arm_effects(
    cohort: Cohort, model: Scorer, held_out: HeldOutArms, balance: Finding
) -> dict[str, ArmEffect]:
    """By the name of each arm but the control, which the cohort must have.

    `balance` is the check on whether the arms can be told apart.
    """
    arms = Arms.of(cohort.schema.predictors)
    assert arms is not None
    allocated, averages = arms.allocated(cohort.values), _average_benefits(model, cohort)
    present = [arm for arm in range(1, len(arms.names)) if np.any(allocated == arm)]
    counts = _cells(allocated, cohort.target.event)
    effects = {}
    for arm in present:
        pair = _Pair(cohort, allocated, arm)
        kept = np.isin(allocated[held_out.rows], (0, arm))
        rows, fold, risk = held_out.rows[kept], held_out.fold[kept], held_out.risk[:, kept]
        predicted = np.full(len(allocated), np.nan)
        predicted[rows] = risk[0] - risk[arm]
        by_benefit = pair.each(_quarters(rows, predicted[rows], fold), predicted)
        varies = variation(
            cohort.schema.predictors,
            cohort.values[rows],
            cohort.target.take(rows),
            cohort.patient[rows],
            allocated[rows] == arm,
            risk[0],
            fold,
            len(present),
        )
        modifier = varies.modifier if varies.is_hinted else None
        effects[arms.names[arm]] = ArmEffect(
            column=cohort.schema.predictors[arms.position].name,
            control=arms.names[0],
            model=model.key,
            average_benefit=averages[arm - 1],
            crude=pair.compared("All", np.flatnonzero(np.isin(allocated, (0, arm)))),
            arms_differ=balance.status is Status.CONCERN and not balance.is_minor,
            by_risk=pair.each(_quarters(rows, risk[0], fold), predicted),
            by_benefit=by_benefit,
            calibration_p=_calibration_p(by_benefit, len(present)),
            variation=varies,
            by_modifier=pair.each(_groups(cohort, modifier, rows), predicted) if modifier else (),
            reveals=counts,
        )
    return effects


@final
@dataclass(frozen=True)
class _Pair:
    """One arm and the control."""

    cohort: Cohort
    allocated: Ints
    arm: int

    @cached_property
    def observed(self) -> Observed:
        return self.cohort.target.observed(self.cohort.patient)

    def each(self, groups: Mapping[str, Ints], predicted: Floats) -> tuple[Comparison, ...]:
        return tuple(
            self.compared(level, rows, float(predicted[rows].mean()))
            for level, rows in groups.items()
            if len(rows)
        )

    def compared(self, level: str, rows: Ints, predicted: float | None = None) -> Comparison:
        treated = self.allocated[rows] == self.arm
        control, risk = self._risk(rows[~treated]), self._risk(rows[treated])
        return Comparison(
            level=level,
            control_patients=len(np.unique(self.cohort.patient[rows[~treated]])),
            patients=len(np.unique(self.cohort.patient[rows[treated]])),
            control_risk=control,
            risk=risk,
            benefit=estimate_of(lambda: newcombe_difference(control, risk)),
            ratio=estimate_of(lambda: self._ratio(rows, treated)),
            predicted=predicted,
            reveals=_cells(treated.astype(np.int64), self.cohort.target.event[rows]),
        )

    def _risk(self, rows: Ints) -> Interval:
        if not len(rows):
            return Interval(reason="No patient here was in one of the arms.")
        return estimate_of(lambda: self.observed.risk_among(rows))

    def _ratio(self, rows: Ints, treated: Bools) -> Interval:
        target, patient = self.cohort.target.take(rows), self.cohort.patient[rows]
        (log_ratio,) = target.regression(patient, [treated.astype(float)]).log_ratios
        low, high = (None if x is None else exp(x) for x in (log_ratio.low, log_ratio.high))
        return Interval(exp(log_ratio.value), low, high)


def newcombe_difference(first: Interval, second: Interval) -> Interval:
    """Of two independent risks, with limits from their own (Statistics in Medicine 1998;17:873)."""
    difference = first.value - second.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        raise NotEstimable(first.reason or second.reason)
    low = difference - hypot(first.value - first.low, second.high - second.value)
    high = difference + hypot(first.high - first.value, second.value - second.low)
    return Interval(difference, low, high)


def _cells(arm: Ints, event: Ints) -> tuple[int, ...]:
    return tuple(np.bincount(2 * arm + event).tolist())


def arms_err_differently(model: Scorer, cohort: Cohort, risk: Floats) -> bool:
    """Whether the arm still predicts the outcome, given each patient's `risk` under their arm.

    The model's own doubt about the effect is allowed for, or any large cohort would refute it.
    """
    assert model.arms is not None
    allocated, link = model.arms.allocated(cohort.values), LINKS[cohort.target.kind]
    first, *others = np.unique(allocated).tolist()
    levels = [link(draws).mean(axis=1) for draws in _draws_by_arm(model, cohort)]
    terms = [link(risk), *((allocated == arm).astype(float) for arm in others)]
    try:
        _, *errors = cohort.target.regression(cohort.patient, terms).log_ratios
    except NotEstimable:
        return False
    return any(
        two_sided_p(error.value / hypot(error.se, np.std(levels[arm] - levels[first])))
        < CLAIM_LEVEL / len(others)
        for arm, error in zip(others, errors, strict=True)
        if error.se
    )


def _draws_by_arm(model: Scorer, cohort: Cohort) -> Iterator[Floats]:
    """For some of the patients, shaped (draw, patient), with the control first."""
    assert model.arms is not None
    names = [each.name for each in cohort.schema.predictors]
    columns = [names.index(each.name) for each in model.schema.predictors]
    some = cohort.values[:: -(-len(cohort.values) // _MOST_ROWS_TO_AVERAGE), columns]
    values = model.completed(under_control(model.schema.predictors, some))
    return (each.risk_draws(values) for each in by_arm(model.posterior, model.arms))


def _average_benefits(model: Scorer, cohort: Cohort) -> list[Interval]:
    control, *others = (draws.mean(axis=1) for draws in _draws_by_arm(model, cohort))
    if reason := why_no_limits(len(control)):
        return [Interval(float(np.mean(control - x)), reason=reason) for x in others]
    return [Interval(float(np.mean(control - x)), *limits(control - x).tolist()) for x in others]


def _quarters(rows: Ints, x: Floats, fold: Ints) -> dict[str, Ints]:
    """Within each fold, since a fit's average errs the other way from the rows that it left out.

    Pooled quarters would sort patients by that error, and show a benefit that runs backwards.
    """
    share = np.empty(len(x))
    for each in np.unique(fold):
        own = fold == each
        share[own] = (average_ranks(x[own]) - 0.5) / own.sum()
    return {name: rows[(4 * share).astype(int) == at] for at, name in enumerate(QUARTERS)}


def _groups(cohort: Cohort, name: str, rows: Ints) -> dict[str, Ints]:
    """A predictor's levels, or its quarters."""
    predictors = cohort.schema.predictors
    position = [each.name for each in predictors].index(name)
    rows = rows[~np.isnan(cohort.values[rows, position])]
    predictor, x = predictors[position], cohort.values[rows, position]
    if not has_levels(predictor, x):
        return _quarters(rows, x, np.zeros(len(rows), np.int64))
    return {
        predictor.levels[int(code)] if predictor.levels else spell(code): rows[x == code]
        for code in np.unique(x[x >= 0] if predictor.levels else x).tolist()
    }


def _calibration_p(groups: tuple[Comparison, ...], comparisons: int) -> float | None:
    """A chi-square test, with each error taken from the limit on the side of the prediction."""
    squares = []
    for each in groups:
        seen, predicted = each.benefit, each.predicted or 0.0
        if seen.low is not None and seen.high is not None:
            limit = seen.high if predicted > seen.value else seen.low
            squares.append((Z * (predicted - seen.value) / (limit - seen.value)) ** 2)
    if not squares:
        return None
    return min(1.0, comparisons * float(scipy.special.chdtrc(len(squares), sum(squares))))
