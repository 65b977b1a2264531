"""One model's metrics whose intervals come from the bootstrap."""

from dataclasses import dataclass
from functools import partial
from typing import final

import numpy as np

from posterisk.core.estimates import Estimate
from posterisk.core.records import Bools, Floats
from posterisk.evidence.curves import smooth_curve
from posterisk.evidence.estimate import attempt, averaged
from posterisk.evidence.records import SmoothCurve
from posterisk.evidence.sample import Measured, Sample
from posterisk.stats import replicates
from posterisk.stats.decisions import Confusion, benefits
from posterisk.stats.metrics import METRICS
from posterisk.stats.resampling import Resamples, distance_interval, percentile_interval
from posterisk.stats.smoothing import lowess

_PERCENTILE = (
    *("average_precision", "log_loss", "brier", "scaled_brier"),
    *("f1", "mcc", "net_benefit", "net_benefit_gain"),
)
_OF_RISKS = ("average_precision", "log_loss", "brier", "scaled_brier", "ece", "mce")
_SET_BY_A_FEW = "No interval: a few rows set this figure, and resampling understates its error."


@final
@dataclass(frozen=True)
class Resampled:
    metrics: Measured
    replicates: dict[str, Floats]  # by metric, averaged over the repeats within each resample
    calibration: SmoothCurve | None


def resample(sample: Sample, by: Resamples, classes: Floats) -> Resampled:
    """`classes` holds each resample's numbers of controls and cases."""
    repeats = [
        _one_repeat(sample, risk, positive, by, classes) for risk, positive in sample.repeats
    ]
    first = repeats[0]
    metrics = {name: averaged([each.metrics[name] for each in repeats]) for name in first.metrics}
    means = {
        name: np.mean([each.replicates[name] for each in repeats], axis=0)
        for name in first.replicates
    }
    for name, value in metrics.items():
        if isinstance(value, str):
            continue
        if name in _PERCENTILE:
            metrics[name] = percentile_interval(value.value, means[name])
        elif f"{name}_drift" in means:
            metrics[name] = distance_interval(value.value, means[f"{name}_drift"])
        else:
            metrics[name] = Estimate(value.value, reason=_SET_BY_A_FEW)
    return Resampled(metrics, means, first.calibration)


def _one_repeat(
    sample: Sample, p: Floats, positive: Bools, by: Resamples, classes: Floats
) -> Resampled:
    y = sample.y
    curve, table = lowess(y, p), Confusion.of(y, positive)
    errors = curve.errors(p)
    benefit, treat_all = benefits(table.cells, sample.threshold)
    values = {
        "ici": errors.mean(),
        "e90": np.quantile(errors, 0.9),
        "emax": errors.max(),
        "net_benefit": benefit,
        "net_benefit_gain": benefit - max(float(treat_all), 0),
    }
    metrics: Measured = {name: Estimate(float(value)) for name, value in values.items()}
    metrics |= {name: attempt(partial(METRICS[name].compute, y, p)) for name in _OF_RISKS}
    metrics |= {name: attempt(partial(table.rate, name)) for name in ("f1", "mcc")}

    curves, ici_drift = replicates.of_lowess(y, p, curve, by)
    resampled = {
        **replicates.of_ranking(y, p, by),
        **replicates.of_scores(y, p, classes, by),
        **replicates.of_decisions(y, positive, sample.threshold, by),
        "ece_drift": replicates.ece_drift(y, p, classes.sum(axis=0), by),
        "ici_drift": ici_drift,
    }
    return Resampled(metrics, resampled, smooth_curve(p, curve, curves))
