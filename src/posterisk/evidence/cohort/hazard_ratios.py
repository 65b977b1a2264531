"""Cause-specific Cox regression up to the last horizon, with tests of proportional hazards."""

from collections import defaultdict
from contextlib import suppress
from typing import final

from posterisk.core.counts import Count, Shown
from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Bools, Floats, Record
from posterisk.evidence.cohort.ratios import Design, Ratios, ratios
from posterisk.stats.survival.cox import CoxRegression, cox_regression
from posterisk.stats.survival.follow_up import FollowUp


@final
class ProportionalHazardsTest(Record):
    """Grambsch and Therneau's test for a change over time in adjusted hazard ratios."""

    statistic: float
    df: Shown
    p: float


@final
class HazardRatios(Ratios):
    horizon: float  # where follow-up was cut
    cohort_events: Count  # of this cause, in all rows
    drift: dict[str, ProportionalHazardsTest] = {}  # by predictor, where it can be tested
    overall_drift: ProportionalHazardsTest | None = None


def hazard_ratios(design: Design, follow_up: FollowUp, cause: int) -> HazardRatios:
    """Fit crude and adjusted Cox models for one cause, treating the other as censoring."""

    def cox(rows: Bools, columns: list[Floats]) -> list[Interval]:
        return cox_regression(follow_up.take(rows), columns, cause).log_hazard_ratios

    event, drift, overall = follow_up.status == cause, {}, None
    with suppress(NotEstimable):
        columns = design.columns(design.adjusted, design.complete)
        adjusted = cox_regression(follow_up.take(design.complete), columns, cause)
        overall = _test_proportionality(adjusted, list(range(len(columns))))
        positions = defaultdict(list)
        for position, term in enumerate(design.adjusted):
            positions[design.predictors[term.predictor].name].append(position)
        for name, own in positions.items():
            with suppress(NotEstimable):
                drift[name] = _test_proportionality(adjusted, own)
    return HazardRatios(
        **dict(ratios(design, cox, event)),
        horizon=follow_up.horizon,
        cohort_events=int(event.sum()),
        drift=drift,
        overall_drift=overall,
    )


def _test_proportionality(regression: CoxRegression, columns: list[int]) -> ProportionalHazardsTest:
    test = regression.proportional_hazards(columns)
    return ProportionalHazardsTest(statistic=test.statistic, df=test.df, p=test.p)
