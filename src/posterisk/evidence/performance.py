"""Everything about one model on its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk import stats
from posterisk.core.records import Floats
from posterisk.evidence import groups
from posterisk.evidence.curves import curves
from posterisk.evidence.estimate import recorded
from posterisk.evidence.groups import Partition
from posterisk.evidence.records import BrierParts, Performance
from posterisk.evidence.resampled import resample
from posterisk.evidence.sample import Sample
from posterisk.evidence.sites import across_sites
from posterisk.stats.inputs import is_clipped
from posterisk.stats.metrics import METRICS
from posterisk.stats.resampling import Resamples


@final
@dataclass(frozen=True)
class Setting:
    """What all the models of a study share."""

    resamples: Resamples
    classes: Floats  # each resample's numbers of controls and cases
    folds: list[Partition]  # by repeat
    sites: Partition
    subgroups: Mapping[str, Partition]
    sites_held_out: bool


@final
@dataclass(frozen=True)
class Judged:
    """A model's record, with what comparing it with another needs."""

    sample: Sample
    performance: Performance
    replicates: dict[str, Floats]


def judge(sample: Sample, setting: Setting) -> Judged:
    y = sample.y
    resampled = resample(sample, setting.resamples, setting.classes)
    # Skewed means such as log loss take the bootstrap's limits, which need not be symmetric.
    metrics = sample.by_formula() | resampled.metrics
    parts = [stats.brier_parts(y, risk) for risk in sample.risk]
    sites, at_sites = groups.assess_groups(sample, setting.sites)
    folds = groups.assess_folds(sample, setting.folds) if setting.folds else ()
    lowest, highest = sample.row_threshold.min(), sample.row_threshold.max()
    performance = Performance(
        **{name: recorded(metrics[name]) for name in METRICS},
        threshold=sample.threshold,
        threshold_range=(lowest, highest) if lowest < highest else None,
        treat_all=stats.net_benefit(y, np.ones(len(y)), sample.threshold),
        confusion=sample.confusion,
        brier_parts=BrierParts(
            **{name: float(np.mean([part[name] for part in parts])) for name in parts[0]}
        ),
        clipped_rows=int(is_clipped(sample.risk).any(axis=0).sum()),
        curves=curves(sample, resampled.calibration, setting.resamples),
        folds=folds,
        fold_accuracy=groups.fold_mean([fold.accuracy for fold in folds]) if folds else None,
        fold_auc=groups.fold_mean([fold.auc for fold in folds]) if folds else None,
        subgroups={
            column: groups.assess_groups(sample, levels)[0]
            for column, levels in setting.subgroups.items()
        },
        sites=sites,
        across_sites=across_sites(sample, setting.sites, at_sites) if sites else {},
        sites_held_out=setting.sites_held_out,
    )
    return Judged(sample, performance, resampled.replicates)
