"""The description of a cohort, as it stands in results.json.

A count is `None` only when small counts have been hidden.
"""

from typing import Literal, final

from posterisk.core.estimates import Estimate
from posterisk.core.records import Record


@final
class Spread(Record):
    mean: float
    sd: float
    q1: float
    median: float
    q3: float


@final
class Count(Record):
    rows: int | None
    share: float | None


@final
class Column(Record):
    """One predictor in one column of Table 1."""

    missing: Count
    spread: Spread | None = None  # of a number with five values or more
    levels: dict[str, Count] = {}  # of a category; shares are of the rows that have a value


@final
class Association(Record):
    test: Literal["chi-square", "wilcoxon"]
    statistic: float | None = None
    p: float | None = None
    p_monte_carlo: float | None = None
    cramers_v: float | None = None
    reason: str | None = None


@final
class Characteristic(Record):
    """One predictor of Table 1."""

    name: str
    label: str | None
    kind: Literal["number", "category"]
    overall: Column
    events: Column
    non_events: Column
    association: Association


@final
class OddsRatio(Record):
    """Per unit of a number, or for a level against the reference level."""

    predictor: str
    level: str | None = None
    reference: str | None = None
    sd: float | None = None  # of a number
    crude: Estimate
    adjusted: Estimate
    adjusted_per_sd: Estimate | None = None  # of a number: comparable in a forest plot
    p: float | None = None  # of the adjusted ratio


@final
class OddsRatios(Record):
    rows: int | None  # in the adjusted model, which takes complete rows
    events: int | None
    terms: tuple[OddsRatio, ...]
    separated: tuple[str, ...]  # predictors with an infinite estimate


@final
class SampleSize(Record):
    """Riley's minimum numbers of patients, at 15% of the greatest possible Cox-Snell R²."""

    parameters: int
    event_rate: float
    cox_snell_r2: float
    for_shrinkage: int
    for_optimism: int
    for_overall_risk: int
    development: int
    validation: int  # for an O:E interval 0.2 wide


@final
class CohortSummary(Record):
    rows: int
    events: int
    predictors: int
    patients: int
    table: tuple[Characteristic, ...] = ()
    odds_ratios: OddsRatios | None = None
    sample_size: SampleSize | None = None
