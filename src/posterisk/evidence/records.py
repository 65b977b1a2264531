"""The evidence on a set of predictions, as it stands in results.json.

Metrics are means over repeats. Counts and curves describe the first repeat. A count is `None`
only when small counts have been hidden.
"""

from enum import StrEnum
from typing import final

from posterisk.core.estimates import Estimate
from posterisk.core.findings import Finding
from posterisk.core.records import Record


@final
class Confusion(Record):
    tp: int
    fp: int
    fn: int
    tn: int


@final
class Roc(Record):
    """A thinned curve from (0, 0) to (1, 1)."""

    false_positive_rate: tuple[float, ...]
    sensitivity: tuple[float, ...]


@final
class SmoothCurve(Record):
    """Lowess of the outcome on risk, with a pointwise 95% band."""

    risk: tuple[float, ...]
    observed: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@final
class RiskBin(Record):
    """The rows whose risk lies in [start, stop). Empty bins are left out."""

    start: float
    stop: float
    rows: int
    events: int
    mean_risk: float
    observed: Estimate


@final
class Histogram(Record):
    """Rows by risk and outcome; there is one more edge than there are counts."""

    edges: tuple[float, ...]
    events: tuple[int, ...]
    non_events: tuple[int, ...]


@final
class CutPoint(Record):
    """One threshold of the sweep and of the decision curve. Treating none has no net benefit."""

    threshold: float
    tp: int
    fp: int
    sensitivity: float | None
    specificity: float | None
    ppv: float | None
    npv: float | None
    f1: float | None
    mcc: float | None
    net_benefit: float
    net_benefit_low: float
    net_benefit_high: float
    treat_all: float


@final
class Curves(Record):
    roc: Roc | None  # None when there is one class
    calibration: SmoothCurve | None  # None when the ICI is not estimable
    bins: tuple[RiskBin, ...]  # ten of equal width, as in ECE, MCE and Brier's parts
    tenths: tuple[RiskBin, ...]  # up to ten of equal size, which suit a rare outcome
    distribution: Histogram  # 50 bins of equal width
    log_odds_distribution: Histogram  # edges are risks, evenly spaced in log-odds
    sweep: tuple[CutPoint, ...]


@final
class BrierParts(Record):
    """Brier = reliability - resolution + uncertainty + remainder.

    The uncertainty is also the no-skill score, that of giving everyone the event rate.
    """

    reliability: float
    resolution: float
    uncertainty: float
    remainder: float


class CoreMetrics(Record):
    auc: Estimate
    log_loss: Estimate
    brier: Estimate
    oe_ratio: Estimate
    calibration_in_the_large: Estimate
    calibration_slope: Estimate
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    net_benefit: Estimate
    net_benefit_gain: Estimate  # over the better of treating all and treating none


@final
class Group(CoreMetrics):
    """One level of a subgroup column, or one site."""

    level: str
    threshold: float  # the mean of those that its rows were decided at
    rows: int | None
    events: int | None
    confusion: Confusion | None


@final
class SiteSummary(Record):
    """A random-effects summary of one metric over the sites where it can be estimated."""

    sites: int
    mean: Estimate
    new_site: Estimate  # the prediction interval
    tau: float | None = None  # the SD between sites, on `scale`
    i_squared: float | None = None
    scale: str


@final
class Fold(Record):
    repeat: int  # from 1
    fold: int  # as labelled in the predictions
    rows: int | None
    events: int | None
    errors: int | None
    accuracy: Estimate
    auc: Estimate


@final
class Performance(CoreMetrics):
    """One model, over all its out-of-sample rows."""

    average_precision: Estimate
    scaled_brier: Estimate
    calibration_intercept: Estimate  # Cox's, fitted jointly with the slope
    ece: Estimate
    mce: Estimate
    ici: Estimate
    e90: Estimate
    emax: Estimate
    accuracy: Estimate
    f1: Estimate
    mcc: Estimate

    threshold: float
    threshold_range: tuple[float, float] | None = None  # of the folds', if each chose its own
    treat_all: float  # the net benefit of treating all, at the threshold
    confusion: Confusion | None
    brier_parts: BrierParts
    clipped_rows: int | None
    curves: Curves
    folds: tuple[Fold, ...] = ()
    fold_accuracy: Estimate | None = None  # means over the folds
    fold_auc: Estimate | None = None
    subgroups: dict[str, tuple[Group, ...]] = {}  # by column
    sites: tuple[Group, ...] = ()
    across_sites: dict[str, SiteSummary] = {}  # by metric
    sites_held_out: bool = False

    def headline(self, metric: str) -> Estimate:
        """The figure to lead with. Pooling held-out sites misleads, so they are summarised."""
        if self.sites_held_out and metric in self.across_sites:
            return self.across_sites[metric].mean
        pooled: Estimate = getattr(self, metric)
        return pooled


@final
class Significance(Record):
    """A two-sided test. `adjusted` allows for the study's other comparisons."""

    statistic: float | None = None
    p: float | None = None
    adjusted: float | None = None
    reason: str | None = None


@final
class McNemar(Record):
    """Rows on which one model alone decided rightly. `adjusted` is Bonferroni's, of `p`."""

    only_model_correct: int | None
    only_reference_correct: int | None
    statistic: float | None
    p: float | None
    p_exact: float | None
    adjusted: float | None


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    INDISTINGUISHABLE = "indistinguishable"
    NOT_ASSESSED = "not-assessed"


@final
class Comparison(Record):
    """A model against a reference on the same rows; differences are model minus reference."""

    model: str
    reference: str
    verdict: Verdict  # from `log_loss_test`
    log_loss_test: Significance  # adjusted by Holm's method
    delong: Significance  # adjusted by Bonferroni's
    mcnemar_cases: McNemar
    mcnemar_all: McNemar
    differences: dict[str, Estimate]  # by metric, from the paired bootstrap


@final
class Decisions(Record):
    threshold: float
    confusion: Confusion | None
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate


@final
class Rebalancing(Record):
    """A rebalanced model beside the unweighted one, with a threshold that flags as many rows."""

    model: str
    unweighted: str
    rebalanced: Decisions
    moved: Decisions
    auc_difference: Estimate
    log_loss_difference: Estimate


@final
class Assessed(Record):
    """The rows behind the evidence, which under a hold-out are not the whole cohort."""

    rows: int
    events: int
    patients: int
    repeats: int
    resamples: int
    unusable_resamples: int  # those that held one class
    sites_held_out: bool


@final
class Evidence(Record):
    assessed: Assessed
    models: dict[str, Performance]
    comparisons: tuple[Comparison, ...]
    rebalancing: tuple[Rebalancing, ...]
    findings: tuple[Finding, ...]
