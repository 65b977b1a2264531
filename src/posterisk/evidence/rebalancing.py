"""What class weights or SMOTE bought, beside simply moving the unweighted model's threshold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

import numpy as np

from posterisk.core.records import Floats
from posterisk.evidence.comparisons import difference
from posterisk.evidence.estimate import recorded
from posterisk.evidence.performance import Judged
from posterisk.evidence.records import Decisions, Rebalancing
from posterisk.evidence.sample import Sample
from posterisk.models.keys import Condition, Key
from posterisk.stats.decisions import cuts_between


def is_rebalanced(key: Key) -> bool:
    """Whether this is the raw output of a fit with class weights or SMOTE."""
    return key.condition != "none" and key.condition in get_args(Condition) and key == key.raw


def rebalancing(judged: Mapping[str, Judged]) -> tuple[Rebalancing, ...]:
    keys = {text: Key.parse(text) for text in judged}
    return tuple(
        _beside(text, key.model, judged)
        for text, key in keys.items()
        if is_rebalanced(key) and key.model in judged
    )


def _beside(key: str, unweighted: str, judged: Mapping[str, Judged]) -> Rebalancing:
    rebalanced, plain = judged[key], judged[unweighted]
    flagged = rebalanced.sample.positive.sum(axis=1)
    cuts = np.array([_flagging(*pair) for pair in zip(plain.sample.risk, flagged, strict=True)])
    by_row = np.broadcast_to(cuts[:, None], plain.sample.risk.shape)
    moved = replace(plain.sample, threshold=cuts[0], row_threshold=by_row)
    return Rebalancing(
        model=key,
        unweighted=unweighted,
        rebalanced=_decisions(rebalanced.sample),
        moved=_decisions(moved),
        auc_difference=difference("auc", rebalanced, plain),
        log_loss_difference=difference("log_loss", rebalanced, plain),
    )


def _flagging(risk: Floats, rows: int) -> float:
    """The threshold that flags as near to this many rows as ties allow. It reads no outcome."""
    cuts = cuts_between(risk)
    flagged = len(risk) - np.searchsorted(np.sort(risk), cuts)
    return float(cuts[np.abs(flagged - rows).argmin()])


def _decisions(sample: Sample) -> Decisions:
    shares = sample.proportions()
    return Decisions(
        threshold=sample.threshold,
        confusion=sample.confusion,
        **{name: recorded(shares[name]) for name in ("sensitivity", "specificity", "ppv")},
    )
