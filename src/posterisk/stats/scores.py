"""Proper scoring rules, which reward discrimination and calibration together."""

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import CLIP
from posterisk.stats.observed import Outcomes, risks


def row_log_loss(y: Bools, p: Floats) -> Floats:
    return -np.log(np.maximum(np.where(y, p, 1 - p), CLIP))


def log_loss(outcome: Outcomes, risk: ArrayLike) -> float:
    """The mean of -ln(the probability given to what happened), which is taken as 1e-15 or more.

    >>> round(log_loss([1, 0], [0.5, 0.5]), 4)
    0.6931
    """
    observed, p = risks(outcome, risk)
    return observed.mean(row_log_loss(observed.event, p))


def brier(outcome: Outcomes, risk: ArrayLike) -> float:
    """The mean of (outcome - risk)².

    >>> brier([1, 0], [0.75, 0.25])
    0.0625
    """
    observed, p = risks(outcome, risk)
    return observed.mean((observed.event - p) ** 2)


def scaled_brier(outcome: Outcomes, risk: ArrayLike) -> float:
    """1 - Brier / (m (1 - m)), where m is the event rate: 0 is no skill and 1 is perfect.

    >>> scaled_brier([1, 0], [0.75, 0.25])
    0.75
    """
    observed, p = risks(outcome, risk)
    observed.require_both_outcomes()
    return 1 - brier(observed, p) / (observed.rate * (1 - observed.rate))
