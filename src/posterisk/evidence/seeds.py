"""How much a model's results owe to its seed, on the same folds."""

from collections.abc import Mapping
from statistics import fmean, stdev
from typing import final

import numpy as np

from posterisk.core.records import Floats, Ints, Record
from posterisk.stats.metrics import METRICS


@final
class OverSeeds(Record):
    values: tuple[float, ...]
    mean: float
    sd: float


@final
class SeedStability(Record):
    seeds: tuple[int, ...]
    metrics: dict[str, OverSeeds]
    risk_sd: float  # the SD over seeds of a patient's risk, averaged over patients


def seed_stability(outcome: Ints, runs: Mapping[int, tuple[Floats, Floats]]) -> SeedStability:
    """From each seed's out-of-sample risks and each row's threshold."""
    rows = [_metrics(outcome, *run) for run in runs.values()]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return SeedStability(
        seeds=tuple(runs),
        metrics={
            name: OverSeeds(values=tuple(values), mean=fmean(values), sd=stdev(values))
            for name, values in columns.items()
        },
        risk_sd=np.std([risk for risk, _ in runs.values()], axis=0, ddof=1).mean(),
    )


def _metrics(outcome: Ints, risk: Floats, threshold: Floats) -> dict[str, float]:
    positive = risk >= threshold
    return {name: METRICS[name].compute(outcome, risk) for name in ("auc", "log_loss", "brier")} | {
        "sensitivity": positive[outcome == 1].mean(),
        "specificity": 1 - positive[outcome == 0].mean(),
    }
