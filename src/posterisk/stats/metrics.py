"""The table of metrics. One row says all about a metric, and the results and report follow it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Literal, final

import numpy as np

from posterisk.core.estimates import Interval, NotEstimable, estimate_of
from posterisk.core.numbers import Style, four, percent, short_of_one, two
from posterisk.core.records import Bools, Floats, OutcomeKind
from posterisk.stats import across_sites as sites
from posterisk.stats import calibration, discrimination
from posterisk.stats.across_sites import LOG, LOGIT, PLAIN, Pooling
from posterisk.stats.decisions import rate_of
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed, Statistic, interval_of
from posterisk.stats.replicates import Replicates
from posterisk.stats.survival.influence import Linearised

# The report's table that shows a metric. The last three are of decisions at the threshold.
Topic = Literal["scores", "calibration-lines", "calibration-errors", "rates", "counts", "benefit"]


@final
@dataclass(frozen=True)
class Metric:
    label: str
    topic: Topic
    style: Style
    ideal: float | None  # None when it depends on the cohort
    better: Literal["higher", "lower", "nearer"]
    compute: Callable[[Forecast], Statistic]  # with its limits, if they have a formula
    _: KW_ONLY
    only: OutcomeKind | None = None  # if other outcomes do not have it
    # Over all rows, limits are the formula's, the replicates' percentiles, or from their deviation.
    limits: Literal["formula", "percentile", "deviation", "none"] = "formula"
    replicates: Callable[[Replicates], Floats] | None = None
    by_group: bool = True
    across_sites: Pooling | None = None

    def of(self, forecast: Forecast) -> Interval:
        return estimate_of(lambda: interval_of(self.compute(forecast)))

    def linearised(self, forecast: Forecast) -> Linearised | None:
        """Its influence function, if it has one. Models are then paired without a bootstrap."""
        with suppress(NotEstimable):
            found = self.compute(forecast)
            if isinstance(found, Linearised):
                return found
        return None

    @property
    def at_threshold(self) -> bool:
        return self.topic in ("rates", "counts", "benefit")


def _of_risks(
    statistic: Callable[[Observed, Floats], Interval | float],
) -> Callable[[Forecast], Interval | float]:
    return lambda f: statistic(f.observed, f.risk)


def _decided(name: str) -> Callable[[Replicates], Floats]:
    return lambda replicates: replicates.decisions[name]


def _share(
    label: str, name: str, among: Callable[[Forecast], Bools], topic: Topic = "rates"
) -> Metric:
    return Metric(
        label,
        topic,
        percent,
        1,
        "higher",
        lambda f: f.share_correct(name, among(f)),
        replicates=_decided(name),
        by_group=topic == "rates",
    )


def _summary(label: str, name: str) -> Metric:
    return Metric(
        label,
        "counts",
        short_of_one,
        1,
        "higher",
        lambda f: rate_of(f.cells, name),
        limits="percentile",
        replicates=_decided(name),
        by_group=False,
    )


def _benefit(label: str, name: str, compute: Callable[[Forecast], Statistic]) -> Metric:
    return Metric(
        label,
        "benefit",
        four,
        None,
        "higher",
        compute,
        limits="percentile",
        replicates=_decided(name),
    )


def _error(
    label: str,
    compute: Callable[[Forecast], Interval | float],
    deviation: Callable[[Replicates], Floats] | None = None,
) -> Metric:
    return Metric(
        label,
        "calibration-errors",
        four,
        0,
        "lower",
        compute,
        limits="deviation" if deviation else "none",
        replicates=deviation,
        by_group=False,
    )


# fmt: off
METRICS = {
    "auc": Metric(
        "AUC", "scores", short_of_one, 1, "higher", lambda f: f.observed.auc(f.risk),
        replicates=lambda r: r.ranking[0], across_sites=Pooling(LOGIT, sites.auc_terms),
    ),
    "c_index": Metric(
        "Harrell's C", "scores", short_of_one, 1, "higher", lambda f: f.observed.harrell_c(f.risk),
        only="timed", across_sites=Pooling(LOGIT, None),
    ),
    "c_index_weighted": Metric(
        "Weighted C", "scores", short_of_one, 1, "higher", lambda f: f.observed.weighted_c(f.risk),
        only="timed", by_group=False,
    ),
    "average_precision": Metric(
        "Average precision", "scores", short_of_one, 1, "higher",
        _of_risks(discrimination.average_precision),
        limits="percentile", replicates=lambda r: r.ranking[1], by_group=False,
    ),
    "log_loss": Metric(
        "Log loss", "scores", four, 0, "lower", lambda f: f.observed.mean_loss(f.log_losses),
        limits="percentile", replicates=lambda r: r.resamples.mean(r.forecast.log_losses),
        across_sites=Pooling(LOG, sites.log_loss_terms, True),
    ),
    "brier": Metric(
        "Brier score", "scores", four, 0, "lower",
        lambda f: f.observed.mean_loss(f.squared_errors, most=1),
        limits="percentile", replicates=lambda r: r.brier,
        across_sites=Pooling(LOGIT, sites.brier_terms, True),
    ),
    "scaled_brier": Metric(
        "Scaled Brier score", "scores", short_of_one, 1, "higher",
        lambda f: f.observed.scaled_brier(f.risk),
        limits="percentile", replicates=lambda r: r.scaled_brier, by_group=False,
    ),
    "oe_ratio": Metric(
        "O:E ratio", "calibration-lines", two, 1, "nearer", lambda f: f.observed.oe_ratio(f.risk),
        across_sites=Pooling(LOG, sites.ratio_terms),
    ),
    "calibration_in_the_large": Metric(
        "Calibration in the large", "calibration-lines", two, 0, "nearer",
        lambda f: f.observed.calibration_in_the_large(f.risk),
        across_sites=Pooling(PLAIN, sites.shift_terms),
    ),
    "calibration_slope": Metric(
        "Calibration slope", "calibration-lines", two, 1, "nearer", lambda f: f.line[1],
        across_sites=Pooling(PLAIN, sites.slope_terms),
    ),
    "calibration_intercept": Metric(
        "Cox intercept", "calibration-lines", two, 0, "nearer", lambda f: f.line[0], by_group=False
    ),
    "ici": _error(
        "ICI", lambda f: f.observed.without_ipcw.mean(f.curve_errors), lambda r: r.smooth[1]
    ),
    "e90": _error("E90", lambda f: float(f.observed.without_ipcw.quantile(f.curve_errors, 0.9))),
    "emax": _error("Emax", lambda f: f.curve_errors[f.observed.without_ipcw.weight > 0].max()),
    "ece": _error("ECE", _of_risks(calibration.ece), lambda r: r.ece_deviation),
    "mce": _error("MCE", _of_risks(calibration.mce)),
    "sensitivity": _share("Sensitivity", "sensitivity", lambda f: f.observed.event),
    "specificity": _share("Specificity", "specificity", lambda f: ~f.observed.event),
    "ppv": _share("PPV", "ppv", lambda f: f.positive),
    "npv": _share("NPV", "npv", lambda f: ~f.positive),
    "accuracy": _share("Accuracy", "accuracy", lambda f: np.ones_like(f.positive), "counts"),
    "f1": _summary("F1", "f1"),
    "mcc": _summary("MCC", "mcc"),
    "net_benefit": _benefit(
        "Net benefit", "net_benefit", lambda f: f.observed.net_benefit(f.positive, f.threshold)
    ),
    "net_benefit_gain": _benefit(
        "Net benefit over treating all or none", "net_benefit_gain",
        lambda f: f.observed.net_benefit_gain(f.positive, f.threshold),
    ),
}
# fmt: on


def metrics_for(observed: Observed) -> dict[str, Metric]:
    return {name: m for name, m in METRICS.items() if m.only in (None, observed.kind)}
