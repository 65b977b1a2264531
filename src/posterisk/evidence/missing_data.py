"""What is missing, and how much of a model's performance rests on which values those are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Self, final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.core import numbers
from posterisk.core.counts import Count, Reveals, is_small
from posterisk.core.estimates import HIDDEN, Interval, estimate_of
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Floats, Record
from posterisk.evidence.comparisons import difference
from posterisk.evidence.performance import assess_model
from posterisk.evidence.predictions import AssessedRows, HeldOut, Repeat, partition
from posterisk.stats.observed import Observed
from posterisk.stats.resampling import Resamples

_AUC_MATTERS = 0.02
_WIDE_RANGE, _FEWEST_AT_A_SITE = 0.4, 50  # of the sites' shares of blanks; rows


@final
class PredictorBlanks(Record):
    """One predictor's missing values, and the event rate with and without a value."""

    predictor: str
    rows: Count
    is_state: bool  # whether a blank is "not measured, as in development", or else unknown
    risk_if_blank: Interval
    risk_if_recorded: Interval
    varies_by_site: bool = False  # widely
    reveals: Reveals = ()

    def suppressed(self) -> Self:
        hidden = {"risk_if_blank": HIDDEN, "risk_if_recorded": HIDDEN, "rows": None}
        return self.model_copy(update=hidden) if is_small(*self.reveals) else self


@final
class Reliance(Record):
    """Performance when the held-out rows' blanks are imputed, so the model cannot see them."""

    auc: Interval
    auc_lost: Interval


@final
class MissingData(Record):
    incomplete_rows: Count
    gaps: tuple[PredictorBlanks, ...]
    reliance: Reliance | None = None  # of the focus, if it learned from blanks
    reveals: Reveals = ()

    def suppressed(self) -> Self:
        return (
            self.model_copy(update={"incomplete_rows": None}) if is_small(*self.reveals) else self
        )


def missing_data(
    cohort: Cohort, states: Sequence[str], reliance: Reliance | None = None
) -> MissingData | None:
    blank = np.isnan(cohort.values)
    incomplete = int(blank.any(axis=1).sum())
    if not incomplete:
        return None
    observed = cohort.target.observed(cohort.patient)
    gaps = tuple(
        _predictor_blanks(
            predictor.name, rows, observed, is_state=predictor.name in states
        ).model_copy(update={"varies_by_site": _varies(rows, cohort)})
        for predictor, rows in zip(cohort.schema.predictors, blank.T, strict=True)
        if rows.any()
    )
    reveals = incomplete, len(blank) - incomplete
    return MissingData(incomplete_rows=incomplete, gaps=gaps, reliance=reliance, reveals=reveals)


def _varies(blank: Bools, cohort: Cohort) -> bool:
    sites = () if cohort.site is None else partition(cohort.site).values()
    shares = [blank[rows].mean() for rows in sites if len(rows) >= _FEWEST_AT_A_SITE]
    return bool(shares) and bool(np.ptp(shares) > _WIDE_RANGE)


def _predictor_blanks(
    name: str, blank: Bools, observed: Observed, *, is_state: bool
) -> PredictorBlanks:
    sides, event = (blank, ~blank), observed.event
    if_blank, if_recorded = (estimate_of(partial(observed.risk_among, rows)) for rows in sides)
    return PredictorBlanks(
        predictor=name,
        rows=int(blank.sum()),
        is_state=is_state,
        risk_if_blank=if_blank,
        risk_if_recorded=if_recorded,
        reveals=tuple(int(np.sum(rows & y)) for rows in sides for y in (event, ~event)),
    )


def _blind(fit: HeldOut) -> Floats:
    """The risks with blanks imputed. A fit that learned nothing from blanks keeps its own risks."""
    return fit.summary.risk if fit.blind_risk is None else fit.blind_risk


def reliance_on_blanks(
    repeats: Sequence[Repeat], tested: AssessedRows, resamples: int, seed: int
) -> Reliance | None:
    """Measure the AUC that is lost when the model cannot see which values are missing.

    Calibration is not compared, because treating every value as measured shifts all the risks.
    """
    if all(fit.blind_risk is None for repeat in repeats for fit in repeat.fits):
        return None
    blind = [Repeat(replace(each.forecast, risk=each.by_row(_blind))) for each in repeats]
    tested = replace(tested, subgroups={})
    by = Resamples(tested.observed, resamples, np.random.default_rng(seed))
    one, other = (assess_model(each, tested, by) for each in (repeats, blind))
    return Reliance(auc=other.performance.headline("auc"), auc_lost=difference("auc", one, other))


def rests_on_blanks(key: str, reliance: Reliance | None) -> Iterator[Finding]:
    """Raise a concern if the AUC depends on the pattern of blanks, which differs between places."""
    if reliance is None:
        return
    lost = reliance.auc_lost
    if lost.estimate is None:
        return
    matters = lost.estimate >= _AUC_MATTERS and (lost.low is None or lost.low > 0)
    repair = phrase(
        "That will not carry over to a place where tests are ordered or recorded differently. "
        "For use in one, run the study with {blanks}.",
        blanks="unknown",
    )
    yield Finding(
        code="rests-on-blanks",
        subject=key,
        status=Status.CONCERN if matters else Status.PASS,
        message=f"When {key} cannot see which values were missing, its AUC is "
        f"{numbers.short_of_one(reliance.auc.value)}: a loss of "
        f"{numbers.with_limits(lost, numbers.fixed)}.",
        repair=repair if matters else None,
    )
