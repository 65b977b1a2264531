"""What results.json holds about referral, uncertainty and explanations: aggregates only.

A count is a mean over repeats, and None when it is hidden for being small.
"""

from typing import Literal, final

from posterisk.core.estimates import Estimate
from posterisk.core.findings import Finding
from posterisk.core.records import Record
from posterisk.scoring.referral import ReferralPlan


@final
class Tally(Record):
    """`count` rows out of `of`."""

    count: float | None
    of: float | None
    share: Estimate


@final
class Cell(Record):
    x: int  # positions among the grid's bins
    y: int
    rows: int
    events: int | None = None
    group: str | None = None


@final
class Grid(Record):
    """Rows of the first repeat, binned. Empty cells are left out."""

    x_edges: tuple[float, ...]
    y_edges: tuple[float, ...]  # empty for a histogram or a beeswarm, where y is 0
    cells: tuple[Cell, ...]
    hidden_cells: int = 0


@final
class ReferralOutcome(Record):
    """What comes of referring some rows and deciding the rest at the threshold."""

    referred: Tally
    cases_referred: Tally  # of all cases
    errors: Tally  # of the rows not referred
    missed_cases: Tally  # of the cases not referred
    net_benefit_treated: Estimate  # on the whole cohort, with the referred treated
    net_benefit_untreated: Estimate


@final
class CoveragePoint(Record):
    """The error rate among the share of rows that remain when the most doubtful are referred."""

    coverage: float
    rule: float
    nearest: float


@final
class SubgroupReferral(Record):
    column: str
    level: str
    rule: Tally
    nearest: Tally


@final
class ReferralEvidence(Record):
    plan: ReferralPlan
    description: str  # follows "Referred when"
    threshold: float  # at which net benefit is priced
    unfamiliar: Tally
    nobody: ReferralOutcome  # every decision forced
    rule: ReferralOutcome
    nearest: ReferralOutcome  # as many rows, those nearest the threshold in log-odds
    # Rule minus nearest, for each row of the cohort, so below zero favours the rule. Harm is missed
    # cases plus false positives at the threshold's odds: the net benefit that errors lose.
    errors_difference: Estimate
    missed_difference: Estimate
    harm_difference: Estimate
    verdict: Literal["better", "no-better", "worse", "not-assessed"]
    coverage: tuple[CoveragePoint, ...]
    subgroups: tuple[SubgroupReferral, ...]


@final
class Variance(Record):
    mean: float
    maximum: float
    histogram: Grid


@final
class Zone(Record):
    name: str
    rows: Tally
    events: Tally  # of the zone's rows
    correct: Tally


@final
class Certainty(Record):
    """Accuracy at the threshold, either side of a cut in total variance."""

    cut: float  # the mean, where folds or repeats each have their own
    certain: Tally
    uncertain: Tally


@final
class FoldCertainty(Record):
    repeat: int  # from 1
    fold: int
    accuracy: Certainty


@final
class Percentile(Record):
    percentile: float
    cut_from_test_rows: Certainty  # as published, and optimistic: the cut has seen these rows
    cut_from_training: Certainty | None  # None for a saved model on a new cohort
    folds: tuple[FoldCertainty, ...]  # with the cut from each one's training rows


@final
class Uncertainty(Record):
    draws: int
    mean_sd: float
    mean_interval_width: Estimate
    epistemic: Variance
    aleatoric: Variance
    variances: Grid  # x is epistemic, y aleatoric
    map: Grid  # x is risk, y posterior SD
    zones: tuple[Zone, ...]  # their bounds are the referral plan's
    percentiles: tuple[Percentile, ...]


@final
class PatientEvidence(Record):
    """One model's out-of-sample evidence. A point model has no `uncertainty`, and says why."""

    key: str
    referral: ReferralEvidence
    uncertainty: Uncertainty | None
    reason: str | None
    findings: tuple[Finding, ...]


@final
class Importance(Record):
    predictor: str
    label: str
    mean_absolute: Estimate  # over patients, in each draw; then the draws' mean and limits
    groups: tuple[str, ...]  # of the predictor's values: fifths from low to high, or levels
    ordered: bool  # whether the groups, but for a last "missing", run from low to high
    beeswarm: Grid  # x is the Shapley value, on edges that all predictors share


@final
class Contribution(Record):
    label: str
    value: str
    shapley: Estimate


@final
class Example(Record):
    """A made-up patient's waterfall, from the baseline to the risk; the largest step first."""

    risk: Estimate
    threshold: float
    contributions: tuple[Contribution, ...]
    sentence: str


@final
class Explanations(Record):
    """Shapley values of the saved model, on the risk scale, for a sample of its own cohort."""

    key: str
    patients: int
    baseline: float
    exact: bool
    sampling_error: float  # the root mean square standard error of one value; zero when exact
    importance: tuple[Importance, ...]  # the most important first
    map: Grid | None  # risk against SD; a cell's group is its patients' leading predictor's label
    example: Example
