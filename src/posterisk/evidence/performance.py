"""One model's performance. Metrics are means over the repeats, and curves are from the first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Self, final

import numpy as np

from posterisk.cohort.words import ColumnWords
from posterisk.core.counts import Count, rounded_rate
from posterisk.core.estimates import HIDDEN, Interval, averaged
from posterisk.core.records import Floats, Record
from posterisk.evidence.coarsening import coarsened
from posterisk.evidence.curves import Curves, curves_of
from posterisk.evidence.groups import (
    Fold,
    Group,
    Measured,
    assess_folds,
    assess_groups,
    fold_mean,
    suppressed_folds,
    suppressed_groups,
)
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.evidence.sites import SiteMean, SiteSummary, across_sites, site_mean
from posterisk.stats.calibration import brier_parts
from posterisk.stats.decisions import benefits
from posterisk.stats.forecast import Forecast
from posterisk.stats.inputs import is_clipped
from posterisk.stats.metrics import METRICS, metrics_for
from posterisk.stats.replicates import Replicates
from posterisk.stats.resampling import Resamples, distance_interval
from posterisk.stats.survival.influence import Linearised

_SET_BY_A_FEW = "No interval: a few rows set this figure, and resampling understates its error."


@final
class BrierParts(Record):
    """Murphy's decomposition: Brier = reliability - resolution + uncertainty + remainder.

    The uncertainty is the score of a null model, which gives everyone the event rate.
    """

    reliability: float
    resolution: float
    uncertainty: float
    remainder: float


@final
class Performance(Measured):
    """One model, over all its out-of-sample rows."""

    threshold_range: tuple[float, float] | None  # of the folds', if each chose its own
    treat_all: float  # the net benefit of treating all, at the threshold
    line_p: Interval | None = None  # with follow-up, of an intercept of 0 and a slope of 1 together
    ranks_only: bool = False  # true for a score that is not a probability
    brier_parts: BrierParts | None
    clipped_rows: Count
    rests_on_clipping: bool  # a risk of 0 or 1 was wrong, so its true log loss is infinite
    curves: Curves
    folds: tuple[Fold, ...]
    fold_accuracy: Interval | None  # means over the folds
    fold_auc: Interval | None
    subgroups: dict[str, tuple[Group, ...]]  # by column
    sites: tuple[Group, ...]
    across_sites: dict[str, SiteSummary]  # by metric
    sites_held_out: bool

    def headline(self, metric: str) -> Interval:
        """The estimate to report: a random-effects mean if sites were held out, or else pooled."""
        if self.sites_held_out and metric in self.across_sites:
            return self.across_sites[metric].mean
        return self[metric]

    def suppressed(self) -> Self:
        shown = super().suppressed()
        revealing = shown.confusion is None
        by_repeat = (list(folds) for _, folds in groupby(self.folds, lambda fold: fold.repeat))
        own = self.threshold_range

        def groups(each: Sequence[Group]) -> tuple[Group, ...]:
            return tuple(
                group.model_copy(update={"threshold": rounded_rate(group.threshold)})
                if own
                else group
                for group in suppressed_groups(each)
            )

        update = {
            "threshold_range": own and tuple(map(rounded_rate, own)),
            "curves": coarsened(self.curves, shown.confusion),
            "folds": tuple(f for folds in by_repeat for f in suppressed_folds(folds, revealing)),
            "fold_accuracy": HIDDEN if revealing and self.folds else self.fold_accuracy,
            "sites": groups(self.sites),
            "subgroups": {name: groups(g) for name, g in self.subgroups.items()},
        }
        return shown.model_copy(update=update)


@final
@dataclass(frozen=True, eq=False)
class Assessment:
    """A model's performance, with the bootstrap replicates that paired comparisons need."""

    forecasts: Sequence[Forecast]  # by repeat
    performance: Performance
    replicates: dict[str, Floats]  # by metric, averaged over the repeats within each resample
    linearised: dict[str, Linearised]  # influence functions, used instead under censoring
    resamples: Resamples
    # If sites are held out, this gives a metric's mean over them.
    over_sites: Callable[[str], SiteMean] | None


def assess_model(
    repeats: Sequence[Repeat], tested: AssessedRows, resamples: Resamples
) -> Assessment:
    forecasts = [repeat.forecast for repeat in repeats]
    resampled = [Replicates(forecast, resamples) for forecast in forecasts]
    observed, linearised = tested.observed, {}
    for name, metric in metrics_for(observed).items():
        if not (metric.replicates or metric.only):
            continue
        found = [each for f in forecasts if (each := metric.linearised(f))]
        if len(found) == len(forecasts):
            linearised[name] = Linearised.mean(found)
    replicates = {
        name: np.mean([metric.replicates(each) for each in resampled], axis=0)
        for name, metric in METRICS.items()
        if metric.replicates and name not in linearised
    }
    parts = [brier_parts(each.observed, each.risk) for each in forecasts]
    sites, folds = assess_groups(forecasts, tested.sites), tuple(assess_folds(repeats))
    thresholds = np.array([each.thresholds for each in forecasts])
    performance = Performance.of(
        forecasts,
        (),
        **{
            name: _estimate(name, forecasts, replicates.get(name), resamples)
            for name in metrics_for(observed)
        },
        threshold_range=(thresholds.min(), thresholds.max()) if np.ptp(thresholds) else None,
        treat_all=benefits(forecasts[0].cells, forecasts[0].threshold)["treat_all"],
        line_p=observed.calibration_test(forecasts[0].risk),
        brier_parts={name: np.mean([part[name] for part in parts]) for name in parts[0]},
        clipped_rows=np.any([is_clipped(each.risk) for each in forecasts], axis=0).sum(),
        rests_on_clipping=any(each.is_contradicted for each in forecasts),
        curves=curves_of(resampled[0]),
        folds=folds,
        fold_accuracy=fold_mean([fold.accuracy for fold in folds]) if folds else None,
        fold_auc=fold_mean([fold.auc for fold in folds]) if folds else None,
        subgroups={name: assess_groups(forecasts, each) for name, each in tested.subgroups.items()},
        sites=sites,
        across_sites=across_sites(forecasts, tested, sites) if sites else {},
        sites_held_out=tested.sites_held_out,
    )
    means = cache(lambda metric: site_mean(metric, forecasts, tested))
    over_sites = means if tested.sites_held_out else None
    return Assessment(forecasts, performance, replicates, linearised, resamples, over_sites)


def _estimate(
    name: str, forecasts: Sequence[Forecast], replicates: Floats | None, resamples: Resamples
) -> Interval:
    metric = METRICS[name]
    found = averaged([metric.of(forecast) for forecast in forecasts])
    observed = forecasts[0].observed
    is_linearised = metric.replicates is not None and replicates is None
    has_formula = metric.limits == "formula" or is_linearised
    if observed.sampling and found.se:
        has_formula = True  # as a survey's statistician expects, and exact where resampling is not
    if has_formula or found.estimate is None:
        return found
    if replicates is None:
        return Interval(found.estimate, reason=_SET_BY_A_FEW)
    if metric.limits == "percentile":
        return resamples.interval(found.estimate, replicates)
    return distance_interval(found.estimate, replicates, resamples.tail)


def with_named_groups(
    model: Performance, words: Mapping[str, ColumnWords], site: str | None
) -> Performance:
    """Replace group codes by their labels, for display. The results keep the file's codes."""

    def named(column: str | None, groups: Sequence[Group]) -> tuple[Group, ...]:
        name_of = words.get(column or "", ColumnWords()).name_of
        return tuple(each.model_copy(update={"level": name_of(each.level)}) for each in groups)

    subgroups = {column: named(column, groups) for column, groups in model.subgroups.items()}
    return model.model_copy(update={"sites": named(site, model.sites), "subgroups": subgroups})
