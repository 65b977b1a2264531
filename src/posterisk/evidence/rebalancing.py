"""Class weights and SMOTE, compared with simply moving the unweighted model's threshold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import final, get_args

import numpy as np

from posterisk.core.estimates import Interval
from posterisk.core.records import Floats, Record
from posterisk.evidence.comparisons import difference
from posterisk.evidence.groups import Measured
from posterisk.evidence.performance import Assessment
from posterisk.models.keys import Condition, Key
from posterisk.stats.decisions import cuts_between

_RATES = ("sensitivity", "specificity", "ppv")


@final
class Rebalancing(Record):
    """A rebalanced model beside the unweighted one, with a threshold that flags as many rows."""

    model: str
    unweighted: str
    rebalanced: Measured
    moved: Measured
    auc_difference: Interval
    log_loss_difference: Interval


def is_rebalanced(key: Key) -> bool:
    """Whether this is the raw output of a fit with class weights or SMOTE."""
    return key.condition != "none" and key.condition in get_args(Condition) and key == key.raw


def rebalancing(models: Mapping[str, Assessment]) -> tuple[Rebalancing, ...]:
    keys = {text: Key.parse(text) for text in models}
    return tuple(
        _against_unweighted(text, key.model, models)
        for text, key in keys.items()
        if is_rebalanced(key) and key.model in models
    )


def _against_unweighted(key: str, unweighted: str, models: Mapping[str, Assessment]) -> Rebalancing:
    rebalanced, plain = models[key], models[unweighted]
    moved = [
        replace(
            one,
            threshold=_threshold_that_flags(one.risk, int(other.positive.sum())),
            row_threshold=None,
        )
        for one, other in zip(plain.forecasts, rebalanced.forecasts, strict=True)
    ]
    return Rebalancing(
        model=key,
        unweighted=unweighted,
        rebalanced=Measured.of(rebalanced.forecasts, _RATES),
        moved=Measured.of(moved, _RATES),
        auc_difference=difference("auc", rebalanced, plain),
        log_loss_difference=difference("log_loss", rebalanced, plain),
    )


def _threshold_that_flags(risk: Floats, rows: int) -> float:
    """The threshold that flags this many rows, as nearly as ties allow. It ignores outcomes."""
    cuts = cuts_between(risk)
    flagged = len(risk) - np.searchsorted(np.sort(risk), cuts)
    return float(cuts[np.abs(flagged - rows).argmin()])
